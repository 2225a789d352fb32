//! Sends queries no faster than the resolver takes them, and asks again when it refuses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::{RwLock, Semaphore};
use tokio::time::sleep;

use super::probe::Prober;
use crate::web::client::limit::{Limit, Permit};
use crate::web::client::memory::Gauge;
use crate::web::client::policy::{Lane, ResolverControl};
use crate::web::client::watchdog::{PauseCause, Watchdog};
use crate::web::fetch::dns::{DnsAnswer, DnsQuery, Resolver};

/// At most this many queries are younger than [`YOUNG`], which is fewer than a server's UDP buffer holds.
const YOUNG_QUERIES: usize = 128;
/// An older query waits for someone else's name server, and must not keep other names waiting.
const YOUNG: Duration = Duration::from_millis(200);
const REFUSALS_BEFORE_ASKING_ALONE: u32 = 3;
/// Names are asked alone in groups, this far apart, so that one probe serves a group.
const ALONE_EVERY: Duration = Duration::from_secs(4);
/// Lets a resolver that limits its rate recover, before and after such a probe.
const QUIET: Duration = Duration::from_millis(100);
/// A forwarder such as dnsmasq holds an unanswered query for up to 40 seconds. It has room for only so many repeats
/// of those that it holds, and refuses further ones even while it takes new names.
const HELD_BY_FORWARDER: Duration = Duration::from_secs(45);

/// A host that is to be looked up.
#[derive(Clone, Copy)]
pub struct NameRequest<'a> {
    pub host: &'a str,
    pub lane: Lane,
    /// Called whenever the name is slow for reasons of its own.
    pub on_slow: &'a (dyn Fn() + Sync),
}

/// The queries of one look-up.
pub struct QuerySeries<'a> {
    pub name: NameRequest<'a>,
    query: &'a DnsQuery,
    /// Its place among the open queries. A forwarder keeps one for as long as a name gives no answer.
    pub permit: Option<Permit>,
    /// When the latest query was sent.
    pub last_sent: Instant,
    /// The time spent waiting for answers, without our own queues.
    pub took: Duration,
    /// When the latest query that got no answer was sent.
    last_unanswered: Option<Instant>,
}

impl<'a> QuerySeries<'a> {
    pub fn new(name: NameRequest<'a>, query: &'a DnsQuery) -> Self {
        Self { name, query, permit: None, last_sent: Instant::now(), took: Duration::ZERO, last_unanswered: None }
    }

    /// Whether the resolver may still hold an earlier query, so that a refusal says nothing about the name.
    fn may_be_held(&self) -> bool {
        self.last_unanswered.is_some_and(|sent| sent.elapsed() < HELD_BY_FORWARDER)
    }
}

/// The limits on queries.
pub struct QuerySender {
    pub prober: Prober,
    pub open: Limit,
    watchdog: Arc<Watchdog>,
    control: Mutex<ResolverControl>,
    unanswered: Gauge,
    young: Semaphore,
    /// Written to while a name is asked alone. It holds the time of the last probe for that.
    alone: RwLock<Option<Instant>>,
    /// Whether that probe passed, and the resolver has taken no query since.
    is_quiet: AtomicBool,
    started: Instant,
}

impl QuerySender {
    pub fn new(resolver: Resolver, most_open: usize, watchdog: Arc<Watchdog>) -> Self {
        Self {
            prober: Prober::new(resolver, watchdog.clone()),
            open: Limit::new(most_open),
            watchdog,
            control: Mutex::new(ResolverControl::new(most_open)),
            unanswered: Gauge::default(),
            young: Semaphore::new(YOUNG_QUERIES),
            alone: RwLock::default(),
            is_quiet: AtomicBool::new(false),
            started: Instant::now(),
        }
    }

    /// Asks until the resolver takes the query. The answer is `Refused` only if it refuses this very name.
    pub async fn ask(&self, series: &mut QuerySeries<'_>, skip: usize, timeout: Duration) -> Result<DnsAnswer> {
        let mut refusals = 0;
        loop {
            let answer = self.ask_once(series, skip, timeout).await;
            if answer != DnsAnswer::Refused {
                return Ok(answer);
            }
            series.permit = None;
            refusals += 1;
            if refusals % REFUSALS_BEFORE_ASKING_ALONE == 0 {
                (series.name.on_slow)();
                if !series.may_be_held()
                    && let Some(answer) = self.ask_alone(series).await?
                {
                    return Ok(answer);
                }
            }
            sleep(Duration::from_millis(rand::random_range(500..1500))).await;
        }
    }

    /// Sends one query, when the limits allow it.
    pub async fn ask_once(&self, series: &mut QuerySeries<'_>, skip: usize, timeout: Duration) -> DnsAnswer {
        if series.permit.is_none() {
            series.permit = Some(self.open.acquire(series.name.lane).await);
        }
        loop {
            self.watchdog.resumed().await;
            match self.send(series, skip, timeout).await {
                DnsAnswer::Shortage(detail) => self.watchdog.pause_briefly(PauseCause::Resources, &detail),
                answer => {
                    self.adjust(&answer);
                    return answer;
                }
            }
        }
    }

    async fn send(&self, series: &mut QuerySeries<'_>, skip: usize, timeout: Duration) -> DnsAnswer {
        let young = self.young.acquire().await;
        drop(self.alone.read().await);
        self.is_quiet.store(false, Relaxed);
        let _unanswered = self.unanswered.reserve(1);
        let sent = self.watchdog.mark();
        let mut asking = std::pin::pin!(self.prober.resolver.ask(series.query, skip));
        let mut answer = self.watchdog.within(sent, YOUNG, &mut asking).await;
        drop(young);
        if answer.is_none() {
            (series.name.on_slow)();
            answer = self.watchdog.within(sent, timeout, asking).await;
        }
        if answer.is_none() {
            series.last_unanswered = Some(sent.at);
        }
        series.last_sent = sent.at;
        series.took += self.watchdog.since(sent);
        answer.unwrap_or(DnsAnswer::Silence)
    }

    fn adjust(&self, answer: &DnsAnswer) {
        if answer.is_definite() {
            self.prober.note_definite_answer();
        }
        let mut control = self.control.lock();
        let before = control.limit;
        match answer {
            DnsAnswer::Refused => control.refused(Instant::now(), self.unanswered.get()),
            _ => control.accepted(),
        }
        if control.limit != before {
            self.open.set(control.limit);
        }
        if control.limit < before {
            tracing::info!(limit = control.limit, "the name server refuses queries, so fewer are kept open");
        }
    }

    /// Asks right after a probe that passed, with no other query between. None if that settles nothing.
    async fn ask_alone(&self, series: &mut QuerySeries<'_>) -> Result<Option<DnsAnswer>> {
        let into_period = self.started.elapsed().as_millis() % ALONE_EVERY.as_millis();
        sleep(ALONE_EVERY - Duration::from_millis(into_period as u64)).await;
        let mut last_probe = self.alone.write().await;
        if !self.is_quiet.load(Relaxed) || last_probe.is_none_or(|probed| probed.elapsed() > ALONE_EVERY / 2) {
            if last_probe.is_some_and(|probed| probed.elapsed() < ALONE_EVERY / 2) {
                return Ok(None);
            }
            sleep(QUIET).await;
            let has_passed = self.prober.probe(0).await? == DnsAnswer::NxDomain;
            *last_probe = Some(Instant::now());
            if !has_passed {
                self.prober.request(Instant::now());
                return Ok(None);
            }
            sleep(QUIET).await;
        }
        let sent = self.watchdog.mark();
        let answer = self.watchdog.within(sent, 5 * YOUNG, self.prober.resolver.ask(series.query, 0)).await;
        if answer.is_none() {
            series.last_unanswered = Some(sent.at);
        }
        let is_refused = answer == Some(DnsAnswer::Refused);
        self.is_quiet.store(is_refused, Relaxed);
        Ok(answer.filter(|answer| is_refused || answer.is_definite()))
    }
}
