//! Listings that are JSON documents, on one line or many: arrays of rows, as CDX servers give with `output=json`.

use std::fmt;
use std::io::BufReader;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::layout::CdxLayout;
use super::row::{CdxLine, json_cells, json_object};
use crate::io::input::Input;

/// Whether the text is one that cannot be read line by line.
pub(super) fn is_document(start: &str) -> bool {
    let first = start.trim_ascii_start().lines().next().unwrap_or_default().trim_ascii();
    first.starts_with('[') || first == "{"
}

/// Streams the rows of one document, or of several that were joined. `each` gets their numbers, from 1.
pub(super) fn read(mut input: Input, mut each: impl FnMut(CdxLine<'_>, u64) -> Result<()>) -> Result<()> {
    let name = input.name().to_owned();
    let has_arrays = input.peek(4096)?.trim_ascii_start().starts_with(b"[");
    let mut rows = RowReader { each: &mut each, layout: None, number: 0, error: None };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(input));
    let damaged = || format!("{name} is not a listing in JSON, or is cut short");
    if !has_arrays {
        return json.into_iter::<Box<RawValue>>().try_for_each(|row| rows.take(row.with_context(damaged)?.get()));
    }
    loop {
        let parsed = json.deserialize_seq(&mut rows);
        if let Some(error) = rows.error.take() {
            return Err(error.context(format!("cannot read {name}")));
        }
        parsed.with_context(damaged)?;
        if json.end().is_ok() {
            return Ok(());
        }
    }
}

struct RowReader<'a> {
    each: &'a mut dyn FnMut(CdxLine<'_>, u64) -> Result<()>,
    /// The layout that the latest header gave, or else the first row.
    layout: Option<CdxLayout>,
    number: u64,
    /// Why the parser was stopped, since its own error type holds only text.
    error: Option<anyhow::Error>,
}

impl RowReader<'_> {
    fn take(&mut self, json: &str) -> Result<()> {
        self.number += 1;
        let Some(cells) = json_cells(json) else { return (self.each)(json_object(json, None, None), self.number) };
        let cells = cells.iter().map(|cell| &**cell).collect_vec();
        let mut line = self.layout.map_or(CdxLine::Header, |layout| layout.read_fields(&cells));
        if line == CdxLine::Header {
            line = self.layout.insert(CdxLayout::of_rows(std::slice::from_ref(&cells))?).read_fields(&cells);
        }
        // Each header was applied here, so the caller has nothing to do for it.
        (self.each)(if line == CdxLine::Header { CdxLine::Other } else { line }, self.number)
    }
}

impl<'de> Visitor<'de> for &mut RowReader<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element::<Box<RawValue>>()? {
            if let Err(error) = self.take(row.get()) {
                self.error = Some(error);
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
