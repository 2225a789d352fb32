//! When a host is given up: its time budget, and its failures in a row.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::host::Turn;
use crate::failure::{Failure, FailureDetails, Phase};
use crate::web::client::settings::FetchSettings;

/// At most this many chains that have not been served add to the budget of the host that they wait for.
pub(super) const MAX_WAITING: u64 = 2000;

/// What a host may still use, either for its own IRIs or for the chains that other hosts send to it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct HostBudget {
    /// The host's own IRIs, all of which count from the start.
    iris: u64,
    arrived: u64,
    served: u64,
    spent: Duration,
    spent_on_crawl_delay: Duration,
    failures_in_a_row: u32,
    /// Why the rest of the host's own IRIs are skipped, once it has asked for a wait beyond its budget.
    refused_wait: Option<Failure>,
}

impl HostBudget {
    /// The budget for a host's own IRIs. The default is the one for chains from other hosts.
    pub fn for_iris(iris: usize) -> Self {
        Self { iris: iris as u64, ..Self::default() }
    }

    /// Counts a chain that another host has sent.
    pub fn arrive(&mut self) {
        self.arrived += 1;
    }

    /// Counts such a chain's first exchange.
    pub fn serve(&mut self) {
        self.served += 1;
    }

    fn total(&self, settings: &FetchSettings) -> Duration {
        let count = self.iris + self.arrived.min(self.served + MAX_WAITING);
        let by_count = settings.budget_per_iri.saturating_mul(count.try_into().unwrap_or(u32::MAX));
        by_count.saturating_add(settings.budget_base)
    }

    /// Why the host gets no further IRI, if it does not.
    pub fn check(&self, settings: &FetchSettings) -> Result<(), FailureDetails> {
        if self.failures_in_a_row > settings.max_failures {
            let detail = format!("{} IRIs in a row failed on the host", self.failures_in_a_row);
            return Err(Failure::TooManyFailures.at(Phase::Schedule, detail));
        }
        if let Some(failure) = self.refused_wait {
            return Err(failure.at(Phase::Schedule, "the host has asked for a wait beyond its budget"));
        }
        let total = self.total(settings);
        if self.spent.is_zero() || self.spent < total {
            return Ok(());
        }
        let detail = format!("the host's budget of {:.1} s is spent", total.as_secs_f64());
        Err(too_slow(self.spent, self.spent_on_crawl_delay).at(Phase::Schedule, detail))
    }

    /// Whether the budget covers the wait that the host asks for before a turn.
    pub fn afford(&mut self, turn: Turn, settings: &FetchSettings) -> Result<(), FailureDetails> {
        let total = self.total(settings);
        if turn.asked.is_zero() || self.spent + turn.asked < total {
            return Ok(());
        }
        let crawl_delay = if turn.is_crawl_delay { turn.asked } else { Duration::ZERO };
        let failure = too_slow(self.spent + turn.asked, self.spent_on_crawl_delay + crawl_delay);
        // A budget for chains grows as more arrive, so there the next one is judged afresh.
        if self.iris > 0 {
            self.refused_wait = Some(failure);
        }
        let [asked, total] = [turn.asked, total].map(|time| time.as_secs_f64());
        let detail =
            format!("the host asks for a wait of {asked:.1} s, which its budget of {total:.1} s does not cover");
        Err(failure.at(Phase::Schedule, detail))
    }

    /// How many of the IRIs that are `left` will be asked before the host is given up, if it goes on as it has.
    /// This is only for showing the time left.
    pub fn iris_to_ask(&self, left: usize, settings: &FetchSettings) -> usize {
        let by_failures = match self.failures_in_a_row {
            0..=2 => usize::MAX,
            failures => (settings.max_failures as usize + 1).saturating_sub(failures as usize),
        };
        let done = self.iris.saturating_sub(left as u64).max(1);
        let unspent = self.total(settings).saturating_sub(self.spent);
        let by_time = done as f64 * unspent.div_duration_f64(self.spent);
        left.min(by_failures).min(by_time as usize)
    }

    /// Counts time against the budget.
    pub fn charge(&mut self, time: Duration, is_crawl_delay: bool) {
        self.spent += time;
        if is_crawl_delay {
            self.spent_on_crawl_delay += time;
        }
    }

    /// Counts an IRI that is done with the host. A host that has been given up stays so.
    pub fn count_result(&mut self, has_failed: bool, settings: &FetchSettings) {
        if self.failures_in_a_row <= settings.max_failures {
            self.failures_in_a_row = if has_failed { self.failures_in_a_row + 1 } else { 0 };
        }
    }

    /// Forgets the failures so far, before IRIs are tried again.
    pub fn reset_failures(&mut self) {
        self.failures_in_a_row = 0;
    }
}

fn too_slow(spent: Duration, on_crawl_delay: Duration) -> Failure {
    if on_crawl_delay > spent / 2 { Failure::CrawlDelay } else { Failure::DomainTooSlow }
}

/// Whether an IRI that ends so on a host counts towards `--max-failures` there.
pub fn counts_towards_giving_up(status: Option<i32>, failure: Option<Failure>) -> bool {
    use Failure::*;
    match failure {
        Some(failure) => {
            matches!(
                failure,
                ConnectRefused | ConnectUnreachable | TlsCertificate | TlsHandshake | ConnectionClosed | Timeout
            )
        }
        None => status == Some(429),
    }
}

/// Whether `--retries` applies to an IRI that ended so.
pub fn deserves_retry(status: Option<i32>, failure: Option<Failure>) -> bool {
    use Failure::*;
    match failure {
        Some(failure) => matches!(failure, Timeout | DnsFailure | RobotsUnavailable | RobotsServerError),
        None => status.is_some_and(|status| (500..600).contains(&status)),
    }
}
