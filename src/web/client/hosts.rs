//! What is remembered of hosts and addresses, and for how long.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Settings;
use super::policy::Pace;
use super::robots::Rules;
use crate::failure::Problem;
use crate::iri::Iri;
use crate::web::fetch::http::Connection;

/// Idle hosts that are remembered, so that the targets of many redirects keep their robots.txt.
const IDLE_HOSTS: usize = 20_000;
/// Just under the five seconds after which Apache closes an idle connection.
const KEEP_ALIVE: Duration = Duration::from_secs(4);

/// Scheme and port: with the host, an origin.
pub type Origin = (bool, u16);

/// The origin of a URL on its host.
pub fn origin(url: &Iri) -> Origin {
    (url.is_https(), url.port())
}

/// An answer, or a failure that holds for a while.
pub struct Cached<T> {
    pub value: Result<T, Problem>,
    at: Instant,
    lasts: Duration,
}

impl<T> Cached<T> {
    pub fn new(value: Result<T, Problem>, lasts: Duration) -> Self {
        Self { value, at: Instant::now(), lasts }
    }

    /// Whether it still holds. For a retry, a failure from before `retrying_since` does not.
    pub fn holds(&self, retrying_since: Option<Instant>) -> bool {
        self.at.elapsed() < self.lasts && (self.value.is_ok() || retrying_since.is_none_or(|since| self.at >= since))
    }
}

/// A host's addresses that may be dialled, the preferred one first.
pub struct Addresses {
    pub list: Vec<IpAddr>,
    /// IPv6 is looked up only once IPv4 has failed.
    pub asked_v6: bool,
}

/// A connection between two requests.
pub struct Idle {
    pub connection: Connection,
    pub origin: Origin,
    pub ip: IpAddr,
    pub since: Instant,
    pub _descriptor: OwnedSemaphorePermit,
}

impl Idle {
    pub fn is_fresh(&self) -> bool {
        self.since.elapsed() < KEEP_ALIVE
    }
}

/// The way to a host. Every exchange holds it, so a host gets one request at a time by construction.
#[derive(Default)]
pub struct Line {
    pub addresses: Option<Cached<Addresses>>,
    pub idle: Option<Idle>,
}

/// An origin's robots.txt. Whoever finds it missing fetches it for all.
pub type Robots = tokio::sync::Mutex<Option<Cached<Rules>>>;

#[derive(Default)]
pub struct Host {
    pub line: tokio::sync::Mutex<Line>,
    pub pace: Mutex<Pace>,
    robots: Mutex<Vec<(Origin, Arc<Robots>)>>,
}

impl Host {
    pub fn robots(&self, origin: Origin) -> Arc<Robots> {
        let mut known = self.robots.lock();
        if let Some((_, robots)) = known.iter().find(|(known, _)| *known == origin) {
            return robots.clone();
        }
        known.push_mut((origin, Arc::default())).1.clone()
    }

    /// Closes the idle connection, unless an exchange is under way or waiting.
    pub fn hang_up(&self) {
        if let Ok(mut line) = self.line.try_lock() {
            line.idle = None;
        }
    }
}

/// The hosts and addresses in use. Those that nobody holds are forgotten, so memory does not grow with the crawl.
#[derive(Default)]
pub struct Registry {
    hosts: Mutex<HashMap<String, (Arc<Host>, Instant)>>,
    addresses: Mutex<HashMap<IpAddr, Arc<Semaphore>>>,
}

impl Registry {
    pub fn host(&self, name: &str) -> Arc<Host> {
        let (mut hosts, now) = (self.hosts.lock(), Instant::now());
        let (host, used) = hosts.entry_ref(name).or_insert_with(|| (Arc::default(), now));
        *used = now;
        host.clone()
    }

    /// The permits for requests to one address.
    pub fn address(&self, ip: IpAddr, limit: usize) -> Arc<Semaphore> {
        self.addresses.lock().entry(ip).or_insert_with(|| Arc::new(Semaphore::new(limit))).clone()
    }

    /// Closes stale connections, and forgets the idle hosts that were used longest ago.
    pub fn sweep(&self, settings: &Settings) {
        self.addresses.lock().retain(|_, permits| Arc::strong_count(permits) > 1);
        let (mut hosts, now) = (self.hosts.lock(), Instant::now());
        let is_idle = |host: &Arc<Host>| Arc::strong_count(host) == 1 && host.pace.lock().is_free(now, settings);
        let mut idle_since = Vec::new();
        for (host, used) in hosts.values() {
            if let Ok(mut line) = host.line.try_lock() {
                line.idle.take_if(|idle| !idle.is_fresh());
            }
            if is_idle(host) {
                idle_since.push(*used);
            }
        }
        if idle_since.len() > IDLE_HOSTS {
            let excess = idle_since.len() - IDLE_HOSTS;
            let oldest_kept = *idle_since.select_nth_unstable(excess).1;
            hosts.retain(|_, (host, used)| *used >= oldest_kept || !is_idle(host));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::web::client::policy::Plea;

    #[test]
    fn hosts_are_forgotten_unless_in_use_or_owed_a_pause() {
        let (registry, settings) = (Registry::default(), Settings::default());
        let _in_use = registry.host("in-use.test");
        registry.host("owed.test").pace.lock().ended(
            Instant::now(),
            Some(Plea::For(Duration::from_secs(3600))),
            &settings,
        );
        registry.host("idle.test");
        (0..2 * IDLE_HOSTS).for_each(|n| drop(registry.host(&format!("h{n}.test"))));
        registry.sweep(&settings);
        let hosts = registry.hosts.lock();
        assert!(hosts.len() < IDLE_HOSTS + 1000);
        assert_eq!(["in-use.test", "owed.test", "idle.test"].map(|name| hosts.contains_key(name)), [true, true, false]);
    }
}
