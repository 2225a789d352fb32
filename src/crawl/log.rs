//! Writes finished IRIs to the study on a thread of its own, a commit every few seconds.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use super::job::IriRows;
use super::progress::RoundProgress;
use super::queue::SeedGroup;
use crate::response::Response;
use crate::study::Study;
use crate::study::commit::{self, Commit};
use crate::study::rows::{Health, Hop, Link, Request, StoredContext};
use crate::study::table::Timestamp;
use crate::study::warc::{self, Place, write};
use crate::web::client::{Client, CrawlOptions, Recorder, millis};

/// A crash may lose at most ten seconds of work, which leaves room for a commit that is slow.
const COMMIT_EVERY: Duration = Duration::from_secs(5);
/// While no IRI finishes, only the crawler's health is worth a commit, and seldom.
const IDLE_COMMIT_EVERY: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);
const QUEUE: usize = 4096;

enum LogEntry {
    Iri(Box<IriRows>),
    Context(StoredContext<'static>),
}

type Payloads = Option<Arc<write::WarcWriter>>;

/// The crawl's end of the log. It waits when the disk falls behind.
#[derive(Clone)]
pub struct Log {
    sender: mpsc::Sender<LogEntry>,
    payloads: Payloads,
}

/// The thread that writes.
pub struct LogThread {
    thread: JoinHandle<Result<()>>,
    /// Setting this stops the thread. It says whether the last commit is made.
    keeps_rows: Arc<OnceLock<bool>>,
}

struct Commits {
    root: PathBuf,
    options: CrawlOptions,
    payloads: Payloads,
    client: Arc<Client>,
    groups: Arc<[SeedGroup]>,
    progress: Arc<RoundProgress>,
}

impl Log {
    /// Starts to log to a study. `groups` are those that the memberships of its IRIs count in.
    pub fn start(
        study: &Study,
        options: &CrawlOptions,
        client: Arc<Client>,
        groups: Arc<[SeedGroup]>,
        progress: Arc<RoundProgress>,
    ) -> (Self, LogThread) {
        let writer = || Arc::new(write::WarcWriter::new(study.folder(warc::FOLDER), prefix(options)));
        let payloads = (!options.no_payloads).then(writer);
        let root = study.path().into();
        let commits = Commits { root, options: options.clone(), payloads: payloads.clone(), client, groups, progress };
        let (sender, receiver) = mpsc::channel(QUEUE);
        let keeps_rows = Arc::new(OnceLock::new());
        let stop = keeps_rows.clone();
        let thread = std::thread::spawn(move || commits.run(receiver, &stop));
        (Self { sender, payloads }, LogThread { thread, keeps_rows })
    }

    pub async fn record(&self, rows: Box<IriRows>) -> Result<()> {
        self.send(LogEntry::Iri(rows)).await
    }

    async fn send(&self, entry: LogEntry) -> Result<()> {
        self.sender.send(entry).await.map_err(|_| anyhow!("the log has stopped"))
    }

    /// Returns if the writer stops on an error, which [`LogThread::finish`] then gives.
    pub async fn stopped(&self) {
        self.sender.closed().await;
    }
}

impl Recorder for Log {
    fn context(&self, row: StoredContext<'static>) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.send(LogEntry::Context(row)))
    }

    fn store(&self, hop: &Hop, response: Arc<Response>) -> Option<Box<dyn FnOnce() -> Result<Place> + Send>> {
        let payloads = self.payloads.clone()?;
        let url = hop.url.to_string();
        let ip = hop.ip.as_ref().and_then(|ip| ip.parse().ok());
        let at = hop.started_at.unwrap_or_default();
        Some(Box::new(move || {
            let record = write::Record::response(&url, ip, at, &response);
            payloads.append(&record, at)
        }))
    }
}

impl LogThread {
    /// Commits what is left, or leaves it unfinished.
    pub fn finish(self, keeps_rows: bool) -> Result<()> {
        self.keeps_rows.get_or_init(|| keeps_rows);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// What the names of this shard's files start with.
pub fn prefix(options: &CrawlOptions) -> String {
    commit::shard_prefix(options.shard.index() as u32)
}

impl Commits {
    fn run(self, mut receiver: mpsc::Receiver<LogEntry>, keeps_rows: &OnceLock<bool>) -> Result<()> {
        loop {
            let mut commit = Commit::new(&self.root, &commit::new_name(&prefix(&self.options)));
            let start = Instant::now();
            let mut iris = 0;
            let last = loop {
                let is_due = start.elapsed() >= if iris > 0 { COMMIT_EVERY } else { IDLE_COMMIT_EVERY };
                // Until some host has answered, every failure may be our network's.
                if is_due && self.client.has_answered() {
                    break false;
                }
                let stopping = keeps_rows.get().is_some();
                match receiver.try_recv() {
                    Ok(LogEntry::Context(row)) => commit.contexts.push(&row)?,
                    Ok(LogEntry::Iri(record)) => {
                        self.push(*record, &mut commit)?;
                        iris += 1;
                    }
                    Err(_) if stopping => break true,
                    // Polling takes rows in batches, where waking for each would cost more than writing it.
                    Err(_) => std::thread::sleep(POLL),
                }
            };
            if last && keeps_rows.get() == Some(&false) {
                return Ok(());
            }
            self.push_health(&mut commit, start, iris, last)?;
            // Rows name payloads, so those reach the disk first.
            if let Some(payloads) = &self.payloads {
                if last { payloads.close()? } else { payloads.sync()? }
            }
            commit.finish()?;
            if last {
                return Ok(());
            }
        }
    }

    fn push(&self, record: IriRows, commit: &mut Commit) -> Result<()> {
        record.hops.iter().try_for_each(|row| commit.hops.push(row))?;
        record.exceptions.iter().try_for_each(|row| commit.exceptions.push(row))?;
        record.parse.iter().try_for_each(|row| commit.parses.push(row))?;
        let Request { iri, depth, final_url, .. } = &record.request;
        let url = final_url.as_deref().unwrap_or(iri);
        for target in &record.link_targets {
            commit.links.push(&Link {
                iri: iri.as_ref().into(),
                depth: *depth,
                url: url.into(),
                target: target.into(),
            })?;
        }
        let mut row: Request = record.request;
        for membership in &record.memberships {
            let group = &self.groups[membership.group];
            row.seed_set = group.seed_set.as_str().into();
            row.seed_partition = group.seed_partition.as_str().into();
            row.seed_row = Some(membership.seed_row);
            row.weight = membership.weight;
            commit.requests.push(&row)?;
        }
        self.progress.add(row.outcome, record.memberships.len() as u64);
        Ok(())
    }

    fn push_health(&self, commit: &mut Commit, start: Instant, iris: i64, last: bool) -> Result<()> {
        let row = |event: &'static str, start: Instant, end: Instant| Health {
            shard: self.options.shard.index() as i32,
            event: event.into(),
            started_at: Timestamp(self.client.now().0 - millis(start.elapsed())),
            duration_ms: millis(end - start),
            cause: None,
            max_lag_ms: None,
            iris: None,
        };
        let (pauses, max_lag) = self.client.watchdog.take(last);
        for pause in pauses {
            commit.health.push(&Health {
                cause: Some(<&str>::from(pause.cause).into()),
                ..row("pause", pause.start, pause.end)
            })?;
        }
        commit.health.push(&Health {
            max_lag_ms: Some(millis(max_lag)),
            iris: Some(iris),
            ..row("interval", start, Instant::now())
        })
    }
}
