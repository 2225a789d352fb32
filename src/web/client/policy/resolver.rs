//! Finds how many open queries the resolver bears.

use std::time::{Duration, Instant};

/// A full forwarder refuses every query. A name that is refused for itself has answers around it.
const REFUSALS_IN_A_ROW: u32 = 4;
const LEAST_LIMIT: usize = 32;
const QUERIES_PER_STEP: u32 = 4;
/// Queries that were sent before a cut are still refused for a moment after it.
const SETTLING: Duration = Duration::from_secs(2);

/// The limit on open queries: halved when the resolver refuses them all, and grown while it takes them.
#[derive(Debug)]
pub struct ResolverControl {
    pub limit: usize,
    most: usize,
    refusals_in_a_row: u32,
    accepted: u32,
    last_cut: Option<Instant>,
}

impl ResolverControl {
    pub fn new(most: usize) -> Self {
        Self { limit: most, most, refusals_in_a_row: 0, accepted: 0, last_cut: None }
    }

    /// Notes a REFUSED that came while `open` queries had no answer.
    pub fn refused(&mut self, now: Instant, open: usize) {
        self.refusals_in_a_row += 1;
        if self.refusals_in_a_row >= REFUSALS_IN_A_ROW && self.last_cut.is_none_or(|cut| now >= cut + SETTLING) {
            self.limit = (self.limit.min(open) / 2).max(LEAST_LIMIT).min(self.most);
            self.last_cut = Some(now);
        }
    }

    /// Notes a query that ended in any other way.
    pub fn accepted(&mut self) {
        self.refusals_in_a_row = 0;
        self.accepted = (self.accepted + 1) % QUERIES_PER_STEP;
        if self.accepted == 0 {
            self.limit = (self.limit + 1).min(self.most);
        }
    }
}
