//! The reading side of hash buckets.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::chunk::{Chunk, DiskRange, SpareBuffers, WORD};
use super::disk::Disk;
use super::encoding::{BUCKET_BITS, BUCKETS, put_header, split_record};
use super::prefetch::prefetch;
use super::runs::{for_each_run, sort_by_hash};
use super::scatter::Spill;
use super::sort::{SortEntry, Sorter, sort};
use crate::io::input::Share;

/// How many hashes are drawn to divide a bucket that is too large.
const PIVOTS: usize = 32;
/// How many records ahead a sorted bucket is brought into the cache.
const PREFETCH_RECORDS: usize = 6;
const SMALLEST_LIMIT: usize = 64 << 10;
/// What a handler builds from about this many bytes of records fits in the processor's cache.
const PIECE_BYTES: usize = 256 << 10;
/// Copying the records is worth it only for at least this many pieces.
const FEWEST_PIECES: usize = 8;

impl Spill {
    /// Keeps records in the memory of `source`'s buckets once those are scanned, on top of its own budget. A step
    /// that turns one spill into another so needs neither fresh pages nor the disk.
    #[must_use]
    pub fn reusing(mut self, source: &Buckets) -> Self {
        self.spare = Some(source.spare.clone());
        self
    }

    /// Ends the writing.
    pub fn finish(self) -> Result<Buckets> {
        let (buckets, disk, memory) = self.into_chunks()?;
        Ok(Buckets::local(buckets, disk, memory))
    }
}

/// All that was pushed into one or more spills. Each bucket is handed out once, and then freed.
pub struct Buckets {
    buckets: Vec<Mutex<Vec<Chunk>>>,
    disk: Disk,
    /// If there are any, chunks lie in these and not in `disk`. Each is open only while it is read.
    shared: Vec<PathBuf>,
    spare: SpareBuffers,
    memory: u64,
}

impl Buckets {
    fn local(buckets: Vec<Vec<Chunk>>, disk: Disk, memory: u64) -> Self {
        Self {
            buckets: buckets.into_iter().map(Mutex::new).collect(),
            disk,
            shared: Vec::new(),
            spare: Arc::default(),
            memory,
        }
    }

    /// `share` of the buckets in the files that [`Spill::shared`] wrote. The others are empty.
    /// Buckets too large for `memory` are divided in `folder`.
    pub fn open(paths: &[PathBuf], share: Share, folder: &Path, memory: u64) -> Result<Self> {
        let mut buckets: Vec<_> = (0..BUCKETS).map(|_| Vec::new()).collect();
        for (file, path) in paths.iter().enumerate() {
            DiskRange::read_index(file, path, share, &mut buckets)
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Self { shared: paths.to_vec(), ..Self::local(buckets, Disk::new(folder), memory) })
    }

    /// The bytes not yet handed out: the records, and about nine more for each.
    pub fn bytes(&self) -> u64 {
        self.buckets.iter().map(|chunks| size(&chunks.lock()) as u64).sum()
    }

    /// Calls `handle` on this thread for each bucket in `share` that has records, in rising order
    /// of hashes. Records with one hash are in one bucket, in no order.
    pub fn visit(&self, share: Share, mut handle: impl FnMut(Bucket<'_>) -> Result<()>) -> Result<()> {
        share.of(BUCKETS as u64).try_for_each(|index| self.hand_out(index as usize, false, &mut handle))
    }

    /// Calls `handle` for every bucket that has records, on all threads, and returns their states.
    pub fn par_visit<S: Send>(
        &self,
        init: impl Fn() -> S + Sync,
        handle: impl Fn(&mut S, Bucket<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let next = AtomicUsize::new(0);
        let thread = |_| {
            let mut state = init();
            while let index @ ..BUCKETS = next.fetch_add(1, Relaxed) {
                self.hand_out(index, false, &mut |bucket| handle(&mut state, bucket))
                    .inspect_err(|_| next.store(BUCKETS, Relaxed))?;
            }
            Ok(state)
        };
        let threads = 0..rayon::current_num_threads();
        threads.into_par_iter().with_max_len(1).map(thread).collect()
    }

    /// Like [`Self::par_visit`], but hands out each bucket as [`Bucket::for_each_piece`] does.
    pub fn par_visit_pieces<S: Send>(
        &self,
        init: impl Fn() -> S + Sync,
        handle: impl Fn(&mut S, Bucket<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        self.par_visit(init, |state, bucket| bucket.for_each_piece(|piece| handle(state, piece)))
    }

    /// The most that one thread loads at once.
    fn limit(&self) -> usize {
        (self.memory as usize / 8 / rayon::current_num_threads()).max(SMALLEST_LIMIT)
    }

    fn hand_out(
        &self,
        index: usize,
        has_one_hash: bool,
        handle: &mut dyn FnMut(Bucket<'_>) -> Result<()>,
    ) -> Result<()> {
        let chunks = std::mem::take(&mut *self.buckets[index].lock());
        let bucket = Bucket { owner: self, chunks, is_copy: false };
        if bucket.chunks.is_empty() {
            Ok(())
        } else if has_one_hash || !bucket.is_oversized() {
            handle(bucket)
        } else {
            let parts = bucket.divide()?;
            (0..parts.buckets.len()).try_for_each(|part| parts.hand_out(part, part % 2 == 1, handle))
        }
    }
}

fn size(chunks: &[Chunk]) -> usize {
    chunks.iter().map(Chunk::len).sum()
}

/// The records of a range of hashes.
pub struct Bucket<'a> {
    owner: &'a Buckets,
    chunks: Vec<Chunk>,
    /// Its memory is not part of the spill's budget, so no other spill may take it over.
    is_copy: bool,
}

impl<'a> Bucket<'a> {
    /// The size of the records, and about nine bytes more for each.
    pub fn bytes(&self) -> usize {
        size(&self.chunks)
    }

    /// Whether loading it would break the budget. A bucket is divided until it fits, so this holds
    /// only when all its records have one hash: [`Self::scan`] it, into a `Sorter` if need be.
    pub fn is_oversized(&self) -> bool {
        self.bytes() > self.owner.limit()
    }

    /// Brings all records into memory.
    pub fn load(mut self) -> Result<LoadedBucket> {
        let mut reader = self.reader();
        let load = |chunk| match chunk {
            Chunk::Memory(bytes) => Ok(bytes),
            Chunk::Disk(range) => reader.read(&range).map(|()| std::mem::take(&mut reader.buffer)),
        };
        self.chunks.drain(..).map(load).collect::<Result<_>>().map(LoadedBucket)
    }

    /// Calls `each` with every hash and record, and holds few in memory. It can be repeated.
    pub fn scan(&self, mut each: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.scan_chunks(1, &mut |chunk| records(chunk).try_for_each(|(hash, record)| each(hash, record)))
    }

    /// Calls `handle` for pieces of the bucket that fit in the processor's cache, in rising order of hashes.
    /// Records with one hash stay together. A small or oversized bucket is handed over whole.
    pub fn for_each_piece(self, mut handle: impl FnMut(Bucket<'_>) -> Result<()>) -> Result<()> {
        let bytes = self.bytes();
        if bytes < FEWEST_PIECES * PIECE_BYTES || self.is_oversized() {
            return handle(self);
        }
        let bits = (bytes / PIECE_BYTES).ilog2();
        let mut pieces: Vec<_> = (0..1 << bits).map(|_| Vec::with_capacity((bytes + bytes / 8) >> bits)).collect();
        self.scan(|hash, record| {
            let piece = &mut pieces[(hash << BUCKET_BITS >> (u64::BITS - bits)) as usize];
            put_header(piece, hash, record.len());
            piece.extend_from_slice(record);
            Ok(())
        })?;
        let owner = self.owner;
        drop(self);
        let mut pieces = pieces.into_iter().filter(|piece| !piece.is_empty());
        pieces.try_for_each(|piece| handle(Bucket { owner, chunks: vec![Chunk::Memory(piece)], is_copy: true }))
    }

    /// Calls `each` with every record, by hash and then bytewise. All threads that do so together
    /// use about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn in_order(self, folder: &Path, memory: u64, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let memory = memory / rayon::current_num_threads() as u64;
        if self.bytes() as u64 <= memory / 4 {
            let records = self.load()?;
            let mut entries: Vec<_> = records.iter().map(|(key, place)| SortEntry { key, place }).collect();
            sort_by_hash(&mut entries, |entry| entry.key);
            return for_each_run(
                &mut entries,
                |entry| entry.key,
                |entry| entry.place,
                |tied| {
                    sort(tied, |record| record);
                    tied.iter().enumerate().try_for_each(|(at, entry)| {
                        // A long run has left the cache by now, and is no longer in the order of its addresses.
                        tied.get(at + PREFETCH_RECORDS).inspect(|later| prefetch(later.place.as_ptr()));
                        each(entry.place)
                    })
                },
            );
        }
        let sorter = Sorter::new(folder, memory);
        let mut writer = sorter.writer();
        self.scan(|hash, record| writer.push_parts(&[&hash.to_be_bytes(), record]))?;
        drop((writer, self));
        let mut sorted = sorter.finish()?;
        while let Some(record) = sorted.next_record()? {
            each(&record[WORD..])?;
        }
        Ok(())
    }

    fn scan_chunks(&self, step: usize, each: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut reader = self.reader();
        self.chunks.iter().step_by(step).try_for_each(|chunk| match chunk {
            Chunk::Memory(bytes) => each(bytes),
            Chunk::Disk(range) => reader.read(range).and_then(|()| each(&reader.buffer)),
        })
    }

    /// Divides at sampled hashes. Odd parts hold exactly one of them, even parts what lies between,
    /// so a hash that fills the bucket is set apart in one pass.
    fn divide(self) -> Result<Buckets> {
        let mut pivots = Vec::new();
        self.scan_chunks(self.chunks.len().div_ceil(PIVOTS), &mut |chunk| {
            pivots.extend(records(chunk).next().map(|(hash, _)| hash));
            Ok(())
        })?;
        pivots.sort_unstable();
        pivots.dedup();
        let owner = self.owner;
        let parts = 2 * pivots.len() + 1;
        let disk = Disk::new(owner.disk.folder());
        let spill = Spill::on_disk(disk, owner.memory, parts, owner.limit() / parts);
        let mut writer = spill.writer();
        self.scan(|hash, record| {
            let part = pivots.binary_search(&hash).map_or_else(|gap| 2 * gap, |at| 2 * at + 1);
            writer.push_into(part, hash, &[record])
        })?;
        drop(writer);
        spill.finish()
    }

    fn reader(&self) -> ChunkReader<'a> {
        ChunkReader { owner: self.owner, open: None, buffer: Vec::new() }
    }
}

impl Drop for Bucket<'_> {
    fn drop(&mut self) {
        let has_taker = Arc::strong_count(&self.owner.spare) > 1;
        if has_taker && !self.is_copy {
            let in_memory = |chunk| if let Chunk::Memory(bytes) = chunk { Some(bytes) } else { None };
            self.owner.spare.lock().extend(self.chunks.drain(..).filter_map(in_memory));
        }
    }
}

struct ChunkReader<'a> {
    owner: &'a Buckets,
    open: Option<(usize, File)>,
    /// The chunk that was read last. A scan reads every chunk into the same memory, which so stays in the cache.
    buffer: Vec<u8>,
}

impl ChunkReader<'_> {
    fn read(&mut self, range: &DiskRange) -> Result<()> {
        self.buffer.resize(range.length, 0);
        let Some(path) = self.owner.shared.get(range.file) else {
            return self.owner.disk.read(&mut self.buffer, range.offset);
        };
        let context = || format!("cannot read {}", path.display());
        let file = match self.open.take() {
            Some((index, file)) if index == range.file => file,
            _ => File::open(path).with_context(context)?,
        };
        file.read_exact_at(&mut self.buffer, range.offset).with_context(context)?;
        self.open = Some((range.file, file));
        Ok(())
    }
}

/// A bucket in memory.
pub struct LoadedBucket(Vec<Vec<u8>>);

impl LoadedBucket {
    /// Every hash and record, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.0.iter().flat_map(|chunk| records(chunk))
    }
}

#[inline]
fn records(mut chunk: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    std::iter::from_fn(move || {
        let (hash, rest) = chunk.split_first_chunk()?;
        let (record, rest) = split_record(rest)?;
        chunk = rest;
        Some((u64::from_le_bytes(*hash), record))
    })
}
