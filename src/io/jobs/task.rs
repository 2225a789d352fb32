//! One share of one step, and how it passes records and results on.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::Serialize;

use super::results::all_files;
use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::io::spill::{BUCKETS, Bucket, Buckets, Spill};
use crate::io::{output, signals};

/// About how many bytes of records go into one part of a result.
const PART_BYTES: u64 = 64 << 20;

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

impl<'a> Task<'a> {
    pub(super) fn whole_job(folder: &'a Path, memory: u64, monitor: &'a Monitor) -> Self {
        Self { held: Some(Mutex::default()), ..Self::one_share(folder, Share::ALL, memory, monitor) }
    }

    pub(super) fn one_share(folder: &'a Path, share: Share, memory: u64, monitor: &'a Monitor) -> Self {
        Self { folder, share, memory, monitor, held: None }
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

    /// Leaves a small result, which [`notes`](super::notes) reads.
    pub fn post(&self, name: &str, note: &impl Serialize) -> Result<()> {
        output::write_unsynced(&self.own_file(name)?, &serde_json::to_vec(note)?)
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
        signals::create_dir_all(&folder).with_context(|| format!("cannot write to {}", self.folder.display()))?;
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
