//! The last two steps: count the IRIs of the head's hosts, and rank all hosts.

use std::fmt;

use anyhow::{Context, Result};
use hashbrown::{HashMap, HashSet};
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::job::{CANDIDATE_LOTS, COUNTED_HOSTS, COUNTS, Job, LOSING_LOTS, MERGED, Merged, OTHER_HOSTS};
use super::keys::HostKey;
use super::{HostSize, Ranking, RankingWriter};
use crate::io::jobs::Task;
use crate::io::progress::Monitor;
use crate::io::spill::{DAMAGED, SpillWriter};

/// A host's key and a count. The record of a [`HostSize`] is always longer.
const COUNT_BYTES: usize = size_of::<u128>() + size_of::<u64>();
/// A thread sends its counts on when it has them for this many hosts.
const MOST_COUNTS: usize = 1 << 16;

pub(super) fn send_host(size: HostSize<'_>, hosts: &mut SpillWriter<'_>) -> Result<()> {
    size.encode(|parts| hosts.push_parts(HostKey::new(size.set, size.host).bucket_hash(), parts))
}

pub(super) fn count(_: &Job, task: &Task) -> Result<()> {
    let (lots, counts) = (task.receive_lasting(&[LOSING_LOTS, CANDIDATE_LOTS])?, task.send(COUNTS)?);
    let progress = Monitor::stderr().bytes("counting", Some(lots.bytes()));
    let send = |found: &mut HashMap<HostKey, u64>| {
        let mut writer = counts.writer();
        found.drain().try_for_each(|(host, count)| {
            writer.push_parts(host.bucket_hash(), &[&host.0.to_le_bytes(), &count.to_le_bytes()])
        })
    };
    let threads = lots.par_visit(<(HashSet<u128>, HashMap<HostKey, u64>)>::default, |(seen, found), bucket| {
        seen.clear();
        bucket.scan(|hash, record| {
            let (host, lot) = HostKey::counted(hash, record).context(DAMAGED)?;
            *found.entry(host).or_default() += u64::from(seen.insert(lot ^ host.0));
            Ok(())
        })?;
        progress.add(bucket.bytes() as u64);
        if found.len() < MOST_COUNTS { Ok(()) } else { send(found) }
    })?;
    threads.into_iter().try_for_each(|(_, mut found)| send(&mut found))?;
    task.deliver(COUNTS, counts)
}

pub(super) fn run(job: &Job, task: &Task) -> Result<()> {
    let progress = Monitor::stderr().items("ranking", "hosts", None);
    let ranking = Ranking::new(task.folder, task.memory / 2);
    let start = || Merger {
        cap: job.settings.cap,
        ranking: ranking.writer(),
        sets: vec![Totals::default(); job.sets.len()],
        digest: 0,
    };
    let mut mergers = Vec::new();
    for hosts in [task.receive(COUNTED_HOSTS)?, task.receive_lasting(&[OTHER_HOSTS, COUNTS])?] {
        mergers.extend(hosts.par_visit(start, |merger, bucket| {
            let (records, mut counts) = (bucket.load()?, HashMap::<_, u64>::new());
            for (_, record) in records.iter().filter(|(_, record)| record.len() == COUNT_BYTES) {
                let (host, count) = record.split_first_chunk().context(DAMAGED)?;
                *counts.entry(HostKey(u128::from_le_bytes(*host))).or_default() +=
                    u64::from_le_bytes(count.try_into()?);
            }
            let mut hosts = 0;
            for (hash, record) in records.iter().filter(|(_, record)| record.len() != COUNT_BYTES) {
                let size = HostSize::decode(record).context(DAMAGED)?;
                let iri_count = counts.get(&HostKey::new(size.set, size.host)).copied().unwrap_or(size.iri_count);
                merger.add(hash, HostSize { iri_count, ..size })?;
                hosts += 1;
            }
            progress.add(hosts);
            Ok(())
        })?);
    }
    let (mut sets, mut digest) = (vec![Totals::default(); job.sets.len()], 0_u64);
    for merger in mergers {
        digest = digest.wrapping_add(merger.digest);
        sets.iter_mut().zip(merger.sets).for_each(|(sum, totals)| sum.add(totals));
    }
    let folder = task.own_folder()?;
    ranking.write(&folder, &job.sets, job.settings.cap)?;
    task.post(MERGED, &Merged { folder: folder.strip_prefix(task.folder)?.into(), digest, sets })
}

struct Merger<'a> {
    cap: u64,
    ranking: RankingWriter<'a>,
    sets: Vec<Totals>,
    digest: u64,
}

impl Merger<'_> {
    fn add(&mut self, hash: u64, size: HostSize<'_>) -> Result<()> {
        let row = xxh3_64_with_seed(&size.iri_count.to_le_bytes(), hash ^ u64::from(size.set));
        self.digest = self.digest.wrapping_add(row);
        let heads = u64::from(size.iri_count > self.cap);
        self.sets[usize::from(size.set)].add(Totals { iris: size.iri_count, hosts: 1, heads, seeds: size.seed_count });
        self.ranking.push(size)
    }
}

/// The size of a seed set.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    iris: u64,
    hosts: u64,
    heads: u64,
    seeds: u64,
}

impl Totals {
    fn add(&mut self, other: Self) {
        self.iris += other.iris;
        self.hosts += other.hosts;
        self.heads += other.heads;
        self.seeds += other.seeds;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [iris, hosts, heads, seeds] = [self.iris, self.hosts, self.heads, self.seeds].map(HumanCount);
        write!(formatter, "IRIs {iris}; hosts {hosts}, of which above the cap {heads}; seeds {seeds}")
    }
}
