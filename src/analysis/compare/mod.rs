//! Sets crawls side by side: their rates, the differences between them, and what became of each IRI.
//!
//! An interval takes hosts as its units (see [`super::interval`]). Most hosts are small and end alike, so
//! one pass counts the hosts of each kind, and every rate and interval follows from those counts.

mod counts;
mod host_change;
mod kinds;
mod side;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::distinct::MEMORY;
use super::interval::Difference;
use super::record::Rate;
use super::steps::{Endings, IriEnding, Measure, State};
use crate::io::progress::Progress;
use crate::io::spill::Spill;
use counts::ComparisonCounts;
pub use host_change::{HostChange, HostFate};
use kinds::HostKinds;
pub use side::{Partition, Side};

/// A partition, a measure and a later side.
type DifferenceKey = (Partition, Measure, usize);

/// Everything that is known about the sides together.
pub struct Comparison {
    /// For each side after the first: the kinds of host on it and on the first.
    hosts: Vec<HostKinds>,
    /// By side and by the bits of [`Partition`].
    endings: HashMap<(usize, u8), Endings>,
    /// The IRIs that the first two sides both have, by their endings there.
    pairs: HashMap<[IriEnding; 2], i64>,
    /// The best state that both of the first two sides can tell.
    best: State,
    /// The differences that have been asked for. Each takes a pass over all kinds of host.
    differences: Mutex<Vec<(DifferenceKey, Option<Difference>)>>,
    /// The hosts that died or came back, largest first.
    pub changes: Vec<HostChange>,
    /// Each side's rows in `requests` at depth 0, of any seed set.
    pub finished: Vec<i64>,
}

impl Comparison {
    /// Compares the seed IRIs of two or more sides. With partial recrawls, only the IRIs that they all hold count.
    pub fn new(sides: &[Side], progress: &Progress) -> Result<Self> {
        ensure!((2..=256).contains(&sides.len()), "a comparison needs from 2 to 256 sides");
        let numbered = || (0..=u8::MAX).zip(sides);
        let spill = Spill::new(&std::env::temp_dir(), MEMORY);
        let finished = numbered().map(|(index, side)| side.spill(index, &spill, progress)).try_collect()?;
        let partial = numbered().filter(|(_, side)| side.study.unknown.other_iris).map(|it| it.0).collect_vec();
        let start = || ComparisonCounts::new(sides.len());
        let threads = spill.finish()?.par_visit(start, |counts, bucket| counts.add_bucket(bucket, &partial))?;
        let counts = threads.into_iter().reduce(ComparisonCounts::merged).unwrap_or_else(start);

        let domains = sides[0].study.parts("domains")?;
        let (hosts, changes) = rayon::join(
            || counts.hosts.into_iter().map(HostKinds::new).collect_vec(),
            || HostChange::named(&counts.changes, domains),
        );
        let mut endings = HashMap::<_, Endings>::new();
        for (index, kinds) in hosts.iter().enumerate() {
            // Each of them has the first side, which must count only once.
            for &(key, iris) in kinds.endings.iter().filter(|(key, _)| index == 0 || key.side > 0) {
                endings.entry((key.side.into(), key.partitions)).or_default().add(key.ending, iris);
            }
        }
        Ok(Self {
            hosts,
            endings,
            pairs: counts.pairs,
            best: if sides[..2].iter().any(|side| side.study.unknown.bodies) { State::Ok } else { State::Cdiri },
            differences: Mutex::default(),
            changes: changes?,
            finished,
        })
    }

    /// The IRIs that are in one state on the first side, and in another on the second.
    pub fn transitions(&self, before: State, after: State) -> i64 {
        self.count_pairs(|pair| pair.map(|ending| ending.state().max(self.best)) == [before, after])
    }

    /// The IRIs that count towards one measure on the first side, and towards another on the second.
    pub fn went(&self, before: Measure, after: Measure) -> i64 {
        self.count_pairs(|pair| pair[0].is(before) && pair[1].is(after))
    }

    fn count_pairs(&self, wanted: impl Fn(&[IriEnding; 2]) -> bool) -> i64 {
        self.pairs.iter().filter(|(pair, _)| wanted(pair)).map(|(_, iris)| iris).sum()
    }

    fn sum(&self, wanted: impl Fn(usize, u8) -> bool) -> Endings {
        let mut sum = Endings::default();
        self.endings.iter().filter(|(key, _)| wanted(key.0, key.1)).for_each(|(_, endings)| sum.add_all(endings));
        sum
    }

    /// The statuses and exception classes that occur on any side.
    pub fn statuses_and_classes(&self) -> Vec<Measure> {
        self.sum(|_, _| true).statuses_and_classes()
    }

    /// A side's rate.
    pub fn rate(&self, partition: Partition, measure: Measure, side: usize) -> Rate {
        self.sum(|of, partitions| of == side && partitions & partition as u8 != 0).rate(measure)
    }

    /// How a later side differs from the first; none if either has no IRIs in the partition.
    pub fn difference(&self, partition: Partition, measure: Measure, side: usize) -> Option<Difference> {
        let key = (partition, measure, side);
        if let Some(&(_, known)) = self.differences.lock().iter().find(|(asked, _)| *asked == key) {
            return known;
        }
        let difference = self.hosts.get(side.checked_sub(1)?)?.difference(partition, measure);
        self.differences.lock().push((key, difference));
        difference
    }
}
