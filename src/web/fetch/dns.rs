//! Name look-ups, with a bound on those in flight.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{Name, RecordType};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::Trouble;
use crate::failure::{Failure, Phase};

/// Fewer than the 150 that dnsmasq forwards at once, and than a default UDP buffer holds.
const IN_FLIGHT: usize = 128;
const TIMEOUT: Duration = Duration::from_secs(5);

/// An IP version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

/// A stub resolver. It keeps no cache, and tries no search domains.
pub struct Resolver {
    inner: TokioResolver,
    in_flight: Semaphore,
}

impl Resolver {
    /// A resolver that asks the given server, or the system's.
    pub fn new(server: Option<SocketAddr>) -> Result<Self> {
        let mut builder = match server {
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                config.connections.iter_mut().for_each(|connection| connection.port = server.port());
                TokioResolver::builder_with_config(
                    ResolverConfig::from_name_servers(vec![config]),
                    TokioRuntimeProvider::default(),
                )
            }
            None => TokioResolver::builder_tokio()
                .context("cannot read the system's name servers from /etc/resolv.conf; name one with --dns")?,
        };
        let options = builder.options_mut();
        options.timeout = TIMEOUT;
        options.attempts = 0;
        options.cache_size = 0;
        options.num_concurrent_reqs = 1;
        options.max_active_requests = 2 * IN_FLIGHT;
        options.preserve_intermediates = false;
        options.use_hosts_file = if server.is_some() { ResolveHosts::Never } else { ResolveHosts::Always };
        Ok(Self { inner: builder.build()?, in_flight: Semaphore::new(IN_FLIGHT) })
    }

    /// A host's addresses of one family, and how long the resolver took, without the wait for our turn.
    pub async fn look_up(&self, host: &str, family: Family) -> (Result<Vec<IpAddr>, Trouble>, Duration) {
        let _turn = self.in_flight.acquire().await;
        let start = Instant::now();
        (Box::pin(self.ask(host, family)).await, start.elapsed())
    }

    /// Whether a name that cannot be in any cache is known not to exist, which takes a working resolver and uplink.
    pub async fn probe(&self) -> bool {
        let name = format!("ldhealth-probe-{:016x}.com", rand::random::<u64>());
        matches!(Box::pin(self.ask(&name, Family::V4)).await, Err(Trouble::Remote(problem)) if problem.failure == Failure::DnsNxdomain)
    }

    async fn ask(&self, host: &str, family: Family) -> Result<Vec<IpAddr>, Trouble> {
        let no_address = || Failure::DnsNoAddress.at(Phase::Dns, "the name has no address").into();
        // Raw labels, since hickory's parser of names refuses underscores.
        let name = Name::from_labels(host.split('.').map(str::as_bytes));
        let name =
            name.map_err(|error| Failure::DnsNxdomain.at(Phase::Dns, format!("no such name can exist: {error}")))?;
        match self.inner.lookup(name, if family == Family::V4 { RecordType::A } else { RecordType::AAAA }).await {
            Ok(found) => {
                let addresses: Vec<_> = found.answers().iter().filter_map(|record| record.data.ip_addr()).collect();
                if addresses.is_empty() { Err(no_address()) } else { Ok(addresses) }
            }
            Err(error) if error.is_nx_domain() => {
                Err(Failure::DnsNxdomain.at(Phase::Dns, "the name does not exist").into())
            }
            Err(error) if error.is_no_records_found() => Err(no_address()),
            Err(error) => {
                let shortage = if let NetError::Io(error) = &error { Trouble::shortage(error) } else { None };
                Err(shortage.unwrap_or_else(|| Failure::DnsFailure.at(Phase::Dns, error).into()))
            }
        }
    }
}
