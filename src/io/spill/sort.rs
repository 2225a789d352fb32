//! An external merge sort of byte records.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::disk::Disk;
use super::encoding::{LONGEST_PREFIX, put_length, split_record};
use super::record::Record;

/// Runs of this size sort within the cache, while the writers still run side by side.
const RUN_BYTES: Range<usize> = 32 << 10..32 << 20;
const READ_BYTES: Range<usize> = 1 << 10..256 << 10;
/// A run goes to the disk through one buffer of this size, and so needs no fresh memory.
const WRITE_BYTES: usize = 128 << 10;
/// The bytes of a record that one [`SortEntry::key`] holds.
const KEY_BYTES: usize = 7;
/// So few records are sorted fastest by comparing them whole.
const MOST_COMPARED: usize = 4;

/// Sorts records bytewise, and keeps duplicates. Write numbers big-endian to sort by them.
pub struct Sorter {
    disk: Disk,
    memory: usize,
    run_bytes: usize,
    runs: Mutex<Vec<Run>>,
    /// How many more bytes of runs may stay in memory.
    room: AtomicUsize,
    /// The unfilled batches of dropped writers, which the next writers take over.
    idle: Mutex<Vec<UnsortedRun>>,
}

impl Sorter {
    /// Uses about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64) -> Self {
        let memory = memory as usize;
        let run_bytes = memory / 8 / rayon::current_num_threads();
        Self {
            disk: Disk::new(folder),
            memory,
            run_bytes: run_bytes.clamp(RUN_BYTES.start, RUN_BYTES.end),
            runs: Mutex::default(),
            room: AtomicUsize::new(memory / 2),
            idle: Mutex::default(),
        }
    }

    /// A writer for one thread. It is cheap to make, and dropping it loses nothing.
    pub fn writer(&self) -> SortWriter<'_> {
        SortWriter { sorter: self, batch: self.idle.lock().pop().unwrap_or_default() }
    }

    /// Ends the writing.
    pub fn finish(self) -> Result<Sorted> {
        let idle = std::mem::take(&mut *self.idle.lock());
        idle.into_par_iter().try_for_each(|mut batch| self.store(&mut batch))?;
        let runs = self.runs.into_inner();
        let read_bytes = (self.memory / 4 / runs.len().max(1)).clamp(READ_BYTES.start, READ_BYTES.end);
        Sorted::new(runs, self.disk, read_bytes)
    }

    /// Turns `batch` into a run and leaves it empty.
    #[cold]
    fn store(&self, batch: &mut UnsortedRun) -> Result<()> {
        let length = batch.bytes.len();
        let fits = self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(length)).is_ok();
        let mut buffer = Vec::with_capacity(if fits { length } else { 2 * WRITE_BYTES });
        let start = self.disk.reserve(if fits { 0 } else { length });
        let mut end = start;
        sort(&mut batch.entries, |&start| record_at(&batch.bytes, start));
        let mut entries = batch.entries.drain(..);
        while let Some(entry) = entries.next() {
            let record = record_at(&batch.bytes, entry.place);
            put_length(&mut buffer, record.len());
            buffer.extend_from_slice(record);
            if !fits && (buffer.len() >= WRITE_BYTES || entries.len() == 0) {
                self.disk.write(&buffer, end)?;
                end += buffer.len() as u64;
                buffer.clear();
            }
        }
        batch.bytes.clear();
        self.runs.lock().push(Run::new(if fits { buffer } else { Vec::new() }, start..end));
        Ok(())
    }
}

/// Adds one thread's records to a [`Sorter`].
pub struct SortWriter<'a> {
    sorter: &'a Sorter,
    batch: UnsortedRun,
}

impl SortWriter<'_> {
    /// Adds `record`.
    #[inline]
    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        self.push_parts(&[record])
    }

    /// Adds the record that `parts` make when joined.
    #[inline]
    pub fn push_parts(&mut self, parts: &[&[u8]]) -> Result<()> {
        let length = parts.iter().map(|part| part.len()).sum();
        self.append(length, |bytes| parts.iter().for_each(|part| bytes.extend_from_slice(part)))
    }

    /// Adds `record`.
    #[inline]
    pub fn add<'a>(&mut self, record: &impl Record<'a>) -> Result<()> {
        self.append(record.size(), |bytes| record.put(bytes))
    }

    #[inline]
    fn append(&mut self, length: usize, put: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let UnsortedRun { bytes, entries } = &mut self.batch;
        let start = bytes.len() as u32;
        put_length(bytes, length);
        put(bytes);
        entries.push(SortEntry { key: 0, place: start });
        if bytes.len() + entries.len() * size_of::<SortEntry<u32>>() >= self.sorter.run_bytes {
            self.sorter.store(&mut self.batch)?;
        }
        Ok(())
    }
}

impl Drop for SortWriter<'_> {
    fn drop(&mut self) {
        self.sorter.idle.lock().push(std::mem::take(&mut self.batch));
    }
}

#[derive(Default)]
struct UnsortedRun {
    bytes: Vec<u8>,
    entries: Vec<SortEntry<u32>>,
}

/// A record that is being sorted.
#[derive(Clone, Copy)]
pub(super) struct SortEntry<P> {
    /// Seven bytes of the record, and then their count, which is 8 if the record has more.
    pub key: u64,
    pub place: P,
}

fn record_at(bytes: &[u8], start: u32) -> &[u8] {
    split_record(&bytes[start as usize..]).map_or(&[], |(record, _)| record)
}

/// Sorts by a few bytes at a time, and only ties by the next few. Comparisons are then of integers,
/// however long a prefix the records share.
pub(super) fn sort<'a, P>(entries: &mut [SortEntry<P>], record: impl Fn(&P) -> &'a [u8]) {
    let mut first = Some((entries, 0));
    let mut unsorted = Vec::new();
    while let Some((entries, mut depth)) = first.take().or_else(|| unsorted.pop()) {
        if entries.len() <= MOST_COMPARED {
            entries.sort_unstable_by_key(|entry| &record(&entry.place)[depth..]);
            continue;
        }
        depth += shared_length(entries.iter().map(|entry| &record(&entry.place)[depth..]));
        for entry in entries.iter_mut() {
            entry.key = key(&record(&entry.place)[depth..]);
        }
        entries.sort_unstable_by_key(|entry| entry.key);
        let ties = entries.chunk_by_mut(|a, b| a.key == b.key);
        let open = ties.filter(|tie| tie.len() > 1 && usize::from(tie[0].key as u8) > KEY_BYTES);
        unsorted.extend(open.map(|tie| (tie, depth + KEY_BYTES)));
    }
}

/// The length of a prefix that all `texts` share, to within a word.
fn shared_length<'a>(mut texts: impl Iterator<Item = &'a [u8]>) -> usize {
    let mut shared = texts.next().unwrap_or_default().as_chunks::<8>().0;
    while let (Some(text), [_, ..]) = (texts.next(), shared) {
        shared = &shared[..shared.iter().zip(text.as_chunks::<8>().0).take_while(|(ours, its)| ours == its).count()];
    }
    size_of_val(shared)
}

#[inline]
fn key(rest: &[u8]) -> u64 {
    let word = match rest.first_chunk() {
        Some(first) => u64::from_be_bytes(*first) & !0xFF,
        None => rest.iter().zip((0..64).step_by(8).rev()).map(|(&byte, shift)| u64::from(byte) << shift).sum(),
    };
    word | rest.len().min(KEY_BYTES + 1) as u64
}

/// Sorted records: some in `buffer`, and the rest on the disk.
struct Run {
    buffer: Vec<u8>,
    /// The current record within `buffer`; `None` after the last.
    current: Option<Range<usize>>,
    on_disk: Range<u64>,
}

impl Run {
    fn new(buffer: Vec<u8>, on_disk: Range<u64>) -> Self {
        Self { buffer, current: Some(0..0), on_disk }
    }

    #[inline]
    fn record(&self) -> Option<&[u8]> {
        self.current.clone().map(|range| &self.buffer[range])
    }

    #[inline]
    fn advance(&mut self, disk: &Disk, read_bytes: usize) -> Result<()> {
        let Some(Range { end: mut at, .. }) = self.current.take() else {
            return Ok(());
        };
        loop {
            if let Some((record, rest)) = split_record(&self.buffer[at..]) {
                let end = self.buffer.len() - rest.len();
                self.current = Some(end - record.len()..end);
                return Ok(());
            } else if self.on_disk.is_empty() {
                ensure!(at == self.buffer.len(), super::DAMAGED);
                self.buffer = Vec::new();
                return Ok(());
            }
            self.buffer.drain(..std::mem::take(&mut at));
            let kept = self.buffer.len();
            let wanted = read_bytes.saturating_sub(kept).max(kept + LONGEST_PREFIX) as u64;
            let length = wanted.min(self.on_disk.end - self.on_disk.start);
            self.buffer.resize(kept + length as usize, 0);
            disk.read(&mut self.buffer[kept..], self.on_disk.start)?;
            self.on_disk.start += length;
        }
    }
}

/// The records of a [`Sorter`], in order.
pub struct Sorted {
    runs: Vec<Run>,
    /// A tournament: node `n` holds the winning run of nodes `2n` and `2n + 1`, and the second half
    /// are the runs themselves.
    winners: Vec<usize>,
    has_started: bool,
    disk: Disk,
    read_bytes: usize,
}

impl Sorted {
    fn new(mut runs: Vec<Run>, disk: Disk, read_bytes: usize) -> Result<Self> {
        runs.iter_mut().try_for_each(|run| run.advance(&disk, read_bytes))?;
        let count = runs.len();
        let mut sorted =
            Self { runs, winners: (0..count).chain(0..count).collect(), has_started: false, disk, read_bytes };
        (1..count).rev().for_each(|node| sorted.play(node));
        Ok(sorted)
    }

    /// The next record, or `None` after the last.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        let Some(&winner) = self.winners.get(1) else {
            return Ok(None);
        };
        if std::mem::replace(&mut self.has_started, true) {
            self.runs[winner].advance(&self.disk, self.read_bytes)?;
            let mut node = self.runs.len() + winner;
            while node > 1 {
                node /= 2;
                self.play(node);
            }
        }
        Ok(self.runs[self.winners[1]].record())
    }

    #[inline]
    fn play(&mut self, node: usize) {
        let (left, right) = (self.winners[2 * node], self.winners[2 * node + 1]);
        self.winners[node] = match (self.runs[left].record(), self.runs[right].record()) {
            (Some(first), Some(second)) if second < first => right,
            (None, _) => right,
            _ => left,
        };
    }
}
