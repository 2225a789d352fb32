//! Folders that appear whole, and updates that change several entries of a folder as one step.
//!
//! An update is a folder of new entries. Renaming it to `FOLDER/.replaced` commits it: from then on, whoever opens
//! the folder first moves those entries into place. Entries that the update does not name are never touched.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::paths::{ensure_free, files, follow_links, parent, remove, rename, sync_folder, sync_tree};
use super::scratch::Scratch;

const COMMITTED: &str = ".replaced";
const OLD: &str = ".old";
const LOCK: &str = ".manifest.lock";

/// A folder that is filled under a temporary name, and then put in place in one step.
pub struct Staged {
    scratch: Scratch,
    target: PathBuf,
}

impl Staged {
    /// Starts a folder that will lie at `target`.
    pub fn new(target: &Path) -> Result<Self> {
        // Through a link or `.`, the result belongs where that leads.
        let target = follow_links(target)?;
        let target = fs::canonicalize(&target).unwrap_or(target);
        Ok(Self { scratch: Scratch::beside(&target)?, target })
    }

    /// Where the folder lies until it is committed.
    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Puts the folder in place, and returns where. The target must be free: see [`ensure_free`].
    pub fn commit(self) -> Result<PathBuf> {
        ensure_free(&self.target)?;
        sync_tree(self.path())?;
        let is_working_folder = std::env::current_dir().is_ok_and(|folder| folder == self.target);
        fs::rename(self.path(), &self.target).with_context(|| format!("cannot write {}", self.target.display()))?;
        // A command that fails leaves no result, which would stand in the way of its next run.
        sync_folder(parent(&self.target)).inspect_err(|_| drop(fs::rename(&self.target, self.path())))?;
        if is_working_folder {
            // The folder that `.` stood for has just been replaced.
            std::env::set_current_dir(&self.target).with_context(|| format!("cannot use {}", self.target.display()))?;
        }
        Ok(self.target)
    }

    /// Replaces the entries of the same names in the folder that lies at the target, as [`commit_update`] does.
    pub fn commit_as_update(self) -> Result<()> {
        commit_update(self.path(), &self.target)
    }
}

/// Moves every entry of `update` into `folder`, all or none. Only one process may do so at a time.
pub fn commit_update(update: &Path, folder: &Path) -> Result<()> {
    sync_tree(update)?;
    let _lock = lock_updates(folder)?;
    rename(update, &folder.join(COMMITTED))?;
    move_into_place(folder)
}

/// Finishes an update that a crash cut short, or waits for one that is being moved into place.
pub fn finish_update(folder: &Path) -> Result<()> {
    if folder.join(COMMITTED).exists() { lock_updates(folder).map(drop) } else { Ok(()) }
}

/// As [`finish_update`], and keeps other processes from updating the folder until the returned file is dropped.
pub fn lock_updates(folder: &Path) -> Result<File> {
    let name = folder.display();
    let lock = File::options().read(true).append(true).create(true).open(folder.join(LOCK));
    let lock = lock.with_context(|| format!("cannot write to {name}"))?;
    lock.lock().with_context(|| format!("cannot lock {name}; it must lie on a file system with locks"))?;
    move_into_place(folder)?;
    Ok(lock)
}

/// Every step can be repeated, so a crash at any point leaves work that the next call finishes.
fn move_into_place(folder: &Path) -> Result<()> {
    let committed = folder.join(COMMITTED);
    for new in files(&committed, "")? {
        let live = folder.join(new.file_name().unwrap_or_default());
        if live.is_dir() {
            remove(&committed.join(OLD))?;
            rename(&live, &committed.join(OLD))?;
        }
        rename(&new, &live)?;
    }
    if committed.exists() { remove(&committed) } else { Ok(()) }
}
