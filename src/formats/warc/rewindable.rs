//! A reader that can take back the bytes that it gave last.

use std::io::{self, BufRead, Cursor, Read};

pub(super) struct Rewindable<R> {
    returned: Cursor<Vec<u8>>,
    rest: R,
}

impl<R> Rewindable<R> {
    pub fn new(rest: R) -> Self {
        Self { returned: Cursor::default(), rest }
    }

    fn has_returned(&self) -> bool {
        self.returned.position() < self.returned.get_ref().len() as u64
    }

    /// Makes the bytes that were read last the next to be read.
    pub fn put_back(&mut self, bytes: Vec<u8>) {
        if self.has_returned() {
            // They came from this buffer, which still holds them.
            self.returned.set_position(self.returned.position().saturating_sub(bytes.len() as u64));
        } else {
            self.returned = Cursor::new(bytes);
        }
    }
}

impl<R: BufRead> Read for Rewindable<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_returned() { self.returned.read(buffer) } else { self.rest.read(buffer) }
    }
}

impl<R: BufRead> BufRead for Rewindable<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.has_returned() { self.returned.fill_buf() } else { self.rest.fill_buf() }
    }

    fn consume(&mut self, amount: usize) {
        if self.has_returned() { self.returned.consume(amount) } else { self.rest.consume(amount) }
    }
}
