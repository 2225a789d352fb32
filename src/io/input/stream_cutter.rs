//! Cuts a compressed file or a pipe into blocks. Only one thread can read it at a time.

use std::io::{ErrorKind, Read};

use anyhow::Result;

use super::block::{BLOCK_BYTES, Block, count_line_ends};
use super::open::Input;

pub(super) struct StreamCutter {
    input: Input,
    /// The start of a line whose end has not been read.
    carry: Vec<u8>,
    next: Block<'static>,
}

impl StreamCutter {
    pub(super) fn new(input: Input, file: usize, offset: u64) -> Self {
        Self { input, carry: Vec::new(), next: Block { bytes: &[], file, index: 0, offset, first_line: 1 } }
    }

    /// Reads the next block into `buffer`, which keeps its length so that it is zeroed only once.
    pub(super) fn cut<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Result<Option<Block<'a>>> {
        let mut filled = self.carry.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carry);
        let ending = self.input.ending;
        let end = loop {
            let searched = filled.saturating_sub(ending.overlap());
            let wanted = filled + BLOCK_BYTES;
            buffer.resize(buffer.len().max(wanted), 0);
            filled += self.fill(&mut buffer[filled..wanted])?;
            let fresh = &buffer[searched..filled];
            if ending.is_too_far(searched, fresh) {
                return Err(ending.limit_error(self.input.name(), self.next.first_line));
            }
            if filled < wanted {
                break filled;
            } else if let Some(end) = ending.after_last(fresh) {
                break searched + end;
            }
        };
        self.carry.clear();
        self.carry.extend_from_slice(&buffer[end..filled]);
        let bytes = &buffer[..end];
        let block = Block { bytes, ..self.next };
        self.next.index += 1;
        self.next.offset += end as u64;
        self.next.first_line += count_line_ends(bytes);
        Ok((end > 0).then_some(block))
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.input.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(filled)
    }
}
