//! Reads a table's rows from Parquet files.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::cell::ColumnValues;
use super::declare::{Layout, Row};
use super::migrate;

pub(super) const BATCH_ROWS: usize = 4096;

/// Some consecutive rows of a file. The rows that it hands out borrow their text from it.
pub struct Batch<R> {
    columns: Vec<ColumnValues>,
    len: usize,
    row: PhantomData<fn() -> R>,
}

impl<R: Row> Batch<R> {
    /// Takes a batch with the table's columns in their order. `path` is the file that it came from.
    pub(crate) fn new(batch: &RecordBatch, path: &Path) -> Result<Self> {
        let columns: Vec<_> = batch.columns().iter().filter_map(ColumnValues::new).collect();
        let sound = (0..batch.num_rows()).all(|index| R::get(&columns, index).is_some());
        ensure!(sound, "{} does not hold rows of the table {}", path.display(), R::LAYOUT.name);
        Ok(Self { columns, len: batch.num_rows(), row: PhantomData })
    }

    /// The rows in file order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = R::At<'_>> {
        (0..self.len).map(|index| R::get(&self.columns, index).expect("checked when the batch was read"))
    }
}

/// Streams the rows of one file.
pub fn read<R: Row>(path: &Path) -> Result<impl Iterator<Item = Result<Batch<R>>> + use<R>> {
    let names: Vec<_> = R::LAYOUT.columns.iter().map(|column| column.name).collect();
    let owned = path.to_owned();
    Ok(batches(path, &names)?.map(move |batch| Batch::new(&batch?, &owned)))
}

/// Streams the named columns of one file, in that order. Those that its format lacks are derived from others.
pub fn batches(path: &Path, columns: &[&str]) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
    let cannot_read = format!("cannot read {}", path.display());
    let builder = open(path)?;
    let sources = migrate::sources(builder.schema(), columns).context(cannot_read.clone())?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), sources);
    let reader = builder.with_projection(mask).with_batch_size(BATCH_ROWS).build().context(cannot_read.clone())?;
    let columns: Vec<String> = columns.iter().map(|&name| name.into()).collect();
    let select = move |batch: Result<RecordBatch, _>| migrate::select(&batch?, &columns);
    Ok(Box::new(reader.map(select).map(move |batch| batch.with_context(|| cannot_read.clone()))))
}

/// Streams every column that a file has.
pub fn all_batches(path: &Path) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
    let schema = schema(path)?;
    batches(path, &schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>())
}

/// The columns that a file has.
pub fn schema(path: &Path) -> Result<SchemaRef> {
    Ok(open(path)?.schema().clone())
}

/// Whether a file has exactly the table's columns, which one of an earlier format may not.
pub(in crate::study) fn has_columns_of(path: &Path, layout: &Layout) -> Result<bool> {
    let names = layout.columns.iter().map(|column| column.name);
    Ok(schema(path)?.fields().iter().map(|field| field.name().as_str()).eq(names))
}

/// The number of rows in a file, from its footer.
pub fn count(path: &Path) -> Result<u64> {
    Ok(open(path)?.metadata().file_metadata().num_rows().try_into()?)
}

/// The Parquet files of a folder, by name; none if there is no such folder.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    crate::io::output::files(folder, ".parquet")
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let open = || -> Result<_> { Ok(ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?) };
    open().with_context(|| format!("cannot read {}", path.display()))
}
