//! Shortens the IRIs that are spilled. Most of an entity's IRI is a prefix that many share, such as
//! `http://dbpedia.org/resource/`, so a code of two bytes stands for it.
//!
//! Each task of the first step learns the frequent prefixes of its input, and gives them codes from a range of its own.
//! Later steps merge what all tasks learned. No result depends on which prefixes have a code.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::io::jobs::{self, Task};
use crate::io::spill::{self, record};

/// The note in which a task posts its prefixes.
const PREFIXES: &str = "prefixes";
/// The most prefixes that a task learns. A table of this size stays in the cache.
const MOST_PREFIXES: usize = 1024;
/// One in this many IRIs with an unknown prefix is counted. It is odd, so that subjects and objects both are.
const SAMPLE_EVERY: usize = 13;
/// A prefix is learned when it is counted this often in one batch.
const LEARNED_AT: u32 = 3;

type Code = u16;
const NO_PREFIX: Code = 0;

record! {
    /// An IRI as the code of its prefix, and what follows that.
    #[derive(Clone, Copy)]
    pub struct ShortIri<'a> {
        code: Code,
        rest: &'a [u8],
    }
}

#[derive(Clone, Default)]
struct Codes(HashMap<Box<[u8]>, Code>);

impl Codes {
    #[inline]
    fn shorten<'a>(&self, iri: &'a [u8]) -> ShortIri<'a> {
        let (prefix, rest) = split(iri);
        match self.0.get(prefix) {
            Some(&code) => ShortIri { code, rest },
            None => ShortIri { code: NO_PREFIX, rest: iri },
        }
    }
}

/// Splits an IRI after its last `/` or `#`.
#[inline]
fn split(iri: &[u8]) -> (&[u8], &[u8]) {
    iri.split_at(memchr::memrchr2(b'/', b'#', iri).map_or(0, |at| at + 1))
}

/// The prefixes that one task has learned so far.
pub struct PrefixLearner {
    first_code: usize,
    limit: usize,
    /// A batch works with the codes as they were at its start, and so takes no lock for each IRI.
    codes: Mutex<Arc<Codes>>,
}

impl PrefixLearner {
    pub fn new(task: &Task) -> Self {
        let limit = MOST_PREFIXES.min(usize::from(Code::MAX) / task.share.count());
        Self { first_code: 1 + task.share.index() * limit, limit, codes: Mutex::default() }
    }

    /// Starts a batch of IRIs.
    pub fn shortener(&self) -> Shortener<'_> {
        Shortener { learner: self, codes: self.codes.lock().clone(), misses: 0, sample: HashMap::new() }
    }

    /// Leaves the prefixes for [`Prefixes::read`].
    pub fn post(self, task: &Task) -> Result<()> {
        let codes = self.codes.into_inner();
        let prefixes = codes.0.iter().map(|(prefix, code)| Ok((code, str::from_utf8(prefix)?)));
        task.post(PREFIXES, &prefixes.collect::<Result<Vec<_>>>()?)
    }
}

/// Shortens the IRIs of one batch. When it is dropped, its learner gets the prefixes that were often missing.
pub struct Shortener<'a> {
    learner: &'a PrefixLearner,
    codes: Arc<Codes>,
    misses: usize,
    sample: HashMap<Box<[u8]>, u32>,
}

impl Shortener<'_> {
    #[inline]
    pub fn shorten<'a>(&mut self, iri: &'a str) -> ShortIri<'a> {
        let short = self.codes.shorten(iri.as_bytes());
        if short.code == NO_PREFIX && self.codes.0.len() < self.learner.limit {
            self.misses += 1;
            if self.misses.is_multiple_of(SAMPLE_EVERY) {
                *self.sample.entry(split(iri.as_bytes()).0.into()).or_default() += 1;
            }
        }
        short
    }
}

impl Drop for Shortener<'_> {
    fn drop(&mut self) {
        for (prefix, _) in self.sample.drain().filter(|&(_, count)| count >= LEARNED_AT) {
            let mut codes = self.learner.codes.lock();
            if codes.0.len() < self.learner.limit && !codes.0.contains_key(&prefix) {
                let code = (self.learner.first_code + codes.0.len()) as Code;
                Arc::make_mut(&mut codes).0.insert(prefix, code);
            }
        }
    }
}

/// The prefixes of all tasks.
pub struct Prefixes {
    /// One code for each prefix, even if several tasks learned it.
    codes: Codes,
    /// For every code that a task gave out: its prefix's one code, and the prefix.
    by_code: Vec<(Code, String)>,
}

impl Prefixes {
    /// Merges what the tasks posted in the job's scratch folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut codes = Codes::default();
        let mut by_code = vec![(NO_PREFIX, String::new())];
        for (code, prefix) in jobs::notes::<Vec<(Code, String)>>(folder, PREFIXES)?.into_iter().flatten() {
            by_code.resize(by_code.len().max(usize::from(code) + 1), Default::default());
            by_code[usize::from(code)] = (*codes.0.entry(prefix.as_bytes().into()).or_insert(code), prefix);
        }
        Ok(Self { codes, by_code })
    }

    #[inline]
    pub fn shorten<'a>(&self, iri: &'a [u8]) -> ShortIri<'a> {
        self.codes.shorten(iri)
    }

    /// The one short form of an IRI, whichever task shortened it and whatever that had learned by then.
    #[inline]
    pub fn canonical<'a>(&self, iri: ShortIri<'a>) -> ShortIri<'a> {
        match iri.code {
            NO_PREFIX => self.shorten(iri.rest),
            code => ShortIri { code: self.by_code[usize::from(code)].0, ..iri },
        }
    }

    /// Replaces the text in `buffer` with the whole IRI.
    #[inline]
    pub fn expand<'a>(&self, iri: ShortIri, buffer: &'a mut String) -> Result<&'a str> {
        buffer.clear();
        buffer.push_str(&self.by_code[usize::from(iri.code)].1);
        buffer.push_str(spill::text(iri.rest).context(spill::DAMAGED)?);
        Ok(buffer)
    }
}
