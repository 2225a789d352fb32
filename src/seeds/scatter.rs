//! The first step: normalises IRIs and sends them to their host's bucket, or only to be counted.

use std::collections::BTreeMap;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::Settings;
use super::keys::{HostKey, Set, lot};
use super::sieve::{Sieve, Verdict};
use super::tally::{Skipped, Tally};
use crate::io::spill::{Spill, SpillWriter};
use crate::io::texts::Texts;
use crate::iri::{self, Invalid};

/// Where all threads put the IRIs of all files.
pub(super) struct Scatter<'a> {
    settings: &'a Settings,
    candidates: &'a Spill,
    lots: &'a Spill,
    sieve_memory: u64,
    idle: Mutex<Vec<Sieve>>,
}

impl<'a> Scatter<'a> {
    /// `memory` is for the sieves of all threads.
    pub(super) fn new(settings: &'a Settings, candidates: &'a Spill, lots: &'a Spill, memory: u64) -> Self {
        let sieve_memory = memory / rayon::current_num_threads() as u64;
        Self { settings, candidates, lots, sieve_memory, idle: Mutex::default() }
    }

    pub(super) fn sink(&'a self, set: Set) -> Sink<'a> {
        Sink { scatter: self, set, tally: Mutex::default() }
    }
}

/// Where all threads put the IRIs of one file.
pub(super) struct Sink<'a> {
    scatter: &'a Scatter<'a>,
    set: Set,
    tally: Mutex<Tally>,
}

impl Sink<'_> {
    /// Lets `fill` add some thousands of IRIs.
    pub(super) fn batch(&self, fill: impl FnOnce(&mut Feeder<'_>)) -> Result<()> {
        let Scatter { settings, candidates, lots, sieve_memory, idle } = self.scatter;
        let sieve = idle.lock().pop();
        let mut feeder = Feeder {
            set: self.set,
            random_seed: settings.random_seed,
            sieve: sieve.unwrap_or_else(|| Sieve::new(settings.cap, *sieve_memory)),
            candidates: candidates.writer(),
            lots: lots.writer(),
            buffer: String::new(),
            kept: 0,
            skipped: BTreeMap::new(),
            outcome: Ok(()),
        };
        fill(&mut feeder);
        idle.lock().push(feeder.sieve);
        let mut tally = self.tally.lock();
        tally.kept += feeder.kept;
        for (reason, skipped) in &feeder.skipped {
            tally.skip(reason.map_or_else(|| "not UTF-8".to_owned(), |invalid| invalid.to_string()), skipped);
        }
        feeder.outcome
    }

    /// For formats that one thread must read: `read` fills batches until it leaves one empty, and
    /// `add` takes their texts on all threads.
    pub(super) fn pump(
        &self,
        mut read: impl FnMut(&mut Texts) -> Result<()> + Send,
        add: fn(&mut Feeder<'_>, &[u8]),
    ) -> Result<()> {
        let mut has_failed = false;
        let batches = std::iter::from_fn(|| {
            let mut texts = Texts::default();
            let outcome = if has_failed { Ok(()) } else { read(&mut texts) };
            has_failed |= outcome.is_err();
            (outcome.is_err() || texts.len() > 0).then(|| outcome.map(|()| texts))
        });
        batches.par_bridge().try_for_each(|texts| {
            let texts = texts?;
            self.batch(|feeder| texts.iter().for_each(|text| add(feeder, text)))
        })
    }

    /// Counts parts of the file that could not be read.
    pub(super) fn skip(&self, reason: &str, count: u64) {
        let mut skipped = Skipped::default();
        skipped.add(count, None);
        self.tally.lock().skip(reason.to_owned(), &skipped);
    }

    pub(super) fn finish(self) -> Tally {
        self.tally.into_inner()
    }
}

/// One thread's way into a [`Sink`].
pub(super) struct Feeder<'a> {
    set: Set,
    random_seed: u64,
    sieve: Sieve,
    candidates: SpillWriter<'a>,
    lots: SpillWriter<'a>,
    buffer: String,
    kept: u64,
    /// `None` is for text that is not UTF-8.
    skipped: BTreeMap<Option<Invalid>, Skipped>,
    /// A failure to write, which ends the batch.
    outcome: Result<()>,
}

impl Feeder<'_> {
    /// Adds an IRI, or counts why it is none.
    #[inline]
    pub(super) fn add(&mut self, text: &str) {
        let normal = match iri::normalize_into(text, &mut self.buffer) {
            Ok(normal) => normal,
            Err(invalid) => return self.skipped.entry(Some(invalid)).or_default().add(1, Some(text)),
        };
        self.kept += 1;
        let (host, lot) = (HostKey::new(self.set, iri::host(normal)), lot(normal, self.random_seed));
        let outcome = match self.sieve.judge(host, lot) {
            Verdict::Repeat => Ok(()),
            Verdict::Loser => host.count(lot, &mut self.lots),
            Verdict::Candidate => {
                self.candidates.push_parts(host.bucket_hash(), &[&self.set.to_le_bytes(), normal.as_bytes()])
            }
        };
        if outcome.is_err() {
            self.outcome = outcome;
        }
    }

    /// The text of `bytes`. If they are not UTF-8, they are counted as skipped.
    #[inline]
    pub(super) fn text<'b>(&mut self, bytes: &'b [u8]) -> Option<&'b str> {
        let text = simdutf8::basic::from_utf8(bytes).ok();
        if text.is_none() {
            self.skipped.entry(None).or_default().add(1, Some(&String::from_utf8_lossy(bytes)));
        }
        text
    }
}
