//! A crawl's parts. A commit is one file of the same name in each log table that has rows for it.
//!
//! `requests` is put in place last, so a file without a namesake there is left from a crash.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rows::{Exception, Health, Hop, Link, Parse, Request, StoredContext};
use super::table::{Layout, Row, Writer};
use super::{EMPTY, Study, part_path};
use crate::io::output;

/// The tables that a crawl appends to, in the order in which a commit is put in place.
pub const LOGS: &[&Layout] = &[
    StoredContext::LAYOUT,
    Health::LAYOUT,
    Link::LAYOUT,
    Hop::LAYOUT,
    Exception::LAYOUT,
    Parse::LAYOUT,
    Request::LAYOUT,
];

/// The most `requests` rows in a finished commit. `reparse` holds one in memory whole.
pub const REQUESTS_PER_COMMIT: u64 = 200_000;
/// What the names of all shards' commits and WARC files start with.
pub const SHARDS: &str = "shard";

const UNFINISHED: &str = "unfinished";

/// One table's file in a commit. It is made with the first row.
pub struct Part<R> {
    path: PathBuf,
    writer: Option<Writer<R>>,
}

impl<R: Row> Part<R> {
    fn new(root: &Path, name: &str) -> Self {
        Self { path: part_path(root, R::LAYOUT.name, name), writer: None }
    }

    /// Appends a row.
    pub fn push(&mut self, row: &R::At<'_>) -> Result<()> {
        self.writer()?.push(row)
    }

    fn writer(&mut self) -> Result<&mut Writer<R>> {
        Ok(match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(Writer::create(&self.path.with_extension(UNFINISHED))?),
        })
    }

    fn finish(self) -> Result<()> {
        let Some(writer) = self.writer else { return Ok(()) };
        writer.finish()?;
        output::rename(&self.path.with_extension(UNFINISHED), &self.path)
    }
}

/// Rows that appear in all of their tables, or after a resume in none.
pub struct Commit {
    pub contexts: Part<StoredContext<'static>>,
    pub health: Part<Health<'static>>,
    pub links: Part<Link<'static>>,
    pub hops: Part<Hop<'static>>,
    pub exceptions: Part<Exception<'static>>,
    pub parses: Part<Parse<'static>>,
    pub requests: Part<Request<'static>>,
}

impl Commit {
    /// Starts a commit in a folder that is laid out as a study. Its name must be new.
    pub fn new(root: &Path, name: &str) -> Self {
        Self {
            contexts: Part::new(root, name),
            health: Part::new(root, name),
            links: Part::new(root, name),
            hops: Part::new(root, name),
            exceptions: Part::new(root, name),
            parses: Part::new(root, name),
            requests: Part::new(root, name),
        }
    }

    /// Puts the files in place.
    pub fn finish(mut self) -> Result<()> {
        self.requests.writer()?;
        self.contexts.finish()?;
        self.health.finish()?;
        self.links.finish()?;
        self.hops.finish()?;
        self.exceptions.finish()?;
        self.parses.finish()?;
        self.requests.finish()
    }
}

/// What the names of a shard's commits and WARC files start with.
pub fn shard_prefix(shard: u32) -> String {
    format!("{SHARDS}{shard}-")
}

/// A name that no other commit or WARC file has. Names with one prefix sort by age.
pub fn new_name(prefix: &str) -> String {
    format!("{prefix}{}-{:08x}", chrono::Utc::now().format("%Y%m%dT%H%M%S%3f"), rand::random::<u32>())
}

impl Study {
    /// The names of the commits, which are those of the files in `requests`.
    pub fn commits(&self) -> Result<Vec<String>> {
        let parts = self.parts(Request::LAYOUT.name)?;
        let names = parts.iter().filter(|part| !part.ends_with(EMPTY)).filter_map(|part| part.file_stem());
        Ok(names.map(|name| name.to_string_lossy().into_owned()).collect())
    }

    /// A table's file in a commit, if it has one.
    pub fn part(&self, table: &str, commit: &str) -> Option<PathBuf> {
        Some(part_path(&self.path, table, commit)).filter(|path| path.exists())
    }

    /// Removes what a crash left of the commits and WARC files with this prefix. Nobody may be writing them.
    pub fn remove_unfinished(&self, prefix: &str) -> Result<()> {
        let committed: HashSet<_> = self.commits()?.into_iter().collect();
        for layout in LOGS {
            for file in output::files(&self.folder(layout.name), "")? {
                let name = file.file_stem().unwrap_or_default().to_string_lossy();
                if name.starts_with(prefix) && !committed.contains(name.as_ref()) {
                    output::remove(&file)?;
                }
            }
        }
        super::warc::write::repair(&self.folder(super::warc::FOLDER), prefix)
    }
}
