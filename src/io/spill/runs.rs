//! Brings the records of a bucket that have one hash together.

use std::hint::black_box;

use anyhow::Result;

/// At least this many records are brought into the cache together.
const WINDOW: usize = 64;

/// Fewer entries are sorted faster by comparing them.
const FEWEST_COUNTED: usize = 64;

/// Sorts by a hash. Hashes are spread evenly, so a counting sort by their leading bits leaves few out of order.
pub fn sort_by_hash<T: Copy>(entries: &mut [T], hash: impl Fn(&T) -> u64) {
    if entries.len() < FEWEST_COUNTED {
        return entries.sort_unstable_by_key(hash);
    }
    let (least, most) =
        entries.iter().map(&hash).fold((u64::MAX, 0), |(least, most), it| (least.min(it), most.max(it)));
    let slot_bits = entries.len().ilog2() + 2;
    let shift = (u64::BITS - (most - least).leading_zeros()).saturating_sub(slot_bits);
    let slot = |entry: &T| ((hash(entry) - least) >> shift) as usize;
    // Each slot's number of entries becomes its start, and then its end.
    let mut places = vec![0_u32; 1 << slot_bits];
    entries.iter().for_each(|entry| places[slot(entry)] += 1);
    places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    let unsorted = entries.to_vec();
    for entry in unsorted {
        let place = &mut places[slot(&entry)];
        entries[*place as usize] = entry;
        *place += 1;
    }
    for at in 1..entries.len() {
        if hash(&entries[at - 1]) > hash(&entries[at]) {
            let slot = slot(&entries[at]);
            let start = slot.checked_sub(1).map_or(0, |before| places[before]);
            entries[start as usize..places[slot] as usize].sort_unstable_by_key(&hash);
        }
    }
}

/// Calls `each` with every run of `entries` that have one `hash`.
///
/// The bytes of each `record` are touched a little earlier, in a loop of their own. There the processor waits for
/// many cache misses at once, where `each` would wait for one after the other.
pub fn for_each_run<T>(
    entries: &mut [T],
    hash: impl Fn(&T) -> u64,
    record: impl Fn(&T) -> &[u8],
    mut each: impl FnMut(&mut [T]) -> Result<()>,
) -> Result<()> {
    let mut start = 0;
    let mut touched = 0;
    while let Some(first) = entries.get(start).map(&hash) {
        let end = start + entries[start..].iter().take_while(|entry| hash(entry) == first).count();
        if touched < end {
            let window = touched..(end + WINDOW).min(entries.len());
            touched = window.end;
            let touch = |sum: u8, bytes: &[u8]| sum ^ bytes.first().unwrap_or(&0) ^ bytes.last().unwrap_or(&0);
            black_box(entries[window].iter().map(&record).fold(0, touch));
        }
        each(&mut entries[start..end])?;
        start = end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_sorted_however_they_are_spread() {
        let even = |number: u64| crate::io::spill::hash(&number.to_le_bytes());
        let spreads: [&dyn Fn(u64) -> u64; 5] =
            [&even, &|n| even(n % 7), &|n| even(n) >> 58, &|n| even(n) >> (n % 64), &|_| u64::MAX];
        for (spread, length) in itertools::iproduct!(spreads, [0, 63, 64, 5000]) {
            let mut entries: Vec<_> = (0..length).map(spread).collect();
            let mut expected = entries.clone();
            expected.sort_unstable();
            sort_by_hash(&mut entries, |&hash| hash);
            assert_eq!(entries, expected);
        }
    }
}
