//! The live web, as one attempt at one IRI sees it: opt-outs, robots.txt and Retry-After bind every hop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{ACCEPT, COOKIE, HOST};
use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::task::JoinHandle;

use super::exchange::Ask;
use super::hosts::{self, Cached, Host};
use super::policy::{MAX_REASKS, Standing, Verdict};
use super::robots::{self, Rules};
use super::{Client, contexts, is_ours};
use crate::failure::{Failure, Phase, Problem};
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::response::Response;
use crate::study::rows::{Hop, Purpose, StoredContext};
use crate::study::warc::Place;
use crate::web::dereference::{Chain, Judge, Miss, Page, Reply, Web};
use crate::web::fetch::address;

const ROBOTS_REDIRECTS: u32 = 5;
const ROBOTS_LAST: Duration = Duration::from_secs(24 * 3600);
const UNAVAILABLE_LASTS: Duration = Duration::from_secs(60);
/// The longest wait that a host may ask of an exchange that has no budget.
const UNBUDGETED_WAIT: Duration = Duration::from_secs(60);

/// Keeps what an attempt fetches. A crawl has one, and `check` has none.
pub trait Recorder: Sync {
    /// The job of storing a hop's response, if payloads are kept.
    fn store(&self, hop: &Hop, response: Arc<Response>) -> Option<Box<dyn FnOnce() -> Result<Place> + Send>>;

    /// Stores a JSON-LD context.
    fn context(&self, row: StoredContext<'static>) -> BoxFuture<'_, Result<()>>;
}

/// A host whose seeds are being crawled.
pub(crate) struct Seat {
    pub host: Arc<Host>,
    pub standing: Mutex<Standing>,
    /// Its share of `--concurrency`, which it gives up while it waits for others.
    pub slot: Mutex<Option<OwnedSemaphorePermit>>,
}

/// An exchange that was tried.
pub struct Step {
    /// Its row, but for the IRI, the numbering and the payload's place.
    pub hop: Hop<'static>,
    pub problem: Option<Problem>,
    pub(crate) payload: Option<JoinHandle<Result<Place>>>,
}

/// One attempt at one IRI.
pub struct Visit<'a> {
    pub(crate) client: &'a Client,
    headers: HeaderMap,
    pub(crate) seat: Option<&'a Seat>,
    pub(crate) log: Option<&'a dyn Recorder>,
    /// The host starts its next IRI when this is dropped.
    pub(crate) lead: Option<oneshot::Sender<()>>,
    pub(crate) retrying_since: Option<Instant>,
    /// What the attempt has cost its host's budget.
    pub(crate) cost: Duration,
    /// Whether exchanges count towards the budget, which those for validations and contexts do not.
    counted: bool,
    /// The exchanges so far. [`Reply::hop`] is an index here.
    pub steps: Vec<Step>,
}

impl<'a> Visit<'a> {
    pub(crate) fn new(client: &'a Client, headers: HeaderMap) -> Self {
        Self {
            client,
            headers,
            seat: None,
            log: None,
            lead: None,
            retrying_since: None,
            cost: Duration::ZERO,
            counted: true,
            steps: Vec::new(),
        }
    }

    pub(crate) fn is_visitor(&self, host: &Host) -> bool {
        self.seat.is_some_and(|seat| !std::ptr::eq(&*seat.host, host))
    }

    /// Waits for something that others hold, and meanwhile takes up no `--concurrency` slot.
    pub(crate) async fn queue<T>(&self, wait: impl Future<Output = T>) -> T {
        let mut wait = std::pin::pin!(tokio::task::coop::unconstrained(wait));
        if let Some(at_once) = wait.as_mut().now_or_never() {
            return at_once;
        }
        if let Some(seat) = self.seat.filter(|_| self.lead.is_some()) {
            seat.slot.lock().take();
        }
        wait.await
    }

    pub(crate) fn afford(&self, asked: Duration) -> Result<(), Problem> {
        match self.seat {
            Some(seat) if self.counted => seat.standing.lock().afford(self.cost, asked),
            // With no budget to end it, a long Crawl-delay must not hold the caller for hours.
            _ if asked > self.client.settings.max_retry_after.max(UNBUDGETED_WAIT) => Err(Failure::DomainTooSlow
                .at(Phase::Schedule, format!("the host asks for a wait of {} s", asked.as_secs()))),
            _ => Ok(()),
        }
    }

    pub(crate) fn charge(&mut self, time: Duration) {
        if let Some(seat) = self.seat.filter(|_| self.counted) {
            seat.standing.lock().charge(time);
            self.cost += time;
        }
    }

    pub(crate) fn log_failure(&mut self, ask: Ask, hop: Hop<'static>, problem: Problem) -> Miss {
        let hop = Hop {
            host: ask.url.host().to_owned().into(),
            purpose: ask.purpose,
            url: ask.url.to_string().into(),
            failure: Some(problem.failure),
            ..hop
        };
        self.steps.push(Step { hop, problem: Some(problem.clone()), payload: None });
        problem.into()
    }

    pub(crate) fn log_response(&mut self, ask: Ask, mut hop: Hop<'static>, response: Arc<Response>) -> Reply {
        (hop.purpose, hop.url) = (ask.purpose, ask.url.to_string().into());
        hop.describe(ask.url, &response);
        let payload = self.log.and_then(|log| log.store(&hop, response.clone()));
        let payload = payload.map(|store| self.client.offload(response.body.len(), store));
        self.steps.push(Step { hop, problem: None, payload });
        Reply { response, problem: None, hop: self.steps.len() - 1 }
    }

    pub(crate) fn headers(&self, url: &Iri, purpose: Purpose, cookie: Option<&str>) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(HOST, HeaderValue::from_str(url.authority()).expect("a normal form is printable ASCII"));
        headers.extend(self.client.headers.iter().map(|(name, value)| (name.clone(), value.clone())));
        match purpose {
            Purpose::Robots => drop(headers.insert(ACCEPT, HeaderValue::from_static("text/plain, */*;q=0.5"))),
            Purpose::Context => drop(headers.insert(ACCEPT, HeaderValue::from_static(contexts::ACCEPT))),
            _ => headers.extend(self.headers.clone()),
        }
        headers.extend(cookie.and_then(|cookie| Some((COOKIE, HeaderValue::from_bytes(cookie.as_bytes()).ok()?))));
        headers
    }

    async fn obey_robots(&mut self, host: &Host, url: &Iri) -> Result<(), Miss> {
        let robots = host.robots(hosts::origin(url));
        let mut robots = self.queue(robots.lock()).await;
        let known = match robots.take().filter(|known| known.holds(self.retrying_since)) {
            Some(known) => known,
            None => self.fetch_robots(host, url).await?,
        };
        let rules = robots.insert(known).value.as_ref().map_err(Problem::clone)?;
        if rules.allows(url.target()) {
            Ok(())
        } else {
            Err(Failure::RobotsDenied.at(Phase::Robots, "robots.txt disallows it").into())
        }
    }

    fn fetch_robots<'b>(&'b mut self, host: &'b Host, url: &'b Iri) -> BoxFuture<'b, Result<Cached<Rules>, Miss>> {
        Box::pin(async move {
            let url = url.join("/robots.txt").map_err(anyhow::Error::from)?;
            let landing = Chain::new(Purpose::Robots, ROBOTS_REDIRECTS).follow(self, &url, Via::Seed).await?;
            let rules = match (landing.reply, landing.problem) {
                (Some(Reply { response, .. }), _) => match response.status {
                    200..=299 => Rules::parse(&response.decode(robots::MAX_BYTES).0),
                    status @ (429 | 500..=599) => {
                        let problem =
                            Failure::RobotsUnavailable.at(Phase::Robots, format!("robots.txt answers {status}"));
                        return Ok(Cached::new(Err(problem), UNAVAILABLE_LASTS));
                    }
                    _ => Rules::default(),
                },
                (None, Some(problem)) if landing.members.len() == 1 || may_pass(problem.failure) => {
                    return Err(problem.into());
                }
                // A redirect to what is not there is a broken chain.
                (None, _) => Rules::default(),
            };
            let mut pace = host.pace.lock();
            pace.crawl_delay = pace.crawl_delay.max(rules.crawl_delay);
            Ok(Cached::new(Ok(rules), ROBOTS_LAST))
        })
    }
}

/// Whether the same request might well succeed a moment later.
pub(crate) fn may_pass(failure: Failure) -> bool {
    matches!(failure, Failure::Timeout | Failure::ConnectionClosed | Failure::DnsFailure | Failure::DomainTooSlow)
}

impl Web for Visit<'_> {
    async fn get(&mut self, url: &Iri, mut purpose: Purpose, cookie: Option<&str>) -> Result<Reply, Miss> {
        if self.client.exclusions.covers(url.host()) {
            return Err(Failure::NotScheduled.at(Phase::Schedule, "the host is on the --exclude list").into());
        }
        if address::is_blocked_port(url.port()) {
            return Err(Failure::BlockedPort
                .at(Phase::Address, format!("port {} belongs to another protocol", url.port()))
                .into());
        }
        let host = self.client.registry.host(url.host());
        if self.is_visitor(&host) {
            self.lead = None;
            if !is_ours(url.host(), self.client.shard) {
                host.pace.lock().sharers = self.client.shard.count() as u32;
            }
        }
        if purpose != Purpose::Robots {
            self.counted = !matches!(purpose, Purpose::Validate | Purpose::Control | Purpose::Context);
            if !self.client.settings.ignore_robots {
                self.obey_robots(&host, url).await?;
            }
        }
        if purpose == Purpose::Fetch && self.retrying_since.is_some() {
            purpose = Purpose::Retry;
        }
        let mut reasks = 0..MAX_REASKS;
        loop {
            let (mut reply, verdict) = self.exchange(Ask { host: &host, url, purpose, cookie }).await?;
            match verdict {
                Verdict::Again if reasks.next().is_some() => {}
                Verdict::TooLong(wait) => {
                    reply.problem = Some(
                        Failure::RetryAfterTooLong.at(Phase::Schedule, format!("Retry-After is {} s", wait.as_secs())),
                    );
                    return Ok(reply);
                }
                _ => return Ok(reply),
            }
            if purpose.is_own() {
                purpose = Purpose::Retry;
            }
        }
    }

    fn judge(&self) -> Arc<Judge> {
        self.client.judge.clone()
    }

    async fn read(&mut self, url: &Iri, response: Arc<Response>) -> Result<Page, Miss> {
        let mut view = contexts::View::new(self.client.contexts.clone());
        loop {
            let (url, body, options) = (url.clone(), response.clone(), self.client.settings.rdf_options());
            let job = self.client.offload(body.body.len(), move || (Page::read(&url, &body, &options, &view), view));
            let read;
            (read, view) = job.await.map_err(anyhow::Error::from)?;
            let needed = match read {
                Ok(page) => return Ok(page?),
                Err(needed) => needed.0,
            };
            let _weight = self.client.parked.hold(response.body.len());
            self.lead = None;
            for url in needed {
                Box::pin(view.fetch(self, &url)).await?;
            }
        }
    }
}
