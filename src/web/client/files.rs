//! Divides the limit on open files among connections and name look-ups.

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::io::progress::Monitor;

const DEFAULT_CONCURRENCY: usize = 4096;
const MOST_QUERIES: usize = 4096;
/// For the study's files and the runtime.
const RESERVED_FILES: u64 = 48;

/// How the open-file limit is divided.
pub struct FileLimits {
    /// Hosts in progress. Each may have one connection in use and one kept alive.
    pub concurrency: usize,
    /// Name look-ups, each of which has a socket.
    pub queries: usize,
}

impl FileLimits {
    /// Raises the open-file limit as far as it goes, and divides it.
    pub fn new(wanted: Option<usize>, monitor: &Monitor) -> Result<Self> {
        let limit = getrlimit(Resource::Nofile);
        // Where the system refuses, the limit that we have will do.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.or(Some(10_240)), ..limit });
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u32::MAX.into());
        let usable = files.saturating_sub(RESERVED_FILES) as usize;
        let possible = usable * 2 / 5;
        ensure!(possible > 0, "the limit of {files} open files is too low to fetch; raise it with `ulimit -n`");
        if wanted.is_some_and(|wanted| wanted > possible) {
            monitor.note(format_args!(
                "the limit of {files} open files allows a --concurrency of {possible}; raise it with `ulimit -n`"
            ));
        }
        let concurrency = wanted.unwrap_or(DEFAULT_CONCURRENCY).min(possible);
        Ok(Self { concurrency, queries: (usable / 6).clamp(1, MOST_QUERIES) })
    }
}
