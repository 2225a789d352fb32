//! JSON, JSON Lines and sequences of JSON values, whether they hold flat records or anything else.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use json_event_parser::{JsonEvent, LowLevelJsonParser};

use super::column::{self, ColumnSample};
use super::json_records::{RecordPlace, RecordReader, Selection};
use super::plain::filled_lines;
use super::sink::{LinkSink, Links, Remark};
use crate::io::input::{Block, Input, LINE_LIMIT};

const READ_BYTES: usize = 256 << 10;
/// A survey notes no more field names than this.
const MAX_COLUMNS: usize = 500;

/// Parses values that follow each other, from text that comes in pieces.
struct ValueParser {
    parser: LowLevelJsonParser,
    depth: usize,
    is_in_value: bool,
    /// The number of outermost values that have ended.
    values: u64,
}

impl ValueParser {
    fn new() -> Self {
        Self { parser: LowLevelJsonParser::new(), depth: 0, is_in_value: false, values: 0 }
    }

    /// Calls `each` with every event of `text`, and the number of objects and arrays around it.
    /// Returns how many bytes were used; the rest must be given again with more.
    fn parse(
        &mut self,
        text: &[u8],
        is_last: bool,
        each: &mut dyn FnMut(&JsonEvent<'_>, usize) -> Result<()>,
    ) -> Result<usize> {
        let mut used = 0;
        loop {
            if !self.is_in_value && text[used..].trim_ascii_start().is_empty() {
                return Ok(text.len());
            }
            self.is_in_value = true;
            let step = self.parser.parse_next(&text[used..], is_last);
            used += step.consumed_bytes;
            let Some(event) = step.event else { return Ok(used) };
            let event = event.with_context(|| match self.values {
                0 => "its JSON is damaged or cut short".to_owned(),
                values => format!("its JSON is damaged or cut short, counting from the end of value {values}"),
            })?;
            self.depth -= usize::from(matches!(event, JsonEvent::EndObject | JsonEvent::EndArray));
            each(&event, self.depth)?;
            self.depth += usize::from(matches!(event, JsonEvent::StartObject | JsonEvent::StartArray));
            if self.depth == 0 {
                *self = Self { values: self.values + 1, ..Self::new() };
            }
        }
    }
}

/// What the first values of a file show of its shape.
#[derive(Default)]
struct JsonShape {
    is_array: bool,
    /// Whether a record holds an object or an array.
    is_nested: bool,
    /// How many members of the outermost object are objects.
    object_members: usize,
    /// How many are not.
    other_members: usize,
    has_bindings: bool,
    key: String,
    /// The strings of the file, by their keys.
    columns: Vec<ColumnSample>,
}

impl JsonShape {
    fn take(&mut self, event: &JsonEvent<'_>, depth: usize) {
        let is_object = matches!(event, JsonEvent::StartObject);
        let is_array = matches!(event, JsonEvent::StartArray);
        match event {
            JsonEvent::ObjectKey(key) => {
                self.has_bindings |=
                    depth == 2 && self.key == "results" && key == "bindings" || depth == 2 && key == "vars";
                return (**key).clone_into(&mut self.key);
            }
            JsonEvent::EndObject | JsonEvent::EndArray => return,
            _ if depth == 0 => return self.is_array = is_array,
            _ if depth == 1 && self.is_array => return self.is_nested |= !is_object,
            _ if depth == 1 && is_object => self.object_members += 1,
            _ if depth == 1 => self.other_members += 1,
            _ => {}
        }
        self.is_nested |= is_object || is_array;
        let known = self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(self.key.trim()));
        if known.is_none() && self.columns.len() < MAX_COLUMNS {
            self.columns.push(ColumnSample::named(&self.key));
        }
        let position = known.or_else(|| self.columns.iter().rposition(|column| column.name == self.key.trim()));
        if let (Some(position), JsonEvent::String(text)) = (position, event) {
            self.columns[position].look_at(text.as_bytes());
        }
    }
}

/// How a file of JSON is to be read.
pub(super) struct JsonLayout {
    is_lines: bool,
    records: RecordPlace,
    selection: Selection,
}

/// Whether the first line of `head` is a whole object or array, and another follows it.
pub(super) fn is_lines(head: &[u8]) -> bool {
    let mut lines = filled_lines(head);
    let is_whole = |line: &[u8]| ValueParser::new().parse(line, true, &mut |_, _| Ok(())).is_ok();
    lines.next().is_some_and(is_whole) && lines.next().is_some()
}

impl JsonLayout {
    /// The layout of the text that starts with `head`. `wanted` is the user's choice of a field.
    pub(super) fn of(head: &[u8], is_lines: bool, wanted: Option<&str>) -> Result<Self> {
        let mut survey = JsonShape::default();
        let mut values = 0;
        let texts: Vec<&[u8]> = if is_lines { filled_lines(head).collect() } else { vec![head] };
        for text in texts {
            let mut parser = ValueParser::new();
            // Damage is reported when the file is read.
            let _ = parser.parse(text, false, &mut |event, depth| {
                survey.take(event, depth);
                Ok(())
            });
            values += parser.values;
        }
        let records = if survey.is_array {
            RecordPlace::Items
        } else if is_lines || values > 1 || !survey.is_nested {
            RecordPlace::Outermost
        } else if survey.has_bindings {
            RecordPlace::Bindings
        } else if survey.object_members > 0 && survey.other_members == 0 {
            RecordPlace::Members
        } else {
            RecordPlace::Items
        };
        let field = |column: &ColumnSample| Selection::Field(column.name.clone(), column.content());
        // One object alone, such as a map of prefixes, is no table.
        let is_table = !survey.is_nested && !survey.columns.is_empty() && (survey.is_array || is_lines || values > 1);
        let selection = match wanted {
            _ if is_table => field(&survey.columns[column::choose(&survey.columns, wanted)?]),
            Some(wanted) => {
                let column = survey.columns.iter().find(|column| column::is_called(&column.name, wanted));
                field(column.unwrap_or(&ColumnSample::named(wanted)))
            }
            None => Selection::All,
        };
        Ok(Self { is_lines, records, selection })
    }

    pub(super) fn read(&self, mut text: Input, sink: &dyn LinkSink) -> Result<()> {
        if self.is_lines {
            let read = |(): &mut (), block: Block<'_>| sink.batch(&mut |links| self.add_lines(links, block));
            return text.par_blocks(|| (), read).map(drop);
        }
        let name = text.name().to_owned();
        sink.batch(&mut |links| self.add_values(links, &mut text).with_context(|| name.clone()))
    }

    fn add_lines(&self, links: &mut dyn Links, block: Block<'_>) -> Result<()> {
        let mut reader = RecordReader::new(self.records, &self.selection);
        for (line, number) in block.lines().zip(block.first_line..) {
            reader.row = number - 1;
            if ValueParser::new().parse(line, true, &mut |event, _| reader.take(links, event)).is_err() {
                reader.reset();
                let remark = if str::from_utf8(line).is_ok() { Remark::BadJson } else { Remark::NotUtf8 };
                links.note(remark, &String::from_utf8_lossy(line));
            }
        }
        Ok(())
    }

    fn add_values(&self, links: &mut dyn Links, text: &mut Input) -> Result<()> {
        let mut reader = RecordReader::new(self.records, &self.selection);
        let mut parser = ValueParser::new();
        let mut buffer = Vec::new();
        loop {
            let wanted = READ_BYTES.max(buffer.len());
            let is_last = text.by_ref().take(wanted as u64).read_to_end(&mut buffer)? < wanted;
            let used = parser.parse(&buffer, is_last, &mut |event, _| reader.take(links, event))?;
            if is_last {
                return Ok(());
            }
            buffer.drain(..used);
            ensure!(buffer.len() <= LINE_LIMIT, "a string is longer than {LINE_LIMIT} bytes, which is the limit");
        }
    }
}
