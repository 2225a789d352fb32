//! Turns the events of a JSON parser into records and IRIs.

use anyhow::{Result, ensure};
use json_event_parser::JsonEvent;

use super::column::CellContent;
use super::sink::{Links, Remark};
use super::text::{add_iris, is_iri, split_iris};
use crate::io::texts::Texts;

const MAX_DEPTH: usize = 128;
/// An object with more plain values than this is a look-up table, and none of them is kept as a field.
const MAX_FIELDS: usize = 500;
/// An object whose IRIs take more than this is a collection, and not a record.
const MAX_RECORD_BYTES: usize = 4 << 20;

/// Which objects of a document are its records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RecordPlace {
    /// Each outermost value, as in JSON Lines.
    Outermost,
    /// The outermost objects that are items of an array.
    Items,
    /// The members of the outermost object, which are filed under their keys.
    Members,
    /// The bindings of SPARQL results, in which each variable's value is an object.
    Bindings,
}

/// Which strings of a document are its IRIs.
pub(super) enum Selection {
    /// Every string that is an IRI.
    All,
    /// The strings at or below each key of this name.
    Field(String, CellContent),
}

/// Follows one document, or one line of JSON Lines.
pub(super) struct RecordReader<'a> {
    records: RecordPlace,
    selection: &'a Selection,
    /// For each open object or array: whether it is an array, and whether a key above it was selected.
    open: Vec<(bool, bool)>,
    /// The key of the value that comes next, or of the array that it is in.
    key: String,
    /// In SPARQL results, the variable whose value is being read.
    variable: String,
    /// The number of open objects and arrays that the open record's own fields lie in.
    record_depth: Option<usize>,
    /// The open record's names and values in turn.
    fields: Texts,
    iris: Texts,
    iri_bytes: usize,
    /// The number of the latest record.
    pub(super) row: u64,
}

impl<'a> RecordReader<'a> {
    pub(super) fn new(records: RecordPlace, selection: &'a Selection) -> Self {
        Self {
            records,
            selection,
            open: Vec::new(),
            key: String::new(),
            variable: String::new(),
            record_depth: None,
            fields: Texts::default(),
            iris: Texts::default(),
            iri_bytes: 0,
            row: 0,
        }
    }

    /// Forgets a value that turned out to be damaged.
    pub(super) fn reset(&mut self) {
        *self = Self::new(self.records, self.selection);
    }

    pub(super) fn take(&mut self, links: &mut dyn Links, event: &JsonEvent<'_>) -> Result<()> {
        match event {
            JsonEvent::ObjectKey(key) => (**key).clone_into(&mut self.key),
            JsonEvent::StartObject => self.enter(false)?,
            JsonEvent::StartArray => self.enter(true)?,
            JsonEvent::EndObject | JsonEvent::EndArray => {
                if self.record_depth == Some(self.open.len()) {
                    self.end_record(links, true);
                }
                self.open.pop();
            }
            JsonEvent::String(text) => {
                self.keep_field(text);
                self.take_string(links, text);
            }
            JsonEvent::Number(number) => self.keep_field(number),
            JsonEvent::Boolean(truth) => self.keep_field(if *truth { "true" } else { "false" }),
            JsonEvent::Null => self.keep_field(""),
            JsonEvent::Eof => {}
        }
        Ok(())
    }

    /// Whether the value that comes next lies at or below the selected key.
    fn is_selected(&self) -> bool {
        let Some((&(is_array, is_selected), Selection::Field(name, _))) = self.open.last().zip(Some(self.selection))
        else {
            return false;
        };
        let letters = self.key.trim().chars().flat_map(char::to_lowercase);
        is_selected || !is_array && letters.eq(name.trim().chars().flat_map(char::to_lowercase))
    }

    fn enter(&mut self, is_array: bool) -> Result<()> {
        ensure!(self.open.len() < MAX_DEPTH, "its values nest deeper than {MAX_DEPTH}, which is the limit");
        let is_record = match self.records {
            RecordPlace::Outermost => self.open.is_empty(),
            RecordPlace::Items | RecordPlace::Bindings => self.open.last().is_some_and(|&(is_array, _)| is_array),
            RecordPlace::Members => self.open.len() == 1,
        };
        if self.record_depth == Some(self.open.len()) {
            self.variable.clone_from(&self.key);
        }
        self.open.push((is_array, self.is_selected()));
        if is_record && !is_array && self.record_depth.is_none() {
            self.record_depth = Some(self.open.len());
            self.row += 1;
            if self.records == RecordPlace::Members {
                self.fields.push(b"record_key");
                self.fields.push(self.key.as_bytes());
            }
        }
        Ok(())
    }

    fn keep_field(&mut self, value: &str) {
        let name = match self.record_depth.map(|depth| self.open.len() - depth) {
            Some(0) => &self.key,
            Some(1) if self.records == RecordPlace::Bindings && self.key == "value" => &self.variable,
            _ => return,
        };
        if self.fields.len() <= 2 * MAX_FIELDS {
            self.fields.push(name.as_bytes());
            self.fields.push(value.as_bytes());
        }
    }

    fn take_string(&mut self, links: &mut dyn Links, text: &str) {
        let is_wanted = match self.selection {
            // The other strings of SPARQL results name types.
            _ if self.records == RecordPlace::Bindings && self.key != "value" => false,
            Selection::All => is_iri(text.as_bytes()) && self.key != "@context",
            // Further below a selected key there are also titles and the like.
            Selection::Field(..) if self.open.last() == Some(&(false, true)) => is_iri(text.as_bytes()),
            Selection::Field(..) => self.is_selected(),
        };
        if is_wanted && self.record_depth.is_none() {
            self.add(links, text);
        } else if is_wanted {
            self.iris.push(text.as_bytes());
            self.iri_bytes += text.len();
            if self.iri_bytes > MAX_RECORD_BYTES {
                self.end_record(links, false);
            }
        }
    }

    fn add(&self, links: &mut dyn Links, text: &str) {
        // The last word of a file's name has an ending, as in `/annual report.pdf`. That of a sentence has none.
        let is_prose = |iri: &&str| {
            let last_word = iri.rsplit_once(char::is_whitespace).map(|(_, word)| word.trim_end_matches('.'));
            last_word.is_some_and(|word| !word.contains(['.', '/', '=']))
        };
        match self.selection {
            Selection::Field(_, content) => content.add(links, text),
            Selection::All if text.contains(' ') && split_iris(text).iter().any(is_prose) => {
                links.note(Remark::Prose, text);
            }
            Selection::All => add_iris(links, text),
        }
    }

    /// Adds the IRIs of the open record. Its fields are given only if it `is_whole`.
    fn end_record(&mut self, links: &mut dyn Links, is_whole: bool) {
        if is_whole && self.iris.len() > 0 {
            links.begin_record(self.row);
            let mut texts = self.fields.iter().filter(|_| self.fields.len() <= 2 * MAX_FIELDS);
            while let Some((name, value)) = texts.next().zip(texts.next()) {
                links.raw_field(&String::from_utf8_lossy(name), value);
            }
        }
        self.iris.iter().for_each(|iri| self.add(links, &String::from_utf8_lossy(iri)));
        links.end_record();
        self.fields.clear();
        self.iris.clear();
        self.iri_bytes = 0;
        self.record_depth = None;
    }
}
