//! The mementos of redirect targets, in a sorted file that is searched by key and time.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::runs::KeyHash;
use super::timeline::{Lead, Timeline};
use crate::archive::Moment;
use crate::io::spill::{SortWriter, Sorted};

/// A longer chain of redirects does not end in 200. Every loop is such a chain.
pub const LONGEST_CHAIN: usize = 50;

const ENTRY_BYTES: usize = 32;
const BLOCK_ENTRIES: usize = 64;
const CACHED_BLOCKS: usize = 512;
/// Flipping the sign bit makes times sort as unsigned numbers.
const SIGN: u64 = 1 << 63;

/// One memento, as four big-endian words: key, time, and the two of its lead.
#[derive(Clone, Copy)]
struct Entry([u8; ENTRY_BYTES]);

impl Entry {
    fn new(key: KeyHash, time: Moment, lead: Lead) -> Self {
        let (target, then) = match lead {
            Lead::Success => (0, 0),
            Lead::Failure => (0, 1),
            Lead::Unknown => (0, 2),
            Lead::To(target, then) => (target.0, then.0 as u64 ^ SIGN),
        };
        let words = [key.0, time.0 as u64 ^ SIGN, target, then].map(u64::to_be_bytes);
        Self(words.as_flattened().try_into().expect("four words"))
    }

    fn word(&self, index: usize) -> u64 {
        u64::from_be_bytes(self.0.as_chunks().0[index])
    }

    fn place(&self) -> (KeyHash, Moment) {
        (KeyHash(self.word(0)), Moment((self.word(1) ^ SIGN) as i64))
    }

    fn lead(&self) -> Lead {
        match self.word(3) {
            0 => Lead::Success,
            1 => Lead::Failure,
            2 => Lead::Unknown,
            then => Lead::To(KeyHash(self.word(2)), Moment((then ^ SIGN) as i64)),
        }
    }
}

/// Adds a timeline to the records from which [`Targets`] is built.
pub fn push(timeline: &Timeline, sorter: &mut SortWriter) -> Result<()> {
    let mut last: Option<(Moment, Lead)> = None;
    for (memento, lead) in timeline.mementos.iter().zip(timeline.leads()) {
        // Of several mementos in one second, the first is the nearest. The rest are only counted.
        let (time, lead) = last.filter(|last| last.0 == memento.time).unwrap_or((memento.time, lead));
        sorter.push(&Entry::new(timeline.key, time, lead).0)?;
        last = Some((time, lead));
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
            let (mut entries, mut starts) = (0, Vec::new());
            while let Some(record) = sorted.next_record()? {
                if entries % BLOCK_ENTRIES == 0 {
                    starts.push(Entry(record.try_into()?).place());
                }
                file.write_all(record)?;
                entries += 1;
            }
            Ok(Self { file: file.into_inner()?, entries, starts, absent })
        };
        write().with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// A reader for one thread.
    pub fn reader(&self) -> Reader<'_> {
        Reader { targets: self, blocks: vec![(usize::MAX, Vec::new()); CACHED_BLOCKS] }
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
pub struct Reader<'a> {
    targets: &'a Targets,
    blocks: Vec<(usize, Vec<[u8; ENTRY_BYTES]>)>,
}

impl Reader<'_> {
    /// Follows a lead to its end, which is never [`Lead::To`].
    pub fn follow(&mut self, mut lead: Lead) -> Result<Lead> {
        let mut two_back = [None; 2];
        for step in 0..LONGEST_CHAIN {
            let Lead::To(key, time) = lead else { return Ok(lead) };
            // Most loops have two members, and need not be walked to the limit.
            if two_back[step % 2].replace(lead) == Some(lead) {
                break;
            }
            lead = match self.nearest(key, time)? {
                Some(entry) => entry.lead(),
                None if self.targets.absent.contains(&key) => Lead::Failure,
                None => Lead::Unknown,
            };
        }
        Ok(if matches!(lead, Lead::To(..)) { Lead::Failure } else { lead })
    }

    /// Compares a key's mementos with the span from `first` to `last`; `None` if the input lacks the key.
    pub fn coverage(&mut self, key: KeyHash, (first, last): (Moment, Moment)) -> Result<Option<Coverage>> {
        let (start, end) = (self.position(key, Moment(i64::MIN))?, self.position(key, Moment(i64::MAX))?);
        if start == end {
            return Ok(self.targets.absent.contains(&key).then_some(Coverage { mementos: 0, span: None, outside: 0 }));
        }
        let inside = self.position(key, Moment(last.0 + 1))? - self.position(key, first)?;
        let span = (self.entry(start)?.place().1, self.entry(end - 1)?.place().1);
        Ok(Some(Coverage { mementos: end - start, span: Some(span), outside: end - start - inside }))
    }

    fn nearest(&mut self, key: KeyHash, time: Moment) -> Result<Option<Entry>> {
        let after = self.position(key, time)?;
        let mut nearest: Option<Entry> = None;
        for position in after.saturating_sub(1)..self.targets.entries.min(after + 1) {
            let entry = self.entry(position)?;
            let nearness = |entry: &Entry| time.nearness(entry.place().1);
            if entry.place().0 == key && nearest.is_none_or(|other| nearness(&entry) < nearness(&other)) {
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
        Ok(block * BLOCK_ENTRIES + self.block(block)?.partition_point(|&entry| Entry(entry).place() < (key, time)))
    }

    fn entry(&mut self, position: usize) -> Result<Entry> {
        Ok(Entry(self.block(position / BLOCK_ENTRIES)?[position % BLOCK_ENTRIES]))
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
