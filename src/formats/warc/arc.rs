//! The header lines of ARC, which came before WARC.

use std::sync::LazyLock;

use http::header::{HeaderMap, HeaderName, HeaderValue};
use regex::bytes::Regex;

/// `URL address date type … length`, in version 1 or 2. Old crawlers left spaces in URLs and types.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^([A-Za-z][A-Za-z0-9+.-]*:.*?) ([0-9A-Fa-f.:-]+) (\d{12,17}) (?:.* )?(\d+) *\r?\n$")
        .expect("the pattern is valid")
});

/// Whether a line, with its end, is a record's header.
pub(super) fn is_header(line: &[u8]) -> bool {
    HEADER.is_match(line)
}

/// The fields that the record would have in WARC.
pub(super) fn fields(line: &[u8]) -> Option<HeaderMap> {
    let (_, [url, address, date, length]) = HEADER.captures(line)?.extract();
    let kind: &[u8] = if url.starts_with(b"filedesc:") { b"warcinfo" } else { b"response" };
    let fields = [
        ("warc-type", kind),
        ("warc-target-uri", url),
        ("warc-ip-address", address),
        ("warc-date", date),
        ("content-length", length),
    ];
    let field = |(name, value)| Some((HeaderName::from_static(name), HeaderValue::from_bytes(value).ok()?));
    fields.into_iter().map(field).collect()
}
