//! What seed sets have in common: the result of `queries/overlap.sql`, and the IRIs that would count twice.

use std::ops::Range;

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use polars::prelude::{DataFrame, df};

use super::distinct::{MEMORY, SeedHosts};
use super::groups::runs;
use super::scan::{BatchColumn, Parts};
use super::steps::{Endings, IriEnding, hash_of};
use crate::io::spill::{Bucket, Record, Spill, SpillWriter, record};

record! {
    /// A seed set has a host, or an IRI. It is spilled under the hash of that host or IRI.
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct SetMember {
        /// For an IRI, more bits of hash, so that no two of billions are likely to collide. None for a host.
        iri: Option<u32>,
        set: u16,
        ending: Option<IriEnding>,
    }
}

/// What seed sets have in common.
#[derive(Clone, Default)]
pub struct Overlap {
    /// The number of common IRIs and of common hosts, by the positions of two seed sets.
    pairs: HashMap<(u16, u16), [i64; 2]>,
    /// The number of rows whose IRI an earlier seed set has.
    pub repeats: i64,
    /// How those rows ended, if they are from `requests`.
    pub repeated_endings: Endings,
}

/// Collects the rows of those hosts that several seed sets have.
pub struct OverlapCounter(Spill);

impl OverlapCounter {
    pub fn new() -> Self {
        Self(Spill::new(&std::env::temp_dir(), MEMORY / 3))
    }

    pub fn writer(&self) -> OverlapWriter<'_> {
        OverlapWriter(self.0.writer())
    }

    pub fn finish(self) -> Result<Overlap> {
        let mut whole = Overlap::default();
        for part in self.0.finish()?.par_visit(Overlap::default, Overlap::add_bucket)? {
            for (pair, [iris, hosts]) in part.pairs {
                let sum = whole.pairs.entry(pair).or_default();
                *sum = [sum[0] + iris, sum[1] + hosts];
            }
            whole.repeats += part.repeats;
            whole.repeated_endings.add_all(&part.repeated_endings);
        }
        Ok(whole)
    }
}

pub struct OverlapWriter<'a>(SpillWriter<'a>);

impl OverlapWriter<'_> {
    /// Takes some rows of one seed set and host.
    pub fn add(
        &mut self,
        set: u16,
        host: u64,
        iris: &BatchColumn,
        rows: Range<usize>,
        ending: impl Fn(usize) -> Option<IriEnding>,
    ) -> Result<()> {
        self.0.add(host, &SetMember { iri: None, set, ending: None })?;
        for row in rows {
            self.0.add(hash_of(iris, row), &SetMember { iri: Some(host as u32), set, ending: ending(row) })?;
        }
        Ok(())
    }
}

impl Overlap {
    pub fn of_seeds(seeds: &Parts, known: &SeedHosts) -> Result<Self> {
        let counter = OverlapCounter::new();
        if known.has_shared() {
            seeds.scan(&["seed_set", "host", "iri"], &|rows, columns| {
                let [sets, hosts, iris] = columns else { unreachable!("the columns are as named") };
                let mut writer = counter.writer();
                for run in runs(rows, [sets, hosts]) {
                    let host = hash_of(hosts, run.start);
                    if known.is_shared(host) {
                        writer.add(known.position(sets.text(run.start))?, host, iris, run, |_| None)?;
                    }
                }
                Ok(())
            })?;
        }
        counter.finish()
    }

    fn add_bucket(&mut self, bucket: Bucket) -> Result<()> {
        let mut members = Vec::new();
        bucket.scan(|hash, record| SetMember::read(record).map(|member| members.push((hash, member))))?;
        members.sort_unstable();
        members.dedup();
        for same in members.chunk_by(|a, b| (a.0, a.1.iri) == (b.0, b.1.iri)) {
            let is_host = same[0].1.iri.is_none();
            for [a, b] in same.iter().map(|(_, member)| member.set).array_combinations() {
                self.pairs.entry((a, b)).or_default()[usize::from(is_host)] += 1;
            }
            for (_, repeat) in same[1..].iter().filter(|_| !is_host) {
                self.repeats += 1;
                repeat.ending.into_iter().for_each(|ending| self.repeated_endings.add(ending, 1));
            }
        }
        Ok(())
    }

    /// A row for each pair of `sets`, which are in order of name.
    pub fn table(&self, sets: &[String]) -> Result<DataFrame> {
        let pairs = (0..sets.len() as u16).array_combinations().map(|[a, b]| (a, b)).collect_vec();
        let counts = |kind: usize| pairs.iter().map(|pair| self.pairs.get(pair).map_or(0, |it| it[kind])).collect_vec();
        Ok(df! {
            "set_a" => pairs.iter().map(|pair| sets[usize::from(pair.0)].as_str()).collect_vec(),
            "set_b" => pairs.iter().map(|pair| sets[usize::from(pair.1)].as_str()).collect_vec(),
            "iris" => counts(0),
            "hosts" => counts(1),
        }?)
    }
}
