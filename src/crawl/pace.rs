//! Forecasts how long some work will take, from its pace so far.

use std::time::{Duration, Instant};

/// Fewer items than this say too little about the pace.
const LEAST_SAMPLE: u64 = 5;

/// How many items were done by a moment.
#[derive(Clone, Copy)]
struct Checkpoint {
    at: Instant,
    done: u64,
}

/// The pace of some work. The time before its first item is done, which goes to starting up, is left out.
#[derive(Default)]
pub struct Pace {
    done: u64,
    /// The first checkpoint and the two latest. One is made whenever the work's age has grown by half.
    checkpoints: Option<[Checkpoint; 3]>,
}

impl Pace {
    pub fn add(&mut self, now: Instant, items: u64) {
        self.done += items;
        let present = Checkpoint { at: now, done: self.done };
        let [first, older, newer] = self.checkpoints.get_or_insert([present; 3]);
        if now - newer.at >= (newer.at - first.at) / 2 {
            *older = std::mem::replace(newer, present);
        }
    }

    /// The time for the items that are `left`, at the pace of the whole work or of its later part, whichever is faster.
    pub fn time_for(&self, now: Instant, left: u64) -> Option<Duration> {
        let [first, older, _] = self.checkpoints?;
        let since = |start: Checkpoint| {
            let sample = self.done - start.done;
            (sample >= LEAST_SAMPLE).then(|| (now - start.at).mul_f64(left as f64 / sample as f64))
        };
        since(first).into_iter().chain(since(older)).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_start_is_soon_forgotten() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let mut pace = Pace::default();
        pace.add(at(15), 1);
        assert_eq!(pace.time_for(at(16), 2000), None);
        (16..=30).for_each(|second| pace.add(at(second), 1));
        assert_eq!(pace.time_for(at(30), 2000), Some(Duration::from_secs(2000)));
        (31..=60).for_each(|second| pace.add(at(second), 100));
        assert_eq!(pace.time_for(at(60), 2000).map(|time| time.as_secs_f64().round()), Some(20.0));
    }
}
