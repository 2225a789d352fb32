//! The last two steps: count the IRIs of the head's hosts, and rank all hosts.

use std::fmt;

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::job::{
    CANDIDATE_HASHES, COUNTED_HOSTS, COUNTS, CUTOFFS, DOMAINS_WRITTEN, HostMessage, OTHER_HOSTS, RECORDS, SeedJob,
    UNDRAWN_HASHES, WrittenParts,
};
use super::keys::{CountedIri, HeadKey};
use crate::io::jobs::Task;
use crate::io::spill::Record;
use crate::study::ranking::{HostSize, Ranking, RankingWriter};

/// A thread sends its counts on when it has them for this many hosts.
const MOST_COUNTS: usize = 1 << 16;

pub(super) fn count(_: &SeedJob, task: &Task) -> Result<()> {
    task.discard(&[RECORDS, CUTOFFS])?;
    let hashes = task.receive_lasting(&[UNDRAWN_HASHES, CANDIDATE_HASHES])?;
    let counts = task.send(COUNTS)?;
    let progress = task.monitor.bytes("counting", Some(hashes.bytes()));
    let send = |found: &mut HashMap<HeadKey, u64>| {
        let mut writer = counts.writer();
        found.drain().try_for_each(|(host, count)| {
            let message: HostMessage<'_> = (Some((host, count)), None);
            writer.add(host.0, &message)
        })
    };
    let new_state = <(HashSet<(u64, u32, u16)>, HashMap<HeadKey, u64>)>::default;
    let threads = hashes.par_visit_pieces(new_state, |(seen, found), bucket| {
        seen.clear();
        bucket.scan(|hash, record| {
            let CountedIri { host, hash } = CountedIri::receive(hash, record)?;
            *found.entry(host).or_default() += u64::from(seen.insert((hash.0, hash.1, host.1)));
            Ok(())
        })?;
        progress.add(bucket.bytes() as u64);
        if found.len() < MOST_COUNTS { Ok(()) } else { send(found) }
    })?;
    threads.into_iter().try_for_each(|(_, mut found)| send(&mut found))?;
    task.deliver(COUNTS, counts)
}

pub(super) fn run(job: &SeedJob, task: &Task) -> Result<()> {
    let progress = task.monitor.items("ranking", "hosts", None);
    let ranking = Ranking::new(task.folder, task.memory / 2);
    let start = || Merger {
        cap: job.settings.cap,
        ranking: ranking.writer(),
        sets: vec![SetSize::default(); job.sets.len()],
        digest: 0,
    };
    let mut mergers = Vec::new();
    for hosts in [task.receive(COUNTED_HOSTS)?, task.receive_lasting(&[OTHER_HOSTS, COUNTS])?] {
        mergers.extend(hosts.par_visit(start, |merger, bucket| {
            let records = bucket.load()?;
            let mut counts = HashMap::<_, u64>::new();
            for (_, record) in records.iter() {
                // This reads only the first half of a `HostMessage`.
                if let Some((host, count)) = Option::<(HeadKey, u64)>::read(record)? {
                    *counts.entry(host).or_default() += count;
                }
            }
            let mut hosts = 0;
            for (hash, record) in records.iter() {
                let (_, Some(size)) = HostMessage::read(record)? else { continue };
                let iri_count = counts.get(&(hash, size.set)).copied().unwrap_or(size.iri_count);
                merger.add(hash, HostSize { iri_count, ..size })?;
                hosts += 1;
            }
            progress.add(hosts);
            Ok(())
        })?);
    }
    let mut sets = vec![SetSize::default(); job.sets.len()];
    let mut digest = 0_u64;
    for merger in mergers {
        digest = digest.wrapping_add(merger.digest);
        sets.iter_mut().zip(merger.sets).for_each(|(sum, size)| sum.add(size));
    }
    let folder = task.own_folder()?;
    ranking.write(&folder, &job.sets, job.settings.cap)?;
    task.post(DOMAINS_WRITTEN, &(WrittenParts { folder: folder.strip_prefix(task.folder)?.into(), digest }, sets))
}

struct Merger<'a> {
    cap: u64,
    ranking: RankingWriter<'a>,
    sets: Vec<SetSize>,
    digest: u64,
}

impl Merger<'_> {
    fn add(&mut self, hash: u64, size: HostSize<'_>) -> Result<()> {
        let row = xxh3_64_with_seed(&size.iri_count.to_le_bytes(), hash ^ u64::from(size.set));
        self.digest = self.digest.wrapping_add(row);
        let heads = u64::from(size.iri_count > self.cap);
        self.sets[usize::from(size.set)].add(SetSize { iris: size.iri_count, hosts: 1, heads, seeds: size.seed_count });
        self.ranking.push(size)
    }
}

/// The size of a seed set.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct SetSize {
    iris: u64,
    hosts: u64,
    pub(super) heads: u64,
    seeds: u64,
}

impl SetSize {
    fn add(&mut self, other: Self) {
        self.iris += other.iris;
        self.hosts += other.hosts;
        self.heads += other.heads;
        self.seeds += other.seeds;
    }
}

impl fmt::Display for SetSize {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [iris, hosts, heads, seeds] = [self.iris, self.hosts, self.heads, self.seeds].map(HumanCount);
        write!(formatter, "IRIs {iris}; hosts {hosts}, of which above the cap {heads}; seeds {seeds}")
    }
}
