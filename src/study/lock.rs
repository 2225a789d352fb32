//! Locks between processes. The system releases them when a process ends, however it ends.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::folder::Study;
use crate::io::output;

/// A lock that is held until dropped.
#[must_use]
pub struct Lock {
    _file: Option<File>,
}

impl Study {
    /// Keeps the tables' files from being replaced. Readers and crawls hold this; parts may still be added.
    #[doc(hidden)]
    pub fn read_lock(&self) -> Result<Lock> {
        // A study that cannot be written to has no lock file, and needs none.
        let file = File::open(self.lock_path("tables")).ok().or_else(|| self.lock_file("tables").ok());
        if let Some(file) = &file {
            file.lock_shared().with_context(|| self.cannot_lock())?;
        }
        // The process that was waited for may have been killed while it replaced tables.
        output::finish_update(self.path())?;
        Ok(Lock { _file: file })
    }

    /// Takes the study for this process alone; none if another is reading or crawling it.
    pub(crate) fn try_lock_alone(&self) -> Result<Option<Lock>> {
        let lock = self.try_lock("tables")?;
        output::finish_update(self.path())?;
        Ok(lock)
    }

    /// Takes the lock of a job that only one process may do at a time; none if it is taken.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { _file: Some(file) })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context(self.cannot_lock()),
        }
    }

    /// Waits for the lock of a short step that only one process may do at a time.
    pub(crate) fn lock(&self, name: &str) -> Result<Lock> {
        let file = self.lock_file(name)?;
        file.lock().with_context(|| self.cannot_lock())?;
        Ok(Lock { _file: Some(file) })
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.path().join(format!(".{name}.lock"))
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let file = File::options().read(true).append(true).create(true).open(self.lock_path(name));
        file.with_context(|| format!("cannot write to {}", self.path().display()))
    }

    fn cannot_lock(&self) -> String {
        format!("cannot lock {}; it must lie on a file system with locks", self.path().display())
    }
}
