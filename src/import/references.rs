//! The ways in which one line or record names another.

use xxhash_rust::xxh3::xxh3_128;

use crate::io::spill::{Record, record};

/// A name under which something is put in the index of referents.
pub enum Reference<'a> {
    /// A response, by its record's ID.
    ResponseId(&'a [u8]),
    /// A response, by its URL and the time in milliseconds. Writers round times, so only the second counts.
    Capture(&'a str, i64),
    /// The latest response for a URL.
    LatestCapture(&'a str),
    /// A response, by its URL and its payload's digest.
    PayloadAt(&'a str, u128),
    /// A response for any URL, by its payload's digest.
    Payload(u128),
    /// A request other than GET, by its record's ID.
    RequestId(&'a [u8]),
    /// A request other than GET, by the ID of the response that it names.
    RequestOf(&'a [u8]),
    /// A request other than GET that names no response, by its URL and time.
    RequestAt(&'a str, i64),
    /// The latest failed exchange for the URL of a robots.txt.
    FailedRobots(&'a str),
}

impl Reference<'_> {
    /// The key in the index.
    pub fn key(&self) -> u128 {
        let fields: (u8, &[u8], u128) = match *self {
            Self::ResponseId(id) => (0, id, 0),
            Self::Capture(url, time) => (1, url.as_bytes(), time.div_euclid(1000) as u128),
            Self::LatestCapture(url) => (2, url.as_bytes(), 0),
            Self::PayloadAt(url, digest) => (3, url.as_bytes(), digest),
            Self::Payload(digest) => (4, b"", digest),
            Self::RequestId(id) => (5, id, 0),
            Self::RequestOf(id) => (6, id, 0),
            Self::RequestAt(url, time) => (7, url.as_bytes(), time as u128),
            Self::FailedRobots(url) => (8, url.as_bytes(), 0),
        };
        xxh3_128(&fields.to_bytes())
    }
}

record! {
    /// The keys to look up for a response or revisit. They are spilled after its event.
    #[derive(Clone, Copy, Default)]
    pub struct RecordLinks {
        /// Its request, if that names it.
        pub naming_request: Option<u128>,
        /// The request that it names, or else one with its URL and time.
        pub named_request: Option<u128>,
        /// The original that `WARC-Refers-To` names.
        pub original_by_id: Option<u128>,
        /// The original that `WARC-Refers-To-Target-URI` and `WARC-Refers-To-Date` name.
        pub original_by_url: Option<u128>,
        /// The digest of the payload that a revisit repeats.
        pub digest: Option<u128>,
    }
}
