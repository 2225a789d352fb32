//! The limits that all hosts of one address, or of one pay-level domain, share.

use std::time::{Duration, Instant};

/// When this many hosts have answered 429 within [`REMEMBERED`], the limit is their platform's.
pub(super) const SEVERAL_HOSTS: usize = 3;
const REMEMBERED: Duration = Duration::from_secs(60);
const FIRST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);
/// A shorter interval is no limit.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const SLOW_DOWN: f64 = 1.5;
/// The pace doubles after about 350 requests that were served.
const SPEED_UP: f64 = 0.998;
/// After a time with no 429 the limit has probably been lifted, and the pace doubles every 14 requests.
const RECOVERY: f64 = 0.95;
/// That time. It doubles whenever a recovery meets a 429, so that a lasting limit is seldom tested.
const FIRST_QUIET_TIME: Duration = Duration::from_secs(15);
const MAX_DOUBLINGS: u32 = 6;

/// A host's latest 429.
#[derive(Debug)]
struct Refusal {
    host: u64,
    at: Instant,
    wait: Duration,
}

/// The pace of all requests to a platform. It is no limit until several of its hosts answer 429.
#[derive(Debug, Default)]
pub struct SharedRateLimit {
    recent: Vec<Refusal>,
    interval: Duration,
    last_start: Option<Instant>,
    paused_until: Option<Instant>,
    failed_recoveries: u32,
    refusals_in_a_row: u32,
    is_given_up: bool,
    served: u64,
}

impl SharedRateLimit {
    /// Notes a 429 that asks for `wait`. If it is the platform's, returns how many requests that has served.
    pub fn refused(
        &mut self,
        now: Instant,
        host: u64,
        wait: Duration,
        max_retry_after: Duration,
        max_failures: u32,
    ) -> Option<u64> {
        self.recent.retain(|refusal| refusal.host != host && now < refusal.at + REMEMBERED);
        let is_shared = self.recent.len() + 1 >= SEVERAL_HOSTS;
        if self.recent.len() == SEVERAL_HOSTS {
            self.recent.remove(0);
        }
        self.recent.push(Refusal { host, at: now, wait });
        if !is_shared {
            return None;
        }
        // Requests that were under way when a pause began tell nothing about the pace after it.
        if self.paused_until.is_none_or(|until| until <= now) {
            self.failed_recoveries += u32::from(self.is_recovering(now));
            self.interval = self.interval.mul_f64(SLOW_DOWN).clamp(FIRST_INTERVAL, LONGEST_INTERVAL);
        }
        // One host alone cannot close its whole platform for hours.
        let agreed = self.recent.iter().map(|refusal| refusal.wait).min().unwrap_or(wait);
        self.paused_until = self.paused_until.max(Some(now + wait.min(agreed.max(max_retry_after))));
        self.refusals_in_a_row += 1;
        self.is_given_up |= self.refusals_in_a_row > max_failures;
        Some(self.served)
    }

    /// Notes any other answer.
    pub fn served(&mut self, now: Instant) {
        self.served += 1;
        self.refusals_in_a_row = 0;
        self.interval = self.interval.mul_f64(if self.is_recovering(now) { RECOVERY } else { SPEED_UP });
        if self.interval < SHORTEST_INTERVAL {
            self.interval = Duration::ZERO;
            self.failed_recoveries = 0;
        }
    }

    fn is_recovering(&self, now: Instant) -> bool {
        let quiet_time = FIRST_QUIET_TIME * (1 << self.failed_recoveries.min(MAX_DOUBLINGS));
        self.paused_until.is_some_and(|until| now >= until + quiet_time)
    }

    /// What is left of the pause that the platform asked for.
    pub fn pause_left(&self, now: Instant) -> Duration {
        self.paused_until.map_or(Duration::ZERO, |until| until.saturating_duration_since(now))
    }

    /// Takes the next place in the pace, or tells how long it is until then.
    pub fn try_start(&mut self, now: Instant) -> Result<(), Duration> {
        let by_pace =
            self.last_start.map_or(Duration::ZERO, |last| (last + self.interval).saturating_duration_since(now));
        match by_pace.max(self.pause_left(now)) {
            Duration::ZERO => {
                self.last_start = Some(now);
                Ok(())
            }
            wait => Err(wait),
        }
    }

    pub fn is_given_up(&self) -> bool {
        self.is_given_up
    }

    /// Whether there is nothing to remember.
    pub fn is_blank(&self) -> bool {
        self.recent.is_empty()
    }
}

/// Gives an address up after too many of its hosts in a row have timed out.
#[derive(Debug, Default)]
pub struct AddressBreaker {
    silent_hosts: Vec<u64>,
    is_open: bool,
}

impl AddressBreaker {
    pub fn timed_out(&mut self, host: u64, max_failures: u32) {
        if !self.is_open && !self.silent_hosts.contains(&host) {
            self.silent_hosts.push(host);
            self.is_open = self.silent_hosts.len() > max_failures as usize;
        }
    }

    /// Notes an answer. One that was under way when the address was given up shows that it lives after all.
    pub fn answered(&mut self) {
        *self = Self::default();
    }

    pub fn is_given_up(&self) -> bool {
        self.is_open
    }

    /// Whether there is nothing to remember.
    pub fn is_blank(&self) -> bool {
        self.silent_hosts.is_empty()
    }
}
