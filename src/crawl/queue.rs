//! Streams a round's seeds host by host, without those that the study already holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::failure::Failure;
use crate::io::input::Share;
use crate::study::Study;
use crate::study::rows::Seed;
use crate::study::table::{self, Text};
use crate::table;
use crate::web::client::Settings;
use crate::web::client::is_ours;
use crate::web::client::policy::{self, Standing};

table! {
    name = "requests", unique = [];
    /// The columns of `requests` that a resume needs.
    pub struct Done<'a> {
        /// As in `requests`.
        depth: i32,
        /// As in `requests`.
        seed_row: Option<i64>,
        /// As in `requests`.
        budget_ms: Option<i64>,
        /// As in `requests`.
        failure: Option<Failure>,
        /// As in `requests`.
        final_host: Option<Text<'a>>,
    }
}

table! {
    name = "seeds", unique = [];
    /// The column of `seeds` that tells the work left.
    pub struct SeedHost<'a> {
        /// As in `seeds`.
        host: Text<'a>,
    }
}

/// A seed set's partition.
#[derive(Debug)]
pub struct Group {
    pub seed_set: String,
    pub seed_partition: String,
}

/// A row of `seeds`, but for its IRI.
#[derive(Debug, Clone)]
pub struct Membership {
    pub group: Arc<Group>,
    pub seed_row: i64,
}

/// The seeds of one host that are still to do, in the order to ask them. Rows of one IRI are neighbours.
pub struct HostWork {
    pub host: String,
    pub seeds: Vec<(Box<str>, Membership)>,
    /// As the IRIs that are done have left it.
    pub standing: Standing,
}

/// What a finished seed did to its host's standing, in two bytes: a resume holds one for every seed.
#[derive(Clone, Copy, Default)]
struct Past(u16);

impl Past {
    const DONE: u16 = 1 << 15;
    const STRIKE: u16 = 1 << 14;
    const UNIT_MS: i64 = 10;

    fn new(row: &Done) -> Self {
        let cost = (row.budget_ms.unwrap_or(0) + Self::UNIT_MS / 2) / Self::UNIT_MS;
        let strike = policy::is_strike(row.failure, row.final_host.is_none());
        Self(Self::DONE | if strike { Self::STRIKE } else { 0 } | cost.clamp(0, i64::from(Self::STRIKE) - 1) as u16)
    }

    fn replay(self, standing: &mut Standing) {
        standing.charge(Duration::from_millis(u64::from(self.0 % Self::STRIKE) * Self::UNIT_MS as u64));
        standing.finished(self.0 & Self::STRIKE != 0);
    }
}

/// One shard's share of one round.
pub struct Queue {
    files: Vec<PathBuf>,
    shard: Share,
    depth: i32,
    past: Vec<Past>,
    /// Rows that are still to do.
    pub remaining: u64,
    /// Hosts in the whole round.
    pub hosts: u64,
}

impl Queue {
    /// Opens a folder of [`Seed`] rows, which must be the same each time for this depth.
    pub fn open(study: &Study, seeds: &Path, depth: i32, shard: Share) -> Result<Self> {
        let mut queue = Self { files: table::files(seeds)?, shard, depth, past: Vec::new(), remaining: 0, hosts: 0 };
        let rows = queue.files.iter().map(|file| table::count(file)).sum::<Result<u64>>()? as usize;
        study.for_each::<Done>(|row| {
            if let Some(seed_row) = row.seed_row.filter(|_| row.depth == depth) {
                ensure!((0..rows as i64).contains(&seed_row), "{} has lost seeds that were crawled", seeds.display());
                queue.past.resize(rows, Past::default());
                queue.past[seed_row as usize] = Past::new(&row);
            }
            Ok(())
        })?;
        let (mut host, mut ours, mut seed_row) = (String::new(), false, 0);
        for file in &queue.files {
            for batch in table::read::<SeedHost>(file)? {
                for row in batch?.rows() {
                    if row.host != host {
                        row.host.as_ref().clone_into(&mut host);
                        ours = is_ours(&host, shard);
                        queue.hosts += 1;
                    }
                    queue.remaining += u64::from(ours && queue.past(seed_row).is_none());
                    seed_row += 1;
                }
            }
        }
        Ok(queue)
    }

    fn past(&self, seed_row: i64) -> Option<Past> {
        self.past.get(seed_row as usize).copied().filter(|past| past.0 & Past::DONE != 0)
    }

    /// Hands on each host that has work, until `take` refuses one.
    pub fn stream(&self, settings: &Settings, random_seed: u64, mut take: impl FnMut(HostWork) -> bool) -> Result<()> {
        let (mut host, mut seeds, mut groups, mut seed_row) = (String::new(), Vec::new(), Vec::new(), 0);
        let mut hand_on = |host, seeds| self.work(host, seeds, settings, random_seed).is_none_or(&mut take);
        for file in &self.files {
            for batch in table::read::<Seed>(file)? {
                for row in batch?.rows() {
                    if row.host != host
                        && !hand_on(std::mem::replace(&mut host, row.host.to_string()), std::mem::take(&mut seeds))
                    {
                        return Ok(());
                    }
                    seeds.push((row.iri.as_ref().into(), Membership { group: intern(&mut groups, &row), seed_row }));
                    seed_row += 1;
                }
            }
        }
        hand_on(host, seeds);
        Ok(())
    }

    fn work(
        &self,
        host: String,
        mut seeds: Vec<(Box<str>, Membership)>,
        settings: &Settings,
        random_seed: u64,
    ) -> Option<HostWork> {
        if !is_ours(&host, self.shard) {
            return None;
        }
        // Later rounds come with the most linked first, so that a cut-off loses the least.
        if self.depth == 0 {
            seeds.sort_by_cached_key(|(iri, _)| {
                (xxh3_64_with_seed(iri.as_bytes(), random_seed), xxh3_64(iri.as_bytes()))
            });
        }
        let iris = || seeds.chunk_by(|a, b| a.0 == b.0);
        let mut standing = Standing::new(iris().count(), settings);
        iris().filter_map(|rows| self.past(rows[0].1.seed_row)).for_each(|past| past.replay(&mut standing));
        seeds.retain(|(_, membership)| self.past(membership.seed_row).is_none());
        seeds.shrink_to_fit();
        (!seeds.is_empty()).then_some(HostWork { host, seeds, standing })
    }
}

fn intern(groups: &mut Vec<Arc<Group>>, row: &Seed) -> Arc<Group> {
    match groups.iter().find(|group| group.seed_set == row.seed_set && group.seed_partition == row.seed_partition) {
        Some(group) => group.clone(),
        None => groups
            .push_mut(Arc::new(Group {
                seed_set: row.seed_set.to_string(),
                seed_partition: row.seed_partition.to_string(),
            }))
            .clone(),
    }
}
