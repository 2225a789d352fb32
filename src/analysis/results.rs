//! The results of a study's named queries, and their sums over seed sets and partitions.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use itertools::Itertools;
use polars::prelude::DataFrame;

use super::distinct::{self, StudyTotals};
use super::period::Period;
use super::power_law::Bin;
use super::record::{Rate, ResultRow, records};
use super::snapshot::Snapshot;
use super::steps::{Measure, State};
use super::unknown::Unknown;
use crate::io::progress::Progress;

/// Some of a study's seed IRIs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SeedScope {
    /// One seed set, or all.
    pub set: Option<String>,
    /// One partition, or both.
    pub partition: Option<String>,
}

impl SeedScope {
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
    pub fn holds(&self, row: &ResultRow) -> bool {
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
    /// The number of rows in `seeds`.
    pub seed_rows: i64,
    /// There if the query `funnel` was run, whose pass over `requests` it shares.
    totals: Option<StudyTotals>,
    /// The hosts and the seeds of all seed sets, each counted once. They are counted if the query `overlap` is run.
    pub distinct: Option<DistinctSeeds>,
    /// If the query `archived` was run: the distinct IRIs that the archive holds, and those with a CDIRI there.
    pub archived: Option<[Rate; 2]>,
    /// When the first exchange began. `requests` has only each IRI's last attempt, which in an import may be years later.
    pub first_exchange: Option<DateTime<Utc>>,
}

/// How many different hosts and seeds a study has.
#[derive(Clone, Copy, Debug)]
pub struct DistinctSeeds {
    /// The hosts.
    pub hosts: i64,
    /// The IRIs to fetch.
    pub seeds: i64,
}

impl Results {
    /// Runs the queries, among which must be `seeds`, and `linked_data` for any rate.
    pub fn gather(study: &Snapshot, names: &[&'static str], progress: &Progress) -> Result<Self> {
        let frames = names.iter().copied().zip(study.run_all(names, progress)?).collect();
        let seed_rows = study.count("seeds")? as i64;
        let summary = names.contains(&"funnel").then(|| study.host_summary()).transpose()?;
        let totals = summary.map(|summary| summary.totals.clone());
        let distinct = match names.contains(&"overlap") {
            true => {
                Some(DistinctSeeds { hosts: study.seed_hosts()?.count, seeds: seed_rows - study.overlap()?.repeats })
            }
            false => None,
        };
        let archived = names.contains(&"archived").then(|| distinct::archived(study.parts("mementos")?)).transpose()?;
        let exchanges = names.contains(&"timeline").then(|| Period::of_table(study, "hops")).transpose()?;
        let first_exchange = exchanges.flatten().map(|period| period.start);
        Ok(Self { frames, unknown: study.unknown.clone(), seed_rows, totals, distinct, archived, first_exchange })
    }

    /// Whether the queries that were run can count each IRI of a scope once.
    pub fn counts_once(&self, scope: &SeedScope) -> bool {
        self.totals.is_some() || scope.set.is_some() || self.sets().len() < 2
    }

    /// The distinct seed IRIs of a scope that count towards a measure.
    /// None if the study's source cannot tell, or if the queries that were run cannot.
    pub fn distinct_rate(&self, measure: Measure, scope: &SeedScope) -> Option<Rate> {
        let rate = match &self.totals {
            Some(totals) if *scope == SeedScope::ALL => totals.iris.rate(measure),
            Some(_) => self.row_rate(measure, scope)?,
            None if self.counts_once(scope) && self.frame("linked_data").is_some() => match measure {
                Measure::Total => self.counts("linked_data", "step").all(scope),
                Measure::Reached(State::OtherStatus) => self.counts("status", "status").any(scope),
                Measure::Reached(State::Ok) => self.counts("status", "status").rate("200", scope)?,
                Measure::Reached(State::Rdf) => self.counts("linked_data", "step").rate("parsed", scope)?,
                Measure::Reached(State::Cdiri) => self.counts("linked_data", "step").rate("cdiri", scope)?,
                Measure::Body => self.counts("linked_data", "step").rate("body", scope)?,
                Measure::NoStatus => self.counts("exceptions", "exception_class").any(scope),
                _ => return None,
            },
            None => return None,
        };
        (!self.unknown.hides_measure(measure)).then_some(rate)
    }

    /// As [`Self::distinct_rate`], but an IRI counts once for each seed set that has it, as in the totals of tables.
    pub fn row_rate(&self, measure: Measure, scope: &SeedScope) -> Option<Rate> {
        let totals = self.totals.as_ref().filter(|_| !self.unknown.hides_measure(measure))?;
        Some(totals.of(scope.set.as_deref(), scope.partition.as_deref()).rate(measure))
    }

    /// The distinct hosts of a scope on which some IRI reached a state. `column` is its name in `by_host`.
    pub fn host_rate(&self, state: State, column: &str, scope: &SeedScope) -> Option<Rate> {
        let totals = self.totals.as_ref().filter(|_| !self.unknown.hides(column))?;
        if *scope == SeedScope::ALL { Some(totals.hosts_reaching(state)) } else { self.rate("by_host", column, scope) }
    }

    /// The statuses and exception classes that occur.
    pub fn statuses_and_classes(&self) -> Vec<Measure> {
        self.totals.as_ref().map(|totals| totals.iris.statuses_and_classes()).unwrap_or_default()
    }

    /// A query's result, if it was run.
    pub fn frame(&self, query: &str) -> Option<&DataFrame> {
        self.frames.get(query)
    }

    /// A query's rows; none if it was not run.
    pub fn rows(&self, query: &str) -> Vec<ResultRow<'_>> {
        self.frame(query).map(records).unwrap_or_default()
    }

    /// The seed sets, by name.
    pub fn sets(&self) -> Vec<String> {
        self.rows("seeds").iter().map(|row| row.text("seed_set")).dedup().collect()
    }

    /// Each partition of each seed set that has hosts.
    pub fn parts(&self) -> Vec<SeedScope> {
        self.rows("seeds")
            .iter()
            .map(|row| SeedScope::part(&row.text("seed_set"), &row.text("seed_partition")))
            .collect()
    }

    /// The sum of a column within a scope; none if it is unknown.
    pub fn sum(&self, query: &str, column: &str, scope: &SeedScope) -> Option<i64> {
        self.rows(query).iter().filter(|row| scope.holds(row)).map(|row| row.integer(column)).sum()
    }

    /// The sum of a column out of the sum of `total`.
    pub fn rate(&self, query: &str, column: &str, scope: &SeedScope) -> Option<Rate> {
        Some(Rate { count: self.sum(query, column, scope)?, total: self.sum(query, "total", scope)? })
    }

    /// Whether any host was above the cap.
    pub fn was_sampled(&self) -> bool {
        self.sum("seeds", "sampled", &SeedScope::ALL) < self.sum("seeds", "iris", &SeedScope::ALL)
    }

    /// The estimate of the rotten IRIs before sampling. An IRI counts once for each seed set that has it.
    pub fn rot_before_sampling(&self, scope: &SeedScope) -> Option<Rate> {
        Some(Rate { count: self.sum("rot", "rotten_iris", scope)?, total: self.sum("rot", "iris", scope)? })
    }

    /// The head's part of a seed set's `hosts`, `iris` or `seeds`.
    pub fn in_head(&self, set: &str, column: &str) -> Option<Rate> {
        let sum = |scope| self.sum("seeds", column, &scope);
        Some(Rate { count: sum(SeedScope::part(set, "head"))?, total: sum(SeedScope::set(set))? })
    }

    /// A query that counts seed IRIs by the values of the column `key`.
    pub fn counts<'a>(&'a self, query: &str, key: &str) -> Counts<'a> {
        let rows = self.rows(query).into_iter().map(|row| (row.text(key), row)).into_group_map();
        let totals = self.rows("linked_data").into_iter().filter(|row| row.text("step") == "body").collect();
        Counts { rows, totals, unknown: &self.unknown }
    }

    /// A seed set's host sizes in ascending order, each with its number of hosts.
    pub fn host_sizes(&self, set: &str) -> Vec<Bin> {
        let rows = self.rows("host_sizes");
        let scope = SeedScope::set(set);
        let bin = |row: &ResultRow| {
            Some((row.integer("iri_count")?.try_into().ok()?, row.integer("hosts")?.try_into().ok()?))
        };
        rows.iter().rev().filter(|row| scope.holds(row)).filter_map(bin).filter(|bin: &Bin| bin.0 > 0).collect()
    }
}

/// Seed IRIs counted by status, class, step or the like.
pub struct Counts<'a> {
    rows: std::collections::HashMap<String, Vec<ResultRow<'a>>>,
    totals: Vec<ResultRow<'a>>,
    unknown: &'a Unknown,
}

impl Counts<'_> {
    /// The seed IRIs in a scope that have a row in `requests`.
    pub fn total(&self, scope: &SeedScope) -> i64 {
        self.totals.iter().filter(|row| scope.holds(row)).filter_map(|row| row.integer("total")).sum()
    }

    /// The keys in natural order: numbers by value, words by letter.
    pub fn keys(&self) -> Vec<String> {
        self.rows.keys().cloned().sorted_by_key(|key| (key.parse::<i64>().ok(), key.clone())).collect()
    }

    /// The keys, the most frequent first.
    pub fn keys_by_count(&self) -> Vec<String> {
        self.keys()
            .into_iter()
            .sorted_by_key(|key| self.rate(key, &SeedScope::ALL).map_or(0, |rate| -rate.count))
            .collect()
    }

    /// The IRIs that have `key`; none if the study's source cannot tell.
    pub fn rate(&self, key: &str, scope: &SeedScope) -> Option<Rate> {
        let rows = self.rows.get(key).into_iter().flatten().filter(|row| scope.holds(row));
        let count = rows.map(|row| row.integer("count")).sum::<Option<i64>>()?;
        (count > 0 || !self.unknown.hides(key)).then(|| Rate { count, total: self.total(scope) })
    }

    /// The IRIs that have any key.
    pub fn any(&self, scope: &SeedScope) -> Rate {
        let count = self.rows.keys().filter_map(|key| self.rate(key, scope)).map(|rate| rate.count).sum();
        Rate { count, total: self.total(scope) }
    }

    /// All seed IRIs in a scope, as a rate.
    pub fn all(&self, scope: &SeedScope) -> Rate {
        let total = self.total(scope);
        Rate { count: total, total }
    }
}
