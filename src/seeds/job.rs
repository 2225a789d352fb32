//! The steps that make seeds, and what passes between them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::keys::Set;
use super::scatter::Scatter;
use super::tally::Tally;
use super::{Settings, gather, merge, read};
use crate::io::input::{self, Share};
use crate::io::jobs::{self, Shuffle, Step, Task};
use crate::io::progress::Monitor;

/// IRIs that may be in their host's sample, by host.
pub(super) const CANDIDATES: Shuffle = Shuffle { name: "candidates", weight: 0.8, lasting: false };
/// The lots of all other IRIs, by lot.
pub(super) const LOSING_LOTS: Shuffle = Shuffle { name: "losing-lots", weight: 0.2, lasting: true };
/// The lots of the head's candidates, by lot.
pub(super) const CANDIDATE_LOTS: Shuffle = Shuffle { name: "candidate-lots", weight: 0.1, lasting: true };
/// Hosts whose size is known.
pub(super) const COUNTED_HOSTS: Shuffle = Shuffle { name: "counted-hosts", weight: 0.2, lasting: false };
/// Hosts whose size is the sum of their [`COUNTS`].
pub(super) const OTHER_HOSTS: Shuffle = Shuffle { name: "other-hosts", weight: 0.1, lasting: true };
/// How many distinct lots of a host one thread found, by host.
pub(super) const COUNTS: Shuffle = Shuffle { name: "counts", weight: 0.1, lasting: true };

const TALLIES: &str = "tallies";
pub(super) const GATHERED: &str = "gathered";
pub(super) const MERGED: &str = "merged";

/// The files and settings of one run of `seeds`.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Sorted, so that the order of the arguments does not matter.
    pub(super) sets: Vec<String>,
    pub(super) sources: Vec<Source>,
    pub(super) settings: Settings,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub(super) set: Set,
    pub(super) path: PathBuf,
}

/// What a task of the gather step wrote.
#[derive(Serialize, Deserialize)]
pub(super) struct Gathered {
    /// Within the scratch folder.
    pub(super) folder: PathBuf,
    /// The sum of a hash of each row.
    pub(super) digest: u64,
}

/// What the merge step wrote. The first two fields are as in [`Gathered`].
#[derive(Serialize, Deserialize)]
pub(super) struct Merged {
    pub(super) folder: PathBuf,
    pub(super) digest: u64,
    pub(super) sets: Vec<merge::Totals>,
}

impl jobs::Job for Job {
    const STEPS: &'static [Step<Self>] = &[
        Step { name: "scatter", spread: true, run: Self::scatter },
        Step { name: "gather", spread: true, run: gather::run },
        Step { name: "count", spread: true, run: merge::count },
        Step { name: "merge", spread: false, run: merge::run },
    ];
}

impl Job {
    fn scatter(&self, task: &Task) -> Result<()> {
        let paths = self.sources.iter().map(|source| source.path.as_path()).collect_vec();
        let total = input::size(paths.iter().copied()).filter(|_| task.share == Share::ALL);
        let meter = Monitor::stderr().bytes("reading seeds", total).into_meter();
        let (candidates, lots) = (task.send(CANDIDATES)?, task.send(LOSING_LOTS)?);
        let scatter = Scatter::new(&self.settings, &candidates, &lots, task.memory / 4);
        let read = |portion: read::Portion| {
            let sink = scatter.sink(self.sources[portion.file()].set);
            portion.read(&self.settings, &meter, &sink, task.folder)?;
            Ok((portion.file(), sink.finish()))
        };
        let portions = read::portions(&paths, task.share, &self.settings)?;
        let tallies: Vec<(usize, Tally)> = portions.into_par_iter().with_max_len(1).map(read).collect::<Result<_>>()?;
        drop(scatter);
        task.deliver(CANDIDATES, candidates)?;
        task.deliver(LOSING_LOTS, lots)?;
        task.post(TALLIES, &tallies)
    }

    /// Warns of all that was skipped, fails if nothing was left, and returns the counts for the manifest.
    pub(super) fn report_skipped(&self, scratch: &Path) -> Result<Vec<Value>> {
        let mut tallies = vec![Tally::default(); self.sources.len()];
        for (file, tally) in jobs::notes::<Vec<(usize, Tally)>>(scratch, TALLIES)?.concat() {
            tallies[file].merge(&tally);
        }
        let has_any = tallies.iter().any(|tally| tally.kept > 0);
        let mut files = Vec::new();
        for (source, tally) in self.sources.iter().zip(tallies) {
            let name = input::name(&source.path);
            let is_empty = (has_any && tally.kept == 0).then(|| "no usable IRI".to_owned());
            tally
                .warnings()
                .chain(is_empty)
                .for_each(|warning| Monitor::stderr().note(format_args!("warning: {name}: {warning}")));
            let skipped: BTreeMap<_, _> =
                tally.skipped.iter().map(|(reason, skipped)| (reason, skipped.count)).collect();
            files.push(json!({
                "seed_set": self.sets[usize::from(source.set)], "file": name, "kept": tally.kept, "skipped": skipped,
            }));
        }
        ensure!(
            has_any,
            "no usable IRI in {}; seeds must start with http:// or https://{}",
            self.sources.iter().map(|source| input::name(&source.path)).join(", "),
            if self.settings.predicates.is_empty() { "" } else { ", and be objects of the --predicate" }
        );
        Ok(files)
    }
}
