//! Walks over sorted records that lie scattered in memory.

use std::hint::black_box;

use anyhow::Result;

/// At least this many records are brought into the cache together.
const WINDOW: usize = 64;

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
