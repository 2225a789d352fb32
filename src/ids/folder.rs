//! An identity folder on disk: its manifest and its `ids` table.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::global::{Id, Namespace};
use crate::io::input::Share;
use crate::io::output;
use crate::study::inventory::{self, ListedFile};
use crate::study::table::{self, Batch, Row, Text};
use crate::study::{Damage, manifest};
use crate::table;

/// The folder format that this release writes. It includes the hash that orders the rows.
pub const FORMAT_VERSION: u64 = 1;

pub(crate) const MANIFEST: &str = manifest::FILE;
pub(crate) const IDS: &str = "ids";

table! {
    name = "ids", unique = [iri, global_iri];
    /// One row per IRI that was ever given an ID.
    pub struct IdRow<'a> {
        /// The IRI, in the spelling under which it got its ID.
        iri: Text<'a>,
        /// The IRI's own ID, which never changes.
        singleton_id: i64,
        /// The smallest singleton ID in its cluster.
        cluster_id: i64,
        /// The namespace, then the cluster ID in base58.
        global_iri: Text<'a>,
        /// How many links name the IRI, repeats included.
        links: i64,
        /// An earlier release had the IRI as an entity, and this one does not.
        vanished: bool,
    }
}

table! {
    name = "ids", unique = [];
    /// The columns of `ids` that later stages build on.
    pub struct Assignment<'a> {
        /// As in [`IdRow`].
        iri: Text<'a>,
        /// As in [`IdRow`].
        singleton_id: i64,
        /// As in [`IdRow`].
        cluster_id: i64,
    }
}

/// What an identity folder says about itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IdentityManifest {
    /// See [`FORMAT_VERSION`].
    pub format_version: u64,
    /// Counts from 1 along the chain of previous folders.
    pub release: u32,
    /// The start of its global IRIs.
    pub namespace: Namespace,
    /// The number of rows, which is also the highest ID given out.
    pub iris: Id,
}

/// A complete identity folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Folder {
    path: PathBuf,
    pub(crate) parts: Vec<PathBuf>,
    /// Its `manifest.json`.
    pub manifest: IdentityManifest,
}

impl Folder {
    /// Opens the folder, and refuses one that lacks rows: its IDs would be lost or given out again.
    pub fn open(path: &Path) -> Result<Self> {
        output::ensure_local(path)?;
        output::finish_update(path)?;
        let manifest = manifest::read(path, "an identity folder", FORMAT_VERSION)?;
        let path = std::path::absolute(path)?;
        let folder = Self { parts: table::files(&path.join(IDS))?, path, manifest };
        let rows = folder.parts.iter().map(|part| table::count(part)).sum::<Result<u64>>()?;
        ensure!(rows == u64::from(folder.manifest.iris), folder.damaged());
        Ok(folder)
    }

    /// Whether `path` holds IDs.
    pub fn exists(path: &Path) -> bool {
        path.join(IDS).is_dir()
    }

    /// Where the folder lies.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Calls `each` on all threads with the rows of the parts that fall to `share`, each held to its checksum.
    pub fn par_batches<R: Row>(&self, share: Share, each: impl Fn(&Batch<R>) -> Result<()> + Sync) -> Result<()> {
        self.par_parts(share, &|part| table::read::<R>(part)?.try_for_each(|batch| each(&batch?)))
    }

    /// This is not generic, so that rayon's code is compiled once for all callers.
    fn par_parts(&self, share: Share, read: &(dyn Fn(&Path) -> Result<()> + Sync)) -> Result<()> {
        let range = share.of(self.parts.len() as u64);
        let parts = &self.parts[range.start as usize..range.end as usize];
        // Folders that ldhealth 0.1 wrote have no inventory.
        let listed =
            if self.path.join(inventory::FILE).exists() { inventory::read(&self.path)?.concat() } else { Vec::new() };
        parts.par_iter().try_for_each(|part| {
            if !listed.is_empty() {
                ensure!(listed.contains(&ListedFile::read(part)?), "{}", Damage::Changed(part.clone()));
            }
            read(part)
        })
    }

    /// A cell of an ID column, which must be an ID that the folder gave out.
    #[inline]
    pub fn id(&self, cell: i64) -> Result<Id> {
        Id::try_from(cell).ok().filter(|id| (1..=self.manifest.iris).contains(id)).with_context(|| self.damaged())
    }

    pub(crate) fn damaged(&self) -> String {
        let path = self.path.display();
        let iris = self.manifest.iris;
        format!("{path} is damaged: it does not hold the {iris} IDs of its manifest; restore it from a copy")
    }
}
