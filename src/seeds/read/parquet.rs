//! The column of IRIs in a Parquet file.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::column::{self, Column};
use super::{Sink, list};
use crate::io::input::{Input, Meter, Share};
use crate::io::texts::Texts;

const BATCH_ROWS: usize = 8192;

/// Parquet is read from its end, so a stream has to reach the disk first.
pub(super) fn copy(stream: &mut Input, scratch: &Path) -> Result<File> {
    let mut file = tempfile::tempfile_in(scratch)?;
    std::io::copy(stream, &mut file).with_context(|| format!("cannot copy {} to the disk", stream.name()))?;
    Ok(file)
}

/// The cells of a text column, or of a column of lists of text. Any other has none.
fn cells(array: &ArrayRef) -> Box<dyn Iterator<Item = &[u8]> + '_> {
    if let Some(texts) = array.as_string_opt::<i32>() {
        Box::new(texts.iter().flatten().map(str::as_bytes))
    } else if let Some(bytes) = array.as_binary_opt::<i32>() {
        Box::new(bytes.iter().flatten())
    } else if let Some(lists) = array.as_list_opt::<i32>() {
        cells(lists.values())
    } else {
        Box::new(std::iter::empty())
    }
}

/// Reads `share` of the row groups.
pub(super) fn read(file: File, share: Share, wanted: Option<&str>, meter: &Meter, sink: &Sink<'_>) -> Result<()> {
    // Without the writer's own schema, every kind of text arrives as plain strings.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::load(&file, options).context("it is damaged or cut short")?;
    let builder =
        |file| ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone()).with_batch_size(BATCH_ROWS);

    let mut columns: Vec<_> = metadata.schema().fields().iter().map(|field| Column::named(field.name())).collect();
    if wanted.is_none()
        && let Some(first) = builder(file.try_clone()?).build()?.next()
    {
        for (column, array) in columns.iter_mut().zip(first?.columns()) {
            cells(array).for_each(|cell| column.look_at(cell));
        }
    }
    let mask = ProjectionMask::roots(metadata.parquet_schema(), [column::choose(&columns, wanted)?]);

    let groups = share.of(metadata.metadata().num_row_groups() as u64).map(|group| group as usize);
    let bytes_per_row = file.metadata()?.len() as f64 / metadata.metadata().file_metadata().num_rows() as f64;
    let mut batches = builder(file).with_projection(mask).with_row_groups(groups.collect()).build()?;
    let read = |texts: &mut Texts| {
        while !texts.is_full()
            && let Some(batch) = batches.next()
        {
            let array = batch?.column(0).clone();
            cells(&array).for_each(|cell| texts.push(cell));
            meter((array.len() as f64 * bytes_per_row) as u64);
        }
        Ok(())
    };
    sink.pump(read, list::add)
}
