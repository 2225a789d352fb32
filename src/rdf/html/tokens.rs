//! The crate's one HTML tokeniser.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

/// Calls `each` with every event and its place in `html`, until it returns `Some`.
///
/// The library compiles to 250 kB for each type of input and of callback, so this function is not generic.
pub(crate) fn tokenize(html: &[u8], each: &mut dyn FnMut(CallbackEvent<'_>, Span<usize>) -> Option<()>) {
    let mut emitter = CallbackEmitter::new(each);
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).next();
}
