//! A result that holds for a while.

use std::time::{Duration, Instant};

use crate::failure::FailureDetails;

/// An answer or a failure, and its expiry.
#[derive(Clone)]
pub struct Cached<T> {
    pub value: Result<T, FailureDetails>,
    at: Instant,
    lasts: Duration,
}

impl<T> Cached<T> {
    pub fn new(value: Result<T, FailureDetails>, lasts: Duration) -> Self {
        Self { value, at: Instant::now(), lasts }
    }

    /// Whether it has not expired. For a retry, a failure from before `retrying_since` has.
    pub fn is_fresh(&self, retrying_since: Option<Instant>) -> bool {
        self.at.elapsed() < self.lasts && (self.value.is_ok() || retrying_since.is_none_or(|since| self.at >= since))
    }
}
