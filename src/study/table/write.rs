//! Writes arrow batches to Parquet files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};

use super::column::Kind;
use super::declare::Layout;
use super::read::{BATCH_ROWS, batches, has_columns_of};
use crate::io::output;

pub(super) const GROUP_ROWS: usize = 1 << 17;
/// A page of this size is still in the cache when it is compressed.
const PAGE_BYTES: usize = 200_000;

pub(super) fn properties(layout: &Layout) -> WriterProperties {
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
        Ok(Self { writer: start_file(path, schema, properties)?, path: path.into() })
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

/// Starts a file, and makes its folder if need be.
pub(super) fn start_file(path: &Path, schema: SchemaRef, properties: WriterProperties) -> Result<ArrowWriter<File>> {
    let create = || -> Result<_> {
        output::create_folder(output::parent(path))?;
        Ok(ArrowWriter::try_new(File::create(path)?, schema, Some(properties))?)
    };
    create().with_context(|| cannot_write(path))
}

pub(super) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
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
