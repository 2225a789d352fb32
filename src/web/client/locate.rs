//! Finds the addresses of a host, and decides what may be dialled.

use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::cached::Cached;
use super::hosts::HostConnection;
use super::names::NameRequest;
use super::request::HttpRequest;
use super::shared::Client;
use super::visit::Visit;
use crate::failure::{Failure, FailureDetails, Phase};
use crate::iri::{self, Iri};
use crate::web::fetch::address;
use crate::web::fetch::dns::Family;

const ADDRESSES_LAST: Duration = Duration::from_secs(300);
const FAILURE_LASTS: Duration = Duration::from_secs(3600);
const MAX_ADDRESSES: usize = 8;

impl Client {
    /// Why a URL is never asked for, if its name or port says so.
    pub(super) fn check_url(&self, url: &Iri) -> Result<(), FailureDetails> {
        if self.exclusions.covers_host(url.host()) {
            return Err(Failure::NotScheduled.at(Phase::Schedule, "the host is on the --exclude list"));
        }
        if address::is_blocked_port(url.port()) {
            return Err(
                Failure::BlockedPort.at(Phase::Address, format!("port {} belongs to another protocol", url.port()))
            );
        }
        Ok(())
    }

    /// Those of a host's addresses that may be dialled. Nothing is dialled that has not come through here.
    pub(super) fn check_addresses(&self, found: &[IpAddr]) -> Result<Result<Vec<IpAddr>, FailureDetails>> {
        let found = || found.iter().map(IpAddr::to_canonical);
        if let Some(ip) = found().find(|ip| self.exclusions.covers_address(*ip)) {
            return Ok(Err(Failure::NotScheduled.at(Phase::Address, format!("{ip} is on the --exclude list"))));
        }
        let allowed = found().filter(|ip| address::is_allowed(*ip, &self.settings.allow_net));
        let allowed: Vec<_> = allowed.take(MAX_ADDRESSES).collect();
        if let Some(ip) = found().next().filter(|_| allowed.is_empty()) {
            return Ok(Err(Failure::PrivateAddress.at(Phase::Address, format!("{ip} is not globally routable"))));
        }
        ensure!(
            !self.needs_contact.load(Relaxed) || !allowed.iter().copied().any(address::is_global),
            "the crawl has come to a public address, and one of its size needs --contact for that: \
             an e-mail address or URL at which site owners reach you"
        );
        Ok(Ok(allowed))
    }
}

impl Visit<'_> {
    /// Looks the host up unless the last result still holds. If it did, returns the time that it took.
    pub(super) async fn locate(
        &self,
        request: HttpRequest<'_>,
        connection: &mut HostConnection,
    ) -> Result<Option<Duration>> {
        if connection.look_up.as_ref().is_some_and(|known| known.is_fresh(self.retrying_since)) {
            return Ok(None);
        }
        let mut took = Duration::ZERO;
        let found = match iri::address(request.url.host()) {
            Some(literal) => {
                connection.has_asked_v6 = true;
                self.client.check_addresses(&[literal])?
            }
            None => Box::pin(self.look_up(request, connection, &mut took)).await?,
        };
        connection.look_up = Some(match found {
            Ok(addresses) => {
                // The address that has been answering stays first.
                let preferred = connection.addresses.first().copied();
                connection.addresses = addresses;
                connection.addresses.sort_by_key(|ip| Some(*ip) != preferred);
                Cached::new(Ok(()), ADDRESSES_LAST)
            }
            Err(problem) if problem.phase == Phase::Dns && connection.has_answered => {
                Cached::new(Ok(()), ADDRESSES_LAST)
            }
            Err(problem) => {
                connection.has_answered = false;
                Cached::new(Err(problem), FAILURE_LASTS)
            }
        });
        Ok(Some(took))
    }

    async fn look_up(
        &self,
        request: HttpRequest<'_>,
        connection: &mut HostConnection,
        took: &mut Duration,
    ) -> Result<Result<Vec<IpAddr>, FailureDetails>> {
        let client = self.client;
        let on_slow = || self.release_slot();
        let name = NameRequest { host: request.url.host(), lane: self.lane_at(request.host), on_slow: &on_slow };
        let v4 = client.names.look_up(name, Family::V4, &client.link).await?;
        *took += v4.took;
        connection.has_asked_v6 = false;
        let problem = match v4.addresses.map(|found| client.check_addresses(&found)) {
            Ok(checked) => match checked? {
                Ok(addresses) => return Ok(Ok(addresses)),
                Err(problem) => problem,
            },
            Err(problem) => problem,
        };
        connection.has_asked_v6 = true;
        match problem.failure {
            Failure::PrivateAddress => {
                let v6 = client.check_addresses(&client.names.more_addresses(name).await)?;
                Ok(v6.ok().filter(|addresses| !addresses.is_empty()).ok_or(problem))
            }
            Failure::DnsNoAddress => {
                let v6 = client.names.look_up(name, Family::V6, &client.link).await?;
                *took += v6.took;
                match v6.addresses {
                    Ok(found) => client.check_addresses(&found),
                    Err(v6) if v6.failure == Failure::DnsFailure => Ok(Err(v6)),
                    Err(_) => Ok(Err(problem)),
                }
            }
            _ => Ok(Err(problem)),
        }
    }

    /// Adds a host's IPv6 addresses, once, and tells whether there were any.
    pub(super) async fn add_v6(&self, request: HttpRequest<'_>, connection: &mut HostConnection) -> Result<bool> {
        if std::mem::replace(&mut connection.has_asked_v6, true) {
            return Ok(false);
        }
        let name = NameRequest {
            host: request.url.host(),
            lane: self.lane_at(request.host),
            on_slow: &|| self.release_slot(),
        };
        let found = self.client.names.more_addresses(name).await;
        let allowed = self.client.check_addresses(&found)?.unwrap_or_default();
        let has_more = !allowed.is_empty();
        connection.addresses.splice(..0, allowed);
        Ok(has_more)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::progress::Monitor;
    use crate::web::client::FetchSettings;

    #[test]
    fn a_large_crawl_with_no_contact_stops_at_a_public_address_whatever_is_allowed() {
        let allow_net = vec!["0.0.0.0/0".parse().unwrap()];
        let settings = FetchSettings { allow_net, dns: Some(([127, 0, 0, 1], 9).into()), ..FetchSettings::default() };
        let client = Client::new(&settings, &Monitor::silent()).unwrap();
        let check = |ip: [u8; 4]| client.check_addresses(&[ip.into()]);
        assert!(check([11, 0, 0, 1]).is_ok());
        client.needs_contact.store(true, Relaxed);
        assert!(check([127, 0, 0, 1]).is_ok());
        assert!(check([11, 0, 0, 1]).unwrap_err().to_string().contains("--contact"));
    }
}
