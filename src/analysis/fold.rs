//! Condenses a table to the distinct rows of a few columns, each with the number of its repeats.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use arrow::array::{Array, Int32Array, StringArray};
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use polars::prelude::{self as pl, DataFrame, DataType, TimeUnit, TimeZone};

use super::groups::RowGroups;
use super::scan::{BatchColumn, BatchVisitor, Parts};
use crate::study::table::{Kind, Layout};

/// A value of a text column, or of a numeric one.
type FoldedValue = (Option<Box<str>>, Option<i64>);

/// The number of repeats of each distinct row.
type RepeatCounts = HashMap<Vec<FoldedValue>, i64>;

/// The column that says how many rows of the table a folded row stands for.
pub const REPEATS: &str = "repeats";

/// Columns with so many values that folding other queries' columns together with them would leave too many rows.
const MANY_VALUED: [&str; 2] = ["duration_ms", "started_at"];

/// Folds each set of columns. The table is read once for all of them, and for `other` too.
pub fn fold(parts: &Parts, sets: &[&BTreeSet<&str>], other: Option<&BatchVisitor>) -> Result<Vec<DataFrame>> {
    // Most sets are taken from one fold of all their columns, so that each row is counted only once.
    let stands_alone = |set: &BTreeSet<&str>| MANY_VALUED.iter().any(|name| set.contains(name));
    let joint = sets.iter().filter(|set| !stands_alone(set)).copied().flatten().copied().unique().collect_vec();
    let source = |set: &BTreeSet<_>| if stands_alone(set) { set.iter().copied().collect() } else { joint.clone() };
    let folds: HashMap<Vec<&str>, Mutex<RepeatCounts>> =
        sets.iter().map(|set| (source(set), Mutex::default())).collect();
    let visitors = folds.iter().map(|(names, repeats)| {
        BatchVisitor::new(names, |rows, columns| {
            add_batch(rows, names, columns, repeats);
            Ok(())
        })
    });
    let visitors = visitors.collect_vec();
    let mut visitors = visitors.iter().collect_vec();
    if let Some(other) = other {
        visitors.push(other);
    }
    parts.scan_all(&visitors)?;
    let select = |set: &&BTreeSet<_>| {
        let names = source(set);
        let positions = set.iter().filter_map(|name| names.iter().position(|known| known == name)).collect_vec();
        let repeats = folds[&names].lock();
        let mut selected = HashMap::<Vec<&FoldedValue>, i64>::new();
        for (row, count) in repeats.iter() {
            *selected.entry(positions.iter().map(|&position| &row[position]).collect()).or_default() += count;
        }
        frame(parts.layout, set, selected)
    };
    sets.iter().map(select).collect()
}

fn add_batch(rows: usize, names: &[&str], columns: &[BatchColumn], repeats: &Mutex<RepeatCounts>) {
    let columns = names.iter().zip(columns).map(|(name, column)| shortened(name, column)).collect_vec();
    let values = |row| columns.iter().map(|column| (column.text(row).map(Box::from), column.integer(row))).collect();
    let groups = RowGroups::new(rows, &columns).groups;
    let distinct = groups.into_iter().map(|(row, count)| (values(row), count)).collect_vec();
    let mut repeats = repeats.lock();
    distinct.into_iter().for_each(|(row, count)| *repeats.entry(row).or_default() += count);
}

/// Cuts a URL to its scheme, and `final_host` to whether there is one. Folded queries ask no more of them.
fn shortened(name: &str, column: &BatchColumn) -> BatchColumn {
    let ("iri" | "final_url" | "final_host", BatchColumn::Text(texts)) = (name, column) else { return column.clone() };
    let code = |row| match texts.value(row).as_bytes() {
        [b'h', b't', b't', b'p', b':', ..] => 1,
        [b'h', b't', b't', b'p', b's', b':', ..] => 2,
        _ => 0,
    };
    let codes = Int32Array::new((0..texts.len()).map(code).collect(), texts.nulls().cloned());
    BatchColumn::Coded(codes, StringArray::from(vec!["", "http:", "https:"]))
}

fn frame(layout: &Layout, names: &BTreeSet<&str>, repeats: HashMap<Vec<&FoldedValue>, i64>) -> Result<DataFrame> {
    let (rows, repeats): (Vec<_>, Vec<_>) = repeats.into_iter().unzip();
    let mut columns = vec![pl::Column::new(REPEATS.into(), repeats)];
    for (index, &name) in names.iter().enumerate() {
        let values = || rows.iter().map(|row| row[index]);
        let integers = || pl::Column::new(name.into(), values().map(|value| value.1).collect_vec());
        columns.push(match layout.columns.iter().find(|column| column.name == name).map(|column| column.kind) {
            Some(Kind::Text) => pl::Column::new(name.into(), values().map(|value| value.0.as_deref()).collect_vec()),
            Some(Kind::Int) => integers().cast(&DataType::Int32)?,
            Some(Kind::Long) => integers(),
            Some(Kind::Time) => integers().cast(&DataType::Datetime(TimeUnit::Milliseconds, Some(TimeZone::UTC)))?,
            _ => bail!("the column {name} of {} cannot be folded", layout.name),
        });
    }
    Ok(DataFrame::new(rows.len(), columns)?)
}
