//! The indexes of web archives: CDX, CDXJ, the JSON of CDX servers, and Common Crawl's columnar index.

pub mod columnar;
mod json;
mod layout;
mod row;

use anyhow::{Context, Result, ensure};

pub use super::capture::Capture;
use super::skipped::Skipped;
use crate::io::input::Input;
pub use layout::CdxLayout;
pub use row::CdxLine;

/// The layout is found within this many bytes.
const SAMPLE_BYTES: usize = 64 << 10;

/// Whether a text starts as an index does. A list of URLs with dates after them does not.
pub fn is_index(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    if json::is_document(&start) {
        let first_row = start.split([']', '}']).next().unwrap_or_default();
        let has = |name: &str| first_row.contains(&format!("\"{name}\""));
        return has("urlkey") || (has("timestamp") && has("original") && !first_row.contains('{'));
    }
    let Ok(layout) = CdxLayout::of(&start) else { return false };
    let mut captures = 0;
    let mut unreadable = 0;
    for line in start.split(['\r', '\n']).take(100) {
        match layout.read(line) {
            CdxLine::Header if line.trim_ascii_start().starts_with("CDX") => return true,
            CdxLine::Capture(_) => captures += 1,
            CdxLine::Unreadable => unreadable += 1,
            _ => {}
        }
    }
    captures > 0 && captures >= unreadable && layout.starts_with_date()
}

/// Calls `each` with every capture of a text, on all cores. Returns each thread's state.
pub fn read<S: Send>(
    input: Input,
    init: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, Capture<'_>) -> Result<()> + Sync,
) -> Result<(Vec<S>, Skipped)> {
    let threads = read_lines(
        input,
        || (init(), Skipped::default()),
        |(state, skipped), line, number| {
            match line {
                CdxLine::Capture(capture) => each(state, capture)?,
                CdxLine::Unreadable => skipped.add(number),
                _ => {}
            }
            Ok(())
        },
    )?;
    let skipped = threads.iter().fold(Skipped::default(), |total, (_, skipped)| total.merge(*skipped));
    Ok((threads.into_iter().map(|(state, _)| state).collect(), skipped))
}

/// As [`read`], with every line and its number. In a JSON document, a row counts as a line.
pub fn read_lines<S: Send>(
    mut input: Input,
    init: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, CdxLine<'_>, u64) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let name = input.name().to_owned();
    let start = input.peek(SAMPLE_BYTES)?;
    let start = String::from_utf8_lossy(&start);
    if json::is_document(&start) {
        let mut state = init();
        json::read(input, |line, number| each(&mut state, line, number))?;
        return Ok(vec![state]);
    }
    let layout = CdxLayout::of(&start).with_context(|| format!("cannot read {name} as a CDX index"))?;
    input.par_blocks(init, |state, block| {
        for (bytes, number) in block.lines().zip(block.first_line..) {
            let text = simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
            let line = layout.read(&text);
            ensure!(
                !matches!(line, CdxLine::Header) || CdxLayout::of(&text).is_ok_and(|named| named == layout),
                "{name}: the header on line {number} changes the fields; give the parts as separate files"
            );
            each(state, line, number)?;
        }
        Ok(())
    })
}
