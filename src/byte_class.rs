//! Finds where a run of certain bytes ends, sixteen bytes at a time.
//!
//! IRIs and the words of a log are short, so a search is inlined, and needs no loop over the last few bytes.

use wide::u8x16;

const LANES: usize = 16;

/// A set of bytes, as the first and last byte of each of its ranges. Each range makes a search a little slower.
pub(crate) struct ByteClass<const RANGES: usize>(pub [[u8; 2]; RANGES]);

impl<const RANGES: usize> ByteClass<RANGES> {
    /// Whether the set has `byte`.
    #[inline]
    pub(crate) fn contains(&self, byte: u8) -> bool {
        self.0.iter().any(|&[first, last]| (first..=last).contains(&byte))
    }

    /// The index of the first byte from `at` on that the set lacks, or else the length of `bytes`.
    #[inline(always)]
    pub(crate) fn skip(&self, bytes: &[u8], mut at: usize) -> usize {
        while let Some(lanes) = bytes[at..].first_chunk() {
            let run = self.members(lanes).trailing_ones() as usize;
            if run < LANES {
                return at + run;
            }
            at += LANES;
        }
        match bytes.last_chunk() {
            // These lanes overlap the bytes before `at`, whose bits are shifted out.
            Some(lanes) => at + (self.members(lanes) >> (at + LANES - bytes.len())).trailing_ones() as usize,
            None => at + bytes[at..].iter().take_while(|&&byte| self.contains(byte)).count(),
        }
    }

    /// One bit for each lane, lowest first, that is set if the set has its byte.
    #[inline(always)]
    fn members(&self, lanes: &[u8; LANES]) -> u32 {
        let lanes = u8x16::from_array(*lanes);
        let mut distance = u8x16::splat(u8::MAX);
        for [first, last] in self.0 {
            // The first subtraction wraps round, so a byte below the range ends up above it.
            distance = distance.min((lanes - u8x16::splat(first)).saturating_sub(u8x16::splat(last - first)));
        }
        distance.simd_eq(u8x16::splat(0)).to_bitmask()
    }
}

impl ByteClass<1> {
    /// Every byte but NUL.
    pub(crate) const NOT_NUL: Self = Self([[1, u8::MAX]]);
}

impl ByteClass<2> {
    /// Every byte but `byte`, which is neither the lowest nor the highest.
    pub(crate) const fn all_but(byte: u8) -> Self {
        Self([[0, byte - 1], [byte + 1, u8::MAX]])
    }
}

impl ByteClass<3> {
    /// Every byte but these two, which are in rising order and are not neighbours.
    pub(crate) const fn all_but_two(low: u8, high: u8) -> Self {
        Self([[0, low - 1], [low + 1, high - 1], [high + 1, u8::MAX]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_any_byte_in_any_place() {
        let class = ByteClass([*b"09", *b"__", [0xC3, 0xFF]]);
        for (length, byte) in itertools::iproduct!(0..50, 0..=u8::MAX) {
            for place in 0..length {
                let mut bytes = vec![b'5'; length];
                bytes[place] = byte;
                let is_member = byte.is_ascii_digit() || byte == b'_' || byte >= 0xC3;
                assert_eq!(class.skip(&bytes, place / 2), if is_member { length } else { place });
                assert_eq!(class.skip(&bytes, place + 1), length);
            }
        }
    }
}
