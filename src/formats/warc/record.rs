//! One record of a WARC or ARC file.

use std::borrow::Cow;

use chrono::DateTime;
use http::HeaderMap;

use super::http::{Framing, response};
use crate::formats::moment::Moment;
use crate::response::Response;

/// A record's named fields and its block. That of an ARC file has the fields that it would have in WARC.
pub struct WarcRecord {
    pub(super) fields: HeaderMap,
    pub(super) block: Vec<u8>,
    /// False if the block was longer than the reader keeps.
    pub(super) is_whole: bool,
}

impl WarcRecord {
    /// The value of a field, named in lower case.
    pub fn field(&self, name: &str) -> Option<Cow<'_, str>> {
        self.fields.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
    }

    /// The values of a field that holds a URI, without their angle brackets. They need not be UTF-8.
    pub fn uris(&self, name: &str) -> impl Iterator<Item = &[u8]> + use<'_> {
        let values = self.fields.get_all(name).into_iter().map(|value| value.as_bytes());
        values.map(|uri| uri.strip_prefix(b"<").and_then(|rest| rest.strip_suffix(b">")).unwrap_or(uri))
    }

    /// The URI that the record is about.
    pub fn target(&self) -> Option<&[u8]> {
        self.uris("warc-target-uri").next()
    }

    /// The value of a field that holds a date, in milliseconds since 1970. A coarse one stands for its start.
    pub fn date(&self, name: &str) -> Option<i64> {
        const START_OF_YEAR: &str = "0000-01-01T00:00:00";
        let text = self.field(name)?;
        let parse = |text: &str| DateTime::parse_from_rfc3339(text).ok().map(|time| time.timestamp_millis());
        parse(&text).or_else(|| Moment::from_stamp(&text).map(|time| time.0 * 1000)).or_else(|| {
            let zone_at = text.char_indices().find(|&(at, c)| c == 'Z' || (at > 10 && matches!(c, '+' | '-')));
            let (time, zone) = zone_at.map_or((&*text, "Z"), |(at, _)| text.split_at(at));
            let rest = START_OF_YEAR.get(time.len().max("yyyy".len())..).unwrap_or_default();
            parse(&format!("{time}{rest}{zone}"))
        })
    }

    /// Whether the block holds nothing, as that of a revisit may.
    pub fn is_empty(&self) -> bool {
        self.block.trim_ascii().is_empty()
    }

    /// The block as an HTTP request's method, if it starts as one.
    pub fn method(&self) -> Option<&str> {
        let word = self.block.trim_ascii_start().split(|&byte| byte == b' ').next()?;
        str::from_utf8(word).ok().filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()) && word.len() < 32)
    }

    /// The block as an HTTP response, if it is one.
    pub fn into_response(self) -> Option<(Response, Framing)> {
        let (mut response, framing) = response(self.block)?;
        response.truncated = !self.is_whole || self.fields.contains_key("warc-truncated");
        Some((response, framing))
    }
}
