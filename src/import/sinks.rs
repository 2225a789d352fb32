//! Where the readers of all inputs put what they find.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, percent_encode};

use super::events::EventSpill;
use super::payloads::PayloadCopies;
use crate::io::spill::{self, IndexBuilder};

/// What the reading threads share.
pub struct Sinks {
    /// Exchanges.
    pub events: EventSpill,
    /// The redirects of logs, which wait for their targets, and those targets.
    pub pending: EventSpill,
    /// What other exchanges may refer to, under the keys that `references::Reference` gives.
    pub referents: IndexBuilder,
    pub payloads: PayloadCopies,
    pub has_redirects_file: bool,
}

/// Bytes that are not UTF-8 can only matter in a URL, where escapes keep them as they were sent.
#[inline]
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    spill::text(bytes).map_or_else(|| escape_invalid(bytes).into(), Cow::from)
}

#[cold]
fn escape_invalid(bytes: &[u8]) -> String {
    let escape =
        |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), percent_encode(chunk.invalid(), &AsciiSet::EMPTY));
    bytes.utf8_chunks().map(escape).collect()
}
