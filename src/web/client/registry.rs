//! The hosts, addresses and domains in use. Idle ones are forgotten, so memory does not grow with the crawl.

use std::hash::Hash;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use hashbrown::{Equivalent, HashMap};
use parking_lot::Mutex;

use super::hosts::{Host, Platform, ServerAddress};
use super::limit::Limit;
use super::policy::HostRateLimit;
use crate::iri;

/// How many idle entries of each kind are remembered. The targets of many redirects thus keep their robots.txt.
const IDLE_ENTRIES: usize = 20_000;

/// What forgetting an entry that nobody uses would lose.
#[derive(PartialEq)]
enum Retention {
    Nothing,
    /// Knowledge that can be gained again.
    Knowledge,
    /// A wait that is owed.
    Obligation,
}

/// Shared values by key, with the time of their last use.
struct UsedMap<K, V>(Mutex<HashMap<K, (Arc<V>, Instant)>>);

impl<K, V> Default for UsedMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V> UsedMap<K, V> {
    fn get<Q>(&self, key: &Q, make: impl FnOnce() -> V) -> Arc<V>
    where
        Q: Hash + Equivalent<K> + ToOwned<Owned = K> + ?Sized,
    {
        let now = Instant::now();
        let mut entries = self.0.lock();
        if let Some((value, used)) = entries.get_mut(key) {
            *used = now;
            return value.clone();
        }
        let value = Arc::new(make());
        entries.insert(key.to_owned(), (value.clone(), now));
        value
    }

    fn sweep(&self, worth: impl Fn(&V) -> Retention) {
        let worth = |value: &Arc<V>| if Arc::strong_count(value) > 1 { Retention::Obligation } else { worth(value) };
        let mut entries = self.0.lock();
        let mut idle_since = Vec::new();
        entries.retain(|_, (value, used)| {
            let worth = worth(value);
            idle_since.extend((worth == Retention::Knowledge).then_some(*used));
            worth != Retention::Nothing
        });
        if let Some(excess @ 1..) = idle_since.len().checked_sub(IDLE_ENTRIES) {
            let oldest_kept = *idle_since.select_nth_unstable(excess).1;
            entries.retain(|_, (value, used)| *used >= oldest_kept || worth(value) == Retention::Obligation);
        }
    }
}

/// Gives all chains the same state for one host, address or domain.
#[derive(Default)]
pub struct Registry {
    hosts: UsedMap<String, Host>,
    addresses: UsedMap<IpAddr, ServerAddress>,
    domains: UsedMap<String, Platform>,
}

impl Registry {
    pub fn host(&self, name: &str, rate_limit: impl FnOnce() -> HostRateLimit) -> Arc<Host> {
        self.hosts.get(name, || {
            let pld = iri::pld(name);
            Host::new(name, self.domains.get(pld, || Platform::new(pld)), rate_limit())
        })
    }

    pub fn address(&self, ip: IpAddr, per_ip: usize) -> Arc<ServerAddress> {
        self.addresses.get(&ip, || ServerAddress {
            ip,
            platform: Platform::new(&ip.to_string()),
            permits: Limit::new(per_ip),
            breaker: Mutex::default(),
        })
    }

    /// Closes stale connections, and forgets the idle entries that were used longest ago.
    pub fn sweep(&self) {
        let now = Instant::now();
        for (host, _) in self.hosts.0.lock().values() {
            if let Ok(mut connection) = host.connection.try_lock() {
                connection.idle.take_if(|idle| !idle.is_fresh());
            }
        }
        // Chains that wait on disk hold only the queue.
        self.hosts.sweep(|host| match Arc::strong_count(&host.queue) == 1 && host.rate_limit.lock().is_free(now) {
            true => Retention::Knowledge,
            false => Retention::Obligation,
        });
        self.domains.sweep(|domain| platform_worth(domain, now));
        self.addresses.sweep(|address| match platform_worth(&address.platform, now) {
            Retention::Nothing if !address.breaker.lock().is_blank() => Retention::Knowledge,
            worth => worth,
        });
    }
}

fn platform_worth(platform: &Platform, now: Instant) -> Retention {
    let rate_limit = platform.rate_limit.lock();
    if Arc::strong_count(&platform.queue) > 1 || rate_limit.is_given_up() || !rate_limit.pause_left(now).is_zero() {
        Retention::Obligation
    } else if rate_limit.is_blank() {
        Retention::Nothing
    } else {
        Retention::Knowledge
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn hosts_are_forgotten_unless_in_use_or_owed_a_pause() {
        let registry = Registry::default();
        let host = |name: &str| registry.host(name, || HostRateLimit::new(Duration::ZERO, 1));
        let _in_use = host("in-use.test");
        host("owed.test").rate_limit.lock().pause(Instant::now() + Duration::from_secs(3600));
        host("idle.test");
        (0..2 * IDLE_ENTRIES).for_each(|n| drop(host(&format!("h{n}.test"))));
        registry.sweep();
        let hosts = registry.hosts.0.lock();
        assert!(hosts.len() < IDLE_ENTRIES + 1000);
        assert_eq!(registry.domains.0.lock().len(), hosts.len());
        assert_eq!(["in-use.test", "owed.test", "idle.test"].map(|name| hosts.contains_key(name)), [true, true, false]);
    }
}
