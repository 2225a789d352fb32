//! Counts that take each IRI and host once, however many seed sets have it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::groups::RowGroups;
use super::record::Rate;
use super::scan::Parts;
use super::steps::{Endings, Measure, State, hash_of};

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
        let sets = Mutex::new(BTreeSet::new());
        let hosts = Mutex::new(Vec::new());
        domains.scan(&["seed_set", "host"], &|rows, columns| {
            let groups = RowGroups::new(rows, &columns[..1]).groups;
            sets.lock().extend(groups.iter().filter_map(|&(row, _)| columns[0].text(row)).map(String::from));
            let hashes = (0..rows).map(|row| hash_of(&columns[1], row)).collect_vec();
            hosts.lock().extend(hashes);
            Ok(())
        })?;
        let sets = Vec::from_iter(sets.into_inner());
        let mut hosts = hosts.into_inner();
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

    pub fn has_shared(&self) -> bool {
        !self.shared.is_empty()
    }

    /// A seed set's position in `sets`.
    #[inline]
    pub fn position(&self, set: Option<&str>) -> Result<u16> {
        let position = self.sets.binary_search_by(|known| Some(known.as_str()).cmp(&set));
        Ok(position.ok().context("a seed set is missing from domains")? as u16)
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
pub struct StudyTotals {
    /// The seed sets, in order of name.
    pub sets: Vec<String>,
    /// Each IRI once.
    pub iris: Endings,
    /// Each host once, by the best [`State`] of its IRIs.
    best_states: [i64; 6],
    /// By the seed set's position, and by whether it is the head.
    parts: HashMap<(u16, bool), Endings>,
}

impl StudyTotals {
    /// Adds up what each thread has counted. `repeats` are the rows whose IRI an earlier seed set has.
    pub fn sum(sets: &[String], threads: &[Self], repeats: &Endings) -> Self {
        let mut sum = Self { sets: sets.into(), ..Self::default() };
        for thread in threads {
            sum.best_states.iter_mut().zip(thread.best_states).for_each(|(ours, theirs)| *ours += theirs);
            thread.parts.iter().for_each(|(&(set, is_head), endings)| sum.part_mut(set, is_head).add_all(endings));
        }
        sum.iris = sum.of(None, None);
        sum.iris.remove_all(repeats);
        sum
    }

    pub fn add_host(&mut self, best: State) {
        self.best_states[best as usize] += 1;
    }

    pub fn part_mut(&mut self, set: u16, is_head: bool) -> &mut Endings {
        self.parts.entry((set, is_head)).or_default()
    }

    /// Each seed set's name with `head` or `tail`, and the rows there, in that order.
    pub fn parts(&self) -> Vec<(&str, &str, &Endings)> {
        let parts = self.parts.iter().map(|(&(set, is_head), endings)| {
            (self.sets[usize::from(set)].as_str(), if is_head { "head" } else { "tail" }, endings)
        });
        parts.sorted_by_key(|part| (part.0, part.1)).collect()
    }

    /// The number of rows, with an IRI once for each seed set that has it.
    pub fn rows(&self) -> i64 {
        self.of(None, None).rate(Measure::Total).total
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
