//! Totals over any number of URIs, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use foldhash::HashSet;

use super::rows::{TargetRow, UriRow};
use super::timeline::UriTimeline;

/// A memento's status, if that is known, and its day.
type MementoDay = (Option<u16>, NaiveDate);

/// Points of a scatter plot, rounded so finely that it does not show, and so of bounded number.
#[derive(Default)]
pub struct ScatterPoints(HashSet<(i64, u16)>);

impl ScatterPoints {
    fn add(&mut self, mementos: i64, fraction: Option<f64>) {
        let dropped_bits = mementos.checked_ilog2().unwrap_or(0).saturating_sub(6);
        let Some(fraction) = fraction else { return };
        self.0.insert((mementos >> dropped_bits << dropped_bits, (fraction * 500.0).round() as u16));
    }

    /// Each point's number of mementos and its fraction, in order.
    pub fn points(&self) -> Vec<(f64, f64)> {
        itertools::sorted(&self.0).map(|&(mementos, fraction)| (mementos as f64, f64::from(fraction) / 500.0)).collect()
    }
}

/// What a summary page needs.
#[derive(Default)]
pub struct Overview {
    /// URIs and their mementos, by category.
    pub categories: BTreeMap<String, [u64; 2]>,
    /// Pairs of URI and target, those whose target has more mementos, and the mementos added, by span.
    pub spans: BTreeMap<String, [u64; 3]>,
    /// Stability against the number of mementos.
    pub stability: ScatterPoints,
    /// Reliability against the number of mementos.
    pub reliability: ScatterPoints,
    /// The URIs whose reliability has only bounds.
    pub(super) only_bounded: u64,
    /// The first URI, and its mementos.
    pub calendar: Option<(String, BTreeSet<MementoDay>)>,
}

fn count<const N: usize>(totals: &mut BTreeMap<String, [u64; N]>, name: &str, amounts: [u64; N]) {
    match totals.get_mut(name) {
        Some(sums) => sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount),
        None => drop(totals.insert(name.into(), amounts)),
    }
}

impl Overview {
    pub(super) fn add(&mut self, row: &UriRow, pairs: &[TargetRow], timeline: &UriTimeline) {
        let otherwise = if row.mementos == 0 { "no_mementos" } else { "unknown" };
        count(&mut self.categories, row.category.as_deref().unwrap_or(otherwise), [1, row.mementos as u64]);
        for pair in pairs {
            let otherwise = if pair.target_mementos.is_some() { "no_mementos" } else { "unknown" };
            let amounts =
                [1, u64::from(pair.target_mementos > Some(pair.mementos)), pair.target_adds.unwrap_or(0) as u64];
            count(&mut self.spans, pair.target_span.as_deref().unwrap_or(otherwise), amounts);
        }
        self.only_bounded += u64::from(row.reliability_min != row.reliability_max);
        self.stability.add(row.mementos, row.stability);
        self.reliability.add(row.mementos, row.reliability);
        self.calendar.get_or_insert_with(|| {
            let days = timeline.mementos.iter().map(|memento| (memento.status, memento.time.utc().date_naive()));
            (row.uri.to_string(), days.collect())
        });
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        other.categories.iter().for_each(|(name, sums)| count(&mut self.categories, name, *sums));
        other.spans.iter().for_each(|(name, sums)| count(&mut self.spans, name, *sums));
        self.only_bounded += other.only_bounded;
        self.stability.0.extend(other.stability.0);
        self.reliability.0.extend(other.reliability.0);
        Self { calendar: self.calendar.or(other.calendar), ..self }
    }

    /// The number of URIs.
    pub fn uris(&self) -> u64 {
        self.categories.values().map(|sums| sums[0]).sum()
    }
}
