//! The results of a study's named queries, and their sums over seed sets and partitions.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use polars::prelude::DataFrame;

use super::power_law::Bin;
use super::{Rate, Record, Snapshot, Unknown, records};
use crate::io::progress::Progress;

/// Some of a study's seed IRIs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// One seed set, or all.
    pub set: Option<String>,
    /// One partition, or both.
    pub partition: Option<String>,
}

impl Scope {
    /// The whole study.
    pub const ALL: Self = Self { set: None, partition: None };

    /// One seed set.
    pub fn set(set: &str) -> Self {
        Self { set: Some(set.into()), partition: None }
    }

    /// One partition of one seed set.
    pub fn part(set: &str, partition: &str) -> Self {
        Self { set: Some(set.into()), partition: Some(partition.into()) }
    }

    /// The set and the partition, as far as they are chosen.
    pub fn label(&self) -> String {
        self.set.iter().chain(&self.partition).join(" ")
    }

    /// Whether a row of a result lies within it.
    pub fn holds(&self, row: &Record) -> bool {
        let fits =
            |wanted: &Option<String>, column| wanted.as_deref().is_none_or(|wanted| *row.get(column) == wanted.into());
        fits(&self.set, "seed_set") && fits(&self.partition, "seed_partition")
    }
}

/// Named queries that have been run on one snapshot.
pub struct Results {
    frames: BTreeMap<&'static str, DataFrame>,
    /// What the study's source cannot tell.
    pub unknown: Unknown,
}

impl Results {
    /// Runs the queries, among which must be `seeds`, and `linked_data` for any rate.
    pub fn gather(study: &Snapshot, names: &[&'static str], progress: &Progress) -> Result<Self> {
        Ok(Self {
            frames: names.iter().copied().zip(study.run_all(names, progress)?).collect(),
            unknown: study.unknown.clone(),
        })
    }

    /// A query's result, if it was run.
    pub fn frame(&self, query: &str) -> Option<&DataFrame> {
        self.frames.get(query)
    }

    /// A query's rows; none if it was not run.
    pub fn rows(&self, query: &str) -> Vec<Record<'_>> {
        self.frame(query).map(records).unwrap_or_default()
    }

    /// The seed sets, by name.
    pub fn sets(&self) -> Vec<String> {
        self.rows("seeds").iter().map(|row| row.text("seed_set")).dedup().collect()
    }

    /// Each partition of each seed set that has hosts.
    pub fn parts(&self) -> Vec<Scope> {
        self.rows("seeds").iter().map(|row| Scope::part(&row.text("seed_set"), &row.text("seed_partition"))).collect()
    }

    /// The sum of a column within a scope; none if it is unknown.
    pub fn sum(&self, query: &str, column: &str, scope: &Scope) -> Option<i64> {
        self.rows(query).iter().filter(|row| scope.holds(row)).map(|row| row.integer(column)).sum()
    }

    /// The sum of a column out of the sum of `total`.
    pub fn rate(&self, query: &str, column: &str, scope: &Scope) -> Option<Rate> {
        Some(Rate { count: self.sum(query, column, scope)?, total: self.sum(query, "total", scope)? })
    }

    /// The head's part of a seed set's `hosts`, `iris` or `seeds`.
    pub fn in_head(&self, set: &str, column: &str) -> Option<Rate> {
        let sum = |scope| self.sum("seeds", column, &scope);
        Some(Rate { count: sum(Scope::part(set, "head"))?, total: sum(Scope::set(set))? })
    }

    /// A query that counts seed IRIs by the values of the column `key`.
    pub fn counts<'a>(&'a self, query: &str, key: &str) -> Counts<'a> {
        let rows = self.rows(query).into_iter().map(|row| (row.text(key), row)).into_group_map();
        let totals = self.rows("linked_data").into_iter().filter(|row| row.text("step") == "body").collect();
        Counts { rows, totals, unknown: &self.unknown }
    }

    /// A seed set's host sizes in ascending order, each with its number of hosts.
    pub fn host_sizes(&self, set: &str) -> Vec<Bin> {
        let (rows, scope) = (self.rows("host_sizes"), Scope::set(set));
        let bin =
            |row: &Record| Some((row.integer("iri_count")?.try_into().ok()?, row.integer("hosts")?.try_into().ok()?));
        rows.iter().rev().filter(|row| scope.holds(row)).filter_map(bin).filter(|bin: &Bin| bin.0 > 0).collect()
    }
}

/// Seed IRIs counted by status, class, step or the like.
pub struct Counts<'a> {
    rows: std::collections::HashMap<String, Vec<Record<'a>>>,
    totals: Vec<Record<'a>>,
    unknown: &'a Unknown,
}

impl Counts<'_> {
    /// The seed IRIs in a scope that have a row in `requests`.
    pub fn total(&self, scope: &Scope) -> i64 {
        self.totals.iter().filter(|row| scope.holds(row)).filter_map(|row| row.integer("total")).sum()
    }

    /// The keys in natural order: numbers by value, words by letter.
    pub fn keys(&self) -> Vec<String> {
        self.rows.keys().cloned().sorted_by_key(|key| (key.parse::<i64>().ok(), key.clone())).collect()
    }

    /// The keys, the most frequent first.
    pub fn keys_by_count(&self) -> Vec<String> {
        self.keys().into_iter().sorted_by_key(|key| self.rate(key, &Scope::ALL).map_or(0, |rate| -rate.count)).collect()
    }

    /// The IRIs that have `key`; none if the study's source cannot tell.
    pub fn rate(&self, key: &str, scope: &Scope) -> Option<Rate> {
        let rows = self.rows.get(key).into_iter().flatten().filter(|row| scope.holds(row));
        let count = rows.map(|row| row.integer("count")).sum::<Option<i64>>()?;
        (count > 0 || !self.unknown.hides(key)).then(|| Rate { count, total: self.total(scope) })
    }

    /// The IRIs that have any key.
    pub fn any(&self, scope: &Scope) -> Rate {
        let count = self.rows.keys().filter_map(|key| self.rate(key, scope)).map(|rate| rate.count).sum();
        Rate { count, total: self.total(scope) }
    }

    /// In the query `funnel`, the IRIs that would reach a step if every skipped one did.
    pub fn at_most(&self, step: &str, scope: &Scope) -> Option<Rate> {
        let rows = self.rows.get(step)?.iter().filter(|row| scope.holds(row));
        let skipped: i64 = rows.filter_map(|row| row.integer("skipped")).sum();
        self.rate(step, scope).map(|rate| Rate { count: rate.count + skipped, ..rate })
    }
}
