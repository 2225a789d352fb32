//! Jobs, and the ways to run their steps.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::task::Task;
use crate::io::input::Share;
use crate::io::output::Scratch;
use crate::io::progress::Monitor;
use crate::io::threads;

/// All that a task needs to know of a stage's inputs and settings.
pub trait Job: Serialize + DeserializeOwned + Sync + 'static {
    /// The steps, in order.
    const STEPS: &'static [Step<Self>];
}

/// One step of a [`Job`].
pub struct Step<J> {
    /// What [`run_share`] calls it.
    pub name: &'static str,
    /// Whether it can be divided into shares. Otherwise it is one task, for [`Share::ALL`].
    pub spread: bool,
    /// Does one task's work.
    pub run: fn(&J, &Task) -> Result<()>,
}

/// Runs jobs, in this process or on a cluster.
pub trait Runner {
    /// Runs all steps of `job` in the scratch folder `folder`.
    fn run_steps<J: Job>(&self, job: &J, folder: &Path, monitor: &Monitor) -> Result<()>;

    /// Runs `job`, and returns the folder with what its tasks left. That lies beside the stage's `result`, so that
    /// files can be moved there without a copy.
    fn run<J: Job>(&self, job: &J, result: &Path, monitor: &Monitor) -> Result<Scratch> {
        let scratch = Scratch::beside(&result.canonicalize().unwrap_or_else(|_| result.to_owned()))?;
        self.run_steps(job, scratch.path(), monitor)?;
        Ok(scratch)
    }
}

/// Runs all steps in this process. Records stay in memory as far as they fit.
pub struct Local {
    /// See [`Task::memory`].
    pub memory: u64,
}

impl Runner for Local {
    fn run_steps<J: Job>(&self, job: &J, folder: &Path, monitor: &Monitor) -> Result<()> {
        run_task(Task::whole_job(folder, self.memory, monitor), job, J::STEPS)
    }
}

/// Runs one share of one step, over a `folder` that all tasks see under the same path.
pub fn run_share<J: Job>(
    job: &J,
    step: &str,
    share: Share,
    folder: &Path,
    memory: u64,
    monitor: &Monitor,
) -> Result<()> {
    let found = J::STEPS.iter().find(|known| known.name == step).with_context(|| format!("there is no step {step}"))?;
    ensure!(found.spread || share == Share::ALL, "the step {step} is a single task");
    run_task(Task::one_share(folder, share, memory, monitor), job, std::slice::from_ref(found))
}

fn run_task<J: Job>(mut task: Task, job: &J, steps: &[Step<J>]) -> Result<()> {
    let memory = task.memory;
    let mut work = |left| {
        task.memory = left;
        steps.iter().try_for_each(|step| (step.run)(job, &task))
    };
    if memory == 0 { work(0) } else { threads::within_memory(memory, threads::THREAD_BYTES, work) }
}
