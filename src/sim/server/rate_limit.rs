//! The limit that a hosting platform sets on the requests to all of its hosts together.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const WINDOW: Duration = Duration::from_secs(1);

pub(super) struct AddressRateLimit {
    per_second: usize,
    admitted: Mutex<VecDeque<Instant>>,
}

impl AddressRateLimit {
    pub(super) fn new(per_second: usize) -> Self {
        Self { per_second, admitted: Mutex::default() }
    }

    /// Whether a request that arrives at `now` is served. One that is refused does not count.
    pub(super) fn admits(&self, now: Instant) -> bool {
        let mut admitted = self.admitted.lock();
        admitted.retain(|time| now.duration_since(*time) < WINDOW);
        let has_room = admitted.len() < self.per_second;
        if has_room {
            admitted.push_back(now);
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_free_again_after_a_second() {
        let limit = AddressRateLimit::new(2);
        let start = Instant::now();
        let admitted = [0, 500, 900, 1000, 1400].map(|ms| limit.admits(start + Duration::from_millis(ms)));
        assert_eq!(admitted, [true, true, false, true, false]);
    }
}
