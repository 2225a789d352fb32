//! The state of one attempt at one IRI, and what it gives up while it waits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use tokio::sync::oneshot;

use super::hosts::{ActiveHost, Host};
use super::journal::Journal;
use super::memory::Reservation;
use super::policy::Lane;
use super::shared::Client;
use super::waiting::{Deferred, WaitQueue};
use crate::response::Response;
use crate::study::rows::{Hop, Purpose, StoredContext};
use crate::study::warc::Place;
use crate::web::dereference::Miss;

/// About what a chain's task takes before it has any response.
const TASK_BYTES: usize = 10 << 10;
/// A host keeps its `--concurrency` slot through a wait of its own up to this length.
const SHORT_WAIT: Duration = Duration::from_secs(1);

/// Keeps what an attempt fetches. A crawl has one, and `check` has none.
pub trait Recorder: Sync {
    /// The job of storing a hop's response, if payloads are kept.
    fn store(&self, hop: &Hop, response: Arc<Response>) -> Option<Box<dyn FnOnce() -> Result<Place> + Send>>;

    /// Stores a JSON-LD context.
    fn context(&self, row: StoredContext<'static>) -> BoxFuture<'_, Result<()>>;
}

/// A chain's dealings with one host, as that host's budget counts them.
pub(super) struct HostStay {
    pub host: Arc<Host>,
    pub has_begun: bool,
    pub has_answered: bool,
    pub has_failed: bool,
}

/// One attempt at one IRI.
pub struct Visit<'a> {
    pub(super) client: &'a Client,
    pub(super) headers: HeaderMap,
    /// The IRI's host. Outside a crawl there is none, and then no budget applies and no chain goes to disk.
    pub(super) seed_host: Option<&'a ActiveHost>,
    pub(super) recorder: Option<&'a dyn Recorder>,
    /// Present for as long as the seed's host waits for this attempt.
    next_iri: Option<oneshot::Sender<()>>,
    /// The queue for which the attempt has waited on disk.
    pub(super) resumed_at: Option<Arc<WaitQueue>>,
    pub(super) retrying_since: Option<Instant>,
    /// The purpose of the request under way, or of the one for which robots.txt is being fetched.
    pub(super) purpose: Purpose,
    pub(super) stays: Vec<HostStay>,
    pub(super) journal: Journal,
    /// What the chain holds in memory.
    pub(super) held: Reservation,
    /// The latest body, until it is handed to a processor or the chain goes on without that.
    pub(super) unprocessed: Option<Reservation>,
}

impl Client {
    /// A [`Web`](crate::web::dereference::Web) for one IRI, whose requests carry these headers in place of the
    /// usual ones of their names.
    pub fn visit(&self, headers: HeaderMap) -> Visit<'_> {
        Visit {
            client: self,
            headers,
            seed_host: None,
            recorder: None,
            next_iri: None,
            resumed_at: None,
            retrying_since: None,
            purpose: Purpose::Fetch,
            stays: Vec::new(),
            journal: Journal::default(),
            held: self.memory.chains.reserve(TASK_BYTES),
            unprocessed: None,
        }
    }
}

impl<'a> Visit<'a> {
    /// Makes this a retry, for which no failure that is remembered from before holds.
    pub fn again(self) -> Self {
        self.retrying_since(Some(Instant::now()))
    }

    /// Makes this a retry, for which no failure that is remembered from before `since` holds.
    pub(crate) fn retrying_since(self, since: Option<Instant>) -> Self {
        Self { retrying_since: since, ..self }
    }

    /// Makes this part of a crawl. `next_iri` is sent to when the chain leaves its host.
    pub(crate) fn in_crawl(
        self,
        host: &'a ActiveHost,
        recorder: &'a dyn Recorder,
        next_iri: oneshot::Sender<()>,
    ) -> Self {
        Self { seed_host: Some(host), recorder: Some(recorder), next_iri: Some(next_iri), ..self }
    }

    /// Goes on with an attempt that was [`Deferred`] at a queue.
    pub(crate) fn resuming(self, journal: Journal, queue: Option<Arc<WaitQueue>>) -> Self {
        Self { journal, resumed_at: queue, ..self }
    }

    /// What is needed to resume the attempt.
    pub(crate) fn into_journal(self) -> Journal {
        self.journal
    }

    /// Whether this is a crawl, and the host is not the IRI's own.
    pub(super) fn is_visitor_at(&self, host: &Host) -> bool {
        self.seed_host.is_some_and(|own| !std::ptr::eq(&*own.host, host))
    }

    /// The lane of the seed's host, for as long as that waits for this attempt.
    pub(super) fn lane(&self) -> Lane {
        self.seed_host.filter(|_| self.next_iri.is_some()).map(ActiveHost::lane).unwrap_or_default()
    }

    /// The lane of an exchange with a host, for which the chains in that host's queue wait too.
    pub(super) fn lane_at(&self, host: &Host) -> Lane {
        self.lane().max(Lane::of(host.queue.length()))
    }

    /// Lets the seed's host go on to its next IRI, while this one continues by itself.
    pub(super) fn start_next_iri(&mut self) {
        if let Some(next_iri) = self.next_iri.take() {
            let _ = next_iri.send(());
        }
    }

    /// Lets another host have the `--concurrency` slot, if the seed's host is waiting for this attempt.
    pub(super) fn release_slot(&self) {
        if let Some(own) = self.seed_host.filter(|_| self.next_iri.is_some()) {
            own.slot.lock().take();
        }
    }

    /// Sleeps, without a slot if that takes long.
    pub(super) async fn sleep_until(&self, moment: Instant) {
        let wait = moment.saturating_duration_since(Instant::now());
        if wait > SHORT_WAIT.max(self.client.settings.delay) {
            self.release_slot();
        }
        if !wait.is_zero() {
            tokio::time::sleep_until(moment.into()).await;
        }
    }

    /// Waits for something that others hold, without a slot. At a full queue the attempt ends as [`Deferred`].
    pub(super) async fn wait_in<T>(&self, queue: &Arc<WaitQueue>, wait: impl Future<Output = T>) -> Result<T, Miss> {
        let mut wait = std::pin::pin!(tokio::task::coop::unconstrained(wait));
        if let Some(at_once) = wait.as_mut().now_or_never() {
            return Ok(at_once);
        }
        if queue.is_full(self.lane(), self.client.memory.is_crowded()) && self.can_wait_on_disk(queue) {
            return Err(Miss::Fatal(Deferred(queue.clone()).into()));
        }
        self.release_slot();
        let _in_queue = queue.join();
        Ok(wait.await)
    }

    pub(super) fn was_resumed_at(&self, queue: &Arc<WaitQueue>) -> bool {
        self.resumed_at.as_ref().is_some_and(|resumed_at| Arc::ptr_eq(resumed_at, queue))
    }

    fn can_wait_on_disk(&self, queue: &Arc<WaitQueue>) -> bool {
        let Some(own) = self.seed_host else { return false };
        // A host has only one IRI at a time in its own queue, which must not fall behind all its visitors.
        let is_own_queue = self.next_iri.is_some() && Arc::ptr_eq(&own.host.queue, queue);
        self.journal.is_complete() && !is_own_queue && !self.was_resumed_at(queue)
    }
}
