//! Measures the traffic on this machine's link, and keeps the exchanges at once within what it bears.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::limit::AdjustableLimit;
use super::policy::{LinkControl, LinkSample};

/// A lost SYN is sent again after one second.
const SLOW_CONNECT: Duration = Duration::from_millis(900);

struct LinkState {
    control: LinkControl,
    sample: LinkSample,
    sample_start: Instant,
    last_full: Option<Instant>,
    last_received: Option<Instant>,
}

/// The link that all exchanges share.
pub struct LinkMeter {
    pub limit: AdjustableLimit,
    most: usize,
    slow_transfer: Duration,
    state: Mutex<LinkState>,
}

/// One exchange, as the meter sees it.
#[derive(Default)]
pub struct Transfer {
    /// The start of the sample in which it was last counted as slow.
    counted_in: Option<Instant>,
}

impl LinkMeter {
    pub fn new(most: usize, timeout: Duration) -> Self {
        let state = LinkState {
            control: LinkControl::new(most, timeout),
            sample: LinkSample::default(),
            sample_start: Instant::now(),
            last_full: None,
            last_received: None,
        };
        Self { limit: AdjustableLimit::new(most), most, slow_transfer: timeout / 4, state: Mutex::new(state) }
    }

    pub fn connected(&self, took: Duration) {
        let sample = &mut self.state.lock().sample;
        sample.connects += 1;
        sample.slow_connects += u32::from(took >= SLOW_CONNECT);
    }

    /// Counts bytes of a transfer that has been using the link for the time `age`.
    pub fn received(&self, transfer: &mut Transfer, bytes: usize, age: Duration) {
        let mut state = self.state.lock();
        state.last_received = Some(Instant::now());
        state.sample.bytes += bytes as u64;
        if age > self.slow_transfer {
            let sample = Some(state.sample_start);
            state.sample.slow_bytes += bytes as u64;
            state.sample.slow_transfers += u32::from(std::mem::replace(&mut transfer.counted_in, sample) != sample);
        }
    }

    pub fn finished(&self, is_body_timeout: bool) {
        let sample = &mut self.state.lock().sample;
        sample.finished += 1;
        sample.body_timeouts += u32::from(is_body_timeout);
    }

    /// Ends the current sample, and sets the limit by it.
    pub fn adjust(&self) {
        let now = Instant::now();
        let mut state = self.state.lock();
        let elapsed = now - std::mem::replace(&mut state.sample_start, now);
        let sample = std::mem::take(&mut state.sample);
        let before = state.control.limit;
        if state.control.update(now, elapsed, sample, self.limit.in_use()) {
            state.last_full = Some(now);
        }
        if state.control.limit != before {
            self.limit.set(state.control.limit);
            tracing::info!(limit = state.control.limit, ?sample, "the link's limit on exchanges has changed");
        }
    }

    /// Whether our own load may have slowed an exchange that began at `start`.
    pub fn was_full_since(&self, start: Instant) -> bool {
        self.state.lock().last_full >= Some(start)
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
