//! Writes finished IRIs to the study on a thread of its own, a commit every few seconds.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use super::queue::Membership;
use crate::io::progress::Progress;
use crate::response::Response;
use crate::study::Study;
use crate::study::commit::{self, Commit};
use crate::study::rows::{Exception, Health, Hop, Link, Parse, Request, StoredContext};
use crate::study::table::Timestamp;
use crate::study::warc::{self, Place, write};
use crate::web::client::exchange::millis;
use crate::web::client::watch::Watch;
use crate::web::client::{Options, Recorder};

/// Well within the ten seconds that are promised, also when a commit is slow.
const COMMIT_EVERY: Duration = Duration::from_secs(5);
/// While no IRI finishes, only the crawler's health is worth a commit, and seldom.
const IDLE_COMMIT_EVERY: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);
const QUEUE: usize = 4096;

/// All rows of one IRI.
#[derive(Default)]
pub struct Record {
    /// The `requests` row is written once for each.
    pub memberships: Vec<Membership>,
    pub request: Request<'static>,
    pub hops: Vec<Hop<'static>>,
    pub exceptions: Vec<Exception<'static>>,
    pub parse: Option<Parse<'static>>,
    pub links: Vec<Link<'static>>,
}

enum Entry {
    Record(Box<Record>),
    Context(StoredContext<'static>),
}

type Payloads = Option<Arc<write::Writer>>;

/// The crawl's end of the log. It waits when the disk falls behind.
#[derive(Clone)]
pub struct Log {
    sender: mpsc::Sender<Entry>,
    payloads: Payloads,
}

/// The thread that writes.
pub struct Writer {
    thread: JoinHandle<Result<()>>,
    stop: Arc<AtomicBool>,
}

struct Commits {
    root: PathBuf,
    options: Options,
    payloads: Payloads,
    watch: Arc<Watch>,
    progress: Progress,
}

impl Log {
    /// Starts to log to a study.
    pub fn start(study: &Study, options: &Options, watch: Arc<Watch>, progress: Progress) -> (Self, Writer) {
        let writer = || Arc::new(write::Writer::new(study.folder(warc::FOLDER), prefix(options)));
        let payloads = (!options.no_payloads).then(writer);
        let commits = Commits {
            root: study.path().into(),
            options: options.clone(),
            payloads: payloads.clone(),
            watch,
            progress,
        };
        let ((sender, receiver), stop) = (mpsc::channel(QUEUE), Arc::new(AtomicBool::new(false)));
        let stopped = stop.clone();
        (
            Self { sender, payloads },
            Writer { thread: std::thread::spawn(move || commits.run(receiver, &stopped)), stop },
        )
    }

    pub async fn record(&self, record: Box<Record>) -> Result<()> {
        self.send(Entry::Record(record)).await
    }

    async fn send(&self, entry: Entry) -> Result<()> {
        self.sender.send(entry).await.map_err(|_| anyhow!("the log has stopped"))
    }

    /// Returns if the writer stops on an error, which [`Writer::finish`] then gives.
    pub async fn stopped(&self) {
        self.sender.closed().await;
    }
}

impl Recorder for Log {
    fn context(&self, row: StoredContext<'static>) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.send(Entry::Context(row)))
    }

    fn store(&self, hop: &Hop, response: Arc<Response>) -> Option<Box<dyn FnOnce() -> Result<Place> + Send>> {
        let payloads = self.payloads.clone()?;
        let (url, ip, at) =
            (hop.url.to_string(), hop.ip.as_ref().and_then(|ip| ip.parse().ok()), hop.started_at.unwrap_or_default());
        Some(Box::new(move || {
            let record = write::Record::response(&url, ip, at, &response);
            payloads.append(&record, at)
        }))
    }
}

impl Writer {
    /// Commits what is left.
    pub fn finish(self) -> Result<()> {
        self.stop.store(true, SeqCst);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// What the names of this shard's files start with.
pub fn prefix(options: &Options) -> String {
    commit::shard_prefix(options.shard.index() as u32)
}

impl Commits {
    fn run(self, mut receiver: mpsc::Receiver<Entry>, stop: &AtomicBool) -> Result<()> {
        loop {
            let mut commit = Commit::new(&self.root, &commit::new_name(&prefix(&self.options)));
            let (start, mut iris) = (Instant::now(), 0);
            let last = loop {
                if start.elapsed() >= if iris > 0 { COMMIT_EVERY } else { IDLE_COMMIT_EVERY } {
                    break false;
                }
                let stopping = stop.load(SeqCst);
                match receiver.try_recv() {
                    Ok(Entry::Context(row)) => commit.contexts.push(&row)?,
                    Ok(Entry::Record(record)) => {
                        self.push(*record, &mut commit)?;
                        iris += 1;
                    }
                    Err(_) if stopping => break true,
                    // Polling takes rows in batches, where waking for each would cost more than writing it.
                    Err(_) => std::thread::sleep(POLL),
                }
            };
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

    fn push(&self, record: Record, commit: &mut Commit) -> Result<()> {
        record.hops.iter().try_for_each(|row| commit.hops.push(row))?;
        record.exceptions.iter().try_for_each(|row| commit.exceptions.push(row))?;
        record.parse.iter().try_for_each(|row| commit.parses.push(row))?;
        record.links.iter().try_for_each(|row| commit.links.push(row))?;
        let mut row: Request = record.request;
        for Membership { group, seed_row } in &record.memberships {
            (row.seed_set, row.seed_partition, row.seed_row) =
                (group.seed_set.as_str().into(), group.seed_partition.as_str().into(), Some(*seed_row));
            commit.requests.push(&row)?;
        }
        self.progress.add(record.memberships.len() as u64);
        Ok(())
    }

    fn push_health(&self, commit: &mut Commit, start: Instant, iris: i64, last: bool) -> Result<()> {
        let row = |event: &'static str, start: Instant, end: Instant| Health {
            shard: self.options.shard.index() as i32,
            event: event.into(),
            started_at: Timestamp(Timestamp::now().0 + self.options.clock_shift_ms - millis(start.elapsed())),
            duration_ms: millis(end - start),
            cause: None,
            max_lag_ms: None,
            iris: None,
        };
        let (pauses, max_lag) = self.watch.take(last);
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
