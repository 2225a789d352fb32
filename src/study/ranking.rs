//! Ranks any number of hosts by size, and writes the `domains` table.

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::io::spill::{SortWriter, Sorted, Sorter};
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
pub struct Ranking(Sorter);

/// One thread's way into a [`Ranking`].
pub struct RankingWriter<'a>(SortWriter<'a>);

impl RankingWriter<'_> {
    /// Adds a host, which must be new to its seed set.
    pub fn push(&mut self, size: HostSize<'_>) -> Result<()> {
        size.encode(|parts| self.0.push_parts(parts))
    }
}

impl<'a> HostSize<'a> {
    /// Gives `push` the parts of a record that sorts by set, falling size and name.
    pub(crate) fn encode(self, push: impl FnOnce(&[&[u8]]) -> Result<()>) -> Result<()> {
        push(&[
            &self.set.to_be_bytes(),
            &(!self.iri_count).to_be_bytes(),
            self.host.as_bytes(),
            &[0],
            &self.sampled_count.to_be_bytes(),
            &self.seed_count.to_be_bytes(),
        ])
    }

    pub(crate) fn decode(record: &'a [u8]) -> Option<Self> {
        let (set, record) = record.split_first_chunk()?;
        let (iri_count, record) = record.split_first_chunk()?;
        let (record, seed_count) = record.split_last_chunk()?;
        let (record, sampled_count) = record.split_last_chunk()?;
        Some(Self {
            set: u16::from_be_bytes(*set),
            host: crate::io::spill::text(record.split_last()?.1)?,
            iri_count: !u64::from_be_bytes(*iri_count),
            sampled_count: u64::from_be_bytes(*sampled_count),
            seed_count: u64::from_be_bytes(*seed_count),
        })
    }
}

impl Ranking {
    /// Uses about `memory` bytes, and a nameless file in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64) -> Self {
        Self(Sorter::new(folder, memory))
    }

    /// A writer for one thread. It is cheap to make, and dropping it loses nothing.
    pub fn writer(&self) -> RankingWriter<'_> {
        RankingWriter(self.0.writer())
    }

    /// Writes `domains`, by set and rank, into the study at `root`. Hosts above `cap` are the head.
    pub fn write(self, root: &Path, sets: &[String], cap: u64) -> Result<()> {
        let mut parts = Parts { sorted: self.0.finish()?, number: 0, latest: Place::default() };
        std::iter::from_fn(|| parts.next().transpose()).par_bridge().try_for_each(|part| part?.write(root, sets, cap))
    }
}

/// A host's set and rank.
#[derive(Clone, Copy, Default)]
struct Place {
    set: u16,
    rank: i64,
}

impl Place {
    fn advance(&mut self, set: u16) {
        *self = Self { set, rank: if set == self.set { self.rank + 1 } else { 1 } };
    }
}

struct Parts {
    sorted: Sorted,
    number: usize,
    latest: Place,
}

impl Parts {
    fn next(&mut self) -> Result<Option<Part>> {
        let mut part = Part { number: self.number, before: self.latest, records: Texts::default() };
        while part.records.len() < PART_ROWS
            && let Some(record @ &[high, low, ..]) = self.sorted.next_record()?
        {
            self.latest.advance(u16::from_be_bytes([high, low]));
            part.records.push(record);
        }
        self.number += 1;
        Ok((part.records.len() > 0).then_some(part))
    }
}

struct Part {
    number: usize,
    before: Place,
    records: Texts,
}

impl Part {
    fn write(self, root: &Path, sets: &[String], cap: u64) -> Result<()> {
        let name = format!("part-{:05}", self.number);
        let mut writer = Writer::<Domain>::create(&part_path(root, Domain::LAYOUT.name, &name))?;
        let mut place = self.before;
        for record in self.records.iter() {
            let size = HostSize::decode(record).context(crate::io::spill::DAMAGED)?;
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
