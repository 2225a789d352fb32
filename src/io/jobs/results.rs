//! Reads what the tasks of a step left in the scratch folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::io::output;

/// What every task of a step posted under `name`, in the order of their shares.
pub fn notes<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Vec<T>> {
    let read = |path: &Path| -> Result<T> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    let files = all_files(folder, name)?;
    files.iter().map(|path| read(path).with_context(|| format!("cannot read {}", path.display()))).collect()
}

/// What a step that is a single task posted under `name`.
pub fn note<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    Ok(notes(folder, name)?.swap_remove(0))
}

/// Moves the Parquet files of every task's folder into the new folder `table`.
pub fn gather_parts<'a>(folders: impl IntoIterator<Item = &'a Path>, table: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write to {}", table.display());
    fs::create_dir(table).with_context(cannot_write)?;
    for folder in folders {
        for part in output::files(folder, ".parquet")? {
            fs::rename(&part, table.join(part.strip_prefix(folder)?)).with_context(cannot_write)?;
        }
    }
    output::sync_folder(table)
}

/// One file for each share. A gap would silently change the result, so it is an error.
pub(super) fn all_files(folder: &Path, name: &str) -> Result<Vec<PathBuf>> {
    let folder = folder.join(name);
    let files = output::files(&folder, "")?;
    let ending = format!("-of-{}", files.len());
    ensure!(
        !files.is_empty() && files.iter().all(|file| file.to_string_lossy().ends_with(&ending)),
        "{} lacks the results of some tasks; all nodes must share this folder",
        folder.display()
    );
    Ok(files)
}
