//! Finds the rows of a batch that are equal in some columns, so that work is done once for all of them.

use std::hash::Hash;
use std::ops::Range;

use arrow::array::Array;
use arrow::buffer::NullBuffer;
use hashbrown::HashMap;
use itertools::Itertools;

use super::scan::BatchColumn;

/// Keys of up to this many bits are looked up in an array, with no hashing.
const ARRAY_BITS: u32 = 16;

/// The rows of a batch, grouped by their values.
pub struct RowGroups {
    /// For each row, its group's position in `groups`.
    pub of_row: Vec<u32>,
    /// For each group, its first row and its number of rows.
    pub groups: Vec<(usize, i64)>,
}

impl RowGroups {
    pub fn new<'a>(rows: usize, columns: impl IntoIterator<Item = &'a BatchColumn>) -> Self {
        let mut keys = PackedKeys { of_row: vec![0; rows], bits: 0 };
        for column in columns {
            match column {
                BatchColumn::SameText(_) | BatchColumn::SameInteger(_) => {}
                BatchColumn::Text(texts) => keys.append_numbered(texts.iter()),
                BatchColumn::Coded(codes, texts) => {
                    keys.append(codes.values(), codes.nulls(), texts.len() as u32, |code| code as u32);
                }
                BatchColumn::Integer(numbers) => {
                    let (least, most) = range(numbers.values());
                    match most.abs_diff(least) {
                        span @ ..0x100_0000 => {
                            keys.append(numbers.values(), numbers.nulls(), span as u32 + 1, |it| (it - least) as u32);
                        }
                        _ => keys.append_numbered(numbers.iter()),
                    }
                }
            }
        }
        keys.grouped()
    }

    /// For each row, what `value` makes of the first row of its group.
    pub fn map<T: Copy>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        let values = self.groups.iter().map(|&(row, _)| value(row)).collect_vec();
        self.of_row.iter().map(|&group| values[group as usize]).collect()
    }

    /// `slot` gives the place where a key's group is remembered, counted from 1. It holds 0 for a new key.
    fn by_slots<K, S>(keys: impl Iterator<Item = K>, mut slots: S, slot: impl Fn(&mut S, K) -> &mut u32) -> Self {
        let mut groups = Vec::new();
        let group_of = |(row, key)| {
            let slot = slot(&mut slots, key);
            if *slot == 0 {
                groups.push((row, 0));
                *slot = groups.len() as u32;
            }
            groups[*slot as usize - 1].1 += 1;
            *slot - 1
        };
        let of_row = keys.enumerate().map(group_of).collect();
        Self { of_row, groups }
    }

    fn by_hash<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> Self {
        Self::by_slots(keys, HashMap::new(), |slots, key| slots.entry(key).or_default())
    }
}

/// For each row, the codes of its values so far, side by side in the lowest `bits` bits of one number.
struct PackedKeys {
    of_row: Vec<u64>,
    bits: u32,
}

impl PackedKeys {
    /// Adds a column whose values have a `code` below `codes`.
    fn append<T: Copy>(&mut self, values: &[T], nulls: Option<&NullBuffer>, codes: u32, code: impl Fn(T) -> u32) {
        let width = bits_for(codes);
        if self.bits + width > u64::BITS {
            let grouped = self.grouped();
            self.bits = bits_for(grouped.groups.len() as u32);
            self.of_row = grouped.of_row.into_iter().map(u64::from).collect();
        }
        // Zero stands for null. The value in a null's place is arbitrary, and must not reach the key.
        let shift = self.bits.min(u64::BITS - 1);
        let shifted = |value| u64::from(code(value).wrapping_add(1)) << shift;
        let bits = nulls.map(|nulls| nulls.inner().bit_chunks());
        let mut validity = bits.as_ref().map(|bits| bits.iter_padded());
        for (keys, values) in self.of_row.chunks_mut(64).zip(values.chunks(64)) {
            let pairs = keys.iter_mut().zip(values);
            match validity.as_mut().and_then(Iterator::next).unwrap_or(u64::MAX) {
                0 => {}
                u64::MAX => pairs.for_each(|(key, &value)| *key |= shifted(value)),
                valid => pairs.enumerate().for_each(|(bit, (key, &value))| *key |= shifted(value) * (valid >> bit & 1)),
            }
        }
        self.bits += width;
    }

    fn append_numbered<T: Hash + Eq>(&mut self, values: impl Iterator<Item = T>) {
        let numbered = RowGroups::by_hash(values);
        self.append(&numbered.of_row, None, numbered.groups.len() as u32, |group| group);
    }

    fn grouped(&self) -> RowGroups {
        let rows = self.of_row.len();
        let keys = self.of_row.iter().copied();
        match self.bits {
            0 => RowGroups { of_row: vec![0; rows], groups: Vec::from_iter((rows > 0).then_some((0, rows as i64))) },
            1..=ARRAY_BITS => RowGroups::by_slots(keys, vec![0; 1 << self.bits], |slots, key| &mut slots[key as usize]),
            _ => RowGroups::by_hash(keys),
        }
    }
}

/// Two numbers between which all of these lie.
fn range(numbers: &[i64]) -> (i64, i64) {
    // Joining the bits is several times as fast as comparing, and close enough for small numbers.
    match numbers.iter().fold(0, |bits, number| bits | number) {
        bits @ 0..1024 => (0, bits),
        _ => numbers.iter().fold((i64::MAX, i64::MIN), |(least, most), &it| (least.min(it), most.max(it))),
    }
}

/// The number of bits that hold every number up to `largest`.
fn bits_for(largest: u32) -> u32 {
    u32::BITS - largest.leading_zeros()
}

/// The longest ranges of neighbouring rows that are equal in all of these columns.
pub fn runs<'a>(rows: usize, columns: impl IntoIterator<Item = &'a BatchColumn>) -> impl Iterator<Item = Range<usize>> {
    fn mark<T: PartialEq + Clone>(starts: &mut [bool], values: impl Iterator<Item = T>) {
        let later = starts.iter_mut().skip(1);
        later.zip(values.tuple_windows()).for_each(|(start, (before, value))| *start |= before != value);
    }
    let mut starts = vec![false; rows];
    for column in columns {
        match column {
            BatchColumn::SameText(_) | BatchColumn::SameInteger(_) => {}
            BatchColumn::Text(texts) => mark(&mut starts, texts.iter()),
            BatchColumn::Coded(codes, _) if codes.null_count() == 0 => mark(&mut starts, codes.values().iter()),
            BatchColumn::Coded(codes, _) => mark(&mut starts, codes.iter()),
            BatchColumn::Integer(numbers) => mark(&mut starts, numbers.iter()),
        }
    }
    let inner = starts.into_iter().positions(|start| start);
    [0].into_iter().chain(inner).chain((rows > 0).then_some(rows)).tuple_windows().map(|(start, end)| start..end)
}

#[cfg(test)]
mod tests {
    use arrow::array::{Int64Array, StringArray};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn rows_are_in_one_group_exactly_when_they_are_equal() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        // Several wide columns overflow the 64 bits of a key.
        for (rows, count, step) in itertools::iproduct!([0, 1, 200], [0, 2, 7], [1, 100_000, i64::MAX / 2]) {
            let mut value = || random.random_bool(0.8).then(|| random.random_range(-1..1) * step);
            let mut columns = (0..count)
                .map(|_| BatchColumn::Integer(Int64Array::from_iter((0..rows).map(|_| value()))))
                .collect_vec();
            columns
                .push(BatchColumn::Text(StringArray::from_iter((0..rows).map(|_| value().map(|it| it.to_string())))));
            let values = |row| columns.iter().map(|column| (column.integer(row), column.text(row))).collect_vec();
            let grouped = RowGroups::new(rows, &columns);
            let counted: HashMap<_, _> = grouped.groups.iter().map(|&(row, rows)| (values(row), rows)).collect();
            assert_eq!(counted, (0..rows).map(values).counts().into_iter().map(|(key, n)| (key, n as i64)).collect());
            assert!(grouped.map(|row| row).into_iter().enumerate().all(|(row, first)| values(row) == values(first)));
            let lengths = (0..rows).map(values).dedup_with_count().map(|run| run.0);
            assert!(runs(rows, &columns).map(|run| run.len()).eq(lengths));
        }
    }
}
