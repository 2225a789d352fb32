//! How many threads work runs on.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use rayon::ThreadPool;
use rayon::prelude::*;

/// A thread needs about half of this whatever the job's size: for its block of input, its Parquet writers and its
/// unfilled spill chunks.
const BYTES_PER_THREAD: u64 = 50_000_000;
/// With fewer, reading and working could not overlap.
const FEWEST: usize = 2;

/// The threads of [`try_for_each_with_help`]. With fewer cores than this, a lone thread is not what limits a stage.
const HELPERS: usize = 4;

/// Runs `work`, whose parallel parts then use all cores, or as many as `memory` bytes are enough for.
pub fn within_memory<T: Send>(memory: u64, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let threads = usize::try_from(memory / BYTES_PER_THREAD).unwrap_or(usize::MAX).max(FEWEST);
    if threads >= rayon::current_num_threads() {
        return work();
    }
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?.install(work)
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
        let threads = |memory| pool.install(|| within_memory(memory, || Ok(rayon::current_num_threads())).unwrap());
        assert_eq!([1, 200_000_000, 2_000_000_000].map(threads), [2, 4, 8]);
    }
}
