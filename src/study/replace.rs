//! Replaces several tables as one step.
//!
//! The new tables, inventory and manifest are written under `.replacing`, and then become an
//! [update](output::commit_update) of the study's folder.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folder::Study;
use super::inventory::{self, ListedFile};
use super::layout::{PAYLOADS, fill_if_empty};
use super::lock::Lock;
use super::manifest::Manifest;
use super::table::Layout;
use crate::io::output;

const PENDING: &str = ".replacing";

/// New versions of some tables. Dropped without a commit, it changes nothing.
pub struct Replacement<'a> {
    study: &'a Study,
    folder: PathBuf,
}

impl Study {
    /// Starts a replacement. The lock is the one from [`Study::try_lock_alone`].
    pub(crate) fn replace<'a>(&'a self, _alone: &'a Lock) -> Result<Replacement<'a>> {
        self.cancel_pending(|_| true)?;
        let folder = self.path().join(PENDING);
        output::remove(&folder)?;
        output::create_folder(&folder)?;
        Ok(Replacement { study: self, folder })
    }
}

impl Replacement<'_> {
    /// A folder that is laid out as a study, for the new parts.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Makes these tables, and the manifest, the study's own.
    pub fn commit(self, tables: &[&Layout], manifest: &Manifest) -> Result<()> {
        tables.iter().try_for_each(|layout| fill_if_empty(&self.folder, layout))?;
        if manifest.format_version > 1 {
            inventory::write(&self.folder, self.new_inventory()?)?;
        }
        manifest.write(&self.folder)?;
        output::commit_update(&self.folder, self.study.path())
    }

    /// Files that stay keep their old checksums, so that damage is never made to look right.
    fn new_inventory(&self) -> Result<Vec<ListedFile>> {
        let replaced = output::files(&self.folder, "")?;
        let mut files = inventory::scan(replaced.iter().cloned())?;
        for (file, checksum) in &self.study.whole_contents()?.files {
            if !replaced.iter().any(|table| table.ends_with(file.folder())) {
                files.push(match *checksum {
                    Some(checksum) => ListedFile { file: file.clone(), checksum },
                    None => ListedFile::read(&file.path(self.study.path()))?,
                });
            }
        }
        if !self.study.has_inventory() {
            files.extend(inventory::scan([self.study.folder(PAYLOADS)])?);
        }
        Ok(files)
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        // The next replacement clears what cannot be removed now.
        let _ = output::remove(&self.folder);
    }
}
