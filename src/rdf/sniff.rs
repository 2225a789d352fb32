//! Tells a document's encoding and syntax from its first bytes.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::{Regex, RegexBuilder};

use super::guard::guarded;
use super::lines::ParsedLines;
use super::sink::Sink;
use super::summary::SummaryBuilder;
use super::{Format, Options, turtle};

/// How much of a document is looked at.
pub(super) const HEAD_BYTES: usize = 16 << 10;

/// The reader that a document needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    /// N-Triples or N-Quads, until a block turns out to be Turtle.
    Lines,
    Turtle,
    Xml,
    Json,
    Html,
    /// This member of the Turtle family, with no recovery.
    Strict(Format),
    NotRdf,
}

impl Syntax {
    /// The reader for a document that starts with the UTF-8 text `head`.
    pub fn of(head: &[u8], declared: Option<Format>, options: &Options) -> Self {
        match declared.filter(|_| options.strict) {
            None => kind(head, declared),
            Some(Format::RdfXml) => Self::Xml,
            Some(Format::JsonLd) => Self::Json,
            Some(Format::Html) => Self::Html,
            Some(format) => Self::Strict(format),
        }
    }
}

/// Compiles a pattern over bytes in which letter case does not matter.
pub(super) fn pattern(source: &str) -> Regex {
    let regex = RegexBuilder::new(source).unicode(false).case_insensitive(true).dot_matches_new_line(true).build();
    regex.expect("the pattern is a valid constant")
}

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[\r\n])[ \t]*(?:@prefix\s|@base[\s<]|prefix\s+\S*:\s*<|base\s*<)"));

/// The format that text seems to have from its first bytes, or `None` if it does not look like
/// RDF. Any XML counts as RDF/XML here, and any JSON as JSON-LD.
pub fn sniff(head: &[u8]) -> Option<Format> {
    let head = head.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(head);
    let head = &head[..head.len().min(HEAD_BYTES)];
    match kind(head, None) {
        Syntax::Lines => trial(head).filter(|findings| findings.triples > 0)?.format,
        Syntax::Turtle => Some(Format::Turtle),
        Syntax::Xml => Some(Format::RdfXml),
        Syntax::Json => Some(Format::JsonLd),
        Syntax::Html => Some(Format::Html),
        Syntax::Strict(format) => Some(format),
        Syntax::NotRdf => None,
    }
}

/// The encoding by the BOM, else the Content-Type, else the document's own word, else UTF-8; and
/// the length of the BOM.
pub(super) fn encoding(head: &[u8], content_type: Option<&str>) -> (&'static Encoding, usize) {
    static OWN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:^\s*<\?xml\s[^>]*?encoding|<meta\s[^>]*?charset)\s*=\s*["']?\s*([\w.:-]+)"#));
    let declared = || {
        let mut parameters = content_type?.split([';', ',']).filter_map(|it| it.split_once('='));
        let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
        Encoding::for_label_no_replacement(label.trim().trim_matches(['"', '\'']).as_bytes())
    };
    let own = || {
        // A Turtle literal may quote a meta element.
        let label = OWN.captures(Some(head).filter(|head| is_markup(head.trim_ascii_start()))?)?.get(1)?;
        // A label that could be read as ASCII cannot truly say UTF-16.
        Some(Encoding::for_label_no_replacement(label.as_bytes())?.output_encoding())
    };
    Encoding::for_bom(head).unwrap_or_else(|| (declared().or_else(own).unwrap_or(UTF_8), 0))
}

fn kind(head: &[u8], declared: Option<Format>) -> Syntax {
    static HTML: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(?:!doctype\s+html|html|head|body|script)[\s>]"));
    let start = skip_comments(head);
    let after_bracket = start.get(1..).unwrap_or_default().trim_ascii();
    match (start, after_bracket) {
        _ if start.starts_with(b"@prefix") => Syntax::Turtle,
        ([], _) => Syntax::Lines,
        ([b'<', ..], _) if is_markup(start) && !is_terse_turtle(start) => markup_kind(start, declared),
        ([b'{', ..], [] | [b'"', ..] | [b'}']) => Syntax::Json,
        ([b'[', ..], [] | [b'{' | b'[' | b'"' | b'0'..=b'9', ..] | [b']']) => Syntax::Json,
        _ if DIRECTIVE.find(start).is_some_and(|found| found.start() == 0) => Syntax::Turtle,
        ([b'<', ..] | [b'_', b':', ..], _) => Syntax::Lines,
        // What is left starts as no RDF syntax usually does, so it has to prove itself.
        _ if HTML.is_match(head) => Syntax::Html,
        _ if trial(head).is_some_and(|findings| findings.triples >= findings.errors.max(1)) => Syntax::Lines,
        _ => match declared {
            Some(Format::Html) => Syntax::Html,
            Some(Format::JsonLd) => Syntax::Json,
            Some(Format::RdfXml) => Syntax::Xml,
            Some(_) if DIRECTIVE.is_match(head) => Syntax::Turtle,
            _ if matches!(start, [b'{' | b'[' | b'(', ..]) && declared.is_some() => Syntax::Turtle,
            _ => Syntax::NotRdf,
        },
    }
}

fn skip_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        if !text.starts_with(b"#") {
            return text;
        }
        text = &text[memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())..];
    }
}

/// Whether `text` starts with a tag, and not with an IRI in angle brackets.
fn is_markup(text: &[u8]) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^<(?:[?!]|[a-z_][\w.:-]*(?:\s|/>)|(?:html|head|body|title|br|hr|p|h1|pre|center)>|[a-z_][\w.:-]*>.*</[\w.:-]+>\s*(?:<[/a-z_][\w.:-]*[\s>]|$))",
        )
    });
    !text.starts_with(b"<http") && TAG.is_match(text)
}

/// Whether `text` is flawless Turtle that starts with a relative IRI such as `<p>`.
fn is_terse_turtle(text: &[u8]) -> bool {
    static TERMS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<[\w.:-]+>\s"));
    TERMS.is_match(text) && trial(text).is_some_and(|findings| findings.triples > 0 && findings.errors == 0)
}

/// XML if the root element is in a namespace and is not HTML's.
fn markup_kind(text: &[u8], declared: Option<Format>) -> Syntax {
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\s|<\?.*?>|<!--.*?-->|<!doctype[^\[>]*(?:\[.*?\]\s*)?>)*(?:<(?:[\w.-]+:)?([\w.-]+)([^>]*))?")
    });
    static DOCTYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<!doctype\s+html"));
    if DOCTYPE.is_match(text) {
        return Syntax::Html;
    }
    match ROOT.captures(text).and_then(|found| found.get(1).zip(found.get(2))) {
        Some((name, _)) if name.as_bytes().eq_ignore_ascii_case(b"html") => Syntax::Html,
        Some((name, attributes)) => {
            let has = |word: &[u8]| memchr::memmem::find(attributes.as_bytes(), word).is_some();
            let in_namespace = has(b"xmlns") && !has(b"/1999/xhtml\"");
            if in_namespace || name.as_bytes() == b"RDF" { Syntax::Xml } else { Syntax::Html }
        }
        // A long licence or list of entities can fill the whole head.
        None if declared == Some(Format::Html) => Syntax::Html,
        None if declared.is_some() || text.starts_with(b"<?xml") || text.starts_with(b"<!DOCTYPE") => Syntax::Xml,
        None => Syntax::Html,
    }
}

/// The better of reading `head` as lines and as Turtle, unless it is binary.
fn trial(head: &[u8]) -> Option<SummaryBuilder> {
    if head.iter().take(256).any(|&byte| byte == 0) {
        return None;
    }
    let as_lines = ParsedLines::read(head).findings;
    Some(as_turtle(head, &as_lines, Some("file:///")).unwrap_or(as_lines))
}

/// The findings of `text` as Turtle or TriG, if that makes more of it than reading it by lines did.
pub(super) fn as_turtle(text: &[u8], as_lines: &SummaryBuilder, base: Option<&str>) -> Option<SummaryBuilder> {
    if as_lines.errors == 0 {
        return None;
    }
    let mut sink = Sink::new(&Options { max_bytes: text.len().max(HEAD_BYTES) as u64, ..Options::default() });
    let _ = guarded(&mut sink, |sink| turtle::read(text, base, sink));
    let findings = sink.findings;
    let is_no_worse =
        findings.triples == as_lines.triples && (findings.errors == 0 || findings.limited || has_directive(text));
    (findings.triples > as_lines.triples || is_no_worse).then_some(findings)
}

/// Whether a line of `text` declares a prefix or a base.
pub(super) fn has_directive(text: &[u8]) -> bool {
    DIRECTIVE.is_match(text)
}

/// Whether a file that starts with `head` may be cut between any two lines. Under another name than
/// `.nt` or `.nq`, what starts as N-Triples may go on as Turtle.
pub fn is_lines(path: &std::path::Path, head: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split('.').skip(1).any(|part| ["nt", "nq"].contains(&part))
        && matches!(sniff(head), Some(Format::NTriples | Format::NQuads))
}
