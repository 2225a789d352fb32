//! When a host may be asked, and when it is given up. Pure: the caller brings the clock.
//!
//! The invariants, which the tests hold on a simulated clock:
//! - a turn never comes before the delay, the Crawl-delay or a Retry-After has passed;
//! - a visitor from another host never waits longer than `--delay` or `--max-retry-after`;
//! - a host is cut off only once its budget is spent, or by failures in a row.

use std::time::{Duration, Instant, SystemTime};

use http::header::{DATE, RETRY_AFTER};

use super::Settings;
use crate::failure::{Failure, Phase, Problem};
use crate::response::{Response, http_date};

/// How often a URL is asked again after a 429 or 503.
pub const MAX_REASKS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// Longer than any crawl, and short enough to add to an `Instant`.
const FOREVER: Duration = Duration::from_secs(10 * 366 * 86_400);

/// A server's plea to slow down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plea {
    /// A 429 or 503 with Retry-After.
    For(Duration),
    /// A 429 without it.
    Bare,
}

impl Plea {
    /// The plea in a response that came at `now`.
    pub fn of(response: &Response, now: SystemTime) -> Option<Self> {
        // In an archive's replay of an old 429 or 503, nobody is pleading.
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
        wait.map(|wait| Self::For(wait.min(FOREVER))).or((response.status == 429).then_some(Self::Bare))
    }
}

/// What follows from a response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It is the answer.
    Final,
    /// Ask again at the next turn.
    Again,
    /// The host wants to be left alone for longer than we wait.
    TooLong(Duration),
}

/// The moment from which a host may be asked.
#[derive(Debug, Clone, Copy)]
pub struct Turn {
    pub at: Instant,
    /// The part of the wait that the host asked for, which its budget bears.
    pub asked: Duration,
}

/// The pace of requests to one host.
#[derive(Debug, Default)]
pub struct Pace {
    last_end: Option<Instant>,
    pub crawl_delay: Duration,
    /// For another shard's host, the number of shards that may all be asking it. The delay is that many times longer.
    pub sharers: u32,
    /// The pause that the last response asked for.
    pause: Duration,
    backoff: Duration,
}

impl Pace {
    /// The next turn, or why there is none. A `visitor` comes for another host's IRI.
    pub fn turn(&self, now: Instant, visitor: bool, settings: &Settings) -> Result<Turn, Problem> {
        let too_slow = |what: &str, wait: Duration| {
            Failure::DomainTooSlow.at(Phase::Schedule, format!("the host's {what} is {} s", wait.as_secs()))
        };
        let Some(last_end) = self.last_end else { return Ok(Turn { at: now, asked: Duration::ZERO }) };
        if self.pause > settings.max_retry_after && now < last_end + self.pause {
            return Err(too_slow("Retry-After", self.pause));
        }
        if visitor && self.crawl_delay > settings.max_retry_after {
            return Err(too_slow("Crawl-delay", self.crawl_delay));
        }
        let ours = now.max(last_end + self.delay(settings));
        let at = ours.max(last_end + self.crawl_delay.max(self.pause));
        Ok(Turn { at, asked: at - ours })
    }

    /// Notes that an exchange ended, with or without a response.
    pub fn ended(&mut self, now: Instant, plea: Option<Plea>, settings: &Settings) -> Verdict {
        self.last_end = Some(now);
        (self.pause, self.backoff) = match plea {
            None => (Duration::ZERO, Duration::ZERO),
            Some(Plea::For(wait)) => (wait, self.backoff),
            Some(Plea::Bare) => [(self.backoff * 2).max(FIRST_BACKOFF).min(settings.max_retry_after); 2].into(),
        };
        match plea {
            None => Verdict::Final,
            Some(_) if self.pause > settings.max_retry_after => Verdict::TooLong(self.pause),
            Some(_) => Verdict::Again,
        }
    }

    fn delay(&self, settings: &Settings) -> Duration {
        settings.delay * self.sharers.max(1)
    }

    /// Whether nothing is owed to the host, so that it may be forgotten.
    pub fn is_free(&self, now: Instant, settings: &Settings) -> bool {
        self.last_end
            .is_none_or(|last_end| now >= last_end + self.delay(settings).max(self.crawl_delay).max(self.pause))
    }
}

/// How a host is doing with its own IRIs.
#[derive(Debug)]
pub struct Standing {
    budget: Duration,
    spent: Duration,
    max_failures: u32,
    failures_in_a_row: u32,
}

impl Standing {
    /// The standing of a host with this many IRIs, before its first.
    pub fn new(iris: usize, settings: &Settings) -> Self {
        let budget = settings
            .budget_per_iri
            .saturating_mul(iris.try_into().unwrap_or(u32::MAX))
            .saturating_add(settings.budget_base);
        Self { budget, spent: Duration::ZERO, max_failures: settings.max_failures, failures_in_a_row: 0 }
    }

    /// Why the next IRI is not asked for, if it is not.
    pub fn cut_off(&self) -> Option<Problem> {
        if self.failures_in_a_row > self.max_failures {
            return Some(
                Failure::TooManyFailures
                    .at(Phase::Schedule, format!("{} IRIs in a row failed", self.failures_in_a_row)),
            );
        }
        self.afford(Duration::ZERO, Duration::ZERO).err()
    }

    /// Whether an IRI that has cost `own` so far may go on after a wait that the host asked for.
    /// What it cost itself never stops it: chains overlap, and this is as if they had run in turn.
    pub fn afford(&self, own: Duration, asked: Duration) -> Result<(), Problem> {
        if self.spent.saturating_sub(own) + asked < self.budget {
            return Ok(());
        }
        Err(Failure::DomainTooSlow
            .at(Phase::Schedule, format!("the host's budget of {:.1} s is spent", self.budget.as_secs_f64())))
    }

    /// Counts time against the budget.
    pub fn charge(&mut self, time: Duration) {
        self.spent += time;
    }

    /// Counts a finished IRI.
    pub fn finished(&mut self, strike: bool) {
        if self.failures_in_a_row <= self.max_failures {
            self.failures_in_a_row = if strike { self.failures_in_a_row + 1 } else { 0 };
        }
    }

    /// Forgets the failures so far, before IRIs are tried again.
    pub fn forgive(&mut self) {
        self.failures_in_a_row = 0;
    }
}

/// Whether an IRI that ends so counts towards `--max-failures`.
pub fn is_strike(failure: Option<Failure>, on_own_host: bool) -> bool {
    use Failure::*;
    on_own_host
        && matches!(
            failure,
            Some(ConnectRefused | ConnectUnreachable | TlsCertificate | TlsHandshake | ConnectionClosed | Timeout)
        )
}

/// Whether `--retries` applies to an IRI that ended so.
pub fn deserves_retry(status: Option<i32>, failure: Option<Failure>) -> bool {
    match failure {
        Some(failure) => matches!(failure, Failure::Timeout | Failure::DnsFailure | Failure::RobotsUnavailable),
        None => status.is_some_and(|status| (500..600).contains(&status)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    fn plea(status: u16, headers: &[(&'static str, &str)]) -> Option<Plea> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Plea::of(&Response { status, headers, ..Response::default() }, SystemTime::UNIX_EPOCH)
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        assert_eq!(plea(503, &[("retry-after", "2")]), Some(Plea::For(ms(2000))));
        assert_eq!(plea(429, &[("retry-after", "99999999999999999999999")]), Some(Plea::For(FOREVER)));
        let dates = [("retry-after", "Mon, 01 Jan 2030 00:00:05 GMT"), ("date", "Tue, 01 Jan 2030 00:00:00 GMT")];
        assert_eq!(plea(503, &dates), Some(Plea::For(ms(5000))));
        assert_eq!(plea(429, &[("retry-after", "soon")]), Some(Plea::Bare));
        assert_eq!((plea(503, &[]), plea(200, &[("retry-after", "2")])), (None, None));
    }

    fn pleas() -> impl Strategy<Value = Option<Plea>> {
        prop_oneof![3 => Just(None), 1 => Just(Some(Plea::Bare)), 1 => (0..20_000u64).prop_map(|wait| Some(Plea::For(ms(wait))))]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_turn_is_early_and_no_visitor_waits_long(
            delay in 0..2000u64,
            crawl_delay in 0..15_000u64,
            arrivals in prop::collection::vec((0..3000u64, any::<bool>(), 0..500u64, pleas()), 1..60),
        ) {
            let settings = Settings { delay: ms(delay), ..Settings::default() };
            let mut pace = Pace { crawl_delay: ms(crawl_delay), ..Pace::default() };
            let mut now = Instant::now();
            let mut last = None::<(Instant, Duration)>;
            for (gap, visitor, takes, plea) in arrivals {
                now += ms(gap);
                let Ok(turn) = pace.turn(now, visitor, &settings) else {
                    let (end, owed) = last.unwrap();
                    prop_assert!((visitor && ms(crawl_delay) > settings.max_retry_after) || (owed > settings.max_retry_after && now < end + owed));
                    continue;
                };
                if let Some((end, owed)) = last {
                    prop_assert!(turn.at >= end + owed.max(ms(delay)).max(ms(crawl_delay)));
                    prop_assert_eq!(pace.is_free(now, &settings), turn.at == now);
                }
                prop_assert!(turn.at >= now && turn.asked <= turn.at - now);
                prop_assert!(!visitor || turn.at - now <= settings.max_retry_after);
                now = turn.at + ms(takes);
                let owed = match plea { None => ms(0), Some(Plea::Bare) => ms(1000), Some(Plea::For(wait)) => wait };
                let verdict = pace.ended(now, plea, &settings);
                prop_assert_eq!(matches!(verdict, Verdict::TooLong(_)), owed > settings.max_retry_after);
                last = Some((now, owed));
            }
        }

        #[test]
        fn a_host_is_cut_off_exactly_when_a_limit_is_passed(iris in prop::collection::vec((0..5000u64, any::<bool>()), 1..60)) {
            let settings = Settings { max_failures: 3, ..Settings::default() };
            let mut standing = Standing::new(iris.len(), &settings);
            for (asked, &(cost, strike)) in iris.iter().enumerate() {
                let spent: u64 = iris[..asked].iter().map(|(cost, _)| cost).sum();
                let expected = match iris[..asked].iter().rev().take_while(|(_, strike)| *strike).count() {
                    4.. => Some(Failure::TooManyFailures),
                    _ => (spent >= 2000 * iris.len() as u64 + 13_000).then_some(Failure::DomainTooSlow),
                };
                prop_assert_eq!(standing.cut_off().map(|problem| problem.failure), expected);
                if expected.is_some() {
                    break;
                }
                standing.charge(ms(cost));
                prop_assert!(standing.afford(ms(cost), ms(0)).is_ok());
                standing.finished(strike);
            }
        }
    }
}
