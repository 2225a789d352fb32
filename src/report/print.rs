//! Streams a result to a terminal or a file.

use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, TableComponent, presets};
use polars::prelude::{DataFrame, LazyFrame, Schema};

use super::text;
use crate::analysis::{Value, sql};
use crate::io::output::{self, printable};

/// A table for the terminal is aligned in pages of this many rows, so that it streams.
const PAGE_ROWS: usize = 1000;

/// How a result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns, for people.
    #[default]
    Table,
    /// With a header. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    Csv,
    /// One object a line.
    Json,
    /// With the result's own types.
    Parquet,
}

impl Format {
    /// The format that a file's extension names, or else a table.
    pub fn of(path: Option<&Path>) -> Self {
        let extension = path.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("csv") => Self::Csv,
            Some("json" | "jsonl" | "ndjson") => Self::Json,
            Some("parquet") => Self::Parquet,
            _ => Self::Table,
        }
    }
}

type Batches<'a> = &'a mut dyn Iterator<Item = Result<DataFrame>>;

/// Runs `plan`, and writes its rows as they come: to `file`, whole or not at all, or to stdout.
pub fn print(mut plan: LazyFrame, format: Format, file: Option<&Path>) -> Result<()> {
    let file = file.filter(|file| *file != Path::new("-"));
    let terminal = file.is_none() && io::stdout().is_terminal();
    ensure!(!terminal || format != Format::Parquet, "Parquet is not for a terminal; name a file with -o");
    let schema = plan.collect_schema().map_err(sql::explain)?;
    let mut batches = std::iter::once(Ok(plan.collect().map_err(sql::explain)?));
    let mut write = |out: &mut dyn Write| match format {
        Format::Table => table(out, &schema, &mut batches),
        Format::Csv => csv(out, &schema, &mut batches, terminal),
        Format::Json => json(out, &schema, &mut batches),
        Format::Parquet => parquet(out, &schema, &mut batches),
    };
    match file {
        Some(path) => output::write_with(path, |out| write(out)),
        None => {
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            write(&mut out)?;
            Ok(out.flush()?)
        }
    }
}

/// A whole result as CSV.
pub(super) fn to_csv(frame: &DataFrame) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    csv(&mut bytes, frame.schema(), &mut std::iter::once(Ok(frame.clone())), false)?;
    Ok(bytes)
}

fn for_each_row(batches: Batches, visit: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
    for batch in batches {
        let mut batch = batch?;
        batch.rechunk_mut();
        let mut columns: Vec<_> = batch.columns().iter().map(|column| column.as_materialized_series().iter()).collect();
        let mut row = Vec::new();
        for _ in 0..batch.height() {
            row.clear();
            row.extend(columns.iter_mut().filter_map(Iterator::next).map(Value::from));
            visit(&row)?;
        }
    }
    Ok(())
}

fn table(out: &mut dyn Write, schema: &Schema, batches: Batches) -> Result<()> {
    let mut page = comfy_table::Table::new();
    page.load_preset(presets::NOTHING).set_style(TableComponent::HeaderLines, '─');
    page.set_header(schema.iter_names().map(|name| printable(name)));
    for (column, kind) in page.column_iter_mut().zip(schema.iter_values()) {
        column.set_padding((0, 1));
        column.set_cell_alignment(if kind.is_primitive_numeric() { CellAlignment::Right } else { CellAlignment::Left });
    }
    let blank = page.clone();
    for_each_row(batches, &mut |row| {
        if page.row_count() == PAGE_ROWS {
            writeln!(out, "{}\n", std::mem::replace(&mut page, blank.clone()).trim_fmt())?;
        }
        page.add_row(row.iter().map(|value| printable(&value.to_string()).into_owned()));
        Ok(())
    })?;
    Ok(writeln!(out, "{}", page.trim_fmt())?)
}

fn csv(out: &mut dyn Write, schema: &Schema, batches: Batches, terminal: bool) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let mut number = String::new();
    let mut write = |row: &[Value]| {
        let fields = row.iter().try_for_each(|value| match value {
            Value::Text(text) if terminal => writer.write_field(text::spreadsheet(&printable(text)).as_bytes()),
            Value::Text(text) => writer.write_field(text::spreadsheet(text).as_bytes()),
            other => {
                number.clear();
                let _ = write!(number, "{other}");
                writer.write_field(&number)
            }
        });
        // csv's error hides the I/O error by which a closed pipe is known.
        fields.and_then(|()| writer.write_record(None::<&[u8]>)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => anyhow::anyhow!("cannot write CSV: {other:?}"),
        })
    };
    write(&schema.iter_names().map(|name| name.as_str().into()).collect::<Vec<_>>())?;
    for_each_row(batches, &mut write)?;
    Ok(writer.flush()?)
}

fn json(out: &mut dyn Write, schema: &Schema, batches: Batches) -> Result<()> {
    let keys: Vec<_> = schema.iter_names().map(|name| format!("{}:", serde_json::Value::from(name.as_str()))).collect();
    let mut line = Vec::new();
    for_each_row(batches, &mut |row| {
        line.clear();
        for (key, value) in keys.iter().zip(row) {
            line.push(if line.is_empty() { b'{' } else { b',' });
            line.extend_from_slice(key.as_bytes());
            match value {
                Value::Null => line.extend_from_slice(b"null"),
                Value::Text(text) => json_text(&mut line, text)?,
                Value::Float(number) => serde_json::to_writer(&mut line, number)?,
                Value::Boolean(_) | Value::Integer(_) => write!(line, "{value}")?,
            }
        }
        line.extend_from_slice(b"}\n");
        Ok(out.write_all(&line)?)
    })
}

/// A JSON string in which every character that a terminal would act on is escaped.
fn json_text(line: &mut Vec<u8>, text: &str) -> Result<()> {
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

fn parquet(out: &mut dyn Write, schema: &Schema, batches: Batches) -> Result<()> {
    use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
    use std::sync::Arc;
    let mut bytes = Vec::new();
    for batch in batches {
        let batch = batch?;
        let rows = crate::analysis::records(&batch);
        let columns = schema.iter().map(|(name, kind)| {
            let array: ArrayRef = match kind {
                _ if kind.is_integer() => Arc::new(Int64Array::from_iter(rows.iter().map(|row| row.integer(name)))),
                _ if kind.is_float() => Arc::new(Float64Array::from_iter(rows.iter().map(|row| row.float(name)))),
                _ => Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.text(name)))),
            };
            (name, array)
        });
        let batch = RecordBatch::try_from_iter(columns)?;
        let mut writer = parquet::arrow::ArrowWriter::try_new(&mut bytes, batch.schema(), None)?;
        writer.write(&batch)?;
        writer.close()?;
    }
    Ok(out.write_all(&bytes)?)
}
