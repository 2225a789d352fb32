//! Measures the traffic on this machine's link, and keeps the exchanges at once within what it bears.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::limit::Limit;
use super::policy::{BodyTransfer, Congestion, LinkControl, LinkSample};
use crate::failure::{Failure, FailureDetails, Phase};

/// A lost SYN is sent again after one second.
const SLOW_CONNECT: Duration = Duration::from_millis(900);
/// How often a failure on a full link is tried again: before any body has begun to arrive, and after.
pub const MAX_LOST_TO_LINK: u32 = 3;
const MAX_LOST_BODIES: u32 = 6;
const MAX_LOST_WHILE_BUSY: u32 = 2;
const MAX_TRIES_WITHOUT_GAIN: u32 = 2;

struct LinkState {
    control: LinkControl,
    sample: LinkSample,
    sample_start: Instant,
    /// All bytes so far.
    bytes: u64,
    last_busy: Option<Instant>,
    last_full: Option<Instant>,
    last_received: Option<Instant>,
}

impl LinkState {
    fn congestion_since(&self, start: Instant) -> Congestion {
        if self.last_full >= Some(start) {
            Congestion::Full
        } else if self.last_busy >= Some(start) {
            Congestion::Busy
        } else {
            Congestion::Free
        }
    }
}

/// The link that all exchanges share.
pub struct LinkMeter {
    pub limit: Limit,
    most: usize,
    slow_transfer: Duration,
    state: Mutex<LinkState>,
}

/// One exchange, as the meter sees it.
#[derive(Default)]
pub struct Transfer {
    /// The start of the sample in which it was last counted as slow.
    counted_in: Option<Instant>,
    body: Option<BodyTransfer>,
    /// The link's count of bytes when it last received some.
    link_bytes: u64,
}

/// The signs that our own load slowed an exchange.
#[derive(Clone, Copy)]
pub struct OwnLoad {
    /// The worst state of the link meanwhile.
    pub congestion: Congestion,
    /// Set if other exchanges may have starved its body: the bytes that it got.
    pub starved_at: Option<u64>,
}

/// Counts the failures of one request that were put down to our own load.
#[derive(Default)]
pub struct LostToLink {
    tries: u32,
    most_bytes: u64,
    tries_without_gain: u32,
}

impl LostToLink {
    /// Counts a failure that came after the time `used`, and tells whether it is tried again.
    pub fn excuses(&mut self, problem: &FailureDetails, used: Duration, mut load: OwnLoad) -> bool {
        match problem.failure {
            Failure::Timeout => {}
            // A server, or our own kernel, ends a connection whose packets keep getting lost.
            Failure::ConnectionClosed | Failure::TlsHandshake if used >= SLOW_CONNECT => load.starved_at = None,
            _ => return false,
        }
        // A body that gets no further under less load is slow for reasons of its own.
        if let Some(bytes) = load.starved_at {
            self.tries_without_gain += u32::from(bytes < self.most_bytes + self.most_bytes / 5);
            self.most_bytes = self.most_bytes.max(bytes);
        }
        let has_starved = load.starved_at.is_some() && self.tries_without_gain <= MAX_TRIES_WITHOUT_GAIN;
        let most = match load.congestion {
            Congestion::Free if !has_starved => 0,
            // A link may be busy for the whole crawl, and that must not multiply the cost of each dead host.
            Congestion::Busy if problem.phase == Phase::Connect => 1,
            Congestion::Busy if !has_starved => MAX_LOST_WHILE_BUSY,
            _ if problem.phase == Phase::Body => MAX_LOST_BODIES,
            _ => MAX_LOST_TO_LINK,
        };
        let is_excused = self.tries < most;
        self.tries += u32::from(is_excused);
        is_excused
    }
}

impl LinkMeter {
    pub fn new(most: usize, timeout: Duration) -> Self {
        let state = LinkState {
            control: LinkControl::new(most, timeout),
            sample: LinkSample::default(),
            sample_start: Instant::now(),
            bytes: 0,
            last_busy: None,
            last_full: None,
            last_received: None,
        };
        Self { limit: Limit::new(most), most, slow_transfer: timeout / 4, state: Mutex::new(state) }
    }

    /// Counts a connection. The event loop was behind by `lag` when it was made.
    pub fn connected(&self, ip: IpAddr, took: Duration, lag: Duration) {
        let mut state = self.state.lock();
        state.sample.connects += 1;
        state.sample.slow_connects += u32::from(took >= SLOW_CONNECT);
        state.control.connected(ip, took.saturating_sub(lag));
    }

    /// Counts bytes of a transfer that has been using the link for the time `age`.
    pub fn received(&self, transfer: &mut Transfer, bytes: usize, age: Duration) {
        let mut state = self.state.lock();
        let now = Instant::now();
        let start = BodyTransfer { start: now, last_received: now, bytes: 0, bytes_of_others: 0 };
        let of_others = transfer.body.map_or(0, |_| state.bytes - transfer.link_bytes);
        let body = transfer.body.get_or_insert(start);
        body.last_received = now;
        body.bytes += bytes as u64;
        body.bytes_of_others += of_others;
        state.bytes += bytes as u64;
        transfer.link_bytes = state.bytes;
        state.last_received = Some(now);
        state.sample.bytes += bytes as u64;
        if age > self.slow_transfer {
            let sample = Some(state.sample_start);
            state.sample.slow_bytes += bytes as u64;
            state.sample.slow_transfers += u32::from(std::mem::replace(&mut transfer.counted_in, sample) != sample);
        }
    }

    /// Counts an exchange that began at `start` and has ended, and tells what our own load may have done to it.
    /// `lost` is the time for which the event loop was behind meanwhile.
    pub fn finished(
        &self,
        transfer: &Transfer,
        start: Instant,
        lost: Duration,
        problem: Option<&FailureDetails>,
    ) -> OwnLoad {
        let is_body_timeout = problem.is_some_and(|it| it.failure == Failure::Timeout && it.phase == Phase::Body);
        let mut state = self.state.lock();
        state.sample.finished += 1;
        state.sample.body_timeouts += u32::from(is_body_timeout);
        let now = Instant::now();
        let starved = transfer.body.filter(|&body| {
            state.control.may_have_starved(now, body) || state.control.may_have_lagged(now, body, lost)
        });
        if let Some(body) = transfer.body.filter(|_| problem.is_none()) {
            state.control.completed(body);
        }
        OwnLoad { congestion: state.congestion_since(start), starved_at: starved.map(|body| body.bytes) }
    }

    pub fn was_full_since(&self, start: Instant) -> bool {
        self.state.lock().congestion_since(start) == Congestion::Full
    }

    /// Cuts the limit, so that a starved exchange, which began at `start`, gets more of the link at its next try.
    pub fn make_room(&self, start: Instant) {
        let mut state = self.state.lock();
        state.control.make_room(Instant::now(), start, self.limit.in_use());
        self.limit.set(state.control.limit);
        tracing::info!(limit = state.control.limit, "a body starved, and is asked for again under the link's limit");
    }

    /// Whether even hosts with small pages must wait for the limit.
    pub fn binds_all(&self) -> bool {
        self.state.lock().control.is_keeping_room(Instant::now())
    }

    /// Ends the current sample, and sets the limit by it.
    pub fn adjust(&self) {
        let now = Instant::now();
        let mut state = self.state.lock();
        let elapsed = now - std::mem::replace(&mut state.sample_start, now);
        let sample = std::mem::take(&mut state.sample);
        let before = state.control.limit;
        let congestion = state.control.update(now, elapsed, sample, self.limit.in_use());
        match congestion {
            Congestion::Free => {}
            Congestion::Busy => state.last_busy = Some(now),
            Congestion::Full => state.last_full = Some(now),
        }
        if state.control.limit != before {
            self.limit.set(state.control.limit);
            tracing::info!(
                limit = state.control.limit,
                ?congestion,
                ?sample,
                "the link's limit on exchanges has changed"
            );
        }
    }

    /// When any host last sent us anything.
    pub fn last_received(&self) -> Option<Instant> {
        self.state.lock().last_received
    }

    /// The limit, if it has been cut and exchanges are waiting for it.
    pub fn limit_reached(&self) -> Option<usize> {
        self.limit.reached().filter(|limit| *limit < self.most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excused_tries(failure: Failure, phase: Phase, seconds: f64, congestion: Congestion) -> usize {
        let mut lost = LostToLink::default();
        let load = OwnLoad { congestion, starved_at: None };
        (0..20).take_while(|_| lost.excuses(&failure.at(phase, ""), Duration::from_secs_f64(seconds), load)).count()
    }

    #[test]
    fn a_failure_is_excused_more_often_the_more_likely_it_is_ours() {
        let by_link = |failure, phase, seconds| {
            [Congestion::Free, Congestion::Busy, Congestion::Full].map(|it| excused_tries(failure, phase, seconds, it))
        };
        assert_eq!(by_link(Failure::Timeout, Phase::Connect, 10.0), [0, 1, 3]);
        assert_eq!(by_link(Failure::Timeout, Phase::Request, 10.0), [0, 2, 3]);
        assert_eq!(by_link(Failure::Timeout, Phase::Body, 10.0), [0, 2, 6]);
        assert_eq!(by_link(Failure::TlsHandshake, Phase::Tls, 8.0), [0, 2, 3]);
        assert_eq!(by_link(Failure::ConnectionClosed, Phase::Request, 0.1), [0, 0, 0]);
        assert_eq!(by_link(Failure::TooLarge, Phase::Body, 8.0), [0, 0, 0]);
    }
}
