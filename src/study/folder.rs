//! An open study: its manifest, and its parts, which are checked before they are read.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use arrow::array::RecordBatch;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::contents::{Contents, Damage};
use super::inventory::{self, Checksum, FileName};
use super::layout::{PAYLOADS, UNFINISHED, part_path};
use super::manifest::{self, Manifest};
use super::rows::Request;
use super::table::{self, Batch, Layout, Row};
use crate::io::output;

/// A study on disk. It sees the parts that a crawl adds after it was opened.
#[derive(Debug, Clone)]
pub struct Study {
    path: PathBuf,
    pub manifest: Manifest,
    cache: Arc<Mutex<CheckedContents>>,
}

/// The inode, length and time of the inventory, which tell whether it has changed.
type InventoryVersion = (u64, u64, Option<SystemTime>);

#[derive(Debug, Default)]
struct CheckedContents {
    contents: Option<(InventoryVersion, Arc<Contents>)>,
    /// The files that were found to have this checksum.
    checked: HashSet<(FileName, Checksum)>,
}

impl Study {
    /// Opens a study, and refuses one that lacks a part. Finishes a replacement of tables that a crash cut short.
    pub fn open(path: &Path) -> Result<Self> {
        let study = Self::open_damaged(path)?;
        study.whole_contents()?;
        Ok(study)
    }

    /// Opens a study whose parts may be missing, in order to find its [`damage`](Self::damage).
    pub(crate) fn open_damaged(path: &Path) -> Result<Self> {
        output::ensure_local(path)?;
        // A study of a newer format is refused before anything in it is moved.
        Manifest::read(path)?;
        output::finish_update(path)?;
        Ok(Self { path: path.into(), manifest: Manifest::read(path)?, cache: Arc::default() })
    }

    /// Whether the folder holds a manifest.
    pub fn exists(path: &Path) -> bool {
        path.join(manifest::FILE).exists()
    }

    /// The study's folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A table's folder.
    pub fn folder(&self, table: &str) -> PathBuf {
        self.path.join(table)
    }

    /// The names of the tables that the study has, in alphabetical order.
    pub fn tables(&self) -> Result<Vec<String>> {
        let contents = self.whole_contents()?;
        let folders = contents.files.keys().map(FileName::folder).filter(|&folder| folder != PAYLOADS);
        Ok(folders.dedup().map(String::from).collect())
    }

    /// A table's files, by name; none if the study has no such table. Each has been held to its checksum.
    pub fn parts(&self, table: &str) -> Result<Vec<PathBuf>> {
        let parts = self.unchecked_parts(table)?;
        self.check_parts(&parts)?;
        Ok(parts)
    }

    /// As [`Self::parts`], without reading the files. Call [`Self::check_parts`] before their rows are used.
    pub(crate) fn unchecked_parts(&self, table: &str) -> Result<Vec<PathBuf>> {
        Ok(self.whole_contents()?.files_in(table).map(|file| file.path(&self.path)).collect())
    }

    /// A table's file in a commit, if it has one. It has been held to its checksum.
    pub(crate) fn part(&self, table: &str, commit: &str) -> Result<Option<PathBuf>> {
        let path = part_path(&self.path, table, commit);
        if !self.has_inventory() {
            return Ok(path.exists().then_some(path));
        } else if !self.whole_contents()?.files.contains_key(&FileName::of(&path)) {
            return Ok(None);
        }
        self.check_parts(std::slice::from_ref(&path))?;
        Ok(Some(path))
    }

    /// Fails if one of these parts differs from its checksum. A study and its clones read each part for this once.
    pub(crate) fn check_parts(&self, parts: &[PathBuf]) -> Result<()> {
        let contents = self.whole_contents()?;
        parts.par_iter().try_for_each(|part| match self.check_file(&contents, part)? {
            Some(damage) => bail!("{damage}"),
            None => Ok(()),
        })
    }

    /// Reads every part and payload, and returns all that is missing, unlisted or changed.
    /// `on_read` is given the length of each file that was read.
    #[doc(hidden)]
    pub fn damage(&self, on_read: impl Fn(u64) + Sync) -> Result<Vec<Damage>> {
        let contents = self.contents()?;
        let keeps_payloads = self.folder(PAYLOADS).exists();
        let files = contents.files.iter().filter(|(file, _)| keeps_payloads || file.folder() != PAYLOADS);
        let check = |(file, checksum): (&FileName, &Option<Checksum>)| {
            let found = self.check_file(&contents, &file.path(&self.path));
            on_read(checksum.map_or(0, |checksum| checksum.bytes));
            found
        };
        let found: Vec<_> = files.collect_vec().into_par_iter().map(check).collect::<Result<_>>()?;
        Ok(contents.damage.iter().cloned().chain(found.into_iter().flatten()).unique().collect())
    }

    /// The WARC files that the inventory does not list: those that are still open, and all of format 1.
    pub(crate) fn unlisted_payloads(&self) -> Result<Vec<PathBuf>> {
        let contents = self.contents()?;
        let mut files = output::files(&self.folder(PAYLOADS), ".warc.gz")?;
        files.retain(|path| !contents.files.contains_key(&FileName::of(path)));
        Ok(files)
    }

    fn check_file(&self, contents: &Contents, path: &Path) -> Result<Option<Damage>> {
        let file = FileName::of(path);
        let checked = match contents.files.get(&file) {
            None => bail!("{} was replaced while it was read; try again", path.display()),
            Some(None) => return Ok(None),
            Some(&Some(checksum)) => (file, checksum),
        };
        if self.cache.lock().checked.contains(&checked) {
            return Ok(None);
        } else if !path.exists() {
            return Ok(Some(Damage::Missing(path.into())));
        } else if Checksum::of_file(path)? != checked.1 {
            return Ok(Some(Damage::Changed(path.into())));
        }
        self.cache.lock().checked.insert(checked);
        Ok(None)
    }

    /// Another process may have upgraded the study since its manifest was read.
    pub(super) fn has_inventory(&self) -> bool {
        self.manifest.format_version > 1 || self.path.join(inventory::FILE).exists()
    }

    pub(super) fn whole_contents(&self) -> Result<Arc<Contents>> {
        let contents = self.contents()?;
        match contents.damage.as_slice() {
            [] => Ok(contents),
            [only] => bail!("{only}"),
            [first, more @ ..] => bail!("{first}. `ldhealth verify` names {} more", more.len()),
        }
    }

    fn contents(&self) -> Result<Arc<Contents>> {
        let inventory = self.path.join(inventory::FILE).metadata().ok();
        let version = inventory.map(|file| (file.ino(), file.len(), file.modified().ok()));
        let is_still_pending = |files: &Vec<FileName>| {
            files.last().is_some_and(|last| last.path(&self.path).with_extension(UNFINISHED).exists())
        };
        let cached = self.cache.lock().contents.clone().filter(|(cached, _)| Some(*cached) == version);
        if let Some((_, contents)) = cached.filter(|(_, contents)| contents.pending.iter().all(is_still_pending)) {
            return Ok(contents);
        }
        let read =
            || if self.has_inventory() { Contents::read(&self.path) } else { Contents::read_format_1(&self.path) };
        let Some(contents) = read().ok().filter(|contents| contents.damage.is_empty()).map(Arc::new) else {
            // Tables may have been in the middle of a replacement, which the lock waits for. A study that
            // cannot be written to gives no lock, and needs none.
            let _lock = output::lock_updates(&self.path);
            return read().map(Arc::new);
        };
        self.cache.lock().contents = version.map(|version| (version, contents.clone()));
        Ok(contents)
    }

    /// A table's number of rows.
    pub fn count(&self, table: &str) -> Result<u64> {
        self.parts(table)?.iter().map(|part| table::count(part)).sum()
    }

    /// Visits every row of a table in order.
    #[doc(hidden)]
    pub fn for_each<R: Row>(&self, mut visit: impl FnMut(R::At<'_>) -> Result<()>) -> Result<()> {
        for part in self.parts(R::LAYOUT.name)? {
            for batch in table::read::<R>(&part)? {
                batch?.rows().try_for_each(&mut visit)?;
            }
        }
        Ok(())
    }

    /// Visits every batch of a table's rows, on all cores and in no order.
    #[doc(hidden)]
    pub fn par_batches<R: Row>(&self, visit: impl Fn(&Batch<R>) -> Result<()> + Sync) -> Result<()> {
        self.par_record_batches(R::LAYOUT, &|batch, part| visit(&Batch::new(batch, part)?))
    }

    /// This is not generic, so that rayon's code is compiled once for all tables and callers.
    fn par_record_batches(
        &self,
        layout: &Layout,
        visit: &(dyn Fn(&RecordBatch, &Path) -> Result<()> + Sync),
    ) -> Result<()> {
        let columns = layout.columns.iter().map(|column| column.name).collect_vec();
        let read =
            |part: &PathBuf| table::batches(part, &columns)?.par_bridge().try_for_each(|batch| visit(&batch?, part));
        self.parts(layout.name)?.par_iter().try_for_each(read)
    }

    /// Refuses a study that has no requests yet.
    pub(crate) fn ensure_crawled(&self) -> Result<()> {
        let name = self.path.display();
        ensure!(self.count(Request::LAYOUT.name)? > 0, "{name} has not been crawled; run `ldhealth crawl` on it first");
        Ok(())
    }

    /// Whether any response is stored. A study is whole without its folder of payloads, but not with some files of it.
    pub(crate) fn has_payloads(&self) -> Result<bool> {
        let folder = self.folder(PAYLOADS);
        let listed = self.whole_contents()?.files_in(PAYLOADS).map(|file| file.path(&self.path)).collect_vec();
        if let Some(missing) = listed.into_iter().find(|path| !path.exists()).filter(|_| folder.exists()) {
            bail!("{}", Damage::Missing(missing));
        }
        Ok(!output::files(&folder, ".warc.gz")?.is_empty())
    }

    /// The path of a file that a `warc_file` column names.
    pub(crate) fn warc_path(&self, file: &str) -> PathBuf {
        self.path.join(PAYLOADS).join(file)
    }

    /// Changes the manifest as it is on disk now, one process at a time.
    pub(crate) fn update_manifest(&mut self, change: impl FnOnce(&mut Manifest) -> Result<()>) -> Result<()> {
        let _lock = output::lock_updates(&self.path)?;
        self.manifest = Manifest::read(&self.path)?;
        let before = self.manifest.clone();
        change(&mut self.manifest)?;
        if self.manifest != before {
            self.manifest.write(&self.path)?;
        }
        Ok(())
    }
}
