//! The keys by which IRIs compare, and the distinct keys of one bucket.

use std::borrow::Cow;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::io::spill;
use crate::iri;

/// An IRI with the key by which it compares.
pub struct KeyedIri<'a> {
    pub spelling: &'a str,
    pub key: Cow<'a, str>,
}

impl<'a> KeyedIri<'a> {
    #[inline]
    pub fn new(spelling: &'a str) -> Self {
        Self { spelling, key: iri::key(spelling) }
    }

    /// Decides the IRI's bucket, and its place among the rows of `ids`.
    #[inline]
    pub fn hash(&self) -> u64 {
        spill::hash(self.key.as_bytes())
    }
}

/// Spreads a number over all 64 bits, and keeps different numbers different.
#[inline]
pub fn mix(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Numbers distinct keys in the order of their arrival. It keeps its memory when it is cleared for the next bucket.
#[derive(Default)]
pub struct Keys {
    /// The hashes of a bucket share their top bits, which the table relies on, so it gets them mixed.
    table: HashTable<u32>,
    /// Each key's hash, start and end.
    places: Vec<(u64, usize, usize)>,
    bytes: Vec<u8>,
}

impl Keys {
    pub fn clear(&mut self) {
        self.table.clear();
        self.places.clear();
        self.bytes.clear();
    }

    /// The key's slot, which for a new key is the number of keys before it.
    #[inline]
    pub fn insert(&mut self, hash: u64, key: &[u8]) -> usize {
        let Self { table, places, bytes } = self;
        let is_it = |&slot: &u32| holds(places[slot as usize], bytes, hash, key);
        match table.entry(mix(hash), is_it, |&slot| mix(places[slot as usize].0)) {
            Entry::Occupied(entry) => *entry.get() as usize,
            Entry::Vacant(entry) => {
                entry.insert(places.len() as u32);
                places.push((hash, bytes.len(), bytes.len() + key.len()));
                bytes.extend_from_slice(key);
                places.len() - 1
            }
        }
    }

    #[inline]
    pub fn find(&self, hash: u64, key: &[u8]) -> Option<usize> {
        let is_it = |&slot: &u32| holds(self.places[slot as usize], &self.bytes, hash, key);
        self.table.find(mix(hash), is_it).map(|&slot| slot as usize)
    }

    #[inline]
    pub fn key(&self, slot: usize) -> &[u8] {
        let (_, start, end) = self.places[slot];
        &self.bytes[start..end]
    }

    /// Starts to bring into the cache the key of slot `next`, and the place of the key of slot `later`.
    #[inline]
    pub fn prefetch(&self, next: usize, later: usize) {
        spill::prefetch(self.key(next).as_ptr());
        spill::prefetch(&raw const self.places[later]);
    }

    /// Every hash and slot, by hash and then by key: an order that arrival has no part in.
    pub fn sorted(&self) -> Vec<(u64, usize)> {
        let mut order: Vec<_> = self.places.iter().enumerate().map(|(slot, place)| (place.0, slot)).collect();
        spill::sort_by_hash(&mut order, |&(hash, _)| hash);
        for tied in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|&(_, slot)| self.key(slot));
        }
        order
    }
}

#[inline]
fn holds((its_hash, start, end): (u64, usize, usize), bytes: &[u8], hash: u64, key: &[u8]) -> bool {
    its_hash == hash && bytes[start..end] == *key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_with_one_hash_stay_apart_and_sort_by_their_bytes() {
        let mut keys = Keys::default();
        let slots = [(7, b"b"), (7, b"a"), (7, b"b"), (3, b"c")].map(|(hash, key)| keys.insert(hash, key));
        assert_eq!(slots, [0, 1, 0, 2]);
        assert_eq!((keys.find(7, b"a"), keys.find(7, b"c")), (Some(1), None));
        assert_eq!(keys.sorted(), [(3, 2), (7, 1), (7, 0)]);
    }
}
