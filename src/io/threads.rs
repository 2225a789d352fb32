//! Limits the number of threads to what a memory budget allows.

use anyhow::{Context, Result};

/// A thread needs about half of this whatever the job's size: for its block of input, its Parquet writers and its
/// unfilled spill chunks.
const BYTES_PER_THREAD: u64 = 50_000_000;
/// With fewer, reading and working could not overlap.
const FEWEST: usize = 2;

/// Runs `work`, whose parallel parts then use all cores, or as many as `memory` bytes are enough for.
pub fn within_memory<T: Send>(memory: u64, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let threads = usize::try_from(memory / BYTES_PER_THREAD).unwrap_or(usize::MAX).max(FEWEST);
    if threads >= rayon::current_num_threads() {
        return work();
    }
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start threads")?.install(work)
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
