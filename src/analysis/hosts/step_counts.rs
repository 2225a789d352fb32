//! How far the IRIs of some hosts got: the columns that the tables by host, rank and domain have in common.

use std::ops::AddAssign;

use itertools::Itertools;
use polars::prelude::Column;

use super::row::HostRow;
use super::varint::Varint;
use crate::analysis::record::Rate;
use crate::io::spill::record;

/// Sums of the columns of `hosts` that have the same names, and the number of its rows.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepCounts {
    pub total: i64,
    answered: i64,
    ok: i64,
    parsed: i64,
    cdiri: i64,
    skipped: i64,
    hosts: i64,
}

record! {
    /// The [`StepCounts`] of one host's IRIs, as they are spilled.
    pub struct SpilledCounts {
        total: Varint,
        answered: Varint,
        ok: Varint,
        parsed: Varint,
        cdiri: Varint,
        skipped: Varint,
    }
}

impl From<&HostRow<'_>> for SpilledCounts {
    fn from(host: &HostRow) -> Self {
        let counts = [host.total, host.answered, host.ok, host.parsed, host.cdiri, host.skipped];
        let [total, answered, ok, parsed, cdiri, skipped] = counts.map(Varint);
        Self { total, answered, ok, parsed, cdiri, skipped }
    }
}

impl From<SpilledCounts> for StepCounts {
    fn from(host: SpilledCounts) -> Self {
        let counts = [host.total, host.answered, host.ok, host.parsed, host.cdiri, host.skipped];
        let [total, answered, ok, parsed, cdiri, skipped] = counts.map(|count| count.0);
        Self { total, answered, ok, parsed, cdiri, skipped, hosts: 1 }
    }
}

impl StepCounts {
    /// Counts the host's IRIs.
    pub fn of_iris(host: &HostRow) -> Self {
        SpilledCounts::from(host).into()
    }

    /// Counts the host itself. It reaches a step if any of its IRIs does, and is skipped if all of them are.
    pub fn of_host(host: &HostRow) -> Self {
        let [answered, ok, parsed, cdiri] = [host.answered, host.ok, host.parsed, host.cdiri].map(|iris| iris.min(1));
        Self { total: 1, answered, ok, parsed, cdiri, skipped: (host.skipped == host.total).into(), hosts: 1 }
    }

    /// The columns from `hosts` to `cdiri_percent`.
    pub fn columns(rows: &[Self]) -> Vec<Column> {
        let counts =
            |name: &str, count: fn(&Self) -> i64| Column::new(name.into(), rows.iter().map(count).collect_vec());
        let percents = |name: &str, count: fn(&Self) -> i64| {
            let rates = rows.iter().map(|row| Rate { count: count(row), total: row.total });
            Column::new(name.into(), rates.map(Rate::rounded_percent).collect_vec())
        };
        vec![
            counts("hosts", |row| row.hosts),
            counts("total", |row| row.total),
            counts("answered", |row| row.answered),
            counts("ok", |row| row.ok),
            counts("parsed", |row| row.parsed),
            counts("cdiri", |row| row.cdiri),
            counts("skipped", |row| row.skipped),
            percents("ok_percent", |row| row.ok),
            percents("cdiri_percent", |row| row.cdiri),
        ]
    }
}

impl AddAssign for StepCounts {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.answered += other.answered;
        self.ok += other.ok;
        self.parsed += other.parsed;
        self.cdiri += other.cdiri;
        self.skipped += other.skipped;
        self.hosts += other.hosts;
    }
}
