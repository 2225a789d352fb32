//! Asks the processor for memory before it is needed.

/// The bytes that the processor fetches at once.
pub(super) const CACHE_LINE: usize = 64;

/// Starts to bring the two cache lines from `address` on into the cache.
#[inline]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    for distance in [0, CACHE_LINE] {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a prefetch is only a hint, and any address is allowed.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.wrapping_byte_add(distance).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
