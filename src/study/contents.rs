//! What a study holds: its inventory, compared with the files in its folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::inventory::{self, Checksum, FileName};
use super::layout::{PAYLOADS, SHARDS, TABLES, UNFINISHED, table_names};
use super::rows::{Health, Hop, Parse, Request};
use super::table::{self, Row};

/// A way in which a study differs from what was written.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Damage {
    /// A file or a table's folder is gone.
    Missing(PathBuf),
    /// A table's folder holds a part that the study did not write. Other programs would read its rows.
    Unlisted(PathBuf),
    /// A file does not match its checksum.
    Changed(PathBuf),
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (path, what) = match self {
            Self::Missing(path) => (path, "is missing; put it back, or restore it from a copy"),
            Self::Unlisted(path) => (path, "is not one of the study's parts; move it out of that folder"),
            Self::Changed(path) => (path, "does not match its checksum; restore it from a copy"),
        };
        write!(formatter, "{} {what}", path.display())
    }
}

/// The files of a study at one moment.
#[derive(Debug, Default)]
pub(super) struct Contents {
    /// The committed parts and the closed WARC files. Format 1 has no checksums.
    pub files: BTreeMap<FileName, Option<Checksum>>,
    /// The commits that are being put in place, or that a crash cut short. The last file of each is unfinished.
    pub pending: Vec<Vec<FileName>>,
    /// The parts that are missing or unlisted.
    pub damage: Vec<Damage>,
}

impl Contents {
    /// Compares the inventory with the folders. Commits may be added meanwhile.
    pub fn read(root: &Path) -> Result<Self> {
        // A part is listed before it gets its name, so the inventory, read second, has every part that is found.
        let mut found = parts_on_disk(root)?;
        let mut contents = Self::default();
        for files in inventory::read(root)? {
            let is_pending = files.last().is_some_and(|last| {
                !found.contains(&last.file) && last.file.path(root).with_extension(UNFINISHED).exists()
            });
            if is_pending {
                contents.pending.push(files.into_iter().map(|listed| listed.file).collect());
            } else {
                contents.files.extend(files.into_iter().map(|listed| (listed.file, Some(listed.checksum))));
            }
        }
        for file in contents.files.keys().filter(|file| file.folder() != PAYLOADS) {
            if !found.remove(file) && !file.path(root).exists() {
                contents.damage.push(Damage::Missing(file.path(root)));
            }
        }
        found.retain(|file| contents.pending.iter().all(|files| !files.contains(file)));
        contents.damage.extend(found.iter().map(|file| Damage::Unlisted(file.path(root))));
        Ok(contents.with_missing_tables(root))
    }

    /// Takes the files as they are found, since format 1 has no inventory.
    pub fn read_format_1(root: &Path) -> Result<Self> {
        let found = parts_on_disk(root)?;
        let requests = root.join(Request::LAYOUT.name);
        let commits = table::files(&requests)?;
        let mut lost = BTreeSet::new();
        // A crash can leave a shard's last commit without its `requests`. Any other such commit has lost them.
        let in_commits = [Hop::LAYOUT.name, Parse::LAYOUT.name, Health::LAYOUT.name];
        for file in found.iter().filter(|file| in_commits.contains(&file.folder())) {
            let path = file.path(root);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let (Some((writer, _)), part) = (name.split_once('-'), requests.join(&*name)) else { continue };
            let Err(position) = commits.binary_search(&part) else { continue };
            let next = commits.get(position).and_then(|next| next.file_name()?.to_str()?.split_once('-'));
            if !writer.starts_with(SHARDS) || next.is_some_and(|(next_writer, _)| next_writer == writer) {
                lost.insert(part);
            }
        }
        let damage = lost.into_iter().filter(|part| !part.exists()).map(Damage::Missing).collect();
        let files = found.into_iter().map(|file| (file, None)).collect();
        Ok(Self { files, pending: Vec::new(), damage }.with_missing_tables(root))
    }

    fn with_missing_tables(mut self, root: &Path) -> Self {
        let absent: Vec<_> = TABLES.iter().filter(|layout| self.files_in(layout.name).next().is_none()).collect();
        self.damage.extend(absent.into_iter().map(|layout| Damage::Missing(root.join(layout.name))));
        self
    }

    /// The files of one table or folder, by name.
    pub fn files_in<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a FileName> {
        self.files.keys().filter(move |file| file.folder() == folder)
    }
}

fn parts_on_disk(root: &Path) -> Result<BTreeSet<FileName>> {
    let mut found = BTreeSet::new();
    for table in table_names() {
        found.extend(table::files(&root.join(table))?.iter().map(|path| FileName::of(path)));
    }
    Ok(found)
}
