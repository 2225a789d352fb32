//! Captures as records that sort by key.
//!
//! Indexes are mostly sorted already, so one record holds a whole run of captures with one key:
//! the key, a zero byte, the run's place in the input, and the captures.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};

use super::timeline::{Memento, Target};
use crate::archive::listing::Capture;
use crate::archive::{Moment, surt};
use crate::io::spill::{self, SortWriter, Sorted};

const RUN_BYTES: usize = 16 << 10;
const PLACE_BYTES: usize = 16;

const REVISIT: u8 = 1;
const HAS_DIGEST: u8 = 2;
const HAS_URL: u8 = 4;
const HAS_TARGET: u8 = 8;
const TARGET_IS_WEB: u8 = 16;

/// The hash that stands for a SURT key once captures are grouped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyHash(pub u64);

impl KeyHash {
    pub fn of(key: impl AsRef<[u8]>) -> Self {
        Self(spill::hash(key.as_ref()))
    }
}

/// The keys that other keys redirect to, with false positives. Only their mementos are looked up.
pub struct Targeted(Vec<AtomicU64>);

impl Targeted {
    pub fn new(bytes: u64) -> Self {
        Self((0..=bytes / 8).map(|_| AtomicU64::new(0)).collect())
    }

    fn slot(&self, key: KeyHash) -> (&AtomicU64, u64) {
        let bits = (1 << (key.0 & 63)) | (1 << ((key.0 >> 6) & 63));
        (&self.0[(key.0 >> 12) as usize % self.0.len()], bits)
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

/// Turns captures that follow each other in one input into records.
pub struct RunWriter<'a> {
    sorter: SortWriter<'a>,
    targeted: &'a Targeted,
    /// The input's number, and a number that rises along it.
    place: (u64, u64),
    /// The last URL and its key, which the next capture most often shares.
    url: String,
    key: String,
    other_key: String,
    run: Vec<u8>,
    earliest: Moment,
}

impl<'a> RunWriter<'a> {
    /// Starts at `line` of the input numbered `input`.
    pub fn new(sorter: SortWriter<'a>, targeted: &'a Targeted, input: usize, line: u64) -> Self {
        let (url, key, other_key, run) = Default::default();
        Self { sorter, targeted, place: (input as u64, line), url, key, other_key, run, earliest: Moment(0) }
    }

    /// Adds a capture, unless it is not of an http or https URL. Tells which.
    pub fn push(&mut self, capture: &Capture) -> Result<bool> {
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
        self.encode(capture);
        if self.run.len() > RUN_BYTES {
            self.flush()?;
        }
        Ok(true)
    }

    /// Makes sure that a key has a group, even if it has no captures.
    pub fn push_key(mut self, key: &str) -> Result<()> {
        self.sorter.push_parts(&[key.as_bytes(), &[0; 1 + PLACE_BYTES]])
    }

    /// Ends the current run.
    pub fn flush(&mut self) -> Result<()> {
        if !self.run.is_empty() {
            let (input, line) = (self.place.0.to_be_bytes(), self.place.1.to_be_bytes());
            self.sorter.push_parts(&[self.key.as_bytes(), &[0], &input, &line, &self.run])?;
            self.place.1 += 1;
            self.run.clear();
        }
        Ok(())
    }

    fn encode(&mut self, capture: &Capture) {
        let run = &mut self.run;
        let flags_at = run.len();
        let mut flags = if capture.revisit { REVISIT } else { 0 };
        run.push(0);
        run.extend_from_slice(&capture.time.0.to_le_bytes());
        run.extend_from_slice(&capture.status.unwrap_or(0).to_le_bytes());
        if let Some(digest) = capture.digest {
            flags |= HAS_DIGEST;
            run.extend_from_slice(&digest.to_le_bytes());
        }
        // Only the first memento's URL is ever shown.
        if flags_at == 0 || capture.time < self.earliest {
            flags |= HAS_URL;
            self.earliest = capture.time;
            put_field(run, capture.url.as_bytes());
        }
        if let Some(target) = capture.target() {
            let is_web = surt::write_key(&target, &mut self.other_key).is_some();
            let key = KeyHash::of(if is_web { &*self.other_key } else { &*target });
            flags |= if is_web { HAS_TARGET | TARGET_IS_WEB } else { HAS_TARGET };
            if is_web && self.other_key != self.key {
                self.targeted.insert(key);
            }
            run.extend_from_slice(&key.0.to_le_bytes());
            put_field(run, target.as_bytes());
        }
        run[flags_at] = flags;
    }
}

fn put_field(bytes: &mut Vec<u8>, field: &[u8]) {
    bytes.extend_from_slice(&(field.len() as u32).to_le_bytes());
    bytes.extend_from_slice(field);
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(take(bytes)?) as usize;
    bytes.split_off(..length)
}

/// Some whole groups, in order of their keys. A group is a key and all its captures, in input order.
pub struct Batch(pub Vec<u8>);

impl Batch {
    /// Each group's key and captures.
    pub fn groups(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = Memento<'_>>)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (key, mut captures) = (take_field(&mut rest)?, take_field(&mut rest)?);
            Some((key, std::iter::from_fn(move || decode(&mut captures))))
        })
    }
}

fn decode<'a>(bytes: &mut &'a [u8]) -> Option<Memento<'a>> {
    let [flags] = take(bytes)?;
    let has = |flag| flags & flag != 0;
    let time = Moment(i64::from_le_bytes(take(bytes)?));
    let status = Some(u16::from_le_bytes(take(bytes)?)).filter(|&status| status != 0);
    let digest = if has(HAS_DIGEST) { Some(u64::from_le_bytes(take(bytes)?)) } else { None };
    let url = if has(HAS_URL) { take_field(bytes)? } else { b"" };
    let target = if has(HAS_TARGET) {
        let key = KeyHash(u64::from_le_bytes(take(bytes)?));
        Some(Target { key, url: take_field(bytes)?, is_web: has(TARGET_IS_WEB) })
    } else {
        None
    };
    Some(Memento { time, status, digest, revisit: has(REVISIT), url, target })
}

/// Cuts sorted records into batches.
pub struct Batches {
    sorted: Sorted,
    batch_bytes: usize,
    group_limit: usize,
    /// The batch in the making, the key of its last group, and where that group's captures start.
    open: Vec<u8>,
    key: Vec<u8>,
    captures_at: usize,
}

impl Batches {
    /// Batches and groups are sized so that every thread can work on one within `memory`.
    pub fn new(sorted: Sorted, memory: u64) -> Self {
        let batch_bytes = (memory as usize / 16 / rayon::current_num_threads()).min(16 << 20);
        let group_limit = (memory as usize / 12).clamp(1 << 20, 1 << 31);
        Self { sorted, batch_bytes, group_limit, open: Vec::new(), key: Vec::new(), captures_at: 0 }
    }

    /// The next batch, or `None` after the last.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while let Some(record) = self.sorted.next_record()? {
            let (key, rest) = record.split_at(memchr::memchr(0, record).unwrap_or_default());
            let mut full = None;
            if key != self.key {
                if self.open.len() >= self.batch_bytes {
                    full = Some(Batch(std::mem::take(&mut self.open)));
                }
                key.clone_into(&mut self.key);
                put_field(&mut self.open, key);
                put_field(&mut self.open, b"");
                self.captures_at = self.open.len();
            }
            self.open.extend_from_slice(&rest[1 + PLACE_BYTES..]);
            let length = self.open.len() - self.captures_at;
            ensure!(
                length <= self.group_limit,
                "{} has more mementos than fit in memory; raise --memory",
                String::from_utf8_lossy(key)
            );
            self.open[self.captures_at - 4..self.captures_at].copy_from_slice(&(length as u32).to_le_bytes());
            if full.is_some() {
                return Ok(full);
            }
        }
        Ok((!self.open.is_empty()).then(|| Batch(std::mem::take(&mut self.open))))
    }
}
