//! The fourth step: count each predicate's values per source and subject, and note which sources have a subject.

use anyhow::Result;
use hashbrown::HashMap;

use super::claim::{Claim, PredicateHash, SourceIndex};
use super::job::{BY_ENTITY, BY_SUBJECT, Fusing, HOLDERS, LINKS_BY_SUBJECT};
use super::order::BucketSorter;
use super::predicates::{COUNTS, ValuesPerSubject};
use crate::io::jobs::Task;
use crate::io::spill::{Record, Tail};

pub fn run(_: &Fusing, task: &Task) -> Result<()> {
    task.discard(&[BY_SUBJECT, LINKS_BY_SUBJECT])?;
    let buckets = task.receive(BY_ENTITY)?;
    let holders = task.send(HOLDERS)?;
    let progress = task.monitor.bytes("counting values", Some(buckets.bytes()));
    let threads = buckets.par_visit(<(BucketSorter, ValueCounter)>::default, |(order, counter), bucket| {
        let mut writer = holders.writer();
        let as_it_is = |record: &[u8], key: &mut Vec<u8>| {
            key.extend_from_slice(record);
            Ok(())
        };
        order.visit(task, &bucket, as_it_is, |hash, record| {
            let claim = Claim::read(record)?;
            if counter.add(&claim) {
                writer.add(hash, &Claim { predicate: 0, object: Tail(b""), ..claim })?;
            }
            Ok(())
        })?;
        counter.end_run();
        progress.add(bucket.bytes() as u64);
        Ok(())
    })?;
    let runs = threads.into_iter().flat_map(|(_, counter)| counter.runs);
    let counts: Vec<_> =
        runs.map(|((predicate, values), times)| ValuesPerSubject { predicate, values, times }).collect();
    task.deliver(HOLDERS, holders)?;
    task.post(COUNTS, &counts)
}

/// Measures the runs of claims with one subject, source and predicate.
#[derive(Default)]
struct ValueCounter {
    subject: Vec<u8>,
    source: SourceIndex,
    predicate: PredicateHash,
    values: u64,
    /// How often a predicate had a run of some length.
    runs: HashMap<(PredicateHash, u64), u64>,
}

impl ValueCounter {
    /// Tells whether this is the source's first claim about the subject.
    #[inline]
    fn add(&mut self, claim: &Claim) -> bool {
        let is_first = claim.source != self.source || claim.subject.0 != self.subject;
        if is_first || claim.predicate != self.predicate {
            self.end_run();
        }
        if is_first {
            claim.subject.0.clone_into(&mut self.subject);
        }
        self.source = claim.source;
        self.predicate = claim.predicate;
        self.values += 1;
        is_first
    }

    fn end_run(&mut self) {
        if self.values > 0 {
            *self.runs.entry((self.predicate, std::mem::take(&mut self.values))).or_default() += 1;
        }
    }
}
