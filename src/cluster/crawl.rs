//! A crawl in which each task takes one shard of the pay-level domains.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Spark;
use super::submit::{Stage, Submission};
use crate::crawl::{self, Options, Settings};
use crate::io::output::Scratch;
use crate::io::progress::Monitor;
use crate::study::Study;
use crate::study::rows::Request;
use crate::study::table::Row;

/// How long a task waits for an attempt that Spark has given up to let go of the shard.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

impl Spark {
    /// Crawls what is left of a study. Each task runs `ldhealth cluster --task=I/N` with `arguments`,
    /// which must crawl that shard.
    pub fn crawl(&self, path: &Path, settings: &Settings, arguments: Vec<String>) -> Result<()> {
        let study = Study::open(path)?;
        let shards = study.manifest.settings.crawl.as_ref().map(|crawl| crawl.shards);
        for shard in 0..shards.unwrap_or(0) {
            drop(crawl::lock_shard(&study, shard)?);
        }
        let begun = shards.filter(|_| study.count(Request::LAYOUT.name).is_ok_and(|rows| rows > 0));
        if let Some((begun, asked)) = begun.zip(self.tasks) {
            ensure!(begun == asked, "{} was crawled in {begun} shards; leave --tasks out to go on", path.display());
        }
        let scratch = Scratch::inside(path)?;
        let files = [settings.exclude.as_deref(), settings.ca_file.as_deref()];
        let read: Vec<_> = files.into_iter().flatten().collect();
        // Each shard asks an address for at least one thing at a time, so more shards would exceed `--per-ip`.
        let stage = Stage { name: "crawl", arguments, tasks: begun.or(self.tasks), most_tasks: settings.per_ip.max(1) };
        let folder = scratch.path();
        self.submit(&Submission {
            name: "crawl",
            folder,
            read: &read,
            written: &[path],
            stages: vec![stage],
            query: None,
        })?;
        study.compact()
    }
}

/// Does one task of [`Spark::crawl`].
pub(crate) fn crawl_shard(path: &Path, settings: &Settings, options: &Options, monitor: &Monitor) -> Result<()> {
    let study = Study::open(path)?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while crawl::lock_shard(&study, options.shard.index()).is_err_and(|error| error.is::<crawl::Busy>())
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(250));
    }
    crawl::run(path, settings, options, monitor).map(drop)
}
