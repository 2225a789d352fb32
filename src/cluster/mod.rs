//! Runs stages on Apache Spark, over a file system that all nodes share.
//!
//! Spark only places and retries tasks. Each task starts this binary on one share of one step, which
//! is the code that a single machine runs on the whole.

mod crawl;
mod query;
mod submit;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::io::input::{self, Share};
use crate::io::jobs::{self, Job, Runner};
use crate::io::output;
use crate::io::progress::Monitor;
use crate::io::spill::BUCKETS;
use crate::{fusion, identity, reparse, seeds};
pub(crate) use crawl::crawl_shard;
pub use submit::Spark;
use submit::{Stage, Submission, path_text};

const JOB_FILE: &str = "job.json";

/// The stages that are lists of steps.
#[derive(Clone, Copy, Debug, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum JobKind {
    /// [`seeds::SeedJob`].
    Seeds,
    /// [`reparse::Reparsing`].
    Reparse,
    /// [`identity::Clustering`].
    Identity,
    /// [`fusion::Fusing`].
    Fuse,
}

/// Runs one stage's job on Spark.
struct SparkRunner<'a> {
    spark: &'a Spark,
    kind: JobKind,
    inputs: &'a [&'a Path],
    memory: u64,
}

impl Runner for SparkRunner<'_> {
    fn run_steps<J: Job>(&self, job: &J, folder: &Path, _: &Monitor) -> Result<()> {
        self.spark.run_steps(self.kind, job, folder, self.inputs, self.memory)
    }
}

impl Spark {
    /// A runner for a job of this kind, whose tasks have `memory` bytes each. Executors must see `inputs`.
    pub fn runner<'a>(&'a self, kind: JobKind, inputs: &'a [&'a Path], memory: u64) -> impl Runner {
        SparkRunner { spark: self, kind, inputs, memory }
    }

    fn run_steps<J: Job>(&self, kind: JobKind, job: &J, folder: &Path, inputs: &[&Path], memory: u64) -> Result<()> {
        for input in inputs {
            ensure!(
                input.is_dir() || input::size([*input]).is_some(),
                "executors cannot read {}; save it as a file that all nodes share",
                input::name(input)
            );
        }
        output::write(&folder.join(JOB_FILE), &serde_json::to_vec(job)?)?;
        let name = kind.into();
        let shared_folder = path_text(folder)?;
        let stage = |step: &jobs::Step<J>| Stage {
            name: step.name,
            arguments: ["step", name, step.name, &shared_folder, &memory.to_string()].map(String::from).into(),
            tasks: if step.spread { self.tasks } else { Some(1) },
            most_tasks: BUCKETS,
        };
        let stages = J::STEPS.iter().map(stage).collect();
        // `reparse` changes the study that it reads, and its scratch folder lies inside that.
        let written = if matches!(kind, JobKind::Reparse) { inputs } else { &[] };
        self.submit(&Submission { name, folder, read: inputs, written, stages, query: None })
    }
}

/// Does one task of a [`Spark::runner`].
pub(crate) fn run_step(
    kind: JobKind,
    step: &str,
    share: Share,
    folder: &Path,
    memory: u64,
    monitor: &Monitor,
) -> Result<()> {
    fn run<J: Job>(step: &str, share: Share, folder: &Path, memory: u64, monitor: &Monitor) -> Result<()> {
        let path = folder.join(JOB_FILE);
        let text = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        jobs::run_share::<J>(&serde_json::from_slice(&text)?, step, share, folder, memory, monitor)
    }
    let run = match kind {
        JobKind::Seeds => run::<seeds::SeedJob>,
        JobKind::Reparse => run::<reparse::Reparsing>,
        JobKind::Identity => run::<identity::Clustering>,
        JobKind::Fuse => run::<fusion::Fusing>,
    };
    run(step, share, folder, memory, monitor)
}

/// Ends this process when its stdin closes, which it does when the task that started it is lost.
/// Otherwise it would go on beside the task's next attempt.
pub(crate) fn end_with_executor() {
    std::thread::spawn(|| {
        let _ = std::io::stdin().read_to_end(&mut Vec::new());
        std::process::exit(1);
    });
}
