//! The hashes by which IRIs are sampled and counted.
//!
//! A host's sample is its `cap` IRIs with the smallest sample hashes. That is as uniform as Algorithm R, but
//! does not depend on order or repeats, and the samples of shares can be merged.

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::io::spill::{Record, SpillWriter, record_as};

/// A seed set's position among the job's sets.
pub(super) type SetIndex = u16;

/// The hash that decides whether an IRI is drawn. It also stands for the IRI where that is only counted.
#[inline]
pub(super) fn sample_hash(iri: &str, random_seed: u64) -> u128 {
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

record_as!('a, HostKey, u128, |key: &HostKey| key.0, |key| Some(HostKey(key)));

impl HostKey {
    #[inline]
    pub(super) fn new(set: SetIndex, host: &str) -> Self {
        Self(xxh3_128_with_seed(host.as_bytes(), 0) ^ u128::from(set))
    }

    /// The same in every seed set, so that all rows of a host meet.
    #[inline]
    pub(super) fn bucket_hash(self) -> u64 {
        upper(self.0)
    }
}

/// Stands for a host of the head in one seed set. There are so few of those that half a [`HostKey`] tells them apart.
pub(super) type HeadKey = (u64, SetIndex);

/// An IRI of the head that is only counted.
pub(super) struct CountedIri {
    pub(super) host: HeadKey,
    /// The upper 96 bits of its sample hash.
    pub(super) hash: (u64, u32),
}

impl CountedIri {
    /// Sends an IRI by its own hash, so that the IRIs of a large host spread over all buckets.
    /// The part of the hash that chooses the bucket is not stored again.
    #[inline]
    pub(super) fn send(host: HostKey, set: SetIndex, sample_hash: u128, hashes: &mut SpillWriter<'_>) -> Result<()> {
        hashes.add(upper(sample_hash), &((sample_hash >> u32::BITS) as u32, host.bucket_hash(), set))
    }

    /// What [`Self::send`] sent.
    #[inline]
    pub(super) fn receive(bucket_hash: u64, record: &[u8]) -> Result<Self> {
        let (lower, host) = <(u32, HeadKey)>::read(record)?;
        Ok(Self { host, hash: (bucket_hash, lower) })
    }
}
