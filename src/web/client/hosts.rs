//! What is known of one host, address or pay-level domain.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cached::Cached;
use super::limit::{Limit, Permit};
use super::policy::{AddressBreaker, HostBudget, HostRateLimit, Lane, SharedRateLimit};
use super::robots::Rules;
use super::waiting::WaitQueue;
use crate::failure::Failure;
use crate::iri::Iri;
use crate::web::fetch::http::Connection;
use crate::web::fetch::tls::Issuer;

/// Just under the five seconds after which Apache closes an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(4);

/// Scheme and port: with the host, an origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SchemeAndPort {
    is_https: bool,
    port: u16,
}

impl SchemeAndPort {
    pub fn of(url: &Iri) -> Self {
        Self { is_https: url.is_https(), port: url.port() }
    }
}

/// A connection between two requests.
pub struct IdleConnection {
    pub connection: Connection,
    pub origin: SchemeAndPort,
    pub ip: IpAddr,
    pub since: Instant,
    pub _descriptor: Permit,
}

impl IdleConnection {
    pub fn is_fresh(&self) -> bool {
        self.since.elapsed() < KEEP_ALIVE
    }
}

/// The way to a host. A chain holds it for an exchange and its repeats, so those go before the host's other IRIs.
#[derive(Default)]
pub struct HostConnection {
    /// Those that may be dialled, the preferred one first.
    pub addresses: Vec<IpAddr>,
    /// The result of the last look-up.
    pub look_up: Option<Cached<()>>,
    /// IPv6 is looked up only once IPv4 has failed.
    pub has_asked_v6: bool,
    pub has_answered: bool,
    /// Whether the last page took so little of the link that the next need not wait for room there.
    pub is_light: bool,
    pub idle: Option<IdleConnection>,
    /// Hashes of the last few documents that chains were sent to.
    pub recent_documents: Vec<u64>,
}

/// An origin's robots.txt.
#[derive(Default)]
pub struct RobotsSlot {
    pub rules: Mutex<Option<Cached<Rules>>>,
    /// Whoever finds the rules missing holds this, and fetches them for all.
    pub fetching: tokio::sync::Mutex<()>,
    pub failed_fetches: AtomicU32,
}

/// A host, whether it has seeds or only serves the chains of others.
pub struct Host {
    pub queue: Arc<WaitQueue>,
    /// A hash of the name.
    pub id: u64,
    pub domain: Arc<Platform>,
    pub connection: tokio::sync::Mutex<HostConnection>,
    pub rate_limit: Mutex<HostRateLimit>,
    /// The budget for chains that other hosts send here.
    pub visitors: Mutex<HostBudget>,
    /// How the last exchange failed, if it did and this machine was found sound.
    pub last_failure: Mutex<Option<Failure>>,
    /// Failures in a row of the exchanges that count towards no budget.
    pub side_failures: AtomicU32,
    /// The intermediate certificates that were looked for because the host leaves them out.
    pub issuers: Mutex<Vec<Arc<Issuer>>>,
    robots: Mutex<Vec<(SchemeAndPort, Arc<RobotsSlot>)>>,
}

impl Host {
    pub fn new(name: &str, domain: Arc<Platform>, rate_limit: HostRateLimit) -> Self {
        Self {
            queue: WaitQueue::new(name),
            id: xxhash_rust::xxh3::xxh3_64(name.as_bytes()),
            domain,
            connection: Default::default(),
            rate_limit: Mutex::new(rate_limit),
            visitors: Mutex::default(),
            last_failure: Mutex::default(),
            side_failures: AtomicU32::new(0),
            issuers: Mutex::default(),
            robots: Mutex::default(),
        }
    }

    pub fn robots(&self, origin: SchemeAndPort) -> Arc<RobotsSlot> {
        let mut known = self.robots.lock();
        if let Some((_, robots)) = known.iter().find(|(known, _)| *known == origin) {
            return robots.clone();
        }
        known.push_mut((origin, Arc::default())).1.clone()
    }

    /// Begins an exchange, if the host's turn has come.
    pub fn try_begin(&self, is_page: bool) -> Option<HostTurn<'_>> {
        let has_begun = self.rate_limit.lock().try_begin(Instant::now(), is_page);
        has_begun.then(|| HostTurn { host: self, is_page })
    }
}

/// The one exchange that a host may have under way. The host's delay begins when this is dropped.
pub struct HostTurn<'a> {
    host: &'a Host,
    pub is_page: bool,
}

impl Drop for HostTurn<'_> {
    fn drop(&mut self) {
        self.host.rate_limit.lock().end(Instant::now(), self.is_page);
    }
}

/// An address or a pay-level domain, as something that may limit the requests to all its hosts together.
pub struct Platform {
    pub queue: Arc<WaitQueue>,
    pub rate_limit: Mutex<SharedRateLimit>,
    /// Held by the request that is next in the pace.
    pub next_in_pace: Limit,
}

impl Platform {
    pub fn new(name: &str) -> Self {
        Self { queue: WaitQueue::new(name), rate_limit: Mutex::default(), next_in_pace: Limit::new(1) }
    }
}

/// An address that is dialled.
pub struct ServerAddress {
    pub ip: IpAddr,
    pub platform: Platform,
    /// One for each request that `--per-ip` allows at once.
    pub permits: Limit,
    pub breaker: Mutex<AddressBreaker>,
}

impl ServerAddress {
    pub fn is_given_up(&self) -> bool {
        self.breaker.lock().is_given_up() || self.platform.rate_limit.lock().is_given_up()
    }
}

/// A host whose seeds are being crawled.
pub struct ActiveHost {
    pub(super) host: Arc<Host>,
    /// The budget for its own IRIs.
    pub budget: Mutex<HostBudget>,
    /// How many of its IRIs have not begun.
    pub iris_left: AtomicUsize,
    /// Its part of `--concurrency`, which it gives up while it waits for others.
    pub slot: Mutex<Option<Permit>>,
}

impl ActiveHost {
    pub fn lane(&self) -> Lane {
        Lane::of(self.iris_left.load(Relaxed))
    }

    /// Frees the slot and closes the idle connection, unless an exchange is under way or waiting.
    pub fn release(&self) {
        self.slot.lock().take();
        if let Ok(mut connection) = self.host.connection.try_lock() {
            connection.idle = None;
        }
    }
}
