//! The values of one column of a result, as text and as JSON.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, ListArray, StringArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use chrono::{DateTime, SecondsFormat};

use super::table::cast_or_fail;
use crate::io::output::printable;

/// A column of one batch of [`Rows`](super::Rows).
pub enum Cells {
    Integers(Int64Array),
    Floats(Float64Array),
    /// Microseconds since 1970.
    Times(Int64Array),
    Texts(StringArray),
    /// Booleans and decimals, whose text is also their JSON.
    Literals(StringArray),
    Lists(ListArray, Box<Cells>),
}

impl Cells {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        let integers = || anyhow::Ok(cast_or_fail(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
        let shown = || -> Result<StringArray> {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            let text = |row| array.is_valid(row).then(|| formatter.value(row).try_to_string()).transpose();
            Ok((0..array.len()).map(text).collect::<Result<_, _>>()?)
        };
        Ok(match array.data_type() {
            DataType::Utf8 => Self::Texts(array.as_string().clone()),
            DataType::Int32 | DataType::Int64 => Self::Integers(integers()?),
            DataType::Float64 => Self::Floats(array.as_primitive::<Float64Type>().clone()),
            DataType::Timestamp(..) => Self::Times(integers()?),
            DataType::List(_) => {
                Self::Lists(array.as_list().clone(), Self::new(array.as_list::<i32>().values())?.into())
            }
            kind if kind.is_numeric() || *kind == DataType::Boolean => Self::Literals(shown()?),
            _ => Self::Texts(shown()?),
        })
    }

    fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Integers(numbers) | Self::Times(numbers) => numbers.is_null(row),
            Self::Floats(numbers) => numbers.is_null(row),
            Self::Texts(texts) | Self::Literals(texts) => texts.is_null(row),
            Self::Lists(lists, _) => lists.is_null(row),
        }
    }

    /// A value as text, which is empty for null. A list is written as JSON.
    pub fn text<'a>(&'a self, row: usize, buffer: &'a mut String) -> Result<&'a str> {
        buffer.clear();
        match self {
            _ if self.is_null(row) => {}
            Self::Texts(texts) | Self::Literals(texts) => return Ok(texts.value(row)),
            Self::Integers(numbers) => buffer.push_str(itoa::Buffer::new().format(numbers.value(row))),
            Self::Floats(numbers) => write!(buffer, "{:?}", numbers.value(row))?,
            Self::Times(times) => {
                let micros = times.value(row);
                let digits = if micros % 1000 == 0 { SecondsFormat::Millis } else { SecondsFormat::Micros };
                buffer.extend(DateTime::from_timestamp_micros(micros).map(|time| time.to_rfc3339_opts(digits, true)));
            }
            Self::Lists(..) => {
                let mut json = Vec::new();
                self.json(row, &mut json, &mut String::new())?;
                *buffer = String::from_utf8(json)?;
            }
        }
        Ok(buffer)
    }

    /// Appends a value as JSON.
    pub fn json(&self, row: usize, line: &mut Vec<u8>, buffer: &mut String) -> Result<()> {
        match self {
            _ if self.is_null(row) => line.extend_from_slice(b"null"),
            Self::Texts(_) | Self::Times(_) => json_text(line, self.text(row, buffer)?)?,
            Self::Integers(_) | Self::Literals(_) => line.extend_from_slice(self.text(row, buffer)?.as_bytes()),
            Self::Floats(numbers) => serde_json::to_writer(line, &numbers.value(row))?,
            Self::Lists(lists, items) => {
                line.push(b'[');
                let offsets = lists.value_offsets();
                for item in offsets[row]..offsets[row + 1] {
                    line.extend((item > offsets[row]).then_some(b','));
                    items.json(item as usize, line, buffer)?;
                }
                line.push(b']');
            }
        }
        Ok(())
    }
}

/// Appends a JSON string in which every character that a terminal would act on is escaped.
pub fn json_text(line: &mut Vec<u8>, text: &str) -> Result<()> {
    if text.is_ascii() {
        return Ok(serde_json::to_writer(line, text)?);
    }
    for character in serde_json::to_string(text)?.chars() {
        let mut buffer = [0; 4];
        let plain = &*character.encode_utf8(&mut buffer);
        if printable(plain) == plain {
            line.extend_from_slice(plain.as_bytes())
        } else {
            write!(line, "\\u{:04x}", u32::from(character))?
        }
    }
    Ok(())
}
