//! The fields of a log's line.

/// The words of a line, between runs of spaces and tabs. It holds the rest of the line.
pub(super) struct Words<'a>(pub &'a str);

impl<'a> Words<'a> {
    /// A word that may be long, as a URL is.
    #[inline]
    pub fn long(&mut self) -> Option<&'a str> {
        self.take_until(|rest| memchr::memchr2(b' ', b'\t', rest))
    }

    /// A word of a few bytes, for which a vectorised search does not pay.
    #[inline]
    pub fn short(&mut self) -> Option<&'a str> {
        self.take_until(|rest| rest.iter().position(u8::is_ascii_whitespace))
    }

    /// A size in bytes, which is `-` or negative where it is unknown. The outer `None` is any other word.
    #[inline]
    pub fn size(&mut self) -> Option<Option<u64>> {
        let word = self.short()?;
        if word == "-" { Some(None) } else { word.parse::<i64>().ok().map(|size| size.try_into().ok()) }
    }

    #[inline]
    fn take_until(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Option<&'a str> {
        let rest = self.0.trim_ascii_start();
        let word;
        (word, self.0) = rest.split_at(find(rest.as_bytes()).unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    }
}
