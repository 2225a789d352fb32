//! The mementos of redirect targets, in a sorted file that is searched by key and time.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::timeline::{Destination, KeyHash, UriTimeline};
use crate::formats::moment::Moment;
use crate::io::spill::{Record, SortWriter, Sorted, record, record_as};

/// A longer chain of redirects does not end in 200. Every loop is such a chain.
pub const LONGEST_CHAIN: usize = 50;

/// The size of every [`TargetMemento`].
const ENTRY_BYTES: usize = 33;
const BLOCK_ENTRIES: usize = 64;
const CACHED_BLOCKS: usize = 512;

record! {
    /// One memento of a target. All have one size, so that the file can be searched by position.
    #[derive(Clone, Copy)]
    struct TargetMemento {
        key: KeyHash,
        time: Moment,
        destination: Destination,
    }
}

record_as!('a, Destination, (u8, KeyHash, Moment), to_fields, from_fields);

fn to_fields(destination: &Destination) -> (u8, KeyHash, Moment) {
    let tag = match *destination {
        Destination::To(key, time) => return (0, key, time),
        Destination::Success => 1,
        Destination::Failure => 2,
        Destination::Unknown => 3,
    };
    (tag, KeyHash::default(), Moment::default())
}

fn from_fields((tag, key, time): (u8, KeyHash, Moment)) -> Option<Destination> {
    let all = [Destination::To(key, time), Destination::Success, Destination::Failure, Destination::Unknown];
    all.get(usize::from(tag)).copied()
}

/// The key and time with which a [`TargetMemento`] starts.
fn place(mut entry: &[u8]) -> (KeyHash, Moment) {
    Record::take(&mut entry).unwrap_or_default()
}

/// Adds a timeline to the records from which [`Targets`] is built.
pub fn push(timeline: &UriTimeline, sorter: &mut SortWriter) -> Result<()> {
    let mut last: Option<(Moment, Destination)> = None;
    for (memento, destination) in timeline.mementos.iter().zip(timeline.destinations()) {
        // Of several mementos in one second, the first is the nearest. The rest are only counted.
        let (time, destination) = last.filter(|last| last.0 == memento.time).unwrap_or((memento.time, destination));
        sorter.add(&TargetMemento { key: timeline.key, time, destination })?;
        last = Some((time, destination));
    }
    Ok(())
}

/// The file, and the first key and time of each of its blocks.
pub struct Targets {
    file: File,
    entries: usize,
    starts: Vec<(KeyHash, Moment)>,
    /// Keys that are known to have no mementos. Of any other that is missing, nothing is known.
    absent: HashSet<KeyHash>,
}

impl Targets {
    /// Writes the records to a nameless file in `folder`.
    pub fn build(mut sorted: Sorted, absent: HashSet<KeyHash>, folder: &Path) -> Result<Self> {
        let write = || -> Result<_> {
            let mut file = BufWriter::with_capacity(1 << 18, tempfile::tempfile_in(folder)?);
            let mut entries = 0;
            let mut starts = Vec::new();
            while let Some(record) = sorted.next_record()? {
                if entries % BLOCK_ENTRIES == 0 {
                    starts.push(place(record));
                }
                file.write_all(record)?;
                entries += 1;
            }
            Ok(Self { file: file.into_inner()?, entries, starts, absent })
        };
        write().with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// A reader for one thread.
    pub fn reader(&self) -> TargetReader<'_> {
        TargetReader { targets: self, blocks: vec![(usize::MAX, Vec::new()); CACHED_BLOCKS] }
    }
}

/// A target's mementos, beside a span of time.
pub struct Coverage {
    pub mementos: usize,
    /// The first and last of them.
    pub span: Option<(Moment, Moment)>,
    /// How many lie outside the given span.
    pub outside: usize,
}

/// Searches [`Targets`], and keeps the blocks that it read last.
pub struct TargetReader<'a> {
    targets: &'a Targets,
    blocks: Vec<(usize, Vec<[u8; ENTRY_BYTES]>)>,
}

impl TargetReader<'_> {
    /// Follows redirects to their end, which is never [`Destination::To`].
    pub fn follow(&mut self, mut destination: Destination) -> Result<Destination> {
        let mut two_back = [None; 2];
        for step in 0..LONGEST_CHAIN {
            let Destination::To(key, time) = destination else { return Ok(destination) };
            // Most loops have two members, and need not be walked to the limit.
            if two_back[step % 2].replace(destination) == Some(destination) {
                break;
            }
            destination = match self.nearest(key, time)? {
                Some(entry) => entry.destination,
                None if self.targets.absent.contains(&key) => Destination::Failure,
                None => Destination::Unknown,
            };
        }
        Ok(if matches!(destination, Destination::To(..)) { Destination::Failure } else { destination })
    }

    /// Compares a key's mementos with the span from `first` to `last`; `None` if the input lacks the key.
    pub fn coverage(&mut self, key: KeyHash, (first, last): (Moment, Moment)) -> Result<Option<Coverage>> {
        let start = self.position(key, Moment(i64::MIN))?;
        let end = self.position(key, Moment(i64::MAX))?;
        if start == end {
            return Ok(self.targets.absent.contains(&key).then_some(Coverage { mementos: 0, span: None, outside: 0 }));
        }
        let inside = self.position(key, Moment(last.0 + 1))? - self.position(key, first)?;
        let span = (self.entry(start)?.time, self.entry(end - 1)?.time);
        Ok(Some(Coverage { mementos: end - start, span: Some(span), outside: end - start - inside }))
    }

    fn nearest(&mut self, key: KeyHash, time: Moment) -> Result<Option<TargetMemento>> {
        let after = self.position(key, time)?;
        let mut nearest: Option<TargetMemento> = None;
        for position in after.saturating_sub(1)..self.targets.entries.min(after + 1) {
            let entry = self.entry(position)?;
            let nearness = |entry: &TargetMemento| time.nearness(entry.time);
            if entry.key == key && nearest.is_none_or(|other| nearness(&entry) < nearness(&other)) {
                nearest = Some(entry);
            }
        }
        Ok(nearest)
    }

    /// The number of entries before this key and time.
    fn position(&mut self, key: KeyHash, time: Moment) -> Result<usize> {
        let Some(block) = self.targets.starts.partition_point(|&start| start < (key, time)).checked_sub(1) else {
            return Ok(0);
        };
        Ok(block * BLOCK_ENTRIES + self.block(block)?.partition_point(|entry| place(entry) < (key, time)))
    }

    fn entry(&mut self, position: usize) -> Result<TargetMemento> {
        TargetMemento::read(&self.block(position / BLOCK_ENTRIES)?[position % BLOCK_ENTRIES])
    }

    fn block(&mut self, block: usize) -> Result<&[[u8; ENTRY_BYTES]]> {
        let (held, entries) = &mut self.blocks[block % CACHED_BLOCKS];
        if *held != block {
            let start = block * BLOCK_ENTRIES;
            entries.resize(BLOCK_ENTRIES.min(self.targets.entries - start), [0; ENTRY_BYTES]);
            let read = self.targets.file.read_exact_at(entries.as_flattened_mut(), (start * ENTRY_BYTES) as u64);
            read.context("cannot read temporary data")?;
            *held = block;
        }
        Ok(entries)
    }
}
