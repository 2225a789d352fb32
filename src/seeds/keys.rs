//! The hashes by which IRIs are sampled, counted and exchanged.
//!
//! A host's sample is its `cap` IRIs with the smallest lots. That is as uniform as Algorithm R, but
//! does not depend on order or repeats, and the samples of shares can be merged.

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::io::spill::SpillWriter;

/// A seed set's position among the job's sets.
pub(super) type Set = u16;

/// An IRI's ticket in the draw, which also stands for the IRI where it is only counted.
#[inline]
pub(super) fn lot(iri: &str, random_seed: u64) -> u128 {
    xxh3_128_with_seed(iri.as_bytes(), random_seed)
}

/// The upper half of a hash.
#[inline]
pub(super) fn upper(hash: u128) -> u64 {
    (hash >> 64) as u64
}

/// Stands for a host in one seed set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct HostKey(pub(super) u128);

impl HostKey {
    #[inline]
    pub(super) fn new(set: Set, host: &str) -> Self {
        Self(xxh3_128_with_seed(host.as_bytes(), 0) ^ u128::from(set))
    }

    /// The same in every seed set, so that all rows of a host meet.
    #[inline]
    pub(super) fn bucket_hash(self) -> u64 {
        upper(self.0)
    }

    /// Sends an IRI of this host to be counted. Lots spread evenly, however large the host.
    #[inline]
    pub(super) fn count(self, lot: u128, lots: &mut SpillWriter<'_>) -> Result<()> {
        lots.push_parts(upper(lot), &[&(lot as u64).to_le_bytes(), &self.0.to_le_bytes()])
    }

    /// The host and lot that [`Self::count`] sent.
    #[inline]
    pub(super) fn counted(hash: u64, record: &[u8]) -> Option<(Self, u128)> {
        let (lower, key) = record.split_first_chunk()?;
        let lot = u128::from(hash) << 64 | u128::from(u64::from_le_bytes(*lower));
        Some((Self(u128::from_le_bytes(key.try_into().ok()?)), lot))
    }
}
