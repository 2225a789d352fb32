//! Which predicates are functional, and why.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::claim::PredicateHash;
use super::job::{Fusing, NEVER_FUNCTIONAL};
use crate::io::jobs;

/// The note in which a task posts its [`PredicateNames`].
pub const NAMES: &str = "predicates";
/// The note in which a task posts its list of [`ValuesPerSubject`]s.
pub const COUNTS: &str = "counts";

/// The most distinct predicates. Every task holds them all.
pub const PREDICATE_LIMIT: usize = 1_000_000;

/// The IRI behind each predicate's hash.
#[derive(Default, Serialize, Deserialize)]
pub struct PredicateNames(BTreeMap<PredicateHash, String>);

impl PredicateNames {
    pub fn add(&mut self, hash: PredicateHash, iri: &str) -> Result<()> {
        let known = self.0.entry(hash).or_insert_with(|| iri.into());
        ensure!(known == iri, "the predicates {known} and {iri} have the same hash; rename one of them");
        ensure!(self.0.len() <= PREDICATE_LIMIT, "the sources use more than {PREDICATE_LIMIT} distinct predicates");
        Ok(())
    }
}

/// How many `times` a source gave a subject this many `values`.
#[derive(Serialize, Deserialize)]
pub struct ValuesPerSubject {
    pub predicate: PredicateHash,
    pub values: u64,
    pub times: u64,
}

/// What settled whether a predicate is functional.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DecidedBy {
    /// Its median number of values.
    Median,
    /// The user said so.
    Flag,
    /// It is `rdf:type` or `owl:sameAs`.
    Rule,
}

/// A predicate, and the decision on it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Predicate {
    /// Its IRI.
    pub iri: String,
    /// Whether a subject keeps only one value for each language.
    pub functional: bool,
    /// Why.
    pub decided_by: DecidedBy,
    /// The median number of values per source and subject.
    pub median: f64,
    /// Its distinct statements, summed over the sources.
    pub statements: u64,
}

/// Decides on every predicate from what all tasks counted.
pub fn decide(job: &Fusing, folder: &Path) -> Result<HashMap<PredicateHash, Predicate>> {
    let mut names = PredicateNames::default();
    for seen in jobs::notes::<PredicateNames>(folder, NAMES)? {
        seen.0.iter().try_for_each(|(&hash, iri)| names.add(hash, iri))?;
    }
    let mut histograms = HashMap::<_, BTreeMap<_, _>>::new();
    for count in jobs::notes::<Vec<ValuesPerSubject>>(folder, COUNTS)?.into_iter().flatten() {
        *histograms.entry(count.predicate).or_default().entry(count.values).or_default() += count.times;
    }
    let decide = |(hash, iri): (_, String)| {
        let median = median(&histograms[&hash]);
        let (functional, decided_by) = match job.overrides.get(&iri) {
            _ if NEVER_FUNCTIONAL.contains(&iri.as_str()) => (false, DecidedBy::Rule),
            Some(&functional) => (functional, DecidedBy::Flag),
            None => (median == 1.0, DecidedBy::Median),
        };
        let statements = histograms[&hash].iter().map(|(values, times)| values * times).sum();
        (hash, Predicate { iri, functional, decided_by, median, statements })
    };
    Ok(names.0.into_iter().map(decide).collect())
}

/// The middle value, or the mean of the two middle ones, given how often each value occurs.
fn median(histogram: &BTreeMap<u64, u64>) -> f64 {
    let total: u64 = histogram.values().sum();
    let at = |position: u64| {
        let mut seen = 0;
        histogram.iter().find_map(|(&value, times)| {
            seen += times;
            (seen > position).then_some(value as f64)
        })
    };
    [(total - 1) / 2, total / 2].into_iter().filter_map(at).sum::<f64>() / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_count_has_the_mean_of_its_middle_values() {
        assert_eq!(median(&[(1, 1)].into()), 1.0);
        assert_eq!(median(&[(1, 2), (9, 1)].into()), 1.0);
        assert_eq!(median(&[(1, 2), (2, 2)].into()), 1.5);
        assert_eq!(median(&[(1, 1), (3, 5), (4, 1)].into()), 3.0);
    }
}
