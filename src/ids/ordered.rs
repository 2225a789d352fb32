//! Finds rows in a Parquet table that is ordered by the hash of one column, by binary search.
//!
//! Such a table needs no separate index. A part is named after the first hash bucket that it holds, and Parquet's
//! offset index lets a reader go straight to the page that holds a row.

use std::fs::File;
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow::array::{Array, RecordBatch};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::PageIndexPolicy;
use quick_cache::sync::Cache;

use crate::io::spill::BUCKETS;
use crate::study::table::{Batch, Row};

/// The search narrows down to a block of this many rows, and then reads it.
const BLOCK_ROWS: usize = 2048;
const CACHED_BLOCKS: usize = 1 << 18;
const CACHED_FOOTERS: usize = 256;

/// The hash of one row of the ordering column; none if the column has another type than it should.
type HashOfRow = fn(&dyn Array, usize) -> Option<u64>;

/// A table whose rows are in the order of a hash.
pub struct OrderedTable<R> {
    /// Each part's first bucket and path, in order.
    parts: Vec<(u64, PathBuf)>,
    column: &'static str,
    hash: HashOfRow,
    footers: Cache<usize, ArrowReaderMetadata>,
    /// The hash of the first row, by part and block.
    first_hashes: Cache<(usize, usize), u64>,
    row: PhantomData<fn() -> R>,
}

/// The rows that have one hash. Different keys may share a hash, so a reader compares the key too.
pub struct RowsOfHash<'a, R> {
    table: &'a OrderedTable<R>,
    part: usize,
    rows: Range<usize>,
}

impl<R: Row> OrderedTable<R> {
    /// Reads no file yet. `parts` are in the order of their names.
    pub fn open(parts: &[PathBuf], column: &'static str, hash: HashOfRow) -> Result<Self> {
        let first_bucket = |part: &Path| part.file_stem()?.to_str()?.strip_prefix("part-")?.parse::<u64>().ok();
        let numbered = parts.iter().map(|part| {
            let renamed = || format!("{} is not named as ldhealth names its parts; restore its name", part.display());
            Ok((first_bucket(part).with_context(renamed)?, part.clone()))
        });
        Ok(Self {
            parts: numbered.collect::<Result<_>>()?,
            column,
            hash,
            footers: Cache::new(CACHED_FOOTERS),
            first_hashes: Cache::new(CACHED_BLOCKS),
            row: PhantomData,
        })
    }

    /// Finds the rows with this hash.
    pub fn find(&self, hash: u64) -> Result<RowsOfHash<'_, R>> {
        let bucket = hash >> (u64::BITS - BUCKETS.ilog2());
        let part = self.parts.iter().rposition(|&(first, _)| first <= bucket);
        let part = part.with_context(|| format!("the first part of the table {} is missing", R::LAYOUT.name))?;
        let start = self.rows_before(part, |other| other < hash)?;
        let end = self.rows_before(part, |other| other <= hash)?;
        Ok(RowsOfHash { table: self, part, rows: start..end })
    }

    /// The number of rows at the start of a part whose hash `is_before` holds for.
    fn rows_before(&self, part: usize, is_before: impl Fn(u64) -> bool) -> Result<usize> {
        let rows = usize::try_from(self.footer(part)?.metadata().file_metadata().num_rows())?;
        let first_hash = |block: usize| {
            self.first_hashes.get_or_insert_with(&(part, block), || {
                let start = block * BLOCK_ROWS;
                self.hash_at(part, &self.read(part, start..start + 1, &[self.column])?[0], 0)
            })
        };
        let blocks = partition_point(rows.div_ceil(BLOCK_ROWS), |block| first_hash(block).map(&is_before))?;
        let Some(block) = blocks.checked_sub(1) else { return Ok(0) };
        let start = block * BLOCK_ROWS;
        let keys = &self.read(part, start..rows.min(start + BLOCK_ROWS), &[self.column])?[0];
        Ok(start + partition_point(keys.num_rows(), |row| self.hash_at(part, keys, row).map(&is_before))?)
    }

    fn hash_at(&self, part: usize, keys: &RecordBatch, row: usize) -> Result<u64> {
        let path = self.parts[part].1.display();
        (self.hash)(keys.column(0), row).with_context(|| format!("{path} holds another type in {}", self.column))
    }

    fn footer(&self, part: usize) -> Result<ArrowReaderMetadata> {
        let path = &self.parts[part].1;
        let options = ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Optional);
        let load = || anyhow::Ok(ArrowReaderMetadata::load(&File::open(path)?, options)?);
        self.footers.get_or_insert_with(&part, load).with_context(|| format!("cannot read {}", path.display()))
    }

    /// The named columns of some rows, in batches of at most a block.
    fn read(&self, part: usize, rows: Range<usize>, columns: &[&str]) -> Result<Vec<RecordBatch>> {
        let path = &self.parts[part].1;
        let footer = self.footer(part)?;
        let read = || -> Result<_> {
            let mut groups = Vec::new();
            let mut skipped = 0;
            let mut end = 0;
            for (index, group) in footer.metadata().row_groups().iter().enumerate() {
                let start = end;
                end += usize::try_from(group.num_rows())?;
                if end <= rows.start {
                    skipped = end;
                } else if start < rows.end {
                    groups.push(index);
                }
            }
            let mask = ProjectionMask::columns(footer.parquet_schema(), columns.iter().copied());
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, footer.clone())
                .with_projection(mask)
                .with_row_groups(groups)
                .with_offset(rows.start - skipped)
                .with_limit(rows.len())
                .with_batch_size(BLOCK_ROWS)
                .build()?;
            Ok(reader.collect::<Result<_, _>>()?)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

impl<R: Row> RowsOfHash<'_, R> {
    /// The number of rows.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// At most `limit` of the rows, after the first `offset`.
    pub fn read(&self, offset: usize, limit: usize) -> Result<Vec<Batch<R>>> {
        let start = self.rows.start.saturating_add(offset);
        let end = self.rows.end.min(start.saturating_add(limit));
        if start >= end {
            return Ok(Vec::new());
        }
        let columns: Vec<_> = R::LAYOUT.columns.iter().map(|column| column.name).collect();
        let batches = self.table.read(self.part, start..end, &columns)?;
        batches.iter().map(|batch| Batch::new(batch, &self.table.parts[self.part].1)).collect()
    }
}

/// As [`slice::partition_point`], over the numbers below `length` and with a test that can fail.
fn partition_point(length: usize, is_before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let mut open = 0..length;
    while !open.is_empty() {
        let middle = open.start.midpoint(open.end);
        if is_before(middle)? {
            open.start = middle + 1;
        } else {
            open.end = middle;
        }
    }
    Ok(open.start)
}
