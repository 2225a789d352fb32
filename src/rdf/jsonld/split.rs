//! Cuts JSON-LD that is too large to hold into documents of a few nodes each.
//!
//! That keeps its meaning if it is an array, or an object whose last entry is `@graph`.

use std::io::Read;

use json_event_parser::{JsonEvent, JsonParseError, ReaderJsonParser, WriterJsonSerializer};

use super::{JsonOrigin, read_block};
use crate::rdf::options::MAX_DEPTH;
use crate::rdf::sink::{Flow, Sink, Stop};
use crate::rdf::surroundings::Surroundings;
use crate::rdf::{Position, Problem};

const PIECE_BYTES: usize = 256 << 10;
const UNSPLITTABLE: &str = "JSON-LD that is neither an array nor a context followed by an @graph";

pub(super) fn read(input: &mut dyn Read, surroundings: Surroundings<'_>, sink: &mut Sink<'_>) -> Flow {
    let mut json = Json(ReaderJsonParser::new(input));
    let mut piece = Vec::new();
    let closer = json.open_nodes(&mut piece, sink)?;
    let opener = piece.len();
    loop {
        let whole = piece.len();
        let outcome = json.copy_value(&mut piece, sink);
        let has_more = matches!(outcome, Ok(true));
        if has_more {
            piece.push(b',');
        } else {
            piece.truncate(whole);
        }
        if piece.len() > opener && (!has_more || piece.len() - opener >= PIECE_BYTES.max(opener)) {
            piece.pop();
            piece.extend(closer);
            sink.steps = 0;
            read_block(&piece, JsonOrigin::Piece, surroundings, sink)?;
            piece.truncate(opener);
        }
        if !outcome? {
            break;
        }
    }
    loop {
        match json.next(sink)? {
            JsonEvent::Eof => return Ok(()),
            JsonEvent::EndObject => {}
            _ => return Err(sink.too_long(None, UNSPLITTABLE)),
        }
    }
}

struct Json<'a>(ReaderJsonParser<&'a mut dyn Read>);

impl Json<'_> {
    fn next(&mut self, sink: &mut Sink<'_>) -> Flow<JsonEvent<'_>> {
        self.0.parse_next().map_err(|error| match error {
            JsonParseError::Io(error) if error.kind() == std::io::ErrorKind::OutOfMemory => sink.limit(None, error),
            JsonParseError::Io(error) => error.into(),
            JsonParseError::Syntax(error) => {
                let start = error.location().start;
                let at = Position { line: start.line + 1, column: start.column + 1 };
                sink.findings.error(|| Problem::new(at, error.message()));
                Stop::Recorded
            }
        })
    }

    /// Copies all that comes before the first node, and returns what has to follow the last.
    fn open_nodes(&mut self, out: &mut Vec<u8>, sink: &mut Sink<'_>) -> Flow<&'static [u8]> {
        if self.next(sink)? == JsonEvent::StartArray {
            out.push(b'[');
            return Ok(b"]");
        }
        out.push(b'{');
        let mut has_context = false;
        loop {
            let JsonEvent::ObjectKey(key) = self.next(sink)? else { break };
            match &*key {
                "@context" | "@id" => {
                    has_context |= key == "@context";
                    out.extend(format!("\"{key}\":").as_bytes());
                    self.copy_value(out, sink)?;
                    out.push(b',');
                }
                "@graph" if has_context => {
                    if self.next(sink)? != JsonEvent::StartArray {
                        break;
                    }
                    out.extend(b"\"@graph\":[");
                    return Ok(b"]}");
                }
                _ => break,
            }
        }
        Err(sink.too_long(None, UNSPLITTABLE))
    }

    /// Copies the next value, unless its array ends instead.
    fn copy_value(&mut self, out: &mut Vec<u8>, sink: &mut Sink<'_>) -> Flow<bool> {
        let mut writer = WriterJsonSerializer::new(out);
        let mut depth = 0;
        let mut bytes = 0;
        loop {
            let event = self.next(sink)?;
            bytes += 1;
            match &event {
                JsonEvent::EndArray if depth == 0 => return Ok(false),
                JsonEvent::StartArray | JsonEvent::StartObject => depth += 1,
                JsonEvent::EndArray | JsonEvent::EndObject => depth -= 1,
                JsonEvent::String(text) | JsonEvent::ObjectKey(text) | JsonEvent::Number(text) => {
                    bytes += text.len() as u64
                }
                _ => {}
            }
            if depth > MAX_DEPTH {
                return Err(sink.too_deep(None));
            }
            if bytes > sink.options.max_bytes {
                return Err(sink.too_long(None, "a JSON-LD node"));
            }
            writer.serialize_event(event)?;
            if depth == 0 {
                return Ok(true);
            }
        }
    }
}
