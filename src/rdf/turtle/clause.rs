//! Cuts Turtle and TriG into clauses, the units that are kept or skipped whole.
//!
//! This knows only where strings, IRIs, comments and brackets begin and end. The library judges
//! what is between.

use std::ops::Range;

use memchr::{memchr2, memchr3};

use crate::rdf::options::MAX_DEPTH;

/// What ends a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClauseEnd {
    /// A dot, or the IRI of a directive that takes none.
    Statement,
    Semicolon,
    Comma,
    GraphOpen,
    GraphClose,
    /// The text ran out.
    Open,
    TooDeep,
}

/// The text up to the next separator outside brackets.
#[derive(Debug)]
pub(super) struct Clause {
    pub len: usize,
    pub end: ClauseEnd,
    /// How many terms it has; a bracket with all in it is one.
    pub terms: usize,
    /// The first two of them.
    pub leading: [Range<usize>; 2],
    /// Where a string or IRI starts that its line does not close.
    pub unclosed: Option<usize>,
}

/// The clause that starts `text`.
pub(super) fn next(text: &[u8], starts_statement: bool) -> Clause {
    let mut clause = Clause { len: text.len(), end: ClauseEnd::Open, terms: 0, leading: [0..0, 0..0], unclosed: None };
    let mut at = 0;
    let mut depth = 0usize;
    let mut formulas = 0usize;
    while let Some(&byte) = text.get(at) {
        let start = at;
        at += 1;
        let end = match byte {
            b' ' | b'\t' | b'\r' | b'\n' => continue,
            b'#' => {
                at = line_end(text, at);
                continue;
            }
            b'.' if formulas == 0 && !text.get(at).is_some_and(u8::is_ascii_digit) => Some(ClauseEnd::Statement),
            b';' if depth == 0 => Some(ClauseEnd::Semicolon),
            b',' if depth == 0 => Some(ClauseEnd::Comma),
            b'{' if depth == 0 && starts_statement && clause.terms <= 2 => Some(ClauseEnd::GraphOpen),
            b'}' if formulas == 0 => Some(ClauseEnd::GraphClose),
            b'[' | b'(' | b'{' if depth == MAX_DEPTH => Some(ClauseEnd::TooDeep),
            _ => None,
        };
        if let Some(end) = end {
            return Clause { len: at, end, ..clause };
        }
        let is_suffix = matches!(byte, b'@' | b'^') && clause.terms > 0 || text[..start].ends_with(b"^^");
        clause.terms += usize::from(depth == 0 && !is_suffix);
        match byte {
            b'[' | b'(' | b'{' => (depth, formulas) = (depth + 1, formulas + usize::from(byte == b'{')),
            b']' | b')' | b'}' => (depth, formulas) = (depth.saturating_sub(1), formulas - usize::from(byte == b'}')),
            b';' | b',' | b'^' => {}
            b'<' | b'"' | b'\'' => {
                at = quoted_end(text, start).unwrap_or_else(|| {
                    clause.unclosed.get_or_insert(start);
                    // Go on at the line's last character, which is most often its separator.
                    let line = text[..line_end(text, at)].trim_ascii_end();
                    at.max(line.len() - usize::from(matches!(line.last(), Some(b'.' | b';' | b','))))
                });
            }
            _ => at = word_end(text, start),
        }
        if let Some(range) = clause.leading.get_mut(clause.terms.wrapping_sub(1)) {
            *range = if range.end == 0 { start } else { range.start }..at;
        }
        if byte == b'<' && starts_statement && is_bare_directive(&text[clause.leading[0].clone()]) {
            return Clause { len: at, end: ClauseEnd::Statement, ..clause };
        }
    }
    clause
}

/// Whether `word` starts a directive in SPARQL's style, which has no dot.
pub(super) fn is_bare_directive(word: &[u8]) -> bool {
    word.eq_ignore_ascii_case(b"prefix") || word.eq_ignore_ascii_case(b"base")
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |len| from + len)
}

/// The end of the IRI or string at `start`, or `None` if its line ends first. A long string that
/// is never closed ends with the text.
fn quoted_end(text: &[u8], start: usize) -> Option<usize> {
    let quote = text[start];
    if quote == b'<' {
        let end = start + memchr3(b'>', b'\n', b'\r', &text[start..])?;
        return (text[end] == b'>').then_some(end + 1);
    }
    let is_long = text[start..].starts_with(&[quote; 3]);
    let mut at = start + if is_long { 3 } else { 1 };
    loop {
        let rest = text.get(at..).unwrap_or_default();
        let found = if is_long {
            memchr2(quote, b'\\', rest)
        } else {
            rest.iter().position(|&it| it == quote || matches!(it, b'\\' | b'\n' | b'\r'))
        };
        let Some(len) = found else { return is_long.then_some(text.len()) };
        at += len;
        match text[at] {
            b'\\' => at += 2,
            b'\n' | b'\r' => return None,
            _ if !is_long => return Some(at + 1),
            _ if text[at..].starts_with(&[quote; 3]) => return Some(at + 3),
            _ => at += 1,
        }
    }
}

/// The end of the name, number, keyword or language tag at `start`.
fn word_end(text: &[u8], start: usize) -> usize {
    let mut at = start;
    while let Some(&byte) = text.get(at) {
        at += match byte {
            b'\\' => 2,
            b'.' if at > start => {
                let dots = text[at..].iter().take_while(|&&it| it == b'.').count();
                let goes_on = match (text[start], &text[at + dots..]) {
                    (b'@', _) | (_, []) => false,
                    (b'0'..=b'9' | b'+' | b'-' | b'.', rest) => {
                        matches!(rest, [b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..])
                    }
                    (_, [next, ..]) => next.is_ascii_alphanumeric() || b"_-:%\\".contains(next) || *next >= 0x80,
                };
                if !goes_on {
                    break;
                }
                dots
            }
            b' ' | b'\t' | b'\r' | b'\n' | b'#' | b';' | b',' | b'<' | b'"' | b'\'' | b'[' | b']' | b'(' | b')'
            | b'{' | b'}' => break,
            _ => 1,
        };
    }
    at.min(text.len())
}
