//! Tries a request on the wire, and again for as long as a failure may be this machine's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::clearance::Clearance;
use super::hosts::{HostConnection, IdleConnection, SchemeAndPort, ServerAddress};
use super::link::LostToLink;
use super::policy::{Congestion, counts_towards_giving_up};
use super::request::{HttpRequest, millis};
use super::uplink::Uplink;
use super::visit::Visit;
use super::watchdog::{ClockMark, MAX_LOST_TO_PAUSES, PauseCause};
use super::wire::{Received, Wire};
use crate::failure::{Failure, FailureDetails, Phase};
use crate::study::rows::{Hop, Purpose};
use crate::web::dereference::Miss;
use crate::web::fetch::WireError;

/// How many intermediate certificates are looked for on behalf of one host.
const MAX_ISSUERS: usize = 3;

/// The result of a request that counts.
pub enum Tried<'a> {
    /// The clearance is still held, so that a throttle takes effect before the next request.
    Answered(Box<Received<'a>>, Clearance<'a>),
    Failed(FailureDetails),
    /// The handshake may succeed with the certificate at this URL.
    NeedsIssuer(String),
}

/// Counts an exchange among those whose silence puts the uplink in doubt.
struct ExpectedAnswer<'a>(&'a Mutex<Uplink>);

impl Drop for ExpectedAnswer<'_> {
    fn drop(&mut self) {
        self.0.lock().stop_expecting();
    }
}

impl<'a> Visit<'a> {
    /// Sends a request to a host that has been located, and writes what is measured to `hop`.
    pub(super) async fn try_request<'r>(
        &mut self,
        request: HttpRequest<'r>,
        connection: &mut HostConnection,
        hop: &mut Hop<'static>,
    ) -> Result<Tried<'r>, Miss>
    where
        'a: 'r,
    {
        let client = self.client;
        let host = request.host;
        let mut lost = 0;
        let mut lost_to_link = LostToLink::default();
        loop {
            let mut clearance = self.wait_for_clearance(request, connection).await?;
            hop.started_at = Some(client.now());
            let mut wire = Wire::start(client, clearance.address.ip, client.settings.timeout);
            // The box keeps the tasks that wait above small.
            let result = Box::pin(self.use_wire(&mut wire, request, connection, &mut clearance)).await;
            let used = wire.used();
            let lagged = wire.start.at.elapsed().saturating_sub(used);
            hop.ip = Some(wire.ip.to_string().into());
            hop.duration_ms = Some(hop.dns_ms.unwrap_or(0) + millis(used));
            hop.connect_ms = wire.connect.map(millis);
            hop.tls_ms = wire.tls.map(millis);
            hop.first_byte_ms = wire.first_byte.map(millis);
            let problem = match result {
                None => {
                    clearance.turn.is_page = false;
                    continue;
                }
                Some(Ok(received)) => {
                    let load = client.link.finished(&wire.transfer, wire.start.at, lagged, None);
                    let was_slowed = load.congestion != Congestion::Free || load.starved_at.is_some();
                    client.uplink.lock().answered(request.url, wire.ip, used);
                    clearance.address.breaker.lock().answered();
                    *host.last_failure.lock() = None;
                    connection.has_answered = true;
                    connection.is_light = request.is_page() && wire.transfer_time() < client.settings.timeout / 50;
                    // The time that our own load added is not the host's.
                    self.charge(
                        host,
                        if was_slowed { used.min(client.settings.budget_per_iri / 2) } else { used },
                        false,
                    );
                    self.count_answer(host);
                    return Ok(Tried::Answered(Box::new(received), clearance));
                }
                Some(Err(WireError::Fatal(error))) => return Err(error.into()),
                Some(Err(WireError::Shortage(detail))) => {
                    client.watchdog.pause_briefly(PauseCause::Resources, &detail);
                    continue;
                }
                Some(Err(WireError::RouteLost(detail))) => {
                    client.watchdog.pause_briefly(PauseCause::Route, &detail);
                    continue;
                }
                Some(Err(WireError::MissingIssuer { url, .. })) if self.may_fetch_issuer(request, &url) => {
                    clearance.turn.is_page = false;
                    return Ok(Tried::NeedsIssuer(url));
                }
                Some(Err(WireError::Remote(problem) | WireError::MissingIssuer { problem, .. })) => problem,
            };
            let address = clearance.address.clone();
            drop(clearance);
            connection.is_light = false;
            let load = client.link.finished(&wire.transfer, wire.start.at, lagged, Some(&problem));
            if lost_to_link.excuses(&problem, used, load) {
                tracing::debug!(url = %request.url, %problem, "a failure that our load may have caused is tried again");
                if load.starved_at.is_some() {
                    client.link.make_room(wire.start.at);
                }
                continue;
            }
            if Box::pin(self.is_our_fault(request, &problem, wire.start, lost)).await {
                tracing::debug!(url = %request.url, %problem, "a failure that may be ours is tried again");
                lost += 1;
            } else if !(problem.phase == Phase::Connect && Box::pin(self.add_v6(request, connection)).await?) {
                self.blame_host(request, connection, &address, &problem, used);
                return Ok(Tried::Failed(problem));
            }
        }
    }

    /// One try. None if it never reached the server, and is to be made again without counting.
    async fn use_wire<'r>(
        &self,
        wire: &mut Wire<'r>,
        request: HttpRequest<'_>,
        connection: &mut HostConnection,
        clearance: &mut Clearance<'_>,
    ) -> Option<Result<Received<'r>, WireError>> {
        let client = self.client;
        let is_known_to_fail = request.host.last_failure.lock().is_some();
        let _expected = (!is_known_to_fail).then(|| {
            client.uplink.lock().expect_answer(wire.start.at);
            ExpectedAnswer(&client.uplink)
        });
        let origin = SchemeAndPort::of(request.url);
        let kept = connection.idle.take().filter(|idle| idle.origin == origin && idle.ip == wire.ip && idle.is_fresh());
        let is_reused = kept.is_some();
        let http = match kept {
            Some(kept) => Ok(kept.connection),
            None => match wire.dial(&connection.addresses, request.url.port()).await {
                Ok(stream) => {
                    if wire.ip != clearance.address.ip {
                        connection.addresses.sort_by_key(|ip| *ip != wire.ip);
                        // If the address that accepted has no room, the next try waits for it.
                        let address = client.address(wire.ip);
                        clearance.address_permit = address.permits.try_acquire()?;
                        clearance.address = address;
                    }
                    wire.open(stream, request).await
                }
                Err(error) => Err(error),
            },
        };
        let mut result = match http {
            Ok(http) => wire.ask(http, request, &self.headers).await,
            Err(error) => Err(error),
        };
        let was_closed = match &result {
            Ok(received) => received.response.status == 408,
            Err(WireError::Remote(problem)) => problem.phase == Phase::Request && problem.failure != Failure::Timeout,
            Err(_) => false,
        };
        if is_reused && was_closed {
            return None;
        }
        if let Some(http) = result.as_mut().ok().and_then(|received| received.connection.take())
            && let Some(_descriptor) = client.idle_sockets.try_acquire()
        {
            let since = Instant::now();
            connection.idle = Some(IdleConnection { connection: http, origin, ip: wire.ip, since, _descriptor });
        }
        Some(result)
    }

    fn may_fetch_issuer(&self, request: HttpRequest, url: &str) -> bool {
        let known = request.host.issuers.lock();
        self.purpose != Purpose::Issuer && known.len() < MAX_ISSUERS && !known.iter().any(|issuer| issuer.url == url)
    }

    /// Whether a failure of an exchange that began at `start` may be due to our network.
    async fn is_our_fault(
        &self,
        request: HttpRequest<'_>,
        problem: &FailureDetails,
        start: ClockMark,
        lost: u32,
    ) -> bool {
        let client = self.client;
        if !counts_towards_giving_up(None, Some(problem.failure)) {
            return false;
        }
        // A host that was found to fail in this way needs no second look at our side.
        if *request.host.last_failure.lock() != Some(problem.failure) {
            client.check_network(Instant::now()).await;
        }
        lost < MAX_LOST_TO_PAUSES && client.watchdog.was_paused_since(start)
    }

    fn blame_host(
        &mut self,
        request: HttpRequest,
        connection: &mut HostConnection,
        address: &Arc<ServerAddress>,
        problem: &FailureDetails,
        used: Duration,
    ) {
        let host = request.host;
        self.charge(host, used, false);
        if !counts_towards_giving_up(None, Some(problem.failure)) {
            return self.count_answer(host);
        }
        *host.last_failure.lock() = Some(problem.failure);
        self.count_failure(host);
        connection.addresses.rotate_left(1);
        if problem.failure == Failure::Timeout && self.purpose.is_own() {
            address.breaker.lock().timed_out(host.id, self.client.settings.max_failures);
        }
    }
}
