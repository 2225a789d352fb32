//! The crawler: every seed of a study is dereferenced politely, and logged.
//!
//! `queue` streams the seeds, `round` takes each host through its own, and `log` writes the results.

mod frontier;
mod log;
mod queue;
mod round;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::io::progress::Monitor;
use crate::web::client::Client;
pub use crate::web::client::{Options, Settings};

use crate::study::Study;
use crate::study::rows::{Request, Seed};
use crate::study::table::Row;
use crate::web::client::terms::Terms;
use frontier::{Frontier, Limits};
use log::Log;
use queue::Queue;
use round::Round;

/// A crawl of more hosts must say who runs it.
const ANONYMOUS_HOSTS: u64 = 1000;
const ADVICE: &str = "all finished IRIs are saved. Run the same command again to go on";
/// Holds the seeds of the round in progress.
const ROUND_FOLDER: &str = ".round";
const FRONTIER_MEMORY: u64 = 1_500_000_000;
const HOSTS_READ_AHEAD: usize = 256;

/// The error of a crawl whose shard another process holds.
#[derive(Debug, thiserror::Error)]
#[error("{} is being crawled by another process (shard {shard})", study.display())]
pub struct Busy {
    study: PathBuf,
    shard: usize,
}

/// Crawls what is left of a study, and returns the number of `requests` rows that it added.
pub fn run(path: &Path, settings: &Settings, options: &Options, monitor: &Monitor) -> Result<u64> {
    ensure!(!settings.ignore_robots, "a crawl always obeys robots.txt");
    let mut study = Study::open(path)?;
    let (name, shard) = (path.display(), options.shard);
    ensure!(
        !study.manifest.settings.contains_key("import"),
        "{name} holds another crawler's logs; to crawl its IRIs, make a new study with `ldhealth seeds`"
    );
    ensure!(options.depth == 0 || shard.count() == 1, "--shard excludes --depth: links are followed on one machine");
    let mut client = Client::new(settings, monitor)?;
    client.shard = shard;
    client.clock_shift_ms = options.clock_shift_ms;
    let terms =
        Terms::new(&client.settings, options, serde_json::json!({ "versions": crate::study::manifest::versions() }))?;
    client.settings.per_ip = (settings.per_ip / shard.count()).max(1);

    let _crawling = lock_shard(&study, shard.index())?;
    study.upgrade()?;
    study.parts(Seed::LAYOUT.name)?;
    let untouched =
        study.try_lock_alone()?.is_some_and(|_alone| study.count(Request::LAYOUT.name).is_ok_and(|rows| rows == 0));
    let tables = study.read_lock()?;
    let mut crawl =
        Crawl { study: study.clone(), client: Arc::new(client), options, retries: terms.retries, hosts: 0, added: 0 };
    let seeds = crawl.queue(&study.folder(Seed::LAYOUT.name), 0)?;
    terms.record(&mut study, untouched)?;
    study.remove_unfinished(&log::prefix(options))?;
    crawl.client.recall(&study)?;
    crawl.round(&seeds, 0)?;
    if options.depth > 0 {
        drop(seeds);
        crawl.follow_links()?;
    }
    crawl.client.judge.report(monitor);
    drop(tables);
    study.compact()?;
    Ok(crawl.added)
}

/// Takes a shard for this process, or fails with [`Busy`].
pub fn lock_shard(study: &Study, shard: usize) -> Result<crate::study::Lock> {
    Ok(study.try_lock(&format!("shard{shard}"))?.ok_or_else(|| Busy { study: study.path().into(), shard })?)
}

/// One process's work on a study.
struct Crawl<'a> {
    study: Study,
    client: Arc<Client>,
    options: &'a Options,
    retries: u32,
    hosts: u64,
    added: u64,
}

impl Crawl<'_> {
    /// What is left of a round, whose [`Seed`] rows lie in a folder.
    fn queue(&mut self, seeds: &Path, depth: i32) -> Result<Queue> {
        let queue = Queue::open(&self.study, seeds, depth, self.options.shard)?;
        self.hosts += queue.hosts;
        ensure!(
            self.hosts <= ANONYMOUS_HOSTS
                || queue.remaining == 0
                || self.client.settings.contact.is_some()
                || !self.client.settings.allow_net.is_empty(),
            "{} has {} hosts, and a crawl of more than {ANONYMOUS_HOSTS} needs --contact: an e-mail address or URL at which their owners reach you",
            self.study.path().display(),
            self.hosts
        );
        Ok(queue)
    }

    /// Crawls the rounds after the seeds, from the one that an earlier run stopped in.
    fn follow_links(&mut self) -> Result<()> {
        let (study, &Options { depth, max_per_pld, min_plds, .. }) = (self.study.clone(), self.options);
        let folder = study.folder(ROUND_FOLDER);
        let frontier = Frontier { study: &study, folder: study.path(), memory: FRONTIER_MEMORY };
        let mut first = 1;
        study.for_each::<queue::Done>(|row| {
            first = first.max(row.depth);
            Ok(())
        })?;
        for round in first..=depth {
            if frontier.plan(round, Limits { max_per_pld, min_plds }, &folder.join("seeds.parquet"))? == 0 {
                break;
            }
            let queue = self.queue(&folder, round)?;
            self.round(&queue, round)?;
        }
        // With no limits, every round takes all that there is.
        if max_per_pld.is_some() || min_plds > 1 {
            self.added += frontier.log_leftovers(depth)?;
        }
        crate::io::output::remove(&folder)
    }

    /// Crawls a round to its end, and commits it.
    fn round(&mut self, queue: &Queue, depth: i32) -> Result<()> {
        let client = &self.client;
        if queue.remaining == 0 {
            return Ok(());
        }
        let task = if depth == 0 { "crawl".into() } else { format!("round {depth}") };
        let (log, writer) = Log::start(
            &self.study,
            self.options,
            client.watch.clone(),
            Monitor::stderr().items(&task, "IRIs", Some(queue.remaining)),
        );
        let round = Round::new(client.clone(), log.clone(), depth, depth < self.options.depth, self.retries);
        let random_seed =
            self.study.manifest.settings.get("seeds").and_then(|seeds| seeds["random_seed"].as_u64()).unwrap_or(0);
        let (sender, hosts) = tokio::sync::mpsc::channel(HOSTS_READ_AHEAD);
        let (crawled, read) = std::thread::scope(|scope| {
            let reader = scope
                .spawn(move || queue.stream(&client.settings, random_seed, |work| sender.blocking_send(work).is_ok()));
            let crawled = client.block_on(ADVICE, async {
                tokio::select! {
                    crawled = tokio::spawn(round.run(hosts)) => crawled?,
                    () = log.stopped() => Ok(()),
                }
            });
            (crawled, reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        writer.finish().and(crawled).and(read)?;
        self.added += queue.remaining;
        Ok(())
    }
}
