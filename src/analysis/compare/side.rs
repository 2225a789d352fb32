//! One side of a comparison, and how its rows are spilled.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use anyhow::Result;

use crate::analysis::groups::runs;
use crate::analysis::period::dated_name;
use crate::analysis::snapshot::Snapshot;
use crate::analysis::steps::{BatchEndings, IriEnding, IrisWithoutContext, hash_of};
use crate::io::progress::Progress;
use crate::io::spill::{Record, Spill};

/// A spilled record has at most this many IRIs, so that it fits a chunk of the spill.
const IRIS_PER_RECORD: usize = 256;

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

/// A row of one side's `requests`.
#[derive(Clone, Copy)]
pub(super) struct SideRow {
    /// The IRI's hash.
    pub iri: u64,
    pub side: u8,
    /// The bits of [`Partition`].
    pub partitions: u8,
    pub ending: IriEnding,
}

impl SideRow {
    /// Reads a record of [`Side::spill`].
    pub(super) fn read_all(mut record: &[u8], rows: &mut Vec<Self>) {
        let Some((side, partitions)) = Record::take(&mut record) else { return };
        while let Some((iri, ending)) = Record::take(&mut record) {
            rows.push(Self { iri, side, partitions, ending });
        }
    }
}

impl Side {
    /// Its label and its date, for a sentence.
    pub fn dated(&self) -> String {
        dated_name(&self.label, self.date.as_deref())
    }

    /// Spills neighbouring rows of one host as one record under the host's hash: the side and the partition, and
    /// then each IRI's hash and ending. Returns the study's number of rows at depth 0.
    pub(super) fn spill(&self, side: u8, spill: &Spill, progress: &Progress) -> Result<i64> {
        let contexts = IrisWithoutContext::read(self.study.parts("parses")?)?;
        let finished = AtomicI64::new(0);
        let mut names = [&IriEnding::COLUMNS[..], &["seed_partition", "host"]].concat();
        names.extend(self.set.as_ref().map(|_| "seed_set"));
        self.study.parts("requests")?.scan(&names, &|rows, columns| {
            let ([depths, .., iris], keys @ [partitions, hosts, sets @ ..]) =
                columns.split_at(IriEnding::COLUMNS.len())
            else {
                unreachable!("the columns are as named")
            };
            let endings = BatchEndings::new(rows, columns, &contexts);
            let mut writer = spill.writer();
            let mut record = Vec::new();
            let mut seeds = 0;
            for run in runs(rows, keys.iter().chain([depths])).filter(|run| depths.integer(run.start) == Some(0)) {
                seeds += run.len() as i64;
                if sets.iter().any(|sets| sets.text(run.start) != self.set.as_deref()) {
                    continue;
                }
                let is_head = partitions.text(run.start) == Some("head");
                let partition = if is_head { Partition::Head } else { Partition::Tail };
                for start in run.clone().step_by(IRIS_PER_RECORD) {
                    record.clear();
                    (side, partition as u8).put(&mut record);
                    for row in (start..run.end).take(IRIS_PER_RECORD) {
                        (hash_of(iris, row), endings.get(row)).put(&mut record);
                    }
                    writer.push(hash_of(hosts, start), &record)?;
                }
            }
            finished.fetch_add(seeds, Relaxed);
            progress.add(rows as u64);
            Ok(())
        })?;
        Ok(finished.into_inner())
    }
}
