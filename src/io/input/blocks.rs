//! Cuts text into blocks of whole lines and hands them to rayon's threads.
//!
//! Each thread reads its next block itself, so one of them decompresses while the others work, and
//! memory is one block a thread.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail};
use memchr::{memchr_iter, memchr2, memmem, memrchr2};
use parking_lot::{Condvar, Mutex};
use rayon::prelude::*;

use super::{Input, Meter, Piece};

/// The longest line that is read, in bytes. A longer one is an error.
pub const LINE_LIMIT: usize = 128_000_000;

const BLOCK_BYTES: usize = 512 << 10;

/// Whole lines of one input. Sorting by `(file, offset)` gives the input's order.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The lines with their ends, not checked to be UTF-8.
    pub bytes: &'a [u8],
    /// [`Piece::file`], or 0 for a single input.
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

fn count_line_ends(text: &[u8]) -> u64 {
    let bare_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + bare_returns.count()) as u64
}

/// What a block ends with.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Line,
    Text(&'static str),
}

impl Ending {
    /// How many bytes of an ending may have come with the previous read.
    fn overlap(self) -> usize {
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

    fn after_last(self, bytes: &[u8]) -> Option<usize> {
        match self {
            // A final CR may be half of a CRLF.
            Self::Line => memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map(|at| at + 1),
            Self::Text(text) => memmem::rfind(bytes, text.as_bytes()).map(|at| at + text.len()),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Line => "a line end",
            Self::Text(text) => text,
        })
    }
}

struct Cutter {
    input: Input,
    /// The start of a line whose end has not been read.
    carry: Vec<u8>,
    next: Block<'static>,
}

impl Cutter {
    fn new(input: Input, file: usize, offset: u64) -> Self {
        Self { input, carry: Vec::new(), next: Block { bytes: &[], file, index: 0, offset, first_line: 1 } }
    }

    /// Reads the next block into `buffer`, which keeps its length so that it is zeroed only once.
    fn cut<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Result<Option<Block<'a>>> {
        let mut filled = self.carry.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carry);
        let ending = self.input.ending;
        let end = loop {
            let (searched, wanted) = (filled.saturating_sub(ending.overlap()), filled + BLOCK_BYTES);
            buffer.resize(buffer.len().max(wanted), 0);
            filled += self.fill(&mut buffer[filled..wanted])?;
            let fresh = &buffer[searched..filled];
            if filled > LINE_LIMIT && searched + ending.first(fresh).unwrap_or(fresh.len()) > LINE_LIMIT {
                bail!(
                    "{}: line {} starts more than {} MB without {ending}, which is the limit",
                    self.input.name(),
                    self.next.first_line,
                    LINE_LIMIT / 1_000_000
                );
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

/// An input that is opened when a thread first turns to it, and closed at its end or first error.
enum Source<'a> {
    Waiting(&'a Piece, &'a Meter),
    Open(Box<Cutter>),
    Done,
}

impl Source<'_> {
    fn cut<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<Option<Block<'b>>> {
        let mut cutter = match std::mem::replace(self, Self::Done) {
            Self::Waiting(piece, meter) => {
                let input = piece.open(meter.clone())?.text();
                Box::new(Cutter::new(input, piece.file, piece.start()))
            }
            Self::Open(cutter) => cutter,
            Self::Done => return Ok(None),
        };
        let block = cutter.cut(buffer)?;
        if block.is_some() {
            *self = Self::Open(cutter);
        }
        Ok(block)
    }
}

/// Calls `work` on every block of the text of `pieces`, in no order, and returns each thread's state.
/// Several pieces are decompressed at once.
pub fn par_blocks<S: Send>(
    pieces: &[Piece],
    meter: &Meter,
    init: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, Block<'_>) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let sources = pieces.iter().map(|piece| Source::Waiting(piece, meter));
    drain(sources.map(Mutex::new).collect(), &init, &work)
}

type Work<'a, S> = dyn Fn(&mut S, Block<'_>) -> Result<()> + Sync + 'a;

fn drain<S: Send>(
    sources: Vec<Mutex<Source<'_>>>,
    init: &(dyn Fn() -> S + Sync),
    work: &Work<'_, S>,
) -> Result<Vec<S>> {
    let (claimed, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let thread = || -> Result<S> {
        let (mut state, mut buffer) = (init(), Vec::new());
        // A thread takes sources of its own while there are any, and then helps with the others.
        let own = std::iter::from_fn(|| sources.get(claimed.fetch_add(1, Relaxed)));
        for source in own.chain(&sources) {
            while !failed.load(Relaxed) {
                let Some(block) = source.lock().cut(&mut buffer)? else {
                    break;
                };
                work(&mut state, block)?;
            }
        }
        Ok(state)
    };
    (0..rayon::current_num_threads())
        .into_par_iter()
        .with_max_len(1)
        .map(|_| thread().inspect_err(|_| failed.store(true, Relaxed)))
        .collect()
}

impl Input {
    /// Makes blocks end after `text`, such as a closing tag, and not after a line.
    #[must_use]
    pub fn cut_after(self, text: &'static str) -> Self {
        Self { ending: Ending::Text(text), ..self }
    }

    /// Calls `work` on every block, in no order, and returns each thread's state.
    pub fn par_blocks<S: Send>(
        self,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Block<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let source = Source::Open(Box::new(Cutter::new(self, 0, 0)));
        drain(vec![Mutex::new(source)], &init, &work)
    }

    /// As [`Self::par_blocks`], and passes each result to `consume` in the input's order, with the
    /// state of the thread that made it. The error is that of the earliest block that has one.
    /// Threads wait for their turn, so neither closure may use rayon.
    pub fn ordered_blocks<S: Send, T>(
        self,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Block<'_>) -> Result<T> + Sync,
        consume: impl FnMut(&mut S, T) -> Result<()> + Send,
    ) -> Result<Vec<S>> {
        let (turns, consume) = (Turns::default(), Mutex::new(consume));
        self.par_blocks(init, |state, block| {
            let mut turn = Turn { turns: &turns, index: block.index, succeeded: false };
            let output = work(state, block);
            if turn.wait() {
                (*consume.lock())(state, output?)?;
                turn.succeeded = true;
            }
            Ok(())
        })
    }
}

#[derive(Default)]
struct Turns {
    /// The block whose turn it is, or [`Turns::STOPPED`].
    current: Mutex<u64>,
    changed: Condvar,
}

impl Turns {
    const STOPPED: u64 = u64::MAX;
}

/// Passes the turn on when dropped, or stops all turns after an error or a panic.
struct Turn<'a> {
    turns: &'a Turns,
    index: u64,
    succeeded: bool,
}

impl Turn<'_> {
    /// Waits for the earlier blocks, and tells whether all of them succeeded.
    fn wait(&self) -> bool {
        let mut current = self.turns.current.lock();
        self.turns.changed.wait_while(&mut current, |current| *current < self.index);
        *current == self.index
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let next = if self.succeeded { self.index + 1 } else { Turns::STOPPED };
        let mut current = self.turns.current.lock();
        *current = next.max(*current);
        self.turns.changed.notify_all();
    }
}
