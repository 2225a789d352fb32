//! The fields of a log's line.

use crate::byte_class::ByteClass;

/// The words of a line, between runs of spaces and tabs. It holds the rest of the line.
pub(super) struct Words<'a>(pub &'a str);

impl<'a> Words<'a> {
    /// The next word.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'a str> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) = rest.split_at(ByteClass::all_but_two(b'\t', b' ').skip(rest.as_bytes(), 0));
        (!word.is_empty()).then_some(word)
    }

    /// A size in bytes, which is `-` or negative where it is unknown. The outer `None` is any other word.
    #[inline]
    pub fn size(&mut self) -> Option<Option<u64>> {
        let word = self.word()?;
        if word == "-" { Some(None) } else { word.parse::<i64>().ok().map(|size| size.try_into().ok()) }
    }
}
