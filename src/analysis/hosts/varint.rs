//! A number that is spilled in as few bytes as it needs. Most hosts are small, so most of their counts need one.

use crate::io::spill::Record;

/// It is stored as LEB128: seven bits a byte, the lowest first, with the top bit set if more follow.
#[derive(Clone, Copy, Default)]
pub struct Varint(pub i64);

impl Record<'_> for Varint {
    #[inline(always)]
    fn size(&self) -> usize {
        (self.0 as u64 | 1).ilog2() as usize / 7 + 1
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = self.0 as u64;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline(always)]
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *bytes.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(Self(number as i64));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_come_back() {
        for number in [0, 1, 127, 128, 16_383, 16_384, i64::MAX, -1] {
            let bytes = Varint(number).to_bytes();
            assert_eq!((Varint::read(&bytes).unwrap().0, bytes.len()), (number, Varint(number).size()));
        }
    }
}
