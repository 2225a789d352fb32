//! Spots, as they stream by, IRIs that are repeats or that cannot be in their host's sample.
//!
//! It only saves work and spreads the load of large hosts: whatever it passes is checked again, so
//! results do not depend on what one thread happened to see.
//!
//! Each thread has a [`Prefilter`], and reports the hashes that it passed to the [`Thresholds`] that all threads share.
//! So no thread has to learn a large host's threshold alone.

use parking_lot::Mutex;

use super::keys::{HostKey, upper};

const RECENT: usize = 4096;
const MOST_SLOTS: u64 = 4096;
/// A thread reports this many hashes of a host at once.
const REPORT_HASHES: usize = 32;
/// Votes are capped at this many IRIs, so that a host whose IRIs have ended soon gives up its slot.
const MOST_VOTES: usize = 256;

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
#[derive(Default)]
struct HostSlot {
    host: HostKey,
    votes: usize,
    /// The largest of the `cap + 1` smallest hashes, once there were as many.
    threshold: u64,
    hashes: Vec<u64>,
}

impl HostSlot {
    /// Counts `votes` IRIs of `host`, and says whether the slot is now that host's.
    #[inline]
    fn vote(&mut self, host: HostKey, votes: usize) -> bool {
        if self.host == host {
            self.votes = (self.votes + votes).min(MOST_VOTES);
        } else if self.votes > votes {
            self.votes -= votes;
            return false;
        } else {
            self.host = host;
            self.votes = votes;
            self.threshold = u64::MAX;
            self.hashes.clear();
        }
        true
    }
}

/// As many slots of `slot_bytes` as fit in `memory`. Their number is a power of two, or zero.
fn slots<T: Default>(memory: u64, slot_bytes: u64) -> Vec<T> {
    let count = (memory / slot_bytes).min(MOST_SLOTS).checked_ilog2().map_or(0, |bits| 1 << bits);
    (0..count).map(|_| T::default()).collect()
}

#[inline]
fn slot_index(host: HostKey, slots: usize) -> usize {
    host.0 as usize & slots.wrapping_sub(1)
}

/// The smallest hashes of the largest hosts, from all threads.
pub(super) struct Thresholds {
    cap: usize,
    slots: Vec<Mutex<HostSlot>>,
}

impl Thresholds {
    pub(super) fn new(cap: u64, memory: u64) -> Self {
        let hashes = cap.saturating_add(REPORT_HASHES as u64);
        Self { cap: cap as usize, slots: slots(memory, hashes.saturating_mul(3 * size_of::<u64>() as u64)) }
    }

    /// Takes the hashes of some candidates, and returns their host's threshold if it has a slot.
    fn report(&self, host: HostKey, hashes: &[u64]) -> Option<u64> {
        let mut slot = self.slots.get(slot_index(host, self.slots.len()))?.lock();
        if !slot.vote(host, hashes.len()) {
            return None;
        }
        slot.hashes.extend(hashes);
        if slot.hashes.len() > self.cap + self.cap / 4 + 1 {
            slot.hashes.sort_unstable();
            slot.hashes.dedup();
            slot.hashes.truncate(self.cap + 1);
            slot.threshold = slot.hashes.get(self.cap).copied().unwrap_or(u64::MAX);
        }
        Some(slot.threshold)
    }
}

/// One thread's filter.
pub(super) struct Prefilter<'a> {
    thresholds: &'a Thresholds,
    recent: Vec<u128>,
    /// These hold only the hashes that are not yet reported.
    slots: Vec<HostSlot>,
}

impl<'a> Prefilter<'a> {
    pub(super) fn new(thresholds: &'a Thresholds, memory: u64) -> Self {
        let slot_bytes = size_of::<HostSlot>() + size_of::<[u64; REPORT_HASHES]>();
        Self { thresholds, recent: vec![0; RECENT], slots: slots(memory, slot_bytes as u64) }
    }

    #[inline]
    pub(super) fn screen(&mut self, host: HostKey, hash: u128) -> Screening {
        let entry = hash ^ host.0;
        if std::mem::replace(&mut self.recent[entry as usize % RECENT], entry) == entry {
            return Screening::Repeat;
        }
        let index = slot_index(host, self.slots.len());
        let Some(slot) = self.slots.get_mut(index) else { return Screening::Candidate };
        // Most hosts have one IRI, so the hash of the IRI that wins a slot is not kept.
        if !slot.vote(host, 1) || slot.votes == 1 {
            return Screening::Candidate;
        }
        if upper(hash) > slot.threshold {
            return Screening::NotDrawn;
        }
        slot.hashes.push(upper(hash));
        if slot.hashes.len() == REPORT_HASHES {
            slot.threshold = self.thresholds.report(host, &slot.hashes).unwrap_or(u64::MAX).min(slot.threshold);
            slot.hashes.clear();
        }
        Screening::Candidate
    }
}

#[cfg(test)]
mod tests {
    use super::super::keys::sample_hash;
    use super::*;

    #[test]
    fn few_iris_of_a_large_host_pass_on_any_number_of_threads_and_the_smallest_are_among_them() {
        let host = HostKey::new(0, "a.test");
        for (threads, iris, cap, most) in
            [(1, 50_000, 100, 1500), (1, 200_000, 1000, 15_000), (32, 200_000, 1000, 15_000)]
        {
            let mut hashes: Vec<_> = (0..iris).map(|n| sample_hash(&n.to_string(), 0)).collect();
            let thresholds = Thresholds::new(cap as u64, 1 << 20);
            let mut prefilters: Vec<_> = (0..threads).map(|_| Prefilter::new(&thresholds, 1 << 20)).collect();
            let mut turns = (0..threads).cycle();
            let mut passed = hashes.clone();
            passed.retain(|&hash| prefilters[turns.next().unwrap()].screen(host, hash) == Screening::Candidate);
            assert!(passed.len() < most, "{} passed on {threads} threads", passed.len());
            passed.sort_unstable();
            hashes.sort_unstable();
            assert_eq!(passed[..=cap], hashes[..=cap]);
        }
    }

    #[test]
    fn a_repeat_is_spotted_only_within_its_seed_set() {
        let thresholds = Thresholds::new(100, 1 << 20);
        let mut prefilter = Prefilter::new(&thresholds, 1 << 20);
        let screenings = [0, 0, 1].map(|set| prefilter.screen(HostKey::new(set, "a.test"), sample_hash("a", 0)));
        assert_eq!(screenings, [Screening::Candidate, Screening::Repeat, Screening::Candidate]);
    }
}
