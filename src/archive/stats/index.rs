//! Reads index files, the indexes in WACZ files, and TimeMaps into a collector.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::collector::Collector;
use super::runs::RunWriter;
use crate::formats::cdx::{self, CdxLine, columnar};
use crate::formats::skipped::Skipped;
use crate::formats::timemap::TimeMap;
use crate::formats::wacz::{self, WaczContent};
use crate::io::input::{self, Input, Meter};
use crate::io::progress::Monitor;

/// A TimeMap describes one URI, and is read whole.
const TIMEMAP_LIMIT: u64 = 200_000_000;
/// Common Crawl's parts lie two folders deep. The limit ends a loop of symbolic links.
const FOLDER_DEPTH: usize = 8;

/// What a file, or one thread's part of it, held.
#[derive(Default)]
struct IndexCounts {
    captures: u64,
    skipped: Skipped,
    /// The file says that the listing goes on elsewhere.
    continues: bool,
}

/// Adds the captures of all files. Temporary data goes into `scratch`.
pub fn read_all(paths: &[PathBuf], collector: &Collector, scratch: &Path, monitor: &Monitor) -> Result<()> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { parquet_files(path, FOLDER_DEPTH)? } else { vec![path.clone()] };
        ensure!(!found.is_empty(), "{} is a folder with no Parquet files; name the indexes in it", path.display());
        files.extend(found);
    }
    input::check(&files)?;
    let meter = monitor.bytes("reading", input::size(files.iter().map(PathBuf::as_path))).into_meter();
    // Only one thread can decompress a file, so the files are read side by side.
    let numbered = files.par_iter().with_max_len(1).enumerate();
    let all_counts: Vec<_> =
        numbered.map(|(number, path)| read(path, number, scratch, &meter, collector)).collect::<Result<_>>()?;
    for (name, counts) in all_counts.into_iter().flatten() {
        ensure!(
            counts.captures > 0 || counts.skipped.count == 0,
            "{name} is not a CDX or CDXJ index, a CDX server's JSON, a TimeMap or Common Crawl's columnar index: \
             none of its lines is a capture"
        );
        counts.skipped.warn(&name, "line", monitor);
        if counts.continues {
            monitor.warn(format_args!("{name} is one page of a longer listing; give every page, or use --archive"));
        }
        if counts.captures == 0 {
            monitor.warn(format_args!("{name} lists no captures of http or https URLs"));
        }
    }
    Ok(())
}

fn parquet_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        if path.is_dir() && depth > 0 {
            files.extend(parquet_files(&path, depth - 1)?);
        } else if path.extension().is_some_and(|extension| extension == "parquet") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Returns the name and counts of the file, or of each index in it.
fn read(
    path: &Path,
    number: usize,
    scratch: &Path,
    meter: &Meter,
    collector: &Collector,
) -> Result<Vec<(String, IndexCounts)>> {
    if !wacz::is_wacz(path) {
        return Ok(vec![(input::name(path), read_index(path, number, meter, collector)?)]);
    }
    let mut indexes = Vec::new();
    wacz::read(path, WaczContent::Indexes, scratch, meter, |input| {
        let name = input.name().to_owned();
        indexes.push((name, read_text(input.text(), number, collector)?));
        Ok(())
    })?;
    Ok(indexes)
}

fn read_index(path: &Path, number: usize, meter: &Meter, collector: &Collector) -> Result<IndexCounts> {
    let mut input = input::open_metered(path, meter.clone())?.text();
    if !input.peek(4)?.starts_with(b"PAR1") {
        return read_text(input, number, collector);
    }
    ensure!(input::is_seekable(path)?, "{} is Parquet, which must be a file that is not packed", input.name());
    finish(columnar::read(path, meter, || (collector.writer(number), IndexCounts::default()), add_line)?)
}

fn read_text(mut input: Input, number: usize, collector: &Collector) -> Result<IndexCounts> {
    if input.peek(4096)?.trim_ascii_start().starts_with(b"<") {
        return read_timemap(input, number, collector);
    }
    finish(cdx::read_lines(input, || (collector.writer(number), IndexCounts::default()), add_line)?)
}

/// Ends each thread's last run, and adds up their counts.
fn finish(parts: Vec<(RunWriter<'_>, IndexCounts)>) -> Result<IndexCounts> {
    let mut total = IndexCounts::default();
    for (mut runs, counts) in parts {
        runs.flush()?;
        total.captures += counts.captures;
        total.skipped = total.skipped.merge(counts.skipped);
        total.continues |= counts.continues;
    }
    Ok(total)
}

fn add_line((runs, counts): &mut (RunWriter<'_>, IndexCounts), line: CdxLine<'_>, number: u64) -> Result<()> {
    match line {
        CdxLine::Capture(capture) => counts.captures += u64::from(runs.push(&capture, number)?),
        CdxLine::ResumeKey(_) => counts.continues = true,
        CdxLine::Unreadable => counts.skipped.add(number),
        CdxLine::Header | CdxLine::Other => {}
    }
    Ok(())
}

fn read_timemap(input: Input, number: usize, collector: &Collector) -> Result<IndexCounts> {
    let name = input.name().to_owned();
    let mut bytes = Vec::new();
    let length = input.take(TIMEMAP_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(
        length as u64 <= TIMEMAP_LIMIT,
        "{name}: a TimeMap may have {} MB; split it, or give a CDX index",
        TIMEMAP_LIMIT / 1_000_000
    );
    let text = String::from_utf8_lossy(&bytes);
    let map = TimeMap::read(&text).with_context(|| {
        format!("{name} is not a TimeMap in link format: it has no rel=\"original\" link. Is it a saved error page?")
    })?;
    Ok(IndexCounts {
        captures: collector.add(number, &map.captures)?,
        skipped: Skipped { count: map.unreadable, first: None },
        continues: !map.pages.is_empty(),
    })
}
