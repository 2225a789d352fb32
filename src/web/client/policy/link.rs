//! Finds how many exchanges at once this machine's link bears.
//!
//! A full link shows in two ways: most bytes go to transfers that have already been running for long, or many
//! connections need a second SYN. Hosts that stall receive no bytes, so they are no such sign.

use std::time::{Duration, Instant};

/// Below this many bytes a second, the link is not what holds exchanges up.
const LEAST_RATE: f64 = 16_000.0;
/// Slow servers can look like a full link, so the limit is not cut while the rate is below this part of its peak.
const LEAST_OF_PEAK: f64 = 0.4;
/// Below this part of the rate at which it was last full, the link has room.
const HAS_ROOM: f64 = 0.8;

/// What the link did in a short time.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinkSample {
    pub bytes: u64,
    /// The bytes of transfers that have used over a quarter of the timeout, the server's own thinking aside.
    pub slow_bytes: u64,
    pub slow_transfers: u32,
    pub connects: u32,
    /// Connections that took so long that a packet must have been lost.
    pub slow_connects: u32,
    pub finished: u32,
    pub body_timeouts: u32,
}

impl LinkSample {
    fn looks_full(&self, rate: f64) -> bool {
        let by_transfers =
            self.slow_transfers >= 2 && self.slow_bytes * 2 > self.bytes && self.slow_transfers * 20 >= self.finished;
        let by_connects = self.slow_connects >= 5 && self.slow_connects * 10 >= self.connects;
        rate >= LEAST_RATE && (by_transfers || by_connects)
    }
}

/// The limit on exchanges at once: halved while the link is full, and grown while it is not.
#[derive(Debug)]
pub struct LinkControl {
    pub limit: usize,
    most: usize,
    /// How long a change takes to show.
    settling: Duration,
    last_change: Option<Instant>,
    /// Bytes a second, smoothed.
    rate: f64,
    peak_rate: f64,
    rate_when_full: f64,
}

impl LinkControl {
    pub fn new(most: usize, timeout: Duration) -> Self {
        let settling = timeout / 4;
        Self { limit: most, most, settling, last_change: None, rate: 0.0, peak_rate: 0.0, rate_when_full: 0.0 }
    }

    /// Takes a sample of the time `elapsed`, with `in_use` exchanges under way. Tells whether the link looks full.
    pub fn update(&mut self, now: Instant, elapsed: Duration, sample: LinkSample, in_use: usize) -> bool {
        let rate = sample.bytes as f64 / elapsed.as_secs_f64();
        self.rate = (self.rate + rate) / 2.0;
        self.peak_rate = self.peak_rate.max(self.rate);
        let looks_full = sample.looks_full(rate);
        // Many bodies that time out while they arrive show that the link has become thinner than it was.
        if looks_full && sample.body_timeouts >= 3 && sample.body_timeouts * 4 >= sample.finished {
            self.peak_rate = self.rate;
        }
        let has_settled = self.last_change.is_none_or(|changed| now >= changed + self.settling);
        let is_reached = in_use >= self.limit;
        if looks_full && self.rate >= self.peak_rate * LEAST_OF_PEAK {
            if has_settled {
                self.rate_when_full = self.rate;
                self.set(now, self.limit.min(in_use) / 2);
            }
        } else if is_reached && self.rate < self.rate_when_full * HAS_ROOM {
            self.limit = (self.limit + self.limit / 4 + 1).min(self.most);
        } else if is_reached && has_settled && sample.slow_transfers < 2 {
            self.set(now, self.limit + self.limit / 10 + 1);
        }
        looks_full
    }

    fn set(&mut self, now: Instant, limit: usize) {
        self.limit = limit.clamp(1, self.most);
        self.last_change = Some(now);
    }
}
