//! Finds the best that an archive holds of one dead IRI.

use std::collections::HashSet;

use anyhow::Result;
use chrono::Datelike;
use itertools::Itertools;

use super::dead::DeadIri;
use super::past::MementoReader;
use crate::archive::remote::Archive;
use crate::archive::surt;
use crate::archive::trail::{LookupResult, Trail};
use crate::formats::capture::Capture;
use crate::formats::moment::Moment;
use crate::study::mementos::Memento;
use crate::verdict::Verdict;

/// What one look-up gave.
#[derive(Default)]
struct RescueAttempt {
    end: LookupResult,
    row: Memento<'static>,
}

impl RescueAttempt {
    fn worth(&self) -> (LookupResult, bool, bool) {
        (self.end, self.row.triples > Some(0), self.row.cdiri.is_some())
    }
}

/// Tries up to `tries` captures of the IRI until one gives a CDIRI, and if none is a 200, those of each live target.
/// Returns the columns that the archive decides.
pub async fn search(
    archive: &mut Archive,
    reader: &MementoReader,
    dead: &DeadIri,
    at: Moment,
    tries: usize,
) -> Result<Memento<'static>> {
    let mut best = RescueAttempt::default();
    let mut mementos = None;
    let mut keys = HashSet::new();
    let urls = std::iter::once(&dead.iri).chain(dead.redirects.iter().map(|(_, url)| url));
    'urls: for (live_redirects, url) in urls.enumerate() {
        if best.end == LookupResult::Rescued || !keys.insert(surt::key_of(url)) {
            continue;
        }
        let listing = archive.listing(url).await?;
        mementos.get_or_insert(listing.captures.len());
        if listing.blocked && best.end < LookupResult::Blocked {
            best.end = LookupResult::Blocked;
        }
        for (attempt, capture) in candidates(&listing.captures, at).take(tries).enumerate() {
            let trail = Trail::from_capture(archive, url, capture).await?;
            let mut found = RescueAttempt { end: trail.end, row: describe(&trail, live_redirects > 0) };
            if trail.answer().is_some() {
                reader.read(archive, &dead.iri, &dead.redirects[..live_redirects], trail, &mut found.row).await?;
            }
            // An archive holds no controls, but the crawl's controls have judged such a page.
            if let Some(page) = &dead.stand_in
                && page.matches(&found.row)
            {
                found.row.verdict = Some(page.verdict);
                found.row.verdict_reason = page.verdict_reason.clone().map(Into::into);
                found.row.replacement = None;
            }
            // A 200 that is a "not found" page, a parking page or a wall does not bring the IRI back.
            if found.row.verdict.is_some_and(|verdict| verdict.is_rotten() || verdict == Verdict::Blocked) {
                found.end = LookupResult::ArchivedError;
                found.row.policy = None;
            }
            if found.worth() > best.worth() || (attempt == 0 && best.end == LookupResult::NotArchived) {
                best = found;
            }
            if best.end == LookupResult::Rescued && best.row.cdiri.is_some() {
                break 'urls;
            }
        }
    }
    Ok(Memento { result: <&str>::from(best.end).into(), mementos: mementos.unwrap_or(0) as i64, ..best.row })
}

/// The captures worth a try, nearest first. The last captures of a dead IRI tend to be errors or a
/// parked page, so listed errors are left out if there is anything else, and a year gives one of each status.
fn candidates<'a>(captures: &'a [Capture<'static>], at: Moment) -> impl Iterator<Item = &'a Capture<'static>> {
    // A revisit with no status repeats a capture that is listed too.
    let is_hopeful =
        |capture: &Capture| capture.status.map_or(!capture.revisit, |status| status == 200 || capture.redirects());
    let any_hopeful = captures.iter().any(is_hopeful);
    captures
        .iter()
        .filter(move |capture| is_hopeful(capture) || !any_hopeful)
        .sorted_by_key(|capture| at.nearness(capture.time))
        .unique_by(|capture| (capture.time.utc().year(), capture.status))
        .take(if any_hopeful { usize::MAX } else { 1 })
}

fn describe(trail: &Trail, after_live_redirect: bool) -> Memento<'static> {
    let Some(memento) = &trail.memento else { return Memento::default() };
    Memento {
        policy: trail.policy(after_live_redirect).map(Into::into),
        memento_url: Some(memento.replay_url.to_string().into()),
        memento_at: Some(memento.time.into()),
        status: Some(memento.response.status.into()),
        final_url: Some(memento.url.to_string().into()),
        media_type: memento.response.media_type().map(Into::into),
        ..Memento::default()
    }
}
