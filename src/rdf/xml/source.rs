//! The bytes under the XML tokeniser, with the position reached and a cap on one token.

use std::io::{self, BufRead, BufReader, Read};

use crate::rdf::Position;

pub(super) struct XmlSource<'a> {
    input: BufReader<&'a mut dyn Read>,
    pub position: Position,
    /// How many more bytes may be read. At 0 the input seems to end.
    pub allowance: u64,
}

impl<'a> XmlSource<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Self { input: BufReader::new(input), position: Position::START, allowance: 0 }
    }
}

impl Read for XmlSource<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}

impl BufRead for XmlSource<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.allowance == 0 { Ok(&[]) } else { self.input.fill_buf() }
    }

    fn consume(&mut self, len: usize) {
        self.position = self.position.after(&self.input.buffer()[..len]);
        self.allowance = self.allowance.saturating_sub(len as u64);
        self.input.consume(len);
    }
}
