//! Completes the exchanges that depend on other lines or records: revisits, 304s, the answers to other methods,
//! and URLs whose robots.txt failed.

use anyhow::{Context, Result};

use super::event::{Borrows, InputEvent};
use super::events::{EventSpill, Workspace};
use super::references::{RecordLinks, Reference};
use crate::failure::Failure;
use crate::formats::logs::NotARequest;
use crate::io::spill::{Bucket, Buckets, DAMAGED, Index, IndexBuilder, Record};

/// Copies `events` to `resolved`, with an arrival for each redirect that has a target.
/// `catalogue` gets the captures of WARC and ARC files, by URL.
pub fn run(
    events: Buckets,
    referents: &Index,
    resolved: &EventSpill,
    catalogue: &IndexBuilder,
    workspace: Workspace,
) -> Result<()> {
    let resolve_bucket = |(): &mut (), bucket: Bucket| {
        let mut out = resolved.writer();
        let mut earlier = EarlierCaptures::default();
        workspace.in_order(bucket, |mut record, is_new_url| {
            if is_new_url {
                earlier.latest.clear();
                earlier.latest_success.clear();
            }
            let mut event = InputEvent::take(&mut record).context(DAMAGED)?;
            let links = RecordLinks::take(&mut record);
            let is_record = links.is_some();
            let links = links.unwrap_or_default();
            if find(referents, [links.naming_request, links.named_request])?.is_some() {
                event.not_a_request = Some(NotARequest::OtherMethod);
            }
            let source = match event.borrows {
                Borrows::Nothing => None,
                Borrows::RobotsFailure => referents.get(Reference::FailedRobots(&robots_url(event.url.0)).key())?,
                Borrows::Payload | Borrows::Response => original(&event, &links, referents, &earlier)?,
            };
            let mut event = match &source {
                Some(source) => complete(event, &InputEvent::read(source)?),
                None => event,
            };
            if is_record && event.status.is_none() {
                event.not_a_request.get_or_insert(NotARequest::NoStatus);
            }
            if event.is_whole_get() && event.status.is_some() {
                earlier.add(&event);
                if is_record {
                    catalogue.put(Index::key(event.url.0), &earlier.latest)?;
                }
            }
            out.add_with_arrival(&event).map(drop)
        })
    };
    events.par_visit(|| (), resolve_bucket).map(drop)
}

/// The latest capture of the current URL, and the latest with the status 200, as records. Either may be empty.
#[derive(Default)]
struct EarlierCaptures {
    latest: Vec<u8>,
    latest_success: Vec<u8>,
}

impl EarlierCaptures {
    fn add(&mut self, event: &InputEvent) {
        self.latest.clear();
        event.put(&mut self.latest);
        if event.status == Some(200) {
            self.latest_success.clone_from(&self.latest);
        }
    }
}

fn find<const N: usize>(referents: &Index, keys: [Option<u128>; N]) -> Result<Option<Vec<u8>>> {
    keys.into_iter().flatten().find_map(|key| referents.get(key).transpose()).transpose()
}

/// The capture that a revisit or a 304 stands for.
fn original(
    event: &InputEvent,
    links: &RecordLinks,
    referents: &Index,
    earlier: &EarlierCaptures,
) -> Result<Option<Vec<u8>>> {
    let is_304 = event.borrows == Borrows::Response;
    let own_payload = links.digest.map(|digest| Reference::PayloadAt(event.url.0, digest).key());
    // The digest of a 304 may be that of its own empty body, which says nothing of its original.
    let any_payload = links.digest.filter(|_| !is_304).map(|digest| Reference::Payload(digest).key());
    let fits = |record: &Vec<u8>| !is_304 || InputEvent::read(record).is_ok_and(|found| found.status == Some(200));
    let named = find(referents, [links.original_by_id, links.original_by_url, own_payload, any_payload])?.filter(fits);
    if named.is_some() || links.original_by_id.or(links.original_by_url).or(any_payload).is_some() {
        return Ok(named);
    }
    // A client validates only a copy that it has, so an error in between is not what a 304 confirms.
    let latest = if matches!(event.status, Some(200 | 304)) { &earlier.latest_success } else { &earlier.latest };
    Ok((!latest.is_empty()).then(|| latest.clone()))
}

/// The event with what it borrows from `source`.
fn complete<'a>(mut event: InputEvent<'a>, source: &InputEvent<'a>) -> InputEvent<'a> {
    if event.borrows == Borrows::RobotsFailure {
        event.failure = Some(source.failure.unwrap_or(Failure::RobotsServerError));
        return event;
    }
    if event.borrows == Borrows::Response || event.status.is_none() {
        event.status = source.status;
        event.location = source.location;
        event.media_type = source.media_type;
    }
    if event.status == source.status && event.location == source.location {
        event.failure = source.failure;
    }
    InputEvent { warc_file: source.warc_file, warc_offset: source.warc_offset, ..event }
}

fn robots_url(url: &str) -> String {
    let path_at = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at);
    format!("{}/robots.txt", &url[..path_at])
}
