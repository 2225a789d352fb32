//! One exchange in its host's turn, made again as long as a failure may be this machine's.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::OwnedSemaphorePermit;

use super::Visit;
use super::hosts::{self, Addresses, Host, Idle};
use super::policy::{Plea, Turn, Verdict};
use super::watch::Cause;
use super::wire::Wire;
use crate::failure::{Failure, Phase, Problem};
use crate::iri::Iri;
use crate::response::Response;
use crate::study::rows::{Hop, Purpose};
use crate::web::dereference::{Miss, Reply};
use crate::web::fetch::Trouble;

/// One request.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub host: &'a Host,
    pub url: &'a Iri,
    pub purpose: Purpose,
    pub cookie: Option<&'a str>,
}

/// How a try on the wire went.
struct Try {
    result: Result<Response, Trouble>,
    /// The try failed on a connection that was kept alive, before any reply.
    stale: bool,
    used: Duration,
}

impl Visit<'_> {
    pub(crate) async fn exchange(&mut self, ask: Ask<'_>) -> Result<(Reply, Verdict), Miss> {
        // A host that will refuse the turn is not worth queueing for.
        self.turn(ask)?;
        let mut line = self.queue(ask.host.line.lock()).await;
        // Thousands of chains may wait above, so what follows is kept out of their size.
        Box::pin(self.exchange_in_line(ask, &mut line)).await
    }

    async fn exchange_in_line(&mut self, ask: Ask<'_>, line: &mut hosts::Line) -> Result<(Reply, Verdict), Miss> {
        let (client, name) = (self.client, ask.url.host());
        let mut hop = Hop { started_at: Some(client.now()), ..Hop::default() };
        let known = line.addresses.take().filter(|known| known.holds(self.retrying_since));
        let addresses = match known {
            Some(known) => line.addresses.insert(known).value.as_mut().map_err(|problem| problem.clone())?,
            None => {
                let (found, took) = client.locate(name).await?;
                (hop.dns_ms, hop.duration_ms) = (took.map(millis), took.map(millis));
                match &mut line.addresses.insert(found).value {
                    Ok(addresses) => addresses,
                    Err(problem) => return Err(self.log_failure(ask, hop, problem.clone())),
                }
            }
        };
        loop {
            let turn = self.turn(ask)?;
            self.charge(turn.asked);
            if turn.at > Instant::now() {
                tokio::time::sleep_until(turn.at.into()).await;
            }
            let mark = client.watch.mark();
            let Try { result, stale, used } = self.try_once(ask, addresses, &mut line.idle, &mut hop).await?;
            let plea = result.as_ref().ok().and_then(|response| Plea::of(response, SystemTime::now()));
            let verdict = ask.host.pace.lock().ended(Instant::now(), plea, &client.settings);
            match result {
                _ if stale => {}
                Ok(response) => {
                    self.charge(used);
                    hop.retry_after_ms = if let Some(Plea::For(wait)) = plea { Some(millis(wait)) } else { None };
                    return Ok((self.log_response(ask, hop, Arc::new(response)), verdict));
                }
                Err(Trouble::Shortage(detail)) => client.watch.fault(Cause::Resources, &detail),
                Err(Trouble::RouteLost(detail)) => client.watch.fault(Cause::Route, &detail),
                Err(Trouble::Remote(problem)) => {
                    let theirs = problem.failure == Failure::TooLarge
                        || client.watch.vouch(mark, &client.resolver, false).await?;
                    if theirs && !(problem.phase == Phase::Connect && client.add_v6(name, addresses).await) {
                        self.charge(used);
                        return Err(self.log_failure(ask, hop, problem));
                    }
                }
            }
        }
    }

    fn turn(&self, ask: Ask) -> Result<Turn, Problem> {
        let visitor = self.is_visitor(ask.host);
        let mut turn = ask.host.pace.lock().turn(Instant::now(), visitor, &self.client.settings)?;
        if visitor {
            turn.asked = Duration::ZERO;
        }
        self.afford(turn.asked).map(|()| turn)
    }

    async fn try_once(
        &mut self,
        ask: Ask<'_>,
        addresses: &mut Addresses,
        idle: &mut Option<Idle>,
        hop: &mut Hop<'static>,
    ) -> anyhow::Result<Try> {
        let client = self.client;
        let reusable = |idle: &Idle| idle.origin == hosts::origin(ask.url) && idle.is_fresh();
        let kept = idle.take().filter(reusable);
        let ip = kept.as_ref().map_or(addresses.list[0], |kept| kept.ip);
        let mut permit = self.address_permit(ip).await;
        let mut socket = client.exchanges.acquire().await?;
        client.working.room().await;
        client.watch.ready().await;
        let kept = kept.filter(reusable).map(|kept| kept.connection);
        let reused = kept.is_some();
        let handshake = (ask.url.is_https() && !reused).then(|| client.tls.prepare(ask.url.host())).transpose()?;

        let dns_ms = hop.dns_ms.unwrap_or(0);
        hop.started_at = Some(client.now());
        let mut wire = Wire::start(client, ip);
        let result = async {
            let connection = match kept {
                Some(connection) => connection,
                None => {
                    let stream = wire.dial(&addresses.list, ask.url.port()).await?;
                    let answered = wire.ip;
                    if answered != ip {
                        addresses.list.sort_by_key(|&address| address != answered);
                        // Permits are taken in one order, and never two of a kind, so that nobody waits in a circle.
                        drop((permit.take(), socket.split(1)));
                        permit = wire.untimed(self.address_permit(answered)).await;
                        socket = wire.untimed(client.exchanges.acquire()).await.expect("never closed");
                    }
                    wire.open(stream, handshake).await?
                }
            };
            let response;
            (response, *idle) = wire
                .ask(
                    connection,
                    ask.url,
                    self.headers(ask.url, ask.purpose, ask.cookie),
                    ask.purpose == Purpose::Robots,
                )
                .await?;
            Ok(response)
        }
        .await;

        let used = wire.used();
        hop.ip = Some(wire.ip.to_string().into());
        hop.duration_ms = Some(dns_ms + millis(used));
        [hop.connect_ms, hop.tls_ms, hop.first_byte_ms] =
            [wire.connect, wire.tls, wire.first_byte].map(|time| time.map(millis));
        let stale = reused
            && match &result {
                Ok(response) => response.status == 408,
                Err(Trouble::Remote(problem)) => problem.phase == Phase::Request && problem.failure != Failure::Timeout,
                Err(_) => false,
            };
        idle.take_if(|_| stale);
        Ok(Try { result, stale, used })
    }

    async fn address_permit(&self, ip: std::net::IpAddr) -> Option<OwnedSemaphorePermit> {
        self.queue(self.client.registry.address(ip, self.client.settings.per_ip).acquire_owned()).await.ok()
    }
}

/// A time as the tables hold it.
pub fn millis(time: Duration) -> i64 {
    time.as_millis() as i64
}
