//! Bounds on what the crawler takes on: sockets, and bytes in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::io::progress::Monitor;
use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const DEFAULT_CONCURRENCY: usize = 4096;
/// For the study's files and the runtime.
const RESERVED_FILES: u64 = 48;
/// No exchange begins while a gauge holds more.
const GAUGE_BYTES: u64 = 128 << 20;

/// Raises the open-file limit as far as it goes, and returns how many hosts may be in progress.
///
/// Each may have a connection in use and one kept alive. A fifth is left for look-ups and second addresses.
pub fn concurrency(wanted: Option<usize>, monitor: &Monitor) -> Result<usize> {
    let limit = getrlimit(Resource::Nofile);
    // Where the system refuses, the limit that we have will do.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.or(Some(10_240)), ..limit });
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u32::MAX.into());
    let possible = (files.saturating_sub(RESERVED_FILES) * 2 / 5) as usize;
    ensure!(possible > 0, "the limit of {files} open files is too low to fetch; raise it with `ulimit -n`");
    if wanted.is_some_and(|wanted| wanted > possible) {
        monitor.note(format_args!(
            "the limit of {files} open files allows a --concurrency of {possible}; raise it with `ulimit -n`"
        ));
    }
    Ok(wanted.unwrap_or(DEFAULT_CONCURRENCY).min(possible))
}

/// Counts bytes that are held for one reason.
#[derive(Clone, Default)]
pub struct Gauge(Arc<AtomicU64>);

/// Bytes that count until this is dropped.
pub struct Weight {
    gauge: Gauge,
    bytes: u64,
}

impl Gauge {
    pub fn hold(&self, bytes: usize) -> Weight {
        let mut weight = Weight { gauge: self.clone(), bytes: 0 };
        weight.add(bytes);
        weight
    }

    /// Waits until more may be taken on.
    pub async fn room(&self) {
        while self.0.load(Relaxed) > GAUGE_BYTES {
            // At random, so that those who wait do not all start at once.
            tokio::time::sleep(Duration::from_millis(rand::random_range(5..200))).await;
        }
    }
}

impl Weight {
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        self.gauge.0.fetch_add(bytes as u64, Relaxed);
    }
}

impl Drop for Weight {
    fn drop(&mut self) {
        self.gauge.0.fetch_sub(self.bytes, Relaxed);
    }
}
