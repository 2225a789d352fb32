//! Counts that take each IRI and host once, however many seed sets have it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::record::Rate;
use super::scan::Parts;
use super::steps::{Ending, Endings, State, hash_of};
use crate::io::spill::Spill;

/// What the spills of an analysis may hold in memory.
pub const MEMORY: u64 = 500_000_000;

/// What `domains` says of hosts and seed sets. Only an IRI on a shared host can be in two seed sets.
pub struct SeedHosts {
    /// The seed sets, in order of name.
    pub sets: Vec<String>,
    /// The number of different hosts.
    pub count: i64,
    /// The hashes of the hosts that several seed sets have.
    shared: HashSet<u64>,
}

impl SeedHosts {
    pub fn read(domains: &Parts) -> Result<Self> {
        let (sets, hosts) = (Mutex::new(BTreeSet::new()), Mutex::new(Vec::new()));
        domains.scan(&["seed_set", "host"], &|rows, columns| {
            let names = (0..rows).filter_map(|row| columns[0].text(row)).dedup().unique().collect_vec();
            sets.lock().extend(names.into_iter().map(String::from));
            let hashes = (0..rows).map(|row| hash_of(&columns[1], row)).collect_vec();
            hosts.lock().extend(hashes);
            Ok(())
        })?;
        let (sets, mut hosts) = (Vec::from_iter(sets.into_inner()), hosts.into_inner());
        ensure!(sets.len() <= u16::MAX.into(), "a study can be analysed with at most {} seed sets", u16::MAX);
        hosts.par_sort_unstable();
        let distinct = || hosts.chunk_by(|a, b| a == b);
        let shared = distinct().filter(|rows| rows.len() > 1).map(|rows| rows[0]).collect();
        Ok(Self { sets, count: distinct().count() as i64, shared })
    }

    #[inline]
    pub fn is_shared(&self, host: u64) -> bool {
        self.shared.contains(&host)
    }

    /// A seed set's position in `sets`.
    #[inline]
    pub fn position(&self, set: Option<&str>) -> Option<u16> {
        self.sets.binary_search_by(|known| Some(known.as_str()).cmp(&set)).ok().map(|position| position as u16)
    }

    /// The number of rows in `seeds` whose IRI an earlier row has.
    pub fn repeats(&self, seeds: &Parts) -> Result<i64> {
        if self.shared.is_empty() {
            return Ok(0);
        }
        let spill = Spill::new(&std::env::temp_dir(), MEMORY);
        seeds.scan(&["host", "iri"], &|rows, columns| {
            let mut writer = spill.writer();
            let mut shared = (0..rows).filter(|&row| self.is_shared(hash_of(&columns[0], row)));
            shared.try_for_each(|row| writer.add(hash_of(&columns[1], row), &0u8))
        })?;
        let counts = spill.finish()?.par_visit(i64::default, |repeats, bucket| {
            let mut seen = HashSet::new();
            bucket.scan(|iri, _| {
                *repeats += i64::from(!seen.insert(iri));
                Ok(())
            })
        })?;
        Ok(counts.into_iter().sum())
    }
}

/// Of the distinct IRIs in `mementos`: those that the archive holds, and those that have a CDIRI there.
pub fn archived(mementos: &Parts) -> Result<[Rate; 2]> {
    let iris = Mutex::new(HashMap::new());
    mementos.scan(&["iri", "result", "cdiri_rule"], &|rows, columns| {
        let found = |row| [columns[1].text(row) == Some("rescued"), columns[2].text(row).is_some()];
        iris.lock().extend((0..rows).map(|row| (hash_of(&columns[0], row), found(row))));
        Ok(())
    })?;
    let iris = iris.into_inner();
    let total = iris.len() as i64;
    Ok([0, 1].map(|step| Rate { count: iris.values().filter(|found| found[step]).count() as i64, total }))
}

/// How a study's seed IRIs ended: over all, and in each partition of each seed set.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// The number of different hosts in `domains`.
    pub seed_hosts: i64,
    /// Each IRI once.
    pub iris: Endings,
    /// Each host once, by the best [`State`] of its IRIs.
    best_states: [i64; 6],
    sets: Vec<String>,
    /// By the seed set's position, and by whether it is the head.
    parts: HashMap<(u16, bool), Endings>,
}

impl Totals {
    pub fn new(hosts: SeedHosts) -> Self {
        Self { seed_hosts: hosts.count, sets: hosts.sets, ..Self::default() }
    }

    pub fn add_iris(&mut self, ending: Ending, iris: i64) {
        self.iris.add(ending, iris);
    }

    pub fn add_host(&mut self, best: State) {
        self.best_states[best as usize] += 1;
    }

    pub fn part_mut(&mut self, set: u16, is_head: bool) -> &mut Endings {
        self.parts.entry((set, is_head)).or_default()
    }

    pub fn add_all(&mut self, other: &Self) {
        self.iris.add_all(&other.iris);
        self.best_states.iter_mut().zip(other.best_states).for_each(|(ours, theirs)| *ours += theirs);
        other.parts.iter().for_each(|(&(set, is_head), endings)| self.part_mut(set, is_head).add_all(endings));
    }

    /// The rows of one seed set or all, and of one partition or both.
    pub fn of(&self, set: Option<&str>, partition: Option<&str>) -> Endings {
        let mut sum = Endings::default();
        for (&(position, is_head), endings) in &self.parts {
            if set.is_none_or(|set| self.sets[usize::from(position)] == set)
                && partition.is_none_or(|partition| (partition == "head") == is_head)
            {
                sum.add_all(endings);
            }
        }
        sum
    }

    /// The hosts on which some IRI reached a state, out of those that have a result.
    pub fn hosts_reaching(&self, state: State) -> Rate {
        Rate { count: self.best_states[..=state as usize].iter().sum(), total: self.best_states.iter().sum() }
    }
}
