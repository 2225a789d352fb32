//! Turns files of IRIs into a study's `domains` and `seeds`.
//!
//! There are four [steps](crate::io::jobs), and no task of any of them needs all IRIs of a large host:
//!
//! 1. *Scatter* reads a share of the input. An IRI goes to its host's bucket, unless the task has
//!    seen enough of that host to know that it will not be drawn. Then only its lot is kept.
//! 2. *Gather* draws the samples of a share of the hosts, and writes their `seeds`.
//! 3. *Count* counts a share of the head's distinct lots.
//! 4. *Merge* ranks the hosts and writes `domains`.

mod gather;
mod job;
mod keys;
mod merge;
mod read;
mod scatter;
mod sieve;
mod tally;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::io::input;
use crate::io::jobs;
use crate::io::output::{self, Scratch};
pub use crate::study::ranking::DEFAULT_CAP;
use crate::study::ranking::{HostSize, Ranking, RankingWriter, partition};
use crate::study::rows::{Domain, Seed};
use crate::study::table::Row;
use crate::study::{Draft, Manifest, Study};
pub use job::Job;
use job::{GATHERED, Gathered, MERGED, Merged, Source};
pub use read::entry;

/// All that shapes the seeds, besides the files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The most IRIs to take from one host.
    pub cap: u64,
    /// Chooses the sample.
    pub random_seed: u64,
    /// The name or number, from 1, of a table's column of IRIs.
    pub column: Option<String>,
    /// If there are any, RDF gives only the objects of these.
    pub predicates: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cap: DEFAULT_CAP, random_seed: 0, column: None, predicates: Vec::new() }
    }
}

/// Makes the study `target` from files and the names of their seed sets, in about `memory` bytes.
/// A study that already has the same seeds is left as it is, and one with others is refused.
pub fn run(files: &[(String, PathBuf)], target: &Path, settings: &Settings, memory: u64) -> Result<Seeded> {
    let seeding = Seeding::begin(files, target, settings)?;
    jobs::run_here(seeding.job(), seeding.scratch(), memory, &crate::io::progress::Monitor::stderr())?;
    seeding.publish()
}

/// A study whose seeds are being made, here or on a cluster.
pub struct Seeding {
    job: Job,
    target: PathBuf,
    scratch: Scratch,
}

impl Seeding {
    /// Checks all that can be checked before the work.
    pub fn begin(files: &[(String, PathBuf)], target: &Path, settings: &Settings) -> Result<Self> {
        let sets = files.iter().map(|(set, _)| set.clone()).sorted().dedup().collect_vec();
        let source = |(set, path): &(String, PathBuf)| -> Result<Source> {
            let set = sets.partition_point(|name| name < set).try_into().ok();
            Ok(Source {
                set: set.context("there are more than 65,536 seed sets, which is the limit")?,
                path: path.clone(),
            })
        };
        let sources: Vec<_> = files.iter().map(source).try_collect()?;
        input::check(files.iter().map(|(_, path)| path))?;
        if Study::exists(target) {
            Study::open(target)?;
        } else {
            output::ensure_free(target)?;
        }
        // Parts are moved from here into the study, which a link may put on another disk.
        let scratch = Scratch::beside(&target.canonicalize().unwrap_or_else(|_| target.to_owned()))?;
        Ok(Self { job: Job { sets, sources, settings: settings.clone() }, target: target.to_owned(), scratch })
    }

    /// The steps to run.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The folder to run them in.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Puts what the steps made in place.
    pub fn publish(self) -> Result<Seeded> {
        let tallies = self.job.report_skipped(self.scratch())?;
        let gathered: Vec<Gathered> = jobs::notes(self.scratch(), GATHERED)?;
        let merged: Merged = jobs::note(self.scratch(), MERGED)?;
        let rows = gathered.iter().fold(merged.digest, |sum, task| sum.wrapping_add(task.digest));
        let identity = serde_json::to_vec(&(&self.job.sets, self.job.settings.cap, rows))?;
        let digest = Some(format!("{:016x}", crate::io::spill::hash(&identity)));
        let study = if Study::exists(&self.target) {
            let study = Study::open(&self.target)?;
            let flags = study
                .manifest
                .get::<Settings>("seeds")?
                .map(|made| format!(" (--cap {} --random-seed {})", made.cap, made.random_seed));
            ensure!(
                study.manifest.seeds_digest == digest,
                "{} holds other seeds. To go on with it, give the same files and flags{}, or run `ldhealth crawl` on it; otherwise name a new folder",
                self.target.display(),
                flags.unwrap_or_default()
            );
            study
        } else {
            let draft = Draft::new(&self.target)?;
            let [seeds, domains] = [Seed::LAYOUT.name, Domain::LAYOUT.name];
            let folders = gathered.iter().map(|task| self.scratch().join(&task.folder)).collect_vec();
            jobs::gather_parts(folders.iter().map(PathBuf::as_path), &draft.path().join(seeds))?;
            output::rename(&self.scratch().join(&merged.folder).join(domains), &draft.path().join(domains))?;
            let mut manifest = Manifest { seeds_digest: digest, ..Manifest::default() };
            manifest.set("seeds", &self.job.settings)?;
            manifest.set("seed_files", &tallies)?;
            draft.commit(&manifest)?
        };
        Ok(Seeded { study, sets: self.job.sets.into_iter().zip(merged.sets).collect() })
    }
}

/// A study with seeds. It shows as one line for each seed set.
pub struct Seeded {
    /// The study.
    pub study: Study,
    sets: Vec<(String, merge::Totals)>,
}

impl fmt::Display for Seeded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sets.iter().try_for_each(|(name, totals)| writeln!(formatter, "{}: {totals}", output::printable(name)))
    }
}
