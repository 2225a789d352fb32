//! Writes a table's rows to Parquet files.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use itertools::izip;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;

use super::column::{ColumnBatch, ColumnBuilder, Kind};
use super::declare::{Column, Layout, Row};
use super::read::{BATCH_ROWS, batches, has_columns_of};
use crate::io::output;

const GROUP_ROWS: usize = 1 << 17;
/// A page of this size is still in the cache when it is compressed.
const PAGE_BYTES: usize = 200_000;
/// A batch ends early at this much text, which keeps it far below arrow's 2 GB for one array.
const BATCH_BYTES: usize = 16 << 20;

fn properties(layout: &Layout) -> WriterProperties {
    let mut properties = common_properties();
    for column in layout.columns {
        if layout.unique.contains(&column.name) {
            properties = properties
                .set_column_dictionary_enabled(column.name.into(), false)
                .set_column_statistics_enabled(column.name.into(), EnabledStatistics::None);
        } else if matches!(column.kind, Kind::Long | Kind::Time) {
            properties = properties
                .set_column_dictionary_enabled(column.name.into(), false)
                .set_column_encoding(column.name.into(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    properties.build()
}

fn common_properties() -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_data_page_size_limit(PAGE_BYTES)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_write_batch_size(BATCH_ROWS)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
}

/// Writes arrow batches of one table to one file.
pub struct BatchWriter {
    path: PathBuf,
    writer: ArrowWriter<File>,
}

impl BatchWriter {
    /// Starts the file, and makes its folder if need be.
    pub fn create(path: &Path, layout: &Layout) -> Result<Self> {
        Self::start(path, layout.schema(), properties(layout))
    }

    /// As [`Self::create`], for a table whose columns differ from study to study.
    pub fn with_schema(path: &Path, schema: SchemaRef) -> Result<Self> {
        Self::start(path, schema, common_properties().build())
    }

    fn start(path: &Path, schema: SchemaRef, properties: WriterProperties) -> Result<Self> {
        let create = || -> Result<_> {
            output::create_folder(output::parent(path))?;
            Ok(ArrowWriter::try_new(File::create(path)?, schema, Some(properties))?)
        };
        Ok(Self { writer: create().with_context(|| cannot_write(path))?, path: path.into() })
    }

    /// Appends a batch that has the table's schema.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.writer.write(batch).with_context(|| cannot_write(&self.path))
    }

    /// Ends the file, and waits until it is on the disk.
    pub fn finish(mut self) -> Result<()> {
        self.writer.finish().with_context(|| cannot_write(&self.path))?;
        self.writer.inner().sync_data().with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Writes rows of one table to one file, in bounded memory.
pub struct Writer<R> {
    path: PathBuf,
    file: SerializedFileWriter<File>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    builders: Vec<ColumnBuilder>,
    /// One for each column of the open row group, once that has a batch.
    encoders: Vec<ArrowColumnWriter>,
    batch_rows: usize,
    group_rows: usize,
    row: PhantomData<fn(R)>,
}

impl<R: Row> Writer<R> {
    /// Starts the file, and makes its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        let BatchWriter { path, writer } = BatchWriter::create(path, R::LAYOUT)?;
        let (file, factory) = writer.into_serialized_writer().with_context(|| cannot_write(&path))?;
        let builder = |column: &Column| {
            ColumnBuilder::new(column.kind, column.nullable, !R::LAYOUT.unique.contains(&column.name))
        };
        Ok(Self {
            path,
            file,
            factory,
            schema: R::LAYOUT.schema(),
            builders: R::LAYOUT.columns.iter().map(builder).collect(),
            encoders: Vec::new(),
            batch_rows: 0,
            group_rows: 0,
            row: PhantomData,
        })
    }

    /// Appends a row.
    pub fn push(&mut self, row: &R::At<'_>) -> Result<()> {
        R::put(row, &mut self.builders);
        self.batch_rows += 1;
        self.group_rows += 1;
        let heavy = || self.builders.iter().map(ColumnBuilder::text_bytes).sum::<usize>() > BATCH_BYTES;
        if self.group_rows == GROUP_ROWS {
            self.end_row_group()?;
        } else if self.batch_rows == BATCH_ROWS || (self.batch_rows.is_multiple_of(16) && heavy()) {
            self.encode_batch().with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }

    /// Writes the rows so far. Two tables that hold the same texts are written faster if their row groups start together.
    pub fn end_row_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.group_rows) > 0 {
            self.encode_batch().and_then(|()| self.write_row_group()).with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }

    /// Ends the file, and waits until it is on the disk.
    pub fn finish(mut self) -> Result<()> {
        self.end_row_group()?;
        self.file.finish().with_context(|| cannot_write(&self.path))?;
        self.file.inner().sync_data().with_context(|| cannot_write(&self.path))
    }

    fn encode_batch(&mut self) -> Result<()> {
        self.batch_rows = 0;
        if self.encoders.is_empty() {
            self.encoders = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        for (field, builder, encoder) in izip!(self.schema.fields(), &mut self.builders, &mut self.encoders) {
            match builder.finish() {
                ColumnBatch::Array(array) => {
                    compute_leaves(field, &array)?.iter().try_for_each(|leaf| encoder.write(leaf))?
                }
                ColumnBatch::Pages(pages) => pages.end_batch()?,
            }
        }
        Ok(())
    }

    fn write_row_group(&mut self) -> Result<()> {
        let columns = self.file.schema_descr().columns().to_vec();
        let mut group = self.file.next_row_group()?;
        for (column, builder, encoder) in izip!(columns, &mut self.builders, self.encoders.drain(..)) {
            match builder.finish() {
                ColumnBatch::Array(_) => encoder.close()?.append_to_row_group(&mut group)?,
                ColumnBatch::Pages(pages) => pages.append_to(&mut group, column)?,
            }
        }
        Ok(group.close().map(drop)?)
    }
}

/// Writes the rows of some parts to one new file, with the table's present columns.
pub(in crate::study) fn concatenate(parts: &[PathBuf], target: &Path, layout: &Layout) -> Result<()> {
    if let [only] = parts
        && has_columns_of(only, layout)?
    {
        return copy(only, target);
    }
    let columns: Vec<_> = layout.columns.iter().map(|column| column.name).collect();
    let mut writer = BatchWriter::create(target, layout)?;
    for part in parts {
        batches(part, &columns)?.try_for_each(|batch| writer.write(&batch?))?;
    }
    writer.finish()
}

/// Copies a part as it is, and makes its folder if need be.
pub(in crate::study) fn copy(part: &Path, target: &Path) -> Result<()> {
    output::create_folder(output::parent(target))?;
    let copy = || std::io::copy(&mut File::open(part)?, &mut File::create(target)?);
    copy().map(drop).with_context(|| cannot_write(target))
}
