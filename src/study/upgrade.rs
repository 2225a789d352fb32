//! Rewrites a study of format 1 in format 2, so that new parts never lie beside parts with other columns.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::folder::Study;
use super::layout::{SHARDS, fixed_tables};
use super::manifest::{FORMAT_VERSION, Manifest};
use super::rows::{Domain, Seed};
use super::table::{self, Row};

/// How long to wait for readers of the study to end.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

impl Study {
    /// Brings the study to the present format, in place and in one step. The caller may hold no lock on its tables.
    #[doc(hidden)]
    pub fn upgrade(&mut self) -> Result<()> {
        let mut deadline = Instant::now() + PATIENCE;
        while self.manifest.format_version < FORMAT_VERSION {
            // Shards that start together all come here. One upgrades, and the others wait for as long as that takes.
            match self.try_lock("upgrade")? {
                Some(_upgrading) => self.try_upgrade()?,
                None => deadline = Instant::now() + PATIENCE,
            }
            self.manifest = Manifest::read(self.path())?;
            if self.manifest.format_version < FORMAT_VERSION {
                ensure!(
                    Instant::now() < deadline,
                    "{} must be upgraded to format {FORMAT_VERSION} first, but another ldhealth is using it; try again when that has ended",
                    self.path().display()
                );
                std::thread::sleep(POLL);
            }
        }
        Ok(())
    }

    /// Does nothing if the study is in use, or was upgraded meanwhile.
    fn try_upgrade(&self) -> Result<()> {
        let Some(alone) = self.try_lock_alone()? else { return Ok(()) };
        let manifest = Manifest::read(self.path())?;
        if manifest.format_version == FORMAT_VERSION {
            return Ok(());
        }
        self.ensure_all_seeds()?;
        self.remove_unfinished(SHARDS)?;
        let replacement = self.replace(&alone)?;
        for layout in fixed_tables() {
            let parts = self.parts(layout.name)?;
            let are_current = parts.iter().map(|part| table::has_columns_of(part, layout));
            if are_current.collect::<Result<Vec<_>>>()?.contains(&false) {
                self.copy_table(layout.name, replacement.path())?;
            }
        }
        replacement.commit(&[], &Manifest { format_version: FORMAT_VERSION, ..manifest })
    }

    /// Fails if `seeds` and `domains` disagree on the number of seeds. In format 1 nothing else shows a lost part there.
    pub(crate) fn ensure_all_seeds(&self) -> Result<()> {
        let mut expected = 0;
        self.for_each::<Domain>(|host| {
            expected += host.seed_count;
            Ok(())
        })?;
        let found = self.count(Seed::LAYOUT.name)?;
        let [seeds, domains] = [Seed::LAYOUT, Domain::LAYOUT].map(|layout| self.folder(layout.name));
        ensure!(
            u64::try_from(expected) == Ok(found),
            "{} has {found} rows, but {} counts {expected} seeds; a part of one is missing or is not the study's own",
            seeds.display(),
            domains.display()
        );
        Ok(())
    }

    /// Copies a table into a folder that is laid out as a study, with the present format's columns.
    pub(super) fn copy_table(&self, table: &str, root: &Path) -> Result<()> {
        let layout = fixed_tables().find(|layout| layout.name == table);
        self.parts(table)?.par_iter().try_for_each(|part| {
            let target = root.join(table).join(part.file_name().unwrap_or_default());
            match layout {
                Some(layout) => table::concatenate(std::slice::from_ref(part), &target, layout),
                None => table::copy(part, &target),
            }
        })
    }
}
