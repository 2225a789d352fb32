//! Cuts an uncompressed file into blocks that all threads read at once.
//!
//! Under the lock a thread only finds where its block ends. It reads the block and counts its lines outside the lock.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;

use super::block::{BLOCK_BYTES, Block, BlockEnd, count_line_ends};
use super::open::{Meter, PlainFile, read_error};
use super::turns::Turns;

/// Nearly every block has an ending among this many of its last bytes.
const TAIL_BYTES: usize = 4 << 10;

pub(super) struct FileCutter {
    name: String,
    handle: File,
    meter: Meter,
    ending: BlockEnd,
    /// See [`Block::file`].
    file: usize,
    /// The next block's index, and the bytes that no thread has claimed.
    unclaimed: Mutex<(u64, Range<u64>)>,
    numbering: Turns,
    next_line: AtomicU64,
}

impl FileCutter {
    pub(super) fn new(name: String, plain: PlainFile, ending: BlockEnd, file: usize) -> Self {
        Self {
            name,
            handle: plain.handle,
            meter: plain.meter,
            ending,
            file,
            unclaimed: Mutex::new((0, plain.range)),
            numbering: Turns::default(),
            next_line: AtomicU64::new(1),
        }
    }

    /// Reads the next block into `buffer`. There is none at the end, or after an earlier block has failed.
    pub(super) fn cut<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Block<'a>>> {
        let mut unclaimed = self.unclaimed.lock();
        let (index, rest) = unclaimed.clone();
        if rest.is_empty() {
            return Ok(None);
        }
        let turn = self.numbering.take(index);
        let length = self.block_length(&rest, buffer);
        let next_start = if let Ok(Some(length)) = length { rest.start + length as u64 } else { rest.end };
        *unclaimed = (index + 1, next_start..rest.end);
        drop(unclaimed);

        let bytes = length.and_then(|length| length.map(|length| self.read(rest.start, length, buffer)).transpose());
        let line_ends = if let Ok(Some(bytes)) = bytes { count_line_ends(bytes) } else { 0 };
        if !turn.wait() {
            return Ok(None);
        }
        let first_line = self.next_line.fetch_add(line_ends, Relaxed);
        let bytes = bytes?.ok_or_else(|| self.ending.limit_error(&self.name, first_line))?;
        turn.pass_on();
        (self.meter)(bytes.len() as u64);
        Ok(Some(Block { bytes, file: self.file, index, offset: rest.start, first_line }))
    }

    /// The length of the block that starts `rest`; none if its first line is too long.
    fn block_length(&self, rest: &Range<u64>, buffer: &mut Vec<u8>) -> Result<Option<usize>> {
        let left = usize::try_from(rest.end - rest.start).unwrap_or(usize::MAX);
        if left <= BLOCK_BYTES {
            return Ok(Some(left));
        }
        let tail_start = BLOCK_BYTES - TAIL_BYTES;
        if let Some(end) = self.ending.after_last(self.read(rest.start + tail_start as u64, TAIL_BYTES, buffer)?) {
            return Ok(Some(tail_start + end));
        }
        let mut searched = 0;
        loop {
            let window = self.read(rest.start + searched as u64, BLOCK_BYTES.min(left - searched), buffer)?;
            if self.ending.is_too_far(searched, window) {
                return Ok(None);
            } else if searched + window.len() == left {
                return Ok(Some(left));
            } else if let Some(end) = self.ending.after_last(window) {
                return Ok(Some(searched + end));
            }
            searched += window.len() - self.ending.overlap();
        }
    }

    /// The buffer keeps its length, so that it is zeroed only once.
    fn read<'a>(&self, offset: u64, length: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        buffer.resize(buffer.len().max(length), 0);
        self.handle.read_exact_at(&mut buffer[..length], offset).map_err(|error| read_error(&self.name, error))?;
        Ok(&buffer[..length])
    }
}
