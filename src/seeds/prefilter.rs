//! Spots, as they stream by, IRIs that are repeats or that cannot be in their host's sample.
//!
//! It only saves work and spreads the load of large hosts: whatever it passes is checked again, so
//! results do not depend on what one thread happened to see.

use super::keys::{HostKey, upper};

const RECENT: usize = 4096;
const MOST_SLOTS: u64 = 4096;
/// Votes are capped, so that a host whose IRIs have ended soon gives up its slot.
const MOST_VOTES: u32 = 256;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Screening {
    /// The same IRI came a short while ago.
    Repeat,
    /// More than `cap` IRIs of the host with smaller hashes were candidates.
    NotDrawn,
    /// It may be in the sample.
    Candidate,
}

/// Follows the host that has most of the IRIs which map to this slot, found by Boyer and Moore's majority vote.
#[derive(Clone, Default)]
struct HostSlot {
    host: HostKey,
    votes: u32,
    /// The largest of the `cap + 1` smallest hashes, once there were as many.
    threshold: u64,
    hashes: Vec<u64>,
}

pub(super) struct Prefilter {
    cap: usize,
    recent: Vec<u128>,
    /// Their number is a power of two, or zero.
    slots: Vec<HostSlot>,
}

impl Prefilter {
    pub(super) fn new(cap: u64, memory: u64) -> Self {
        let slot_bytes = cap.saturating_add(1).saturating_mul(4 * size_of::<u64>() as u64);
        let slots = (memory / slot_bytes).min(MOST_SLOTS).checked_ilog2().map_or(0, |bits| 1 << bits);
        Self { cap: cap as usize, recent: vec![0; RECENT], slots: vec![HostSlot::default(); slots] }
    }

    #[inline]
    pub(super) fn screen(&mut self, host: HostKey, hash: u128) -> Screening {
        let entry = hash ^ host.0;
        if std::mem::replace(&mut self.recent[entry as usize % RECENT], entry) == entry {
            return Screening::Repeat;
        }
        let index = host.0 as usize & self.slots.len().wrapping_sub(1);
        let Some(slot) = self.slots.get_mut(index) else { return Screening::Candidate };
        if slot.host != host {
            slot.votes = slot.votes.saturating_sub(1);
            if slot.votes == 0 {
                slot.host = host;
                slot.votes = 1;
                slot.threshold = u64::MAX;
                slot.hashes.clear();
            }
            return Screening::Candidate;
        }
        slot.votes = (slot.votes + 1).min(MOST_VOTES);
        if upper(hash) > slot.threshold {
            return Screening::NotDrawn;
        }
        slot.hashes.push(upper(hash));
        if slot.hashes.len() > self.cap + self.cap / 2 + 1 {
            slot.hashes.sort_unstable();
            slot.hashes.dedup();
            slot.hashes.truncate(self.cap + 1);
            slot.threshold = slot.hashes.get(self.cap).copied().unwrap_or(u64::MAX);
        }
        Screening::Candidate
    }
}

#[cfg(test)]
mod tests {
    use super::super::keys::sample_hash;
    use super::*;

    #[test]
    fn few_iris_of_a_large_host_pass_and_the_smallest_are_among_them() {
        let mut prefilter = Prefilter::new(100, 1 << 20);
        let host = HostKey::new(0, "a.test");
        let mut hashes: Vec<_> = (0..50_000).map(|n| sample_hash(&n.to_string(), 0)).collect();
        let mut passed = hashes.clone();
        passed.retain(|&hash| prefilter.screen(host, hash) == Screening::Candidate);
        assert!(passed.len() < 1500, "{}", passed.len());
        assert_eq!(prefilter.screen(host, hashes[49_999]), Screening::Repeat);
        assert_ne!(prefilter.screen(HostKey::new(1, "a.test"), hashes[49_999]), Screening::Repeat);
        hashes.sort_unstable();
        passed.sort_unstable();
        assert_eq!(passed[..=100], hashes[..=100]);
    }
}
