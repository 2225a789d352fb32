//! Measures captures that are sorted by key.
//!
//! A first pass files the mementos of redirect targets, if there are any, and a second measures each URI.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;

use super::collector::Collector;
use super::overview::Overview;
use super::rows::{self, TargetRow, UriRow};
use super::runs::{GroupBatch, GroupBatches, TargetFilter};
use super::targets::{self, Targets};
use super::timeline::{KeyHash, UriTimeline};
use crate::io::progress::Monitor;
use crate::io::spill::Sorter;
use crate::iri::Iri;
use crate::study::part_path;
use crate::study::table::{Row, Writer};

/// Writes the tables `uris` and `targets` into `folder`, in order of key.
pub fn write_tables(collector: Collector, folder: &Path, memory: u64, monitor: &Monitor) -> Result<Overview> {
    let Collector { sorter, targeted, wanted, absent } = collector;
    let mut batches = GroupBatches::new(sorter.finish()?, memory);
    let filed = Sorter::new(folder, memory / 4);
    let mut next: Box<dyn FnMut() -> Result<Option<GroupBatch>> + Send> = if targeted.is_empty() {
        Box::new(move || batches.next_batch())
    } else {
        let mut spool = file_targets(batches, &targeted, &filed, folder)?;
        Box::new(move || spool.next_batch())
    };
    let targets = Targets::build(filed.finish()?, absent, folder)?;
    // With no captures at all, one empty batch gives the tables their files.
    let first = next()?.unwrap_or(GroupBatch(Vec::new()));
    let progress = monitor.items("measuring", "URIs", None);
    std::iter::once(Ok(first))
        .chain(std::iter::from_fn(|| next().transpose()))
        .enumerate()
        .par_bridge()
        .map(|(number, batch)| {
            measure_batch(&batch?, number, &wanted, &targets, folder).inspect(|done| progress.add(done.uris()))
        })
        .try_reduce(Overview::default, |a, b| Ok(a.merge(b)))
}

/// Batches on disk, for the second pass.
struct Spool {
    file: File,
    lengths: std::vec::IntoIter<usize>,
}

impl Spool {
    fn next_batch(&mut self) -> Result<Option<GroupBatch>> {
        let Some(length) = self.lengths.next() else { return Ok(None) };
        let mut bytes = vec![0; length];
        self.file.read_exact(&mut bytes).context("cannot read temporary data")?;
        Ok(Some(GroupBatch(bytes)))
    }
}

/// Files the timelines that redirects point to, and returns the batches for another pass.
fn file_targets(mut batches: GroupBatches, targeted: &TargetFilter, filed: &Sorter, folder: &Path) -> Result<Spool> {
    let cannot_write = || format!("cannot write to {}", folder.display());
    let mut file = tempfile::tempfile_in(folder).with_context(cannot_write)?;
    let mut lengths = Vec::new();
    let spooled = std::iter::from_fn(|| batches.next_batch().transpose()).map(|batch| -> Result<_> {
        let batch = batch?;
        file.write_all(&batch.0).with_context(cannot_write)?;
        lengths.push(batch.0.len());
        Ok(batch)
    });
    spooled.par_bridge().try_for_each(|batch| -> Result<()> {
        let batch = batch?;
        let mut timeline = UriTimeline::default();
        let mut writer = filed.writer();
        for (key, captures) in batch.groups() {
            let key = KeyHash::of(key);
            if targeted.may_hold(key) {
                timeline.load(key, captures);
                targets::push(&timeline, &mut writer)?;
            }
        }
        Ok(())
    })?;
    file.rewind().with_context(cannot_write)?;
    Ok(Spool { file, lengths: lengths.into_iter() })
}

fn measure_batch(
    batch: &GroupBatch,
    number: usize,
    wanted: &HashMap<Vec<u8>, Iri>,
    targets: &Targets,
    folder: &Path,
) -> Result<Overview> {
    let mut overview = Overview::default();
    let is_wanted = |key: &[u8]| wanted.is_empty() || wanted.contains_key(key);
    let mut groups = batch.groups().filter(|(key, _)| is_wanted(key)).peekable();
    if number > 0 && groups.peek().is_none() {
        return Ok(overview);
    }
    let path = |table| part_path(folder, table, &format!("part-{number:07}"));
    let mut uri_table = Writer::<UriRow>::create(&path(UriRow::LAYOUT.name))?;
    let mut pair_table = Writer::<TargetRow>::create(&path(TargetRow::LAYOUT.name))?;
    let mut timeline = UriTimeline::default();
    let mut reader = targets.reader();
    let mut pairs = Vec::new();
    for (key, captures) in groups {
        timeline.load(KeyHash::of(key), captures);
        let mut row = rows::measure(&timeline, &mut reader, &mut pairs)?;
        if row.mementos == 0 {
            row.uri = wanted[key].as_str().into();
        }
        uri_table.push(&row)?;
        pairs.iter().try_for_each(|pair| pair_table.push(pair))?;
        overview.add(&row, &pairs, &timeline);
    }
    uri_table.finish()?;
    pair_table.finish()?;
    Ok(overview)
}
