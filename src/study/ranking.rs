//! Ranks any number of hosts by size, and writes the `domains` table.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::io::spill::{self, Key, Record, SortWriter, Sorted, Sorter, record_as};
use crate::io::texts::Texts;
use crate::iri;
use crate::study::part_path;
use crate::study::rows::Domain;
use crate::study::table::{Row, Writer};

/// The most IRIs that the paper takes from one host.
pub const DEFAULT_CAP: u64 = 2000;

/// The `seed_partition` of a host.
pub fn partition(is_head: bool) -> &'static str {
    if is_head { "head" } else { "tail" }
}

const PART_ROWS: usize = 1 << 18;
/// About what one thread needs to hold and write a part.
const PART_MEMORY: u64 = 32 << 20;

/// What a seed set has on one host. The fields are those of [`Domain`].
#[derive(Clone, Copy, Debug)]
pub struct HostSize<'a> {
    /// The seed set's position among the names that [`Ranking::write`] is given.
    pub set: u16,
    /// The host.
    pub host: &'a str,
    /// Its distinct IRIs.
    pub iri_count: u64,
    /// How many of them are in the sample.
    pub sampled_count: u64,
    /// Its rows in `seeds`.
    pub seed_count: u64,
}

/// Takes hosts from many threads, in any order.
pub struct Ranking {
    sorter: Sorter,
    memory: u64,
}

/// One thread's way into a [`Ranking`].
pub struct RankingWriter<'a>(SortWriter<'a>);

impl RankingWriter<'_> {
    /// Adds a host, which must be new to its seed set.
    pub fn push(&mut self, size: HostSize<'_>) -> Result<()> {
        self.0.add(&size)
    }
}

/// The fields of a [`HostSize`], which in this form sorts by set, falling size and name.
type StoredSize<'a> = (u16, Reverse<u64>, Key<'a>, (u64, u64));

impl<'a> HostSize<'a> {
    fn stored(&self) -> StoredSize<'a> {
        (self.set, Reverse(self.iri_count), Key(self.host.as_bytes()), (self.sampled_count, self.seed_count))
    }

    fn from_stored((set, Reverse(iri_count), host, (sampled_count, seed_count)): StoredSize<'a>) -> Option<Self> {
        Some(Self { set, host: spill::text(host.0)?, iri_count, sampled_count, seed_count })
    }
}

record_as!('a, HostSize<'a>, StoredSize<'a>, HostSize::stored, HostSize::from_stored);

impl Ranking {
    /// Uses about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64) -> Self {
        Self { sorter: Sorter::new(folder, memory), memory }
    }

    /// A writer for one thread. It is cheap to make, and dropping it loses nothing.
    pub fn writer(&self) -> RankingWriter<'_> {
        RankingWriter(self.sorter.writer())
    }

    /// Writes `domains`, by set and rank, into the study at `root`. Hosts above `cap` are the head.
    pub fn write(self, root: &Path, sets: &[String], cap: u64) -> Result<()> {
        let parts =
            Mutex::new(DomainParts { sorted: self.sorter.finish()?, number: 0, latest: RankPosition::default() });
        let next = || parts.lock().next();
        let threads = ((self.memory / PART_MEMORY) as usize).clamp(1, rayon::current_num_threads());
        (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
            while let Some(part) = next()? {
                part.write(root, sets, cap)?;
            }
            Ok(())
        })
    }
}

/// A host's set and rank.
#[derive(Clone, Copy, Default)]
struct RankPosition {
    set: u16,
    rank: i64,
}

impl RankPosition {
    fn advance(&mut self, set: u16) {
        *self = Self { set, rank: if set == self.set { self.rank + 1 } else { 1 } };
    }
}

/// Cuts the sorted hosts into the parts of `domains`.
struct DomainParts {
    sorted: Sorted,
    number: usize,
    latest: RankPosition,
}

impl DomainParts {
    fn next(&mut self) -> Result<Option<DomainPart>> {
        let mut part = DomainPart { number: self.number, before: self.latest, records: Texts::default() };
        while part.records.len() < PART_ROWS
            && let Some(record) = self.sorted.next_record()?
        {
            self.latest.advance(u16::read(record)?);
            part.records.push(record);
        }
        self.number += 1;
        Ok((part.records.len() > 0).then_some(part))
    }
}

struct DomainPart {
    number: usize,
    before: RankPosition,
    records: Texts,
}

impl DomainPart {
    fn write(self, root: &Path, sets: &[String], cap: u64) -> Result<()> {
        let name = format!("part-{:05}", self.number);
        let mut writer = Writer::<Domain>::create(&part_path(root, Domain::LAYOUT.name, &name))?;
        let mut place = self.before;
        for record in self.records.iter() {
            let size = HostSize::read(record)?;
            place.advance(size.set);
            writer.push(&Domain {
                seed_set: sets[usize::from(size.set)].as_str().into(),
                seed_partition: partition(size.iri_count > cap).into(),
                host: size.host.into(),
                pld: iri::pld(size.host).into(),
                host_rank: place.rank,
                iri_count: size.iri_count as i64,
                sampled_count: size.sampled_count as i64,
                seed_count: size.seed_count as i64,
            })?;
        }
        writer.finish()
    }
}
