//! A crawl's parts. A commit is one file of the same name in each log table that has rows for it.
//!
//! The files are written as `NAME.unfinished`, listed in the inventory, and then renamed. The one in `requests` is
//! renamed last, and that makes the commit count. A resume removes a commit that did not get so far.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folder::Study;
use super::inventory::{self, Change, Checksum, FileName, ListedFile};
use super::layout::{EMPTY, PAYLOADS, UNFINISHED, part_path};
pub use super::layout::{SHARDS, new_name, shard_prefix};
use super::rows::{Exception, Health, Hop, Link, Parse, Request, StoredContext};
use super::table::{Layout, Row, Writer};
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

/// One table's file in a commit. It is made with the first row.
pub struct CommitPart<R> {
    path: PathBuf,
    writer: Option<Writer<R>>,
}

impl<R: Row> CommitPart<R> {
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

    /// Ends the file, and returns the path that it is to have; none if it has no rows.
    fn finish(self) -> Result<Option<PathBuf>> {
        self.writer.map(|writer| writer.finish().map(|()| self.path)).transpose()
    }
}

/// Lists finished files in the inventory, and then gives them their final names in order.
fn put_in_place(root: &Path, paths: &[PathBuf]) -> Result<()> {
    // A draft is listed as a whole when it is committed.
    if let Some(last) = paths.last().filter(|_| root.join(inventory::FILE).exists()) {
        let list = |path: &PathBuf| -> Result<ListedFile> {
            Ok(ListedFile { file: FileName::of(path), checksum: Checksum::of_file(&path.with_extension(UNFINISHED))? })
        };
        output::sync_folder(output::parent(last))?;
        inventory::append(root, &Change::Add(paths.iter().map(list).collect::<Result<_>>()?))?;
    }
    paths.iter().try_for_each(|path| output::rename(&path.with_extension(UNFINISHED), path))
}

/// Rows that appear in all of their tables, or after a resume in none.
pub struct Commit {
    root: PathBuf,
    pub contexts: CommitPart<StoredContext<'static>>,
    pub health: CommitPart<Health<'static>>,
    pub links: CommitPart<Link<'static>>,
    pub hops: CommitPart<Hop<'static>>,
    pub exceptions: CommitPart<Exception<'static>>,
    pub parses: CommitPart<Parse<'static>>,
    pub requests: CommitPart<Request<'static>>,
}

impl Commit {
    /// Starts a commit in a folder that is laid out as a study. Its name must be new.
    pub fn new(root: &Path, name: &str) -> Self {
        Self {
            root: root.into(),
            contexts: CommitPart::new(root, name),
            health: CommitPart::new(root, name),
            links: CommitPart::new(root, name),
            hops: CommitPart::new(root, name),
            exceptions: CommitPart::new(root, name),
            parses: CommitPart::new(root, name),
            requests: CommitPart::new(root, name),
        }
    }

    /// Puts the files in place.
    pub fn finish(mut self) -> Result<()> {
        self.requests.writer()?;
        let paths = [
            self.contexts.finish()?,
            self.health.finish()?,
            self.links.finish()?,
            self.hops.finish()?,
            self.exceptions.finish()?,
            self.parses.finish()?,
            self.requests.finish()?,
        ];
        put_in_place(&self.root, &paths.into_iter().flatten().collect::<Vec<_>>())
    }
}

impl Study {
    /// The names of the commits, which are those of the files in `requests`.
    #[doc(hidden)]
    pub fn commits(&self) -> Result<Vec<String>> {
        let parts = self.parts(Request::LAYOUT.name)?;
        let names = parts.iter().filter(|part| !part.ends_with(EMPTY)).filter_map(|part| part.file_stem());
        Ok(names.map(|name| name.to_string_lossy().into_owned()).collect())
    }

    /// Adds one part to a table that is no part of a crawl's commits, such as `mementos`. Its name must be new.
    pub(crate) fn add_part<R: Row>(&self, name: &str, fill: impl FnOnce(&mut Writer<R>) -> Result<()>) -> Result<()> {
        let _not_replaced = self.read_lock()?;
        let mut part = CommitPart::<R>::new(self.path(), name);
        fill(part.writer()?)?;
        put_in_place(self.path(), part.finish()?.as_slice())
    }

    /// Removes what a crash left of the commits and WARC files with this prefix. Nobody may be writing them.
    pub(crate) fn remove_unfinished(&self, prefix: &str) -> Result<()> {
        let has_prefix = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().starts_with(prefix);
        self.cancel_pending(has_prefix)?;
        let parts = self.unchecked_parts(Request::LAYOUT.name)?;
        let committed: HashSet<_> = parts.iter().map(|part| part.file_stem()).collect();
        for layout in LOGS {
            for file in output::files(&self.folder(layout.name), "")? {
                if has_prefix(&file) && !committed.contains(&file.file_stem()) {
                    output::remove(&file)?;
                }
            }
        }
        output::remove_abandoned(self.path());
        super::warc::write::repair(&self.folder(PAYLOADS), prefix)
    }

    /// Undoes the commits that were listed but not put in place, if `is_dead` holds for their last file.
    pub(super) fn cancel_pending(&self, is_dead: impl Fn(&Path) -> bool) -> Result<()> {
        for files in &self.whole_contents()?.pending {
            let Some((last, others)) = files.split_last().filter(|(last, _)| is_dead(&last.path(self.path()))) else {
                continue;
            };
            for path in others.iter().map(|file| file.path(self.path())) {
                output::remove(&path)?;
                output::remove(&path.with_extension(UNFINISHED))?;
                output::sync_folder(output::parent(&path))?;
            }
            // Until the inventory says so, only the unfinished last file shows that the commit does not count.
            inventory::append(self.path(), &Change::Cancel(last.clone()))?;
            output::remove(&last.path(self.path()).with_extension(UNFINISHED))?;
        }
        Ok(())
    }
}
