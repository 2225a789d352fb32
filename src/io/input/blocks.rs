//! Hands the blocks of one or more inputs to rayon's threads.
//!
//! Each thread reads its next block itself, so one of them decompresses while the others work, and
//! memory is one block a thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::block::{Block, BlockEnd};
use super::file_cutter::FileCutter;
use super::open::{Input, Meter};
use super::share::Piece;
use super::stream_cutter::StreamCutter;
use super::turns::Turns;

/// An input that is opened when a thread first turns to it, and closed at its end or first error.
enum BlockSource<'a> {
    Waiting(&'a Piece, &'a Meter),
    Stream(Box<StreamCutter>),
    File(Arc<FileCutter>),
    Done,
}

impl BlockSource<'_> {
    fn new(mut input: Input, file: usize, offset: u64) -> Self {
        match input.plain.take() {
            Some(plain) => Self::File(Arc::new(FileCutter::new(input.name().into(), plain, input.ending, file))),
            None => Self::Stream(Box::new(StreamCutter::new(input, file, offset))),
        }
    }
}

fn next_block<'a>(source: &Mutex<BlockSource<'_>>, buffer: &'a mut Vec<u8>) -> Result<Option<Block<'a>>> {
    let mut locked = source.lock();
    loop {
        match std::mem::replace(&mut *locked, BlockSource::Done) {
            BlockSource::Waiting(piece, meter) => {
                *locked = BlockSource::new(piece.open(meter.clone())?.text(), piece.file, piece.start());
            }
            BlockSource::Stream(mut cutter) => {
                let block = cutter.cut(buffer)?;
                if block.is_some() {
                    *locked = BlockSource::Stream(cutter);
                }
                return Ok(block);
            }
            BlockSource::File(cutter) => {
                *locked = BlockSource::File(cutter.clone());
                drop(locked);
                let block = cutter.cut(buffer)?;
                if block.is_none() {
                    *source.lock() = BlockSource::Done;
                }
                return Ok(block);
            }
            BlockSource::Done => return Ok(None),
        }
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
    let sources = pieces.iter().map(|piece| Mutex::new(BlockSource::Waiting(piece, meter)));
    visit_blocks(sources.collect(), &init, &work)
}

type BlockWork<'a, S> = dyn Fn(&mut S, Block<'_>) -> Result<()> + Sync + 'a;

fn visit_blocks<S: Send>(
    sources: Vec<Mutex<BlockSource<'_>>>,
    init: &(dyn Fn() -> S + Sync),
    work: &BlockWork<'_, S>,
) -> Result<Vec<S>> {
    let claimed = AtomicUsize::new(0);
    let failed = AtomicBool::new(false);
    let thread = || -> Result<S> {
        let mut state = init();
        let mut buffer = Vec::new();
        // A thread takes sources of its own while there are any, and then helps with the others.
        let own = std::iter::from_fn(|| sources.get(claimed.fetch_add(1, Relaxed)));
        for source in own.chain(&sources) {
            while !failed.load(Relaxed) {
                let Some(block) = next_block(source, &mut buffer)? else {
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
    pub fn cut_after(mut self, text: &'static str) -> Self {
        self.ending = BlockEnd::Text(text);
        self
    }

    /// Calls `work` on every block, in no order, and returns each thread's state.
    pub fn par_blocks<S: Send>(
        self,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Block<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        visit_blocks(vec![Mutex::new(BlockSource::new(self, 0, 0))], &init, &work)
    }

    /// As [`Self::par_blocks`], and passes each block and its result to `consume` in the input's order, with the
    /// state of the thread that made it. The error is that of the earliest block that has one.
    /// Threads wait for their turn, so neither closure may use rayon.
    pub fn ordered_blocks<S: Send, T>(
        self,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, Block<'_>) -> Result<T> + Sync,
        consume: impl FnMut(&mut S, Block<'_>, T) -> Result<()> + Send,
    ) -> Result<Vec<S>> {
        let turns = Turns::default();
        let consume = Mutex::new(consume);
        self.par_blocks(init, |state, block| {
            let turn = turns.take(block.index);
            let output = work(state, block);
            if turn.wait() {
                (*consume.lock())(state, block, output?)?;
                turn.pass_on();
            }
            Ok(())
        })
    }
}
