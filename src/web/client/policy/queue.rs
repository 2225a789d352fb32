//! Finds a standing queue on this machine's link, from the times that connections take.
//!
//! Servers are near and far, so one slow connection means nothing. A queue on our own link delays them all: even
//! the fastest of many connections then takes longer than a typical one did before.

use std::net::IpAddr;
use std::time::Duration;

/// So many connections, each to another address, are judged together.
const BATCH: usize = 32;
/// A shorter queue does no harm.
const LEAST_QUEUE: Duration = Duration::from_millis(25);

/// The times of the latest connections, and what is usual for them.
#[derive(Debug, Default)]
pub struct ConnectTimes {
    batch: Vec<(IpAddr, Duration)>,
    /// The lowest median of any batch.
    usual: Option<Duration>,
}

impl ConnectTimes {
    /// Notes a connection. If that completes a batch, tells whether the batch met a queue.
    pub fn add(&mut self, ip: IpAddr, took: Duration) -> Option<bool> {
        if self.batch.iter().all(|(known, _)| *known != ip) {
            self.batch.push((ip, took));
        }
        if self.batch.len() < BATCH {
            return None;
        }
        let mut times: Vec<_> = self.batch.drain(..).map(|(_, took)| took).collect();
        times.sort_unstable();
        let median = times[BATCH / 2];
        let usual = *self.usual.insert(self.usual.unwrap_or(median).min(median));
        Some(times[0] > usual + LEAST_QUEUE)
    }

    /// Lets the next batch say what is usual.
    pub fn forget_usual(&mut self) {
        self.usual = None;
    }
}
