//! Common Crawl's columnar index: Parquet files with a row for each capture.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit, TimestampSecondType, UInt16Type};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use rayon::prelude::*;

use super::row::CdxLine;
use crate::formats::capture::Capture;
use crate::formats::digest;
use crate::formats::moment::Moment;
use crate::io::input::Meter;

/// The first two must be there. Crawls before November 2019 lack `fetch_redirect`.
const COLUMNS: [&str; 6] =
    ["url", "fetch_time", "fetch_status", "fetch_redirect", "content_digest", "content_mime_type"];

/// Calls `each` on all cores with every row and its number, from 1. Returns each thread's state.
pub fn read<S: Send>(
    path: &Path,
    meter: &Meter,
    init: impl Fn() -> S + Sync,
    each: impl Fn(&mut S, CdxLine<'_>, u64) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let name = path.display();
    let open = || File::open(path).with_context(|| format!("cannot open {name}"));
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata =
        ArrowReaderMetadata::load(&open()?, options).with_context(|| format!("{name} is damaged or cut short"))?;
    let positions = COLUMNS.map(|column| metadata.schema().index_of(column).ok());
    ensure!(
        positions[..2].iter().all(Option::is_some),
        "{name} is not a part of Common Crawl's columnar index: it needs the columns url and fetch_time"
    );
    let mask = ProjectionMask::roots(metadata.parquet_schema(), positions.into_iter().flatten());
    let groups = metadata.metadata().row_groups();
    let read_group = |state: &mut S, group: usize| -> Result<()> {
        let mut number: u64 = groups[..group].iter().map(|earlier| earlier.num_rows() as u64).sum();
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(open()?, metadata.clone());
        for batch in builder.with_projection(mask.clone()).with_row_groups(vec![group]).build()? {
            read_batch(&batch?, |line| {
                number += 1;
                each(state, line, number)
            })?;
        }
        meter(groups[group].compressed_size() as u64);
        Ok(())
    };
    let threads = rayon::current_num_threads();
    let read_groups = |thread: usize| -> Result<S> {
        let mut state = init();
        (thread..groups.len()).step_by(threads).try_for_each(|group| read_group(&mut state, group))?;
        Ok(state)
    };
    let states: Result<Vec<S>> = (0..threads).into_par_iter().map(read_groups).collect();
    states.with_context(|| format!("cannot read {name}"))
}

fn read_batch(batch: &RecordBatch, mut each: impl FnMut(CdxLine<'_>) -> Result<()>) -> Result<()> {
    let column = |name: &str, wanted: DataType| -> Result<ArrayRef> {
        let Some(array) = batch.column_by_name(name) else { return Ok(new_null_array(&wanted, batch.num_rows())) };
        cast(array, &wanted).with_context(|| format!("its column {name} has an unexpected type"))
    };
    let times = column("fetch_time", DataType::Timestamp(TimeUnit::Second, None))?;
    let statuses = column("fetch_status", DataType::UInt16)?;
    let urls = column("url", DataType::Utf8)?;
    let locations = column("fetch_redirect", DataType::Utf8)?;
    let digests = column("content_digest", DataType::Utf8)?;
    let media_types = column("content_mime_type", DataType::Utf8)?;
    let times = times.as_primitive::<TimestampSecondType>();
    for (row, (time, status)) in times.iter().zip(statuses.as_primitive::<UInt16Type>()).enumerate() {
        let capture = text(&urls, row).zip(time).map(|(url, time)| Capture {
            url: url.into(),
            time: Moment(time),
            status: status.filter(|&status| status >= 100),
            location: text(&locations, row).map(Into::into),
            digest: text(&digests, row).map(|digest| digest::key(digest) as u64),
            revisit: text(&media_types, row) == Some("warc/revisit"),
            replay_url: None,
        });
        each(capture.map_or(CdxLine::Unreadable, CdxLine::Capture))?;
    }
    Ok(())
}

fn text(column: &ArrayRef, row: usize) -> Option<&str> {
    column.is_valid(row).then(|| column.as_string::<i32>().value(row)).filter(|text| !text.is_empty())
}
