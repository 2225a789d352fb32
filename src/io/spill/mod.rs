//! Holds more records than fit in memory: grouped by hash ([`Spill`]) or sorted ([`Sorter`]).
//!
//! What is spilled is a [`Record`]. Each thread pushes through a writer of its own. What exceeds the memory budget
//! goes to a few nameless files, so few descriptors are needed and a crash leaves nothing behind.

mod buckets;
mod chunk;
mod disk;
mod encoding;
mod index;
mod prefetch;
mod record;
mod runs;
mod scatter;
mod sort;
#[cfg(test)]
mod tests;

pub use buckets::{Bucket, Buckets, LoadedBucket};
pub(crate) use disk::Disk;
pub use encoding::{BUCKETS, DAMAGED, hash, text};
pub use index::{Index, IndexBuilder};
pub(crate) use prefetch::prefetch;
pub use record::{Key, Record, Tail};
pub(crate) use record::{record, record_as};
pub use runs::{for_each_run, sort_by_hash};
pub use scatter::{Spill, SpillWriter};
pub use sort::{SortWriter, Sorted, Sorter};
