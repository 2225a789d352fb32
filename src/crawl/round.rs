//! Crawls one round: admits hosts as room allows, and takes each through its seeds.
//!
//! A host starts its next IRI when the last has ended or has moved on to another host.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::HeaderMap;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

use super::log::{Log, Record};
use super::queue::HostWork;
use crate::iri::Iri;
use crate::study::rows::{Exception, Purpose, Request};
use crate::web::client::policy;
use crate::web::client::visit::{Seat, Step};
use crate::web::client::watch::TICK;
use crate::web::client::{Attempt, Client, Recorder};
use crate::web::dereference::Ending;

/// Chains under way. All but `--concurrency` of them wait for a host or an address that many share.
const MAX_CHAINS: usize = 50_000;
/// Seeds in memory, over all hosts that have been admitted.
const MAX_SEEDS: usize = 2_000_000;
/// Between a host's last IRI and its retries.
const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// What the hosts of a round share.
pub struct Round {
    client: Arc<Client>,
    log: Log,
    depth: i32,
    keep_links: bool,
    retries: u32,
    slots: Arc<Semaphore>,
    chains: Arc<Semaphore>,
}

impl Round {
    pub fn new(client: Arc<Client>, log: Log, depth: i32, keep_links: bool, retries: u32) -> Arc<Self> {
        let [slots, chains] =
            [client.concurrency, client.concurrency + MAX_CHAINS].map(|permits| Arc::new(Semaphore::new(permits)));
        Arc::new(Self { client, log, depth, keep_links, retries, slots, chains })
    }

    /// Crawls the hosts that arrive, until they end.
    pub async fn run(self: Arc<Self>, mut hosts: mpsc::Receiver<HostWork>) -> Result<()> {
        let (seeds, mut running) = (Arc::new(Semaphore::new(MAX_SEEDS)), JoinSet::new());
        while let Some(work) = hosts.recv().await {
            let size = work.seeds.len().min(MAX_SEEDS) as u32;
            let mut room = std::pin::pin!(async {
                while self.client.watch.is_lagging() {
                    tokio::time::sleep(TICK).await;
                }
                anyhow::Ok((seeds.clone().acquire_many_owned(size).await?, self.slots.clone().acquire_owned().await?))
            });
            let (memory, slot) = loop {
                tokio::select! {
                    biased;
                    Some(ended) = running.join_next() => ended??,
                    room = &mut room => break room?,
                }
            };
            let host = self.clone().crawl_host(work, slot);
            running.spawn(async move { host.await.map(|()| drop(memory)) });
            // Hosts that are under way go first, so that only spare time admits more.
            tokio::task::yield_now().await;
        }
        while let Some(ended) = running.join_next().await {
            ended??;
        }
        Ok(())
    }

    async fn crawl_host(self: Arc<Self>, work: HostWork, slot: OwnedSemaphorePermit) -> Result<()> {
        let host = self.client.registry.host(&work.host);
        let seat = Arc::new(Seat { host, standing: Mutex::new(work.standing), slot: Mutex::new(Some(slot)) });
        let records = work.seeds.into_iter().peekable().batching(|seeds| {
            let (iri, first) = seeds.next()?;
            let memberships = std::iter::once(first)
                .chain(seeds.peeking_take_while(|seed| seed.0 == iri).map(|seed| seed.1))
                .collect();
            Some(Box::new(Record {
                memberships,
                request: Request { iri: String::from(iri).into(), ..Request::default() },
                ..Record::default()
            }))
        });
        let mut again = self.pass(&seat, records, None).await?;
        while !again.is_empty() {
            tokio::time::sleep(RETRY_PAUSE).await;
            seat.standing.lock().forgive();
            again = self.pass(&seat, again.into_iter(), Some(Instant::now())).await?;
        }
        Ok(())
    }

    /// Makes one attempt at each IRI, and returns those that get another.
    async fn pass(
        self: &Arc<Self>,
        seat: &Arc<Seat>,
        records: impl Iterator<Item = Box<Record>>,
        retrying_since: Option<Instant>,
    ) -> Result<Vec<Box<Record>>> {
        let (mut chains, mut again) = (JoinSet::new(), Vec::new());
        for mut record in records {
            let iri = Iri::parse(&record.request.iri)
                .with_context(|| format!("the study's seeds hold {}", record.request.iri))?;
            let cut_off = seat.standing.lock().cut_off();
            if let Some(problem) = cut_off {
                // An IRI that has had an attempt keeps its result.
                if retrying_since.is_none() {
                    let ending = Ending::unasked(iri, problem);
                    record.request =
                        Request { depth: self.depth, redirects: None, final_url: None, ..ending.request() };
                    record.exceptions.extend(ending.exceptions());
                }
                self.log.record(record).await?;
                continue;
            }
            if seat.slot.lock().is_none() {
                let slot = self.slots.clone().acquire_owned().await?;
                *seat.slot.lock() = Some(slot);
            }
            let room = self.chains.clone().acquire_owned().await?;
            self.client.parked.room().await;
            let (lead, moved_on) = oneshot::channel();
            chains.spawn(self.clone().attempt(seat.clone(), iri, record, lead, retrying_since, room));
            let _ = moved_on.await;
            while let Some(ended) = chains.try_join_next() {
                again.extend(ended??);
            }
        }
        seat.slot.lock().take();
        seat.host.hang_up();
        while let Some(ended) = chains.join_next().await {
            again.extend(ended??);
        }
        Ok(again)
    }

    /// Dereferences an IRI. Its record is logged, or returned for another attempt.
    async fn attempt(
        self: Arc<Self>,
        seat: Arc<Seat>,
        iri: Iri,
        mut record: Box<Record>,
        lead: oneshot::Sender<()>,
        retrying_since: Option<Instant>,
        _room: OwnedSemaphorePermit,
    ) -> Result<Option<Box<Record>>> {
        let mut visit = self.client.visit(HeaderMap::new());
        (visit.seat, visit.log, visit.lead, visit.retrying_since) =
            (Some(&*seat), Some(&self.log as &dyn Recorder), Some(lead), retrying_since);
        let Attempt { ending, request, steps } = visit.attempt(&iri).await?;
        let (attempts, budget_ms) =
            (record.request.attempts + 1, request.budget_ms.into_iter().chain(record.request.budget_ms).sum1());
        record.request = Request { depth: self.depth, attempts, budget_ms, ..request };
        record.exceptions.extend(ending.exceptions());
        record.parse = ending.parse();
        let (document_hop, depth) = (ending.hop, self.depth);
        if self.keep_links && ending.document().is_some() {
            record.links = self.client.offload(0, move || ending.links(depth)).await?;
        } else {
            drop(ending);
        }
        add_hops(&mut record, steps, document_hop).await?;

        let Request { status, failure, attempts, ref final_host, .. } = record.request;
        seat.standing.lock().finished(policy::is_strike(failure, final_host.is_none()));
        if attempts as u32 <= self.retries && policy::deserves_retry(status, failure) {
            return Ok(Some(record));
        }
        self.log.record(record).await.map(|()| None)
    }
}

/// Numbers an attempt's exchanges, once their payloads are stored.
async fn add_hops(record: &mut Record, steps: Vec<Step>, document_hop: Option<usize>) -> Result<()> {
    let Request { iri, depth, attempts, .. } = &record.request;
    let mut number = record.hops.iter().filter(|hop| hop.iri.is_some()).count() as i32;
    for (index, Step { mut hop, problem, payload }) in steps.into_iter().enumerate() {
        hop.depth = *depth;
        if !matches!(hop.purpose, Purpose::Robots | Purpose::Context) {
            (hop.iri, hop.attempt, hop.step) = (Some(iri.clone()), Some(*attempts), number);
            number += 1;
        }
        if let Some(payload) = payload {
            let place = payload.await??;
            (hop.warc_file, hop.warc_offset) = (Some(place.file.to_string().into()), Some(place.offset));
        }
        if let Some(parse) = record.parse.as_mut().filter(|_| document_hop == Some(index)) {
            (parse.depth, parse.warc_file, parse.warc_offset) = (*depth, hop.warc_file.clone(), hop.warc_offset);
        }
        if let Some(problem) = problem.filter(|_| matches!(hop.purpose, Purpose::Validate | Purpose::Context)) {
            record.exceptions.push(Exception::met(iri.clone(), hop.url.clone(), &problem));
        }
        record.hops.push(hop);
    }
    Ok(())
}
