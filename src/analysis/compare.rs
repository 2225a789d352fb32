//! Sets crawls side by side: their rates, the differences between them, and what became of each IRI.
//!
//! An interval takes hosts as its units (see [`super::interval`]). Most hosts are small and end alike, so
//! one pass counts the hosts of each kind, and every rate and interval follows from those counts.

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::distinct::MEMORY;
use super::interval::{self, Difference};
use super::record::Rate;
use super::snapshot::Snapshot;
use super::steps::{Ending, Endings, Measure, MissingContexts, State, hash_of};
use crate::io::progress::Progress;
use crate::io::spill::{Bucket, Record, Spill, record};
use crate::verdict::Verdict;

/// A part of a side. An IRI counts once in `All`, whatever its seed sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// The IRIs that are in some seed set's head.
    Head = 1,
    /// The IRIs that are in some seed set's tail.
    Tail = 2,
    /// Both.
    All = 3,
}

/// A study, or one of its seed sets.
pub struct Side {
    /// What tables call it.
    pub label: String,
    /// When its crawl began, if it records that.
    pub date: Option<String>,
    /// The study.
    pub study: Snapshot,
    /// The seed set; none for all of them.
    pub set: Option<String>,
}

/// A host whose IRIs, among those that the first two sides share, are all rotten on one side and not on the other.
#[derive(Clone, Debug)]
pub struct HostChange {
    /// The host.
    pub host: String,
    /// Its shared IRIs.
    pub iris: i64,
    /// How many work on the first side, and on the second. One of the two is zero.
    pub working: [i64; 2],
    /// The most frequent verdict on the side where all are rotten.
    pub verdict: Verdict,
}

record! {
    /// A row of `requests`, as it is spilled under its host's hash.
    #[derive(Clone, Copy)]
    struct SideRow {
        iri: u64,
        side: u8,
        /// The bits of [`Partition`].
        partitions: u8,
        ending: Ending,
    }
}

/// Some IRIs of one host and side that ended alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct EqualIris {
    side: u8,
    partitions: u8,
    ending: Ending,
    iris: u32,
}

/// Everything that is known about the sides together.
#[derive(Default)]
pub struct Comparison {
    /// For each side after the first: how many hosts have each list of IRIs on it and on the first.
    hosts: Vec<HashMap<Box<[EqualIris]>, i64>>,
    /// By side and by the bits of [`Partition`].
    endings: HashMap<(usize, u8), Endings>,
    /// The IRIs that the first two sides share, by their [`State`] on the first and on the second.
    pub transitions: [[i64; 6]; 6],
    /// The shared IRIs that work on the first side and are rotten on the second.
    pub rotted: i64,
    /// The shared IRIs that are rotten on the first side and work on the second.
    pub recovered: i64,
    /// The hosts that died or came back, largest first.
    pub changes: Vec<HostChange>,
    /// The same hosts by their hashes, before their names are looked up.
    unnamed: HashMap<u64, HostChange>,
    /// Each side's rows in `requests` at depth 0, of any seed set.
    pub finished: Vec<i64>,
}

impl Comparison {
    /// Compares the seed IRIs of two or more sides. With partial recrawls, only the IRIs that they all hold count.
    pub fn new(sides: &[Side], progress: &Progress) -> Result<Self> {
        ensure!((2..=256).contains(&sides.len()), "a comparison needs from 2 to 256 sides");
        let spill = Spill::new(&std::env::temp_dir(), MEMORY);
        let finished =
            (0..=u8::MAX).zip(sides).map(|(index, side)| side.spill(index, &spill, progress)).try_collect()?;
        let start = || Self { hosts: vec![HashMap::new(); sides.len() - 1], ..Self::default() };
        let shares = spill.finish()?.par_visit(start, |share, bucket| share.add_bucket(&bucket, sides))?;
        let mut whole = shares.into_iter().fold(Self { finished, ..start() }, Self::merged);
        for (pair, hosts) in whole.hosts.iter().enumerate() {
            for (iris, alike) in hosts {
                for equal in iris.iter().filter(|equal| pair == 0 || equal.side > 0) {
                    let endings = whole.endings.entry((equal.side.into(), equal.partitions)).or_default();
                    endings.add(equal.ending, i64::from(equal.iris) * alike);
                }
            }
        }
        whole.name_changes(&sides[0].study)?;
        Ok(whole)
    }

    fn add_bucket(&mut self, bucket: &Bucket, sides: &[Side]) -> Result<()> {
        let mut rows = Vec::new();
        bucket.scan(|host, record| SideRow::read(record).map(|row| rows.push((host, row))))?;
        rows.sort_unstable_by_key(|(host, row)| (*host, row.iri, row.side));
        rows.dedup_by(|(host, row), (kept_host, kept)| {
            let repeats = (*host, row.iri, row.side) == (*kept_host, kept.iri, kept.side);
            kept.partitions |= if repeats { row.partitions } else { 0 };
            repeats
        });
        let is_partial = |side: &Side| side.study.unknown.other_iris;
        let partial = sides.iter().filter(|side| is_partial(side)).count();
        // Where one side has no bodies, a 200 is the best state that both can tell.
        let best = if sides[..2].iter().any(|side| side.study.unknown.bodies) { State::Ok } else { State::Cdiri };
        let (mut equals, mut pair, mut shared) = (Vec::<EqualIris>::new(), Vec::new(), Vec::new());
        for host in rows.chunk_by(|a, b| a.0 == b.0) {
            equals.clear();
            shared.clear();
            for iri in host.chunk_by(|a, b| a.1.iri == b.1.iri) {
                if partial > 0
                    && iri.iter().filter(|(_, row)| is_partial(&sides[usize::from(row.side)])).count() < partial
                {
                    continue;
                }
                for &(_, SideRow { side, partitions, ending, .. }) in iri {
                    let new = EqualIris { side, partitions, ending, iris: 1 };
                    match equals.iter_mut().find(|equal| EqualIris { iris: 1, ..**equal } == new) {
                        Some(equal) => equal.iris += 1,
                        None => equals.push(new),
                    }
                }
                if let [(_, before), (_, after @ SideRow { side: 1, .. }), ..] = iri {
                    self.transitions[before.ending.state.max(best) as usize][after.ending.state.max(best) as usize] +=
                        1;
                    shared.push([before.ending.verdict.get(), after.ending.verdict.get()]);
                }
            }
            equals.sort_unstable_by_key(|equal| (equal.side, equal.partitions, equal.ending));
            for (side, hosts) in (1..=u8::MAX).zip(&mut self.hosts) {
                pair.clear();
                pair.extend(equals.iter().copied().filter(|equal| equal.side == 0 || equal.side == side));
                match hosts.get_mut(&pair[..]) {
                    Some(alike) => *alike += 1,
                    None => drop(hosts.insert(pair[..].into(), 1)),
                }
            }
            self.add_shared(host[0].0, &shared);
        }
        Ok(())
    }

    /// Takes the two verdicts of each IRI that the first two sides share on one host.
    fn add_shared(&mut self, host: u64, verdicts: &[[Verdict; 2]]) {
        let count = |wanted: &dyn Fn(&[Verdict; 2]) -> bool| verdicts.iter().filter(|&iri| wanted(iri)).count() as i64;
        let rotted = count(&|[before, after]| before.is_working() && after.is_rotten());
        let recovered = count(&|[before, after]| before.is_rotten() && after.is_working());
        self.rotted += rotted;
        self.recovered += recovered;
        for (side, changed, working) in [(1, rotted, [rotted, 0]), (0, recovered, [0, recovered])] {
            if changed > 0 && verdicts.iter().all(|iri| iri[side].is_rotten()) {
                let counts = verdicts.iter().map(|iri| iri[side]).counts().into_iter();
                let verdict = counts.max_by_key(|&(verdict, iris)| (iris, verdict as u8)).unwrap_or_default().0;
                let iris = verdicts.len() as i64;
                self.unnamed.insert(host, HostChange { host: String::new(), iris, working, verdict });
            }
        }
    }

    fn merged(mut self, other: Self) -> Self {
        for (ours, theirs) in self.hosts.iter_mut().zip(other.hosts) {
            theirs.into_iter().for_each(|(iris, alike)| *ours.entry(iris).or_default() += alike);
        }
        let transitions = self.transitions.as_flattened_mut().iter_mut().zip(other.transitions.as_flattened());
        transitions.for_each(|(ours, theirs)| *ours += theirs);
        self.rotted += other.rotted;
        self.recovered += other.recovered;
        self.unnamed.extend(other.unnamed);
        self
    }

    fn name_changes(&mut self, study: &Snapshot) -> Result<()> {
        let (unnamed, named) = (std::mem::take(&mut self.unnamed), Mutex::new(Vec::new()));
        study.parts("domains")?.scan(&["host"], &|rows, columns| {
            let change = |row| {
                let change = unnamed.get(&hash_of(&columns[0], row))?;
                Some(HostChange { host: columns[0].text(row)?.into(), ..change.clone() })
            };
            let changes = (0..rows).filter_map(change).collect_vec();
            named.lock().extend(changes);
            Ok(())
        })?;
        self.changes = named.into_inner();
        self.changes.sort_unstable_by(|a, b| b.iris.cmp(&a.iris).then_with(|| a.host.cmp(&b.host)));
        self.changes.dedup_by(|a, b| a.host == b.host);
        Ok(())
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
        let rates = |iris: &[EqualIris]| {
            let mut rates = [Rate::default(); 2];
            for equal in iris.iter().filter(|equal| equal.partitions & partition as u8 != 0) {
                let rate = &mut rates[usize::from(equal.side > 0)];
                rate.total += i64::from(equal.iris);
                rate.count += i64::from(equal.iris) * i64::from(equal.ending.is(measure));
            }
            rates
        };
        let hosts = self.hosts.get(side.checked_sub(1)?)?;
        interval::of_difference(&hosts.iter().map(|(iris, &alike)| (rates(iris), alike)).collect_vec())
    }
}

impl Side {
    /// Its label and its date, for a sentence.
    pub fn dated(&self) -> String {
        match &self.date {
            Some(date) if *date != self.label => format!("{} ({date})", self.label),
            _ => self.label.clone(),
        }
    }

    /// Returns the study's number of rows at depth 0.
    fn spill(&self, side: u8, spill: &Spill, progress: &Progress) -> Result<i64> {
        let (contexts, finished) = (MissingContexts::read(self.study.parts("parses")?)?, Mutex::new(0));
        let names = [&Ending::COLUMNS[..], &["seed_set", "seed_partition", "host"]].concat();
        self.study.parts("requests")?.scan(&names, &|rows, columns| {
            let [.., iri, set, partition, host] = columns else { unreachable!("the columns are as named") };
            let (mut writer, mut seeds) = (spill.writer(), 0);
            for row in 0..rows {
                let Some(ending) = Ending::of_seed(columns, row, &contexts) else { continue };
                seeds += 1;
                if self.set.is_none() || self.set.as_deref() == set.text(row) {
                    let partition = if partition.text(row) == Some("head") { Partition::Head } else { Partition::Tail };
                    let spilled = SideRow { iri: hash_of(iri, row), side, partitions: partition as u8, ending };
                    writer.add(hash_of(host, row), &spilled)?;
                }
            }
            *finished.lock() += seeds;
            progress.add(rows as u64);
            Ok(())
        })?;
        Ok(finished.into_inner())
    }
}
