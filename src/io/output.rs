//! Files and folders that appear whole or not at all, and text that is safe to show.

use std::borrow::Cow;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::io::signals::RemoveOnSignal;

/// The folder that holds a path; `.` for a bare name.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file whole or not at all, and makes its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| Ok(file.write_all(bytes)?))
}

/// As [`write`], for content that is streamed.
pub fn write_with<T>(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    fs::create_dir_all(parent(path)).with_context(cannot_write)?;
    let temporary = hidden(0o666).tempfile_in(parent(path)).with_context(cannot_write)?;
    let _cleanup = RemoveOnSignal::new(temporary.path());
    let mut file = BufWriter::with_capacity(1 << 16, temporary.as_file());
    let value = fill(&mut file).with_context(cannot_write)?;
    file.flush().and_then(|()| temporary.as_file().sync_data()).with_context(cannot_write)?;
    drop(file);
    temporary.persist(path).map_err(|error| error.error).with_context(cannot_write)?;
    Ok(value)
}

/// Writes `columns`, and then each row's fields in that order.
pub fn write_csv(path: &Path, columns: &[&str], rows: impl IntoIterator<Item = impl serde::Serialize>) -> Result<()> {
    write_with(path, |file| {
        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(file);
        csv.write_record(columns)?;
        rows.into_iter().try_for_each(|row| csv.serialize(row))?;
        Ok(csv.flush()?)
    })
}

/// One member of a gzip file. Statements repeat so much that higher levels take twice the time for a few percent.
pub fn gzip_member(plain: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    encoder.write_all(plain)?;
    encoder.finish()
}

/// Temporary files get the modes of ordinary ones, less the umask, since they become results.
fn hidden(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".ldhealth-").permissions(Permissions::from_mode(mode));
    builder
}

/// A folder for work in progress. It is removed when dropped, and on Ctrl-C.
pub struct Scratch {
    folder: TempDir,
    _cleanup: RemoveOnSignal,
}

impl Scratch {
    /// Makes the folder beside `path`, so on the disk that the user chose for the result.
    pub fn beside(path: &Path) -> Result<Self> {
        Self::inside(parent(path))
    }

    /// Makes the folder inside `parent`.
    pub fn inside(parent: &Path) -> Result<Self> {
        let folder = fs::create_dir_all(parent).and_then(|()| hidden(0o777).tempdir_in(parent));
        let folder = folder.with_context(|| format!("cannot write to {}", parent.display()))?;
        Ok(Self { _cleanup: RemoveOnSignal::new(folder.path()), folder })
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A folder that is filled out of sight, and then put in place in one step.
pub struct Staged {
    scratch: Scratch,
    target: PathBuf,
}

impl Staged {
    /// Starts a folder that will lie at `target`.
    pub fn new(target: &Path) -> Result<Self> {
        // Through a link or `.`, the result belongs where that leads.
        let target = fs::canonicalize(target).unwrap_or_else(|_| target.into());
        Ok(Self { scratch: Scratch::beside(&target)?, target })
    }

    /// Where the folder lies until it is committed.
    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Puts the folder in place, and returns where. The target must be free: see [`ensure_free`].
    pub fn commit(self) -> Result<PathBuf> {
        ensure_free(&self.target)?;
        rename(self.scratch.path(), &self.target)?;
        Ok(self.target)
    }
}

/// Refuses a path that holds anything but an empty folder. Call it before long work.
pub fn ensure_free(path: &Path) -> Result<()> {
    match fs::read_dir(path).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => bail!("{} already holds files; name a new or empty folder", path.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error).with_context(|| format!("cannot use {} as a folder", path.display())),
    }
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

/// Text from the web with its control and direction characters escaped, so that a terminal only shows it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let active = |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(active) {
        return text.into();
    }
    text.chars().map(|c| if active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        write(&path, b"old").unwrap();
        let failed = write_with(&path, |file| -> Result<()> {
            file.write_all(b"new")?;
            bail!("no more")
        });
        assert!(format!("{:#}", failed.unwrap_err()).contains("a.txt"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn escape_sequences_are_shown_not_run() {
        assert_eq!(printable("a\u{1b}[2Jé\n"), "a\\u{1b}[2Jé\\n");
    }
}
