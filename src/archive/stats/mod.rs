//! Stability, reliability and category of each URI, from listings of any size.
//!
//! Captures are sorted by key within a memory budget. A first pass over them files the mementos of
//! redirect targets, if there are any, and a second measures each URI.

mod index;
mod overview;
mod query;
mod rows;
mod runs;
mod targets;
mod timeline;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::listing::Capture;
use super::{Archive, surt};
use crate::io::output::Staged;
use crate::io::progress::Monitor;
use crate::io::spill::Sorter;
use crate::iri::Iri;
use crate::study::part_path;
use crate::study::table::{self, Row, Writer};
use overview::Overview;
use rows::{Pair, Uri};
use runs::{Batch, Batches, KeyHash, RunWriter, Targeted};
use targets::Targets;
use timeline::Timeline;

/// Gathers captures, and then measures them.
pub struct Collector {
    folder: PathBuf,
    memory: u64,
    sorter: Sorter,
    targeted: Targeted,
    /// The IRIs to measure, by key; all if there are none.
    wanted: HashMap<Vec<u8>, Iri>,
    absent: HashSet<KeyHash>,
}

/// The tables that were written, and a summary of them.
pub struct Stats {
    folder: PathBuf,
    overview: Overview,
}

impl Collector {
    /// Measures `iris`, or with none all that is read. Tables and temporary data go into `folder`.
    pub fn new(iris: &[Iri], folder: &Path, memory: u64) -> Result<Self> {
        let (sorter, targeted) = (Sorter::new(folder, memory / 2), Targeted::new((memory / 32).min(16 << 20)));
        let mut wanted = HashMap::default();
        for iri in iris {
            let key = surt::key_of(iri);
            RunWriter::new(sorter.writer(), &targeted, 0, 0).push_key(&key)?;
            wanted.insert(key.into_bytes(), iri.clone());
        }
        Ok(Self { folder: folder.into(), memory, sorter, targeted, wanted, absent: HashSet::default() })
    }

    /// Reads CDX and CDXJ indexes and TimeMaps.
    pub fn read(&mut self, files: &[PathBuf]) -> Result<()> {
        crate::io::input::check(files)?;
        let progress =
            Arc::new(Monitor::stderr().bytes("reading", crate::io::input::size(files.iter().map(PathBuf::as_path))));
        for (number, path) in files.iter().enumerate() {
            let meter = progress.clone();
            for warning in index::read(path, number, Arc::new(move |bytes| meter.add(bytes)), self)? {
                Monitor::stderr().note(format_args!("warning: {warning}"));
            }
        }
        Ok(())
    }

    /// Asks a running archive about the IRIs, and replays at most `max_replays` mementos that its listings leave open.
    pub fn ask(&mut self, archive: &mut Archive, max_replays: u64) -> Result<()> {
        let iris = itertools::sorted(&self.wanted).map(|(_, iri)| iri.clone()).collect();
        let listings = archive
            .block_on("nothing was written", async |archive| query::listings(archive, iris, max_replays).await)?;
        for (key, captures) in listings {
            if self.add(0, &captures)? == 0 {
                self.absent.insert(KeyHash::of(key));
            }
        }
        Ok(())
    }

    fn writer(&self, input: usize, line: u64) -> RunWriter<'_> {
        RunWriter::new(self.sorter.writer(), &self.targeted, input, line)
    }

    /// Adds a whole listing, and returns how many of its captures are of the web.
    fn add(&self, input: usize, captures: &[Capture]) -> Result<u64> {
        let mut runs = self.writer(input, 0);
        let added = captures.iter().map(|capture| runs.push(capture).map(u64::from)).sum::<Result<_>>()?;
        runs.flush().map(|()| added)
    }

    /// Writes the tables `uris` and `targets`, in order of key.
    pub fn measure(self) -> Result<Stats> {
        let Self { folder, memory, sorter, targeted, wanted, absent } = self;
        let mut batches = Batches::new(sorter.finish()?, memory);
        let filed = Sorter::new(&folder, memory / 4);
        let mut next: Box<dyn FnMut() -> Result<Option<Batch>> + Send> = if targeted.is_empty() {
            Box::new(move || batches.next_batch())
        } else {
            let mut spool = file_targets(batches, &targeted, &filed, &folder)?;
            Box::new(move || spool.next_batch())
        };
        let targets = Targets::build(filed.finish()?, absent, &folder)?;
        // With no captures at all, one empty batch gives the tables their files.
        let first = next()?.unwrap_or(Batch(Vec::new()));
        let progress = Monitor::stderr().items("measuring", "URIs", None);
        let overview = std::iter::once(Ok(first))
            .chain(std::iter::from_fn(|| next().transpose()))
            .enumerate()
            .par_bridge()
            .map(|(number, batch)| {
                measure_batch(&batch?, number, &wanted, &targets, &folder).inspect(|done| progress.add(done.uris()))
            })
            .try_reduce(Overview::default, |a, b| Ok(a.merge(b)))?;
        Ok(Stats { folder, overview })
    }
}

impl Stats {
    /// The files of the table with one row per URI.
    pub fn uris(&self) -> Result<Vec<PathBuf>> {
        table::files(&self.folder.join(Uri::LAYOUT.name))
    }

    /// The files of the table with one row per URI and redirect target.
    pub fn targets(&self) -> Result<Vec<PathBuf>> {
        table::files(&self.folder.join(Pair::LAYOUT.name))
    }

    /// Adds a page with tables and figures, and puts in place the staged folder that the tables were written to.
    pub fn publish(self, staged: Staged) -> Result<Self> {
        self.overview.page()?.write(&self.folder)?;
        Ok(Self { folder: staged.commit()?, ..self })
    }
}

/// Batches on disk, for the second pass.
struct Spool {
    file: File,
    lengths: std::vec::IntoIter<usize>,
}

impl Spool {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(length) = self.lengths.next() else { return Ok(None) };
        let mut bytes = vec![0; length];
        self.file.read_exact(&mut bytes).context("cannot read temporary data")?;
        Ok(Some(Batch(bytes)))
    }
}

/// Files the timelines that redirects point to, and returns the batches for another pass.
fn file_targets(mut batches: Batches, targeted: &Targeted, filed: &Sorter, folder: &Path) -> Result<Spool> {
    let cannot_write = || format!("cannot write to {}", folder.display());
    let (mut file, mut lengths) = (tempfile::tempfile_in(folder).with_context(cannot_write)?, Vec::new());
    let spooled = std::iter::from_fn(|| batches.next_batch().transpose()).map(|batch| -> Result<_> {
        let batch = batch?;
        file.write_all(&batch.0).with_context(cannot_write)?;
        lengths.push(batch.0.len());
        Ok(batch)
    });
    spooled.par_bridge().try_for_each(|batch| -> Result<()> {
        let batch = batch?;
        let (mut timeline, mut writer) = (Timeline::default(), filed.writer());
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
    batch: &Batch,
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
    let mut uri_table = Writer::<Uri>::create(&path(Uri::LAYOUT.name))?;
    let mut pair_table = Writer::<Pair>::create(&path(Pair::LAYOUT.name))?;
    let (mut timeline, mut reader, mut pairs) = (Timeline::default(), targets.reader(), Vec::new());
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
