//! Waits for everything that an exchange needs.
//!
//! The order is always the same, so that nobody waits in a circle: the host's turn, the pace of its domain, a permit
//! for its address, the pace of that address, the link, a socket, and the processors.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::hosts::{Host, HostConnection, HostTurn, Platform, ServerAddress};
use super::limit::Permit;
use super::policy::{Lane, Turn};
use super::request::HttpRequest;
use super::visit::Visit;
use crate::failure::{Failure, FailureDetails, Phase};
use crate::web::dereference::Miss;

/// How soon to look again while a witness request has the host.
const BUSY_HOST_POLL: Duration = Duration::from_millis(20);

/// The permission for one exchange.
pub struct Clearance<'a> {
    pub address: Arc<ServerAddress>,
    pub address_permit: Permit,
    pub turn: HostTurn<'a>,
    _link: Option<Permit>,
    _socket: Permit,
}

impl Visit<'_> {
    /// The host's next turn, or why it has none. A platform's long pause counts as a wait that the host asks for.
    pub(super) fn next_turn(
        &mut self,
        request: HttpRequest,
        address: Option<&ServerAddress>,
    ) -> Result<Turn, FailureDetails> {
        let now = Instant::now();
        let mut turn = request.host.rate_limit.lock().turn(now, request.is_page());
        for platform in [Some(&*request.host.domain), address.map(|address| &address.platform)].into_iter().flatten() {
            let rate_limit = platform.rate_limit.lock();
            if rate_limit.is_given_up() {
                return Err(given_up(&platform.queue.name));
            }
            let pause = rate_limit.pause_left(now);
            if self.is_long_pause(pause) && now + pause > turn.at {
                turn = Turn { at: now + pause, asked: pause, is_crawl_delay: false };
            }
        }
        self.check_budget(request.host, turn).map(|()| turn)
    }

    /// Whether a platform's pause is one that only hosts with a large budget wait for.
    pub(super) fn is_long_pause(&self, pause: Duration) -> bool {
        pause > self.client.settings.max_retry_after.max(Duration::from_secs(4))
    }

    pub(super) async fn wait_for_clearance<'r>(
        &mut self,
        request: HttpRequest<'r>,
        connection: &mut HostConnection,
    ) -> Result<Clearance<'r>, Miss> {
        let client = self.client;
        let host: &Host = request.host;
        loop {
            let address = self.preferred_address(&mut connection.addresses)?;
            let turn = self.next_turn(request, Some(&address))?;
            if !turn.asked.is_zero() {
                self.charge(host, turn.asked, turn.is_crawl_delay);
            }
            self.sleep_until(turn.at).await;
            let lane = self.lane_at(host);
            if !self.keep_pace(&host.domain, lane).await? {
                continue;
            }
            let address_permit = self.wait_in(&address.platform.queue, address.permits.acquire(lane)).await?;
            if address.is_given_up() || !self.keep_pace(&address.platform, lane).await? {
                continue;
            }
            let link = if connection.is_light && !client.link.binds_all() {
                None
            } else {
                Some(client.link.limit.acquire(lane).await)
            };
            let socket = client.sockets.acquire(lane).await;
            client.memory.room_for_work().await;
            client.watchdog.resumed().await;

            // Other hosts may have answered 429 during these waits.
            let is_open = |platform: &Platform| {
                let rate_limit = platform.rate_limit.lock();
                !rate_limit.is_given_up() && rate_limit.pause_left(Instant::now()).is_zero()
            };
            if !is_open(&host.domain) || !is_open(&address.platform) {
                continue;
            }
            if let Some(turn) = host.try_begin(request.is_page()) {
                return Ok(Clearance { address, address_permit, turn, _link: link, _socket: socket });
            }
            drop((address_permit, link, socket));
            sleep(BUSY_HOST_POLL).await;
        }
    }

    /// The first address that has not been given up, which is moved to the front.
    fn preferred_address(&self, addresses: &mut [IpAddr]) -> Result<Arc<ServerAddress>, FailureDetails> {
        for _ in 0..addresses.len() {
            let address = self.client.address(addresses[0]);
            if !address.is_given_up() {
                return Ok(address);
            }
            addresses.rotate_left(1);
        }
        Err(given_up(&addresses[0].to_string()))
    }

    /// Waits for a place in a platform's pace. Tells whether it got one, and not a long pause or a refusal.
    async fn keep_pace(&self, platform: &Platform, lane: Lane) -> Result<bool, Miss> {
        if platform.rate_limit.lock().is_blank() {
            return Ok(true);
        }
        let _next = self.wait_in(&platform.queue, platform.next_in_pace.acquire(lane)).await?;
        loop {
            let now = Instant::now();
            let wait = {
                let mut rate_limit = platform.rate_limit.lock();
                if rate_limit.is_given_up() || self.is_long_pause(rate_limit.pause_left(now)) {
                    return Ok(false);
                }
                rate_limit.try_start(now)
            };
            match wait {
                Ok(()) => return Ok(true),
                Err(wait) => self.sleep_until(now + wait).await,
            }
        }
    }
}

fn given_up(platform: &str) -> FailureDetails {
    let detail = format!("the hosts of {platform} timed out or answered 429 too often in a row");
    Failure::TooManyFailures.at(Phase::Schedule, detail)
}
