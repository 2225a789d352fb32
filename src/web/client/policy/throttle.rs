//! A server's request to slow down, and how often the refused URL is asked for again.

use std::time::{Duration, SystemTime};

use http::header::{DATE, RETRY_AFTER};

use crate::response::{Response, http_date};

/// How often a URL is asked for again after a 429 or 503.
const MAX_REPEATS: u32 = 3;
/// A URL that is refused this often while its platform serves others is refused for reasons of its own.
const MAX_FREE_REPEATS: u32 = 8;
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(4);
/// Longer than any crawl, and short enough to add to an `Instant`.
pub(super) const FOREVER: Duration = Duration::from_secs(10 * 366 * 86_400);

/// A 429, or a 503 with Retry-After.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Throttle {
    pub is_429: bool,
    pub retry_after: Option<Duration>,
}

impl Throttle {
    /// The throttle in a response that came at `now`.
    pub fn of(response: &Response, now: SystemTime) -> Option<Self> {
        // An archive's replay of an old 429 or 503 asks nothing of us.
        if !matches!(response.status, 429 | 503) || response.headers.contains_key("memento-datetime") {
            return None;
        }
        let wait = response.header(RETRY_AFTER).and_then(|value| match value.parse::<f64>() {
            Ok(seconds) if seconds >= 0.0 => Some(Duration::try_from_secs_f64(seconds).unwrap_or(FOREVER)),
            Ok(_) => None,
            Err(_) => {
                // A date is by the server's own clock.
                let sent = response.header(DATE).and_then(|sent| http_date(&sent)).unwrap_or(now);
                Some(http_date(&value)?.duration_since(sent).unwrap_or_default())
            }
        });
        let throttle = Self { is_429: response.status == 429, retry_after: wait.map(|wait| wait.min(FOREVER)) };
        (throttle.is_429 || wait.is_some()).then_some(throttle)
    }
}

/// What follows from a response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// It is the answer.
    Accept,
    /// Ask again at the next turn.
    Repeat,
    /// It is a 429 to the last try.
    Lasting429,
    /// The host wants to be left alone for longer than we wait.
    TooLong(Duration),
}

/// Counts the throttles that one request has met.
#[derive(Debug, Default)]
pub struct Repeats {
    met: u32,
    counted: u32,
    /// How often the platform refused this request after it had served another since the last try.
    passed_over: u32,
    served_by_platform: Option<u64>,
}

impl Repeats {
    /// How long the host is left alone after this throttle.
    pub fn wait(&self, throttle: Throttle) -> Duration {
        match throttle.retry_after {
            Some(wait) if throttle.is_429 => wait.max(FIRST_BACKOFF),
            Some(wait) => wait,
            None => FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.met)).min(LONGEST_BACKOFF),
        }
    }

    /// Counts a throttle. If it is a whole platform's, `served_by_platform` is how many requests that has served.
    pub fn next(&mut self, throttle: Throttle, served_by_platform: Option<u64>, max_retry_after: Duration) -> Next {
        self.met += 1;
        if let Some(wait) = throttle.retry_after.filter(|wait| *wait > max_retry_after) {
            return Next::TooLong(wait);
        }
        if served_by_platform.is_some() {
            self.passed_over += u32::from(served_by_platform != self.served_by_platform);
            self.served_by_platform = served_by_platform;
        }
        self.counted += u32::from(served_by_platform.is_none() || self.passed_over > MAX_FREE_REPEATS);
        match self.counted {
            ..=MAX_REPEATS => Next::Repeat,
            _ if throttle.is_429 => Next::Lasting429,
            _ => Next::Accept,
        }
    }
}
