//! Merges a crawl's many small commits into few, each of which still holds its IRIs in all tables.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::commit::{LOGS, REQUESTS_PER_COMMIT, SHARDS, new_name};
use super::folder::Study;
use super::layout::part_path;
use super::manifest::Manifest;
use super::replace::Replacement;
use super::rows::Request;
use super::table::{self, Layout, Row};

impl Study {
    /// Compacts the log tables, unless another process is reading or crawling the study.
    pub(crate) fn compact(&self) -> Result<()> {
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
        replacement.commit(LOGS, &Manifest::read(self.path())?)
    }

    fn group_commits(&self) -> Result<Vec<Vec<String>>> {
        let mut groups = Vec::<Vec<String>>::new();
        let mut rows = 0;
        for commit in self.commits()? {
            let count = table::count(&part_path(self.path(), Request::LAYOUT.name, &commit))?;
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
        let parts: Vec<_> = commits.iter().map(|commit| self.part(layout.name, commit)).flatten_ok().try_collect()?;
        if parts.is_empty() {
            return Ok(());
        }
        table::concatenate(&parts, &part_path(replacement.path(), layout.name, name), layout)
    }
}
