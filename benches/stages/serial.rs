//! Measures the time that a process spends on one thread, which more cores cannot shorten.

use std::fs;
use std::time::{Duration, Instant};

const SAMPLE_EVERY: Duration = Duration::from_millis(5);

/// Watches a process until it ends, and returns for how long at most one of its threads was ready to run.
pub fn time(pid: u32) -> Duration {
    let mut serial = Duration::ZERO;
    let mut sampled_at = Instant::now();
    while let Ok(threads) = fs::read_dir(format!("/proc/{pid}/task")) {
        let states = threads.flatten().filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
        let running = states.filter(|state| state.contains(") R ")).take(2).count();
        let since = std::mem::replace(&mut sampled_at, Instant::now()).elapsed();
        if running < 2 {
            serial += since;
        }
        std::thread::sleep(SAMPLE_EVERY);
    }
    serial
}
