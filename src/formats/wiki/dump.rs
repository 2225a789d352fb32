//! Reads the pages of a MediaWiki XML dump.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::site::{MAIN, Site};
use crate::io::input::{Block, Input};

/// How far into a dump its `siteinfo` must end.
const HEAD_BYTES: usize = 256 << 10;
const END_TAG: &str = "</mediawiki>";

/// Whether text that starts with `head` is a dump.
pub fn is_dump(head: &[u8]) -> bool {
    let mut reader = Reader::from_reader(head);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => return root.name().as_ref() == b"mediawiki",
            Ok(Event::Decl(_) | Event::Comment(_)) => {}
            Ok(Event::Text(text)) if text.trim_ascii().is_empty() => {}
            _ => return false,
        }
    }
}

/// The last revision in the dump of a page of wikitext.
#[derive(Debug, Default)]
pub struct Article<'a> {
    /// The number of its namespace.
    pub namespace: i32,
    /// With spaces, not underscores.
    pub title: Cow<'a, str>,
    /// The title that it redirects to.
    pub redirect: Option<String>,
    /// Its wikitext.
    pub text: Cow<'a, str>,
}

/// A dump whose header has been read.
pub struct Dump {
    /// The header.
    pub site: Site,
    input: Input,
}

impl Dump {
    /// Reads the header of `text`.
    pub fn new(mut text: Input) -> Result<Self> {
        let head = text.peek(HEAD_BYTES)?;
        let name = text.name();
        ensure!(is_dump(&head), "{name} is not a MediaWiki XML dump: it does not start with <mediawiki>");
        let site = Site::read(&head).with_context(|| format!("{name} has a damaged header"))?;
        Ok(Self { site, input: text.cut_after("</page>") })
    }

    /// Gives the articles to `work` on all threads, some at a time, and its results to `consume` in
    /// the dump's order.
    pub fn articles<T>(
        self,
        work: impl Fn(&[Article<'_>]) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        self.pages(Some(MAIN), work, consume)
    }

    /// As [`Self::articles`], for the pages of another namespace, or of all.
    pub fn pages<T>(
        self,
        namespace: Option<i32>,
        work: impl Fn(&[Article<'_>]) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let name = self.input.name().to_owned();
        let mut is_whole = false;
        let has_wikitext = AtomicBool::new(false);
        let has_other_content = AtomicBool::new(false);
        let read = |(): &mut (), block: Block<'_>| {
            let pages = self.site.read_block(block, namespace).with_context(|| format!("cannot read {name}"))?;
            has_other_content.fetch_or(pages.iter().any(Option::is_none), Relaxed);
            let articles: Vec<_> = pages.into_iter().flatten().collect();
            has_wikitext.fetch_or(!articles.is_empty(), Relaxed);
            Ok((work(&articles)?, block.bytes.trim_ascii_end().ends_with(END_TAG.as_bytes())))
        };
        self.input.ordered_blocks(
            || (),
            read,
            |(), _, (result, is_end)| {
                is_whole = is_end;
                consume(result)
            },
        )?;
        ensure!(is_whole, "{name} is cut short: it does not end with {END_TAG}; download it again");
        ensure!(
            has_wikitext.into_inner() || !has_other_content.into_inner() || namespace != Some(MAIN),
            "{name} has no article in wikitext, so it is a dump of Wikidata or the like; use that wiki's RDF dump"
        );
        Ok(())
    }
}

impl Site {
    fn read(head: &[u8]) -> Result<Self> {
        let mut site = Self::default();
        let mut reader = Reader::from_reader(head);
        loop {
            match reader.read_event()? {
                Event::Start(tag) => match tag.name().as_ref() {
                    b"mediawiki" => {
                        if let Some(language) = tag.try_get_attribute("xml:lang")? {
                            site.language = language.unescape_value()?.into_owned();
                        }
                    }
                    b"base" => site.base = content(&mut reader)?.into_owned(),
                    b"case" => site.is_case_sensitive = content(&mut reader)? == "case-sensitive",
                    b"namespace" => {
                        let key = tag.try_get_attribute("key")?.context("a namespace has no key")?;
                        let number = key.unescape_value()?.parse()?;
                        site.namespaces.push((content(&mut reader)?.into_owned(), number));
                    }
                    b"page" => return Ok(site),
                    _ => {}
                },
                Event::Eof => return Ok(site),
                _ => {}
            }
        }
    }

    /// The block's pages in the wanted namespace, with none for each that is not wikitext.
    fn read_block<'a>(&self, block: Block<'a>, wanted: Option<i32>) -> Result<Vec<Option<Article<'a>>>> {
        let mut reader = Reader::from_reader(block.bytes);
        // The root element opens and closes in other blocks.
        reader.config_mut().allow_unmatched_ends = true;
        self.pages(&mut reader, wanted).with_context(|| {
            let read = block.bytes.iter().take(reader.buffer_position() as usize);
            let line = block.first_line + read.filter(|&&byte| byte == b'\n').count() as u64;
            format!("its XML is damaged or cut short near line {line}")
        })
    }

    fn pages<'a>(&self, reader: &mut Reader<&'a [u8]>, wanted: Option<i32>) -> Result<Vec<Option<Article<'a>>>> {
        let mut articles = Vec::new();
        let mut page = Article::default();
        let mut is_wikitext = true;
        let is_wanted = |page: &Article<'_>| wanted.is_none_or(|wanted| wanted == page.namespace);
        loop {
            match reader.read_event()? {
                Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() == b"redirect" => {
                    let title = tag.try_get_attribute("title")?.map(|title| title.unescape_value());
                    page.redirect = title.transpose()?.map(Cow::into_owned);
                }
                Event::Start(tag) => match tag.name().as_ref() {
                    b"title" => {
                        page.title = content(reader)?;
                        is_wikitext = true;
                        // Dumps from before 2012 have no `ns`, and tell the namespace by the title alone.
                        page.namespace = self.split_namespace(&page.title).0;
                    }
                    b"ns" => page.namespace = content(reader)?.trim().parse()?,
                    b"model" => is_wikitext = content(reader)?.trim() == "wikitext",
                    b"revision" => page.text = Cow::default(),
                    // Further slots of a revision hold other things than the page's text.
                    b"content" => _ = reader.read_to_end(tag.name())?,
                    b"text" if is_wanted(&page) => page.text = content(reader)?,
                    b"base" if content(reader)? != self.base => {
                        bail!("a second wiki starts here; give each dump as a file of its own")
                    }
                    _ => {}
                },
                Event::End(tag) if tag.name().as_ref() == b"page" => {
                    let page = std::mem::take(&mut page);
                    articles.extend(is_wanted(&page).then(|| is_wikitext.then_some(page)));
                }
                Event::Eof => return Ok(articles),
                _ => {}
            }
        }
    }
}

/// The text of the element that has just started.
fn content<'a>(reader: &mut Reader<&'a [u8]>) -> Result<Cow<'a, str>> {
    let mut content = Cow::Borrowed("");
    loop {
        match reader.read_event()? {
            Event::Text(text) => content += text.unescape()?,
            Event::CData(text) => content += text.decode()?,
            Event::End(_) => return Ok(content),
            Event::Eof => bail!("an element is not closed"),
            _ => {}
        }
    }
}
