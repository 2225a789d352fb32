//! One line of a log or one record of a WARC file, as it is spilled.

use std::sync::LazyLock;

use anyhow::Result;
use strum::IntoEnumIterator;

use crate::failure::Failure;
use crate::formats::logs::NotARequest;
use crate::io::spill::{self, Key, Record, record, record_as};
use crate::response::may_redirect;
use crate::study::table::Timestamp;

record! {
    /// Where an event stands in the input. No two exchanges share a position.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct InputPosition {
        pub file: u32,
        /// The number of the line or record.
        pub number: u64,
    }
}

impl InputPosition {
    /// The position as the key of an index.
    pub fn key(self) -> u128 {
        u128::from(self.file) << u64::BITS | u128::from(self.number)
    }
}

/// What an event stands for. At one time and position, events sort in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum EventKind {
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

/// The other exchange that an event takes its result from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Borrows {
    /// None: the result is its own.
    #[default]
    Nothing,
    /// It is a revisit, and has the payload of its original.
    Payload,
    /// It is a 304, and has the status and payload of its original.
    Response,
    /// It was not asked for, and has the failure of its robots.txt.
    RobotsFailure,
}

/// A URL that sorts by its bytes when it is spilled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SortedUrl<'a>(pub &'a str);

record! {
    /// What the input says of one URL at one time. Text that it does not give is empty.
    ///
    /// Events sort by URL, time, position and kind.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct InputEvent<'a> {
        /// In normal form, with no fragment; so is `location`, unless it could not be resolved.
        pub url: SortedUrl<'a>,
        /// When the exchange ended, or began if its duration is unknown, in milliseconds since 1970.
        pub logged_at: i64,
        pub position: InputPosition,
        pub kind: EventKind,
        pub not_a_request: Option<NotARequest>,
        pub borrows: Borrows,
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
    }
}

static FAILURES: LazyLock<Vec<Failure>> = LazyLock::new(|| Failure::iter().collect());

record_as!('a, SortedUrl<'a>, Key<'a>, url_key, |key: Key<'a>| spill::text(key.0).map(SortedUrl));
record_as!('a, EventKind, u8, |kind: &EventKind| *kind as u8, EventKind::from_repr);
record_as!('a, Borrows, u8, |borrows: &Borrows| *borrows as u8, Borrows::from_repr);
record_as!('a, NotARequest, u8, |reason: &NotARequest| *reason as u8, NotARequest::from_repr);
record_as!('a, Failure, u8, |failure: &Failure| *failure as u8, |index: u8| FAILURES.get(usize::from(index)).copied());

#[inline]
fn url_key<'a>(url: &SortedUrl<'a>) -> Key<'a> {
    Key(url.0.as_bytes())
}

impl InputEvent<'_> {
    /// The URL of a spilled event, without reading the rest.
    #[inline]
    pub fn url_of(record: &[u8]) -> Result<&[u8]> {
        Ok(Key::read(record)?.0)
    }

    /// Whether this is a redirect whose target is known.
    pub fn leads_on(&self) -> bool {
        !self.location.is_empty() && self.failure.is_none() && self.status.is_some_and(may_redirect)
    }

    /// Whether the status asks a client to try the same URL later.
    pub fn asks_to_wait(&self) -> bool {
        matches!(self.status, Some(429 | 503))
    }

    /// Whether the result is what any client would have got for the URL. That of a guessed URL is.
    pub fn is_whole_get(&self) -> bool {
        matches!(self.not_a_request, None | Some(NotARequest::GuessedUrl))
    }

    /// Whether the exchange is an attempt at its own IRI, if it starts a chain.
    pub fn is_request(&self) -> bool {
        self.not_a_request.is_none() && !self.is_robots() && !crate::verdict::is_control(self.url.0)
    }

    /// Whether the URL is that of a robots.txt.
    pub fn is_robots(&self) -> bool {
        self.url.0.strip_suffix("/robots.txt").is_some_and(|origin| origin.matches('/').count() == 2)
    }

    /// When the exchange began.
    pub fn started_at(&self) -> Timestamp {
        Timestamp(self.logged_at - i64::from(self.duration_ms.unwrap_or(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_back_as_written() {
        let long = "é".repeat(200);
        for failure in Failure::iter().map(Some).chain([None]) {
            let url = SortedUrl("http://a.test/");
            let event = InputEvent { url, failure, bytes: Some(1 << 40), detail: &long, ..InputEvent::default() };
            assert_eq!(InputEvent::read(&event.to_bytes()).unwrap(), event);
        }
    }

    #[test]
    fn events_sort_by_url_then_time_then_position() {
        let events = [("a", -1, 9), ("a", 1, 2), ("a", 1, 256), ("a", 256, 0), ("a/", 0, 0), ("b", 0, 0)];
        let records = events.map(|(url, logged_at, number)| {
            let position = InputPosition { file: 0, number };
            InputEvent { url: SortedUrl(url), logged_at, position, ..InputEvent::default() }.to_bytes()
        });
        assert!(records.is_sorted());
    }
}
