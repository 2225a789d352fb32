//! A study's tables as they were at one moment, and the named queries on them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use polars::prelude::*;
use rayon::prelude::*;

use super::hosts::{Host, Hosts};
use super::queries::{Query, Route, named};
use super::scan::Parts;
use super::{Unknown, fold, overlap, records, sql};
use crate::io::progress::Progress;
use crate::study::mementos::Memento;
use crate::study::table::{Kind, Layout, Row};
use crate::study::{self, Lock, Manifest, Study};

/// Columns with a value of their own in most rows, whose names queries use only for results.
const NEVER_FOLDED: [&str; 2] = ["cdiri", "mementos"];

/// Every table and view that a query can read.
pub fn layouts() -> impl Iterator<Item = &'static Layout> {
    study::TABLES.iter().copied().chain([Memento::LAYOUT, Host::LAYOUT])
}

/// The files that a study had when it was opened. A crawl may go on, and its later rows are not seen.
pub struct Snapshot {
    /// The study's folder.
    pub path: PathBuf,
    /// What the study says about itself.
    pub manifest: Manifest,
    /// What its source cannot tell.
    pub unknown: Unknown,
    tables: Vec<Parts>,
    hosts: OnceLock<Hosts>,
    _lock: Lock,
}

impl Snapshot {
    /// Lists a study's files, and keeps them from being replaced until it is dropped.
    pub fn open(path: &Path) -> Result<Self> {
        let lock = Study::open(path)?.read_lock()?;
        // The manifest may have been replaced while the lock was awaited.
        let study = Study::open(path)?;
        let parts = |layout: &'static Layout| {
            let mut paths = study.parts(layout.name)?;
            paths.retain(|path| !path.ends_with(study::EMPTY));
            Ok(Parts { layout, paths })
        };
        Ok(Self {
            path: path.into(),
            tables: layouts().map(parts).collect::<Result<_>>()?,
            unknown: Unknown::of(&study.manifest),
            manifest: study.manifest,
            hosts: OnceLock::new(),
            _lock: lock,
        })
    }

    pub(super) fn parts(&self, table: &str) -> Result<&Parts> {
        self.tables
            .iter()
            .find(|parts| parts.layout.name == table)
            .with_context(|| format!("no table is named {table}"))
    }

    /// A table's files; none if it has no rows.
    pub fn files(&self, table: &str) -> Result<&[PathBuf]> {
        Ok(&self.parts(table)?.paths)
    }

    /// Whether a table has any file.
    pub fn has(&self, table: &str) -> bool {
        self.parts(table).is_ok_and(|parts| !parts.paths.is_empty())
    }

    /// The names of the seed sets, in order.
    pub fn seed_sets(&self) -> Result<Vec<String>> {
        let sets = fold::fold(self.parts("domains")?, |column| column == "seed_set")?;
        Ok(records(&sets).iter().map(|set| set.text("seed_set")).sorted().collect())
    }

    fn hosts(&self) -> Result<&Hosts> {
        if let Some(hosts) = self.hosts.get() {
            return Ok(hosts);
        }
        let hosts = Hosts::new(self.parts("domains")?, self.parts("requests")?)?;
        Ok(self.hosts.get_or_init(|| hosts))
    }

    /// A table or view.
    pub(super) fn table(&self, name: &str) -> Result<LazyFrame> {
        let Parts { layout, paths } = self.parts(name)?;
        let paths = if name == Host::LAYOUT.name { &self.hosts()?.paths } else { paths };
        if paths.is_empty() {
            let fields = layout.columns.iter().map(|column| Field::new(column.name.into(), data_type(column.kind)));
            return Ok(DataFrame::empty_with_schema(&fields.collect()).lazy());
        }
        let names = layout.columns.iter().map(|column| column.name).collect_vec();
        load(paths.iter().map(|path| study::table::batches(path, &names)))
    }

    /// Runs a named query. Numbers that the study's source cannot tell are null.
    pub fn run(&self, query: &Query) -> Result<DataFrame> {
        let result = || match query.route {
            Route::Folded => self.folded(query),
            Route::Overlap => overlap::overlap(self.parts("seeds")?, &self.seed_sets()?),
            Route::Hosts | Route::Streamed => sql::collect(sql::plan(query.text, |name| self.table(name))?),
            Route::LargestPlds => {
                let largest = Series::new("pld".into(), &self.hosts()?.largest_plds);
                let wanted = col("pld").is_in(lit(largest.implode()?.into_series()), false);
                sql::collect(sql::plan(query.text, |name| Ok(self.table(name)?.filter(wanted.clone())))?)
            }
        };
        let result = result().and_then(|result| self.unknown.mask(result));
        result.with_context(|| format!("cannot run the query {} on {}", query.name, self.path.display()))
    }

    /// Runs named queries, and gives their results in the same order.
    pub fn run_all(&self, names: &[&str], progress: &Progress) -> Result<Vec<DataFrame>> {
        let queries = names.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?;
        // Folds need little memory, so they run side by side; the others take turns.
        let (folded, others): (Vec<_>, Vec<_>) =
            queries.into_iter().enumerate().partition(|(_, query)| query.route == Route::Folded);
        let run = |&(index, query): &(usize, &Query)| {
            self.run(query).map(|result| (index, result)).inspect(|_| progress.add(1))
        };
        let (folded, others) = rayon::join(
            || folded.par_iter().map(run).collect::<Result<Vec<_>>>(),
            || others.iter().map(run).collect::<Result<Vec<_>>>(),
        );
        Ok(folded?.into_iter().chain(others?).sorted_by_key(|result| result.0).map(|result| result.1).collect())
    }

    fn folded(&self, query: &Query) -> Result<DataFrame> {
        let code = query.text.lines().filter(|line| !line.starts_with("--")).join("\n");
        let words: Vec<_> = code.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let wanted = |column: &str| words.contains(&column) && !NEVER_FOLDED.contains(&column);
        let table = |name: &str| Ok(fold::fold(self.parts(name)?, wanted)?.lazy());
        // `total` is the sum that is 0 over no rows, as a count is.
        let plan = sql::plan(&code.replace("count(*)", "total(weight)"), table)?;
        // The input is small and already in memory, where optimising would cost more than it saves.
        Ok(plan.without_optimizations().with_type_check(true).collect()?)
    }
}

/// Parquet files with the same columns, as one table.
pub fn scan_parquet(paths: &[PathBuf]) -> Result<LazyFrame> {
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
    let open = |path| Ok(ParquetRecordBatchReader::try_new(std::fs::File::open(path)?, 8192)?.map(|batch| Ok(batch?)));
    load(paths.iter().map(open))
}

fn load(
    files: impl Iterator<Item = Result<impl Iterator<Item = Result<arrow::array::RecordBatch>>>>,
) -> Result<LazyFrame> {
    use arrow::array::AsArray;
    use arrow::compute::cast;
    use arrow::datatypes::{DataType as Arrow, Float64Type, Int64Type};
    let mut whole = DataFrame::empty();
    for batch in files.flatten_ok() {
        let batch = batch??;
        let column = |(field, array): (&arrow::datatypes::FieldRef, &arrow::array::ArrayRef)| -> Result<Column> {
            let name = field.name().into();
            let integers =
                || Ok::<_, anyhow::Error>(cast(array, &Arrow::Int64)?.as_primitive::<Int64Type>().iter().collect_vec());
            Ok(match array.data_type() {
                Arrow::Boolean => Column::new(name, array.as_boolean().iter().collect_vec()),
                Arrow::Timestamp(..) => Column::new(name, integers()?).cast(&data_type(Kind::Time))?,
                Arrow::Int32 => Column::new(name, integers()?).cast(&DataType::Int32)?,
                kind if kind.is_integer() => Column::new(name, integers()?),
                kind if kind.is_numeric() => {
                    Column::new(name, cast(array, &Arrow::Float64)?.as_primitive::<Float64Type>().iter().collect_vec())
                }
                _ => Column::new(name, cast(array, &Arrow::Utf8)?.as_string::<i32>().iter().collect_vec()),
            })
        };
        let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column).try_collect()?;
        whole.vstack_mut_owned(DataFrame::new(batch.num_rows(), columns)?)?;
    }
    Ok(whole.lazy())
}

pub(super) fn data_type(kind: Kind) -> DataType {
    match kind {
        Kind::Text => DataType::String,
        Kind::Int => DataType::Int32,
        Kind::Long => DataType::Int64,
        Kind::Float => DataType::Float64,
        Kind::Bool => DataType::Boolean,
        Kind::Time => DataType::Datetime(TimeUnit::Milliseconds, Some(TimeZone::UTC)),
    }
}
