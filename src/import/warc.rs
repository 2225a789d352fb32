//! Turns the responses and revisits of a WARC or ARC file into events.

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;

use super::counts::InputCounts;
use super::event::{Borrows, InputEvent, InputPosition, SortedUrl};
use super::references::{RecordLinks, Reference};
use super::sinks::{Sinks, text};
use crate::failure::Failure;
use crate::formats::digest;
use crate::formats::logs::NotARequest;
use crate::formats::warc::{Framing, WarcEntry, WarcFormat, WarcReader, WarcRecord, drop_outdated_coding};
use crate::io::input::Input;
use crate::io::spill::Record;
use crate::iri::{self, Invalid, Iri};
use crate::response::Response;
use crate::study::rows::Hop;
use crate::study::table::Timestamp;

/// Reads records that come after the one at `last`, and moves that on to the last of them.
///
/// One thread at a time decompresses, and all of them store payloads.
pub fn read(sinks: &Sinks, last: &mut InputPosition, input: Input, container: WarcFormat) -> Result<InputCounts> {
    let name = input.name().to_owned();
    let before = *last;
    let mut reader = WarcReader::new(input, container, sinks.payloads.max_body);
    let mut has_failed = false;
    let entries = std::iter::from_fn(|| {
        let entry = (!has_failed).then(|| reader.next_entry())?.transpose()?;
        has_failed = entry.is_err();
        last.number += 1;
        // The input's own errors name it already.
        let named =
            |error: anyhow::Error| if error.is::<std::io::Error>() { error } else { error.context(name.clone()) };
        Some(entry.map(|entry| (entry, *last)).map_err(named))
    });
    let add = |entry: Result<(WarcEntry, InputPosition)>| -> Result<InputCounts> {
        let (entry, position) = entry?;
        let mut counts = InputCounts::default();
        let is_readable = match entry {
            WarcEntry::Record(record) => add_record(sinks, record, container, position, &mut counts)?,
            WarcEntry::Unreadable => false,
        };
        if !is_readable {
            counts.skipped.add(position.number - before.number);
        }
        Ok(counts)
    };
    entries.par_bridge().map(add).try_reduce(InputCounts::default, |total, counts| Ok(total.merge(counts)))
}

fn parse_url(uri: &[u8]) -> Result<Iri, Invalid> {
    Iri::parse(&text(uri)).map(Iri::without_fragment)
}

/// Tells whether the record was readable.
fn add_record(
    sinks: &Sinks,
    record: WarcRecord,
    container: WarcFormat,
    position: InputPosition,
    counts: &mut InputCounts,
) -> Result<bool> {
    let kind = record.field("warc-type").unwrap_or_default().to_ascii_lowercase();
    match (kind.as_str(), record.target().map(parse_url)) {
        ("request", Some(Ok(url))) => add_request(sinks, &record, &url)?,
        ("continuation", _) => counts.continuations += 1,
        ("resource", Some(Ok(_))) => counts.resources += 1,
        ("resource" | "response" | "revisit", Some(Err(Invalid::Scheme))) => counts.not_http += 1,
        ("response" | "revisit", Some(Ok(url))) => {
            let Some(capture) = ArchivedResponse::new(url, record, kind == "revisit") else { return Ok(false) };
            let failure = capture.add(sinks, position).with_context(|| format!("cannot store {}", capture.url))?;
            counts.add_hop(container.into(), failure);
            counts.has_references = true;
        }
        ("response" | "revisit" | "", _) => return Ok(false),
        _ => {}
    }
    Ok(true)
}

/// Notes a request that is no GET, so that its response is known as such wherever it stands.
fn add_request(sinks: &Sinks, record: &WarcRecord, url: &Iri) -> Result<()> {
    if record.method().is_none_or(|method| method.eq_ignore_ascii_case("GET")) {
        return Ok(());
    }
    let mut references: Vec<_> = record.uris("warc-concurrent-to").map(Reference::RequestOf).collect();
    if references.is_empty() {
        references.extend(record.date("warc-date").map(|date| Reference::RequestAt(url.as_str(), date)));
    }
    references.extend(record.uris("warc-record-id").map(Reference::RequestId));
    references.iter().try_for_each(|reference| sinks.referents.put(reference.key(), b""))
}

/// A response or a revisit.
struct ArchivedResponse {
    url: Iri,
    date: i64,
    ip: String,
    /// The key of the record's ID.
    id: Option<u128>,
    links: RecordLinks,
    /// A revisit need not repeat the HTTP header.
    response: Option<Response>,
    borrows: Borrows,
    has_payload: bool,
    /// Why the body is not all there.
    cut_by: Option<Failure>,
}

impl ArchivedResponse {
    fn new(url: Iri, record: WarcRecord, is_revisit: bool) -> Option<Self> {
        let date = record.date("warc-date")?;
        let mut capture = Self {
            date,
            ip: record
                .field("warc-ip-address")
                .filter(|ip| ip.parse::<std::net::IpAddr>().is_ok())
                .unwrap_or_default()
                .into(),
            id: record.uris("warc-record-id").next().map(|id| Reference::ResponseId(id).key()),
            links: links(&record, &url, date),
            url,
            response: None,
            borrows: if is_revisit { Borrows::Payload } else { Borrows::Nothing },
            has_payload: false,
            cut_by: None,
        };
        if is_revisit && record.is_empty() {
            if record.field("warc-profile").is_some_and(|profile| profile.contains("server-not-modified")) {
                capture.response = Some(Response { status: 304, ..Response::default() });
                capture.borrows = Borrows::Response;
            }
            return Some(capture);
        }
        let truncated = record.field("warc-truncated").unwrap_or_default().into_owned();
        let is_segment = record.field("warc-segment-number").is_some();
        let (mut response, framing) = record.into_response()?;
        let is_short = !drop_outdated_coding(&mut response) && framing == Framing::CutShort;
        // The answer to a HEAD request announces a body and has none.
        let has_no_body = is_short && response.body.is_empty() && !response.truncated;
        if response.status == 304 {
            capture.borrows = Borrows::Response;
        }
        capture.has_payload = capture.borrows == Borrows::Nothing && !has_no_body && !is_segment;
        capture.cut_by = match truncated.as_str() {
            _ if !capture.has_payload => None,
            "time" => Some(Failure::Timeout),
            "disconnect" => Some(Failure::ConnectionClosed),
            _ if response.truncated => Some(Failure::TooLarge),
            _ => is_short.then_some(Failure::ConnectionClosed),
        };
        response.truncated = capture.cut_by.is_some();
        Some(Self { response: Some(response), ..capture })
    }

    /// Stores the payload and spills the event. Returns its failure.
    fn add(&self, sinks: &Sinks, position: InputPosition) -> Result<Option<Failure>> {
        let mut hop = Hop::default();
        let mut failure = None;
        if let Some(response) = &self.response {
            hop.describe(&self.url, response);
            failure = match hop.location.as_deref() {
                _ if !response.is_redirect() => self.cut_by.filter(|_| response.status == 200),
                None => Some(Failure::RedirectWithoutLocation),
                Some(target) => Iri::parse(target).is_err().then_some(Failure::InvalidRedirect),
            };
        }
        let payload = self.response.as_ref().filter(|_| self.has_payload);
        let store = |response| sinks.payloads.store(&self.url, self.ip.parse().ok(), Timestamp(self.date), response);
        let place = payload.map(store).transpose()?;
        let status = self.response.as_ref().map(|response| response.status);
        let event = InputEvent {
            url: SortedUrl(self.url.as_str()),
            logged_at: self.date,
            position,
            not_a_request: NotARequest::of("GET", status),
            borrows: self.borrows,
            status,
            failure,
            bytes: payload.map(|response| response.body.len() as u64),
            media_type: hop.media_type.as_deref().unwrap_or_default(),
            ip: &self.ip,
            location: iri::without_fragment(hop.location.as_deref().unwrap_or_default()),
            content_location: hop.content_location.as_deref().unwrap_or_default(),
            warc_file: place.as_ref().map_or("", |place| &place.file),
            warc_offset: place.as_ref().map(|place| place.offset as u64),
            ..InputEvent::default()
        };
        if let Some(response) = payload {
            self.offer_as_original(sinks, &event, response)?;
        }
        sinks.events.writer().add_record(event.url, &(event, self.links)).map(|()| failure)
    }

    /// Puts the event under each name by which a revisit may refer to it.
    fn offer_as_original(&self, sinks: &Sinks, event: &InputEvent, response: &Response) -> Result<()> {
        let url = self.url.as_str();
        let mut references = vec![Reference::Capture(url, self.date), Reference::LatestCapture(url)];
        // An ARC file has no digests, and a revisit may use another algorithm than its original.
        for digest in self.links.digest.into_iter().chain([digest::key_of_payload(&response.body)]).dedup() {
            references.extend([Reference::PayloadAt(url, digest), Reference::Payload(digest)]);
        }
        let record = event.to_bytes();
        references.iter().map(Reference::key).chain(self.id).try_for_each(|key| sinks.referents.put(key, &record))
    }
}

fn links(record: &WarcRecord, url: &Iri, date: i64) -> RecordLinks {
    let first = |name| record.uris(name).next().filter(|uri| !uri.is_empty());
    let named_request =
        first("warc-concurrent-to").map_or(Reference::RequestAt(url.as_str(), date), Reference::RequestId);
    let original_url = first("warc-refers-to-target-uri").and_then(|uri| parse_url(uri).ok());
    let original_by_url = match (record.date("warc-refers-to-date"), &original_url) {
        (Some(date), named) => Some(Reference::Capture(named.as_ref().unwrap_or(url).as_str(), date)),
        (None, Some(named)) if named != url => Some(Reference::LatestCapture(named.as_str())),
        (None, _) => None,
    };
    RecordLinks {
        naming_request: first("warc-record-id").map(|id| Reference::RequestOf(id).key()),
        named_request: Some(named_request.key()),
        original_by_id: first("warc-refers-to").map(|id| Reference::ResponseId(id).key()),
        original_by_url: original_by_url.map(|reference| reference.key()),
        digest: record.field("warc-payload-digest").filter(|text| !text.is_empty()).map(|text| digest::key(&text)),
    }
}
