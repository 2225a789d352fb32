//! Cuts text into chunks of whole records, for formats in which a record may span lines.

use std::io::Read;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::io::input::{Input, LINE_LIMIT};

const CHUNK_BYTES: usize = 512 << 10;

/// The rest of an input.
pub(super) struct RecordChunks {
    input: Input,
    /// The start of a record whose end has not been read.
    carry: Vec<u8>,
    /// Says what is wrong with a file in which a record passes the limit.
    advice: &'static str,
}

impl RecordChunks {
    pub(super) fn new(input: Input, advice: &'static str) -> Self {
        Self { input, carry: Vec::new(), advice }
    }

    /// Reads the next chunk into `buffer`, which is left empty at the end of the input.
    /// `last_end` gives the place at which the last whole record of some text ends, or 0.
    pub(super) fn next(&mut self, buffer: &mut Vec<u8>, mut last_end: impl FnMut(&[u8]) -> usize) -> Result<()> {
        buffer.clear();
        buffer.append(&mut self.carry);
        loop {
            // Doubling keeps the time linear when a long record is searched again and again.
            let wanted = CHUNK_BYTES.max(buffer.len());
            buffer.reserve(wanted);
            if self.input.by_ref().take(wanted as u64).read_to_end(buffer)? < wanted {
                return Ok(());
            }
            let end = last_end(buffer);
            if end > 0 {
                self.carry.extend_from_slice(&buffer[end..]);
                buffer.truncate(end);
                return Ok(());
            }
            let name = self.input.name();
            let megabytes = LINE_LIMIT / 1_000_000;
            ensure!(
                buffer.len() <= LINE_LIMIT,
                "{name} has a record of more than {megabytes} MB, which is the limit; {}",
                self.advice
            );
        }
    }
}

/// Lets each thread `cut` a chunk into a buffer of its own in turn, and then `work` on it beside the others.
/// It ends when `cut` leaves the buffer empty, or at the first error.
pub(super) fn par_chunks<T>(
    cut: impl FnMut(&mut Vec<u8>) -> Result<T> + Send,
    work: impl Fn(&[u8], T) -> Result<()> + Sync,
) -> Result<()> {
    let cut = Mutex::new(Some(cut));
    let thread = || -> Result<()> {
        let mut buffer = Vec::new();
        loop {
            let Some(place) = cut.lock().as_mut().map(|cut| cut(&mut buffer)).transpose()? else { return Ok(()) };
            if buffer.is_empty() {
                return Ok(());
            }
            work(&buffer, place)?;
        }
    };
    let threads = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
    threads.try_for_each(|_| thread().inspect_err(|_| *cut.lock() = None))
}
