//! What one IRI's verdicts over time amount to.

use itertools::Itertools;

use super::survival::LastAtRisk;
use crate::verdict::Verdict;

/// What became of an IRI over a series. Only working and rotten observations count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Fate {
    /// It always worked.
    Stable,
    /// It works now, but was rotten before.
    Flapping,
    /// It is rotten now, but not yet often enough in a row to be dead.
    Failing,
    /// Its last observations, as many as the strikes, are all rotten.
    Dead,
    /// It was never seen working or rotten.
    Unknown,
}

/// What one study saw of an IRI.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// The study's position in the series.
    pub study: u16,
    pub verdict: Verdict,
    /// Whether it was skipped because the crawler gave its host up.
    pub is_given_up: bool,
    /// A hash of its `digest`.
    pub digest: Option<u64>,
}

/// An IRI's observations, in the order of the studies that have it.
#[derive(Clone, Copy)]
pub struct History<'a>(pub &'a [Observation]);

impl<'a> History<'a> {
    /// The observations that are working or rotten.
    pub fn counted(self) -> impl DoubleEndedIterator<Item = &'a Observation> {
        self.0.iter().filter(|seen| seen.verdict.is_working() || seen.verdict.is_rotten())
    }

    /// The rotten observations after the last working one, latest first.
    fn final_rotten_run(self) -> impl Iterator<Item = &'a Observation> {
        self.counted().rev().take_while(|seen| seen.verdict.is_rotten())
    }

    pub fn fate(self, strikes: usize) -> Fate {
        match self.final_rotten_run().count() {
            run if run >= strikes => Fate::Dead,
            1.. => Fate::Failing,
            0 if self.counted().any(|seen| seen.verdict.is_rotten()) => Fate::Flapping,
            0 if self.counted().next().is_some() => Fate::Stable,
            0 => Fate::Unknown,
        }
    }

    /// The last study in which it worked.
    pub fn last_working(self) -> Option<u16> {
        self.0.iter().rfind(|seen| seen.verdict.is_working()).map(|seen| seen.study)
    }

    /// For each working observation with a digest but the first: its study, and whether the content had changed.
    pub fn revisits(self) -> impl Iterator<Item = (u16, bool)> {
        let readable = self.0.iter().filter(|seen| seen.verdict.is_working() && seen.digest.is_some());
        readable.tuple_windows().map(|(before, after)| (after.study, before.digest != after.digest))
    }

    /// How it leaves the survival curve; none unless it worked in the first study.
    pub fn exit(self, fate: Fate) -> Option<LastAtRisk> {
        self.0.first().filter(|seen| seen.study == 0 && seen.verdict.is_working())?;
        let died = fate == Fate::Dead;
        let last = if died { self.final_rotten_run().last() } else { self.counted().next_back() };
        Some(LastAtRisk { study: last?.study, died })
    }
}
