//! How a new release takes the place of the last.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::ids::{Folder, IDS, MANIFEST};
use crate::io::output::{self, Staged};
use crate::io::signals::Listener;
use crate::study::inventory;

/// The place of a new identity folder.
pub struct Target {
    /// Held if the previous release lies there, so that two runs never give out the same IDs.
    lock: Option<File>,
}

impl Target {
    /// Refuses a place that holds anything but the `previous` release.
    pub fn claim(path: &Path, previous: Option<&Path>) -> Result<Self> {
        output::finish_update(path)?;
        if !Folder::exists(path) {
            output::ensure_free(path)?;
            return Ok(Self { lock: None });
        }
        let shown = path.display();
        let real = fs::canonicalize(path).ok();
        let is_previous = real.is_some() && real == previous.and_then(|previous| fs::canonicalize(previous).ok());
        ensure!(is_previous, "{shown} already holds IDs; add --previous {shown} to keep them, or name a new folder");
        let manifest = path.join(MANIFEST);
        let cannot_update = || format!("cannot update {}", manifest.display());
        let lock = File::options().write(true).open(&manifest).with_context(cannot_update)?;
        let is_locked = match lock.try_lock() {
            Err(TryLockError::WouldBlock) => false,
            locked => locked.map(|()| true).with_context(cannot_update)?,
        };
        // An update replaces the manifest, and a lock on the old one keeps nobody out.
        output::finish_update(path)?;
        let is_current = lock.metadata()?.ino() == manifest.metadata()?.ino();
        ensure!(is_locked && is_current, "another run is updating {shown}; wait until it has ended");
        Ok(Self { lock: Some(lock) })
    }

    /// Puts the new release in place. Files that the user keeps beside the old one are not touched.
    pub fn fill(self, staged: Staged) -> Result<()> {
        inventory::write(staged.path(), inventory::scan([staged.path().join(IDS)])?)?;
        if self.lock.is_none() {
            return staged.commit().map(drop);
        }
        // Other programs cannot finish an update, so Ctrl-C waits for it.
        let _listener = Listener::start();
        staged.commit_as_update()
    }
}
