//! The kinds of host on two sides, laid out so that the interval of any measure is quick to find.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use itertools::Itertools;

use super::counts::{HostKind, SideEnding};
use super::side::Partition;
use crate::analysis::interval::{self, Difference};
use crate::analysis::record::Rate;
use crate::analysis::steps::Measure;

/// The hosts of the first side and of one other.
pub struct HostKinds {
    /// Each that occurs, with its IRIs on all hosts.
    pub endings: Vec<(SideEnding, i64)>,
    /// The lists of all kinds, one after another: a position in `endings`, and a number of IRIs.
    lists: Vec<(usize, i64)>,
    /// For each kind, the length of its list and its number of hosts.
    kinds: Vec<(usize, i64)>,
}

impl HostKinds {
    pub fn new(hosts: HashMap<HostKind, i64>) -> Self {
        let mut laid_out = Self { endings: Vec::new(), lists: Vec::new(), kinds: Vec::new() };
        let mut positions = HashMap::new();
        // A fixed order makes sums of fractions reproducible.
        for (kind, alike) in hosts.into_iter().sorted_by_cached_key(|(kind, _)| FixedState::default().hash_one(kind)) {
            for &(key, iris) in &kind {
                let position = *positions.entry(key).or_insert_with(|| {
                    laid_out.endings.push((key, 0));
                    laid_out.endings.len() - 1
                });
                laid_out.endings[position].1 += iris * alike;
                laid_out.lists.push((position, iris));
            }
            laid_out.kinds.push((kind.len(), alike));
        }
        laid_out
    }

    /// How the other side differs from the first; none if either has no IRIs in the partition.
    pub fn difference(&self, partition: Partition, measure: Measure) -> Option<Difference> {
        // What one IRI adds to the rate of each side.
        let one_iri = |(key, _): &(SideEnding, i64)| {
            let total = i64::from(key.partitions & partition as u8 != 0);
            let rate = Rate { count: total * i64::from(key.ending.is(measure)), total };
            if key.side == 0 { [rate, Rate::default()] } else { [Rate::default(), rate] }
        };
        let one_iri = self.endings.iter().map(one_iri).collect_vec();
        let mut rest = &self.lists[..];
        let rates = |&(length, alike): &(usize, i64)| {
            let mut rates = [Rate::default(); 2];
            for &(position, iris) in rest.split_off(..length).unwrap_or_default() {
                for (rate, one) in rates.iter_mut().zip(one_iri[position]) {
                    rate.count += iris * one.count;
                    rate.total += iris * one.total;
                }
            }
            (rates, alike)
        };
        interval::of_difference(&self.kinds.iter().map(rates).collect_vec())
    }
}
