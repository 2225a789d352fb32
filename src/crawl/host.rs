//! Takes one host through its IRIs. It starts the next when the last has ended or has moved on to another host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::HeaderMap;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::backlog::Backlog;
use super::job::{HostJob, IriRows, PendingIri};
use super::log::Log;
use super::progress::RoundProgress;
use super::rows;
use crate::failure::Outcome;
use crate::iri::Iri;
use crate::web::client::{ActiveHost, Client, Deferred, Limit, Permit, WaitQueue, deserves_retry};

/// Between a host's last IRI and its retries.
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// A host with fewer IRIs is left out of the estimate of the time left.
const IRIS_TO_FOLLOW: usize = 10;

/// What the hosts of a round share.
pub struct RoundState {
    pub client: Arc<Client>,
    pub log: Log,
    pub progress: Arc<RoundProgress>,
    pub backlog: Backlog,
    /// One permit for each host that `--concurrency` allows in progress.
    pub slots: Limit,
    /// How many hosts have had an IRI fail.
    pub failed_hosts: AtomicU64,
    pub depth: i32,
    pub keeps_links: bool,
    pub retries: u32,
}

/// How an attempt ended.
enum AttemptEnd {
    Logged,
    /// It failed in a way that `--retries` covers.
    Retry(Box<IriRows>),
    /// It met a full queue.
    Deferred(Arc<WaitQueue>, PendingIri),
}

/// A host in progress.
pub struct HostCrawl {
    round: Arc<RoundState>,
    name: String,
    host: ActiveHost,
    /// The queue for which its job has waited on disk.
    resumed_at: Option<Arc<WaitQueue>>,
    has_failed: AtomicBool,
}

impl HostCrawl {
    /// Does a job, or as much of it as comes before a full queue.
    pub async fn run(
        round: Arc<RoundState>,
        mut job: HostJob,
        slot: Option<Permit>,
        resumed_at: Option<Arc<WaitQueue>>,
    ) -> Result<()> {
        let host = round.client.activate(&job.host, job.budget.clone(), slot);
        let crawl =
            Arc::new(Self { round, name: job.host.clone(), host, resumed_at, has_failed: AtomicBool::new(false) });
        loop {
            let again = crawl.pass(job).await?;
            if again.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(RETRY_PAUSE).await;
            crawl.host.budget.lock().reset_failures();
            job = HostJob::default();
            job.begun.extend(again.into_iter().map(|rows| PendingIri { rows: Box::new(rows), journal: None }));
        }
    }

    /// Makes one attempt at each IRI, and returns those that get another.
    async fn pass(self: &Arc<Self>, mut job: HostJob) -> Result<Vec<IriRows>> {
        let round = &self.round;
        let client = &round.client;
        let started = Instant::now();
        let followed = (job.iris_left() >= IRIS_TO_FOLLOW).then(|| round.progress.follow(&self.name));
        let mut moved_on = JoinSet::new();
        let mut again = Vec::new();
        while let Some(pending) = job.next_iri(&client.overflow)? {
            self.host.iris_left.store(job.iris_left(), Relaxed);
            if let Some(work) = &followed {
                work.advance(Instant::now(), self.host.budget.lock().iris_to_ask(job.iris_left(), &client.settings));
            }
            let Some((iri, pending)) = self.skip_if_given_up(pending).await? else { continue };
            if self.host.slot.lock().is_none() {
                let slot = round.slots.acquire(self.host.lane()).await;
                *self.host.slot.lock() = Some(slot);
            }
            client.memory.room_for_chain().await;
            let (next_iri, mut has_left) = oneshot::channel();
            let mut attempt = Box::pin(self.clone().attempt(iri, pending, next_iri, started));
            let end = tokio::select! {
                biased;
                end = &mut attempt => Some(end?),
                Ok(()) = &mut has_left => None,
            };
            match end {
                None => {
                    let crawl = self.clone();
                    moved_on.spawn(async move { crawl.settle(attempt.await?) });
                }
                // The chain had not left its host, so all the host's other IRIs would meet the same queue.
                Some(AttemptEnd::Deferred(queue, pending)) if has_left.try_recv().is_err() => {
                    job.begun.push_front(pending);
                    job.host.clone_from(&self.name);
                    job.budget = self.host.budget.lock().clone();
                    round.backlog.push(queue, client.overflow.put(&job)?);
                    break;
                }
                Some(end) => again.extend(self.settle(end)?),
            }
            while let Some(ended) = moved_on.try_join_next() {
                again.extend(ended??);
            }
        }
        drop((job, followed));
        self.host.release();
        while let Some(ended) = moved_on.join_next().await {
            again.extend(ended??);
        }
        Ok(again)
    }

    /// Logs the IRI as skipped if the host has been given up, and otherwise hands it back.
    async fn skip_if_given_up(&self, mut pending: PendingIri) -> Result<Option<(Iri, PendingIri)>> {
        let text = &pending.rows.request.iri;
        let iri = Iri::parse(text).with_context(|| format!("the study's seeds hold {text}"))?;
        let verdict = self.host.budget.lock().check(&self.round.client.settings);
        let Some(problem) = verdict.err().filter(|_| pending.journal.is_none()) else {
            return Ok(Some((iri, pending)));
        };
        // An IRI that has had an attempt keeps its result.
        if pending.rows.request.attempts == 0 {
            rows::add_skip(&mut pending.rows, iri, problem, self.round.depth);
        }
        self.round.log.record(pending.rows).await.map(|()| None)
    }

    /// Puts a chain that met a full queue on disk by itself. Returns the rows of an IRI that gets another attempt.
    fn settle(&self, end: AttemptEnd) -> Result<Option<IriRows>> {
        match end {
            AttemptEnd::Logged => Ok(None),
            AttemptEnd::Retry(rows) => Ok(Some(*rows)),
            AttemptEnd::Deferred(queue, pending) => {
                let job = self.round.client.overflow.put(&HostJob::of_one(self.name.clone(), pending))?;
                self.round.backlog.push(queue, job);
                Ok(None)
            }
        }
    }

    async fn attempt(
        self: Arc<Self>,
        iri: Iri,
        PendingIri { mut rows, journal }: PendingIri,
        next_iri: oneshot::Sender<()>,
        pass_started: Instant,
    ) -> Result<AttemptEnd> {
        let round = &self.round;
        let mut visit = (round.client.visit(HeaderMap::new()))
            .in_crawl(&self.host, &round.log, next_iri)
            .retrying_since((rows.request.attempts > 0).then_some(pass_started))
            .resuming(journal.unwrap_or_default(), self.resumed_at.clone());
        let attempt = match visit.attempt(&iri).await {
            Ok(attempt) => attempt,
            Err(error) => {
                let Deferred(queue) = error.downcast()?;
                return Ok(AttemptEnd::Deferred(queue, PendingIri { rows, journal: Some(visit.into_journal()) }));
            }
        };
        let ending = rows::add_attempt(&mut rows, attempt, round.depth);
        if round.keeps_links && ending.document().is_some() {
            rows.link_targets = round.client.offload(self.host.lane(), 0, move || ending.link_targets()).await?;
            let bytes = rows.link_targets.iter().map(|target| size_of::<String>() + target.len()).sum();
            rows.unwritten = Some(round.client.memory.working.reserve(bytes));
        } else {
            drop(ending);
        }
        let request = &rows.request;
        if request.outcome == Outcome::Failed && !self.has_failed.swap(true, Relaxed) {
            round.failed_hosts.fetch_add(1, Relaxed);
        }
        if request.attempts as u32 <= round.retries && deserves_retry(request.status, request.failure) {
            return Ok(AttemptEnd::Retry(rows));
        }
        round.log.record(rows).await.map(|()| AttemptEnd::Logged)
    }
}
