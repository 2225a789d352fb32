//! Operations on paths and folders, which wait for the disk where a power cut could undo them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::io::signals;

/// The longest chain of symbolic links that Linux follows.
const MOST_LINKS: usize = 40;

/// The folder that holds a path; `.` for a bare name.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses a path that starts with a scheme, such as `s3://bucket/study` or `hdfs:/study`.
pub fn ensure_local(path: &Path) -> Result<()> {
    let is_scheme = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    let text = path.to_string_lossy();
    ensure!(
        !text.split_once(":/").is_some_and(|(name, _)| is_scheme(name)),
        "{text} is a URL, but ldhealth reads and writes only local paths; mount or download it, and give its path"
    );
    Ok(())
}

/// Where a path leads, also if nothing lies there yet.
pub(super) fn follow_links(path: &Path) -> Result<PathBuf> {
    ensure_local(path)?;
    let mut target: PathBuf = path.components().collect();
    for _ in 0..=MOST_LINKS {
        match fs::read_link(&target) {
            Ok(next) if !is_descriptor(&target) => target = parent(&target).join(next),
            _ => return Ok(target),
        }
    }
    bail!("{} is a loop of symbolic links", path.display())
}

/// Whether the path is a FIFO, a device, a socket or an open descriptor, none of which may be replaced.
pub(super) fn is_stream(path: &Path) -> bool {
    is_descriptor(path) || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// `/dev/stdout` and the shell's `>(command)` lead to such a path.
fn is_descriptor(path: &Path) -> bool {
    fs::canonicalize(parent(path)).is_ok_and(|folder| folder.starts_with("/proc") && folder.ends_with("fd"))
}

/// Makes a folder and those above it, and waits until their names are on the disk.
pub fn create_folder(folder: &Path) -> Result<()> {
    ensure_local(folder)?;
    let is_absent = |path: &&Path| !path.as_os_str().is_empty() && !path.is_dir();
    let absent: Vec<_> = folder.ancestors().take_while(is_absent).collect();
    if let Some(link) = absent.last().filter(|topmost| topmost.is_symlink() && !topmost.exists()) {
        create_folder(&follow_links(link)?)?;
    }
    signals::create_dir_all(folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    absent.into_iter().try_for_each(|new| sync_folder(parent(new)))
}

/// Refuses a path that holds anything but an empty folder. Call it before long work.
pub fn ensure_free(path: &Path) -> Result<()> {
    ensure_local(path)?;
    match fs::read_dir(path).map(|mut entries| entries.next().is_none()) {
        // A result takes the empty folder's place by a rename, which cannot replace a mount point.
        Ok(true) if is_mount_point(path) => bail!("{} is a mount point; name a new folder inside it", path.display()),
        Ok(true) => Ok(()),
        Ok(false) => bail!("{} already holds files; name a new or empty folder", path.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error).with_context(|| format!("cannot use {} as a folder", path.display())),
    }
}

fn is_mount_point(folder: &Path) -> bool {
    let device = |path: &Path| fs::metadata(path).map(|found| found.dev());
    matches!((device(folder), device(&folder.join(".."))), (Ok(inner), Ok(outer)) if inner != outer)
}

/// Renames, and waits until the new name is on the disk.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).with_context(|| format!("cannot write {}", to.display()))?;
    sync_folder(parent(to))
}

/// Waits until a folder's list of names is on the disk.
pub fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder)
        .and_then(|folder| folder.sync_all())
        .with_context(|| format!("cannot write to {}", folder.display()))
}

/// Waits until a folder and all that it holds are on the disk.
pub(super) fn sync_tree(folder: &Path) -> Result<()> {
    for path in files(folder, "")? {
        if path.is_dir() {
            sync_tree(&path)?;
        } else {
            let synced = File::open(&path).and_then(|file| file.sync_data());
            synced.with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    sync_folder(folder)
}

/// Removes a file or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// A folder's entries that end in `suffix`, by name, hidden ones aside; none if there is no such folder.
pub fn files(folder: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let wanted = |name: &str| name.ends_with(suffix) && !name.starts_with('.');
    let mut paths: Vec<_> =
        entries.iter().filter(|entry| wanted(&entry.file_name().to_string_lossy())).map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_is_told_from_a_folder() {
        assert!(is_mount_point(Path::new("/proc")));
        assert!(!is_mount_point(tempfile::tempdir().unwrap().path()));
    }
}
