//! The IRIs that documents link to and that have not been fetched.

use anyhow::{Context, Result};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::workspace::Frontier;
use crate::io::progress::Progress;
use crate::io::spill::{self, Buckets, DAMAGED, Spill, SpillWriter};
use crate::study::rows::{Hop, Link, Request};
use crate::study::table::{self, Row};
use crate::study::{Study, part_path};

/// Stands between the names of seed sets. No argument can hold it, so no name does.
pub const SEPARATOR: char = '\0';

/// A record is an IRI and one of these marks. A link goes on with its document's hash and a seed set.
/// Both marks sort before any byte of an IRI, so an IRI's records lie together, and `FETCHED` first.
const FETCHED: u8 = 0;
const LINKED: u8 = 1;

/// An IRI that waits to be fetched.
pub struct Candidate<'a> {
    pub iri: &'a str,
    /// How many distinct documents link to it.
    pub documents: u64,
    /// The seed sets whose documents those are, in order and joined by [`SEPARATOR`].
    pub sets: &'a str,
}

/// Links and fetched IRIs, grouped by IRI.
pub struct Candidates(Buckets);

impl Candidates {
    /// Takes the links of the rounds before `round`, less what was fetched up to the round `fetched_by`.
    pub fn find(frontier: &Frontier, round: i32, fetched_by: i32) -> Result<Self> {
        let study = frontier.study;
        let spill = Spill::new(frontier.folder, frontier.memory / 3);
        let progress = frontier.monitor.items("reading links", "links", Some(study.count(Link::LAYOUT.name)?));
        study.commits()?.par_iter().try_for_each(|commit| spill_links(study, commit, round, &spill, &progress))?;
        study.par_batches::<Request>(|batch| {
            let mut writer = spill.writer();
            batch.rows().filter(|row| row.depth <= fetched_by).try_for_each(|row| fetched(&mut writer, &row.iri))
        })?;
        study.par_batches::<Hop>(|batch| {
            let mut writer = spill.writer();
            let mut others = batch.rows().filter(|row| row.depth <= fetched_by && row.iri.as_ref() != Some(&row.url));
            others.try_for_each(|row| fetched(&mut writer, &row.url))
        })?;
        spill.finish().map(Self)
    }

    /// Calls `each` on all cores with every candidate, and returns the threads' states.
    pub fn par_visit<S: Send>(
        self,
        frontier: &Frontier,
        init: impl Fn() -> S + Sync,
        each: impl Fn(&mut S, Candidate) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let progress = frontier.monitor.bytes("counting links", Some(self.0.bytes()));
        self.0.par_visit(init, |state, bucket| {
            progress.add(bucket.bytes() as u64);
            let mut count = LinkCount::default();
            bucket.in_order(frontier.folder, frontier.memory / 8, |record| {
                let (iri, rest) = record.split_at(memchr::memchr2(FETCHED, LINKED, record).context(DAMAGED)?);
                if iri != count.iri {
                    count.candidate()?.map(|candidate| each(state, candidate)).transpose()?;
                    count.start(iri, rest == [FETCHED]);
                }
                rest[1..].split_first_chunk().map_or(Ok(()), |(document, set)| count.count(*document, set))
            })?;
            count.candidate()?.map_or(Ok(()), |candidate| each(state, candidate))
        })
    }
}

fn fetched(writer: &mut SpillWriter, iri: &str) -> Result<()> {
    writer.push_parts(spill::hash(iri.as_bytes()), &[iri.as_bytes(), &[FETCHED]])
}

/// An IRI's links are in the same commit as its requests, which name its seed sets.
fn spill_links(study: &Study, commit: &str, round: i32, spill: &Spill, progress: &Progress) -> Result<()> {
    let Some(links) = study.part(Link::LAYOUT.name, commit)? else { return Ok(()) };
    let mut sets = HashMap::<String, Vec<String>>::default();
    for batch in table::read::<Request>(&part_path(study.path(), Request::LAYOUT.name, commit))? {
        for row in batch?.rows().filter(|row| row.depth < round && row.triples.is_some()) {
            sets.entry(row.iri.into()).or_default().push(row.seed_set.into());
        }
    }
    if sets.is_empty() {
        return Ok(());
    }
    table::read::<Link>(&links)?.par_bridge().try_for_each(|batch| {
        let batch = batch?;
        let mut writer = spill.writer();
        progress.add(batch.rows().len() as u64);
        for link in batch.rows() {
            let target = link.target.as_bytes();
            let document = spill::hash(link.url.as_bytes()).to_be_bytes();
            for set in sets.get(link.iri.as_ref()).into_iter().flatten() {
                writer.push_parts(spill::hash(target), &[target, &[LINKED], &document, set.as_bytes()])?;
            }
        }
        Ok(())
    })
}

/// What one IRI's records add up to.
#[derive(Default)]
struct LinkCount {
    iri: Vec<u8>,
    is_fetched: bool,
    documents: u64,
    latest_document: Option<[u8; 8]>,
    sets: String,
}

impl LinkCount {
    fn start(&mut self, iri: &[u8], is_fetched: bool) {
        iri.clone_into(&mut self.iri);
        self.sets.clear();
        self.is_fetched = is_fetched;
        self.documents = 0;
        self.latest_document = None;
    }

    fn count(&mut self, document: [u8; 8], set: &[u8]) -> Result<()> {
        self.documents += u64::from(self.latest_document.replace(document) != Some(document));
        let set = str::from_utf8(set)?;
        if self.sets.is_empty() {
            self.sets.push_str(set);
        } else if !self.sets.split(SEPARATOR).contains(&set) {
            self.sets = self.sets.split(SEPARATOR).chain([set]).sorted().join(SEPARATOR.encode_utf8(&mut [0]));
        }
        Ok(())
    }

    fn candidate(&self) -> Result<Option<Candidate<'_>>> {
        let iri = str::from_utf8(&self.iri)?;
        let documents = self.documents;
        Ok((documents > 0 && !self.is_fetched).then_some(Candidate { iri, documents, sets: &self.sets }))
    }
}
