//! One line of a log or one record of a WARC file, and the bytes that it is spilled as.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use strum::IntoEnumIterator;

use crate::failure::Failure;
use crate::io::spill::{self, SpillWriter};
use crate::iri;
use crate::response::may_redirect;
use crate::study::table::Timestamp;

/// Where a visit stands in the input. No two visits share a position.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(pub u64);

impl Position {
    /// How many input files there can be.
    pub const FILES: usize = 1 << (u64::BITS - Self::OFFSET_BITS);
    const OFFSET_BITS: u32 = 44;

    /// `offset` is anything that rises through the file.
    pub fn new(file: usize, offset: u64) -> Self {
        Self((file as u64) << Self::OFFSET_BITS | offset)
    }
}

/// What a record stands for. At one time and position, they sort in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Kind {
    /// An exchange that a redirect may have led to.
    #[default]
    Exchange,
    /// An exchange that, by its own log line, no redirect led to.
    Direct,
    /// The exchange at this time and position redirected to `url`.
    Arrival,
    /// A redirect from `url` went to `location`.
    Target,
}

/// What the input says of one URL at one time. Text that it does not give is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Visit<'a> {
    /// In normal form, with no fragment; so is `location`, unless it could not be resolved.
    pub url: &'a str,
    /// When the exchange ended, or began if its duration is unknown.
    pub logged_at: Timestamp,
    pub position: Position,
    pub kind: Kind,
    pub status: Option<u16>,
    /// With a status, this is what made the response useless.
    pub failure: Option<Failure>,
    pub duration_ms: Option<u32>,
    pub bytes: Option<u64>,
    pub warc_offset: Option<u64>,
    pub media_type: &'a str,
    pub ip: &'a str,
    pub location: &'a str,
    /// The log's own word or code for the failure.
    pub detail: &'a str,
    pub content_location: &'a str,
    pub warc_file: &'a str,
    /// For a revisit, the digest of the payload that it repeats.
    pub repeats: &'a str,
}

static FAILURES: LazyLock<Vec<Failure>> = LazyLock::new(|| Failure::iter().collect());

impl<'a> Visit<'a> {
    /// Whether this is a redirect whose target is known.
    pub fn leads_on(&self) -> bool {
        !self.location.is_empty() && self.failure.is_none() && self.status.is_some_and(may_redirect)
    }

    /// Whether the status asks a client to try the same URL later.
    pub fn asks_to_wait(&self) -> bool {
        matches!(self.status, Some(429 | 503))
    }

    /// When the exchange began.
    pub fn started_at(&self) -> Timestamp {
        Timestamp(self.logged_at.0 - i64::from(self.duration_ms.unwrap_or(0)))
    }

    /// Replaces `out` with a record. Records sort bytewise by URL, time, position and kind.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.clear();
        out.extend_from_slice(self.url.as_bytes());
        out.push(0);
        out.extend_from_slice(&(self.logged_at.0 ^ i64::MIN).to_be_bytes());
        out.extend_from_slice(&self.position.0.to_be_bytes());
        out.push(self.kind as u8);
        let failure = self.failure.map(|failure| failure as u64);
        for number in
            [self.status.map(u64::from), failure, self.duration_ms.map(u64::from), self.bytes, self.warc_offset]
        {
            put_number(out, number.map_or(0, |number| number.saturating_add(1)));
        }
        let texts =
            [self.media_type, self.ip, self.location, self.detail, self.content_location, self.warc_file, self.repeats];
        for text in &texts[..texts.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1)] {
            put_number(out, text.len() as u64);
            out.extend_from_slice(text.as_bytes());
        }
    }

    /// Reads what [`Self::encode`] wrote.
    #[inline]
    pub fn decode(record: &'a [u8]) -> Result<Self> {
        Cursor(record).visit().context(spill::DAMAGED)
    }
}

/// The URL of a record, without decoding the rest.
#[inline]
pub fn url(record: &[u8]) -> &[u8] {
    &record[..memchr::memchr(0, record).unwrap_or(0)]
}

fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn visit(mut self) -> Option<Visit<'a>> {
        let url = self.0.split_off(..=url(self.0).len())?.split_last()?.1;
        Some(Visit {
            url: spill::text(url)?,
            logged_at: Timestamp(self.word()? as i64 ^ i64::MIN),
            position: Position(self.word()?),
            kind: Kind::from_repr(*self.0.split_off_first()?)?,
            status: self.optional().map(|status| status as u16),
            failure: self.optional().and_then(|index| FAILURES.get(index as usize).copied()),
            duration_ms: self.optional().map(|duration| duration as u32),
            bytes: self.optional(),
            warc_offset: self.optional(),
            media_type: self.text()?,
            ip: self.text()?,
            location: self.text()?,
            detail: self.text()?,
            content_location: self.text()?,
            warc_file: self.text()?,
            repeats: self.text()?,
        })
    }

    fn word(&mut self) -> Option<u64> {
        self.0.split_off(..size_of::<u64>())?.try_into().ok().map(u64::from_be_bytes)
    }

    #[inline]
    fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some(byte) = self.0.split_off_first() {
            number |= u64::from(byte & 0x7f).wrapping_shl(shift);
            shift += 7;
            if *byte < 0x80 {
                break;
            }
        }
        number
    }

    fn optional(&mut self) -> Option<u64> {
        self.number().checked_sub(1)
    }

    #[inline]
    fn text(&mut self) -> Option<&'a str> {
        match self.number() {
            0 => Some(""),
            length => spill::text(self.0.split_off(..length as usize)?),
        }
    }
}

/// One thread's way to spill visits so that each host's come back together.
pub struct VisitWriter<'a> {
    spill: SpillWriter<'a>,
    record: Vec<u8>,
}

impl<'a> VisitWriter<'a> {
    pub fn new(spill: &'a spill::Spill) -> Self {
        Self { spill: spill.writer(), record: Vec::new() }
    }

    pub fn push(&mut self, visit: &Visit) -> Result<()> {
        visit.encode(&mut self.record);
        self.spill.push(spill::hash(iri::host(visit.url).as_bytes()), &self.record)
    }

    /// Adds an exchange and, if it leads on, its arrival at the target. Tells whether it does.
    pub fn push_exchange(&mut self, visit: &Visit) -> Result<bool> {
        self.push(visit)?;
        let Visit { location, logged_at, position, .. } = *visit;
        if visit.leads_on() {
            self.push(&Visit { url: location, logged_at, position, kind: Kind::Arrival, ..Visit::default() })?;
        }
        Ok(visit.leads_on())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(visit: &Visit) -> Vec<u8> {
        let mut record = Vec::new();
        visit.encode(&mut record);
        record
    }

    #[test]
    fn visits_come_back_as_written() {
        let long = "é".repeat(200);
        for failure in Failure::iter().map(Some).chain([None]) {
            let visit =
                Visit { url: "http://a.test/", failure, bytes: Some(1 << 40), detail: &long, ..Visit::default() };
            assert_eq!(Visit::decode(&record(&visit)).unwrap(), visit);
        }
    }

    #[test]
    fn records_sort_by_url_then_time_then_position() {
        let visits = [("a", -1, 9), ("a", 1, 2), ("a", 1, 256), ("a", 256, 0), ("a/", 0, 0)];
        let records = visits.map(|(url, time, position)| {
            record(&Visit { url, logged_at: Timestamp(time), position: Position(position), ..Visit::default() })
        });
        assert!(records.is_sorted());
    }
}
