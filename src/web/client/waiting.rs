//! The queue at a host, address or domain, and when a chain waits on disk in its place.

use std::sync::Arc;

use super::memory::{Gauge, Reservation};
use super::policy::Lane;

/// The most chains that wait in memory for one thing.
const LONGEST_QUEUE: usize = 200;
/// The same while memory is short.
const LONGEST_WHEN_CROWDED: usize = 4;
/// On disk, all of a large host's IRIs would wait behind the small hosts, so it may join a longer queue.
const LONGEST_FOR_LARGE_HOSTS: usize = 400;

/// Counts the chains that wait in memory for one shared thing.
pub struct WaitQueue {
    /// The host, address or domain.
    pub name: Box<str>,
    length: Gauge,
}

impl WaitQueue {
    pub(super) fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), length: Gauge::default() })
    }

    pub(super) fn length(&self) -> usize {
        self.length.get()
    }

    pub(super) fn is_full(&self, lane: Lane, is_memory_crowded: bool) -> bool {
        let longest = if lane.is_large() {
            LONGEST_FOR_LARGE_HOSTS
        } else if is_memory_crowded {
            LONGEST_WHEN_CROWDED
        } else {
            LONGEST_QUEUE
        };
        self.length() >= longest
    }

    pub(super) fn join(&self) -> Reservation {
        self.length.reserve(1)
    }
}

/// Ends an attempt that met a full queue. The crawl puts its journal on disk, and resumes it when there is room.
#[derive(thiserror::Error)]
#[error("the queue for {} is full", .0.name)]
pub struct Deferred(pub Arc<WaitQueue>);

impl std::fmt::Debug for Deferred {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, out)
    }
}
