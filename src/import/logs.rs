//! Turns logs and redirects files into events.

use std::path::Path;

use anyhow::{Result, ensure};

use super::counts::InputCounts;
use super::event::{Borrows, EventKind, InputEvent, InputPosition, SortedUrl};
use super::events::EventWriter;
use super::references::Reference;
use super::sinks::{Sinks, text};
use crate::failure::Failure;
use crate::formats::logs::{self, FailureCause, LogFormat, LoggedExchange};
use crate::io::input::{self, Input};
use crate::io::spill::Record;
use crate::iri::{self, Invalid};
use crate::response;

/// A file with no readable line within this many bytes is refused without reading on.
const PROBE_BYTES: usize = 1 << 20;

/// Reads a log, which is the input with the number `file`.
pub fn read(sinks: &Sinks, file: u32, mut input: Input) -> Result<InputCounts> {
    ensure!(
        is_likely(&mut input, |line| logs::entry(line).is_some())?,
        "{} is not a Squid, LDSpider, Heritrix or warcprox log, nor a WARC, ARC or WACZ file; \
         a CDX index is for `ldhealth archive stats --index`",
        input.name()
    );
    read_lines(sinks, file, input, |writer, line, position| {
        logs::entry(line).map_or(Ok(false), |entry| writer.add_entry(&entry, position))
    })
}

/// Reads a file of `<from> <to> .` lines.
pub fn read_redirects(sinks: &Sinks, file: u32, mut input: Input) -> Result<InputCounts> {
    let is_redirects = is_likely(&mut input, |line| logs::redirect(line).is_some())?;
    ensure!(is_redirects, "{} is not a redirects file, whose lines are `<from> <to> .`", input.name());
    read_lines(sinks, file, input, |writer, line, position| {
        let Some([from, to]) = logs::redirect(line) else { return Ok(false) };
        writer.add_target(&from, &to, position).map(|()| true)
    })
}

/// Whether the first line of a file, which is not a pipe, is a redirect.
pub fn holds_redirects(path: &Path) -> bool {
    let start = path.is_file().then(|| input::open(path).ok()?.text().peek(PROBE_BYTES >> 4).ok());
    let first = start.iter().flatten().flat_map(|start| input::lines(start)).find(|line| !is_blank(line));
    first.is_some_and(|line| logs::redirect(&text(line)).is_some())
}

/// Whether the input starts with a line that is readable, or holds nothing at all.
fn is_likely(input: &mut Input, is_readable: impl Fn(&str) -> bool) -> Result<bool> {
    let start = input.peek(PROBE_BYTES)?;
    let mut lines = input::lines(&start).filter(|line| !is_blank(line)).peekable();
    Ok(lines.peek().is_none() || lines.any(|line| is_readable(&text(line))))
}

fn is_blank(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

/// Calls `add` on all cores with each line. It tells whether the line was readable.
fn read_lines(
    sinks: &Sinks,
    file: u32,
    input: Input,
    add: impl Fn(&mut LineWriter, &str, InputPosition) -> Result<bool> + Sync,
) -> Result<InputCounts> {
    let threads = input.par_blocks(InputCounts::default, |counts, block| {
        // Writers last for one block, so that the many files that are read at once share their buffers.
        let mut writer = LineWriter { sinks, events: sinks.events.writer(), pending: sinks.pending.writer(), counts };
        for (number, line) in (block.first_line..).zip(block.lines()) {
            if !is_blank(line) && !add(&mut writer, &text(line), InputPosition { file, number })? {
                writer.counts.skipped.add(number);
            }
        }
        Ok(())
    })?;
    Ok(threads.into_iter().fold(InputCounts::default(), InputCounts::merge))
}

struct LineWriter<'a> {
    sinks: &'a Sinks,
    events: EventWriter<'a>,
    pending: EventWriter<'a>,
    counts: &'a mut InputCounts,
}

impl LineWriter<'_> {
    /// Tells whether the entry's URL was readable.
    #[inline]
    fn add_entry(&mut self, entry: &LoggedExchange, position: InputPosition) -> Result<bool> {
        let url = match iri::normalize(iri::without_fragment(&entry.url)) {
            Ok(url) => url,
            Err(invalid) => {
                self.counts.not_http += u64::from(invalid == Invalid::Scheme);
                return Ok(invalid == Invalid::Scheme);
            }
        };
        let is_heritrix = entry.format == LogFormat::Heritrix;
        let media_type = response::media_type(&entry.media_type).unwrap_or_default();
        let event = InputEvent {
            url: SortedUrl(&url),
            logged_at: entry.logged_at,
            position,
            kind: if is_heritrix && entry.redirected_from.is_none() { EventKind::Direct } else { EventKind::Exchange },
            not_a_request: entry.not_a_request,
            borrows: match (entry.status, entry.cause) {
                (Some(304), _) => Borrows::Response,
                (_, FailureCause::RobotsFailed) => Borrows::RobotsFailure,
                _ => Borrows::Nothing,
            },
            status: entry.status,
            failure: entry.failure,
            duration_ms: entry.duration_ms,
            bytes: entry.bytes,
            media_type: &media_type,
            ip: entry.ip,
            detail: &entry.detail,
            ..InputEvent::default()
        };
        self.counts.add_hop(entry.format.into(), entry.failure);
        self.counts.hides_timeouts |= entry.cause == FailureCause::MayBeTimeout;
        self.counts.has_references |= event.borrows != Borrows::Nothing;
        if is_heritrix && (event.failure.is_some() || event.status >= Some(500)) && event.is_robots() {
            self.sinks.referents.put(Reference::FailedRobots(&url).key(), &event.to_bytes())?;
        }
        if let Some(from) = &entry.redirected_from {
            self.add_target(from, &url, position)?;
        }
        let may_get_target = self.sinks.has_redirects_file || is_heritrix;
        let waits = may_get_target && event.status.is_some_and(response::may_redirect);
        let writer = if waits { &mut self.pending } else { &mut self.events };
        writer.add(&event).map(|()| true)
    }

    /// A target sorts before all exchanges of its URL. One that is not an http(s) IRI is kept as it is written.
    fn add_target(&mut self, from: &str, to: &str, position: InputPosition) -> Result<()> {
        let Ok(url) = iri::normalize(iri::without_fragment(from)) else { return Ok(()) };
        let target = iri::normalize(iri::without_fragment(to));
        self.pending.add(&InputEvent {
            url: SortedUrl(&url),
            logged_at: i64::MIN,
            position,
            kind: EventKind::Target,
            location: target.as_deref().unwrap_or(to),
            failure: target.is_err().then_some(Failure::InvalidRedirect),
            ..InputEvent::default()
        })
    }
}
