//! A stage as a short list of steps, which one machine and a cluster run alike.
//!
//! Every task of a step ends before the next step starts. Tasks meet only in a scratch folder: bulk
//! records pass through named [`Shuffle`]s, and small results as notes. What a task leaves there
//! replaces what an earlier attempt left, so any task can be run again.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::io::spill::{BUCKETS, Bucket, Buckets, Spill};
use crate::io::{output, threads};

/// About how many bytes of records go into one part of a result.
const PART_BYTES: u64 = 64 << 20;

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

/// Runs all steps in this process. Records stay in memory as far as they fit.
pub fn run_here<J: Job>(job: &J, folder: &Path, memory: u64, monitor: &Monitor) -> Result<()> {
    let task = Task { folder, share: Share::ALL, memory, monitor, held: Some(Mutex::default()) };
    task.run(|task| J::STEPS.iter().try_for_each(|step| (step.run)(job, task)))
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
    Task { folder, share, memory, monitor, held: None }.run(|task| (found.run)(job, task))
}

/// Records that one step sends to a later one, grouped by hash.
#[derive(Clone, Copy)]
pub struct Shuffle {
    /// Unique within the job.
    pub name: &'static str,
    /// The part of a task's memory that it may use.
    pub weight: f64,
    /// Whether it goes to a file even on one machine, so that several steps can receive it.
    pub lasting: bool,
}

/// One share of one step.
pub struct Task<'a> {
    /// The job's scratch folder.
    pub folder: &'a Path,
    /// Which of the inputs or buckets are this task's.
    pub share: Share,
    /// The most bytes that it should use; 0 for a job that spills nothing, and so has no budget.
    pub memory: u64,
    /// Where its progress and warnings go.
    pub monitor: &'a Monitor,
    /// The shuffles under way, if all steps run in this process.
    held: Option<Mutex<HashMap<&'static str, Buckets>>>,
}

impl Task<'_> {
    fn run(&self, work: impl FnOnce(&Self) -> Result<()> + Send) -> Result<()> {
        if self.memory == 0 { work(self) } else { threads::within_memory(self.memory, || work(self)) }
    }

    /// Starts this task's records for a shuffle. They count once they are [delivered](Self::deliver).
    pub fn send(&self, shuffle: Shuffle) -> Result<Spill> {
        match self.holder(shuffle) {
            Some(_) => Ok(Spill::new(self.folder, self.budget(shuffle))),
            None => Spill::shared(&self.own_file(shuffle.name)?, self.budget(shuffle)),
        }
    }

    /// Ends what [`Self::send`] started.
    pub fn deliver(&self, shuffle: Shuffle, spill: Spill) -> Result<()> {
        let buckets = spill.finish()?;
        if let Some(held) = self.holder(shuffle) {
            held.lock().insert(shuffle.name, buckets);
        }
        Ok(())
    }

    /// This task's buckets of what all tasks delivered.
    pub fn receive(&self, shuffle: Shuffle) -> Result<Buckets> {
        match self.holder(shuffle) {
            Some(held) => Ok(held.lock().remove(shuffle.name).expect("an earlier step delivered it")),
            None => self.receive_lasting(&[shuffle]),
        }
    }

    /// As [`Self::receive`], for the records of several lasting shuffles together.
    pub fn receive_lasting(&self, shuffles: &[Shuffle]) -> Result<Buckets> {
        let files: Vec<_> =
            shuffles.iter().map(|shuffle| all_files(self.folder, shuffle.name)).collect::<Result<_>>()?;
        let memory = shuffles.iter().map(|&shuffle| self.budget(shuffle)).sum();
        Buckets::open(&files.concat(), self.share, self.folder, memory)
    }

    /// Leaves a small result, which [`notes`] reads.
    pub fn post(&self, name: &str, note: &impl Serialize) -> Result<()> {
        output::write(&self.own_file(name)?, &serde_json::to_vec(note)?)
    }

    /// Frees the disk of shuffles that only earlier steps receive.
    pub fn discard(&self, shuffles: &[Shuffle]) -> Result<()> {
        let mine = if self.share.index() == 0 { shuffles } else { &[] };
        mine.iter().try_for_each(|shuffle| output::remove(&self.folder.join(shuffle.name)))
    }

    /// Each of this task's buckets, as its own share of all buckets.
    pub fn buckets(&self) -> Vec<Share> {
        let range = self.share.of(BUCKETS as u64);
        Share::all(BUCKETS).filter(|bucket| range.contains(&(bucket.index() as u64))).collect()
    }

    /// A new folder for this attempt's results. Only one that a note names is complete.
    pub fn own_folder(&self) -> Result<PathBuf> {
        let folder = self.folder.join(uuid::Uuid::new_v4().to_string());
        fs::create_dir(&folder).with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(folder)
    }

    /// Cuts this task's buckets into runs, each worth a file, and calls `write` for them on all
    /// threads. Results are in the order of the buckets.
    pub fn par_parts<T: Send>(&self, buckets: &Buckets, write: impl Fn(Part) -> Result<T> + Sync) -> Result<Vec<T>> {
        let own = self.buckets();
        let count = match buckets.bytes() {
            bytes if bytes < PART_BYTES / 64 => 1,
            bytes => (bytes.div_ceil(PART_BYTES) as usize).next_multiple_of(rayon::current_num_threads()),
        };
        let runs = Share::all(count).map(|run| run.of(own.len() as u64)).filter(|run| !run.is_empty());
        let parts: Vec<_> = runs.map(|run| Part(&own[run.start as usize..run.end as usize])).collect();
        parts.into_par_iter().with_max_len(1).map(&write).collect()
    }

    fn holder(&self, shuffle: Shuffle) -> Option<&Mutex<HashMap<&'static str, Buckets>>> {
        self.held.as_ref().filter(|_| !shuffle.lasting)
    }

    fn budget(&self, shuffle: Shuffle) -> u64 {
        (self.memory as f64 * shuffle.weight) as u64
    }

    fn own_file(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join(name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(folder.join(format!("{:06}-of-{}", self.share.index(), self.share.count())))
    }
}

/// Neighbouring buckets.
pub struct Part<'a>(&'a [Share]);

impl Part<'_> {
    /// A file name that no other part has, and that sorts in the order of the buckets.
    pub fn name(&self, extension: &str) -> String {
        format!("part-{:04}.{extension}", self.0[0].index())
    }

    /// Calls `handle` for its buckets, in rising order of hashes.
    pub fn visit(&self, buckets: &Buckets, mut handle: impl FnMut(Bucket) -> Result<()>) -> Result<()> {
        self.0.iter().try_for_each(|&bucket| buckets.visit(bucket, &mut handle))
    }
}

/// What every task of a step posted under `name`, in the order of their shares.
pub fn notes<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Vec<T>> {
    let read = |path: &Path| -> Result<T> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    let files = all_files(folder, name)?;
    files.iter().map(|path| read(path).with_context(|| format!("cannot read {}", path.display()))).collect()
}

/// What a step that is a single task posted under `name`.
pub fn note<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    Ok(notes(folder, name)?.swap_remove(0))
}

/// Moves the Parquet files of every task's folder into the new folder `table`.
pub fn gather_parts<'a>(folders: impl IntoIterator<Item = &'a Path>, table: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write to {}", table.display());
    fs::create_dir(table).with_context(cannot_write)?;
    for folder in folders {
        for part in output::files(folder, ".parquet")? {
            fs::rename(&part, table.join(part.strip_prefix(folder)?)).with_context(cannot_write)?;
        }
    }
    output::sync_folder(table)
}

/// One file for each share. A gap would silently change the result, so it is an error.
fn all_files(folder: &Path, name: &str) -> Result<Vec<PathBuf>> {
    let folder = folder.join(name);
    let files = output::files(&folder, "")?;
    let ending = format!("-of-{}", files.len());
    ensure!(
        !files.is_empty() && files.iter().all(|file| file.to_string_lossy().ends_with(&ending)),
        "{} lacks the results of some tasks; all nodes must share this folder",
        folder.display()
    );
    Ok(files)
}
