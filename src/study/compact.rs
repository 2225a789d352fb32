//! Merges a crawl's many small commits into few, each of which still holds its IRIs in all tables.

use std::fs;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::commit::{LOGS, REQUESTS_PER_COMMIT, SHARDS, new_name};
use super::rows::Request;
use super::table::{self, BatchWriter, Layout, Row};
use super::{Replacement, Study, part_path};

impl Study {
    /// Compacts the log tables, unless another process is reading or crawling the study.
    pub fn compact(&self) -> Result<()> {
        let Some(alone) = self.try_lock_alone()? else { return Ok(()) };
        self.remove_unfinished(SHARDS)?;
        let groups = self.group_commits()?;
        if groups.iter().all(|group| matches!(group.as_slice(), [name] if !name.starts_with(SHARDS))) {
            return Ok(());
        }
        let replacement = self.replace(&alone)?;
        // New names, so that a reader with an old list of files fails rather than sees a row twice.
        let name = new_name("part-");
        let jobs: Vec<_> = itertools::iproduct!(groups.iter().enumerate(), LOGS).collect();
        jobs.into_par_iter().try_for_each(|((index, group), layout)| {
            self.merge(layout, group, &replacement, &format!("{name}-{index:05}"))
        })?;
        replacement.commit(LOGS, &super::read_manifest(&self.path)?)
    }

    fn group_commits(&self) -> Result<Vec<Vec<String>>> {
        let (mut groups, mut rows) = (Vec::<Vec<String>>::new(), 0);
        for commit in self.commits()? {
            let count = table::count(&part_path(&self.path, Request::LAYOUT.name, &commit))?;
            match groups.last_mut() {
                Some(group) if rows + count <= REQUESTS_PER_COMMIT => {
                    group.push(commit);
                    rows += count;
                }
                _ => {
                    groups.push(vec![commit]);
                    rows = count;
                }
            }
        }
        Ok(groups)
    }

    fn merge(&self, layout: &Layout, commits: &[String], replacement: &Replacement, name: &str) -> Result<()> {
        let parts: Vec<_> = commits.iter().filter_map(|commit| self.part(layout.name, commit)).collect();
        let target = part_path(replacement.path(), layout.name, name);
        match parts.as_slice() {
            [] => Ok(()),
            [only] => fs::create_dir_all(crate::io::output::parent(&target))
                .and_then(|()| fs::copy(only, &target))
                .and_then(|_| fs::File::open(&target)?.sync_data())
                .with_context(|| format!("cannot write {}", target.display())),
            _ => {
                let columns: Vec<_> = layout.columns.iter().map(|column| column.name).collect();
                let mut writer = BatchWriter::create(&target, layout)?;
                for part in &parts {
                    table::batches(part, &columns)?.try_for_each(|batch| writer.write(&batch?))?;
                }
                writer.finish()
            }
        }
    }
}
