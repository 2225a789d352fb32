//! Streams a round's seeds host by host, without those that the study already holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::job::{HostJob, Membership};
use super::progress::OutcomeCounts;
use crate::failure::{Failure, Outcome};
use crate::io::input::Share;
use crate::study::Study;
use crate::study::rows::Seed;
use crate::study::table::{self, Text};
use crate::table;
use crate::web::client::{Client, FetchSettings, HostBudget, counts_towards_giving_up, is_in_shard};

/// Hosts with this many seeds begin before all others, since their seeds are asked one after another.
const LARGE_HOST: usize = 100;

table! {
    name = "requests", unique = [];
    /// The columns of `requests` that a resume needs.
    pub struct FinishedRow<'a> {
        /// As in `requests`.
        depth: i32,
        /// As in `requests`.
        seed_row: Option<i64>,
        /// As in `requests`.
        budget_ms: Option<i64>,
        /// As in `requests`.
        outcome: Outcome,
        /// As in `requests`.
        status: Option<i32>,
        /// As in `requests`.
        failure: Option<Failure>,
        /// As in `requests`.
        final_host: Option<Text<'a>>,
    }
}

table! {
    name = "seeds", unique = [];
    /// The columns of `seeds` that tell the work left.
    pub struct SeedHost<'a> {
        /// As in `seeds`.
        seed_set: Text<'a>,
        /// As in `seeds`.
        seed_partition: Text<'a>,
        /// As in `seeds`.
        host: Text<'a>,
    }
}

/// A seed set's partition.
#[derive(Debug)]
pub struct SeedGroup {
    pub seed_set: String,
    pub seed_partition: String,
}

fn find_group(groups: &[SeedGroup], seed_set: &str, seed_partition: &str) -> Option<usize> {
    groups.iter().position(|group| group.seed_set == seed_set && group.seed_partition == seed_partition)
}

/// How a seed ended and what it did to its host's budget, in two bytes: a resume holds one for every seed.
/// Zero stands for a seed that is still to do.
#[derive(Clone, Copy, Default)]
struct EarlierResult(u16);

impl EarlierResult {
    const OUTCOME_SHIFT: u16 = 14;
    const OUTCOMES: [Outcome; 3] = [Outcome::Answered, Outcome::Failed, Outcome::Skipped];
    const FAILED_ON_HOST: u16 = 1 << 13;
    const UNIT_MS: i64 = 20;

    fn new(row: &FinishedRow) -> Self {
        let outcome = Self::OUTCOMES.iter().take_while(|outcome| **outcome != row.outcome).count() as u16 + 1;
        let has_failed = row.final_host.is_none() && counts_towards_giving_up(row.status, row.failure);
        let cost = (row.budget_ms.unwrap_or(0) + Self::UNIT_MS / 2) / Self::UNIT_MS;
        let cost = cost.clamp(0, i64::from(Self::FAILED_ON_HOST) - 1) as u16;
        Self(outcome << Self::OUTCOME_SHIFT | if has_failed { Self::FAILED_ON_HOST } else { 0 } | cost)
    }

    fn outcome(self) -> Option<Outcome> {
        Some(Self::OUTCOMES[usize::from(self.0 >> Self::OUTCOME_SHIFT).checked_sub(1)?])
    }

    fn apply_to(self, budget: &mut HostBudget, settings: &FetchSettings) {
        budget.charge(Duration::from_millis(u64::from(self.0 % Self::FAILED_ON_HOST) * Self::UNIT_MS as u64), false);
        budget.count_result(self.0 & Self::FAILED_ON_HOST != 0, settings);
    }
}

/// The seeds of one round that belong to one shard.
pub struct SeedQueue {
    files: Vec<PathBuf>,
    shard: Share,
    depth: i32,
    earlier: Vec<EarlierResult>,
    has_large_hosts: bool,
    pub groups: Arc<[SeedGroup]>,
    /// Rows that earlier runs did.
    pub done: OutcomeCounts,
    /// Rows that are still to do.
    pub remaining: u64,
    /// Hosts in the whole round.
    pub hosts: u64,
}

impl SeedQueue {
    /// Opens a folder of [`Seed`] rows, which must be the same each time for this depth.
    pub fn open(study: &Study, seeds: &Path, depth: i32, shard: Share) -> Result<Self> {
        let files = table::files(seeds)?;
        let rows = files.iter().map(|file| table::count(file)).sum::<Result<u64>>()? as usize;
        let mut earlier = Vec::new();
        study.for_each::<FinishedRow>(|row| {
            if let Some(seed_row) = row.seed_row.filter(|_| row.depth == depth) {
                ensure!((0..rows as i64).contains(&seed_row), "{} has lost seeds that were crawled", seeds.display());
                earlier.resize(rows, EarlierResult::default());
                earlier[seed_row as usize] = EarlierResult::new(&row);
            }
            Ok(())
        })?;
        let mut queue = Self {
            files,
            shard,
            depth,
            earlier,
            has_large_hosts: false,
            groups: Arc::default(),
            done: OutcomeCounts::default(),
            remaining: 0,
            hosts: 0,
        };
        queue.survey().map(|()| queue)
    }

    /// Counts the hosts and rows, and lists the groups.
    fn survey(&mut self) -> Result<()> {
        let mut groups = Vec::new();
        let mut host = String::new();
        let mut is_ours = false;
        let mut hosts_first_row = 0;
        let mut seed_row = 0;
        for file in &self.files {
            for batch in table::read::<SeedHost>(file)? {
                for row in batch?.rows() {
                    if row.host != host {
                        row.host.as_ref().clone_into(&mut host);
                        is_ours = is_in_shard(&host, self.shard);
                        hosts_first_row = seed_row;
                        self.hosts += 1;
                    }
                    if find_group(&groups, &row.seed_set, &row.seed_partition).is_none() {
                        groups.push(SeedGroup {
                            seed_set: row.seed_set.into(),
                            seed_partition: row.seed_partition.into(),
                        });
                    }
                    match self.earlier(seed_row).outcome() {
                        Some(outcome) => self.done.add(outcome, is_ours.into()),
                        None => self.remaining += u64::from(is_ours),
                    }
                    seed_row += 1;
                    self.has_large_hosts |= seed_row - hosts_first_row >= LARGE_HOST as i64;
                }
            }
        }
        self.groups = groups.into();
        Ok(())
    }

    fn earlier(&self, seed_row: i64) -> EarlierResult {
        self.earlier.get(seed_row as usize).copied().unwrap_or_default()
    }

    /// Hands on each host that has work, until `take` refuses one.
    pub fn stream(&self, client: &Client, random_seed: u64, mut take: impl FnMut(HostJob) -> bool) -> Result<()> {
        for wants_large in [true, false].into_iter().filter(|large| !large || self.has_large_hosts) {
            let went_on = self.for_each_host(|host, seeds| {
                if (seeds.len() >= LARGE_HOST) != wants_large || !is_in_shard(&host, self.shard) {
                    return Ok(true);
                }
                Ok(self.job(host, seeds, client, random_seed)?.is_none_or(&mut take))
            })?;
            if !went_on {
                break;
            }
        }
        Ok(())
    }

    /// Calls `each` with every host's rows for as long as it returns true, and tells whether it always did.
    fn for_each_host(&self, mut each: impl FnMut(String, Vec<(String, Membership)>) -> Result<bool>) -> Result<bool> {
        let mut host = String::new();
        let mut seeds = Vec::new();
        let mut seed_row = 0;
        for file in &self.files {
            for batch in table::read::<Seed>(file)? {
                for row in batch?.rows() {
                    if row.host != host
                        && !each(std::mem::replace(&mut host, row.host.to_string()), std::mem::take(&mut seeds))?
                    {
                        return Ok(false);
                    }
                    let group = find_group(&self.groups, &row.seed_set, &row.seed_partition);
                    let group = group.ok_or_else(|| anyhow::anyhow!("{} changed during the crawl", file.display()))?;
                    seeds.push((row.iri.into_owned(), Membership { group, seed_row, weight: row.weight }));
                    seed_row += 1;
                }
            }
        }
        each(host, seeds)
    }

    fn job(
        &self,
        host: String,
        mut seeds: Vec<(String, Membership)>,
        client: &Client,
        random_seed: u64,
    ) -> Result<Option<HostJob>> {
        // Later rounds come with the most linked first, so that a cut-off loses the least.
        if self.depth == 0 {
            seeds.sort_by_cached_key(|(iri, _)| {
                (xxh3_64_with_seed(iri.as_bytes(), random_seed), xxh3_64(iri.as_bytes()))
            });
        }
        let same_iri = |a: &(String, Membership), b: &(String, Membership)| a.0 == b.0;
        let mut budget = HostBudget::for_iris(seeds.chunk_by(same_iri).count());
        let mut left = Vec::new();
        for rows in seeds.chunk_by_mut(same_iri) {
            match self.earlier(rows[0].1.seed_row) {
                result if result.outcome().is_some() => result.apply_to(&mut budget, &client.settings),
                _ => left
                    .push((std::mem::take(&mut rows[0].0), rows.iter().map(|(_, membership)| *membership).collect())),
            }
        }
        (!left.is_empty()).then(|| HostJob::new(host, budget, left, &client.overflow)).transpose()
    }
}
