//! Asks hosts that have answered for robots.txt again, to tell an outage of ours from failures of theirs.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::HeaderMap;
use tokio::time::sleep;

use super::request::HttpRequest;
use super::shared::Client;
use super::uplink::{ENOUGH_WITNESSES, Witness};
use super::watchdog::PauseCause;
use super::wire::Wire;
use crate::study::rows::Purpose;
use crate::web::fetch::WireError;

const POLL: Duration = Duration::from_millis(50);
/// The next witness is asked if the earlier ones have not answered after this.
const STAGGER: Duration = Duration::from_millis(300);
const LEAST_TIMEOUT: Duration = Duration::from_secs(2);
const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
const BETWEEN_CHECKS_IN_OUTAGE: Duration = Duration::from_secs(3);

/// What came of asking witnesses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WitnessResult {
    Answered,
    Silent,
    /// Politeness allowed no request.
    NotAsked,
}

impl Client {
    /// Returns once the network has been seen to work after a failure at `failed_at`, or a pause has begun.
    pub(super) async fn check_network(&self, failed_at: Instant) {
        if !self.uplink.lock().can_be_checked() {
            // With few witnesses, a resolver that reaches the top-level domains is the best evidence.
            if self.names.prober().has_passed() {
                tokio::select! {
                    () = self.names.prober().passed_since(failed_at) => {}
                    () = self.received_since(failed_at), if self.has_answered() => {}
                }
            }
            return;
        }
        while !self.uplink.lock().settle(failed_at, self.link.last_received())
            && !self.watchdog.has_outage(PauseCause::Uplink)
        {
            sleep(POLL).await;
        }
    }

    async fn received_since(&self, moment: Instant) {
        while self.link.last_received() < Some(moment) {
            sleep(POLL).await;
        }
    }

    /// Checks the uplink whenever it is in doubt, and pauses all exchanges while it is down.
    pub(super) async fn watch_uplink(&self) -> Infallible {
        loop {
            sleep(POLL).await;
            let start = Instant::now();
            let last_received = self.link.last_received();
            if !self.watchdog.has_outage(PauseCause::Uplink) && !self.uplink.lock().needs_check(start, last_received) {
                continue;
            }
            let result = self.ask_witnesses().await;
            tracing::info!(?result, "no host was answering, so those that had answered were asked again");
            if result == WitnessResult::Silent {
                let detail = "no host answers any more, not even those that did";
                self.watchdog.begin_outage(PauseCause::Uplink, last_received.unwrap_or(start), detail);
                sleep(BETWEEN_CHECKS_IN_OUTAGE).await;
            } else {
                self.uplink.lock().cleared(start);
                self.watchdog.end_outage(PauseCause::Uplink);
                sleep(BETWEEN_CHECKS).await;
            }
        }
    }

    /// Asks the witnesses in turn, until anything arrives from any host or enough of them are silent.
    pub(super) async fn ask_witnesses(&self) -> WitnessResult {
        let start = Instant::now();
        let witnesses = self.uplink.lock().next_witnesses();
        let ask = |(witness, place): (Witness, u32)| async move {
            sleep(STAGGER * place).await;
            self.ask_witness(&witness).await
        };
        let mut asking: FuturesUnordered<_> = witnesses.into_iter().zip(0..).map(ask).collect();
        let mut silent = 0;
        while silent < ENOUGH_WITNESSES {
            let result = tokio::select! {
                biased;
                result = asking.next() => result,
                () = self.received_since(start) => Some(WitnessResult::Answered),
            };
            match result {
                Some(WitnessResult::Answered) => return WitnessResult::Answered,
                Some(WitnessResult::Silent) => silent += 1,
                Some(WitnessResult::NotAsked) => {}
                None => break,
            }
        }
        if silent > 0 { WitnessResult::Silent } else { WitnessResult::NotAsked }
    }

    /// This skips the host's queue, whose chains may all be waiting for the result, but keeps its delays and pauses.
    async fn ask_witness(&self, witness: &Witness) -> WitnessResult {
        let host = self.host(witness.url.host());
        let address = self.address(witness.ip);
        let deadline = Instant::now() + self.settings.timeout + self.settings.delay + LEAST_TIMEOUT;
        let (_permit, _turn) = loop {
            let now = Instant::now();
            let pause = [&*host.domain, &address.platform].map(|platform| platform.rate_limit.lock().pause_left(now));
            let pause = pause[0].max(pause[1]);
            if host.rate_limit.lock().turn(now, false).at.max(now + pause) > deadline {
                return WitnessResult::NotAsked;
            }
            let permit = address.permits.try_acquire();
            // During an outage the permits are held by exchanges that wait for its end.
            if pause.is_zero()
                && (permit.is_some() || self.watchdog.has_outage(PauseCause::Uplink))
                && let Some(turn) = host.try_begin(false)
            {
                break (permit, turn);
            }
            drop(permit);
            sleep(POLL).await;
        };
        let url = &witness.url;
        let request = HttpRequest { host: &host, url, target: url.target(), purpose: Purpose::Robots, cookie: None };
        let timeout = LEAST_TIMEOUT.max(witness.took * 4).min(self.settings.timeout);
        let mut wire = Wire::start(self, witness.ip, timeout);
        let asking = async {
            let stream = wire.dial(&[witness.ip], url.port()).await?;
            let connection = wire.open(stream, request).await?;
            wire.ask(connection, request, &HeaderMap::new()).await
        };
        match asking.await {
            Ok(_) => WitnessResult::Answered,
            Err(WireError::Shortage(_) | WireError::Fatal(_)) => WitnessResult::NotAsked,
            Err(_) => WitnessResult::Silent,
        }
    }
}
