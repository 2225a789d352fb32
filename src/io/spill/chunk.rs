//! The pieces that a bucket is stored in, and their index in a file that other processes read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::disk::Disk;
use super::encoding::BUCKETS;
use crate::io::input::Share;

pub(super) const WORD: usize = size_of::<u64>();

/// Some records of one bucket.
pub(super) enum Chunk {
    Memory(Vec<u8>),
    Disk(DiskRange),
}

impl Chunk {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Disk(range) => range.length,
        }
    }
}

/// The memory of chunks that have been read, which another spill fills again.
pub(super) type SpareBuffers = Arc<Mutex<Vec<Vec<u8>>>>;

/// Where a chunk lies in a file.
pub(super) struct DiskRange {
    /// Which of the shared files, if there are any.
    pub(super) file: usize,
    pub(super) offset: u64,
    pub(super) length: usize,
}

impl DiskRange {
    /// Ends a shared file with each chunk's offset and length, bucket by bucket, and then with the
    /// offset at which each bucket's entries start and the last one's end.
    pub(super) fn write_index(buckets: &[Vec<Chunk>], disk: &Disk) -> Result<()> {
        let start = disk.reserve(0);
        let mut words = Vec::new();
        let mut bounds = vec![start];
        for chunks in buckets {
            for chunk in chunks {
                if let Chunk::Disk(range) = chunk {
                    words.extend([range.offset, range.length as u64]);
                }
            }
            bounds.push(start + (words.len() * WORD) as u64);
        }
        let bytes: Vec<u8> = words.into_iter().chain(bounds).flat_map(u64::to_le_bytes).collect();
        disk.append(&bytes).map(drop)
    }

    /// Adds the chunks that the shared file at `path` has for `share` to `buckets`.
    pub(super) fn read_index(file: usize, path: &Path, share: Share, buckets: &mut [Vec<Chunk>]) -> Result<()> {
        let source = File::open(path)?;
        let size = source.metadata()?.len();
        let words = |start: u64, end: u64| -> Result<Vec<u64>> {
            anyhow::ensure!(start <= end && end <= size, "its index is damaged");
            let mut bytes = vec![0; (end - start) as usize];
            source.read_exact_at(&mut bytes, start)?;
            Ok(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
        };
        let bounds = words(size.wrapping_sub(((BUCKETS + 1) * WORD) as u64), size)?;
        for bucket in share.of(BUCKETS as u64).map(|bucket| bucket as usize) {
            for &[offset, length] in words(bounds[bucket], bounds[bucket + 1])?.as_chunks().0 {
                let length = length as usize;
                buckets[bucket].push(Chunk::Disk(Self { file, offset, length }));
            }
        }
        Ok(())
    }
}
