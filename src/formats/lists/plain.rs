//! Lists with an IRI, or a host name, on each line.

use anyhow::Result;
use memchr::memchr2_iter;

use super::column::CellContent;
use super::sink::{LinkSink, Links};
use super::text::{is_iri, lone_iris_length};
use crate::io::input::{self, Block, Input};

/// The lines that are neither blank nor comments.
pub(super) fn filled_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    input::lines(text).map(<[u8]>::trim_ascii).filter(|line| !matches!(line, [] | [b'#', ..]))
}

/// Whether the first lines are lone IRIs, more of them than a statement has.
pub(super) fn starts(head: &[u8]) -> bool {
    filled_lines(head).take(5).all(|line| is_iri(line) && !line.iter().skip(1).any(|byte| b"< \t".contains(byte)))
}

fn add_lines(links: &mut dyn Links, bytes: &[u8], content: CellContent) {
    let Ok(text) = simdutf8::basic::from_utf8(bytes) else {
        return filled_lines(bytes).for_each(|line| content.add_bytes(links, line));
    };
    let mut start = 0;
    let mut plain_end = 0;
    for end in memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]) {
        let line = &text[start..end];
        if plain_end < start {
            plain_end = start + lone_iris_length(&bytes[start..]);
        }
        if end <= plain_end && content == CellContent::Iris && line.starts_with("http") {
            links.add(line);
        } else if !line.is_empty() {
            content.add(links, line);
        }
        start = end + 1;
    }
}

pub(super) fn read(text: Input, content: CellContent, sink: &dyn LinkSink) -> Result<()> {
    let read = |(): &mut (), block: Block<'_>| {
        sink.batch(&mut |links| {
            add_lines(links, block.bytes, content);
            Ok(())
        })
    };
    text.par_blocks(|| (), read).map(drop)
}
