//! What a round shows while it runs: its outcomes so far, what holds it up, and the time that is left.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use parking_lot::Mutex;

use super::pace::Pace;
use crate::failure::Outcome;
use crate::io::progress::{Progress, Status};
use crate::web::client::Lane;

/// How many `requests` rows have each outcome.
#[derive(Debug, Clone, Copy, Default)]
pub struct OutcomeCounts {
    pub answered: u64,
    pub failed: u64,
    pub skipped: u64,
}

impl OutcomeCounts {
    pub fn add(&mut self, outcome: Outcome, rows: u64) {
        match outcome {
            Outcome::Answered => self.answered += rows,
            Outcome::Failed => self.failed += rows,
            Outcome::Skipped => self.skipped += rows,
        }
    }

    pub fn total(self) -> u64 {
        self.answered + self.failed + self.skipped
    }
}

/// Work that only one host or address can do, and that may therefore set the end of the round.
pub struct SerialWork {
    name: String,
    pace: Mutex<Pace>,
    left: AtomicUsize,
}

impl SerialWork {
    /// Notes that the work has moved on by one item.
    pub fn advance(&self, now: Instant, left: usize) {
        self.pace.lock().add(now, 1);
        self.left.store(left, Relaxed);
    }

    fn time_left(&self, now: Instant) -> Option<Duration> {
        self.pace.lock().time_for(now, self.left.load(Relaxed) as u64)
    }
}

/// The progress of one round, with the rows of earlier runs.
pub struct RoundProgress {
    progress: Progress,
    pace: Mutex<Pace>,
    done_before: u64,
    total: u64,
    outcomes: Mutex<OutcomeCounts>,
    serial: Mutex<Vec<Weak<SerialWork>>>,
    waits_for_large_host: AtomicBool,
}

impl RoundProgress {
    pub fn new(progress: Progress, before: OutcomeCounts, total: u64) -> Self {
        let outcomes = Mutex::new(before);
        Self {
            progress,
            pace: Mutex::default(),
            done_before: before.total(),
            total,
            outcomes,
            serial: Mutex::default(),
            waits_for_large_host: AtomicBool::new(false),
        }
    }

    pub fn add(&self, outcome: Outcome, rows: u64) {
        self.outcomes.lock().add(outcome, rows);
        self.pace.lock().add(Instant::now(), rows);
        self.progress.add(rows);
    }

    /// Takes some work into the time left, until the result is dropped.
    pub fn follow(&self, name: &str) -> Arc<SerialWork> {
        let work = Arc::new(SerialWork { name: name.into(), pace: Mutex::default(), left: AtomicUsize::new(0) });
        self.serial.lock().push(Arc::downgrade(&work));
        work
    }

    /// Whether, when the state was last shown, one large host needed longer than the round at its overall pace.
    pub fn waits_for_large_host(&self) -> bool {
        self.waits_for_large_host.load(Relaxed)
    }

    /// Shows the present state. `local_bottleneck` is the limit of this machine that work is waiting for.
    pub fn show(&self, local_bottleneck: Option<String>) {
        self.progress.set_status(self.status(Instant::now(), local_bottleneck));
    }

    fn status(&self, now: Instant, local_bottleneck: Option<String>) -> Status {
        let outcomes = *self.outcomes.lock();
        let left = self.total.saturating_sub(outcomes.total());
        let at_this_rate = self.pace.lock().time_for(now, left);

        let mut serial = self.serial.lock();
        serial.retain(|work| work.strong_count() > 0);
        let forecasts = serial.iter().filter_map(Weak::upgrade).filter_map(|work| Some((work.time_left(now)?, work)));
        let slowest = forecasts.max_by_key(|(time, _)| *time).filter(|(time, _)| Some(*time * 2) > at_this_rate);
        let slow_host = slowest
            .as_ref()
            .map(|(_, work)| format!("{:.80} ({} to go)", work.name, HumanCount(work.left.load(Relaxed) as u64)));
        let sets_the_end = |(time, work): &(Duration, Arc<SerialWork>)| {
            Some(*time) > at_this_rate && Lane::of(work.left.load(Relaxed)).is_large()
        };
        self.waits_for_large_host.store(slowest.as_ref().is_some_and(sets_the_end), Relaxed);

        let percent = |count: u64| 100.0 * count as f64 / outcomes.total().max(1) as f64;
        let [answered, failed, skipped] = [outcomes.answered, outcomes.failed, outcomes.skipped].map(percent);
        let mut detail = format!("{answered:.0}% answered, {failed:.0}% failed, {skipped:.0}% skipped");
        if let Some(bottleneck) = local_bottleneck.or(slow_host) {
            detail += &format!("; held up by {bottleneck}");
        }
        let time_left = at_this_rate.max(slowest.map(|(time, _)| time));
        Status { done_before: self.done_before, detail: Some(detail), time_left }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::progress::Monitor;

    #[test]
    fn a_resume_shows_the_whole_study_and_the_slowest_host_sets_the_time_left() {
        let before = OutcomeCounts { answered: 400, failed: 100, skipped: 0 };
        let round = RoundProgress::new(Monitor::silent().items("crawl", "IRIs", Some(1100)), before, 1100);
        (0..5).for_each(|_| round.add(Outcome::Skipped, 100));
        let slow = round.follow("slow.test");
        let start = Instant::now();
        (0..=5).for_each(|item| slow.advance(start + Duration::from_secs(10 * item), 100));
        let later = start + Duration::from_secs(50);

        let status = round.status(later, None);
        assert_eq!(status.done_before, 500);
        assert_eq!(status.time_left, Some(Duration::from_secs(1000)));
        assert_eq!(status.detail.unwrap(), "40% answered, 10% failed, 50% skipped; held up by slow.test (100 to go)");
        assert!(round.waits_for_large_host());
        drop(slow);
        assert!(round.status(later, None).time_left < Some(Duration::from_secs(50)));
        assert!(!round.waits_for_large_host());
    }
}
