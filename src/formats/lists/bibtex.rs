//! The links of BibTeX and BibLaTeX entries. Each entry is parsed alone, so a bad one costs only itself.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::Result;
use biblatex::{Bibliography, ChunksExt, Field, Pair, RawBibliography, RawChunk, RawEntry, Spanned};
use itertools::Itertools;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use regex::Regex;

use super::chunks::RecordChunks;
use super::sink::{LinkSink, Links, Remark};
use super::text::{add_iris, is_iri, split_iris};
use crate::io::input::Input;

/// Abbreviations that are built from each other cannot grow a value beyond this.
const MAX_VALUE_BYTES: usize = 1 << 17;
/// TeX in a longer value is left as it is, since the decoder recurses on nested commands.
const MAX_TEX_BYTES: usize = 1000;
/// The characters of a DOI that would mean something else in a URL.
const DOI_ESCAPES: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?');

/// The start of an entry at the start of a line. It ends any entry whose braces are still open.
static LINE_ENTRY: LazyLock<regex::bytes::Regex> =
    LazyLock::new(|| regex::bytes::Regex::new(r"(?mR-u)^[ \t]*@[a-zA-Z]+\s*[{(]").expect("the pattern is valid"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Whether `head` has a line that starts as an entry does.
pub(super) fn has_entry(head: &[u8]) -> bool {
    let has_key = |rest: &[u8]| {
        let key = rest.iter().take(200).position(|byte| b",=".contains(byte)).map(|end| rest[..end].trim_ascii());
        key.is_some_and(|key| !key.iter().any(|byte| b" \"".contains(byte)))
    };
    LINE_ENTRY.find_iter(head).any(|start| has_key(&head[start.end()..]))
}

pub(super) fn read(text: Input, sink: &dyn LinkSink) -> Result<()> {
    let mut chunks = RecordChunks::new(text, "start each entry on a line of its own");
    sink.batch(&mut |links| add_chunks(links, &mut chunks))
}

fn add_chunks(links: &mut dyn Links, chunks: &mut RecordChunks) -> Result<()> {
    let mut reader = EntryReader::default();
    let mut chunk = Vec::new();
    loop {
        chunks.next(&mut chunk, |text| LINE_ENTRY.find_iter(text).last().map_or(0, |entry| entry.start()))?;
        if chunk.is_empty() {
            return Ok(());
        }
        let starts = LINE_ENTRY.find_iter(&chunk).map(|entry| entry.start());
        for (start, end) in [0].into_iter().chain(starts).chain([chunk.len()]).tuple_windows() {
            reader.add_entries(links, &String::from_utf8_lossy(&chunk[start..end]));
        }
    }
}

#[derive(Default)]
struct EntryReader {
    /// The values of `@string`, by their names in lower case.
    abbreviations: HashMap<String, String>,
    entries: u64,
}

impl EntryReader {
    /// Reads the entries in `text`. Nearly always it has one, at its start.
    fn add_entries(&mut self, links: &mut dyn Links, mut text: &str) {
        static ENTRY_OR_COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[^\r\n]*|@[a-zA-Z]+\s*[{(]"));
        while let Some(start) = ENTRY_OR_COMMENT.find(text) {
            let opening = start.as_str();
            let rest = &text[start.end()..];
            let Some(kind) = opening.strip_prefix('@').map(|kind| kind[..kind.len() - 1].trim_end()) else {
                text = rest;
                continue;
            };
            let (body, after) = rest.split_at(closing(rest, opening.ends_with('(')).unwrap_or(rest.len()));
            text = after;
            let kind = kind.to_lowercase();
            if kind == "comment" || kind == "preamble" {
                continue;
            }
            self.entries += u64::from(kind != "string");
            // The parser knows only braces around an entry, and only LF after a comment.
            let entry = format!("@{kind}{{{}}}", body.replace('\r', "\n"));
            match RawBibliography::parse(&entry).ok().filter(|_| !after.is_empty()) {
                Some(parsed) => {
                    for pair in &parsed.abbreviations {
                        self.abbreviations.insert(pair.key.v.to_lowercase(), self.joined(&pair.value.v));
                    }
                    parsed.entries.iter().for_each(|entry| self.add_entry(links, &entry.v));
                }
                None if body.contains('=') => links.note(Remark::BadEntry, &entry),
                None => {}
            }
        }
    }

    /// A field's pieces as one text, with the abbreviations that are known replaced.
    fn joined(&self, field: &Field<'_>) -> String {
        let mut value = String::new();
        for piece in field {
            let piece = match piece.v {
                RawChunk::Normal(text) => text,
                RawChunk::Abbreviation(name) => {
                    self.abbreviations.get(&name.to_lowercase()).map_or(name, String::as_str)
                }
            };
            value.push_str(&piece[..piece.floor_char_boundary(MAX_VALUE_BYTES - value.len())]);
        }
        value
    }

    fn add_entry(&self, links: &mut dyn Links, entry: &RawEntry<'_>) {
        let fields =
            entry.fields.iter().map(|pair| (pair.key.v.to_lowercase(), self.joined(&pair.value.v))).collect_vec();
        links.begin_record(self.entries);
        links.field("entry_type", entry.kind.v);
        links.field("citation_key", entry.key.v);
        for (name, value) in &fields {
            let is_link = name == "url" || name == "doi" || value.contains("://");
            links.field(name, &if is_link { unescaped_link(value) } else { decoded_tex(value) });
        }

        let field =
            |wanted: &str| fields.iter().find(|(name, _)| name == wanted).map(|(_, value)| unescaped_link(value));
        // BibLaTeX writes a `date` where BibTeX writes a `year`, and one file often has both kinds of entry.
        let date = field("date").filter(|_| field("year").is_none());
        if let Some(year) = date.as_deref().and_then(|date| date.get(..4)).filter(|year| year.parse::<u16>().is_ok()) {
            links.field("year", year);
        }
        let url = field("url").filter(|url| !url.is_empty());
        let has_iri = |text: &String| split_iris(text).iter().any(|iri| is_iri(iri.as_bytes()));
        let commands = fields.iter().flat_map(|(_, value)| url_commands(value)).collect_vec();
        let doi = field("doi");
        let doi_link = doi.as_deref().and_then(doi_link);
        let mut add = |text: &String| match text.contains(char::REPLACEMENT_CHARACTER) {
            true => links.note(Remark::NotUtf8, text),
            false => add_iris(links, text),
        };
        if let Some(url) = url.as_ref().filter(|url| has_iri(url)) {
            add(url);
        } else if commands.iter().any(has_iri) {
            commands.iter().for_each(add);
        } else if let Some((link, doi)) = doi_link.zip(doi.as_ref()) {
            links.add_as(&link, doi);
        } else if let Some(unusable) = url.iter().chain(&commands).chain(&doi).find(|text| !text.is_empty()) {
            add(unusable);
        } else if fields.iter().any(|(_, value)| value.contains("://")) {
            links.note(Remark::LinkElsewhere, entry.key.v);
        }
        links.end_record();
    }
}

/// The position of the brace or parenthesis that closes a group whose content starts `text`.
fn closing(text: &str, is_parenthesis: bool) -> Option<usize> {
    let mut depth = 0_usize;
    let mut is_quoted = false;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            b'"' if depth == 0 => is_quoted = !is_quoted,
            b')' if is_parenthesis && depth == 0 && !is_quoted => return Some(at),
            _ => {}
        }
    }
    None
}

/// The first argument of each `\url` and `\href` in `value`.
fn url_commands(mut value: &str) -> Vec<String> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\(?:url|href)\s*\{"));
    let mut arguments = Vec::new();
    while let Some(command) = COMMAND.find(value) {
        let rest = &value[command.end()..];
        let (argument, after) = rest.split_at(closing(rest, false).unwrap_or(rest.len()));
        arguments.push(unescaped_link(argument));
        value = after;
    }
    arguments
}

/// A link without the escapes and braces that TeX needs.
fn unescaped_link(value: &str) -> String {
    static TEX: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\\(?:url\b|text(?:asciitilde|underscore) ?|[&_%#$~-])|\$\\sim\$|[{}]"));
    let plain = |found: &regex::Captures<'_>| match found[0].trim_end() {
        r"\textasciitilde" | r"$\sim$" => "~".to_owned(),
        r"\textunderscore" => "_".to_owned(),
        r"\url" | r"\-" | "{" | "}" => String::new(),
        escaped => escaped[1..].to_owned(),
    };
    TEX.replace_all(value, plain).trim().to_owned()
}

/// The address of a DOI, which may be written bare, after `doi:`, or as a link.
fn doi_link(doi: &str) -> Option<String> {
    static DOI: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^(?:doi:?\s*)?((?:https?://)?(?:dx\.|www\.)?doi\.org/)?(10\.[0-9.]+(?:/|%2F)\S+)$")
    });
    let parts = DOI.captures(doi)?;
    let is_encoded = parts.get(1).is_some();
    let name: Cow<'_, str> =
        if is_encoded { parts[2].into() } else { utf8_percent_encode(&parts[2], DOI_ESCAPES).into() };
    Some(format!("https://doi.org/{name}"))
}

/// A value as it would be typeset, so that `{\"u}` is `ü`. One that cannot be decoded stays as it is.
fn decoded_tex(value: &str) -> String {
    let decode = || {
        let field = Spanned::detached(vec![Spanned::new(RawChunk::Normal(value), 0..value.len())]);
        let fields = vec![Pair::new(Spanned::detached("note"), field)];
        let entry = RawEntry { key: Spanned::detached("key"), kind: Spanned::detached("misc"), fields };
        let entries = vec![Spanned::detached(entry)];
        let raw = RawBibliography { preamble: String::new(), entries, abbreviations: Vec::new() };
        Some(Bibliography::from_raw(raw).ok()?.get("key")?.get("note")?.format_verbatim())
    };
    let has_tex = value.len() <= MAX_TEX_BYTES && value.contains(['\\', '{']);
    has_tex.then(decode).flatten().unwrap_or_else(|| value.split_whitespace().join(" "))
}
