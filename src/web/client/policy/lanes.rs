//! A queue in which a host with much left to do does not wait behind thousands of small ones.
//!
//! A host's requests go one after another, so the largest host sets the end of a crawl, and any wait of its own adds
//! to that. Each order of size has a lane. The lanes are served in turn, so none starves.

use std::collections::VecDeque;

const LANES: usize = 4;

/// The order of size of a host's remaining work. The default is the lane of the smallest hosts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane(usize);

impl Lane {
    /// The lane of a host for which this many IRIs wait.
    pub fn of(iris: usize) -> Self {
        Self((iris.max(1).ilog10() as usize).min(LANES - 1))
    }

    /// Whether at least a hundred IRIs wait for the host.
    pub fn is_large(self) -> bool {
        self >= Self::of(100)
    }
}

/// A first-in, first-out queue for each [`Lane`].
pub struct Lanes<T> {
    queues: [VecDeque<T>; LANES],
    last_served: usize,
}

impl<T> Default for Lanes<T> {
    fn default() -> Self {
        Self { queues: Default::default(), last_served: 0 }
    }
}

impl<T> Lanes<T> {
    pub fn push(&mut self, lane: Lane, item: T) {
        self.queues[lane.0].push_back(item);
    }

    /// The oldest item of the next lane that has any.
    pub fn pop(&mut self) -> Option<T> {
        (0..LANES).find_map(|_| {
            self.last_served = (self.last_served + 1) % LANES;
            self.queues[self.last_served].pop_front()
        })
    }
}
