//! Lets threads that work on blocks side by side do one part of that work in the order of the blocks.

use parking_lot::{Condvar, Mutex};

/// Whose turn it is. Turns count from 0.
#[derive(Default)]
pub(super) struct Turns {
    /// The block whose turn it is, or [`Turns::STOPPED`].
    current: Mutex<u64>,
    changed: Condvar,
}

impl Turns {
    const STOPPED: u64 = u64::MAX;

    /// The turn of the block with this index. Every earlier index must be taken too.
    pub(super) fn take(&self, index: u64) -> BlockTurn<'_> {
        BlockTurn { turns: self, index, has_succeeded: false }
    }
}

/// One block's turn. If it is dropped and not passed on, as after an error or a panic, no later block gets one.
pub(super) struct BlockTurn<'a> {
    turns: &'a Turns,
    index: u64,
    has_succeeded: bool,
}

impl BlockTurn<'_> {
    /// Waits for the earlier blocks, and tells whether all of them succeeded.
    pub(super) fn wait(&self) -> bool {
        let mut current = self.turns.current.lock();
        self.turns.changed.wait_while(&mut current, |current| *current < self.index);
        *current == self.index
    }

    /// Lets the next block have its turn.
    pub(super) fn pass_on(mut self) {
        self.has_succeeded = true;
    }
}

impl Drop for BlockTurn<'_> {
    fn drop(&mut self) {
        let next = if self.has_succeeded { self.index + 1 } else { Turns::STOPPED };
        let mut current = self.turns.current.lock();
        *current = next.max(*current);
        self.turns.changed.notify_all();
    }
}
