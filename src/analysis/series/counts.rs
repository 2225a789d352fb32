//! Counts over the IRIs of a series, which arrive host by host.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use itertools::Itertools;

use super::history::{Fate, History};
use super::survival::{HostExits, LastAtRisk};
use crate::analysis::Rate;
use crate::analysis::interval::RotCounts;
use crate::verdict::Verdict;

/// A seed set's position among those of all studies; none for all IRIs, each once.
pub type SetNumber = Option<u16>;

/// A host that had a working IRI, and then had none.
pub struct DownHost {
    pub host: Box<str>,
    /// The studies in which that happened.
    pub went_down: Vec<u16>,
    /// The last study in which one of its IRIs worked.
    pub last_working: u16,
}

/// What is known of the hosts that are finished.
#[derive(Default)]
pub struct SeriesCounts {
    /// How many hosts have each of these counts, by study and seed set.
    pub rot: HashMap<(u16, SetNumber, RotCounts), i64>,
    pub fates: HashMap<(SetNumber, Fate), i64>,
    /// How many hosts have each list of exits.
    pub exits: HashMap<HostExits, i64>,
    /// By study: the IRIs whose content had changed, out of those that can be compared with an earlier one.
    pub changed: Vec<Rate>,
    /// The IRIs that were compared at all, by how often they changed.
    pub changes: BTreeMap<usize, i64>,
    pub down: Vec<DownHost>,
}

impl SeriesCounts {
    pub fn new(studies: usize) -> Self {
        Self { changed: vec![Rate::default(); studies], ..Self::default() }
    }

    pub fn merged(mut self, other: Self) -> Self {
        other.rot.into_iter().for_each(|(key, hosts)| *self.rot.entry(key).or_default() += hosts);
        other.fates.into_iter().for_each(|(key, iris)| *self.fates.entry(key).or_default() += iris);
        other.exits.into_iter().for_each(|(key, hosts)| *self.exits.entry(key).or_default() += hosts);
        other.changes.into_iter().for_each(|(key, iris)| *self.changes.entry(key).or_default() += iris);
        for (ours, theirs) in self.changed.iter_mut().zip(other.changed) {
            ours.count += theirs.count;
            ours.total += theirs.total;
        }
        self.down.extend(other.down);
        self
    }
}

/// Fills [`SeriesCounts`], and holds the counts of the host that is being read.
pub struct SeriesCounter {
    counts: SeriesCounts,
    host: String,
    /// For each of the host's seed sets, its counts in each study.
    rot: Vec<(SetNumber, Vec<RotCounts>)>,
    exits: BTreeMap<LastAtRisk, i64>,
    /// By study: the change in the number of the host's IRIs whose latest observation that counts is working.
    working_changes: Vec<i64>,
    /// By study: how many of those IRIs were skipped because the crawler gave the host up.
    given_up: Vec<i64>,
    last_working: Option<u16>,
}

impl SeriesCounter {
    pub fn new(studies: usize) -> Self {
        Self {
            counts: SeriesCounts::new(studies),
            host: String::new(),
            rot: Vec::new(),
            exits: BTreeMap::new(),
            working_changes: vec![0; studies],
            given_up: vec![0; studies],
            last_working: None,
        }
    }

    /// Takes an IRI. `rows` has the study, seed set and verdict of each of its rows.
    pub fn add(
        &mut self,
        host: &str,
        history: History,
        fate: Fate,
        rows: impl Iterator<Item = (u16, u16, Verdict)> + Clone,
    ) {
        if self.host != host {
            self.finish_host();
            self.host.push_str(host);
        }
        let in_sets = rows.clone().map(|(study, set, verdict)| (study, Some(set), verdict));
        for (study, set, verdict) in history.0.iter().map(|seen| (seen.study, None, seen.verdict)).chain(in_sets) {
            let position = self.rot.iter().position(|known| known.0 == set).unwrap_or_else(|| {
                self.rot.push((set, vec![RotCounts::default(); self.working_changes.len()]));
                self.rot.len() - 1
            });
            self.rot[position].1[usize::from(study)].add(verdict);
        }
        for set in rows.map(|row| Some(row.1)).dedup().unique().chain([None]) {
            *self.counts.fates.entry((set, fate)).or_default() += 1;
        }
        if let Some(exit) = history.exit(fate) {
            *self.exits.entry(exit).or_default() += 1;
        }
        let mut changes = None;
        for (study, changed) in history.revisits() {
            let rate = &mut self.counts.changed[usize::from(study)];
            rate.count += i64::from(changed);
            rate.total += 1;
            *changes.get_or_insert(0) += usize::from(changed);
        }
        if let Some(changes) = changes {
            *self.counts.changes.entry(changes).or_default() += 1;
        }
        // An IRI keeps its state through studies that lack it or tell nothing, so these take no host down.
        let mut was_working = false;
        for seen in history.0 {
            let is_working = seen.verdict.is_working() || was_working && !seen.verdict.is_rotten();
            self.working_changes[usize::from(seen.study)] += i64::from(is_working) - i64::from(was_working);
            self.given_up[usize::from(seen.study)] += i64::from(was_working && seen.is_given_up);
            was_working = is_working;
        }
        self.last_working = self.last_working.max(history.last_working());
    }

    /// The studies in which the host went down: some IRI is rotten, and every one that had worked is rotten too or
    /// was skipped when the crawler gave the host up.
    fn went_down(&self) -> Vec<u16> {
        let Some((_, studies)) = self.rot.iter().find(|(set, _)| set.is_none()) else { return Vec::new() };
        let mut went_down = Vec::new();
        let mut last_seen_working = 0;
        let mut is_up = false;
        for (study, counts) in studies.iter().enumerate() {
            last_seen_working += self.working_changes[study];
            is_up |= counts.working > 0;
            if is_up && counts.rotten > 0 && last_seen_working == self.given_up[study] {
                went_down.push(study as u16);
                is_up = false;
            }
        }
        went_down
    }

    fn finish_host(&mut self) {
        let went_down = self.went_down();
        self.working_changes.fill(0);
        self.given_up.fill(0);
        for (set, studies) in self.rot.drain(..) {
            for (study, counts) in (0..=u16::MAX).zip(studies).filter(|(_, counts)| counts.total > 0) {
                *self.counts.rot.entry((study, set, counts)).or_default() += 1;
            }
        }
        if !self.exits.is_empty() {
            *self.counts.exits.entry(std::mem::take(&mut self.exits).into_iter().collect()).or_default() += 1;
        }
        if let Some(last_working) = self.last_working.take().filter(|_| !went_down.is_empty()) {
            self.counts.down.push(DownHost { host: self.host.as_str().into(), went_down, last_working });
        }
        self.host.clear();
    }

    pub fn finish(mut self) -> SeriesCounts {
        self.finish_host();
        self.counts
    }
}
