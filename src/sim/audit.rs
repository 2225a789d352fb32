//! Holds a finished crawl to the simulation's truth, and any crawl to "each IRI exactly once".

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::io;

use anyhow::Result;
use flate2::read::MultiGzDecoder;
use foldhash::quality::FixedState;

use super::world::{CutOff, Truth, World};
use crate::io::output;
use crate::iri;
use crate::study::Study;
use crate::study::rows::{Exception, Hop, Parse, Request, Seed};

const EXAMPLES: usize = 20;

/// What an audit found.
#[derive(Debug, Default)]
pub struct Audit {
    /// The number of `requests` rows that were looked at.
    pub rows: u64,
    /// The number of faults.
    pub faults: u64,
    /// A few of them, in words. Wrong outcomes have one example for each kind.
    pub examples: Vec<String>,
}

/// What became of the IRIs under one [`CutOff`].
struct CutOffCount {
    rule: CutOff,
    asked: HashSet<u64>,
    some_were_skipped: bool,
}

impl Audit {
    /// Compares each seed's `requests` rows with what the world knows.
    pub fn outcomes(study: &Study, world: &World) -> Result<Self> {
        let mut audit = Self::default();
        let mut cut_offs: HashMap<String, CutOffCount> = HashMap::new();
        let mut wrong_kinds = BTreeMap::new();
        study.for_each::<Request>(|row| {
            if row.depth > 0 {
                return Ok(());
            }
            audit.rows += 1;
            let Some(mut truth) = world.truth(&row.iri) else {
                audit.fault(format!("{} is not of this web", row.iri));
                return Ok(());
            };
            let failure: Option<&'static str> = row.failure.map(Into::into);
            if let Some(rule) = truth.cut_off.take() {
                let skip = rule.skips.iter().copied().find(|skip| failure == Some(skip));
                let count = cut_offs.entry(rule.subject.clone());
                let count = count.or_insert(CutOffCount { rule, asked: HashSet::new(), some_were_skipped: false });
                if let Some(skip) = skip {
                    truth = Truth::skipped(skip);
                    count.some_were_skipped = true;
                } else {
                    count.asked.insert(digest(&row.iri));
                }
            }
            let found = (
                (<&'static str>::from(row.outcome), row.status, failure),
                (row.rdf_format.as_deref(), row.triples, row.cdiri.as_deref(), row.cdiri_rule.as_deref()),
                (<&'static str>::from(row.verdict), row.replacement.as_deref().map(iri::key)),
            );
            let wanted = (
                (truth.outcome, truth.status, truth.failure),
                (truth.rdf_format, truth.triples, truth.cdiri.as_deref(), truth.cdiri_rule),
                (truth.verdict, truth.replacement.as_deref().map(iri::key)),
            );
            if found != wanted {
                let kind = [(found.0, found.2.0), (wanted.0, wanted.2.0)];
                let describe = || (0, format!("{} is {found:?}, not {wanted:?}", row.iri));
                wrong_kinds.entry(kind).or_insert_with(describe).0 += 1;
            }
            Ok(())
        })?;
        for (count, example) in wrong_kinds.into_values() {
            audit.fault(format!("{count} like this: {example}"));
            audit.faults += count - 1;
        }
        for (subject, CutOffCount { rule, asked, some_were_skipped }) in cut_offs {
            let asked = asked.len();
            let due = *rule.asked.start();
            if asked > *rule.asked.end() || (some_were_skipped && asked < due) {
                audit.fault(format!("{subject} was asked for {asked} IRIs; it is to be given up after {due}"));
            }
        }
        Ok(audit)
    }

    /// Checks that the logs hold each seed once and agree with each other, and that no WARC record is torn.
    pub fn bookkeeping(study: &Study) -> Result<Self> {
        let mut audit = Self::default();
        let mut due = HashSet::new();
        study.for_each::<Seed>(|seed| {
            due.insert(digest((&seed.seed_set, &seed.iri)));
            Ok(())
        })?;
        let mut parsed = HashSet::new();
        let mut failed = HashSet::new();
        let mut asked = HashSet::new();
        study.for_each::<Request>(|row| {
            audit.rows += 1;
            if row.depth == 0 && !due.remove(&digest((&row.seed_set, &row.iri))) {
                audit.fault(format!("{} is in requests once too often", row.iri));
            }
            parsed.extend(row.triples.map(|_| digest(&row.iri)));
            failed.extend(row.failure.map(|failure| digest((&row.iri, failure))));
            asked.extend(row.status.map(|_| digest(&row.iri)));
            Ok(())
        })?;
        study.for_each::<Parse>(|row| {
            if !parsed.remove(&digest(&row.iri)) {
                audit.fault(format!("{} is in parses once too often", row.iri));
            }
            Ok(())
        })?;
        let mut met = HashSet::new();
        study.for_each::<Exception>(|row| {
            failed.remove(&digest((&row.iri, row.failure)));
            if !met.insert(digest((&row.iri, &row.url, row.failure))) {
                audit.fault(format!("{} has {} twice in exceptions", row.iri, row.failure));
            }
            Ok(())
        })?;

        let mut warc_bytes = HashMap::new();
        for path in output::files(&study.warc_path(""), ".warc.gz")? {
            let file = File::open(&path)?;
            warc_bytes.insert(path.clone(), file.metadata()?.len());
            if let Err(error) = io::copy(&mut MultiGzDecoder::new(file), &mut io::sink()) {
                audit.fault(format!("{} is torn: {error}", path.display()));
            }
        }
        let mut steps = HashSet::new();
        study.for_each::<Hop>(|row| {
            if let Some(iri) = &row.iri {
                asked.remove(&digest(iri));
                if !steps.insert(digest((iri, row.step))) {
                    audit.fault(format!("{iri} has step {} twice in hops", row.step));
                }
            }
            if let (Some(file), Some(offset)) = (&row.warc_file, row.warc_offset)
                && warc_bytes.get(&study.warc_path(file)).is_none_or(|bytes| *bytes <= offset as u64)
            {
                audit.fault(format!("the response from {} is not in {file}", row.url));
            }
            Ok(())
        })?;

        for (table, missing) in [("requests", due), ("parses", parsed), ("exceptions", failed), ("hops", asked)] {
            if !missing.is_empty() {
                audit.fault(format!("{table} lacks {} IRIs", missing.len()));
            }
        }
        Ok(audit)
    }

    /// An error that lists the first faults, if there are any.
    pub fn ensure_clean(&self) -> Result<()> {
        let Self { rows, faults, examples } = self;
        anyhow::ensure!(*faults == 0, "{faults} faults in {rows} rows:\n{}", examples.join("\n"));
        Ok(())
    }

    fn fault(&mut self, description: String) {
        self.faults += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push(description);
        }
    }
}

/// Stands for a key, so that millions of rows fit in memory.
fn digest(key: impl Hash) -> u64 {
    FixedState::default().hash_one(key)
}
