//! The crawler: every seed of a study is dereferenced politely, and logged.
//!
//! `queue` streams the seeds, `round` admits hosts, `host` takes each through its IRIs, and `log` writes the results.

mod backlog;
mod frontier;
mod host;
mod job;
mod log;
mod pace;
mod progress;
mod queue;
mod round;
mod rows;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};

use self::backlog::Backlog;
use self::frontier::{Frontier, Limits};
use self::host::RoundState;
use self::log::Log;
use self::progress::RoundProgress;
use self::queue::SeedQueue;
use crate::io::progress::Monitor;
use crate::study::rows::{Request, Seed};
use crate::study::table::Row;
use crate::study::{Lock, Study};
use crate::web::client::terms::Terms;
use crate::web::client::{Client, Limit};
pub use crate::web::client::{CrawlOptions as Options, FetchSettings as Settings};

/// A crawl of more hosts must say who runs it.
const ANONYMOUS_HOSTS: u64 = 1000;
const ADVICE: &str = "all finished IRIs are saved. Run the same command again to go on";
/// Holds the seeds of the round in progress.
const ROUND_FOLDER: &str = ".round";
const FRONTIER_MEMORY: u64 = 1_500_000_000;
const HOSTS_READ_AHEAD: usize = 256;
const SHOW_EVERY: Duration = Duration::from_millis(500);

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
    ensure!(
        !study.manifest.is_imported(),
        "{} holds another crawler's logs; to crawl its IRIs, make a new study with `ldhealth seeds`",
        path.display()
    );
    let shard = options.shard;
    ensure!(options.depth == 0 || shard.count() == 1, "--shard excludes --depth: links are followed on one machine");
    let client = Client::for_crawl(settings, options, path, monitor)?;
    let terms = Terms::new(&client.settings, options, client.environment())?;

    let _crawling = lock_shard(&study, shard.index())?;
    // Shards that start together take turns here, so that each finds the terms that the one before recorded.
    let starting = study.lock("start")?;
    study.upgrade()?;
    study.parts(Seed::LAYOUT.name)?;
    let is_untouched =
        study.try_lock_alone()?.is_some_and(|_alone| study.count(Request::LAYOUT.name).is_ok_and(|rows| rows == 0));
    let tables = study.read_lock()?;
    let client = Arc::new(client);
    let mut crawl =
        Crawl { study: study.clone(), client, options, monitor, retries: terms.retries, hosts: 0, added: 0 };
    let seeds = crawl.queue(&study.folder(Seed::LAYOUT.name), 0)?;
    terms.record(&mut study, is_untouched)?;
    drop(starting);

    study.remove_unfinished(&log::prefix(options))?;
    crawl.client.restore_from_study(&study)?;
    crawl.round(seeds, 0)?;
    if options.depth > 0 {
        crawl.follow_links()?;
    }
    crawl.client.judge.report(monitor);
    drop(tables);
    study.compact()?;
    Ok(crawl.added)
}

/// Takes a shard for this process, or fails with [`Busy`].
pub fn lock_shard(study: &Study, shard: usize) -> Result<Lock> {
    Ok(study.try_lock(&format!("shard{shard}"))?.ok_or_else(|| Busy { study: study.path().into(), shard })?)
}

/// One process's work on a study.
struct Crawl<'a> {
    study: Study,
    client: Arc<Client>,
    options: &'a Options,
    monitor: &'a Monitor,
    retries: u32,
    hosts: u64,
    added: u64,
}

impl Crawl<'_> {
    /// What is left of a round, whose [`Seed`] rows lie in a folder.
    fn queue(&mut self, seeds: &Path, depth: i32) -> Result<SeedQueue> {
        let queue = SeedQueue::open(&self.study, seeds, depth, self.options.shard)?;
        let settings = &self.client.settings;
        self.hosts += queue.hosts;
        if self.hosts > ANONYMOUS_HOSTS && queue.remaining > 0 && settings.contact.is_none() {
            // With --allow-net the hosts may all be private, so the client stops only at a public address.
            ensure!(
                !settings.allow_net.is_empty(),
                "{} has {} hosts, and a crawl of more than {ANONYMOUS_HOSTS} needs --contact: an e-mail address or URL at which their owners reach you",
                self.study.path().display(),
                self.hosts
            );
            self.client.needs_contact.store(true, Relaxed);
        }
        Ok(queue)
    }

    /// Crawls the rounds after the seeds, from the one that an earlier run stopped in.
    fn follow_links(&mut self) -> Result<()> {
        let study = self.study.clone();
        let &Options { depth, max_per_pld, min_plds, .. } = self.options;
        let folder = study.folder(ROUND_FOLDER);
        let frontier = Frontier { study: &study, folder: study.path(), memory: FRONTIER_MEMORY, monitor: self.monitor };
        let mut first = 1;
        study.for_each::<queue::FinishedRow>(|row| {
            first = first.max(row.depth);
            Ok(())
        })?;
        for round in first..=depth {
            if frontier.plan(round, Limits { max_per_pld, min_plds }, &folder.join("seeds.parquet"))? == 0 {
                break;
            }
            let queue = self.queue(&folder, round)?;
            self.round(queue, round)?;
        }
        // With no limits, every round takes all that there is.
        if max_per_pld.is_some() || min_plds > 1 {
            self.added += frontier.log_leftovers(depth)?;
        }
        crate::io::output::remove(&folder)
    }

    /// Crawls a round to its end, and commits it.
    fn round(&mut self, queue: SeedQueue, depth: i32) -> Result<()> {
        if queue.remaining == 0 {
            return Ok(());
        }
        let client = &self.client;
        let random_seed = self.study.manifest.random_seed()?;
        let task = if depth == 0 { "crawl".into() } else { format!("round {depth}") };
        let total = queue.done.total() + queue.remaining;
        let progress = Arc::new(RoundProgress::new(self.monitor.items(&task, "IRIs", Some(total)), queue.done, total));
        let (log, writer) =
            Log::start(&self.study, self.options, client.clone(), queue.groups.clone(), progress.clone());
        let round = Arc::new(RoundState {
            client: client.clone(),
            log,
            progress,
            backlog: Backlog::default(),
            slots: Limit::new(client.concurrency),
            failed_hosts: AtomicU64::new(0),
            depth,
            keeps_links: depth < self.options.depth,
            retries: self.retries,
        });
        let (sender, hosts) = tokio::sync::mpsc::channel(HOSTS_READ_AHEAD);
        let queue = &queue;
        let crawled = std::thread::scope(|scope| {
            let reader =
                scope.spawn(move || queue.stream(client, random_seed, |job| sender.blocking_send(job).is_ok()));
            let crawled = client.block_on(ADVICE, async {
                tokio::select! {
                    crawled = tokio::spawn(round::run(round.clone(), hosts)) => crawled?,
                    () = round.log.stopped() => Ok(()),
                    never = show_progress(&round) => match never {},
                }
            });
            crawled.and(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        // Failures are held back until some host has answered, unless the crawl has come to its end.
        let keeps_rows = crawled.is_ok() || client.has_answered();
        writer.finish(keeps_rows)?;
        if !keeps_rows {
            self.study.remove_unfinished(&log::prefix(self.options))?;
        }
        crawled?;
        if round.failed_hosts.load(Relaxed) > 0 && !client.knows_live_hosts() {
            let hint = round::proxy_hint();
            self.monitor
                .warn(format_args!("no host answered, so the failures may be those of this machine's network.{hint}"));
        }
        self.added += queue.remaining;
        Ok(())
    }
}

async fn show_progress(round: &RoundState) -> std::convert::Infallible {
    loop {
        round.progress.show(round.client.local_bottleneck());
        tokio::time::sleep(SHOW_EVERY).await;
    }
}
