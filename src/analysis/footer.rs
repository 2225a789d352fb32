//! Facts about a column that the footers of Parquet files hold. A file that lacks them is read instead.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow::array::AsArray;
use arrow::compute::{max, min};
use arrow::datatypes::TimestampMillisecondType;
use itertools::Itertools;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};
use parquet::file::statistics::Statistics;
use rayon::prelude::*;

use crate::study::table;

/// What `fact` makes of the column in each row group; none unless it can tell for all of them.
fn facts<T>(path: &Path, column: &str, fact: fn(&ColumnChunkMetaData) -> Option<T>) -> Result<Option<Vec<T>>> {
    let read = || -> Result<_> { Ok(ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?)?) };
    let footer = read().with_context(|| format!("cannot read {}", path.display()))?;
    let groups = footer.row_groups().iter();
    Ok(groups.map(|group| fact(group.columns().iter().find(|chunk| chunk.column_descr().name() == column)?)).collect())
}

/// Whether any row has a null in the column.
pub fn has_nulls(paths: &[PathBuf], column: &str) -> Result<bool> {
    let in_file = |path: &PathBuf| match facts(path, column, |chunk| chunk.statistics()?.null_count_opt())? {
        Some(nulls) => Ok(nulls.iter().any(|&nulls| nulls > 0)),
        None => table::batches(path, &[column])?.process_results(|mut all| all.any(|it| it.column(0).null_count() > 0)),
    };
    paths.par_iter().map(in_file).try_reduce(|| false, |a, b| Ok(a || b))
}

/// The first and the last time in a column, in milliseconds; none if it has only nulls.
pub fn time_range(paths: &[PathBuf], column: &str) -> Result<Option<(i64, i64)>> {
    let range = |chunk: &ColumnChunkMetaData| match chunk.statistics()? {
        Statistics::Int64(range) => Some([*range.min_opt()?, *range.max_opt()?]),
        _ => None,
    };
    let extremes = |path: &PathBuf| -> Result<Vec<i64>> {
        if let Some(ranges) = facts(path, column, range)? {
            return Ok(ranges.concat());
        }
        let mut extremes = Vec::new();
        for batch in table::batches(path, &[column])? {
            let batch = batch?;
            let times = batch.column(0).as_primitive_opt::<TimestampMillisecondType>();
            let times = times.with_context(|| format!("{column} holds no times in {}", path.display()))?;
            extremes.extend([min(times), max(times)].into_iter().flatten());
        }
        Ok(extremes)
    };
    let extremes = paths.par_iter().map(extremes).collect::<Result<Vec<_>>>()?;
    Ok(extremes.into_iter().flatten().minmax().into_option())
}
