//! Joins the sides' rows host by host, and counts the hosts of each kind.

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;

use super::host_change::HostChange;
use super::side::SideRow;
use crate::analysis::steps::IriEnding;
use crate::io::spill::Bucket;

/// What the IRIs of one side have in common if they count alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SideEnding {
    pub side: u8,
    /// The bits of a partition.
    pub partitions: u8,
    pub ending: IriEnding,
}

/// A host's IRIs, counted by side and ending. Hosts with equal lists are of one kind.
pub type HostKind = Box<[(SideEnding, i64)]>;

/// What is known of the hosts that were read.
pub struct ComparisonCounts {
    /// For each side after the first: how many hosts are of each kind, on that side and on the first.
    pub hosts: Vec<HashMap<HostKind, i64>>,
    /// The IRIs that the first two sides both have, by their endings there.
    pub pairs: HashMap<[IriEnding; 2], i64>,
    /// The hosts that died or came back, by their hashes.
    pub changes: HashMap<u64, HostChange>,
}

impl ComparisonCounts {
    pub fn new(sides: usize) -> Self {
        Self { hosts: vec![HashMap::new(); sides - 1], pairs: HashMap::new(), changes: HashMap::new() }
    }

    /// Only the IRIs that all of the `partial` sides have are counted.
    pub fn add_bucket(&mut self, bucket: Bucket, partial: &[u8]) -> Result<()> {
        let records = bucket.load()?;
        let mut records = records.iter().collect_vec();
        records.sort_unstable_by_key(|(host, _)| *host);
        let mut rows = Vec::new();
        let mut pairs = Vec::new();
        let mut common = Vec::new();
        let mut kind = Vec::new();
        for host in records.chunk_by(|a, b| a.0 == b.0) {
            rows.clear();
            host.iter().for_each(|(_, record)| SideRow::read_all(record, &mut rows));
            rows.sort_unstable_by_key(|row| row.iri);
            for (side, hosts) in (1..=u8::MAX).zip(&mut self.hosts) {
                count_pairs(&rows, side, partial, &mut pairs);
                list_endings(&pairs, side, &mut kind);
                match hosts.get_mut(&kind[..]) {
                    Some(alike) => *alike += 1,
                    None => drop(hosts.insert(kind[..].into(), 1)),
                }
                if side == 1 {
                    common.clear();
                    common.extend(pairs.iter().filter_map(|&(pair, iris)| Some((pair.common()?, iris))));
                }
            }
            common.iter().for_each(|&(pair, iris)| *self.pairs.entry(pair).or_default() += iris);
            if let Some(change) = HostChange::of(&common) {
                self.changes.insert(host[0].0, change);
            }
        }
        Ok(())
    }

    pub fn merged(mut self, other: Self) -> Self {
        for (ours, theirs) in self.hosts.iter_mut().zip(other.hosts) {
            theirs.into_iter().for_each(|(kind, alike)| *ours.entry(kind).or_default() += alike);
        }
        other.pairs.into_iter().for_each(|(pair, iris)| *self.pairs.entry(pair).or_default() += iris);
        self.changes.extend(other.changes);
        self
    }
}

/// What the first side and one other say of an IRI. A side that lacks it has no partitions.
#[derive(Clone, Copy)]
struct RowPair {
    endings: [IriEnding; 2],
    partitions: [u8; 2],
}

impl RowPair {
    /// The endings, if both sides have the IRI.
    fn common(self) -> Option<[IriEnding; 2]> {
        (!self.partitions.contains(&0)).then_some(self.endings)
    }
}

/// Counts the IRIs of one host by their rows on the first side and on `side`. `rows` are in order of IRI.
fn count_pairs(rows: &[SideRow], side: u8, partial: &[u8], pairs: &mut Vec<(RowPair, i64)>) {
    pairs.clear();
    for iri in rows.chunk_by(|a, b| a.iri == b.iri) {
        if !partial.iter().all(|&side| iri.iter().any(|row| row.side == side)) {
            continue;
        }
        let mut pair = RowPair { endings: [iri[0].ending; 2], partitions: [0; 2] };
        for row in iri.iter().filter(|row| row.side == 0 || row.side == side) {
            pair.endings[usize::from(row.side > 0)] = row.ending;
            // An IRI that several seed sets have counts once, in the partitions of all of them.
            pair.partitions[usize::from(row.side > 0)] |= row.partitions;
        }
        // One host has so few different pairs that searching a list is faster than hashing.
        let is_same = |known: &RowPair| {
            (known.endings[0] == pair.endings[0])
                & (known.endings[1] == pair.endings[1])
                & (known.partitions == pair.partitions)
        };
        match pairs.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, iris)) => *iris += 1,
            None => pairs.push((pair, 1)),
        }
    }
}

/// Makes a host's kind from its pairs.
fn list_endings(pairs: &[(RowPair, i64)], side: u8, kind: &mut Vec<(SideEnding, i64)>) {
    kind.clear();
    for &(RowPair { endings, partitions }, iris) in pairs {
        for (position, side) in [0, side].into_iter().enumerate().filter(|&(position, _)| partitions[position] != 0) {
            kind.push((SideEnding { side, partitions: partitions[position], ending: endings[position] }, iris));
        }
    }
    kind.sort_unstable_by_key(|(key, _)| *key);
    kind.dedup_by(|(key, iris), (kept, sum)| {
        *sum += if key == kept { *iris } else { 0 };
        key == kept
    });
}
