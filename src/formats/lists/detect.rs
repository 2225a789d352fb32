//! Tells a file's format from its first bytes and, where those leave doubt, from its name.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use memchr::memmem;
use regex::bytes::Regex;

use super::column::{CellContent, ColumnSample};
use super::json::{self, JsonLayout};
use super::sitemap::XmlList;
use super::table_layout::TableLayout;
use super::{bibtex, externallinks, plain};
use crate::formats::{cdx, wiki};
use crate::io::input::Input;
use crate::rdf::{self, Format};

/// How much of a file decides its format and its column of IRIs.
const HEAD_BYTES: usize = 1 << 20;
const SAMPLE_LINES: usize = 5000;

/// The formats that can be read, for messages.
pub(crate) const KNOWN_FORMATS: &str = "a list of IRIs or host names, CSV, TSV, Parquet, JSON, JSON Lines, \
    N-Triples, N-Quads, Turtle, TriG, RDF/XML, JSON-LD, HDT, SPARQL results, BibTeX, a sitemap, HTML, Markdown, \
    a CDX or CDXJ index, or a MediaWiki dump (XML, or externallinks.sql)";

pub(super) enum ListFormat {
    Plain(CellContent),
    Table(TableLayout),
    Json(JsonLayout),
    /// N-Triples or N-Quads.
    RdfLines,
    Rdf,
    Hdt,
    Parquet,
    Bibtex,
    Xml(XmlList),
    Html,
    Markdown,
    Cdx,
    WikiDump,
    ExternalLinks,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

impl ListFormat {
    /// The format of `text`, which was opened from `path`. `wanted` is the user's choice of a column.
    pub(super) fn of(text: &mut Input, path: &Path, wanted: Option<&str>) -> Result<Self> {
        let head = text.peek(HEAD_BYTES)?;
        Self::of_binary(&head).map_or_else(|| Self::of_text(&head, path, wanted), Ok).context(text.name().to_owned())
    }

    pub(super) fn of_binary(head: &[u8]) -> Option<Self> {
        match head {
            [b'$', b'H', b'D', b'T', 1, ..] => Some(Self::Hdt),
            [b'P', b'A', b'R', b'1', 0..b' ', ..] => Some(Self::Parquet),
            _ => None,
        }
    }

    fn of_text(head: &[u8], path: &Path, wanted: Option<&str>) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_named = |endings: &[&str]| name.split('.').skip(1).any(|part| endings.contains(&part));
        let is_sheet = is_named(&["csv", "tsv"]);
        // Only the last ending counts for these, since `links.md.txt` and `hosts.md.csv` are something else.
        let unpacked = [".gz", ".zst", ".bz2"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
        let by_name = match unpacked.rsplit_once('.').map_or("", |(_, ending)| ending) {
            "md" | "markdown" | "mdx" | "rmd" | "qmd" => Some(Self::Markdown),
            "bib" | "bibtex" if bibtex::has_entry(head) => Some(Self::Bibtex),
            "html" | "htm" | "xhtml" if head.contains(&b'<') && !plain::starts(head) => Some(Self::Html),
            _ => None,
        };
        if let Some(format) = by_name {
            return Ok(format);
        } else if wiki::is_dump(head) {
            return Ok(Self::WikiDump);
        } else if !is_sheet
            && !plain::starts(head)
            && let Some(format) = Self::of_structured(head, path, is_named(&["jsonl", "ndjson"]), wanted)?
        {
            return Ok(format);
        } else if is_wrapped_json(head) {
            bail!("it is JSON with a comment or a code fence around it; remove that");
        } else if is_foreign(head) {
            bail!(
                "it is none of the kinds that can be read: {KNOWN_FORMATS}. Text must be UTF-8, or UTF-16 with a BOM"
            );
        }

        let is_cut = head.len() == HEAD_BYTES;
        let head = &head[..head.iter().rposition(|byte| is_cut && b"\r\n".contains(byte)).unwrap_or(head.len())];
        let has_iri = plain::filled_lines(head).any(|line| WEB_SCHEME.is_match(line));
        let content = if has_iri { CellContent::Iris } else { CellContent::HostNames };
        Ok(TableLayout::of(head, is_sheet, content, wanted)?.map_or_else(
            || {
                let mut lines = ColumnSample::default();
                plain::filled_lines(head).take(SAMPLE_LINES).for_each(|line| lines.look_at(line));
                Self::Plain(if has_iri { CellContent::Iris } else { lines.content() })
            },
            Self::Table,
        ))
    }

    /// The format of text that has a syntax of its own, unlike a list or a table.
    fn of_structured(head: &[u8], path: &Path, is_named_lines: bool, wanted: Option<&str>) -> Result<Option<Self>> {
        static JSON: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)^\s*(?:\{\s*["}]|\[\s*(?:[\[{"]|\]\s*$))"#));
        static JSON_LD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)"@(?:context|id|graph)"\s*:"#));
        static MARKDOWN_LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\](?:\(|: +)<?https?://"));
        let start = head.trim_ascii_start();
        // An index of JSON objects is read as JSON, which keeps its fields.
        if !start.starts_with(b"{") && cdx::is_index(&head[..head.len().min(64 << 10)]) {
            return Ok(Some(Self::Cdx));
        } else if JSON.is_match(head) {
            let is_lines = json::is_lines(head) || is_named_lines && !start.starts_with(b"[") && is_object_line(start);
            let is_rdf = !is_lines && wanted.is_none() && JSON_LD.is_match(head);
            return Ok(Some(if is_rdf { Self::Rdf } else { Self::Json(JsonLayout::of(head, is_lines, wanted)?) }));
        } else if let Some(kind) = XmlList::of(head) {
            return Ok(Some(Self::Xml(kind)));
        }
        Ok(match rdf::sniff(head) {
            Some(_) if rdf::is_lines(path, head) => Some(Self::RdfLines),
            Some(Format::Html) if start.starts_with(b"<") => Some(Self::Html),
            Some(Format::RdfXml) if memmem::find(head, b"22-rdf-syntax-ns").is_none() => {
                bail!("it is XML of a kind that cannot be read. These can: {KNOWN_FORMATS}")
            }
            Some(format) if format.is_plain() && format != Format::JsonLd => Some(Self::Rdf),
            _ if externallinks::is_dump(head) => Some(Self::ExternalLinks),
            _ if 5 * MARKDOWN_LINK.find_iter(head).count() > WEB_SCHEME.find_iter(head).count() => Some(Self::Markdown),
            _ if bibtex::has_entry(head) => Some(Self::Bibtex),
            _ => None,
        })
    }
}

static WEB_SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)https?://"));

/// Whether the first line has more than an opening brace, which would start an indented object.
fn is_object_line(text: &[u8]) -> bool {
    plain::filled_lines(text).next().is_some_and(|line| line.len() > 1)
}

/// Read as a list, such a file would also give the IRIs of its types and other fields.
fn is_wrapped_json(head: &[u8]) -> bool {
    static WRAPPED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s-u)\A(?:\s*(?:(?:```|//|#)[^\n]*\n|/\*.*?\*/))+\s*(?:\[\s*)?\{\s*""#));
    WRAPPED.is_match(head)
}

/// Whether `head` is binary, or text in which the IRIs would be misread as those of a list.
fn is_foreign(head: &[u8]) -> bool {
    static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?mR-u)\A(?:%PDF-|%!PS|\{\\rtf|WARC/[01]\.|filedesc://)|^(?:INSERT INTO|CREATE TABLE) ")
    });
    let start = &head[..head.len().min(16 << 10)];
    start.iter().take(1024).filter(|&&byte| byte == 0).count() > 1 || FOREIGN.is_match(start)
}
