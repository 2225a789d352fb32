//! Writes a dump's labels, redirects and external links as N-Triples, in DBpedia's vocabulary.

use std::collections::HashSet;
use std::fmt::{self, Write as _};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use oxrdf::{Literal, NamedNode};

use crate::formats::wiki::{Article, Dump, Site, links};
use crate::io::input;
use crate::io::output;
use crate::io::progress::Monitor;
use crate::iri;

const EXTERNAL_LINK: &str = "<http://dbpedia.org/ontology/wikiPageExternalLink>";
const REDIRECTS: &str = "<http://dbpedia.org/ontology/wikiPageRedirects>";

/// What [`extract`] wrote.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extracted {
    labels: usize,
    redirects: usize,
    links: usize,
    invalid_links: usize,
}

impl fmt::Display for Extracted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { labels, redirects, links, invalid_links } = self;
        write!(formatter, "labels: {labels}, redirects: {redirects}, external links: {links}")?;
        if *invalid_links > 0 {
            write!(formatter, " (skipped as invalid: {invalid_links})")?;
        }
        Ok(())
    }
}

/// Writes the triples of `dumps`, in their order, to `target` (`-` is stdout), compressed as its name says.
/// Pages are named under `namespace`, or else as DBpedia or the wiki itself names them.
pub fn extract(dumps: &[PathBuf], namespace: Option<&NamedNode>, target: &Path) -> Result<Extracted> {
    input::check(dumps)?;
    let meter = Monitor::stderr().bytes("extracting", input::size(dumps.iter().map(PathBuf::as_path))).into_meter();
    let write = |out: &mut (dyn Write + Send)| {
        let mut total = Extracted::default();
        for path in dumps {
            let dump = Dump::new(input::open_metered(path, meter.clone())?.text())?;
            let namespace = namespace.cloned().or_else(|| own_namespace(&dump.site)).with_context(|| {
                format!("{} does not give its wiki's address; name its pages with --namespace", input::name(path))
            })?;
            let wiki = Wiki { namespace: namespace.into_string(), language: dump.site.language.clone() };
            let work = |articles: &[Article<'_>]| {
                let (mut triples, mut counts) = (String::new(), Extracted::default());
                articles.iter().try_for_each(|article| wiki.describe(article, &mut triples, &mut counts))?;
                Ok((packed(triples.into_bytes(), target)?, counts))
            };
            dump.articles(work, |(bytes, counts)| {
                total.labels += counts.labels;
                total.redirects += counts.redirects;
                total.links += counts.links;
                total.invalid_links += counts.invalid_links;
                Ok(out.write_all(&bytes)?)
            })?;
        }
        out.flush()?;
        Ok(total)
    };
    if target == Path::new("-") {
        write(&mut std::io::stdout())
    } else {
        output::write_with(target, |file| write(file))
    }
}

/// Each format allows a file of many members, so every thread compresses its own.
fn packed(plain: Vec<u8>, target: &Path) -> std::io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    match target.extension().and_then(|ending| ending.to_str()) {
        Some("gz") => output::gzip_member(&plain),
        Some("bz2") => bzip2::bufread::BzEncoder::new(&plain[..], bzip2::Compression::best())
            .read_to_end(&mut packed)
            .map(|_| packed),
        Some("zst") => zstd::bulk::compress(&plain, 0),
        _ => Ok(plain),
    }
}

/// DBpedia's namespace for a Wikipedia; for any other wiki, the folder of its main page.
fn own_namespace(site: &Site) -> Option<NamedNode> {
    let base = iri::Iri::parse(&site.base).ok()?;
    let namespace = match base.host().strip_suffix(".wikipedia.org") {
        Some("en") => "http://dbpedia.org/resource/".to_owned(),
        Some(language) => format!("http://{language}.dbpedia.org/resource/"),
        None => base.as_str()[..=base.as_str().rfind(['/', '='])?].to_owned(),
    };
    NamedNode::new(namespace).ok()
}

struct Wiki {
    namespace: String,
    language: String,
}

impl Wiki {
    fn describe(&self, article: &Article<'_>, out: &mut String, counts: &mut Extracted) -> fmt::Result {
        let page = self.page(&article.title);
        let label = Literal::new_language_tagged_literal(&*article.title, &self.language)
            .unwrap_or_else(|_| Literal::new_simple_literal(&*article.title));
        writeln!(out, "{page} {} {label} .", oxrdf::vocab::rdfs::LABEL)?;
        counts.labels += 1;
        if let Some(title) = &article.redirect {
            writeln!(out, "{page} {REDIRECTS} {} .", self.page(title))?;
            counts.redirects += 1;
        }
        let mut seen = HashSet::new();
        links(&article.text, |link| {
            let Ok(normal) = iri::normalize(link) else {
                counts.invalid_links += 1;
                return;
            };
            // The editor's spelling is kept wherever N-Triples allows it.
            let object = if oxiri::Iri::parse(link).is_ok() { link } else { &normal };
            if seen.insert(normal.to_string()) {
                out.extend([&page, " ", EXTERNAL_LINK, " <", object, "> .\n"]);
            }
        });
        counts.links += seen.len();
        Ok(())
    }

    /// A page's IRI, in angle brackets.
    fn page(&self, title: &str) -> String {
        let mut page = format!("<{}", self.namespace);
        for letter in title.trim().chars() {
            let mut buffer = [0; 4];
            let text: &str = letter.encode_utf8(&mut buffer);
            match letter {
                ' ' => page.push('_'),
                _ if letter.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:@/".contains(letter) => page.push(letter),
                _ if !letter.is_ascii() && oxiri::IriRef::parse(text).is_ok() => page.push(letter),
                _ => page.extend(text.bytes().map(percent_encoding::percent_encode_byte)),
            }
        }
        page + ">"
    }
}
