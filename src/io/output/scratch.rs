//! Temporary files and folders that outlive no run for long.
//!
//! Each is named `.ldhealth-ID`, and its process holds a lock on the file `.ldhealth-ID.lock` beside it. The system
//! releases that lock however the process ends, so a later run can tell what was abandoned, and removes it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use uuid::Uuid;

use super::paths::{create_folder, follow_links, is_stream, parent, remove};
use crate::io::signals::RemoveOnSignal;

const PREFIX: &str = ".ldhealth-";
const LOCK: &str = "lock";

/// A file or folder that is removed when this is dropped, on Ctrl-C, or after a kill by a later run.
pub(super) struct TemporaryPath {
    path: PathBuf,
    _lock: File,
    _on_signal: RemoveOnSignal,
}

impl TemporaryPath {
    /// Chooses a new name in `folder`, and has `make` create it.
    pub(super) fn create<T>(folder: &Path, make: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        remove_abandoned(folder);
        let path = folder.join(format!("{PREFIX}{}", Uuid::new_v4().simple()));
        let lock_path = path.with_extension(LOCK);
        let (on_signal, (lock, made)) = RemoveOnSignal::create(vec![path.clone(), lock_path.clone()], || {
            let lock = create_locked(&lock_path)?;
            let made = make(&path).inspect_err(|_| drop(fs::remove_file(&lock_path)))?;
            Ok((lock, made))
        })?;
        Ok((Self { path, _lock: lock, _on_signal: on_signal }, made))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryPath {
    fn drop(&mut self) {
        // A later run removes what cannot be removed now.
        let _ = remove(&self.path);
        let _ = fs::remove_file(self.path.with_extension(LOCK));
    }
}

fn create_locked(path: &Path) -> io::Result<File> {
    loop {
        let file = File::create_new(path)?;
        // Where the file system has no locks, no other run can take this one either, so none removes the work.
        let _ = file.lock();
        // Another run may have taken the file for abandoned before it was locked.
        if file.metadata()?.nlink() > 0 {
            return Ok(file);
        }
    }
}

/// Removes the temporary files and folders that killed runs left in `folder`, as far as it may.
pub fn remove_abandoned(folder: &Path) {
    let is_temporary = |path: &PathBuf| {
        let id = path.file_stem().and_then(|stem| stem.to_str()?.strip_prefix(PREFIX));
        id.is_some_and(|id| Uuid::try_parse(id).is_ok())
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for path in entries.map(|entry| entry.path()).filter(is_temporary) {
        let lock = File::options().read(true).write(true).open(path.with_extension(LOCK));
        let is_abandoned = match &lock {
            Ok(lock) => lock.try_lock().is_ok(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        // A lock file goes only while it is held, since its name may just have been taken again.
        if is_abandoned && (lock.is_ok() || path.extension().is_none_or(|extension| extension != LOCK)) {
            let _ = remove(&path);
        }
    }
}

/// A folder for work in progress. It is removed when dropped, on Ctrl-C, or after a kill by a later run.
pub struct Scratch(TemporaryPath);

impl Scratch {
    /// Makes the folder beside the place that `path` leads to, so on the disk that the user chose for the result.
    /// A FIFO or a device lies on no disk, so its folder goes where the system keeps temporary files.
    pub fn beside(path: &Path) -> Result<Self> {
        let target = follow_links(path)?;
        if is_stream(&target) { Self::inside(&std::env::temp_dir()) } else { Self::inside(parent(&target)) }
    }

    /// Makes the folder inside `parent`.
    pub fn inside(parent: &Path) -> Result<Self> {
        create_folder(parent)?;
        // A task on another node, or a caller that changes its working folder, needs the whole path.
        let created =
            std::path::absolute(parent).and_then(|parent| TemporaryPath::create(&parent, |path| fs::create_dir(path)));
        Ok(Self(created.with_context(|| format!("cannot write to {}", parent.display()))?.0))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
