//! Sets crawls side by side: their rates, the differences between them, and what became of each IRI.
//!
//! IRIs on one host tend to fail together, so an interval treats hosts, not IRIs, as the units that
//! were drawn. Its variance is the usual linearised one for a difference of two ratios, which is as
//! right for sides that share their hosts as for sides that share none.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::hosts::MEMORY;
use super::{Rate, Snapshot, State};
use crate::failure::Failure;
use crate::io::spill::{self, Bucket, Spill};

/// The parts of a side that are compared. An IRI counts once in `all`, whatever its seed sets.
pub const SCOPES: [&str; 3] = ["all", "head", "tail"];

/// With fewer hosts than this, the normal approximation behind an interval does not hold.
pub const FEWEST_HOSTS: usize = 30;

static CLASSES: LazyLock<Vec<&str>> =
    LazyLock::new(|| Failure::iter().filter_map(Failure::exception_class).unique().collect());

/// A study, or one of its seed sets.
pub struct Side {
    /// What tables call it.
    pub label: String,
    /// The study.
    pub study: Snapshot,
    /// The seed set; none for all of them.
    pub set: Option<String>,
}

/// Something that an IRI can count towards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    /// Every seed IRI.
    Total,
    /// Being in this state or a better one.
    Reached(State),
    /// A 200 with a body.
    Body,
    /// Being stopped by a rule of the crawler.
    Skipped,
    /// This final status.
    Status(u16),
    /// This exception class.
    Class(&'static str),
}

/// A side's rate less the first side's, in percentage points.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    /// The difference itself.
    pub points: f64,
    /// Its 95% interval; none with too few hosts.
    pub interval: Option<(f64, f64)>,
}

/// A host whose IRIs, among those that the first two sides share, gave a 200 on one side only.
#[derive(Clone, Debug)]
pub struct Change {
    /// The host.
    pub host: String,
    /// Its shared IRIs.
    pub iris: i64,
    /// How many gave a 200 on the first side, and on the second.
    pub ok: [i64; 2],
}

/// Sums over hosts, from which a difference's variance follows without a second pass.
/// With `k` a host's count and `m` its total, `with_side[i]` holds Σk·kᵢ, then Σk·mᵢ, for side `i`.
#[derive(Clone, Default)]
struct Sums {
    count: i64,
    hosts: usize,
    with_side: Vec<[i128; 2]>,
}

/// Everything that is known about the sides together.
#[derive(Default)]
pub struct Comparison {
    /// By scope, measure and side.
    sums: hashbrown::HashMap<(usize, Measure, usize), Sums>,
    /// Shared IRIs by their state on the first side and on the second.
    pub transitions: BTreeMap<(State, State), i64>,
    /// The hosts that died or came back, largest first.
    pub changes: Vec<Change>,
}

/// One row of `requests`, as it is spilled under its host's hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    iri: u64,
    side: u8,
    scope: u8,
    state: State,
    body: bool,
    /// The status, or else one more than the position of the exception class.
    detail: u16,
}

impl Row {
    fn bytes(self) -> u128 {
        let [low, high] = self.detail.to_le_bytes();
        let rest = u64::from_le_bytes([0, self.side, self.scope, self.state as u8, self.body.into(), low, high, 0]);
        u128::from(self.iri) << 64 | u128::from(rest)
    }

    /// None for a host's name, which never starts with a zero byte.
    fn read(record: &[u8]) -> Option<Self> {
        let &[0, side, scope, state, body, low, high, _, ref iri @ ..] = record else { return None };
        let (iri, state) = (u64::from_le_bytes(iri.try_into().ok()?), State::from_repr(state)?);
        Some(Self { iri, side, scope, state, body: body == 1, detail: u16::from_le_bytes([low, high]) })
    }

    fn measures(self) -> impl Iterator<Item = Measure> {
        let reached = [State::Cdiri, State::Rdf, State::Ok, State::OtherStatus]
            .into_iter()
            .filter(move |step| self.state <= *step);
        let detail = match self.state {
            State::Failed | State::Skipped => {
                self.detail.checked_sub(1).map(|index| Measure::Class(CLASSES[usize::from(index)]))
            }
            _ => Some(Measure::Status(self.detail)),
        };
        let others = [
            Some(Measure::Total),
            detail,
            self.body.then_some(Measure::Body),
            (self.state == State::Skipped).then_some(Measure::Skipped),
        ];
        reached.map(Measure::Reached).chain(others.into_iter().flatten())
    }
}

impl Comparison {
    /// Compares the seed IRIs of two or more sides.
    pub fn new(sides: &[Side]) -> Result<Self> {
        let spill = Spill::new(&std::env::temp_dir(), MEMORY);
        for (index, side) in sides.iter().enumerate() {
            side.spill(index.try_into().context("at most 256 sides can be compared")?, &spill)?;
        }
        sides[0].study.parts("domains")?.scan(&["host"], &|rows, columns| {
            let mut writer = spill.writer();
            (0..rows)
                .filter_map(|row| columns[0].text(row))
                .try_for_each(|host| writer.push(spill::hash(host.as_bytes()), host.as_bytes()))
        })?;
        // Where one side has no bodies, a 200 is the best state that both can tell.
        let best = if sides[..2].iter().any(|side| side.study.unknown.bodies) { State::Ok } else { State::Cdiri };
        let shares =
            spill.finish()?.par_visit(Self::default, |share, bucket| share.add_bucket(&bucket, sides.len(), best))?;
        let mut whole = shares.into_iter().reduce(Self::merged).unwrap_or_default();
        whole.changes.sort_unstable_by(|a, b| b.iris.cmp(&a.iris).then_with(|| a.host.cmp(&b.host)));
        Ok(whole)
    }

    fn add_bucket(&mut self, bucket: &Bucket, sides: usize, best: State) -> Result<()> {
        let (mut rows, mut names) = (Vec::new(), hashbrown::HashMap::new());
        bucket.scan(|host, record| {
            match Row::read(record) {
                Some(row) => rows.push((host, row)),
                None => drop(names.insert(host, String::from_utf8_lossy(record).into_owned())),
            }
            Ok(())
        })?;
        rows.sort_unstable();
        rows.dedup_by_key(|(host, row)| (*host, row.iri, row.side, row.scope));
        for host in rows.chunk_by(|a, b| a.0 == b.0) {
            let rows = || host.iter().map(|(_, row)| *row);
            let distinct = || rows().dedup_by(|a, b| (a.iri, a.side) == (b.iri, b.side));
            self.add_host(distinct().map(|row| (0, row)).chain(rows().map(|row| (row.scope.into(), row))), sides);
            let (mut iris, mut ok, mut asked) = (0, [0; 2], [false; 2]);
            for (before, after) in distinct().tuple_windows().filter(|(a, b)| a.iri == b.iri && b.side == 1) {
                *self.transitions.entry((before.state.max(best), after.state.max(best))).or_default() += 1;
                iris += 1;
                for (side, row) in [before, after].into_iter().enumerate() {
                    ok[side] += i64::from(row.state <= State::Ok);
                    asked[side] |= row.state != State::Skipped;
                }
            }
            if (ok[0] == 0) != (ok[1] == 0) && asked == [true; 2] {
                self.changes.push(Change { host: names.remove(&host[0].0).unwrap_or_default(), iris, ok });
            }
        }
        Ok(())
    }

    fn add_host(&mut self, rows: impl Iterator<Item = (usize, Row)>, sides: usize) {
        let mut counts = hashbrown::HashMap::<_, i64>::new();
        for (scope, row) in rows {
            row.measures().for_each(|measure| *counts.entry((scope, measure, usize::from(row.side))).or_default() += 1);
        }
        for (&(scope, measure, side), &count) in &counts {
            let sums = self.sums.entry((scope, measure, side)).or_default();
            sums.count += count;
            sums.hosts += 1;
            sums.with_side.resize(sides, [0; 2]);
            for (other, products) in sums.with_side.iter_mut().enumerate() {
                for (product, measure) in products.iter_mut().zip([measure, Measure::Total]) {
                    *product +=
                        i128::from(count) * i128::from(counts.get(&(scope, measure, other)).copied().unwrap_or(0));
                }
            }
        }
    }

    fn merged(mut self, other: Self) -> Self {
        for (key, theirs) in other.sums {
            let ours = self.sums.entry(key).or_default();
            ours.count += theirs.count;
            ours.hosts += theirs.hosts;
            ours.with_side.resize(theirs.with_side.len(), [0; 2]);
            ours.with_side
                .as_flattened_mut()
                .iter_mut()
                .zip(theirs.with_side.as_flattened())
                .for_each(|(ours, theirs)| *ours += theirs);
        }
        other.transitions.into_iter().for_each(|(states, count)| *self.transitions.entry(states).or_default() += count);
        self.changes.extend(other.changes);
        self
    }

    /// Every measure that some IRI counts towards, in order.
    pub fn measures(&self) -> impl Iterator<Item = Measure> {
        self.sums.keys().map(|key| key.1).sorted().dedup()
    }

    /// A side's rate within one of [`SCOPES`].
    pub fn rate(&self, scope: usize, measure: Measure, side: usize) -> Rate {
        let count = |measure| self.sums.get(&(scope, measure, side)).map_or(0, |sums| sums.count);
        Rate { count: count(measure), total: count(Measure::Total) }
    }

    /// How many of a side's IRIs are in a state.
    pub fn count_in(&self, state: State, side: usize) -> i64 {
        let count = |measure| self.rate(0, measure, side).count;
        let up_to = |state| match state {
            State::Skipped => count(Measure::Total),
            State::Failed => count(Measure::Total) - count(Measure::Skipped),
            _ => count(Measure::Reached(state)),
        };
        up_to(state) - (state as u8).checked_sub(1).and_then(State::from_repr).map_or(0, up_to)
    }

    /// How a side differs from the first; none if either has no IRIs in the scope.
    pub fn difference(&self, scope: usize, measure: Measure, side: usize) -> Option<Difference> {
        let (rate, sums) =
            (|side| self.rate(scope, measure, side), |measure, side| self.sums.get(&(scope, measure, side)));
        let points = rate(side).percent()? - rate(0).percent()?;
        let product =
            |measure, a, b: usize, with: usize| sums(measure, a).map_or(0.0, |sums| sums.with_side[b][with] as f64);
        // Σ (kₐ − pₐ·mₐ)(k_b − p_b·m_b), over the product of the two totals.
        let covariance = |a: usize, b: usize| {
            let [(p_a, total_a), (p_b, total_b)] =
                [a, b].map(rate).map(|rate| (rate.count as f64 / rate.total as f64, rate.total as f64));
            let sum = product(measure, a, b, 0) - p_b * product(measure, a, b, 1) - p_a * product(measure, b, a, 1)
                + p_a * p_b * product(Measure::Total, a, b, 0);
            sum / total_a / total_b
        };
        let hosts = sums(Measure::Total, 0)?.hosts.min(sums(Measure::Total, side)?.hosts);
        let variance = (covariance(0, 0) + covariance(side, side) - 2.0 * covariance(0, side)).max(0.0);
        // A few large hosts carry as little evidence as this many of equal size (Kish's effective number).
        let effective = |side| (rate(side).total as f64).powi(2) / product(Measure::Total, side, side, 0);
        let freedom = effective(0).min(effective(side)) - 1.0;
        // Half a host that changed either way is added (after Agresti and Min), or else large hosts that
        // happen not to differ would make the interval too narrow.
        let variance = variance * (1.0 + 1.0 / freedom) + (freedom + 1.0).powi(-2);
        let margin = 100.0 * student(freedom) * variance.sqrt();
        let sound = hosts >= FEWEST_HOSTS && freedom >= 3.0;
        let interval = sound.then(|| ((points - margin).max(-100.0), (points + margin).min(100.0)));
        Some(Difference { points, interval })
    }
}

/// The 97.5th percentile of Student's t, by its Cornish–Fisher expansion: within 0.2% from three degrees of freedom.
fn student(freedom: f64) -> f64 {
    [1.5895, 2.5558, 2.8225, 2.3723, 1.96].into_iter().fold(0.0, |sum, term| sum / freedom + term)
}

impl Side {
    fn spill(&self, side: u8, spill: &Spill) -> Result<()> {
        let more = ["seed_set", "seed_partition", "host", "iri", "body_bytes", "exception_class"];
        self.study.parts("requests")?.scan(&[&State::COLUMNS[..], &more].concat(), &|rows, columns| {
            let [_, status, _, _, _, set, partition, host, iri, body, class] = columns else {
                unreachable!("as named")
            };
            let mut writer = spill.writer();
            for row in (0..rows).filter(|&row| self.set.is_none() || self.set.as_deref() == set.text(row)) {
                let Some(state) = State::of_seed(columns, row) else { continue };
                let class = || {
                    CLASSES.iter().position(|known| Some(*known) == class.text(row)).map_or(0, |index| index as i64 + 1)
                };
                let spilled = Row {
                    iri: spill::hash(iri.text(row).unwrap_or_default().as_bytes()),
                    side,
                    scope: if partition.text(row) == Some("head") { 1 } else { 2 },
                    state,
                    body: state <= State::Ok && body.integer(row) > Some(0),
                    detail: status.integer(row).unwrap_or_else(class).try_into()?,
                };
                writer
                    .push(spill::hash(host.text(row).unwrap_or_default().as_bytes()), &spilled.bytes().to_le_bytes())?;
            }
            Ok(())
        })
    }
}
