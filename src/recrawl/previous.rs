//! What a recrawl needs to know of the crawl before it.

use std::collections::BTreeMap;

use anyhow::Result;
use parking_lot::Mutex;

use crate::io::spill::{self, Index, IndexBuilder};
use crate::iri::Iri;
use crate::study::Study;
use crate::study::table::{Text, Timestamp};
use crate::table;
use crate::verdict::Verdict;

/// Enough that some are still alive after years.
const KNOWN_GOOD_HOSTS: usize = 10;

table! {
    name = "requests", unique = [];
    /// The columns of `requests` that a recrawl needs.
    pub struct PreviousRequest<'a> {
        /// As in `requests`.
        iri: Text<'a>,
        /// As in `requests`.
        pld: Text<'a>,
        /// As in `requests`.
        started_at: Option<Timestamp>,
        /// As in `requests`.
        verdict: Verdict,
    }
}

#[derive(Default)]
pub(super) struct PreviousCrawl {
    pub(super) started_at: Option<Timestamp>,
    /// A working IRI for each of the pay-level domains with the smallest hashes, which is a random sample.
    working: BTreeMap<u64, String>,
}

impl PreviousCrawl {
    /// Reads a study's requests, and adds every IRI that was working to `index`.
    pub(super) fn read(study: &Study, index: Option<&IndexBuilder>) -> Result<Self> {
        let whole = Mutex::new(Self::default());
        study.par_batches::<PreviousRequest>(|batch| {
            let mut part = Self::default();
            for row in batch.rows() {
                part.add_time(row.started_at);
                if row.verdict.is_working() {
                    part.add_working(spill::hash(row.pld.as_bytes()), &row.iri);
                    index.map(|index| index.put(Index::key(&row.iri), &[])).transpose()?;
                }
            }
            let mut whole = whole.lock();
            whole.add_time(part.started_at);
            part.working.iter().for_each(|(hash, iri)| whole.add_working(*hash, iri));
            Ok(())
        })?;
        Ok(whole.into_inner())
    }

    fn add_time(&mut self, time: Option<Timestamp>) {
        self.started_at = self.started_at.into_iter().chain(time).min();
    }

    fn add_working(&mut self, hash: u64, iri: &str) {
        if self.working.len() < KNOWN_GOOD_HOSTS || self.working.last_key_value().is_some_and(|(last, _)| hash <= *last)
        {
            let smallest = self.working.entry(hash).or_insert_with(|| iri.into());
            if iri < smallest.as_str() {
                iri.clone_into(smallest);
            }
        }
        if self.working.len() > KNOWN_GOOD_HOSTS {
            self.working.pop_last();
        }
    }

    /// The robots.txt of each sampled host, since any crawler may ask for that.
    pub(super) fn known_good(&self) -> Vec<Iri> {
        let robots = |iri: &String| Iri::parse(iri).ok()?.robots_txt().ok();
        self.working.values().filter_map(robots).collect()
    }
}
