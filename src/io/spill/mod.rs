//! Holds more records than fit in memory: grouped by hash ([`Spill`]) or sorted ([`Sorter`]).
//!
//! What is spilled is a [`Record`]. Each thread pushes through a writer of its own. What exceeds the memory budget
//! goes to one nameless file, so one descriptor is enough and a crash leaves nothing behind.

mod buckets;
mod disk;
mod index;
mod record;
mod scatter;
mod sort;
#[cfg(test)]
mod tests;

pub use buckets::{Bucket, Buckets, Records};
pub use index::{Index, IndexBuilder};
pub use record::{Key, Record, Tail};
pub(crate) use record::{record, record_as};
pub use scatter::{Spill, SpillWriter};
pub use sort::{SortWriter, Sorted, Sorter};

/// How many buckets there are, and so how many shares of them can have work.
pub const BUCKETS: usize = 1 << BUCKET_BITS;
const BUCKET_BITS: u32 = 10;

/// The error for a record that does not read as it was written.
pub const DAMAGED: &str = "temporary data is damaged";

/// Marks a length that does not fit in one byte, and follows in four.
const LONG: u8 = u8::MAX;
const LONGEST_PREFIX: usize = 5;

/// A hash for [`SpillWriter::push`] that every process and machine agrees on.
#[inline]
pub fn hash(key: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(key)
}

/// The text that a record holds. Most is ASCII, which is much quicker to check than UTF-8.
#[inline]
pub fn text(bytes: &[u8]) -> Option<&str> {
    // SAFETY: ASCII is UTF-8.
    if bytes.is_ascii() { Some(unsafe { str::from_utf8_unchecked(bytes) }) } else { str::from_utf8(bytes).ok() }
}

#[inline]
fn put_length(out: &mut Vec<u8>, length: usize) {
    match u8::try_from(length) {
        Ok(short) if short != LONG => out.push(short),
        _ => {
            let long = u32::try_from(length).expect("input limits keep a record under 4 GB");
            out.push(LONG);
            out.extend_from_slice(&long.to_le_bytes());
        }
    }
}

/// Splits the record that starts `bytes` from what follows it; `None` if it is incomplete.
#[inline]
fn split_record(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes.split_first()? {
        (&LONG, rest) => {
            let (length, rest) = rest.split_first_chunk()?;
            rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        }
        (&length, rest) => rest.split_at_checked(length.into()),
    }
}
