//! The writing side of hash buckets.
//!
//! A writer fills one chunk for each bucket. A full chunk stays in memory while the budget lasts,
//! and goes to the disk after that. Many threads have small chunks, so these are first joined into one
//! block for each bucket, since every write takes an entry in memory.
//! In a chunk, each record is its hash, its length and its bytes.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};

use super::chunk::{Chunk, DiskRange, SpareBuffers};
use super::disk::Disk;
use super::encoding::{BUCKET_BITS, BUCKETS, LONGEST_PREFIX, put_header};
use super::prefetch::{CACHE_LINE, prefetch};
use super::record::Record;

const CHUNK_BYTES: std::ops::RangeInclusive<usize> = 1 << 10..=64 << 10;
/// How many different sizes the buckets' first chunks have.
const FIRST_SIZES: usize = 128;

/// Collects records into buckets, so that those with one hash can be handled together.
///
/// Of its `memory`, half holds records, an eighth is for the writers, and an eighth for the
/// buckets that are being handled. The last quarter is left for what handlers build from them.
pub struct Spill {
    disk: Disk,
    memory: u64,
    chunk_bytes: usize,
    /// How many more bytes may stay in memory.
    room: AtomicUsize,
    buckets: Vec<Mutex<Vec<Chunk>>>,
    /// For each bucket, the chunks that are joined on their way to the disk; none if chunks are large enough.
    blocks: Vec<Mutex<Vec<u8>>>,
    block_bytes: usize,
    /// The unfilled chunks of dropped writers, which the next writers take over.
    idle: Mutex<Vec<Vec<Vec<u8>>>>,
    /// Memory that holds records without counting against `room`.
    pub(super) spare: Option<SpareBuffers>,
    /// The file that is being written for other processes, and its name once it is whole.
    shared: Option<(TempPath, PathBuf)>,
}

impl Spill {
    /// Uses about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64) -> Self {
        let bytes_per_bucket = memory as usize / 8 / BUCKETS;
        let spill = Self::on_disk(Disk::new(folder), memory, BUCKETS, bytes_per_bucket / rayon::current_num_threads());
        let block_bytes = chunk_size(bytes_per_bucket);
        let blocks = if block_bytes >= 4 * spill.chunk_bytes { BUCKETS } else { 0 };
        Self {
            room: AtomicUsize::new(memory as usize / 2 - blocks * block_bytes),
            blocks: (0..blocks).map(|_| Mutex::default()).collect(),
            block_bytes,
            ..spill
        }
    }

    /// Writes every record to `path`, for [`Buckets::open`](super::Buckets::open) in other processes. The file appears
    /// whole at [`Self::finish`] or not at all, and replaces that of an earlier attempt.
    pub fn shared(path: &Path, memory: u64) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let (file, temporary) = tempfile::Builder::new()
            .make_in(folder, |path| std::fs::File::create_new(path))
            .map(NamedTempFile::into_parts)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self {
            disk: Disk::with_file(folder, file),
            room: AtomicUsize::new(0),
            shared: Some((temporary, path.to_owned())),
            ..Self::new(folder, memory)
        })
    }

    pub(super) fn on_disk(disk: Disk, memory: u64, buckets: usize, chunk_bytes: usize) -> Self {
        Self {
            disk,
            memory,
            chunk_bytes: chunk_size(chunk_bytes),
            blocks: Vec::new(),
            block_bytes: 0,
            room: AtomicUsize::new(0),
            buckets: (0..buckets).map(|_| Mutex::default()).collect(),
            idle: Mutex::default(),
            spare: None,
            shared: None,
        }
    }

    /// A writer for one thread. It is cheap to make, and dropping it loses nothing.
    pub fn writer(&self) -> SpillWriter<'_> {
        let open = self.idle.lock().pop();
        SpillWriter { spill: self, open: open.unwrap_or_else(|| vec![Vec::new(); self.buckets.len()]) }
    }

    /// Stores what the writers still hold, and returns each bucket's chunks, their file and the memory budget.
    pub(super) fn into_chunks(self) -> Result<(Vec<Vec<Chunk>>, Disk, u64)> {
        for open in std::mem::take(&mut *self.idle.lock()) {
            for (bucket, mut chunk) in open.into_iter().enumerate() {
                chunk.shrink_to_fit();
                self.store(bucket, &mut chunk)?;
            }
        }
        for (bucket, block) in self.blocks.iter().enumerate() {
            self.write(bucket, &std::mem::take(&mut *block.lock()))?;
        }
        let buckets: Vec<_> = self.buckets.into_iter().map(Mutex::into_inner).collect();
        if let Some((temporary, path)) = self.shared {
            DiskRange::write_index(&buckets, &self.disk)?;
            temporary.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok((buckets, self.disk, self.memory))
    }

    /// Takes the records of `chunk` and leaves it empty.
    #[cold]
    fn store(&self, bucket: usize, chunk: &mut Vec<u8>) -> Result<()> {
        if chunk.is_empty() {
            return Ok(());
        }
        if self.copy_into_spare(bucket, chunk) {
            chunk.clear();
            chunk.shrink_to(self.chunk_bytes);
            return Ok(());
        }
        let take_room = |room: usize| room.checked_sub(chunk.capacity());
        if self.room.fetch_update(Relaxed, Relaxed, take_room).is_ok() {
            self.buckets[bucket].lock().push(Chunk::Memory(std::mem::take(chunk)));
            return Ok(());
        }
        match self.blocks.get(bucket).filter(|_| chunk.len() < self.block_bytes) {
            Some(block) => self.join(bucket, &mut block.lock(), chunk)?,
            None => self.write(bucket, chunk)?,
        }
        chunk.clear();
        chunk.shrink_to(self.chunk_bytes);
        Ok(())
    }

    /// False if no spare buffer has room for the records.
    fn copy_into_spare(&self, bucket: usize, records: &[u8]) -> bool {
        let Some(spare) = self.spare.as_ref().filter(|_| self.shared.is_none()) else { return false };
        let mut chunks = self.buckets[bucket].lock();
        if let Some(Chunk::Memory(last)) = chunks.last_mut()
            && last.capacity() - last.len() >= records.len()
        {
            last.extend_from_slice(records);
            return true;
        }
        let Some(mut buffer) = spare.lock().pop() else { return false };
        let fits = buffer.capacity() >= records.len();
        if fits {
            buffer.clear();
            buffer.extend_from_slice(records);
            chunks.push(Chunk::Memory(buffer));
        }
        fits
    }

    fn join(&self, bucket: usize, block: &mut Vec<u8>, chunk: &[u8]) -> Result<()> {
        if block.len() + chunk.len() > self.block_bytes {
            self.write(bucket, block)?;
            block.clear();
        }
        block.reserve_exact(self.block_bytes - block.len());
        block.extend_from_slice(chunk);
        Ok(())
    }

    fn write(&self, bucket: usize, records: &[u8]) -> Result<()> {
        if !records.is_empty() {
            let range = DiskRange { file: 0, offset: self.disk.append(records)?, length: records.len() };
            self.buckets[bucket].lock().push(Chunk::Disk(range));
        }
        Ok(())
    }
}

/// The largest allowed size up to `bytes` that is a power of two, on which allocators waste nothing.
fn chunk_size(bytes: usize) -> usize {
    1 << bytes.clamp(*CHUNK_BYTES.start(), *CHUNK_BYTES.end()).ilog2()
}

/// Adds one thread's records to a [`Spill`].
pub struct SpillWriter<'a> {
    spill: &'a Spill,
    open: Vec<Vec<u8>>,
}

impl SpillWriter<'_> {
    /// Adds `record`. The top bits of `hash` choose its bucket, so they must be well mixed.
    #[inline]
    pub fn push(&mut self, hash: u64, record: &[u8]) -> Result<()> {
        self.push_parts(hash, &[record])
    }

    /// Adds the record that `parts` make when joined.
    #[inline]
    pub fn push_parts(&mut self, hash: u64, parts: &[&[u8]]) -> Result<()> {
        self.push_into((hash >> (u64::BITS - BUCKET_BITS)) as usize, hash, parts)
    }

    /// Adds `record`. The top bits of `hash` choose its bucket, so they must be well mixed.
    #[inline]
    pub fn add<'a>(&mut self, hash: u64, record: &impl Record<'a>) -> Result<()> {
        self.append((hash >> (u64::BITS - BUCKET_BITS)) as usize, hash, record.size(), |chunk| record.put(chunk))
    }

    #[inline]
    pub(super) fn push_into(&mut self, bucket: usize, hash: u64, parts: &[&[u8]]) -> Result<()> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        self.append(bucket, hash, length, |chunk| parts.iter().for_each(|part| chunk.extend_from_slice(part)))
    }

    #[inline]
    fn append(&mut self, bucket: usize, hash: u64, length: usize, put: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let needed = size_of::<u64>() + LONGEST_PREFIX + length;
        let chunk = &mut self.open[bucket];
        if chunk.len() + needed > chunk.capacity() {
            make_room(self.spill, bucket, chunk, needed)?;
        }
        put_header(chunk, hash, length);
        put(chunk);
        // The processor does not foresee writes to so many chunks at once, and would wait for the memory at each.
        prefetch(chunk.as_ptr_range().end.wrapping_add(CACHE_LINE));
        if needed > self.spill.chunk_bytes {
            self.spill.store(bucket, chunk)?;
        }
        Ok(())
    }
}

/// A bucket's first chunk grows by doubling, so that a small job touches little memory.
///
/// It also has a size of its own. Otherwise all chunks would fill in step, their ends would compete for the same few
/// sets of the processor's cache, and nearly every record would miss it.
#[cold]
fn make_room(spill: &Spill, bucket: usize, chunk: &mut Vec<u8>, needed: usize) -> Result<()> {
    let mut capacity = (chunk.len() + needed).next_power_of_two();
    capacity += capacity * (bucket % FIRST_SIZES) / FIRST_SIZES;
    if capacity > spill.chunk_bytes {
        spill.store(bucket, chunk)?;
        capacity = spill.chunk_bytes.max(needed);
    }
    chunk.reserve_exact(capacity - chunk.len());
    Ok(())
}

impl Drop for SpillWriter<'_> {
    fn drop(&mut self) {
        self.spill.idle.lock().push(std::mem::take(&mut self.open));
    }
}
