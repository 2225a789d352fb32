//! One pass over JSON text that checks it, and gathers what is needed before the library runs.

use std::borrow::Cow;

use foldhash::HashMap;
use json_event_parser::{JsonEvent, LowLevelJsonParser};

use crate::rdf::options::MAX_DEPTH;

/// How a string is used in a document.
#[derive(Clone, Copy, Default)]
pub(super) struct WordUse {
    pub count: u64,
    pub is_key: bool,
    /// As a key, the length of its longest string value.
    pub longest_value: usize,
}

/// Facts about well-formed JSON.
#[derive(Default)]
pub(super) struct JsonOutline<'a> {
    /// Every key and string.
    pub words: HashMap<Cow<'a, str>, WordUse>,
    /// The text of each outermost `@context` value, and how often it occurs.
    pub contexts: HashMap<&'a [u8], u64>,
    pub values: u64,
    pub depth: usize,
    /// The sum of all tokens' depths: how often the library may copy one from buffer to buffer.
    pub weight: u64,
}

/// Why text is not JSON that can be read.
pub(super) enum JsonFlaw {
    TooDeep {
        offset: usize,
    },
    /// With the length of the sound text before it, and the brackets that would close that.
    Syntax {
        offset: usize,
        message: String,
        sound: usize,
        closers: Vec<u8>,
    },
}

struct OpenBracket {
    closer: u8,
    /// Whether what it holds so far means the same without the rest. An object's does once it has
    /// said what it is about.
    may_be_cut: bool,
}

impl<'a> JsonOutline<'a> {
    pub fn new(text: &'a [u8]) -> Result<Self, JsonFlaw> {
        let mut survey = Self::default();
        let mut parser = LowLevelJsonParser::new();
        let mut open: Vec<OpenBracket> = Vec::new();
        let mut at = 0;
        let mut key = None::<Cow<'a, str>>;
        let mut context = None;
        let mut sound = 0;
        let mut closers = Vec::new();
        loop {
            let step = parser.parse_next(&text[at..], true);
            at += step.consumed_bytes;
            let event = match step.event {
                Some(Ok(JsonEvent::Eof)) => return Ok(survey),
                Some(Ok(event)) => event,
                Some(Err(error)) => {
                    let offset = text.len().min(error.location().start.offset as usize);
                    return Err(JsonFlaw::Syntax { offset, message: error.message().to_owned(), sound, closers });
                }
                None => {
                    return Err(JsonFlaw::Syntax {
                        offset: at,
                        message: "the JSON is cut off".to_owned(),
                        sound,
                        closers,
                    });
                }
            };
            survey.weight += open.len() as u64;
            let parent_key = key.take();
            match event {
                JsonEvent::StartArray | JsonEvent::StartObject if open.len() == MAX_DEPTH => {
                    return Err(JsonFlaw::TooDeep { offset: at - 1 });
                }
                JsonEvent::StartArray | JsonEvent::StartObject => {
                    let is_array = event == JsonEvent::StartArray;
                    let is_ordered = parent_key.is_some_and(|key| key == "@list");
                    open.push(OpenBracket {
                        closer: if is_array { b']' } else { b'}' },
                        may_be_cut: is_array && !is_ordered,
                    });
                    survey.depth = survey.depth.max(open.len());
                    continue;
                }
                JsonEvent::ObjectKey(word) => {
                    if word == "@context" && context.is_none() {
                        context = Some((at, open.len()));
                    }
                    if let Some(object) = open.last_mut().filter(|_| matches!(&*word, "@id" | "id" | "@graph")) {
                        object.may_be_cut = true;
                    }
                    survey.count(word.clone()).is_key = true;
                    key = Some(word);
                    continue;
                }
                JsonEvent::String(word) => {
                    if let Some(key) = parent_key.and_then(|key| survey.words.get_mut(&key)) {
                        key.longest_value = key.longest_value.max(word.len());
                    }
                    survey.count(word);
                }
                JsonEvent::EndArray | JsonEvent::EndObject => _ = open.pop(),
                _ => {}
            }
            survey.values += 1;
            if let Some((start, _)) = context.take_if(|(_, depth)| *depth == open.len()) {
                let value = text[start..at].trim_ascii_start();
                *survey.contexts.entry(value.strip_prefix(b":").unwrap_or(value)).or_default() += 1;
            }
            // A number at the very end may have lost digits.
            let is_whole = at < text.len() || !text[at - 1].is_ascii_digit();
            if is_whole && context.is_none() && open.iter().all(|container| container.may_be_cut) {
                sound = at;
                closers.clear();
                closers.extend(open.iter().rev().map(|container| container.closer));
            }
        }
    }

    fn count(&mut self, word: Cow<'a, str>) -> &mut WordUse {
        let entry = self.words.entry(word).or_default();
        entry.count += 1;
        entry
    }

    /// Whether the JSON shows by itself that it is JSON-LD: it has a context, or is in expanded form.
    pub fn is_json_ld(&self) -> bool {
        let mut keys = self.words.iter().filter(|(_, word)| word.is_key).map(|(key, _)| key);
        let has = |key: &str| self.words.get(key).is_some_and(|word| word.is_key);
        let has_keyword = ["@id", "@graph", "@type", "@value"].into_iter().any(has);
        !self.contexts.is_empty() || (has_keyword && keys.any(|key| key.contains("://")))
    }
}
