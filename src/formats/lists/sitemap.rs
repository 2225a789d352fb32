//! The pages of a sitemap, and the IRIs of SPARQL results in XML.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::sink::{Links, Remark};
use crate::iri;

const MAX_DEPTH: usize = 128;

/// A kind of XML document that has each IRI in an element of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum XmlList {
    Sitemap,
    SitemapIndex,
    SparqlResults,
}

impl XmlList {
    /// The kind that the root element in `head` names.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        let mut reader = Reader::from_reader(head);
        loop {
            match reader.read_event().ok()? {
                Event::Start(root) | Event::Empty(root) => {
                    return match root.local_name().as_ref() {
                        b"urlset" => Some(Self::Sitemap),
                        b"sitemapindex" => Some(Self::SitemapIndex),
                        b"sparql" => Some(Self::SparqlResults),
                        _ => None,
                    };
                }
                Event::Text(text) if !text.trim_ascii().is_empty() => return None,
                Event::Eof => return None,
                _ => {}
            }
        }
    }

    /// The name and depth of the elements that hold IRIs. A sitemap's images have a `loc` too, one level deeper.
    fn element(self) -> (&'static [u8], usize) {
        match self {
            Self::Sitemap | Self::SitemapIndex => (b"loc", 3),
            Self::SparqlResults => (b"uri", 5),
        }
    }

    pub(super) fn add_links(self, links: &mut dyn Links, xml: impl BufRead) -> Result<()> {
        let (name, wanted_depth) = self.element();
        let mut reader = Reader::from_reader(xml);
        let mut buffer = Vec::new();
        let mut link = Vec::new();
        let mut depth = 0;
        let mut is_in_link = false;
        loop {
            buffer.clear();
            let position = reader.buffer_position();
            let event = reader.read_event_into(&mut buffer);
            match event.with_context(|| format!("its XML is damaged or cut short after byte {position}"))? {
                Event::Start(tag) => {
                    depth += 1;
                    ensure!(depth <= MAX_DEPTH, "its elements nest deeper than {MAX_DEPTH}, which is the limit");
                    is_in_link = depth == wanted_depth && tag.local_name().as_ref() == name;
                    link.clear();
                }
                // Many sitemaps do not escape their ampersands.
                Event::Text(text) if is_in_link && link.len() <= iri::MAX_BYTES => match text.unescape() {
                    Ok(unescaped) => link.extend_from_slice(unescaped.as_bytes()),
                    Err(_) => link.extend_from_slice(&text),
                },
                Event::CData(text) if is_in_link && link.len() <= iri::MAX_BYTES => link.extend_from_slice(&text),
                Event::End(_) => {
                    depth -= 1;
                    if std::mem::take(&mut is_in_link)
                        && let Some(link) = links.utf8(link.trim_ascii())
                    {
                        if self == Self::SitemapIndex {
                            links.note(Remark::OtherSitemap, link);
                        }
                        links.add(link);
                    }
                }
                Event::Eof => break,
                _ => {}
            }
        }
        ensure!(depth == 0, "it is cut short; download or copy it again");
        Ok(())
    }
}
