//! The second step: draws each host's sample and writes its seeds.
//!
//! Rows are in the order of their host's hash, their set and their own hash, whatever the input.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::job::{
    CANDIDATE_HASHES, CANDIDATES, COUNTED_HOSTS, CUTOFFS, CandidateRecord, HostMessage, OTHER_HOSTS, OriginMessage,
    SEEDS_WRITTEN, SeedJob, WrittenParts,
};
use super::keys::{CountedIri, HostKey, SetIndex, sample_hash};
use crate::io::jobs::Task;
use crate::io::spill::{self, Bucket, Record, Sorted, Sorter, SpillWriter, Tail};
use crate::iri;
use crate::study::ranking::{HostSize, partition};
use crate::study::rows::Seed;
use crate::study::table::Writer;

pub(super) fn run(job: &SeedJob, task: &Task) -> Result<()> {
    let candidates = task.receive(CANDIDATES)?;
    let folder = task.own_folder()?;
    let hashes = task.send(CANDIDATE_HASHES)?;
    let counted_hosts = task.send(COUNTED_HOSTS)?;
    let other_hosts = task.send(OTHER_HOSTS)?;
    let cutoffs = task.send(CUTOFFS)?;
    let progress = task.monitor.bytes("sampling", Some(candidates.bytes()));
    let digests = task.par_parts(&candidates, |part| {
        let mut sampler = Sampler {
            job,
            task,
            path: folder.join(part.name("parquet")),
            seeds: None,
            hashes: hashes.writer(),
            counted_hosts: counted_hosts.writer(),
            other_hosts: other_hosts.writer(),
            cutoffs: cutoffs.writer(),
            digest: 0,
        };
        part.visit(&candidates, |bucket| {
            progress.add(bucket.bytes() as u64);
            if bucket.is_oversized() {
                sampler.stream(&bucket)
            } else {
                bucket.for_each_piece(|piece| sampler.load(piece))
            }
        })?;
        sampler.seeds.map_or(Ok(()), Writer::finish).map(|()| sampler.digest)
    })?;
    task.deliver(CANDIDATE_HASHES, hashes)?;
    task.deliver(COUNTED_HOSTS, counted_hosts)?;
    task.deliver(OTHER_HOSTS, other_hosts)?;
    task.deliver(CUTOFFS, cutoffs)?;
    let digest = digests.into_iter().fold(0, u64::wrapping_add);
    task.post(SEEDS_WRITTEN, &WrittenParts { folder: folder.strip_prefix(task.folder)?.into(), digest })
}

#[derive(Clone, Copy)]
struct CandidateIri<'a> {
    set: SetIndex,
    iri: &'a str,
    /// How much of `iri` comes before its fragment.
    seed_length: u32,
    /// The hash of that part, by which rows are ordered.
    order: u64,
}

impl<'a> CandidateIri<'a> {
    #[inline]
    fn new(set: SetIndex, iri: &'a str) -> Self {
        let seed = iri::without_fragment(iri);
        Self { set, iri, seed_length: seed.len() as u32, order: xxh3_64_with_seed(seed.as_bytes(), set.into()) }
    }

    #[inline]
    fn read(record: &'a [u8]) -> Result<Self> {
        let (set, iri) = CandidateRecord::read(record)?;
        Ok(Self::new(set, iri.text()?))
    }

    #[inline]
    fn seed(&self) -> &'a str {
        &self.iri[..self.seed_length as usize]
    }
}

/// Writes one part of `seeds`.
struct Sampler<'a> {
    job: &'a SeedJob,
    task: &'a Task<'a>,
    path: PathBuf,
    /// The file is started by its first row.
    seeds: Option<Writer<Seed<'static>>>,
    hashes: SpillWriter<'a>,
    counted_hosts: SpillWriter<'a>,
    other_hosts: SpillWriter<'a>,
    cutoffs: SpillWriter<'a>,
    digest: u64,
}

fn send_host(size: HostSize<'_>, hosts: &mut SpillWriter<'_>) -> Result<()> {
    let message: HostMessage<'_> = (None, Some(size));
    hosts.add(HostKey::new(size.set, size.host).bucket_hash(), &message)
}

impl Sampler<'_> {
    fn load(&mut self, bucket: Bucket<'_>) -> Result<()> {
        let records = bucket.load()?;
        let mut by_host: Vec<_> = records.iter().collect();
        spill::sort_by_hash(&mut by_host, |&(hash, _)| hash);
        let mut candidates = Vec::new();
        spill::for_each_run(
            &mut by_host,
            |&(hash, _)| hash,
            |&(_, record)| record,
            |records| {
                candidates.clear();
                for (_, record) in records {
                    candidates.push(CandidateIri::read(record)?);
                }
                self.split(&mut candidates)
            },
        )
    }

    /// Splits the candidates that have one hash by host and set. Nearly always there is one of each.
    fn split(&mut self, candidates: &mut [CandidateIri<'_>]) -> Result<()> {
        let first = &candidates[0];
        let host = iri::host(first.iri);
        let root = iri::root(first.iri);
        let has_host = |iri: &str| iri.starts_with(root) || iri::host(iri) == host;
        if candidates[1..].iter().all(|other| other.set == first.set && has_host(other.iri)) {
            return self.sample(host, candidates);
        }
        candidates.sort_by_cached_key(|candidate| (iri::host(candidate.iri), candidate.set));
        let is_alike =
            |a: &CandidateIri<'_>, b: &CandidateIri<'_>| a.set == b.set && iri::host(a.iri) == iri::host(b.iri);
        candidates.chunk_by_mut(is_alike).try_for_each(|alike| self.sample(iri::host(alike[0].iri), alike))
    }

    /// Handles all candidates of one host in one set.
    fn sample(&mut self, host: &str, candidates: &mut [CandidateIri<'_>]) -> Result<()> {
        let set = candidates[0].set;
        let settings = &self.job.settings;
        let hash = |candidate: &CandidateIri<'_>| sample_hash(candidate.iri, settings.random_seed);
        spill::sort_by_hash(candidates, |candidate| candidate.order);
        for tied in candidates.chunk_by_mut(|a, b| a.order == b.order).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|candidate| (candidate.seed(), candidate.iri));
        }
        let distinct = || candidates.chunk_by(|a, b| a.order == b.order && a.iri == b.iri).map(|same| &same[0]);
        let iri_count = distinct().count() as u64;
        let is_head = iri_count > settings.cap;
        let mut cutoff = u128::MAX;
        if is_head {
            let key = HostKey::new(set, host);
            let mut hashes: Vec<_> = distinct().map(hash).collect();
            hashes.iter().try_for_each(|&sample_hash| CountedIri::send(key, set, sample_hash, &mut self.hashes))?;
            cutoff = *hashes.select_nth_unstable(settings.cap as usize - 1).1;
            self.send_cutoff(key, cutoff)?;
        }
        let drawn = distinct().filter(|candidate| !is_head || hash(candidate) <= cutoff);
        let mut seed_count = 0;
        for (weight, seed) in drawn.dedup_by_with_count(|a, b| a.order == b.order && a.seed() == b.seed()) {
            self.write(host, is_head, seed, weight)?;
            seed_count += 1;
        }
        let size = HostSize { set, host, iri_count, sampled_count: iri_count.min(settings.cap), seed_count };
        send_host(size, if is_head { &mut self.other_hosts } else { &mut self.counted_hosts })
    }

    fn send_cutoff(&mut self, host: HostKey, cutoff: u128) -> Result<()> {
        let message: OriginMessage<'_> = (None, Some((host, cutoff)));
        self.cutoffs.add(host.bucket_hash(), &message)
    }

    #[inline]
    fn write(&mut self, host: &str, is_head: bool, drawn: &CandidateIri<'_>, weight: usize) -> Result<()> {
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
            weight: Some(weight as i64),
        })
    }

    /// As [`Self::load`], for a host too large for memory, which takes a very large cap. Its IRIs are
    /// sorted by sample hash for the draw, and those drawn into the order of rows.
    fn stream(&mut self, bucket: &Bucket<'_>) -> Result<()> {
        let settings = &self.job.settings;
        let mut groups = BTreeSet::new();
        bucket.scan(|_, record| {
            let candidate = CandidateIri::read(record)?;
            groups.insert((iri::host(candidate.iri).to_owned(), candidate.set));
            Ok(())
        })?;
        for (host, set) in groups {
            let by_hash = self.sorter();
            bucket.scan(|_, record| match CandidateIri::read(record)? {
                other if other.set != set || iri::host(other.iri) != host => Ok(()),
                CandidateIri { iri, .. } => {
                    by_hash.writer().add(&(sample_hash(iri, settings.random_seed), Tail(iri.as_bytes())))
                }
            })?;
            let (iri_count, by_order) = self.draw_sorted(&host, set, by_hash.finish()?)?;
            let seed_count = self.write_sorted(&host, set, iri_count > settings.cap, by_order)?;
            let size = HostSize { set, host: &host, iri_count, sampled_count: iri_count.min(settings.cap), seed_count };
            send_host(size, &mut self.other_hosts)?;
        }
        Ok(())
    }

    fn sorter(&self) -> Sorter {
        Sorter::new(self.task.folder, self.task.memory / 8 / rayon::current_num_threads() as u64)
    }

    /// Returns the number of distinct IRIs, and the seed of each one that is drawn, in the order of rows.
    fn draw_sorted(&mut self, host: &str, set: SetIndex, mut by_hash: Sorted) -> Result<(u64, Sorted)> {
        let host = HostKey::new(set, host);
        let by_order = self.sorter();
        let mut iri_count = 0;
        let mut previous = None;
        while let Some(record) = by_hash.next_record()? {
            let (sample_hash, iri) = <(u128, Tail<'_>)>::read(record)?;
            if previous.replace(sample_hash) == Some(sample_hash) {
                continue;
            }
            CountedIri::send(host, set, sample_hash, &mut self.hashes)?;
            iri_count += 1;
            if iri_count <= self.job.settings.cap {
                let drawn = CandidateIri::new(set, iri.text()?);
                by_order.writer().add(&(drawn.order, Tail(drawn.seed().as_bytes())))?;
            }
            if iri_count == self.job.settings.cap {
                self.send_cutoff(host, sample_hash)?;
            }
        }
        Ok((iri_count, by_order.finish()?))
    }

    /// Writes each run of equal seeds as one row, and returns the number of rows.
    fn write_sorted(&mut self, host: &str, set: SetIndex, is_head: bool, mut by_order: Sorted) -> Result<u64> {
        let mut seed_count = 0;
        let mut current = Vec::new();
        let mut weight = 0;
        loop {
            let next = by_order.next_record()?;
            if weight > 0 && next != Some(current.as_slice()) {
                let (_, seed) = <(u64, Tail<'_>)>::read(&current)?;
                self.write(host, is_head, &CandidateIri::new(set, seed.text()?), std::mem::take(&mut weight))?;
                seed_count += 1;
            }
            let Some(next) = next else { return Ok(seed_count) };
            next.clone_into(&mut current);
            weight += 1;
        }
    }
}
