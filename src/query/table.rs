//! Parquet files as one table: which columns it has, and how each file's columns become those.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringViewArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use rayon::prelude::*;

use crate::study;

const BATCH_ROWS: usize = 8192;
/// The column that holds each source's label.
const LABEL: &str = "study";

pub(super) type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

/// The files that one study, or one other source, gives to a table.
pub struct TableFiles {
    /// With a label, the table has a column `study` that holds it.
    pub label: Option<String>,
    /// The Parquet files, in order.
    pub paths: Vec<PathBuf>,
}

/// The rows of some Parquet files. Its columns are named in lower case.
#[derive(Debug)]
pub struct QueryTable {
    pub(super) schema: SchemaRef,
    pub(super) files: Vec<Arc<TableFile>>,
}

/// One file of a table, with its footer.
#[derive(Debug)]
pub(super) struct TableFile {
    path: PathBuf,
    label: Option<String>,
    pub(super) footer: ArrowReaderMetadata,
    /// Whether a column that it lacks is derived from others, as for an older study. If not, the column is null.
    derives: bool,
}

impl QueryTable {
    /// A table of a study, with exactly these columns. Files of an older format get those that they lack.
    pub fn of_study(columns: &Schema, sources: Vec<TableFiles>) -> Result<Self> {
        let labelled = sources.iter().any(|source| source.label.is_some());
        Ok(Self::new(columns.fields().iter().cloned().collect(), labelled, open(sources, true)?))
    }

    /// A table with these columns and all others that any file has. Where files disagree on a type, it is text.
    pub fn union(first: &Schema, sources: Vec<TableFiles>) -> Result<Self> {
        let labelled = sources.iter().any(|source| source.label.is_some());
        let files = open(sources, false)?;
        let mut columns: Vec<FieldRef> = first.fields().iter().cloned().collect();
        for field in files.iter().flat_map(|file| file.footer.schema().fields()) {
            match columns.iter().position(|column| column.name().to_lowercase() == field.name().to_lowercase()) {
                None => columns.push(field.clone()),
                Some(position) if position < first.fields().len() => {}
                Some(position) if engine_type(columns[position].data_type()) == engine_type(field.data_type()) => {}
                Some(position) => columns[position] = Field::new(field.name(), DataType::Utf8, true).into(),
            }
        }
        Ok(Self::new(columns, labelled, files))
    }

    fn new(columns: Vec<FieldRef>, labelled: bool, files: Vec<Arc<TableFile>>) -> Self {
        let label = labelled.then(|| Field::new(LABEL, DataType::Utf8View, true));
        let columns = columns.iter().map(|column| {
            let name = column.name().to_lowercase();
            let name = if labelled && name == LABEL { format!("origin_{name}") } else { name };
            Field::new(name, engine_type(column.data_type()), true)
        });
        Self { schema: Schema::new(label.into_iter().chain(columns).collect_vec()).into(), files }
    }

    pub(super) fn rows(&self) -> usize {
        self.files.iter().map(|file| file.footer.metadata().file_metadata().num_rows() as usize).sum()
    }
}

/// The type that a column has in queries. Times have the microseconds of PostgreSQL and DuckDB.
fn engine_type(stored: &DataType) -> DataType {
    match stored {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        other => other.clone(),
    }
}

fn open(sources: Vec<TableFiles>, derives: bool) -> Result<Vec<Arc<TableFile>>> {
    let paths = sources.iter().flat_map(|source| source.paths.iter().map(|path| (path, &source.label))).collect_vec();
    let open = |(path, label): (&PathBuf, &Option<String>)| -> Result<_> {
        let footer = footer(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Arc::new(TableFile { path: path.clone(), label: label.clone(), footer, derives }))
    };
    paths.into_par_iter().map(open).collect()
}

/// A file's footer, set to decode text as views into its pages, which copies nothing.
fn footer(path: &PathBuf) -> Result<ArrowReaderMetadata> {
    let options = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::load(&File::open(path)?, options())?;
    let viewed = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
        _ => field.clone(),
    };
    let schema = Schema::new(plain.schema().fields().iter().map(viewed).collect_vec());
    Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), options().with_schema(schema.into()))?)
}

impl TableFile {
    fn is_label(&self, column: &str) -> bool {
        self.label.is_some() && column == LABEL
    }

    /// Where `schema`, which holds some of this file's columns, has a column of the table.
    fn position(&self, schema: &Schema, column: &str) -> Option<usize> {
        let stored = if self.label.is_some() && column.strip_prefix("origin_") == Some(LABEL) { LABEL } else { column };
        schema.fields().iter().position(|field| field.name().to_lowercase() == stored)
    }

    /// Whether the columns can only be had by reading the whole file through [`study::table::batches`].
    pub(super) fn must_derive(&self, columns: &Schema) -> bool {
        let lacks = |name: &str| !self.is_label(name) && self.position(self.footer.schema(), name).is_none();
        self.derives && columns.fields().iter().any(|field| lacks(field.name()))
    }

    /// Reads one row group, or with none the whole file, as batches with these columns.
    pub(super) fn read(self: Arc<Self>, group: Option<usize>, columns: SchemaRef) -> Result<Batches<'static>> {
        let names = columns.fields().iter().map(|field| field.name().as_str()).filter(|name| !self.is_label(name));
        let cannot_read = format!("cannot read {}", self.path.display());
        let stored: Batches = match group {
            None => study::table::batches(&self.path, &names.collect_vec())?,
            Some(group) => {
                let positions = names.filter_map(|name| self.position(self.footer.schema(), name)).collect_vec();
                let file = File::open(&self.path).context(cannot_read.clone())?;
                let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.footer.clone())
                    .with_row_groups(vec![group])
                    .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), positions))
                    .with_batch_size(BATCH_ROWS);
                Box::new(reader.build().context(cannot_read.clone())?.map(|batch| Ok(batch?)))
            }
        };
        let convert = move |batch: Result<RecordBatch>| self.convert(&batch?, &columns);
        Ok(Box::new(stored.map(convert).map(move |batch| batch.with_context(|| cannot_read.clone()))))
    }

    fn convert(&self, stored: &RecordBatch, columns: &SchemaRef) -> Result<RecordBatch> {
        let rows = stored.num_rows();
        let array = |field: &FieldRef| -> Result<ArrayRef> {
            Ok(match (&self.label, self.position(stored.schema_ref(), field.name())) {
                (Some(label), _) if field.name() == LABEL => {
                    let one = StringViewArray::from_iter_values([label]);
                    arrow::compute::take(&one, &arrow::array::UInt32Array::from_value(0, rows), None)?
                }
                (_, Some(position)) => cast_or_fail(stored.column(position), field.data_type())?,
                (_, None) => new_null_array(field.data_type(), rows),
            })
        };
        let arrays = columns.fields().iter().map(array).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(columns.clone(), arrays, &options)?)
    }
}

/// A cast that fails where arrow's default would give null.
pub(super) fn cast_or_fail(array: &ArrayRef, kind: &DataType) -> Result<ArrayRef, arrow::error::ArrowError> {
    cast_with_options(array, kind, &CastOptions { safe: false, ..CastOptions::default() })
}
