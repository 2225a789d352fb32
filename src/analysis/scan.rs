//! Reads a few columns of a table on all cores, and decodes no more than it must.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array, StringArray};
use arrow::datatypes::{DataType, FieldRef, Int32Type, Int64Type, Schema, TimestampMillisecondType};
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use rayon::prelude::*;

use crate::study::table::{self, Layout};

const BATCH_ROWS: usize = 1 << 15;

/// One column of a batch of rows.
#[derive(Clone)]
pub enum BatchColumn {
    /// The same text, or null, in every row.
    SameText(Option<String>),
    SameInteger(i64),
    Text(StringArray),
    /// Positions in a dictionary.
    Coded(Int32Array, StringArray),
    Integer(Int64Array),
}

impl BatchColumn {
    #[inline(always)]
    pub fn text(&self, row: usize) -> Option<&str> {
        match self {
            Self::SameText(text) => text.as_deref(),
            Self::Text(texts) => texts.is_valid(row).then(|| texts.value(row)),
            Self::Coded(codes, texts) => codes.is_valid(row).then(|| texts.value(codes.value(row) as usize)),
            Self::SameInteger(_) | Self::Integer(_) => None,
        }
    }

    #[inline(always)]
    pub fn integer(&self, row: usize) -> Option<i64> {
        match self {
            Self::SameInteger(number) => Some(*number),
            Self::Integer(numbers) => numbers.is_valid(row).then(|| numbers.value(row)),
            _ => None,
        }
    }

    fn decoded(array: &ArrayRef, resolution: Resolution) -> Result<Self> {
        Ok(match array.data_type() {
            DataType::Utf8 => Self::Text(array.as_string().clone()),
            DataType::Dictionary(..) => {
                let coded = array.as_dictionary::<Int32Type>();
                Self::Coded(coded.keys().clone(), coded.values().as_string().clone())
            }
            DataType::Int32 => Self::Integer(array.as_primitive::<Int32Type>().unary(i64::from)),
            DataType::Int64 if matches!(resolution, Resolution::Exact) => Self::Integer(array.as_primitive().clone()),
            DataType::Int64 => {
                Self::Integer(array.as_primitive::<Int64Type>().unary(|number| resolution.apply(number)))
            }
            other => match array.as_primitive_opt::<TimestampMillisecondType>() {
                Some(times) => Self::Integer(times.unary(|time| resolution.apply(time))),
                None => bail!("a column has the unexpected type {other}"),
            },
        })
    }

    /// The column of a whole row group, if its statistics show that it has one value.
    fn constant(chunk: &ColumnChunkMetaData, resolution: Resolution) -> Option<Self> {
        let statistics = chunk.statistics()?;
        match statistics.null_count_opt()? {
            0 => {}
            nulls => return (nulls == chunk.num_values() as u64).then_some(Self::SameText(None)),
        }
        let same = |least: i64, most: i64| (least == most).then_some(Self::SameInteger(least));
        match statistics {
            Statistics::Int32(range) => same((*range.min_opt()?).into(), (*range.max_opt()?).into()),
            Statistics::Int64(range) => same(resolution.apply(*range.min_opt()?), resolution.apply(*range.max_opt()?)),
            Statistics::ByteArray(range) if range.min_is_exact() && range.min_opt() == range.max_opt() => {
                Some(Self::SameText(Some(range.min_opt()?.as_utf8().ok()?.into())))
            }
            _ => None,
        }
    }
}

/// How much of a number the analysis needs. Less makes more rows alike.
#[derive(Clone, Copy)]
enum Resolution {
    Exact,
    Sign,
    Hour,
}

impl Resolution {
    fn of(column: &str) -> Self {
        match column {
            "body_bytes" | "triples" => Self::Sign,
            "started_at" => Self::Hour,
            _ => Self::Exact,
        }
    }

    #[inline]
    fn apply(self, number: i64) -> i64 {
        match self {
            Self::Exact => number,
            Self::Sign => number.signum(),
            Self::Hour => number - number.rem_euclid(3_600_000),
        }
    }
}

type VisitBatch<'a> = dyn Fn(usize, &[BatchColumn]) -> Result<()> + Sync + 'a;

/// Some columns, and what to do with each batch of them.
pub struct BatchVisitor<'a> {
    names: Vec<&'a str>,
    visit: Box<VisitBatch<'a>>,
}

impl<'a> BatchVisitor<'a> {
    /// `visit` gets the number of rows, and the columns in the order of `names`.
    pub fn new(names: &[&'a str], visit: impl Fn(usize, &[BatchColumn]) -> Result<()> + Sync + 'a) -> Self {
        Self { names: names.into(), visit: Box::new(visit) }
    }
}

/// A table's files as they were at one moment.
#[derive(Clone)]
pub struct Parts {
    pub layout: &'static Layout,
    pub paths: Vec<PathBuf>,
}

impl Parts {
    /// Calls `visit` with the number of rows and the named columns of each batch, in any order.
    /// Sizes and statement counts are cut to their sign, and times to their hour.
    pub fn scan(&self, names: &[&str], visit: &VisitBatch) -> Result<()> {
        self.paths.par_iter().try_for_each(|path| {
            let file = || {
                let metadata = self.metadata(path)?;
                if names.iter().any(|name| metadata.schema().index_of(name).is_err()) {
                    return scan_older_format(path, names, visit);
                }
                let groups = 0..metadata.metadata().num_row_groups();
                groups.into_par_iter().try_for_each(|group| scan_group(path, &metadata, group, names, visit))
            };
            file().with_context(|| format!("cannot analyse {}", path.display()))
        })
    }

    /// As [`Self::scan`] for several visitors. Each column is decoded once for all of them.
    pub fn scan_all(&self, visitors: &[&BatchVisitor]) -> Result<()> {
        let names = visitors.iter().flat_map(|visitor| &visitor.names).copied().unique().collect_vec();
        self.scan(&names, &|rows, all| {
            let column = |name| Some(all[names.iter().position(|known| known == name)?].clone());
            let own = |visitor: usize| visitors[visitor].names.iter().filter_map(column).collect_vec();
            (0..visitors.len()).try_for_each(|visitor| (visitors[visitor].visit)(rows, &own(visitor)))
        })
    }

    /// A file's footer, set to keep repetitive text as positions in its dictionary.
    fn metadata(&self, path: &Path) -> Result<ArrowReaderMetadata> {
        let options = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let plain = ArrowReaderMetadata::load(&File::open(path)?, options())?;
        let coded = |field: &FieldRef| match field.data_type() {
            DataType::Utf8 if !self.layout.unique.contains(&field.name().as_str()) => {
                let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
                Arc::new(field.as_ref().clone().with_data_type(dictionary))
            }
            _ => field.clone(),
        };
        let schema = Schema::new(plain.schema().fields().iter().map(coded).collect::<Vec<_>>());
        Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), options().with_schema(schema.into()))?)
    }
}

/// Scans a file that lacks some of the columns, which are derived from those that it has.
fn scan_older_format(path: &Path, names: &[&str], visit: &dyn Fn(usize, &[BatchColumn]) -> Result<()>) -> Result<()> {
    for batch in table::batches(path, names)? {
        let batch = batch?;
        let columns =
            names.iter().zip(batch.columns()).map(|(name, array)| BatchColumn::decoded(array, Resolution::of(name)));
        visit(batch.num_rows(), &columns.collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}

fn scan_group(
    path: &Path,
    metadata: &ArrowReaderMetadata,
    index: usize,
    names: &[&str],
    visit: &dyn Fn(usize, &[BatchColumn]) -> Result<()>,
) -> Result<()> {
    let group = metadata.metadata().row_group(index);
    let mut constants = Vec::new();
    let mut varying = Vec::new();
    for name in names {
        let position = metadata.schema().index_of(name)?;
        let constant = BatchColumn::constant(group.column(position), Resolution::of(name));
        varying.extend(constant.is_none().then_some(position));
        constants.push(constant);
    }
    if varying.is_empty() {
        return visit(group.num_rows().try_into()?, &constants.into_iter().flatten().collect::<Vec<_>>());
    }
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, metadata.clone())
        .with_row_groups(vec![index])
        .with_projection(ProjectionMask::roots(metadata.parquet_schema(), varying))
        .with_batch_size(BATCH_ROWS);
    for batch in reader.build()? {
        let batch = batch?;
        let column = |(name, constant): (&&str, &Option<BatchColumn>)| match constant {
            Some(constant) => Ok(constant.clone()),
            None => BatchColumn::decoded(&batch[name], Resolution::of(name)),
        };
        visit(batch.num_rows(), &names.iter().zip(&constants).map(column).collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}
