//! Captures as records that sort by key.
//!
//! Indexes are mostly sorted already, so one record holds a whole run of captures with one key.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};

use super::timeline::{KeyHash, ListedMemento, RedirectTarget};
use crate::archive::surt;
use crate::formats::capture::Capture;
use crate::formats::moment::Moment;
use crate::io::spill::{Key, Record, SortWriter, Sorted, Tail, record};

const RUN_BYTES: usize = 16 << 10;

record! {
    /// Captures with one key that follow each other in one input.
    struct CaptureRun<'a> {
        key: Key<'a>,
        input: u32,
        first_line: u64,
        /// Each is a [`ListedMemento`].
        captures: Tail<'a>,
    }
}

/// A Bloom filter of the keys that other keys redirect to. Only their mementos are looked up.
pub struct TargetFilter(Vec<AtomicU64>);

impl TargetFilter {
    pub fn new(bytes: u64) -> Self {
        Self((0..=bytes / 8).map(|_| AtomicU64::new(0)).collect())
    }

    fn slot(&self, key: KeyHash) -> (&AtomicU64, u64) {
        let bits = (1 << (key.bits & 63)) | (1 << ((key.bits >> 6) & 63));
        (&self.0[(key.bits >> 12) as usize % self.0.len()], bits)
    }

    fn insert(&self, key: KeyHash) {
        let (word, bits) = self.slot(key);
        word.fetch_or(bits, Relaxed);
    }

    pub fn may_hold(&self, key: KeyHash) -> bool {
        let (word, bits) = self.slot(key);
        word.load(Relaxed) & bits == bits
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| word.load(Relaxed) == 0)
    }
}

/// Turns the captures of one input into records. Call [`Self::flush`] after the last.
pub struct RunWriter<'a> {
    sorter: SortWriter<'a>,
    targeted: &'a TargetFilter,
    input: u32,
    /// The line on which the current run starts, and the line after its last.
    lines: std::ops::Range<u64>,
    /// The last URL and its key, which the next capture most often shares.
    url: String,
    key: String,
    other_key: String,
    run: Vec<u8>,
    earliest: Moment,
}

impl<'a> RunWriter<'a> {
    /// A writer for the input with this number.
    pub fn new(sorter: SortWriter<'a>, targeted: &'a TargetFilter, input: usize) -> Self {
        Self {
            sorter,
            targeted,
            input: input as u32,
            lines: 0..0,
            url: String::new(),
            key: String::new(),
            other_key: String::new(),
            run: Vec::new(),
            earliest: Moment(0),
        }
    }

    /// Adds the capture on `line`, unless it is not of an http or https URL. Tells whether it did.
    pub fn push(&mut self, capture: &Capture, line: u64) -> Result<bool> {
        if self.url != capture.url || self.url.is_empty() {
            if surt::write_key(&capture.url, &mut self.other_key).is_none() {
                return Ok(false);
            }
            if self.other_key != self.key {
                self.flush()?;
                std::mem::swap(&mut self.key, &mut self.other_key);
            }
            self.url.clear();
            self.url.push_str(&capture.url);
        }
        // Another thread may have read the lines in between, and the input's order must be kept.
        if line != self.lines.end || self.run.len() > RUN_BYTES {
            self.flush()?;
        }
        if self.run.is_empty() {
            self.lines.start = line;
        }
        self.lines.end = line + 1;
        self.append(capture);
        Ok(true)
    }

    /// Makes sure that a key has a group, even if it has no captures.
    pub fn push_key(mut self, key: &str) -> Result<()> {
        self.sorter.add(&CaptureRun { key: Key(key.as_bytes()), input: 0, first_line: 0, captures: Tail(b"") })
    }

    /// Ends the current run.
    pub fn flush(&mut self) -> Result<()> {
        if !self.run.is_empty() {
            self.sorter.add(&CaptureRun {
                key: Key(self.key.as_bytes()),
                input: self.input,
                first_line: self.lines.start,
                captures: Tail(&self.run),
            })?;
            self.run.clear();
        }
        Ok(())
    }

    fn append(&mut self, capture: &Capture) {
        // Only the first memento's URL is ever shown.
        let is_earliest = self.run.is_empty() || capture.time < self.earliest;
        if is_earliest {
            self.earliest = capture.time;
        }
        let target_url = capture.target();
        let target = target_url.as_deref().map(|url| {
            let is_web = surt::write_key(url, &mut self.other_key).is_some();
            let key = KeyHash::of(if is_web { self.other_key.as_str() } else { url });
            if is_web && self.other_key != self.key {
                self.targeted.insert(key);
            }
            RedirectTarget { key, url: url.as_bytes(), is_web }
        });
        let Capture { time, status, digest, revisit, .. } = *capture;
        let url = if is_earliest { capture.url.as_bytes() } else { &[] };
        ListedMemento { time, status, digest, revisit, url, target }.put(&mut self.run);
    }
}

record! {
    /// A key and all its captures, in input order.
    struct KeyGroup<'a> {
        key: &'a [u8],
        captures: &'a [u8],
    }
}

/// Some whole groups, in order of their keys.
pub struct GroupBatch(pub Vec<u8>);

impl GroupBatch {
    /// Each group's key and captures.
    pub fn groups(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = ListedMemento<'_>>)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let KeyGroup { key, mut captures } = KeyGroup::take(&mut rest)?;
            Some((key, std::iter::from_fn(move || ListedMemento::take(&mut captures))))
        })
    }
}

/// Cuts sorted runs into batches.
pub struct GroupBatches {
    sorted: Sorted,
    batch_bytes: usize,
    group_limit: usize,
    /// The key of the group that is being gathered, and its captures so far. No key is empty.
    key: Vec<u8>,
    captures: Vec<u8>,
}

impl GroupBatches {
    /// Batches and groups are sized so that every thread can work on one within `memory`.
    pub fn new(sorted: Sorted, memory: u64) -> Self {
        let batch_bytes = (memory as usize / 16 / rayon::current_num_threads()).min(16 << 20);
        let group_limit = (memory as usize / 12).clamp(1 << 20, 1 << 31);
        Self { sorted, batch_bytes, group_limit, key: Vec::new(), captures: Vec::new() }
    }

    /// The next batch, or `None` after the last.
    pub fn next_batch(&mut self) -> Result<Option<GroupBatch>> {
        let mut batch = Vec::new();
        while batch.len() <= self.batch_bytes {
            let run = self.sorted.next_record()?.map(CaptureRun::read).transpose()?;
            let key = run.as_ref().map_or(&[][..], |run| run.key.0);
            if key != self.key {
                if !self.key.is_empty() {
                    KeyGroup { key: &self.key, captures: &self.captures }.put(&mut batch);
                }
                key.clone_into(&mut self.key);
                self.captures.clear();
            }
            let Some(run) = run else { break };
            self.captures.extend_from_slice(run.captures.0);
            ensure!(
                self.captures.len() <= self.group_limit,
                "{} has more mementos than fit in memory; raise --memory",
                String::from_utf8_lossy(key)
            );
        }
        Ok((!batch.is_empty()).then_some(GroupBatch(batch)))
    }
}
