//! Reads an index file or a TimeMap into runs.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Collector;
use crate::archive::listing::cdx::{Layout, Line};
use crate::archive::listing::timemap::TimeMap;
use crate::io::input::{self, Block, Input, Meter};

/// A TimeMap describes one URI, and is read whole.
const TIMEMAP_LIMIT: u64 = 200_000_000;

/// What a file held.
#[derive(Default)]
struct Tally {
    captures: u64,
    unreadable: u64,
    first_unreadable: Option<u64>,
    /// It says that the listing goes on elsewhere.
    continues: bool,
}

impl Tally {
    fn merge(self, other: Self) -> Self {
        Self {
            captures: self.captures + other.captures,
            unreadable: self.unreadable + other.unreadable,
            first_unreadable: self.first_unreadable.into_iter().chain(other.first_unreadable).min(),
            continues: self.continues || other.continues,
        }
    }
}

/// Adds the file's captures, as the input numbered `number`, and returns warnings about it.
pub fn read(path: &Path, number: usize, meter: Meter, collector: &Collector) -> Result<Vec<String>> {
    let mut input = input::open_metered(path, meter)?.text();
    let name = input.name().to_owned();
    let head = input.peek(4096)?;
    let tally = if head.trim_ascii_start().starts_with(b"<") {
        read_timemap(input, number, collector)?
    } else {
        let layout = Layout::of(&String::from_utf8_lossy(&head)).with_context(|| format!("cannot read {name}"))?;
        let read = |tally: &mut Tally, block: Block| read_block(block, &name, number, &layout, collector, tally);
        input.par_blocks(Tally::default, read)?.into_iter().fold(Tally::default(), Tally::merge)
    };
    ensure!(
        tally.captures > 0 || tally.unreadable == 0,
        "{name} is not a CDX or CDXJ index or a TimeMap: none of its lines is a capture. \
         A CDX file needs 7, 9, 10 or 11 fields between spaces, or a ' CDX …' header that names them"
    );
    let mut warnings = Vec::new();
    if tally.unreadable > 0 {
        let first = tally.first_unreadable.map(|line| format!("; the first is line {line}")).unwrap_or_default();
        warnings
            .push(format!("{name}: skipped {}{first}", crate::io::units::counted(tally.unreadable, "unreadable line")));
    }
    if tally.continues {
        warnings.push(format!("{name} is one page of a longer listing; give every page, or use --archive"));
    }
    if tally.captures == 0 {
        warnings.push(format!("{name} lists no captures of http or https URLs"));
    }
    Ok(warnings)
}

fn read_block(
    block: Block,
    name: &str,
    number: usize,
    layout: &Layout,
    collector: &Collector,
    tally: &mut Tally,
) -> Result<()> {
    let mut runs = collector.writer(number, block.first_line);
    for (line, line_number) in block.lines().zip(block.first_line..) {
        let line = simdutf8::basic::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into);
        match layout.read(&line) {
            Line::Capture(capture) => tally.captures += u64::from(runs.push(&capture)?),
            Line::ResumeKey(_) => tally.continues = true,
            Line::Header if Layout::of(&line).ok().as_ref() != Some(layout) => {
                bail!("{name}: the header on line {line_number} changes the fields; give the parts as separate files")
            }
            Line::Header | Line::Other => {}
            Line::Unreadable => {
                tally.unreadable += 1;
                tally.first_unreadable.get_or_insert(line_number);
            }
        }
    }
    runs.flush()
}

fn read_timemap(input: Input, number: usize, collector: &Collector) -> Result<Tally> {
    let (name, mut bytes) = (input.name().to_owned(), Vec::new());
    let length = input.take(TIMEMAP_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(
        length as u64 <= TIMEMAP_LIMIT,
        "{name}: a TimeMap may have {} MB; split it, or give a CDX index",
        TIMEMAP_LIMIT / 1_000_000
    );
    let text = String::from_utf8_lossy(&bytes);
    let map = TimeMap::read(&text).with_context(|| {
        format!("{name} is not a TimeMap in link format: it has no rel=\"original\" link. Is it a saved error page?")
    })?;
    let captures = collector.add(number, &map.captures)?;
    Ok(Tally { captures, unreadable: map.unreadable, first_unreadable: None, continues: !map.pages.is_empty() })
}
