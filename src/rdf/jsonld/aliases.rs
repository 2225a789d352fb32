//! Nodes that have both `@id` and an alias of it, such as schema.org's `id`.
//!
//! The library would take whichever comes last for the node's name. Publishers who write both mean `@id`,
//! and use the other for a product number or the like.

use std::ops::Range;

use json_event_parser::{JsonEvent, LowLevelJsonParser};
use serde_json::Value;

use super::context::parts;

/// JSON-LD ignores an entry whose key looks like a keyword and is none.
const IGNORED_KEY: &[u8] = b"\"@ignored\"";

/// The terms that a context defines as aliases of `@id`.
pub(super) fn of_id(context: &Value) -> impl Iterator<Item = &str> {
    let definitions = parts(context).iter().filter_map(Value::as_object).flatten();
    definitions.filter(|(_, meaning)| *meaning == "@id" || meaning["@id"] == "@id").map(|(term, _)| term.as_str())
}

/// The keys of one object that name it.
#[derive(Default)]
struct IdKeys {
    has_id: bool,
    aliases: Vec<Range<usize>>,
    /// Whether the latest key is `@context`, in whose value keys are definitions.
    is_in_context: bool,
}

/// Well-formed JSON with each alias that stands beside an `@id` disabled; none if there is no such alias.
pub(super) fn without_second_names(json: &[u8], aliases: &[&str]) -> Option<Vec<u8>> {
    let mut parser = LowLevelJsonParser::new();
    let mut open: Vec<IdKeys> = Vec::new();
    let mut disabled = Vec::new();
    let mut at = 0;
    loop {
        let start = at;
        let step = parser.parse_next(&json[start..], true);
        at += step.consumed_bytes;
        match step.event?.ok()? {
            JsonEvent::StartObject => open.push(IdKeys::default()),
            JsonEvent::ObjectKey(key) => {
                let names = open.last_mut()?;
                names.has_id |= key == "@id";
                names.is_in_context = key == "@context";
                if aliases.contains(&&*key) {
                    names.aliases.push(start + memchr::memchr(b'"', &json[start..at])?..at);
                }
            }
            JsonEvent::EndObject => {
                let names = open.pop()?;
                if names.has_id && !open.iter().any(|outer| outer.is_in_context) {
                    disabled.extend(names.aliases);
                }
            }
            JsonEvent::Eof => break,
            _ => {}
        }
    }
    disabled.sort_by_key(|key| key.start);
    let mut mended = Vec::new();
    let mut copied = 0;
    for key in &disabled {
        mended.extend_from_slice(&json[copied..key.start]);
        mended.extend_from_slice(IGNORED_KEY);
        copied = key.end;
    }
    (!disabled.is_empty()).then(|| [&mended, &json[copied..]].concat())
}
