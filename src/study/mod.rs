//! A study: a folder of Parquet tables, payloads and a manifest. Only this module knows its layout.

mod cell;
mod column;
pub mod commit;
mod compact;
mod lock;
pub mod manifest;
pub mod mementos;
mod migrate;
pub mod ranking;
mod replace;
pub mod rows;
pub mod table;
pub mod warc;

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use crate::io::output::Staged;
pub use lock::Lock;
pub use manifest::Manifest;
pub use replace::Replacement;
use rows::{Domain, Exception, Health, Hop, Link, Parse, Request, Seed, StoredContext};
use table::{Batch, BatchWriter, Layout, Row, Writer};

/// The tables that every study has.
pub const TABLES: &[&Layout] = &[
    Domain::LAYOUT,
    Seed::LAYOUT,
    Request::LAYOUT,
    Hop::LAYOUT,
    Exception::LAYOUT,
    Parse::LAYOUT,
    StoredContext::LAYOUT,
    Link::LAYOUT,
    Health::LAYOUT,
];

/// The file that stands for a table with no rows, so that the glob always matches.
pub const EMPTY: &str = "empty.parquet";

/// A study on disk.
#[derive(Debug, Clone)]
pub struct Study {
    path: PathBuf,
    pub manifest: Manifest,
}

impl Study {
    /// Opens a study, and finishes a replacement of tables that a crash cut short.
    pub fn open(path: &Path) -> Result<Self> {
        let mut study = Self { path: path.into(), manifest: read_manifest(path)? };
        if study.recover()? {
            study.manifest = read_manifest(path)?;
        }
        Ok(study)
    }

    /// Whether the folder holds a manifest.
    pub fn exists(path: &Path) -> bool {
        path.join("manifest.json").exists()
    }

    /// The study's folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A table's folder.
    pub fn folder(&self, table: &str) -> PathBuf {
        self.path.join(table)
    }

    /// A table's files, by name.
    pub fn parts(&self, table: &str) -> Result<Vec<PathBuf>> {
        table::files(&self.folder(table))
    }

    /// A table's number of rows.
    pub fn count(&self, table: &str) -> Result<u64> {
        self.parts(table)?.iter().map(|part| table::count(part)).sum()
    }

    /// Visits every row of a table in order.
    pub fn for_each<R: Row>(&self, mut visit: impl FnMut(R::At<'_>) -> Result<()>) -> Result<()> {
        for part in self.parts(R::LAYOUT.name)? {
            for batch in table::read::<R>(&part)? {
                batch?.rows().try_for_each(&mut visit)?;
            }
        }
        Ok(())
    }

    /// Visits every batch of a table's rows, on all cores and in no order.
    pub fn par_batches<R: Row>(&self, visit: impl Fn(&Batch<R>) -> Result<()> + Sync) -> Result<()> {
        let part = |part: &PathBuf| table::read::<R>(part)?.par_bridge().try_for_each(|batch| visit(&batch?));
        self.parts(R::LAYOUT.name)?.par_iter().try_for_each(part)
    }

    /// Refuses a study that has no requests yet.
    pub fn ensure_crawled(&self) -> Result<()> {
        let name = self.path.display();
        anyhow::ensure!(
            self.count(Request::LAYOUT.name)? > 0,
            "{name} has not been crawled; run `ldhealth crawl` on it first"
        );
        Ok(())
    }

    /// Whether any response is stored.
    pub fn has_payloads(&self) -> Result<bool> {
        Ok(!crate::io::output::files(&self.folder(warc::FOLDER), ".warc.gz")?.is_empty())
    }

    /// The path of a file that a `warc_file` column names.
    pub fn warc_path(&self, file: &str) -> PathBuf {
        self.path.join(warc::FOLDER).join(file)
    }

    /// Changes the manifest as it is on disk now, one process at a time.
    pub fn update_manifest(&mut self, change: impl FnOnce(&mut Manifest) -> Result<()>) -> Result<()> {
        let _lock = self.manifest_lock()?;
        self.manifest = read_manifest(&self.path)?;
        let before = self.manifest.clone();
        change(&mut self.manifest)?;
        if self.manifest != before {
            manifest::write(&self.path, &self.manifest)?;
        }
        Ok(())
    }
}

fn read_manifest(path: &Path) -> Result<Manifest> {
    manifest::read(path, "a study", manifest::FORMAT_VERSION)
}

/// A study in the making. It appears whole on [`Draft::commit`], and leaves nothing if dropped.
pub struct Draft(Staged);

impl Draft {
    /// Starts a study that will lie at `path`.
    pub fn new(path: &Path) -> Result<Self> {
        Staged::new(path).map(Self)
    }

    /// Where the study lies until it is committed.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Starts the file `part.parquet` of a table.
    pub fn writer<R: Row>(&self, part: &str) -> Result<Writer<R>> {
        Writer::create(&part_path(self.path(), R::LAYOUT.name, part))
    }

    /// Puts the study in place. The path must be free, or an empty folder.
    pub fn commit(self, manifest: &Manifest) -> Result<Study> {
        for layout in TABLES {
            fill_if_empty(&self.path().join(layout.name), layout)?;
        }
        manifest::write(self.path(), manifest)?;
        Study::open(&self.0.commit()?)
    }
}

/// The path of a table's part in a folder that is laid out as a study.
pub fn part_path(root: &Path, table: &str, part: &str) -> PathBuf {
    root.join(table).join(format!("{part}.parquet"))
}

fn fill_if_empty(folder: &Path, layout: &Layout) -> Result<()> {
    if table::files(folder)?.is_empty() {
        BatchWriter::create(&folder.join(EMPTY), layout)?.finish()?;
    }
    Ok(())
}
