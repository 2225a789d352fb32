//! A block of whole lines, and where one may end.

use std::fmt;

use anyhow::anyhow;
use memchr::{memchr_iter, memchr2, memmem, memrchr2};

/// The longest line that is read, in bytes. A longer one is an error.
pub const LINE_LIMIT: usize = 128_000_000;

pub(super) const BLOCK_BYTES: usize = 512 << 10;

/// Whole lines of one input. Sorting by `(file, offset)` gives the input's order.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The lines with their ends, not checked to be UTF-8.
    pub bytes: &'a [u8],
    /// [`Piece::file`](super::Piece::file), or 0 for a single input.
    pub file: usize,
    /// Counts the blocks of the input or piece, from 0.
    pub index: u64,
    /// Where `bytes` start in the decompressed text.
    pub offset: u64,
    /// The number of the first line, from 1 at the start of the input or piece.
    pub first_line: u64,
}

impl<'a> Block<'a> {
    /// See [`lines`].
    pub fn lines(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        lines(self.bytes)
    }
}

/// The lines of `text`, empty ones included, without their LF, CRLF or bare CR.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) = text.split_at(memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
        text = match rest {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
            [] => rest,
        };
        Some(line)
    })
}

pub(super) fn count_line_ends(text: &[u8]) -> u64 {
    let bare_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + bare_returns.count()) as u64
}

/// What a block ends with.
#[derive(Clone, Copy)]
pub(super) enum BlockEnd {
    Line,
    Text(&'static str),
}

impl BlockEnd {
    /// How many bytes of an ending may have come with the previous read.
    pub(super) fn overlap(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Text(text) => text.len() - 1,
        }
    }

    fn first(self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Line => memchr2(b'\n', b'\r', bytes),
            Self::Text(text) => memmem::find(bytes, text.as_bytes()),
        }
    }

    /// Whether a block has more than [`LINE_LIMIT`] bytes before its first ending. `window` starts `searched`
    /// bytes into the block, and there is no ending before it.
    pub(super) fn is_too_far(self, searched: usize, window: &[u8]) -> bool {
        searched + window.len() > LINE_LIMIT && searched + self.first(window).unwrap_or(window.len()) > LINE_LIMIT
    }

    /// The error for a block of which [`Self::is_too_far`] holds.
    pub(super) fn limit_error(self, name: &str, line: u64) -> anyhow::Error {
        anyhow!("{name}: line {line} starts more than {} MB without {self}, which is the limit", LINE_LIMIT / 1_000_000)
    }

    /// The position after the last ending.
    pub(super) fn after_last(self, bytes: &[u8]) -> Option<usize> {
        match self {
            // A final CR may be half of a CRLF.
            Self::Line => memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map(|at| at + 1),
            Self::Text(text) => memmem::rfind(bytes, text.as_bytes()).map(|at| at + text.len()),
        }
    }
}

impl fmt::Display for BlockEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Line => "a line end",
            Self::Text(text) => text,
        })
    }
}
