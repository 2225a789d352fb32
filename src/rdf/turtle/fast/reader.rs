//! The fast path's place in the text, and its steps from token to token.

use super::namespaces::Namespaces;
use crate::rdf::Statements;

/// Reads statements from the start of some text.
pub(super) struct FastReader<'a> {
    pub text: &'a str,
    pub at: usize,
    pub namespaces: &'a Namespaces,
    /// The canonical text of the open subjects and predicates, and of the current object.
    pub terms: &'a mut String,
    pub out: &'a mut Statements,
    /// The size that `out` may reach.
    pub max_bytes: usize,
}

impl<'a> FastReader<'a> {
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    /// Skips white space and comments, and returns the byte that follows them.
    #[inline]
    pub fn next_byte(&mut self) -> Option<u8> {
        loop {
            match *self.rest().first()? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                b'#' => self.at += memchr::memchr2(b'\n', b'\r', self.rest())?,
                byte => return Some(byte),
            }
        }
    }

    /// Skips `byte` if it comes next, and says whether it did.
    #[inline]
    pub fn skip(&mut self, byte: u8) -> Option<bool> {
        let is_next = self.next_byte()? == byte;
        self.at += usize::from(is_next);
        Some(is_next)
    }

    pub fn is_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && self.is_token_end(word.len())
    }

    /// Whether a token surely ends `offset` bytes from here.
    #[inline]
    pub fn is_token_end(&self, offset: usize) -> bool {
        matches!(
            self.rest()[offset..],
            [b' ' | b'\t' | b'\r' | b'\n' | b',' | b';' | b']', ..] | [b'.', b' ' | b'\t' | b'\r' | b'\n', ..]
        )
    }
}
