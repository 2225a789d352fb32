//! How many threads work runs on.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use rayon::ThreadPool;
use rayon::prelude::*;

/// What the program takes before it does anything.
const PROGRAM_BYTES: u64 = 50_000_000;
/// What a thread needs whatever the job's size: for its block of input, a Parquet writer and its unfilled spill chunks.
pub const THREAD_BYTES: u64 = 20_000_000;
/// Threads may take one part in this many of the memory for those needs.
const THREADS_PART: u64 = 3;
/// With fewer, reading and working could not overlap.
const FEWEST: u64 = 2;

/// With less memory than this, the freed pages that the allocator keeps for reuse would take the process past the limit.
const KEEP_FREED_PAGES_FROM: u64 = 1_000_000_000;

/// The threads of [`try_for_each_with_help`]. With fewer cores than this, a lone thread is not what limits a stage.
const HELPERS: usize = 4;

/// Runs `work` on all cores, or on as many as `memory` is enough for if each thread needs `thread_bytes`.
/// `work` is told how many bytes are left for its records.
pub fn within_memory<T: Send>(memory: u64, thread_bytes: u64, work: impl FnOnce(u64) -> Result<T> + Send) -> Result<T> {
    if memory < KEEP_FREED_PAGES_FROM {
        // SAFETY: the call stores one integer, and mimalloc works with any value of it.
        unsafe { mimalloc::sys::mi_option_set(mimalloc::sys::mi_option_purge_delay, 0) };
    }
    let most = (memory / THREADS_PART / thread_bytes).max(FEWEST) as usize;
    let threads = most.min(rayon::current_num_threads());
    let left = memory.saturating_sub(PROGRAM_BYTES + threads as u64 * thread_bytes).max(memory / 4);
    if threads == rayon::current_num_threads() {
        return work(left);
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?;
    pool.install(|| work(left))
}

/// Calls `work` for every item. A lone thread, such as the one that writes a crawl's tables, gets help with that.
/// One of rayon's threads does not, since the others then have work of their own.
pub fn try_for_each_with_help<T: Send>(items: Vec<T>, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
    // Rayon's own threads may all be waiting for the caller, so the helpers are others.
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(HELPERS).thread_name(|_| "helper".into());
        (rayon::current_num_threads() >= HELPERS).then(|| builder.build().ok()).flatten()
    });
    match rayon::current_thread_index().is_none().then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(|| items.into_par_iter().try_for_each(&work)),
        None => items.into_iter().try_for_each(work),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_follow_the_memory_but_never_exceed_those_that_were_asked_for() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
        let work = |left: u64| Ok((rayon::current_num_threads(), left / 1_000_000));
        let given = |megabytes: u64| pool.install(|| within_memory(megabytes * 1_000_000, THREAD_BYTES, work).unwrap());
        assert_eq!([4, 200, 2000].map(given), [(2, 1), (3, 90), (8, 1790)]);
    }
}
