//! Turns input files into spilled visits.

use std::borrow::Cow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, bail, ensure};
use percent_encoding::{AsciiSet, percent_encode};

use super::format::{Census, Format};
use super::log::{self, Entry};
use super::payloads::Payloads;
use super::visit::{Kind, Position, Visit, VisitWriter};
use crate::failure::Failure;
use crate::formats::warc::is_warc;
use crate::io::input::{self, Block, Input, Meter};
use crate::io::progress::Monitor;
use crate::io::spill::Spill;
use crate::io::units;
use crate::iri::{self, Invalid};
use crate::response;
use crate::study::table::Timestamp;

/// A file with no readable line within this many bytes is refused without reading on.
const PROBE_BYTES: usize = 1 << 20;

/// Where the visits of all inputs go.
pub struct Reader<'a> {
    /// Exchanges and arrivals.
    pub visits: &'a Spill,
    /// Redirects that wait for their targets, and the targets.
    pub pending: &'a Spill,
    pub payloads: &'a Payloads,
    /// Set once any arrival has been spilled.
    pub has_arrivals: &'a AtomicBool,
    pub has_redirects_file: bool,
    pub meter: Meter,
}

/// What was made of a file's lines or records.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub census: Census,
    /// Those that were understood but hold no http(s) URL, such as DNS look-ups.
    pub not_http: u64,
    unreadable: u64,
    first_unreadable: Option<u64>,
}

impl Tally {
    /// Counts an unreadable line or record, by its number.
    pub fn skip(&mut self, number: u64) {
        *self = *self + Self { unreadable: 1, first_unreadable: Some(number), ..Self::default() };
    }

    pub fn unreadable(&self) -> u64 {
        self.unreadable
    }

    fn warn(self, name: &str, unit: &str) -> Self {
        if let Some(first) = self.first_unreadable {
            let skipped = units::counted(self.unreadable, &format!("unreadable {unit}"));
            Monitor::stderr().note(format_args!("warning: {name}: skipped {skipped}; the first is {unit} {first}"));
        }
        self
    }
}

impl std::ops::Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            census: self.census.merge(other.census),
            not_http: self.not_http + other.not_http,
            unreadable: self.unreadable + other.unreadable,
            first_unreadable: self.first_unreadable.into_iter().chain(other.first_unreadable).min(),
        }
    }
}

impl Reader<'_> {
    /// Reads a log or a WARC file, whichever it is.
    pub fn read(&self, file: usize, path: &Path) -> Result<Tally> {
        let mut input = input::open_metered(path, self.meter.clone())?;
        let name = input.name().to_owned();
        if is_warc(&input.peek(64)?) {
            return Ok(self.read_warc(file, input)?.warn(&name, "record"));
        }
        let mut input = input.text();
        if !is_likely(&mut input, |line| log::entry(line).is_some())? {
            bail!("{name} is not a Squid, LDSpider or Heritrix log, nor a WARC file");
        }
        read_blocks(input, |block, tally| {
            let (mut visits, mut pending) = (VisitWriter::new(self.visits), VisitWriter::new(self.pending));
            each_line(block, tally, |line, offset, tally| {
                let Some(entry) = log::entry(line) else { return Ok(false) };
                self.spill_entry(entry, Position::new(file, offset), [&mut visits, &mut pending], tally)
            })
        })
    }

    /// Reads a file of `<from> <to> .` lines.
    pub fn read_redirects(&self, file: usize, path: &Path) -> Result<Tally> {
        let mut input = input::open_metered(path, self.meter.clone())?.text();
        let is_redirects = is_likely(&mut input, |line| log::redirect(line).is_some())?;
        ensure!(is_redirects, "{} is not a redirects file, whose lines are `<from> <to> .`", input.name());
        read_blocks(input, |block, tally| {
            let mut pending = VisitWriter::new(self.pending);
            each_line(block, tally, |line, offset, _| {
                let Some([from, to]) = log::redirect(line) else { return Ok(false) };
                spill_target(&mut pending, &from, &to, Position::new(file, offset)).map(|()| true)
            })
        })
    }

    /// Tells whether the entry was readable.
    #[inline]
    fn spill_entry(
        &self,
        entry: Entry,
        position: Position,
        [visits, pending]: [&mut VisitWriter; 2],
        tally: &mut Tally,
    ) -> Result<bool> {
        let url = match iri::normalize(iri::without_fragment(entry.visit.url)) {
            Ok(url) => url,
            Err(invalid) => {
                tally.not_http += u64::from(invalid == Invalid::Scheme);
                return Ok(invalid == Invalid::Scheme);
            }
        };
        let media_type = response::media_type(entry.visit.media_type).unwrap_or_default();
        let visit = Visit { url: &url, media_type: &media_type, position, ..entry.visit };
        tally.census.count(entry.format, visit.failure);
        if let Some(from) = entry.redirected_from {
            spill_target(pending, from, &url, position)?;
        }
        let may_get_target = self.has_redirects_file || entry.format == Format::Heritrix;
        let writer = if may_get_target && visit.status.is_some_and(response::may_redirect) { pending } else { visits };
        writer.push(&visit).map(|()| true)
    }

    /// Spills an exchange that knows its own target.
    pub fn spill_exchange(&self, visit: &Visit) -> Result<()> {
        self.has_arrivals.fetch_or(VisitWriter::new(self.visits).push_exchange(visit)?, Relaxed);
        Ok(())
    }
}

/// A target sorts before all exchanges of its URL. One that is not an http(s) IRI is kept as it is written.
fn spill_target(pending: &mut VisitWriter, from: &str, to: &str, position: Position) -> Result<()> {
    let Ok(url) = iri::normalize(iri::without_fragment(from)) else { return Ok(()) };
    let target = iri::normalize(iri::without_fragment(to));
    pending.push(&Visit {
        url: &url,
        logged_at: Timestamp(i64::MIN),
        position,
        kind: Kind::Target,
        location: target.as_deref().unwrap_or(to),
        failure: target.is_err().then_some(Failure::InvalidRedirect),
        ..Visit::default()
    })
}

/// Whether the first line of a file, which is not a pipe, is a redirect.
pub fn holds_redirects(path: &Path) -> bool {
    let start = path.is_file().then(|| input::open(path).ok()?.text().peek(PROBE_BYTES >> 4).ok());
    let first = start.iter().flatten().flat_map(|start| input::lines(start)).find(|line| !is_blank(line));
    first.is_some_and(|line| log::redirect(&text(line)).is_some())
}

/// Whether the input starts with a line that is readable, or holds nothing at all.
fn is_likely(input: &mut Input, is_readable: impl Fn(&str) -> bool) -> Result<bool> {
    let start = input.peek(PROBE_BYTES)?;
    let mut lines = input::lines(&start).filter(|line| !is_blank(line)).peekable();
    Ok(lines.peek().is_none() || lines.any(|line| is_readable(&text(line))))
}

fn read_blocks(input: Input, read: impl Fn(Block, &mut Tally) -> Result<()> + Sync) -> Result<Tally> {
    let name = input.name().to_owned();
    let tallies = input.par_blocks(Tally::default, |tally, block| read(block, tally))?;
    Ok(tallies.into_iter().fold(Tally::default(), |total, tally| total + tally).warn(&name, "line"))
}

/// `read` gets each line with a number that rises through the file, and tells whether it was readable.
#[inline]
fn each_line(
    block: Block,
    tally: &mut Tally,
    mut read: impl FnMut(&str, u64, &mut Tally) -> Result<bool>,
) -> Result<()> {
    for (number, line) in (block.first_line..).zip(block.lines()) {
        if !is_blank(line) && !read(&text(line), number, tally)? {
            tally.skip(number);
        }
    }
    Ok(())
}

fn is_blank(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

/// Bytes that are not UTF-8 can only matter in a URL, where escapes keep them as they were sent.
#[inline]
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    crate::io::spill::text(bytes).map_or_else(|| percent_encode(bytes, &AsciiSet::EMPTY).into(), Cow::from)
}
