//! Lists with one IRI a line.

use anyhow::Result;
use memchr::memchr2_iter;

use super::{Feeder, Sink};
use crate::io::input::{self, Block, Input};

/// The IRI in a line or cell, without the space, brackets or quotes around it. Empty if there is none.
#[inline]
pub fn entry(text: &str) -> &str {
    let bytes = text.as_bytes();
    if matches!(bytes, [b'h', .., b'#'..=b'~']) && !bytes.iter().fold(false, |found, &byte| found | (byte <= b' ')) {
        return text;
    }
    // Files that were joined carry a BOM in the middle.
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    let comment = text.match_indices('#').find(|&(at, _)| at == 0 || text[..at].ends_with([' ', '\t']));
    let text = comment.map_or(text, |(at, _)| text[..at].trim_end());
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('<', '>'), ('"', '"'), ('\'', '\'')].into_iter().find_map(inside).unwrap_or(text).trim()
}

/// Whether a line or cell is meant as an http(s) IRI.
pub(super) fn is_iri(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let scheme = entry(&text).split_once("://").map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https"))
}

/// Whether the first lines are lone IRIs, more of them than a statement has.
pub(super) fn starts(head: &[u8]) -> bool {
    let lines = input::lines(head).map(<[u8]>::trim_ascii).filter(|line| !matches!(line, [] | [b'#', ..]));
    lines.take(5).all(|line| is_iri(line) && !line.iter().skip(1).any(|byte| b"< \t".contains(byte)))
}

#[inline]
fn add_text(feeder: &mut Feeder<'_>, text: &str) {
    let entry = entry(text);
    if !entry.is_empty() {
        feeder.add(entry);
    }
}

/// Adds the entry on each line of `bytes`.
pub(super) fn add(feeder: &mut Feeder<'_>, bytes: &[u8]) {
    let Ok(text) = simdutf8::basic::from_utf8(bytes) else {
        for line in input::lines(bytes).filter(|line| !line.trim_ascii_start().starts_with(b"#")) {
            if let Some(text) = feeder.text(line) {
                add_text(feeder, text);
            }
        }
        return;
    };
    let mut start = 0;
    for end in memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]) {
        if start < end {
            add_text(feeder, &text[start..end]);
        }
        start = end + 1;
    }
}

pub(super) fn read(text: Input, sink: &Sink<'_>) -> Result<()> {
    text.par_blocks(|| (), |(), block: Block<'_>| sink.batch(|feeder| add(feeder, block.bytes))).map(drop)
}
