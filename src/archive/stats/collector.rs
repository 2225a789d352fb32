//! Gathers captures from any source, and sorts them by key within a memory budget.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::runs::{RunWriter, TargetFilter};
use super::timeline::KeyHash;
use crate::archive::surt;
use crate::formats::capture::Capture;
use crate::io::spill::Sorter;
use crate::iri::Iri;

/// The captures so far.
pub struct Collector {
    pub sorter: Sorter,
    pub targeted: TargetFilter,
    /// The IRIs to measure, by key; all if there are none.
    pub wanted: HashMap<Vec<u8>, Iri>,
    /// The keys of which a running archive has no capture.
    pub absent: HashSet<KeyHash>,
}

impl Collector {
    /// Temporary data goes into `folder`.
    pub fn new(iris: &[Iri], folder: &Path, memory: u64) -> Result<Self> {
        let sorter = Sorter::new(folder, memory / 2);
        let targeted = TargetFilter::new((memory / 32).min(16 << 20));
        let mut wanted = HashMap::default();
        for iri in iris {
            let key = surt::key_of(iri);
            RunWriter::new(sorter.writer(), &targeted, 0).push_key(&key)?;
            wanted.insert(key.into_bytes(), iri.clone());
        }
        Ok(Self { sorter, targeted, wanted, absent: HashSet::default() })
    }

    /// A writer for one thread, and for the input with this number.
    pub fn writer(&self, input: usize) -> RunWriter<'_> {
        RunWriter::new(self.sorter.writer(), &self.targeted, input)
    }

    /// Adds a whole listing, and returns how many of its captures are of http or https URLs.
    pub fn add(&self, input: usize, captures: &[Capture]) -> Result<u64> {
        let mut runs = self.writer(input);
        let added = captures.iter().zip(1..).map(|(capture, line)| runs.push(capture, line).map(u64::from));
        let added = added.sum::<Result<u64>>()?;
        runs.flush().map(|()| added)
    }

    /// Adds what a running archive listed, by key. An IRI that it gave no listing for is not measured.
    pub fn add_listings(&mut self, listings: &BTreeMap<String, Vec<Capture>>) -> Result<()> {
        self.wanted.retain(|_, iri| listings.contains_key(&surt::key_of(iri)));
        for (key, captures) in listings {
            if self.add(0, captures)? == 0 {
                self.absent.insert(KeyHash::of(key));
            }
        }
        Ok(())
    }
}
