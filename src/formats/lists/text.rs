//! Finds the IRIs and host names in a line or cell, as people type them.

use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

use super::sink::{Links, Remark};
use crate::iri;

/// How far after an opening bracket or quote its partner is looked for.
const ENCLOSED_BYTES: usize = 4096;

/// The white space at which an IRI ends.
static IRI_END: LazyLock<Regex> = LazyLock::new(|| {
    let month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?";
    let dates = [
        r"[0-9]{4}[-/.][0-9]{1,2}(?:[-/.][0-9]{1,2})?(?:T[0-9]\S*)?",
        r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}",
        r"(?:19|20)[0-9]{6}(?:[0-9]{6})?",
        &format!(r"[0-9]{{1,2}}(?:st|nd|rd|th|\.)?[ -]{month}[ ,-]+[0-9]{{4}}"),
        &format!(r"{month} (?:[0-9]{{1,2}}(?:st|nd|rd|th)?,? )?[0-9]{{4}}"),
        // The month may be named in any language.
        r"[0-9]{1,2}\.? (?:de )?\p{L}{3,}\.? (?:de )?(?:19|20)[0-9]{2}",
        r"(?:19|20)[0-9]{2}$",
    ]
    .join("|");
    // A date that runs on, as in `/minutes 2020-01-01.pdf`, is part of a file's name.
    let date = format!(r"(?:(?:last )?(?:accessed|retrieved|visited)(?: on)?:? )?(?:{dates})[.,;:)]?(?:\s|$)");
    let other_iri = r#"(?:(?:and|or|&|,)\s+)?[<"']?(?:[a-z][a-z0-9+.-]{1,15}://|mailto:|urn:|doi:|www\.)"#;
    Regex::new(&format!(r"(?i)[\t\r\n]|\s(?:[(\[\-–—;|#]|{date}|{other_iri})")).expect("the pattern is valid")
});

/// A separator that stands directly between two IRIs.
static JOINT: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)[,;|]https?://").expect("the pattern is valid"));

enum ScanEvent<'a> {
    Iri(&'a str),
    Remark(Remark),
}

/// The IRIs that a line or cell names, as they are spelt. A blank line or a comment has none.
/// Other text with no http(s) IRI is returned whole, so that the caller can say what is wrong with it.
///
/// ```
/// let text = "http://a.test/annual report.pdf, http://b.test/ (accessed 3 May 2018)";
/// assert_eq!(ldhealth::seeds::split_iris(text), ["http://a.test/annual report.pdf", "http://b.test/"]);
/// ```
pub fn split_iris(text: &str) -> Vec<&str> {
    let mut iris = Vec::new();
    scan(text, false, &mut |found| {
        if let ScanEvent::Iri(iri) = found {
            iris.push(iri);
        }
    });
    iris
}

/// The seed that the first IRI of a line or cell would become: its normal form without the fragment.
pub fn seed_iri(text: &str) -> Option<String> {
    let mut buffer = String::new();
    let normal = iri::normalize_listed(split_iris(text).first()?, &mut buffer).ok()?;
    Some(iri::without_fragment(normal.text).to_owned())
}

/// Adds the IRIs of a line or cell, and counts all that was in doubt.
#[inline]
pub(super) fn add_iris(links: &mut dyn Links, text: &str) {
    if is_lone_iri(text.as_bytes()) {
        return links.add(text);
    }
    scan(text, false, &mut |found| match found {
        ScanEvent::Iri(iri) => links.add(iri),
        ScanEvent::Remark(remark) => links.note(remark, text.trim()),
    });
}

/// As [`add_iris`], where a bare host name stands for its root.
pub(super) fn add_host_or_iris(links: &mut dyn Links, text: &str) {
    match host_name(text) {
        Some(host) => {
            links.note(Remark::HostName, host);
            links.add_as(&format!("http://{host}/"), host);
        }
        None => add_iris(links, text),
    }
}

/// Whether a byte may end an IRI or stand beside one. It has no branch, so that loops over it are vectorised.
#[inline]
fn is_special(byte: u8) -> bool {
    (byte <= b' ') | (byte == b',') | (byte == b';') | (byte == b'|') | (byte >= 0x80)
}

/// Whether `bytes` need no closer look. The fold has no early exit, so that it is vectorised.
#[inline]
fn is_lone_iri(bytes: &[u8]) -> bool {
    bytes.starts_with(b"http") && !bytes.iter().fold(false, |found, &byte| found | is_special(byte))
}

/// The length of a start of `lines` in which every line that begins with `http` is a lone IRI.
pub(super) fn lone_iris_length(lines: &[u8]) -> usize {
    const STEP: usize = 64;
    let is_doubtful = |byte: u8| is_special(byte) & (byte != b'\n') & (byte != b'\r');
    let is_plain = |bytes: &&[u8; STEP]| !bytes.iter().fold(false, |found, &byte| found | is_doubtful(byte));
    STEP * lines.as_chunks().0.iter().take_while(is_plain).count()
}

/// Files that were joined carry a BOM in the middle.
fn trim(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
}

fn without_comment(text: &str) -> &str {
    let text = trim(text);
    let comment = text.match_indices('#').find(|&(at, _)| at == 0 || text[..at].ends_with([' ', '\t']));
    comment.map_or(text, |(at, _)| text[..at].trim_end())
}

fn has_web_scheme(text: &[u8]) -> bool {
    let starts = |scheme: &[u8]| text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    starts(b"http://") || starts(b"https://")
}

/// Whether a line or cell starts with an http(s) IRI.
pub(super) fn is_iri(bytes: &[u8]) -> bool {
    let starts_with_iri = |text: &str| has_web_scheme(trim(trim(text).trim_start_matches(['<', '"', '\''])).as_bytes());
    has_web_scheme(bytes) || starts_with_iri(&String::from_utf8_lossy(&bytes[..bytes.len().min(256)]))
}

/// The host name that a line or cell consists of.
fn host_name(text: &str) -> Option<&str> {
    let host = without_comment(text).trim_matches(['"', '\'']);
    let host = host.strip_suffix('/').unwrap_or(host);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.chars().all(|letter| !letter.is_ascii() || letter.is_alphanumeric() || "-_".contains(letter))
    };
    let name = host.strip_suffix('.').unwrap_or(host);
    let (_, last) = name.rsplit_once('.')?;
    let has_ending = last.len() > 1 && last.starts_with(char::is_alphabetic) || iri::address(name).is_some();
    (has_ending && name.split('.').all(is_label)).then_some(host)
}

/// Whether a line or cell is a host name under a top-level domain that exists or is reserved, unlike `notes.txt`.
pub(super) fn is_host(bytes: &[u8]) -> bool {
    let Some(host) = str::from_utf8(bytes).ok().and_then(host_name) else { return false };
    let host = host.trim_end_matches('.').to_lowercase();
    let is_reserved = |tld: &str| ["test", "example", "invalid", "localhost", "local", "internal"].contains(&tld);
    iri::tld(&host).is_some_and(is_reserved) || iri::has_listed_suffix(&host)
}

/// The http(s) links in running text, without the punctuation around them.
pub(super) fn links_in_prose(text: &str) -> impl Iterator<Item = &str> {
    let links = LinkFinder::new().kinds(&[LinkKind::Url]).links(text);
    links.map(|link| link.as_str()).filter(|link| has_web_scheme(link.as_bytes()))
}

/// Quotes are opened only if the text `is_quoted` by none, which bounds the recursion.
fn scan<'a>(text: &'a str, is_quoted: bool, each: &mut dyn FnMut(ScanEvent<'a>)) {
    let text = without_comment(text);
    let mut rest = text;
    let mut has_iri = false;
    let mut is_cut = false;
    while !rest.is_empty() {
        if let Some((enclosed, after)) = split_enclosed(rest).filter(|_| !is_quoted) {
            if rest.starts_with('<') {
                emit(enclosed, each)
            } else {
                scan(enclosed, true, each)
            }
            has_iri = true;
            rest = after;
        } else if has_web_scheme(rest.as_bytes()) {
            let end = IRI_END.find(rest).map_or(rest.len(), |end| end.start());
            let (iri, after) = rest.split_at(end);
            let iri = iri.trim_end();
            emit(if after.is_empty() { iri } else { iri.strip_suffix([',', ';']).unwrap_or(iri).trim_end() }, each);
            has_iri = true;
            rest = after;
        } else {
            // Other text runs to the next tab. An IRI within it ends at the first space.
            let (prose, after) = rest.split_at(rest.find(['\t', '\r', '\n']).unwrap_or(rest.len()));
            // A single word, such as `view-source:http://…`, is an IRI of another scheme.
            if has_iri || prose.contains(char::is_whitespace) {
                for link in links_in_prose(prose) {
                    each(ScanEvent::Iri(link));
                    has_iri = true;
                }
            }
            is_cut = true;
            rest = after;
        }
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || ",;|".contains(letter));
    }
    if has_iri && is_cut {
        each(ScanEvent::Remark(Remark::CutOff));
    } else if !has_iri && !text.is_empty() {
        each(ScanEvent::Iri(text));
    }
}

/// Splits an IRI in angle brackets or quotes from what follows it.
fn split_enclosed(text: &str) -> Option<(&str, &str)> {
    let closer = match text.as_bytes().first()? {
        b'<' => '>',
        b'"' => '"',
        b'\'' => '\'',
        _ => return None,
    };
    let inner = text[1..].trim_start();
    if !has_web_scheme(inner.as_bytes()) {
        return None;
    }
    let near = &inner[..inner.floor_char_boundary(ENCLOSED_BYTES)];
    let is_last =
        |&at: &usize| !inner[at + 1..].starts_with(|next: char| !next.is_whitespace() && !",;".contains(next));
    let nearest = near.match_indices(closer).map(|(at, _)| at).find(is_last);
    let end = nearest.or_else(|| inner.strip_suffix(closer).map(str::len))?;
    Some((inner[..end].trim_end(), &inner[end + 1..]))
}

/// Passes on an IRI whose end is known, or the several that were joined with no space.
fn emit<'a>(mut iri: &'a str, each: &mut dyn FnMut(ScanEvent<'a>)) {
    if iri.contains(char::is_whitespace) {
        each(ScanEvent::Remark(Remark::SpaceKept));
    }
    while let Some(joint) = JOINT.find(iri) {
        let first = &iri[..joint.start()];
        if first.contains('?') {
            each(ScanEvent::Remark(Remark::KeptTogether));
            break;
        }
        each(ScanEvent::Remark(Remark::TakenApart));
        each(ScanEvent::Iri(first));
        iri = &iri[joint.start() + 1..];
    }
    if iri.ends_with([',', ';']) {
        each(ScanEvent::Remark(Remark::SeparatorKept));
    }
    each(ScanEvent::Iri(iri));
}
