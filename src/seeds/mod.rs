//! Turns files of IRIs into a study's `domains`, `seeds` and `origins`.
//!
//! There are five [steps](crate::io::jobs), and no task of any of them needs all IRIs of a large host:
//!
//! 1. *Scatter* reads a share of the input. An IRI goes to its host's bucket, unless the task has
//!    seen enough of that host to know that it will not be drawn. Then only its hash is kept.
//! 2. *Gather* draws the samples of a share of the hosts, and writes their `seeds`.
//! 3. *Origins* writes the input records of the IRIs that were drawn.
//! 4. *Count* counts a share of the head's distinct hashes.
//! 5. *Merge* ranks the hosts and writes `domains`.

mod counts;
mod fields;
mod gather;
mod job;
mod keys;
mod merge;
mod origins;
mod prefilter;
mod publish;
mod scatter;
mod steps;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::formats::lists::ListFile;
pub use crate::formats::lists::{seed_iri, split_iris};
use crate::io::jobs::{Local, Runner};
use crate::io::progress::Monitor;
use crate::io::{input, output};
use crate::study::Study;
pub use crate::study::ranking::DEFAULT_CAP;
use job::SeedSource;
pub use job::{SeedJob, Settings};
pub use publish::Seeded;

/// Makes the study `target` from files and the names of their seed sets, in about `memory` bytes.
/// A study that already has the same seeds is left as it is, and one with others is refused.
pub fn run(
    files: &[(String, PathBuf)],
    target: &Path,
    settings: &Settings,
    memory: u64,
    monitor: &Monitor,
) -> Result<Seeded> {
    run_on(files, target, settings, &Local { memory }, monitor)
}

/// As [`run`], with the steps run by `runner`.
pub fn run_on(
    files: &[(String, PathBuf)],
    target: &Path,
    settings: &Settings,
    runner: &impl Runner,
    monitor: &Monitor,
) -> Result<Seeded> {
    let mut job = SeedJob {
        sets: files.iter().map(|(set, _)| set.clone()).sorted().dedup().collect(),
        sources: Vec::new(),
        files: Vec::new(),
        source_of_file: Vec::new(),
        settings: settings.clone(),
    };
    for (set, path) in files {
        let set = job.sets.partition_point(|name| name < set).try_into().ok();
        let set = set.context("there are more than 65,536 seed sets, which is the limit")?;
        job.files.extend(ListFile::expand(path, settings.column.as_deref())?);
        job.source_of_file.resize(job.files.len(), job.sources.len());
        job.sources.push(SeedSource { set, path: path.clone() });
    }
    input::check(job.files.iter().map(|file| &file.path))?;
    if Study::exists(target) {
        Study::open(target)?;
    } else {
        output::ensure_free(target)?;
    }
    let scratch = runner.run(&job, target, monitor)?;
    publish::publish(&job, scratch.path(), target, monitor)
}
