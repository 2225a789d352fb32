//! Finds the addresses of a host that may be dialled.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;

use super::Client;
use super::hosts::{Addresses, Cached};
use super::watch::Cause;
use crate::failure::{Failure, Phase, Problem};
use crate::iri;
use crate::web::fetch::dns::Family;
use crate::web::fetch::{Trouble, address};

const ADDRESSES_LAST: Duration = Duration::from_secs(300);
const FAILURE_LASTS: Duration = Duration::from_secs(3600);
/// The pause before each of the three look-ups that make a `dns_failure`.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(200), Duration::from_secs(1)];
const MAX_ADDRESSES: usize = 8;

impl Client {
    /// A host's addresses, and the time in look-ups if there were any.
    pub(crate) async fn locate(&self, host: &str) -> Result<(Cached<Addresses>, Option<Duration>)> {
        if let Some(literal) = iri::address(host) {
            let list = self.allowed(vec![literal]);
            return Ok((Cached::new(list.map(|list| Addresses { list, asked_v6: true }), FAILURE_LASTS), None));
        }
        let mut took = Duration::ZERO;
        let found = match self.look_up(host, Family::V4, &mut took).await? {
            Ok(list) => Ok(Addresses { list, asked_v6: false }),
            Err(v4) if matches!(v4.failure, Failure::DnsNoAddress | Failure::PrivateAddress) => {
                match self.look_up(host, Family::V6, &mut took).await? {
                    Ok(list) => Ok(Addresses { list, asked_v6: true }),
                    Err(v6) if v4.failure == Failure::DnsNoAddress && v6.failure != Failure::DnsNxdomain => Err(v6),
                    Err(_) => Err(v4),
                }
            }
            Err(problem) => Err(problem),
        };
        let lasts = if found.is_ok() { ADDRESSES_LAST } else { FAILURE_LASTS };
        Ok((Cached::new(found, lasts), Some(took)))
    }

    /// Adds a host's IPv6 addresses, once, and tells whether there were any.
    pub(crate) async fn add_v6(&self, host: &str, addresses: &mut Addresses) -> bool {
        if std::mem::replace(&mut addresses.asked_v6, true) {
            return false;
        }
        // The host has been found, so a resolver that knows only a few names, as in a publisher's tests, is no error.
        let Ok(Ok(more)) = self.look_up(host, Family::V6, &mut Duration::default()).await else { return false };
        addresses.list.splice(..0, more);
        true
    }

    async fn look_up(&self, host: &str, family: Family, took: &mut Duration) -> Result<Result<Vec<IpAddr>, Problem>> {
        self.watch.start_heartbeat(&self.resolver);
        let mut failures = 0;
        loop {
            self.watch.ready().await;
            let mark = self.watch.mark();
            let (found, time) = self.resolver.look_up(host, family).await;
            *took += time;
            match found {
                Ok(list) => return Ok(self.allowed(list)),
                Err(Trouble::Remote(problem)) if problem.failure != Failure::DnsFailure => return Ok(Err(problem)),
                Err(Trouble::Remote(problem)) => {
                    failures += usize::from(self.watch.vouch(mark, &self.resolver, true).await?);
                    let Some(&pause) = PAUSES.get(failures) else { return Ok(Err(problem)) };
                    tokio::time::sleep(pause).await;
                }
                Err(Trouble::Shortage(detail) | Trouble::RouteLost(detail)) => {
                    self.watch.fault(Cause::Resources, &detail)
                }
            }
        }
    }

    /// The address check. Nothing is dialled that has not come through here.
    fn allowed(&self, found: Vec<IpAddr>) -> Result<Vec<IpAddr>, Problem> {
        let allowed =
            found.iter().map(IpAddr::to_canonical).filter(|&ip| address::is_allowed(ip, &self.settings.allow_net));
        match allowed.take(MAX_ADDRESSES).collect::<Vec<_>>() {
            list if list.is_empty() => {
                Err(Failure::PrivateAddress.at(Phase::Address, format!("{} is not globally routable", found[0])))
            }
            list => Ok(list),
        }
    }
}
