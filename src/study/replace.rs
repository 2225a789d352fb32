//! Replaces several tables as one step.
//!
//! The new tables are written under `.replacing`. Renaming that to `.replaced` is the commit: from
//! then on, whoever opens the study moves them into place.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::table::Layout;
use super::{Lock, Manifest, Study, fill_if_empty, manifest};
use crate::io::output;

const PENDING: &str = ".replacing";
const COMMITTED: &str = ".replaced";
const OLD: &str = ".old";

/// New versions of some tables. Dropped without a commit, it changes nothing.
pub struct Replacement<'a> {
    study: &'a Study,
    folder: PathBuf,
}

impl Study {
    /// Starts a replacement. The lock is the one from [`Study::try_lock_alone`].
    pub fn replace<'a>(&'a self, _alone: &'a Lock) -> Result<Replacement<'a>> {
        let folder = self.path.join(PENDING);
        output::remove(&folder)?;
        fs::create_dir(&folder).with_context(|| format!("cannot write to {}", self.path.display()))?;
        Ok(Replacement { study: self, folder })
    }

    /// Moves committed tables into place, and tells whether there were any.
    pub(super) fn recover(&self) -> Result<bool> {
        let committed = self.path.join(COMMITTED);
        if !committed.exists() {
            return Ok(false);
        }
        let _lock = self.manifest_lock()?;
        for new in output::files(&committed, "")? {
            let live = self.path.join(new.file_name().unwrap_or_default());
            if live.is_dir() {
                output::remove(&committed.join(OLD))?;
                output::rename(&live, &committed.join(OLD))?;
            }
            output::rename(&new, &live)?;
        }
        output::remove(&committed)?;
        Ok(true)
    }
}

impl Replacement<'_> {
    /// A folder that is laid out as a study, for the new parts.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Makes these tables, and the manifest, the study's own.
    pub fn commit(self, tables: &[&Layout], manifest: &Manifest) -> Result<()> {
        for layout in tables {
            let folder = self.folder.join(layout.name);
            fill_if_empty(&folder, layout)?;
            output::sync_folder(&folder)?;
        }
        manifest::write(&self.folder, manifest)?;
        output::rename(&self.folder, &self.study.path.join(COMMITTED))?;
        self.study.recover().map(drop)
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        // The next replacement clears what cannot be removed now.
        let _ = output::remove(&self.folder);
    }
}
