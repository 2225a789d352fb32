//! The file behind a spill or a sort, which many threads append to at once.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result};

pub(crate) struct Disk {
    folder: PathBuf,
    /// Made by the first write.
    file: OnceLock<File>,
    length: AtomicU64,
}

impl Disk {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    pub(super) fn with_file(folder: &Path, file: File) -> Self {
        Self { file: file.into(), ..Self::new(folder) }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sets `length` bytes aside and returns their offset.
    pub(super) fn reserve(&self, length: usize) -> u64 {
        self.length.fetch_add(length as u64, Relaxed)
    }

    pub(crate) fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.reserve(bytes.len());
        self.write(bytes, offset).map(|()| offset)
    }

    pub(super) fn write(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file().and_then(|file| file.write_all_at(bytes, offset)).with_context(|| {
            let folder = self.folder.display();
            format!("cannot write temporary data in {folder}; free some space or raise --memory")
        })
    }

    pub(crate) fn read(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        self.file()
            .and_then(|file| file.read_exact_at(bytes, offset))
            .with_context(|| format!("cannot read temporary data in {}", self.folder.display()))
    }

    fn file(&self) -> std::io::Result<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let file = tempfile::tempfile_in(&self.folder)?;
        Ok(self.file.get_or_init(|| file))
    }
}
