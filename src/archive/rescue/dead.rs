//! A study's dead IRIs, each with the redirects that the crawl logged for it.
//!
//! Three tables are joined by sorting, in bounded memory. The order is that of a hash, so a rescue
//! that is cut short has looked up a uniform sample.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::archive::Moment;
use crate::archive::listing::is_redirect;
use crate::archive::trail::Redirect;
use crate::failure::{Failure, Outcome};
use crate::io::spill::{self, Sorted, Sorter};
use crate::iri::Iri;
use crate::study::Study;
use crate::study::mementos::Memento;
use crate::study::rows::{Hop, Purpose, Request};

const MEMORY: u64 = 256 << 20;

/// A place of an IRI in the study.
#[derive(Serialize, Deserialize)]
pub struct Membership {
    pub seed_set: String,
    pub seed_partition: String,
    pub depth: i32,
}

/// A dead IRI that has not been looked up.
pub struct Dead {
    pub iri: Iri,
    pub sets: Vec<Membership>,
    /// When the crawl asked for it.
    pub asked_at: Option<Moment>,
    /// The live redirects that led away from it, in order.
    pub redirects: Vec<Redirect>,
    /// An earlier run went past it without an answer.
    pub failed_before: bool,
}

#[derive(Serialize, Deserialize)]
enum Fact {
    Dead(Membership, Option<i64>),
    Redirect { from: String, status: u16, to: String },
    Done,
}

/// Whether the live web was asked and gave no 200. A host that asked us to come back later is alive.
fn is_dead(request: &Request) -> bool {
    match (request.outcome, request.failure) {
        (Outcome::Failed, _) | (_, Some(Failure::TooManyFailures)) => true,
        (Outcome::Skipped, _) | (_, Some(Failure::RetryAfterTooLong)) => false,
        (Outcome::Answered, _) => request.status.is_some_and(|status| status >= 300 && status != 429),
    }
}

/// Hands out the dead IRIs that `mementos` lacks.
pub struct Queue {
    sorted: Sorted,
    /// The hash of the last IRI that an earlier run finished.
    reached: u64,
    /// The first record of the next IRI.
    ahead: Option<Vec<u8>>,
    /// The rows that are still to be written.
    pub rows: u64,
}

impl Queue {
    /// Reads the study, with temporary data in `scratch`.
    pub fn new(study: &Study, scratch: &Path) -> Result<Self> {
        let sorter = Sorter::new(scratch, MEMORY);
        let mut writer = sorter.writer();
        let mut push = |iri: &str, step: i32, fact: Fact| {
            let hash = spill::hash(iri.as_bytes()).to_be_bytes();
            writer.push_parts(&[&hash, iri.as_bytes(), &[0], &step.to_be_bytes(), &serde_json::to_vec(&fact)?])
        };
        let (mut rows, mut reached) = (0u64, 0);
        study.for_each::<Request>(|request| {
            if !is_dead(&request) {
                return Ok(());
            }
            rows += 1;
            let Request { seed_set, seed_partition, depth, .. } = request;
            let set = Membership { seed_set: seed_set.into(), seed_partition: seed_partition.into(), depth };
            push(&request.iri, 0, Fact::Dead(set, request.started_at.map(|time| Moment::from(time).0)))
        })?;
        study.ensure_crawled()?;
        study.for_each::<Hop>(|hop| {
            match (hop.purpose, hop.iri, hop.status.map(|status| status as u16), hop.location) {
                (Purpose::Fetch | Purpose::Redirect | Purpose::Retry, Some(iri), Some(status), Some(to))
                    if is_redirect(status) =>
                {
                    push(&iri, hop.step, Fact::Redirect { from: hop.url.into(), status, to: to.into() })
                }
                _ => Ok(()),
            }
        })?;
        study.for_each::<Memento>(|done| {
            rows = rows.saturating_sub(1);
            reached = reached.max(spill::hash(done.iri.as_bytes()));
            push(&done.iri, 0, Fact::Done)
        })?;
        drop(writer);
        let mut sorted = sorter.finish()?;
        let ahead = sorted.next_record()?.map(<[u8]>::to_vec);
        Ok(Self { sorted, reached, ahead, rows })
    }

    /// The next IRI, or `None` after the last.
    pub fn next_dead(&mut self) -> Result<Option<Dead>> {
        while let Some(first) = self.ahead.take() {
            let iri_end = 8 + memchr::memchr(0, &first[8..]).unwrap_or_default();
            let fact = |record: &[u8]| serde_json::from_slice::<Fact>(&record[iri_end + 5..]);
            let mut facts = vec![fact(&first)?];
            while let Some(record) = self.sorted.next_record()? {
                if !record.starts_with(&first[..=iri_end]) {
                    self.ahead = Some(record.to_vec());
                    break;
                }
                facts.push(fact(record)?);
            }
            if let Some(dead) = self.assemble(str::from_utf8(&first[8..iri_end])?, facts)? {
                return Ok(Some(dead));
            }
        }
        Ok(None)
    }

    fn assemble(&self, iri: &str, facts: Vec<Fact>) -> Result<Option<Dead>> {
        let (mut sets, mut asked_at, mut moves) = (Vec::new(), None, HashMap::new());
        for fact in facts {
            match fact {
                Fact::Done => return Ok(None),
                Fact::Dead(set, time) => {
                    sets.push(set);
                    asked_at = time.map(Moment);
                }
                // Steps come in order, so the last attempt's redirect stays.
                Fact::Redirect { from, status, to } => {
                    moves.extend(Iri::parse(&to).map(|to| (from, (status, to.without_fragment()))))
                }
            }
        }
        if sets.is_empty() {
            return Ok(None);
        }
        let first = moves.remove(iri);
        let redirects = std::iter::successors(first, |(_, url)| moves.remove(url.as_str())).collect();
        let failed_before = spill::hash(iri.as_bytes()) < self.reached;
        Ok(Some(Dead { iri: Iri::parse(iri)?, sets, asked_at, redirects, failed_before }))
    }
}
