//! Hosts that died or came back between the first two sides.

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use strum::IntoEnumIterator;

use crate::analysis::scan::Parts;
use crate::analysis::steps::{IriEnding, Measure, hash_of};
use crate::verdict::Verdict;

/// What became of a host. Only the IRIs that both sides have count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostFate {
    /// Some IRI was working, and all are now rotten.
    Died,
    /// Some IRI was working. Now all that were asked are rotten, and the crawler gave the host up before the rest.
    GivenUp,
    /// It was dead or given up, and now some IRI works.
    CameBack,
}

/// A host that works on one side only.
#[derive(Clone, Debug)]
pub struct HostChange {
    /// The host.
    pub host: String,
    /// What became of it.
    pub fate: HostFate,
    /// The IRIs that both sides have.
    pub iris: i64,
    /// How many work on the first side, and on the second. One of the two is zero.
    pub working: [i64; 2],
    /// The most frequent rotten verdict on the side where none works.
    pub verdict: Verdict,
}

impl HostChange {
    /// Takes the endings on both sides of a host's common IRIs, each pair with its number. The name is left empty.
    pub(super) fn of(pairs: &[([IriEnding; 2], i64)]) -> Option<Self> {
        let count = |side: usize, measure| -> i64 {
            pairs.iter().filter(|(endings, _)| endings[side].is(measure)).map(|(_, iris)| iris).sum()
        };
        let working = [0, 1].map(|side| count(side, Measure::Working));
        let down = match working {
            [0, 0] => return None,
            [_, 0] => 1,
            [0, _] => 0,
            _ => return None,
        };
        let iris = count(down, Measure::Total);
        let rotten = count(down, Measure::Rotten);
        if rotten == 0 || rotten + count(down, Measure::GIVEN_UP) < iris {
            return None;
        }
        let fate = match down {
            0 => HostFate::CameBack,
            _ if rotten == iris => HostFate::Died,
            _ => HostFate::GivenUp,
        };
        let verdicts = Verdict::iter().filter(|verdict| verdict.is_rotten());
        let verdict = verdicts.max_by_key(|&verdict| count(down, Measure::Verdict(verdict)))?;
        Some(Self { host: String::new(), fate, iris, working, verdict })
    }

    /// Looks up the names of changes that are listed by their hosts' hashes, and puts the largest first.
    pub(super) fn named(unnamed: &HashMap<u64, Self>, domains: &Parts) -> Result<Vec<Self>> {
        let named = Mutex::new(Vec::new());
        domains.scan(&["host"], &|rows, columns| {
            let change = |row| {
                let change = unnamed.get(&hash_of(&columns[0], row))?;
                Some(Self { host: columns[0].text(row)?.into(), ..*change })
            };
            let changes = (0..rows).filter_map(change).collect_vec();
            named.lock().extend(changes);
            Ok(())
        })?;
        let mut named = named.into_inner();
        named.par_sort_unstable_by(|a, b| b.iris.cmp(&a.iris).then_with(|| a.host.cmp(&b.host)));
        named.dedup_by(|a, b| a.host == b.host);
        Ok(named)
    }
}
