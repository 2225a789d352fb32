//! Condenses a table to the distinct rows of a few columns, each with the number of its repeats.

use std::collections::BTreeSet;
use std::hash::Hash;

use anyhow::{Result, bail};
use arrow::array::Array;
use arrow::buffer::NullBuffer;
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use polars::prelude::{self as pl, DataFrame, DataType, TimeUnit, TimeZone};

use super::scan::{Column, Parts};
use crate::study::table::{Kind, Layout};

/// Up to this many combinations of values are counted in an array, with no hashing.
const DENSE: u64 = 1 << 16;

/// A value of a text column, or of a numeric one.
type Key = (Option<Box<str>>, Option<i64>);

/// The column that says how many rows of the table a folded row stands for.
pub const REPEATS: &str = "repeats";

/// Folds each set of columns. The table is read once for all of them.
pub fn fold(parts: &Parts, sets: &[&BTreeSet<&str>]) -> Result<Vec<DataFrame>> {
    let names = sets.iter().copied().flatten().copied().unique().collect_vec();
    let counts = sets.iter().map(|_| Mutex::new(HashMap::<Vec<Key>, i64>::new())).collect_vec();
    parts.scan(&names, &|rows, all| {
        for (set, counts) in sets.iter().zip(&counts) {
            let columns =
                set.iter().filter_map(|name| Some(&all[names.iter().position(|it| it == name)?])).collect_vec();
            let key =
                |row| columns.iter().map(|column| (column.text(row).map(Box::from), column.integer(row))).collect();
            let distinct = distinct(rows, &columns).into_iter().map(|(row, count)| (key(row), count)).collect_vec();
            let mut counts = counts.lock();
            distinct.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
        }
        Ok(())
    })?;
    sets.iter().zip(counts).map(|(set, counts)| frame(parts.layout, set, counts.into_inner())).collect()
}

fn frame(layout: &Layout, names: &BTreeSet<&str>, counts: HashMap<Vec<Key>, i64>) -> Result<DataFrame> {
    let (keys, repeats): (Vec<_>, Vec<_>) = counts.into_iter().unzip();
    let mut columns = vec![pl::Column::new(REPEATS.into(), repeats)];
    for (index, &name) in names.iter().enumerate() {
        let values = || keys.iter().map(|key| &key[index]);
        let integers = || pl::Column::new(name.into(), values().map(|key| key.1).collect_vec());
        columns.push(match layout.columns.iter().find(|column| column.name == name).map(|column| column.kind) {
            Some(Kind::Text) => pl::Column::new(name.into(), values().map(|key| key.0.as_deref()).collect_vec()),
            Some(Kind::Int) => integers().cast(&DataType::Int32)?,
            Some(Kind::Long) => integers(),
            Some(Kind::Time) => integers().cast(&DataType::Datetime(TimeUnit::Milliseconds, Some(TimeZone::UTC)))?,
            _ => bail!("the column {name} of {} cannot be folded", layout.name),
        });
    }
    Ok(DataFrame::new(keys.len(), columns)?)
}

/// One row of each kind in a batch, and how many are like it.
fn distinct(rows: usize, columns: &[&Column]) -> Vec<(usize, i64)> {
    if columns.iter().all(|column| matches!(column, Column::SameText(_) | Column::SameInteger(_))) {
        return (rows > 0).then_some((0, rows as i64)).into_iter().collect();
    }
    let mut groups = Groups { of_row: vec![0; rows], count: 1 };
    for column in columns {
        match column {
            Column::SameText(_) | Column::SameInteger(_) => {}
            Column::Text(texts) => groups.split_by_hash(texts.iter()),
            Column::Coded(codes, texts) => {
                groups.split(codes.values(), codes.nulls(), texts.len() as u64, |code| code as u32)
            }
            Column::Integer(numbers) => {
                let range = |(least, most): (i64, i64), &number: &i64| (least.min(number), most.max(number));
                let (least, most) = numbers.values().iter().fold((i64::MAX, i64::MIN), range);
                match most.abs_diff(least) {
                    span @ ..DENSE => {
                        groups.split(numbers.values(), numbers.nulls(), span + 1, |number| (number - least) as u32)
                    }
                    _ => groups.split_by_hash(numbers.iter()),
                }
            }
        }
    }
    let mut seen = vec![(0u32, 0u32); groups.count as usize];
    for (row, &group) in groups.of_row.iter().enumerate() {
        let slot = &mut seen[group as usize];
        *slot = (row as u32, slot.1 + 1);
    }
    seen.into_iter().filter(|slot| slot.1 > 0).map(|(row, count)| (row as usize, count.into())).collect()
}

/// A numbering of rows in which equal numbers mean equal values so far. Numbers are below `count`.
struct Groups {
    of_row: Vec<u32>,
    count: u64,
}

impl Groups {
    /// Tells rows apart by values whose `code` is below `kinds`.
    fn split<T: Copy>(&mut self, values: &[T], nulls: Option<&NullBuffer>, kinds: u64, code: impl Fn(T) -> u32) {
        let mut codes: Vec<u32> = values.iter().map(|&value| code(value).wrapping_add(1)).collect();
        if let Some(nulls) = nulls {
            for (codes, valid) in codes.chunks_mut(64).zip(nulls.inner().bit_chunks().iter_padded()) {
                codes.iter_mut().enumerate().for_each(|(bit, code)| *code *= (valid >> bit) as u32 & 1);
            }
        }
        let radix = kinds + 1;
        if self.count * radix > DENSE {
            return self.split_by_hash(codes.into_iter());
        }
        self.of_row.iter_mut().zip(codes).for_each(|(group, code)| *group = *group * radix as u32 + code);
        self.count *= radix;
    }

    fn split_by_hash<T: Hash + Eq>(&mut self, values: impl Iterator<Item = T>) {
        let mut numbers = HashMap::new();
        for (group, value) in self.of_row.iter_mut().zip(values) {
            let next = numbers.len() as u32;
            *group = *numbers.entry((*group, value)).or_insert(next);
        }
        self.count = numbers.len() as u64;
    }
}
