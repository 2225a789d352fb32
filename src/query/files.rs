//! A user's CSV or Parquet file as a table.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use csv::StringRecord;
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::rows::unique_names;
use super::table::{QueryTable, TableFiles, cast_or_fail};
use crate::io::input::{self, Input};
use crate::io::output::Scratch;
use crate::study;

/// Where two are equally frequent in the header the later wins, since it is the less likely to be part of a name.
const SEPARATORS: [u8; 4] = *b"|,;\t";
const HEAD_BYTES: usize = 1 << 16;
const BATCH_ROWS: usize = 8192;

/// Opens a Parquet file, a folder of them, or a CSV file, which is copied into `scratch` as Parquet.
pub fn open(path: &Path, scratch: &Scratch) -> Result<QueryTable> {
    let table = |columns: &Schema, paths| QueryTable::union(columns, vec![TableFiles { label: None, paths }]);
    if path.is_dir() {
        let paths = study::table::files(path)?;
        ensure!(!paths.is_empty(), "{} holds no Parquet files", path.display());
        return table(&Schema::empty(), paths);
    }
    let mut input = input::open(path)?;
    let copy = scratch.path().join(format!("{}.parquet", uuid::Uuid::new_v4()));
    let head = input.peek(4)?;
    if head.starts_with(b"PAR1") && input::is_seekable(path)? {
        return table(&Schema::empty(), vec![path.into()]);
    } else if head.starts_with(b"PAR1") {
        std::io::copy(&mut input, &mut File::create(&copy)?)?;
        return table(&Schema::empty(), vec![copy]);
    }
    ensure!(!head.starts_with(b"PK\x03\x04"), "{} is a workbook or a zip file; save it as CSV", input.name());
    let columns = copy_csv(input.text(), &copy).with_context(|| format!("cannot read {}", input::name(path)))?;
    table(&columns, vec![copy])
}

/// Writes every cell as text, and returns the columns with the narrowest types that hold all of their cells.
fn copy_csv(mut text: Input, copy: &Path) -> Result<Schema> {
    let head = text.peek(HEAD_BYTES)?;
    let header = input::lines(&head).find(|line| !line.is_empty()).unwrap_or_default();
    let unquoted = header.split(|&byte| byte == b'"').step_by(2).collect_vec().concat();
    let count = |separator: &u8| unquoted.iter().filter(|byte| *byte == separator).count();
    let separator = SEPARATORS.into_iter().filter(|separator| count(separator) > 0).max_by_key(count).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).flexible(true).from_reader(text);
    let names =
        unique_names(reader.headers().map_err(explain)?.iter().map(|name| name.trim().to_lowercase()).collect());
    ensure!(!names.is_empty(), "it is empty, but needs a header row");

    let schema = Arc::new(Schema::new(names.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect_vec()));
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(16 * BATCH_ROWS)).build();
    let mut writer = ArrowWriter::try_new(File::create(copy)?, schema.clone(), Some(properties))?;
    let mut kinds: Vec<Option<Vec<DataType>>> = vec![None; names.len()];
    for rows in &reader.records().chunks(BATCH_ROWS) {
        let rows: Vec<StringRecord> = rows.try_collect().map_err(explain)?;
        rows.iter().try_for_each(|row| check_width(row, names.len()))?;
        let mut columns = Vec::new();
        for (index, kinds) in kinds.iter_mut().enumerate() {
            let cells: StringArray = rows.iter().map(|row| row.get(index).filter(|cell| !cell.is_empty())).collect();
            if cells.null_count() < cells.len() {
                kinds.get_or_insert_with(candidates).retain(|kind| holds(kind, &cells));
            }
            columns.push(Arc::new(cells) as ArrayRef);
        }
        writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
    }
    writer.close()?;
    let kinds = kinds.into_iter().map(|kinds| kinds.into_iter().flatten().next().unwrap_or(DataType::Utf8));
    Ok(Schema::new(names.iter().zip(kinds).map(|(name, kind)| Field::new(name, kind, true)).collect_vec()))
}

fn explain(error: csv::Error) -> anyhow::Error {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos: Some(position), .. } => {
            anyhow::anyhow!("line {} is not UTF-8; save the file as CSV UTF-8", position.line())
        }
        _ => error.into(),
    }
}

/// Refuses a row that would lose cells, or that has taken in other rows after a quote that was not closed.
fn check_width(row: &StringRecord, width: usize) -> Result<()> {
    let line = row.position().map_or(0, csv::Position::line);
    if row.iter().skip(width).any(|cell| !cell.is_empty()) {
        bail!("line {line} has more cells than the header; put quotes around a cell that holds the separator");
    }
    let is_open =
        row.iter().next_back().is_some_and(|cell| cell.ends_with('\n') || row.len() < width && cell.contains('\n'));
    ensure!(!is_open, "a quote on line {line} seems not to be closed, and would hide the rows after it");
    Ok(())
}

fn candidates() -> Vec<DataType> {
    let time = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    vec![DataType::Int64, DataType::Float64, DataType::Boolean, DataType::Date32, time]
}

/// Whether a type keeps all that the cells say. Codes such as `007`, and numbers too long for a float, stay text.
fn holds(kind: &DataType, cells: &StringArray) -> bool {
    let is_number = |cell: &str| match cell.trim_start_matches('-').as_bytes() {
        [b'0', b'0'..=b'9', ..] => false,
        digits => digits.first().is_some_and(|first| first.is_ascii_digit() || *first == b'.'),
    };
    let fits = |cell: &str| match kind {
        DataType::Int64 => is_number(cell),
        DataType::Float64 => is_number(cell) && (cell.len() <= 15 || cell.contains('.')),
        DataType::Boolean => cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false"),
        DataType::Date32 => cell.len() == "2026-01-31".len() && cell.contains('-'),
        _ => true,
    };
    cells.iter().flatten().all(fits) && cast_or_fail(&(Arc::new(cells.clone()) as ArrayRef), kind).is_ok()
}
