//! The Parquet pages of a column whose texts seldom repeat, such as IRIs.
//!
//! Compressing these takes most of the time that writing a table does, and columns often hold the same texts:
//! `iri` and `final_url` of `requests`, say, and `iri` of `seeds`. So a page that a thread has just compressed
//! for one column is not compressed again for the next. This needs pages of version 2, which keep the marks
//! for nulls apart from the values.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;

use anyhow::Result;
use arrow::array::NullBufferBuilder;
use arrow::buffer::NullBuffer;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use xxhash_rust::xxh3::xxh3_128;
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

/// A smaller page compresses badly, so it waits for the next batch of rows.
const LEAST_PAGE_BYTES: usize = 64 << 10;
/// How many compressed pages a thread remembers.
const RECENT_PAGES: usize = 8;

/// One column's part of the current row group.
pub(super) struct TextPages {
    is_nullable: bool,
    /// The open page's values in Parquet's plain encoding: each has its length before it.
    values: Vec<u8>,
    /// One mark for each row of the open page.
    nulls: NullBufferBuilder,
    /// The finished pages, with their headers.
    finished: TrackedWrite<Vec<u8>>,
    /// Where each of them starts, so that a reader can go straight to a row.
    index: OffsetIndexBuilder,
    finished_rows: usize,
    uncompressed_bytes: usize,
}

impl TextPages {
    pub(super) fn new(is_nullable: bool) -> Self {
        Self {
            is_nullable,
            values: Vec::new(),
            nulls: NullBufferBuilder::new(0),
            finished: TrackedWrite::new(Vec::new()),
            index: OffsetIndexBuilder::new(),
            finished_rows: 0,
            uncompressed_bytes: 0,
        }
    }

    #[inline]
    pub(super) fn append_value(&mut self, text: &str) {
        self.values.extend_from_slice(&(text.len() as u32).to_le_bytes());
        self.values.extend_from_slice(text.as_bytes());
        self.nulls.append_non_null();
    }

    pub(super) fn append_nulls(&mut self, count: usize) {
        self.nulls.append_n_nulls(count);
    }

    /// The size of the open page's values.
    pub(super) fn open_bytes(&self) -> usize {
        self.values.len()
    }

    /// Ends the open page if it is large enough.
    pub(super) fn end_batch(&mut self) -> Result<()> {
        if self.values.len() >= LEAST_PAGE_BYTES { self.end_page() } else { Ok(()) }
    }

    fn end_page(&mut self) -> Result<()> {
        let rows = self.nulls.len();
        let nulls = self.nulls.finish();
        let mut bytes = if self.is_nullable { definition_levels(rows, nulls.as_ref()) } else { Vec::new() };
        let level_bytes = bytes.len();
        COMPRESSOR.with_borrow_mut(|compressor| compressor.append(&self.values, &mut bytes))?;
        let page = Page::DataPageV2 {
            buf: bytes.into(),
            num_values: rows.try_into()?,
            encoding: Encoding::PLAIN,
            num_nulls: nulls.map_or(0, |nulls| nulls.null_count()).try_into()?,
            num_rows: rows.try_into()?,
            def_levels_byte_len: level_bytes.try_into()?,
            rep_levels_byte_len: 0,
            is_compressed: true,
            statistics: None,
        };
        let page = CompressedPage::new(page, level_bytes + self.values.len());
        let written = SerializedPageWriter::new(&mut self.finished).write_page(page)?;
        self.index.append_row_count(rows.try_into()?);
        self.index.append_offset_and_size(written.offset.try_into()?, written.compressed_size.try_into()?);
        self.uncompressed_bytes += written.uncompressed_size;
        self.finished_rows += rows;
        self.values.clear();
        Ok(())
    }

    /// Makes all pages the next column of `group`, and starts afresh.
    pub(super) fn append_to(
        &mut self,
        group: &mut SerializedRowGroupWriter<'_, File>,
        column: ColumnDescPtr,
    ) -> Result<()> {
        if !self.nulls.is_empty() {
            self.end_page()?;
        }
        let next = TrackedWrite::new(Vec::with_capacity(self.finished.bytes_written() * 9 / 8));
        let pages = Bytes::from(std::mem::replace(&mut self.finished, next).into_inner()?);
        let rows = std::mem::take(&mut self.finished_rows);
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_num_values(rows.try_into()?)
            .set_total_compressed_size(pages.len().try_into()?)
            .set_total_uncompressed_size(std::mem::take(&mut self.uncompressed_bytes).try_into()?)
            .set_data_page_offset(0)
            .build()?;
        let chunk = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: Some(std::mem::take(&mut self.index).build()),
        };
        Ok(group.append_column(&pages, chunk)?)
    }
}

/// Which rows have a value, as one run of Parquet's hybrid encoding: a repeated bit, or else arrow's own bitmap.
fn definition_levels(rows: usize, nulls: Option<&NullBuffer>) -> Vec<u8> {
    let (mut header, bits): (usize, &[u8]) = match nulls {
        None => (rows << 1, &[1]),
        Some(nulls) if nulls.null_count() == rows => (rows << 1, &[0]),
        Some(nulls) => (rows.div_ceil(8) << 1 | 1, &nulls.validity()[..rows.div_ceil(8)]),
    };
    // The header has seven bits a byte, lowest first, and the top bit says that another byte follows.
    let mut levels = Vec::new();
    while header >= 0x80 {
        levels.push(header as u8 | 0x80);
        header >>= 7;
    }
    levels.push(header as u8);
    levels.extend_from_slice(bits);
    levels
}

/// With a hash table that fits the processor's first cache, IRIs compress a quarter faster and about as well.
fn compressor() -> Result<Compressor<'static>> {
    let mut zstd = Compressor::new(ZstdLevel::default().compression_level())?;
    zstd.set_parameter(CParameter::HashLog(12))?;
    zstd.set_parameter(CParameter::MinMatch(7))?;
    Ok(zstd)
}

thread_local!(static COMPRESSOR: RefCell<PageCompressor> = RefCell::default());

#[derive(Default)]
struct PageCompressor {
    zstd: Option<Compressor<'static>>,
    /// The hash and the compressed bytes of the latest pages.
    recent: VecDeque<(u128, Vec<u8>)>,
}

impl PageCompressor {
    /// Appends the compressed `values` to `out`.
    fn append(&mut self, values: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let hash = xxh3_128(values);
        if let Some((_, compressed)) = self.recent.iter().find(|(known, _)| *known == hash) {
            out.extend_from_slice(compressed);
            return Ok(());
        }
        let zstd = match &mut self.zstd {
            Some(zstd) => zstd,
            none => none.insert(compressor()?),
        };
        let compressed = zstd.compress(values)?;
        out.extend_from_slice(&compressed);
        self.recent.truncate(RECENT_PAGES - 1);
        self.recent.push_front((hash, compressed));
        Ok(())
    }
}
