//! Writes a table to a Parquet file, one row at a time.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow::datatypes::{FieldRef, SchemaRef};
use itertools::izip;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::SerializedFileWriter;

use super::column::{ColumnBatch, ColumnBuilder};
use super::declare::{Layout, Row};
use super::read::BATCH_ROWS;
use super::write::{GROUP_ROWS, cannot_write, properties, start_file};
use crate::io::{output, threads};

/// A batch ends early at this much text, which keeps it far below arrow's 2 GB for one array.
const BATCH_BYTES: usize = 16 << 20;

/// A smaller batch is not worth handing to other threads.
const SHARED_BATCH_ROWS: usize = 1024;

/// Writes rows of one table to one file, in bounded memory.
pub struct Writer<R> {
    cells: CellWriter,
    row: PhantomData<fn(R)>,
}

impl<R: Row> Writer<R> {
    /// Starts the file, and makes its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { cells: CellWriter::create(path, R::LAYOUT, R::LAYOUT.schema())?, row: PhantomData })
    }

    /// Appends a row.
    pub fn push(&mut self, row: &R::At<'_>) -> Result<()> {
        R::put(row, &mut self.cells.builders);
        self.cells.end_row()
    }

    /// Writes the rows so far. Two tables that hold the same texts are written faster if their row groups start together.
    pub(crate) fn end_row_group(&mut self) -> Result<()> {
        self.cells.end_row_group()
    }

    /// Ends the file, and waits until it is on the disk.
    pub fn finish(self) -> Result<()> {
        self.cells.finish()
    }
}

/// As [`Writer`], for rows that have no Rust type.
pub(in crate::study) struct CellWriter {
    /// Each must get one value or null before [`Self::end_row`].
    pub(in crate::study) builders: Vec<ColumnBuilder>,
    path: PathBuf,
    file: SerializedFileWriter<File>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    /// One for each column of the open row group, once that has a batch.
    encoders: Vec<ArrowColumnWriter>,
    batch_rows: usize,
    group_rows: usize,
}

impl CellWriter {
    /// Starts the file. `schema` has the columns of `layout`, and may have others.
    pub(in crate::study) fn create(path: &Path, layout: &Layout, schema: SchemaRef) -> Result<Self> {
        let writer = start_file(path, schema.clone(), properties(layout))?;
        let (file, factory) = writer.into_serialized_writer().with_context(|| cannot_write(path))?;
        let repeats =
            |name: &str| layout.columns.iter().any(|column| column.name == name) && !layout.unique.contains(&name);
        let builder = |field: &FieldRef| ColumnBuilder::new(field, repeats(field.name()));
        Ok(Self {
            builders: schema.fields().iter().map(builder).collect(),
            path: path.into(),
            file,
            factory,
            schema,
            encoders: Vec::new(),
            batch_rows: 0,
            group_rows: 0,
        })
    }

    #[inline]
    pub(in crate::study) fn end_row(&mut self) -> Result<()> {
        self.batch_rows += 1;
        self.group_rows += 1;
        let is_large = || self.builders.iter().map(ColumnBuilder::text_bytes).sum::<usize>() > BATCH_BYTES;
        if self.group_rows == GROUP_ROWS {
            self.end_row_group()?;
            output::start_sync(self.file.inner());
        } else if self.batch_rows == BATCH_ROWS || (self.batch_rows.is_multiple_of(16) && is_large()) {
            self.encode_batch().with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.group_rows) > 0 {
            self.encode_batch().and_then(|()| self.write_row_group()).with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }

    /// Ends the file, and waits until it is on the disk.
    pub(in crate::study) fn finish(mut self) -> Result<()> {
        self.end_row_group()?;
        self.file.finish().with_context(|| cannot_write(&self.path))?;
        self.file.inner().sync_data().with_context(|| cannot_write(&self.path))
    }

    fn encode_batch(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.batch_rows);
        if self.encoders.is_empty() {
            self.encoders = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let mut columns = izip!(self.schema.fields(), &mut self.builders, &mut self.encoders);
        if rows < SHARED_BATCH_ROWS {
            columns.try_for_each(encode_column)
        } else {
            threads::try_for_each_with_help(columns.collect(), encode_column)
        }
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

fn encode_column((field, builder, encoder): (&FieldRef, &mut ColumnBuilder, &mut ArrowColumnWriter)) -> Result<()> {
    match builder.finish() {
        ColumnBatch::Array(array) => {
            Ok(compute_leaves(field, &array)?.iter().try_for_each(|leaf| encoder.write(leaf))?)
        }
        ColumnBatch::Pages(pages) => pages.end_batch(),
    }
}
