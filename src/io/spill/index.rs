//! A map from numbers to bytes, for look-ups in more data than fits in memory.

use std::borrow::Cow;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::SpooledData;

use super::encoding::{put_length, split_record};
use super::sort::Sorter;

/// A look-up reads about this much, and memory holds one key for each such block.
const BLOCK_BYTES: usize = 2048;

/// Takes the entries of an [`Index`] from many threads.
pub struct IndexBuilder {
    entries: Sorter,
    folder: PathBuf,
    memory: u64,
}

impl IndexBuilder {
    /// Uses about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64) -> Self {
        Self { entries: Sorter::new(folder, memory / 2), folder: folder.into(), memory }
    }

    /// Adds an entry. Of the values with one key, the bytewise largest is found.
    pub fn put(&self, key: u128, value: &[u8]) -> Result<()> {
        self.entries.writer().push_parts(&[&key.to_be_bytes(), value])
    }

    /// Ends the writing.
    pub fn finish(self) -> Result<Index> {
        let cannot_write = || format!("cannot write temporary data in {}", self.folder.display());
        let mut sorted = self.entries.finish()?;
        let mut out =
            BufWriter::with_capacity(1 << 18, tempfile::spooled_tempfile_in(self.memory as usize / 4, &self.folder));
        let mut blocks = Vec::new();
        let mut length = 0;
        let mut prefix = Vec::new();
        while let Some(entry) = sorted.next_record()? {
            if blocks.last().is_none_or(|(_, start)| length - start >= BLOCK_BYTES) {
                blocks.extend(entry.first_chunk().map(|key| (*key, length)));
            }
            prefix.clear();
            put_length(&mut prefix, entry.len());
            out.write_all(&prefix).and_then(|()| out.write_all(entry)).with_context(cannot_write)?;
            length += prefix.len() + entry.len();
        }
        let entries = out.into_inner().map_err(|error| error.into_error()).with_context(cannot_write)?.into_inner();
        Ok(Index { entries, blocks, length })
    }
}

/// Values by key. Any thread may look one up.
pub struct Index {
    /// Each entry's length, key and value, in the order of the keys.
    entries: SpooledData,
    /// Each block's first key and offset.
    blocks: Vec<([u8; 16], usize)>,
    length: usize,
}

impl Index {
    /// The key for a text. It is wide enough that no two texts share one.
    pub fn key(text: &str) -> u128 {
        xxhash_rust::xxh3::xxh3_128(text.as_bytes())
    }

    /// The value of `key`, if it has one.
    pub fn get(&self, key: u128) -> Result<Option<Vec<u8>>> {
        let after = self.blocks.partition_point(|&(first, _)| u128::from_be_bytes(first) <= key);
        let Some(&(_, start)) = self.blocks[..after].last() else { return Ok(None) };
        let end = self.blocks.get(after).map_or(self.length, |&(_, end)| end);
        let block = match &self.entries {
            SpooledData::InMemory(bytes) => Cow::Borrowed(&bytes.get_ref()[start..end]),
            SpooledData::OnDisk(file) => {
                let mut block = vec![0; end - start];
                file.read_exact_at(&mut block, start as u64).context("cannot read temporary data")?;
                Cow::Owned(block)
            }
        };
        let entries = std::iter::successors(split_record(&block), |(_, rest)| split_record(rest));
        Ok(entries.filter_map(|(entry, _)| entry.strip_prefix(&key.to_be_bytes())).last().map(<[u8]>::to_vec))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_finds_its_largest_value_in_memory_and_on_disk() {
        for memory in [1 << 10, 1 << 20] {
            let folder = tempfile::tempdir().unwrap();
            let builder = IndexBuilder::new(folder.path(), memory);
            for number in 0..3000_u32 {
                builder.put(u128::from(number % 1000 * 2 + 1), &number.to_be_bytes()).unwrap();
            }
            let index = builder.finish().unwrap();
            for key in 0..=2000_u32 {
                let expected = (key % 2 == 1).then(|| (key / 2 + 2000).to_be_bytes().to_vec());
                assert_eq!(index.get(key.into()).unwrap(), expected);
            }
        }
    }
}
