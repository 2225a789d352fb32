//! Turns the responses and revisits of a WARC file into visits.

use anyhow::{Context, Result};
use chrono::DateTime;
use rayon::prelude::*;

use super::format::Format;
use super::read::{Reader, Tally, text};
use super::visit::{Position, Visit};
use crate::failure::Failure;
use crate::formats::warc::{self, Framing, Record};
use crate::io::input::Input;
use crate::iri::{self, Invalid, Iri};
use crate::response::Response;
use crate::study::rows::Hop;
use crate::study::table::Timestamp;

impl Reader<'_> {
    /// One thread at a time decompresses, and all of them store payloads.
    pub fn read_warc(&self, file: usize, input: Input) -> Result<Tally> {
        let name = input.name().to_owned();
        let mut reader = warc::Reader::new(input, self.payloads.max_body);
        let mut failed = false;
        let records = std::iter::from_fn(|| {
            let record = (!failed).then(|| reader.next_record())?.transpose()?;
            failed = record.is_err();
            // The input's own errors name it already.
            Some(record.map_err(|error| if error.is::<std::io::Error>() { error } else { error.context(name.clone()) }))
        });
        let tallies = (1..).zip(records).par_bridge().map(|(number, record)| self.spill_record(record?, file, number));
        tallies.try_reduce(Tally::default, |total, tally| Ok(total + tally))
    }

    fn spill_record(&self, record: Record, file: usize, number: u64) -> Result<Tally> {
        let mut tally = Tally::default();
        let kind = record.field("warc-type").unwrap_or_default().to_ascii_lowercase();
        if !matches!(kind.as_str(), "response" | "revisit") {
            return Ok(tally);
        }
        let url = Iri::parse(&text(record.target().unwrap_or_default()));
        if url == Err(Invalid::Scheme) && record.target().is_some() {
            tally.not_http += 1;
        } else if let Some(capture) = url.ok().and_then(|url| Capture::new(url, record, kind == "revisit")) {
            let failure = self.spill_capture(&capture, Position::new(file, number));
            tally.census.count(Format::Warc, failure.with_context(|| format!("cannot store {}", capture.url))?);
        } else {
            tally.skip(number);
        }
        Ok(tally)
    }

    fn spill_capture(&self, capture: &Capture, position: Position) -> Result<Option<Failure>> {
        let Capture { url, response, .. } = capture;
        let mut hop = Hop::default();
        hop.describe(url, response);
        let target = response.location().map(|location| url.join(location));
        let failure = match &target {
            _ if !response.is_redirect() => capture.cut_by.filter(|_| response.status == 200),
            None => Some(Failure::RedirectWithoutLocation),
            Some(target) => target.is_err().then_some(Failure::InvalidRedirect),
        };
        let place = match capture.has_payload {
            true => Some(self.payloads.store(url, capture.ip.parse().ok(), capture.date, response)?),
            false => None,
        };
        let visit = Visit {
            url: url.as_str(),
            logged_at: capture.date,
            position,
            status: Some(response.status),
            failure,
            bytes: capture.has_payload.then_some(response.body.len() as u64),
            media_type: hop.media_type.as_deref().unwrap_or_default(),
            ip: &capture.ip,
            location: iri::without_fragment(hop.location.as_deref().unwrap_or_default()),
            content_location: hop.content_location.as_deref().unwrap_or_default(),
            warc_file: place.as_ref().map_or("", |place| &place.file),
            warc_offset: place.as_ref().map(|place| place.offset as u64),
            repeats: if capture.has_payload { "" } else { &capture.digest },
            ..Visit::default()
        };
        self.payloads.list(&visit, &capture.digest)?;
        self.spill_exchange(&visit).map(|()| failure)
    }
}

/// A response or a revisit.
struct Capture {
    url: Iri,
    date: Timestamp,
    ip: String,
    digest: String,
    response: Response,
    has_payload: bool,
    /// Why the body is not all there.
    cut_by: Option<Failure>,
}

impl Capture {
    fn new(url: Iri, record: Record, is_revisit: bool) -> Option<Self> {
        let date = Timestamp(DateTime::parse_from_rfc3339(&record.field("warc-date")?).ok()?.timestamp_millis());
        let [ip, digest, truncated] = ["warc-ip-address", "warc-payload-digest", "warc-truncated"]
            .map(|name| record.field(name).unwrap_or_default().into_owned());
        let (mut response, framing) = record.into_response()?;
        // The answer to a HEAD request announces a body and has none.
        let is_head = framing == Framing::CutShort && response.body.is_empty() && !response.truncated;
        let has_payload = !is_revisit && !is_head;
        let cut_by = match truncated.as_str() {
            "time" => Some(Failure::Timeout),
            "disconnect" => Some(Failure::ConnectionClosed),
            _ if response.truncated => Some(Failure::TooLarge),
            _ => (framing == Framing::CutShort).then_some(Failure::ConnectionClosed),
        }
        .filter(|_| has_payload);
        response.truncated = cut_by.is_some();
        let digest = if is_head && !is_revisit { String::new() } else { digest };
        Some(Self { url: url.without_fragment(), date, ip, digest, response, has_payload, cut_by })
    }
}
