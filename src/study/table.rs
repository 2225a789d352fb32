//! Typed rows to and from Parquet files.

use std::borrow::Cow;
use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};

pub use super::cell::{Cell, Kind, Timestamp, Values};
pub use super::column::Builder;
use super::migrate;

const BATCH_ROWS: usize = 4096;
const GROUP_ROWS: usize = 1 << 17;
/// A page of this size is still in the cache when it is compressed.
const PAGE_BYTES: usize = 200_000;
/// A batch ends early at this much text, which keeps it far below arrow's 2 GB for one array.
const BATCH_BYTES: usize = 16 << 20;

/// The type of a text column.
pub type Text<'a> = Cow<'a, str>;

/// One column of a table.
#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
    pub nullable: bool,
    pub description: &'static str,
}

/// What is known of a table without its row type.
#[derive(Debug)]
pub struct Layout {
    pub name: &'static str,
    pub description: &'static str,
    pub columns: &'static [Column],
    /// Text columns whose values seldom repeat, and gain nothing from a dictionary.
    pub unique: &'static [&'static str],
}

/// A row type, as [`table!`](crate::table) declares it.
pub trait Row {
    /// The same row, borrowing for another lifetime.
    type At<'a>;
    const LAYOUT: &'static Layout;
    #[doc(hidden)]
    fn put(row: &Self::At<'_>, builders: &mut [Builder]);
    #[doc(hidden)]
    fn get(columns: &[Values], index: usize) -> Option<Self::At<'_>>;
}

/// Declares a row type with public fields, and its Parquet schema.
#[macro_export]
macro_rules! table {
    (
        name = $name:literal, unique = [$($unique:ident),*];
        $(#[doc = $about:literal])+ $(#[derive($($derive:ident),*)])?
        pub struct $row:ident<$a:lifetime> { $($(#[doc = $doc:literal])+ $field:ident: $type:ty,)+ }
    ) => {
        $(#[doc = $about])+
        #[derive(Debug, Clone, PartialEq $($(, $derive)*)?)]
        pub struct $row<$a> { $($(#[doc = $doc])+ pub $field: $type,)+ }

        const _: () = {
            use $crate::study::table::{Builder, Cell, Column, Layout, Row, Values};
            impl<$a> Row for $row<$a> {
                type At<'b> = $row<'b>;
                const LAYOUT: &'static Layout = &Layout {
                    name: $name,
                    description: concat!($($about),+).trim_ascii(),
                    unique: &[$(stringify!($unique)),*],
                    columns: &[$(Column {
                        name: stringify!($field),
                        kind: <$type as Cell<$a>>::KIND,
                        nullable: <$type as Cell<$a>>::NULLABLE,
                        description: concat!($($doc),+).trim_ascii(),
                    },)+],
                };

                fn put(row: &$row<'_>, builders: &mut [Builder]) {
                    let [$($field),+] = builders else { unreachable!("one builder for each column") };
                    $(Cell::put(&row.$field, $field);)+
                }

                fn get(columns: &[Values], index: usize) -> Option<$row<'_>> {
                    let [$($field),+] = columns else { return None };
                    Some($row { $($field: Cell::get($field, index)?,)+ })
                }
            }
        };
    };
}

impl Layout {
    /// The table's arrow schema.
    pub fn schema(&self) -> SchemaRef {
        let field = |column: &Column| Field::new(column.name, DataType::from(column.kind), column.nullable);
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    fn properties(&self) -> WriterProperties {
        let mut properties = common_properties();
        for column in self.columns {
            if self.unique.contains(&column.name) {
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
        Self::start(path, layout.schema(), layout.properties())
    }

    /// As [`Self::create`], for a table whose columns differ from study to study.
    pub fn with_schema(path: &Path, schema: SchemaRef) -> Result<Self> {
        Self::start(path, schema, common_properties().build())
    }

    fn start(path: &Path, schema: SchemaRef, properties: WriterProperties) -> Result<Self> {
        let create = || -> Result<_> {
            crate::io::output::create_folder(crate::io::output::parent(path))?;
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
    file: BatchWriter,
    builders: Vec<Builder>,
    pending: usize,
    row: PhantomData<fn(R)>,
}

impl<R: Row> Writer<R> {
    /// Starts the file, and makes its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self {
            file: BatchWriter::create(path, R::LAYOUT)?,
            builders: R::LAYOUT
                .columns
                .iter()
                .map(|column| Builder::new(column.kind, !R::LAYOUT.unique.contains(&column.name)))
                .collect(),
            pending: 0,
            row: PhantomData,
        })
    }

    /// Appends a row.
    pub fn push(&mut self, row: &R::At<'_>) -> Result<()> {
        R::put(row, &mut self.builders);
        self.pending += 1;
        let heavy = || self.builders.iter().map(Builder::text_bytes).sum::<usize>() > BATCH_BYTES;
        if self.pending == BATCH_ROWS || (self.pending.is_multiple_of(16) && heavy()) {
            self.flush()?;
        }
        Ok(())
    }

    /// Ends the file, and waits until it is on the disk.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.file.finish()
    }

    fn flush(&mut self) -> Result<()> {
        self.pending = 0;
        let columns = R::LAYOUT.columns.iter().zip(&mut self.builders);
        let columns = columns.map(|(column, builder)| (column.name, builder.finish(), column.nullable));
        self.file.write(&RecordBatch::try_from_iter_with_nullable(columns)?)
    }
}

/// Some rows of a file, which rows borrow their text from.
pub struct Batch<R> {
    columns: Vec<Values>,
    len: usize,
    row: PhantomData<fn() -> R>,
}

impl<R: Row> Batch<R> {
    /// The rows in file order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = R::At<'_>> {
        (0..self.len).map(|index| R::get(&self.columns, index).expect("checked when the batch was read"))
    }
}

/// Streams the rows of one file.
pub fn read<R: Row>(path: &Path) -> Result<impl Iterator<Item = Result<Batch<R>>> + use<R>> {
    let names: Vec<_> = R::LAYOUT.columns.iter().map(|column| column.name).collect();
    let owned = path.to_owned();
    Ok(batches(path, &names)?.map(move |batch| {
        let batch = batch?;
        let columns: Vec<_> = batch.columns().iter().filter_map(Values::new).collect();
        let sound = (0..batch.num_rows()).all(|index| R::get(&columns, index).is_some());
        ensure!(sound, "{} does not hold rows of the table {}", owned.display(), R::LAYOUT.name);
        Ok(Batch { columns, len: batch.num_rows(), row: PhantomData })
    }))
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
pub(super) fn has_columns_of(path: &Path, layout: &Layout) -> Result<bool> {
    let names = layout.columns.iter().map(|column| column.name);
    Ok(schema(path)?.fields().iter().map(|field| field.name().as_str()).eq(names))
}

/// Writes the rows of some parts to one new file, with the table's present columns.
pub(super) fn concatenate(parts: &[PathBuf], target: &Path, layout: &Layout) -> Result<()> {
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
pub(super) fn copy(part: &Path, target: &Path) -> Result<()> {
    crate::io::output::create_folder(crate::io::output::parent(target))?;
    let copy = || std::io::copy(&mut File::open(part)?, &mut File::create(target)?);
    copy().map(drop).with_context(|| cannot_write(target))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::Failure;
    use crate::study::rows::{Hop, Request};

    #[test]
    fn rows_come_back_as_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("requests/a.parquet");
        let mut failed = Request { iri: "http://a.test/".into(), started_at: Some(Timestamp(5)), ..Request::default() };
        failed.fail(Failure::Timeout);
        let rows = [failed, Request { status: Some(200), triples: Some(3), ..Request::default() }];
        let mut writer = Writer::<Request>::create(&path).unwrap();
        rows.iter().for_each(|row| writer.push(row).unwrap());
        writer.finish().unwrap();

        let batch = read::<Request>(&path).unwrap().next().unwrap().unwrap();
        assert_eq!(batch.rows().collect::<Vec<_>>(), rows);
        assert_eq!(count(&path).unwrap(), 2);
        assert!(read::<Hop>(&path).is_err());
    }
}
