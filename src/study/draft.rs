//! Makes a new study, whole or not at all.

use std::path::Path;

use anyhow::Result;

use super::folder::Study;
use super::inventory;
use super::layout::{TABLES, fill_if_empty, part_path};
use super::manifest::{FORMAT_VERSION, Manifest};
use super::table::{Row, Writer};
use crate::io::output::{self, Staged};

/// A study that is being made. It appears whole on [`Draft::commit`], and leaves nothing if dropped.
pub struct Draft(Staged);

impl Draft {
    /// Starts a study that will lie at `path`.
    pub fn new(path: &Path) -> Result<Self> {
        Staged::new(path).map(Self)
    }

    /// Where the study lies until it is committed. Every `TABLE/*.parquet` there becomes one of its parts.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Starts the file `part.parquet` of a table.
    pub fn writer<R: Row>(&self, part: &str) -> Result<Writer<R>> {
        Writer::create(&part_path(self.path(), R::LAYOUT.name, part))
    }

    /// Copies a table of another study, if that has it. Parts keep their names, and get the present format's columns.
    pub(crate) fn copy_table(&self, from: &Study, table: &str) -> Result<()> {
        from.copy_table(table, self.path())
    }

    /// Lists the parts with their checksums, and puts the study in place. The path must be free, or an empty folder.
    pub fn commit(self, manifest: &Manifest) -> Result<Study> {
        let root = self.path();
        TABLES.iter().try_for_each(|layout| fill_if_empty(root, layout))?;
        inventory::write(root, inventory::scan(output::files(root, "")?)?)?;
        Manifest { format_version: FORMAT_VERSION, ..manifest.clone() }.write(root)?;
        Study::open(&self.0.commit()?)
    }
}
