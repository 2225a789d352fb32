//! Streams a result to a terminal or a file.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, TableComponent, presets};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use super::cells::{Cells, json_text};
use super::rows::Rows;
use crate::io::output::{self, printable};

/// A table for the terminal is aligned in pages of this many rows, so that it streams.
const PAGE_ROWS: usize = 1000;
/// A row group of Parquet is held in memory until it has this many rows.
const GROUP_ROWS: usize = 1 << 17;

/// How a result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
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

impl OutputFormat {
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

/// Writes rows as they come: to `file`, whole or not at all, or to stdout.
pub fn print(rows: Rows, format: OutputFormat, file: Option<&Path>) -> Result<()> {
    if let Some(path) = file.filter(|file| *file != Path::new("-")) {
        return output::write_with(path, |out| write(rows, format, out));
    }
    let terminal = io::stdout().is_terminal();
    ensure!(!terminal || format != OutputFormat::Parquet, "Parquet is not for a terminal; name a file with -o");
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if terminal && format == OutputFormat::Csv { csv(rows, &mut out, true) } else { write(rows, format, &mut out) }?;
    Ok(out.flush()?)
}

/// Writes rows as they come.
pub fn write(rows: Rows, format: OutputFormat, out: &mut dyn Write) -> Result<()> {
    match format {
        OutputFormat::Table => table(rows, out),
        OutputFormat::Csv => csv(rows, out, false),
        OutputFormat::Json => json(rows, out),
        OutputFormat::Parquet => parquet(rows, out),
    }
}

fn for_each_row(rows: Rows, visit: &mut dyn FnMut(&[Cells], usize) -> Result<()>) -> Result<()> {
    for batch in rows {
        let batch = batch?;
        let columns = batch.columns().iter().map(Cells::new).collect::<Result<Vec<_>>>()?;
        (0..batch.num_rows()).try_for_each(|row| visit(&columns, row))?;
    }
    Ok(())
}

fn table(rows: Rows, out: &mut dyn Write) -> Result<()> {
    let schema = rows.schema();
    let mut page = comfy_table::Table::new();
    page.load_preset(presets::NOTHING).set_style(TableComponent::HeaderLines, '─');
    page.set_header(schema.fields().iter().map(|field| printable(field.name())));
    for (column, field) in page.column_iter_mut().zip(schema.fields()) {
        column.set_padding((0, 1));
        column.set_cell_alignment(if field.data_type().is_numeric() {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    let blank = page.clone();
    let mut buffer = String::new();
    for_each_row(rows, &mut |columns, row| {
        if page.row_count() == PAGE_ROWS {
            writeln!(out, "{}\n", std::mem::replace(&mut page, blank.clone()).trim_fmt())?;
        }
        let texts = columns.iter().map(|cells| Ok(printable(cells.text(row, &mut buffer)?).into_owned()));
        page.add_row(texts.collect::<Result<Vec<_>>>()?);
        Ok(())
    })?;
    Ok(writeln!(out, "{}", page.trim_fmt())?)
}

fn csv(rows: Rows, out: &mut dyn Write, terminal: bool) -> Result<()> {
    // csv's error hides the I/O error by which a closed pipe is known.
    let unwrap = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("cannot write CSV: {other:?}"),
    };
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
    let schema = rows.schema();
    let header = schema.fields().iter().map(|field| spreadsheet(&printable(field.name())).into_owned());
    writer.write_record(header).map_err(unwrap)?;
    let mut buffer = String::new();
    for_each_row(rows, &mut |columns, row| {
        for cells in columns {
            let text = cells.text(row, &mut buffer)?;
            let written = match cells {
                Cells::Texts(_) if terminal => writer.write_field(spreadsheet(&printable(text)).as_bytes()),
                Cells::Texts(_) => writer.write_field(spreadsheet(text).as_bytes()),
                _ => writer.write_field(text),
            };
            written.map_err(unwrap)?;
        }
        writer.write_record(None::<&[u8]>).map_err(unwrap)
    })?;
    Ok(writer.flush()?)
}

/// A CSV field that a spreadsheet does not run as a formula.
fn spreadsheet(text: &str) -> Cow<'_, str> {
    let formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{text}").into() } else { text.into() }
}

fn json(rows: Rows, out: &mut dyn Write) -> Result<()> {
    let mut keys = Vec::new();
    for field in rows.schema().fields() {
        let mut key = vec![if keys.is_empty() { b'{' } else { b',' }];
        json_text(&mut key, field.name())?;
        key.push(b':');
        keys.push(key);
    }
    let mut line = Vec::new();
    let mut buffer = String::new();
    for_each_row(rows, &mut |columns, row| {
        line.clear();
        for (key, cells) in keys.iter().zip(columns) {
            line.extend_from_slice(key);
            cells.json(row, &mut line, &mut buffer)?;
        }
        line.extend_from_slice(b"}\n");
        Ok(out.write_all(&line)?)
    })
}

fn parquet(rows: Rows, out: &mut dyn Write) -> Result<()> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_row_count(Some(GROUP_ROWS));
    // The bytes pass through a buffer, since parquet's error would hide the I/O error by which a closed pipe is known.
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties.build()))?;
    for batch in rows {
        writer.write(&batch?)?;
        out.write_all(writer.inner())?;
        writer.inner_mut().clear();
    }
    Ok(out.write_all(&writer.into_inner()?)?)
}
