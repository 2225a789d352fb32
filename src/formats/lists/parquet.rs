//! The column of IRIs in a Parquet file, and the plain columns beside it.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::column::{self, CellContent, ColumnSample};
use super::sink::{LinkSink, Links};
use crate::io::input::{Meter, Share};

const BATCH_ROWS: i64 = 8192;
const BATCH_BYTES: i64 = 1 << 20;
/// The fewest rows of a large row group that one thread decodes. Each such thread reads the dictionaries again.
const PIECE_ROWS: usize = 1 << 16;
/// The choice of a column ends with the part in which this many rows have been seen.
const SAMPLE_ROWS: usize = 5000;

/// The column that holds the IRIs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ChosenColumn {
    name: String,
    content: CellContent,
}

struct ParquetFile<'a> {
    path: &'a Path,
    metadata: ArrowReaderMetadata,
}

impl<'a> ParquetFile<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        // Without the writer's own schema, every kind of text arrives as plain strings.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = ArrowReaderMetadata::load(&File::open(path)?, options).context("it is damaged or cut short")?;
        Ok(Self { path, metadata })
    }

    fn columns(&self) -> Vec<ColumnSample> {
        self.metadata.schema().fields().iter().map(|field| ColumnSample::named(field.name())).collect()
    }

    fn rows_in(&self, group: usize) -> usize {
        self.metadata.metadata().row_group(group).num_rows().max(0) as usize
    }

    /// Some rows of a group. Each reader opens the file for itself, since clones of a handle would share its position.
    fn batches(&self, group: usize, rows: Range<usize>, mask: ProjectionMask) -> Result<ParquetRecordBatchReader> {
        let sizes = self.metadata.metadata().row_group(group);
        let row_bytes = sizes.total_byte_size() / sizes.num_rows().max(1);
        let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS);
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(self.path)?, self.metadata.clone());
        let mut builder =
            builder.with_batch_size(batch_rows as usize).with_projection(mask).with_row_groups(vec![group]);
        if rows.len() < self.rows_in(group) {
            builder = builder.with_offset(rows.start).with_limit(rows.len());
        }
        Ok(builder.build()?)
    }

    /// Adds the first rows to `columns`, which are matched by name, and returns how many there were.
    fn sample(&self, columns: &mut Vec<ColumnSample>) -> Result<usize> {
        let mut rows = 0;
        for group in 0..self.metadata.metadata().num_row_groups() {
            for batch in self.batches(group, 0..self.rows_in(group), ProjectionMask::all())? {
                let batch = batch?;
                for (own, array) in self.columns().into_iter().zip(batch.columns()) {
                    let position = columns.iter().position(|known| known.name == own.name).unwrap_or(columns.len());
                    columns.resize(columns.len().max(position + 1), own);
                    (0..array.len()).for_each(|row| cells(array, row, &mut |cell| columns[position].look_at(cell)));
                }
                rows += batch.num_rows();
                if rows >= SAMPLE_ROWS {
                    return Ok(rows);
                }
            }
        }
        Ok(rows)
    }
}

/// Chooses one column for all `parts` by their first rows; none if they have no rows.
pub(super) fn choose_column<'a>(
    parts: impl Iterator<Item = &'a Path>,
    wanted: Option<&str>,
) -> Result<Option<ChosenColumn>> {
    let mut columns = Vec::new();
    let mut rows = 0;
    for part in parts {
        let name = || part.file_name().unwrap_or_default().to_string_lossy().into_owned();
        rows += ParquetFile::open(part).and_then(|file| file.sample(&mut columns)).with_context(name)?;
        if rows >= SAMPLE_ROWS {
            break;
        }
    }
    chosen(&columns, wanted)
}

fn chosen(columns: &[ColumnSample], wanted: Option<&str>) -> Result<Option<ChosenColumn>> {
    if columns.is_empty() {
        return Ok(None);
    }
    let column = &columns[column::choose(columns, wanted)?];
    Ok(Some(ChosenColumn { name: column.name.clone(), content: column.content() }))
}

/// Calls `each` with a row's text, or with each text in its list. Other types have none.
fn cells(array: &ArrayRef, row: usize, each: &mut dyn FnMut(&[u8])) {
    if array.is_null(row) {
    } else if let Some(texts) = array.as_string_opt::<i32>() {
        each(texts.value(row).as_bytes());
    } else if let Some(bytes) = array.as_binary_opt::<i32>() {
        each(bytes.value(row));
    } else if let Some(lists) = array.as_list_opt::<i32>() {
        let offsets = lists.value_offsets();
        (offsets[row]..offsets[row + 1]).for_each(|item| cells(lists.values(), item as usize, each));
    }
}

fn is_field(kind: &DataType) -> bool {
    kind.is_primitive() || matches!(kind, DataType::Utf8 | DataType::Boolean)
}

/// What to read of a Parquet file.
pub(super) struct ParquetRequest<'a> {
    pub(super) path: &'a Path,
    /// The share of the row groups.
    pub(super) share: Share,
    /// The column, if it was chosen for a whole folder.
    pub(super) column: Option<&'a ChosenColumn>,
    /// The user's choice of a column.
    pub(super) wanted: Option<&'a str>,
    /// Fields that all rows have, beside their own.
    pub(super) partition: &'a [(String, String)],
}

pub(super) fn read(request: &ParquetRequest<'_>, meter: &Meter, sink: &dyn LinkSink) -> Result<()> {
    let file = ParquetFile::open(request.path)?;
    let metadata = file.metadata.metadata();
    let column = match request.column {
        Some(column) => Some(column.clone()),
        None => {
            let mut columns = Vec::new();
            file.sample(&mut columns)?;
            chosen(&columns, request.wanted)?
        }
    };
    let total_rows = metadata.file_metadata().num_rows();
    let Some(column) = column.filter(|_| total_rows > 0) else { return Ok(()) };

    let columns = file.columns();
    let position = columns.iter().position(|own| own.name == column.name);
    let position = position.with_context(|| format!("it lacks the column {:?} that other parts have", column.name))?;
    let fields = file.metadata.schema().fields();
    let projection = (0..fields.len()).filter(|&at| at == position || is_field(fields[at].data_type())).collect_vec();
    let names = column::field_names(&columns);
    let reader = BatchReader {
        names: projection.iter().map(|&at| names[at].as_str()).collect(),
        column: projection.partition_point(|&at| at < position),
        content: column.content,
        partition: request.partition,
    };
    let mask = ProjectionMask::roots(file.metadata.parquet_schema(), projection);

    let bytes_per_row = request.path.metadata()?.len() as f64 / total_rows as f64;
    pieces(&file, request.share).into_par_iter().with_max_len(1).try_for_each(|piece| {
        let mut rows_before = piece.rows_before;
        for batch in file.batches(piece.group, piece.rows, mask.clone())? {
            let batch = batch?;
            meter((batch.num_rows() as f64 * bytes_per_row) as u64);
            sink.batch(&mut |links| reader.add(links, &batch, rows_before))?;
            rows_before += batch.num_rows() as u64;
        }
        Ok(())
    })
}

/// The rows of one group that one thread decodes.
struct GroupPiece {
    group: usize,
    rows: Range<usize>,
    /// The rows of the file that lie before the first of these.
    rows_before: u64,
}

/// The row groups that fall to `share`. Those with more than half of a thread's work are cut up.
fn pieces(file: &ParquetFile<'_>, share: Share) -> Vec<GroupPiece> {
    let ours = share.of(file.metadata.metadata().num_row_groups() as u64);
    let ours = ours.start as usize..ours.end as usize;
    let rows_in = |groups: Range<usize>| groups.map(|group| file.rows_in(group)).sum::<usize>();
    let most_rows = rows_in(ours.clone()).div_ceil(2 * rayon::current_num_threads()).max(PIECE_ROWS);
    let mut group_start = rows_in(0..ours.start);
    let mut pieces = Vec::new();
    for group in ours {
        let rows = file.rows_in(group);
        pieces.extend((0..rows).step_by(most_rows).map(|start| GroupPiece {
            group,
            rows: start..rows.min(start + most_rows),
            rows_before: (group_start + start) as u64,
        }));
        group_start += rows;
    }
    pieces
}

/// Knows the columns of the batches that are read.
struct BatchReader<'a> {
    names: Vec<&'a str>,
    column: usize,
    content: CellContent,
    partition: &'a [(String, String)],
}

impl BatchReader<'_> {
    fn add(&self, links: &mut dyn Links, batch: &RecordBatch, rows_before: u64) -> Result<()> {
        let options = FormatOptions::new();
        let mut fields = Vec::new();
        for (name, array) in self.names.iter().zip(batch.columns()).filter(|(_, array)| is_field(array.data_type())) {
            fields.push((name, ArrayFormatter::try_new(array.as_ref(), &options)?, array.data_type().is_floating()));
        }
        let mut value = String::new();
        for row in 0..batch.num_rows() {
            links.begin_record(rows_before + row as u64 + 1);
            for (name, formatter, is_float) in &fields {
                value.clear();
                formatter.value(row).write(&mut value)?;
                // pandas stores integers as floats where one is missing.
                links.field(name, value.strip_suffix(".0").filter(|_| *is_float).unwrap_or(&value));
            }
            self.partition.iter().for_each(|(name, value)| links.field(name, value));
            cells(batch.column(self.column), row, &mut |cell| self.content.add_bytes(links, cell));
            links.end_record();
        }
        Ok(())
    }
}
