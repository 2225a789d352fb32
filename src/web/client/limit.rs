//! Limits on what is under way at once.

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;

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

/// A semaphore whose size can change while permits are out.
pub struct AdjustableLimit {
    permits: Semaphore,
    size: Mutex<Size>,
}

struct Size {
    limit: usize,
    /// Permits that are out, and are not given out again when they come back.
    surplus: usize,
}

/// A place under an [`AdjustableLimit`].
pub struct LimitPermit<'a>(&'a AdjustableLimit);

impl AdjustableLimit {
    pub fn new(limit: usize) -> Self {
        Self { permits: Semaphore::new(limit), size: Mutex::new(Size { limit, surplus: 0 }) }
    }

    pub async fn acquire(&self) -> LimitPermit<'_> {
        self.permits.acquire().await.expect("the semaphore is never closed").forget();
        LimitPermit(self)
    }

    pub fn set(&self, limit: usize) {
        let mut size = self.size.lock();
        let existing = size.limit + size.surplus;
        let excess = existing.saturating_sub(limit);
        self.permits.add_permits(limit.saturating_sub(existing));
        *size = Size { limit, surplus: excess - self.permits.forget_permits(excess) };
    }

    pub fn in_use(&self) -> usize {
        let size = self.size.lock();
        (size.limit + size.surplus).saturating_sub(self.permits.available_permits())
    }

    /// The limit, if all of it is in use.
    pub fn reached(&self) -> Option<usize> {
        (self.permits.available_permits() == 0).then(|| self.size.lock().limit)
    }
}

impl Drop for LimitPermit<'_> {
    fn drop(&mut self) {
        let mut size = self.0.size.lock();
        match size.surplus {
            0 => self.0.permits.add_permits(1),
            _ => size.surplus -= 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_cut_takes_effect_as_permits_come_back() {
        let limit = AdjustableLimit::new(4);
        let take_all = || std::iter::from_fn(|| limit.acquire().now_or_never()).collect::<Vec<_>>();
        let mut out = take_all();
        limit.set(2);
        out.truncate(2);
        assert_eq!((take_all().len(), limit.in_use()), (0, 2));
        limit.set(5);
        assert_eq!(take_all().len(), 3);
    }
}
