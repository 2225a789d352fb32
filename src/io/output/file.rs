//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::paths::{create_folder, follow_links, is_stream, parent, rename};
use super::scratch::TemporaryPath;

/// Writes a file whole or not at all, and makes its folder if need be.
///
/// A symbolic link is followed. A FIFO or a device is written to as it is, and is never replaced.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| Ok(file.write_all(bytes)?))
}

/// As [`write`], for content that is streamed.
pub fn write_with<T>(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<T>) -> Result<T> {
    let fill_and_flush = |file: &File| -> Result<T> {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        let value = fill(&mut buffered)?;
        buffered.flush()?;
        Ok(value)
    };
    let write = || -> Result<T> {
        let target = follow_links(path)?;
        if is_stream(&target) {
            return fill_and_flush(&File::options().append(true).open(&target)?);
        }
        anyhow::ensure!(!target.is_dir(), "it is a folder; name a file");
        create_folder(parent(&target))?;
        let (temporary, file) = TemporaryPath::create(parent(&target), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&target) {
            // Some file systems have no modes to keep.
            let _ = file.set_permissions(old.permissions());
        }
        let value = fill_and_flush(&file)?;
        file.sync_data()?;
        rename(temporary.path(), &target)?;
        Ok(value)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file in a scratch folder, whole or not at all. It does not wait for the disk, since no run after a crash
/// reads that folder.
pub fn write_unsynced(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        // Unlike tempfile's own files, this one has the default mode, and so other users' tasks can read it.
        let mut file = tempfile::Builder::new().make_in(parent(path), |path| File::create_new(path))?;
        file.as_file_mut().write_all(bytes)?;
        Ok(file.into_temp_path().persist(path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Has the system begin to write a file's bytes to the disk, so that a later sync has little to wait for.
pub fn start_sync(file: &File) {
    // SAFETY: the descriptor is open, and the call touches no memory. The later sync reports any error.
    #[cfg(target_os = "linux")]
    let _ = unsafe { libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    #[cfg(not(target_os = "linux"))]
    let _ = file;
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

#[cfg(test)]
mod tests {
    use anyhow::bail;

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
}
