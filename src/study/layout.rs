//! The names of a study's folders and files.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::mementos::Memento;
use super::rows::{Domain, Exception, Health, Hop, Link, Parse, Request, Seed, StoredContext};
use super::table::{self, BatchWriter, Layout, Row};

/// The tables that every study has.
pub const TABLES: &[&Layout] = &[
    Domain::LAYOUT,
    Seed::LAYOUT,
    Request::LAYOUT,
    Hop::LAYOUT,
    Exception::LAYOUT,
    Parse::LAYOUT,
    StoredContext::LAYOUT,
    Link::LAYOUT,
    Health::LAYOUT,
];

/// The table of input records, whose columns differ from study to study.
pub const ORIGINS: &str = "origins";

/// The study's folder of WARC files.
pub const PAYLOADS: &str = "warc";

/// The file that stands for a table with no rows, so that the glob always matches.
pub const EMPTY: &str = "empty.parquet";

/// The extension of a part that is not yet committed.
pub(super) const UNFINISHED: &str = "unfinished";

/// What the names of all shards' commits and WARC files start with.
pub const SHARDS: &str = "shard";

/// The tables whose columns are fixed, with those that a study may lack.
pub(crate) fn fixed_tables() -> impl Iterator<Item = &'static Layout> {
    TABLES.iter().copied().chain([Memento::LAYOUT])
}

/// The name of every table that a study can have.
pub(super) fn table_names() -> impl Iterator<Item = &'static str> {
    fixed_tables().map(|layout| layout.name).chain([ORIGINS])
}

/// The path of a table's part in a folder that is laid out as a study.
pub fn part_path(root: &Path, table: &str, part: &str) -> PathBuf {
    root.join(table).join(format!("{part}.parquet"))
}

/// Gives a table that has no file an empty one.
pub(super) fn fill_if_empty(root: &Path, layout: &Layout) -> Result<()> {
    let folder = root.join(layout.name);
    if table::files(&folder)?.is_empty() {
        BatchWriter::create(&folder.join(EMPTY), layout)?.finish()?;
    }
    Ok(())
}

/// What the names of a shard's commits and WARC files start with.
pub fn shard_prefix(shard: u32) -> String {
    format!("{SHARDS}{shard}-")
}

/// A name that no other commit or WARC file has. Names with one prefix sort by age.
pub fn new_name(prefix: &str) -> String {
    format!("{prefix}{}-{:08x}", chrono::Utc::now().format("%Y%m%dT%H%M%S%3f"), rand::random::<u32>())
}
