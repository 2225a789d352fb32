//! The second step: draws each host's sample and writes its seeds.
//!
//! Rows are in the order of their host's hash, their set and their own hash, whatever the input.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::job::{CANDIDATE_LOTS, CANDIDATES, COUNTED_HOSTS, GATHERED, Gathered, Job, OTHER_HOSTS};
use super::keys::{HostKey, Set, lot};
use super::merge::send_host;
use super::{HostSize, partition};
use crate::io::jobs::Task;
use crate::io::progress::Monitor;
use crate::io::spill::{self, Bucket, DAMAGED, Sorter, SpillWriter};
use crate::iri;
use crate::study::rows::Seed;
use crate::study::table::Writer;

pub(super) fn run(job: &Job, task: &Task) -> Result<()> {
    let (candidates, folder) = (task.receive(CANDIDATES)?, task.own_folder()?);
    let (lots, counted, others) = (task.send(CANDIDATE_LOTS)?, task.send(COUNTED_HOSTS)?, task.send(OTHER_HOSTS)?);
    let progress = Monitor::stderr().bytes("sampling", Some(candidates.bytes()));
    let digests = task.par_parts(&candidates, |part| {
        let mut gatherer = Gatherer {
            job,
            task,
            path: folder.join(part.name("parquet")),
            seeds: None,
            lots: lots.writer(),
            counted: counted.writer(),
            others: others.writer(),
            digest: 0,
        };
        part.visit(&candidates, |bucket| {
            progress.add(bucket.bytes() as u64);
            if bucket.is_oversized() { gatherer.stream(&bucket) } else { gatherer.load(bucket) }
        })?;
        gatherer.seeds.map_or(Ok(()), Writer::finish).map(|()| gatherer.digest)
    })?;
    task.deliver(CANDIDATE_LOTS, lots)?;
    task.deliver(COUNTED_HOSTS, counted)?;
    task.deliver(OTHER_HOSTS, others)?;
    let digest = digests.into_iter().fold(0, u64::wrapping_add);
    task.post(GATHERED, &Gathered { folder: folder.strip_prefix(task.folder)?.into(), digest })
}

struct Candidate<'a> {
    set: Set,
    iri: &'a str,
    /// How much of `iri` comes before its fragment.
    seed_length: u32,
    /// The hash of that.
    order: u64,
}

impl<'a> Candidate<'a> {
    #[inline]
    fn new(set: Set, iri: &'a str) -> Self {
        let seed = iri::without_fragment(iri);
        Self { set, iri, seed_length: seed.len() as u32, order: xxh3_64_with_seed(seed.as_bytes(), set.into()) }
    }

    #[inline]
    fn decode(record: &'a [u8]) -> Result<Self> {
        let (set, iri) = record.split_first_chunk().context(DAMAGED)?;
        Ok(Self::new(Set::from_le_bytes(*set), spill::text(iri).context(DAMAGED)?))
    }

    #[inline]
    fn seed(&self) -> &'a str {
        &self.iri[..self.seed_length as usize]
    }
}

struct Gatherer<'a> {
    job: &'a Job,
    task: &'a Task<'a>,
    path: PathBuf,
    /// Started by the first row.
    seeds: Option<Writer<Seed<'static>>>,
    lots: SpillWriter<'a>,
    counted: SpillWriter<'a>,
    others: SpillWriter<'a>,
    digest: u64,
}

impl Gatherer<'_> {
    fn load(&mut self, bucket: Bucket<'_>) -> Result<()> {
        let records = bucket.load()?;
        let mut by_host: Vec<_> = records.iter().collect();
        by_host.sort_unstable_by_key(|&(hash, _)| hash);
        let mut candidates = Vec::new();
        for records in by_host.chunk_by(|a, b| a.0 == b.0) {
            candidates.clear();
            for (_, record) in records {
                candidates.push(Candidate::decode(record)?);
            }
            self.split(&mut candidates)?;
        }
        Ok(())
    }

    /// Splits the candidates that have one hash by host and set. Nearly always there is one of each.
    fn split(&mut self, candidates: &mut [Candidate<'_>]) -> Result<()> {
        let (first, host) = (&candidates[0], iri::host(candidates[0].iri));
        if candidates[1..].iter().all(|other| other.set == first.set && iri::host(other.iri) == host) {
            return self.sample(host, candidates);
        }
        candidates.sort_by_cached_key(|candidate| (iri::host(candidate.iri), candidate.set));
        let is_alike = |a: &Candidate<'_>, b: &Candidate<'_>| a.set == b.set && iri::host(a.iri) == iri::host(b.iri);
        candidates.chunk_by_mut(is_alike).try_for_each(|alike| self.sample(iri::host(alike[0].iri), alike))
    }

    /// Handles all candidates of one host in one set.
    fn sample(&mut self, host: &str, candidates: &mut [Candidate<'_>]) -> Result<()> {
        let (set, settings) = (candidates[0].set, &self.job.settings);
        candidates
            .sort_unstable_by(|a, b| a.order.cmp(&b.order).then_with(|| (a.seed(), a.iri).cmp(&(b.seed(), b.iri))));
        let distinct = || candidates.chunk_by(|a, b| a.order == b.order && a.iri == b.iri).map(|same| &same[0]);
        let iri_count = distinct().count() as u64;
        let is_head = iri_count > settings.cap;
        let mut last_lot = u128::MAX;
        if is_head {
            let mut lots: Vec<_> = distinct().map(|candidate| lot(candidate.iri, settings.random_seed)).collect();
            let key = HostKey::new(set, host);
            lots.iter().try_for_each(|&lot| key.count(lot, &mut self.lots))?;
            last_lot = *lots.select_nth_unstable(settings.cap as usize - 1).1;
        }
        let (mut seed_count, mut previous) = (0, None);
        for drawn in distinct().filter(|candidate| !is_head || lot(candidate.iri, settings.random_seed) <= last_lot) {
            if previous.replace((drawn.order, drawn.seed())) != previous {
                self.write(host, is_head, drawn)?;
                seed_count += 1;
            }
        }
        let size = HostSize { set, host, iri_count, sampled_count: iri_count.min(settings.cap), seed_count };
        send_host(size, if is_head { &mut self.others } else { &mut self.counted })
    }

    #[inline]
    fn write(&mut self, host: &str, is_head: bool, drawn: &Candidate<'_>) -> Result<()> {
        self.digest = self.digest.wrapping_add(drawn.order);
        let seeds = match &mut self.seeds {
            Some(seeds) => seeds,
            none => none.insert(Writer::create(&self.path)?),
        };
        seeds.push(&Seed {
            seed_set: self.job.sets[usize::from(drawn.set)].as_str().into(),
            seed_partition: partition(is_head).into(),
            host: host.into(),
            iri: drawn.seed().into(),
            weight: None,
        })
    }

    /// As [`Self::load`], for a host too large for memory, which takes a very large cap. Its IRIs are
    /// sorted by lot for the draw, and those drawn into the order of rows.
    fn stream(&mut self, bucket: &Bucket<'_>) -> Result<()> {
        let (settings, task) = (&self.job.settings, self.task);
        let sorter = || Sorter::new(task.folder, task.memory / 8 / rayon::current_num_threads() as u64);
        let mut groups = std::collections::BTreeSet::new();
        bucket.scan(|_, record| {
            let candidate = Candidate::decode(record)?;
            groups.insert((iri::host(candidate.iri).to_owned(), candidate.set));
            Ok(())
        })?;
        for (host, set) in groups {
            let by_lot = sorter();
            bucket.scan(|_, record| match Candidate::decode(record)? {
                other if other.set != set || iri::host(other.iri) != host => Ok(()),
                Candidate { iri, .. } => {
                    by_lot.writer().push_parts(&[&lot(iri, settings.random_seed).to_be_bytes(), iri.as_bytes()])
                }
            })?;
            let (mut by_lot, by_order) = (by_lot.finish()?, sorter());
            let (key, mut iri_count, mut previous) = (HostKey::new(set, &host), 0, None);
            while let Some(record) = by_lot.next_record()? {
                let (lot, iri) = record.split_first_chunk().context(DAMAGED)?;
                if previous.replace(*lot) == previous {
                    continue;
                }
                key.count(u128::from_be_bytes(*lot), &mut self.lots)?;
                iri_count += 1;
                if iri_count <= settings.cap {
                    let drawn = Candidate::new(set, str::from_utf8(iri)?);
                    by_order.writer().push_parts(&[&drawn.order.to_be_bytes(), drawn.seed().as_bytes()])?;
                }
            }
            let (mut by_order, mut seed_count, mut previous) = (by_order.finish()?, 0, Vec::new());
            while let Some(record) = by_order.next_record()? {
                if record != previous {
                    record.clone_into(&mut previous);
                    let drawn = Candidate::new(set, str::from_utf8(&record[size_of::<u64>()..])?);
                    self.write(&host, iri_count > settings.cap, &drawn)?;
                    seed_count += 1;
                }
            }
            let size = HostSize { set, host: &host, iri_count, sampled_count: iri_count.min(settings.cap), seed_count };
            send_host(size, &mut self.others)?;
        }
        Ok(())
    }
}
