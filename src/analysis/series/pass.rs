//! The one pass over the rows of all studies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::counts::{SeriesCounter, SeriesCounts, SetNumber};
use super::dated::DatedStudy;
use super::history::{Fate, History, Observation};
use super::history_file::HistoryWriter;
use super::outages::{self, Outage};
use super::survival::{self, SurvivalStep};
use crate::analysis::Rate;
use crate::analysis::distinct::MEMORY;
use crate::analysis::interval::RotEstimate;
use crate::analysis::steps::{GIVEN_UP_CLASS, VerdictCode, hash_of};
use crate::io::input::Share;
use crate::io::progress::{Monitor, Progress};
use crate::io::spill::{Buckets, Record, Spill, Tail, record};
use crate::iri;

/// `history` has one file for about this many rows of all studies, and at most [`MOST_FILES`].
const ROWS_PER_FILE: u64 = 1_000_000;
const MOST_FILES: u64 = 16;

/// The most IRIs that are remembered as already spilled with their text.
const MOST_REMEMBERED: u64 = 1 << 23;

record! {
    /// A row of `requests`, as it is spilled under its host's hash. Rows sort by IRI and then by study.
    #[derive(Clone, Copy)]
    struct StudyRow {
        iri: u64,
        study: u16,
        set: u16,
        verdict: VerdictCode,
        is_given_up: bool,
        digest: Option<u64>,
    }
}

/// Everything that is known about a series.
pub struct SeriesResults {
    /// The seed sets of all studies, in order of name.
    pub sets: Vec<String>,
    /// The Parquet files of `history`.
    pub history: Vec<PathBuf>,
    /// Each study's rows in `requests` at depth 0.
    pub finished: Vec<i64>,
    /// From the first study to the last in which a death could be confirmed.
    pub survival: Vec<SurvivalStep>,
    /// By study: the IRIs whose content had changed, out of those that can be compared with an earlier one.
    pub changed: Vec<Rate>,
    /// The IRIs whose content was compared at all, by how often it changed.
    pub changes: BTreeMap<usize, i64>,
    /// The hosts that went down together, the largest group first.
    pub outages: Vec<Outage>,
    /// The number of hosts that ever went down.
    pub hosts_down: i64,
    rot: HashMap<(u16, SetNumber), RotEstimate>,
    fates: HashMap<(SetNumber, Fate), i64>,
}

impl SeriesResults {
    /// Follows the seed IRIs through `studies`, which are in order of time. Files are written into `scratch`.
    pub fn new(studies: &[DatedStudy], strikes: usize, scratch: &Path, monitor: &Monitor) -> Result<Self> {
        let sets: Vec<Vec<String>> = studies.iter().map(|dated| dated.study.seed_sets()).try_collect()?;
        let sets = sets.into_iter().flatten().sorted().dedup().collect_vec();
        ensure!(studies.len().max(sets.len()) <= u16::MAX.into(), "a series has at most 65,535 studies and seed sets");
        let sizes: Vec<u64> = studies.iter().map(|dated| dated.study.count("requests")).try_collect()?;
        let rows: u64 = sizes.iter().sum();

        let spill = Spill::new(scratch, MEMORY);
        let progress = monitor.items("reading studies", "rows", Some(rows));
        let slots = (8 * sizes.iter().max().unwrap_or(&1)).clamp(1, MOST_REMEMBERED);
        let remembered = (0..slots).map(|_| AtomicU64::new(0)).collect_vec();
        let spill_one = |(index, dated)| spill_study(index, dated, &sets, &remembered, &spill, &progress);
        let finished: Vec<i64> = (0..=u16::MAX).zip(studies).map(spill_one).try_collect()?;
        drop((remembered, progress));

        let buckets = spill.finish()?;
        let progress = monitor.items("following IRIs", "rows", Some(finished.iter().sum::<i64>() as u64));
        let shares = Share::all(rows.div_ceil(ROWS_PER_FILE).clamp(1, MOST_FILES) as usize).collect_vec();
        let history =
            shares.iter().map(|share| scratch.join(format!("part-{:02}.parquet", share.index()))).collect_vec();
        let read = |(&share, path): (&Share, &PathBuf)| read_share(&buckets, share, path, studies, strikes, &progress);
        let start = || SeriesCounts::new(studies.len());
        let counts = shares.par_iter().zip(&history).map(read).try_reduce(start, |a, b| Ok(a.merged(b)))?;
        drop((buckets, progress));

        let rot = counts.rot.into_iter().map(|((study, set, counts), hosts)| ((study, set), (counts, hosts)));
        let rot = rot.into_group_map().into_iter().filter_map(|(key, hosts)| Some((key, RotEstimate::new(&hosts)?)));
        let confirmable = (studies.len() + 1).saturating_sub(strikes).max(1);
        Ok(Self {
            sets,
            history,
            finished,
            survival: survival::curve(&counts.exits.into_iter().collect_vec(), confirmable),
            changed: counts.changed,
            changes: counts.changes,
            outages: outages::find(studies, &counts.down)?,
            hosts_down: counts.down.len() as i64,
            rot: rot.collect(),
            fates: counts.fates,
        })
    }

    /// A study's rot in the seed set at a position of `sets`, or over all IRIs. None if it has no such IRIs.
    pub fn rot(&self, study: usize, set: Option<usize>) -> Option<RotEstimate> {
        self.rot.get(&(study as u16, set.map(|set| set as u16))).copied()
    }

    /// The IRIs with a fate, out of those in the seed set at a position of `sets`, or out of all.
    pub fn fate(&self, fate: Fate, set: Option<usize>) -> Rate {
        let count = |&fate: &Fate| self.fates.get(&(set.map(|set| set as u16), fate)).copied().unwrap_or(0);
        Rate { count: count(&fate), total: <Fate as strum::VariantArray>::VARIANTS.iter().map(count).sum() }
    }
}

/// Returns the study's number of rows at depth 0.
fn spill_study(
    study: u16,
    dated: &DatedStudy,
    sets: &[String],
    remembered: &[AtomicU64],
    spill: &Spill,
    progress: &Progress,
) -> Result<i64> {
    let finished = AtomicI64::new(0);
    dated.study.parts("requests")?.scan(
        &["depth", "seed_set", "host", "iri", "verdict", "exception_class", "digest"],
        &|rows, columns| {
            let [depth, set, host, iri, verdict, class, digest] = columns else {
                unreachable!("the columns are as named")
            };
            let verdicts = VerdictCode::of_rows(rows, verdict);
            let hashes = (0..rows).map(|row| hash_of(iri, row)).collect_vec();
            // A loop of its own lets the processor wait for many slots at once.
            let is_remembered =
                (0..rows).map(|row| depth.integer(row) == Some(0) && remember(remembered, hashes[row])).collect_vec();
            let mut writer = spill.writer();
            let mut seeds = 0;
            for row in (0..rows).filter(|&row| depth.integer(row) == Some(0)) {
                let set = sets.binary_search_by(|known| Some(known.as_str()).cmp(&set.text(row)));
                let spilled = StudyRow {
                    iri: hashes[row],
                    study,
                    set: set.ok().context("a seed set is missing from domains")? as u16,
                    verdict: verdicts[row],
                    is_given_up: class.text(row) == Some(GIVEN_UP_CLASS),
                    digest: digest.text(row).map(|_| hash_of(digest, row)),
                };
                let text = if is_remembered[row] { None } else { iri.text(row) };
                writer.add(hash_of(host, row), &(spilled, Tail(text.unwrap_or_default().as_bytes())))?;
                seeds += 1;
            }
            finished.fetch_add(seeds, Relaxed);
            progress.add(rows as u64);
            Ok(())
        },
    )?;
    Ok(finished.into_inner())
}

/// Notes that an IRI's text is being spilled, and returns whether it has been before. One row with the text is
/// enough, and an IRI that was forgotten only has its text spilled again.
#[inline]
fn remember(slots: &[AtomicU64], iri: u64) -> bool {
    let slot = &slots[iri as usize % slots.len()];
    let is_known = slot.load(Relaxed) == iri;
    if !is_known {
        slot.store(iri, Relaxed);
    }
    is_known
}

/// Reads a share of the hosts, and writes their IRIs' histories to `path`.
fn read_share(
    buckets: &Buckets,
    share: Share,
    path: &Path,
    studies: &[DatedStudy],
    strikes: usize,
    progress: &Progress,
) -> Result<SeriesCounts> {
    let cannot_write = || format!("cannot write {}", path.display());
    let mut file = HistoryWriter::create(path, studies).with_context(cannot_write)?;
    let mut counter = SeriesCounter::new(studies.len());
    let mut observations = Vec::new();
    let mut finish_iri = |text: &str, rows: &mut Vec<StudyRow>| {
        let observation = |row: &StudyRow| Observation {
            study: row.study,
            verdict: row.verdict.get(),
            is_given_up: row.is_given_up,
            digest: row.digest,
        };
        observations.clear();
        observations.extend(rows.iter().dedup_by(|a, b| a.study == b.study).map(observation));
        let history = History(&observations);
        let fate = history.fate(strikes);
        counter.add(iri::host(text), history, fate, rows.iter().map(|row| (row.study, row.set, row.verdict.get())));
        progress.add(rows.len() as u64);
        rows.clear();
        file.push(text, history, fate).with_context(cannot_write)
    };
    let mut text = String::new();
    let mut rows = Vec::<StudyRow>::new();
    buckets.visit(share, |bucket| {
        bucket.in_order(crate::io::output::parent(path), MEMORY / 4, |record| {
            let (row, tail) = <(StudyRow, Tail)>::read(record)?;
            if rows.last().is_some_and(|last| last.iri != row.iri) {
                finish_iri(&text, &mut rows)?;
            }
            if !tail.0.is_empty() {
                tail.text()?.clone_into(&mut text);
            }
            rows.push(row);
            Ok(())
        })
    })?;
    if !rows.is_empty() {
        finish_iri(&text, &mut rows)?;
    }
    file.finish().with_context(cannot_write)?;
    Ok(counter.finish())
}
