//! The links of an HTML page, or of a browser's exported bookmarks.

use std::io::Read;

use anyhow::Result;
use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{IoReader, Span, Tokenizer};

use super::sink::Links;

/// Adds the target of each `a` and `area` element, but for those within the page.
pub(super) fn add_links(links: &mut dyn Links, html: impl Read) -> Result<()> {
    let mut lacks_target = false;
    let mut is_target = false;
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<usize>| {
        match event {
            CallbackEvent::OpenStartTag { name } => lacks_target = matches!(name, b"a" | b"area"),
            CallbackEvent::AttributeName { name } => is_target = name == b"href" && std::mem::take(&mut lacks_target),
            CallbackEvent::AttributeValue { value } if is_target => return Some(value.trim_ascii().to_vec()),
            _ => {}
        }
        None
    });
    emitter.naively_switch_states(true);
    for target in Tokenizer::new_with_emitter(IoReader::new(html), emitter) {
        let mut target = target?;
        // Browsers ignore tabs and line ends within a link.
        target.retain(|byte| !b"\t\r\n".contains(byte));
        if !matches!(target[..], [] | [b'#', ..])
            && let Some(target) = links.utf8(&target)
        {
            links.add(target);
        }
    }
    Ok(())
}
