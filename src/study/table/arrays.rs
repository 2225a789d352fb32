//! Builders of the arrow arrays that most cells go into: numbers, and texts with few distinct values.

use std::sync::Arc;

use arrow::array::{
    ArrayBuilder, ArrayRef, ArrowPrimitiveType, DictionaryArray, NullBufferBuilder, PrimitiveArray, StringBuilder,
};
use arrow::datatypes::Int32Type;

/// Unlike arrow's own builder, it marks rows as not null a whole run at a time.
pub(super) struct NumberBuilder<T: ArrowPrimitiveType> {
    values: Vec<T::Native>,
    /// The marks up to the latest null.
    nulls: NullBufferBuilder,
}

impl<T: ArrowPrimitiveType> NumberBuilder<T> {
    pub(super) fn new() -> Self {
        Self { values: Vec::new(), nulls: NullBufferBuilder::new(0) }
    }

    #[inline]
    pub(super) fn append_value(&mut self, value: T::Native) {
        self.values.push(value);
    }

    pub(super) fn append_nulls(&mut self, count: usize) {
        self.nulls.append_n_non_nulls(self.values.len() - self.nulls.len());
        self.nulls.append_n_nulls(count);
        self.values.resize(self.values.len() + count, T::Native::default());
    }

    /// Returns the values so far. The next batch gets as much room, since a buffer that grows must be copied.
    pub(super) fn finish(&mut self) -> PrimitiveArray<T> {
        self.nulls.append_n_non_nulls(self.values.len() - self.nulls.len());
        let room = Vec::with_capacity(self.values.len());
        PrimitiveArray::new(std::mem::replace(&mut self.values, room).into(), self.nulls.finish())
    }
}

/// Text as positions in a dictionary.
pub(super) struct WordBuilder {
    words: StringBuilder,
    codes: NumberBuilder<Int32Type>,
    /// For each value of a cheap hash, the last word that had it and its position. After a collision a word is added
    /// a second time, which a dictionary allows.
    recent: Box<[Option<(WordEnds, i32)>; 256]>,
}

/// A word's length, and up to eight bytes from each of its ends.
#[derive(Clone, Copy, PartialEq, Eq)]
struct WordEnds {
    length: usize,
    first: u64,
    last: u64,
}

impl WordEnds {
    /// A word of at most this length has no other bytes.
    const WHOLE_BYTES: usize = 16;

    #[inline]
    fn of(word: &[u8]) -> Self {
        let length = word.len();
        if let Some((first, last)) = word.first_chunk().zip(word.last_chunk()) {
            Self { length, first: u64::from_le_bytes(*first), last: u64::from_le_bytes(*last) }
        } else if let Some((first, last)) = word.first_chunk().zip(word.last_chunk()) {
            Self { length, first: u32::from_le_bytes(*first).into(), last: u32::from_le_bytes(*last).into() }
        } else {
            Self { length, first: word.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)), last: 0 }
        }
    }

    /// Fibonacci hashing, to one byte.
    #[inline]
    fn hash(self) -> u8 {
        ((self.first ^ self.last.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
    }
}

impl WordBuilder {
    pub(super) fn new() -> Self {
        Self { words: StringBuilder::new(), codes: NumberBuilder::new(), recent: Box::new([None; 256]) }
    }

    #[inline]
    pub(super) fn append_value(&mut self, word: &str) {
        let ends = WordEnds::of(word.as_bytes());
        match self.recent[usize::from(ends.hash())] {
            Some((known, code)) if known == ends && (word.len() <= WordEnds::WHOLE_BYTES || self.is_at(code, word)) => {
                self.codes.append_value(code);
            }
            _ => self.append_new(word, ends),
        }
    }

    fn is_at(&self, code: i32, word: &str) -> bool {
        let start = self.words.offsets_slice()[code as usize] as usize;
        self.words.values_slice()[start..].starts_with(word.as_bytes())
    }

    #[inline(never)]
    fn append_new(&mut self, word: &str, ends: WordEnds) {
        let code = self.words.len() as i32;
        self.recent[usize::from(ends.hash())] = Some((ends, code));
        self.words.append_value(word);
        self.codes.append_value(code);
    }

    pub(super) fn append_nulls(&mut self, count: usize) {
        self.codes.append_nulls(count);
    }

    /// The size of the dictionary.
    pub(super) fn text_bytes(&self) -> usize {
        self.words.values_slice().len()
    }

    /// Returns the values so far, and starts a new dictionary.
    pub(super) fn finish(&mut self) -> ArrayRef {
        self.recent.fill(None);
        Arc::new(DictionaryArray::new(self.codes.finish(), Arc::new(self.words.finish())))
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::AsArray;
    use arrow::datatypes::DataType;

    use super::*;

    #[test]
    fn words_that_differ_in_any_one_byte_stay_apart() {
        let word = |length, odd| (0..length).map(|at| if at == odd { 'b' } else { 'a' }).collect::<String>();
        let words: Vec<_> = (0..20).flat_map(|length| (0..=length).map(move |odd| word(length, odd))).collect();
        let mut builder = WordBuilder::new();
        for _batch in 0..2 {
            words.iter().chain(&words).for_each(|word| builder.append_value(word));
            let texts = arrow::compute::cast(&builder.finish(), &DataType::Utf8).unwrap();
            assert!(texts.as_string::<i32>().iter().flatten().eq(words.iter().chain(&words)));
        }
    }
}
