//! Holds a finished crawl to the simulation's truth, and any crawl to "each IRI exactly once".

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::io;

use anyhow::Result;
use flate2::read::MultiGzDecoder;
use foldhash::quality::FixedState;

use super::{Truth, World};
use crate::io::output;
use crate::study::Study;
use crate::study::rows::{Exception, Hop, Parse, Request, Seed};

/// With the default `--max-failures` of 50, this many IRIs fail before a host is given up.
const FAILURES_BEFORE_GIVING_UP: usize = 51;
const EXAMPLES: usize = 10;

/// What an audit found.
#[derive(Debug, Default)]
pub struct Audit {
    /// The number of `requests` rows that were looked at.
    pub rows: u64,
    /// The number of faults.
    pub faults: u64,
    /// The first few, in words.
    pub examples: Vec<String>,
}

impl Audit {
    /// Compares each seed's `requests` rows with what the world knows.
    pub fn outcomes(study: &Study, world: &World) -> Result<Self> {
        let mut audit = Self::default();
        let mut worn: HashMap<String, (HashSet<u64>, bool)> = HashMap::new();
        study.for_each::<Request>(|row| {
            if row.depth > 0 {
                return Ok(());
            }
            audit.rows += 1;
            let Some(mut truth) = world.truth(&row.iri) else {
                audit.fault(format!("{} is not of this web", row.iri));
                return Ok(());
            };
            let failure: Option<&str> = row.failure.map(Into::into);
            if truth.wears_out {
                let (failed, given_up) = worn.entry(row.host.to_string()).or_default();
                if failure == Some("too_many_failures") {
                    (truth, *given_up) = (Truth::skipped("too_many_failures"), true);
                } else {
                    failed.insert(digest(&row.iri));
                }
            }
            let (format, rule) = (row.rdf_format.as_deref(), row.cdiri_rule.as_deref());
            let found = (row.outcome.into(), row.status, failure, format, row.triples, row.cdiri.as_deref(), rule);
            let Truth { outcome, status, failure, rdf_format, triples, cdiri, cdiri_rule, .. } = truth;
            let wanted = (outcome, status, failure, rdf_format, triples, cdiri.as_deref(), cdiri_rule);
            if found != wanted {
                audit.fault(format!("{} is {found:?}, not {wanted:?}", row.iri));
            }
            Ok(())
        })?;
        for (host, (failed, given_up)) in worn {
            let (failed, limit) = (failed.len(), FAILURES_BEFORE_GIVING_UP);
            if failed > limit || (given_up && failed < limit) {
                audit.fault(format!("{host} failed {failed} times; it is to be given up after {limit}"));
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
        let (mut parsed, mut failed, mut asked) = (HashSet::new(), HashSet::new(), HashSet::new());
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
