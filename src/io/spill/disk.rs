//! The files behind a spill or a sort, which many threads append to at once.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result};

/// Linux lets only one thread at a time write to a file, so the threads are spread over this many.
const STRIPES: usize = 8;
/// The bits of an offset above these say which file it is in.
const OFFSET_BITS: u32 = 56;

pub(crate) struct Disk {
    folder: PathBuf,
    stripes: Vec<Stripe>,
}

/// One of the files.
#[derive(Default)]
struct Stripe {
    /// Made by the first write.
    file: OnceLock<File>,
    length: AtomicU64,
}

impl Disk {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), stripes: (0..STRIPES).map(|_| Stripe::default()).collect() }
    }

    /// Keeps everything in `file`, so that offsets are plain positions in it.
    pub(super) fn with_file(folder: &Path, file: File) -> Self {
        Self { folder: folder.to_owned(), stripes: vec![Stripe { file: file.into(), ..Stripe::default() }] }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sets `length` bytes aside in this thread's file, and returns their offset.
    pub(super) fn reserve(&self, length: usize) -> u64 {
        let stripe = rayon::current_thread_index().unwrap_or(0) % self.stripes.len();
        ((stripe as u64) << OFFSET_BITS) + self.stripes[stripe].length.fetch_add(length as u64, Relaxed)
    }

    pub(crate) fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.reserve(bytes.len());
        self.write(bytes, offset).map(|()| offset)
    }

    pub(super) fn write(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.locate(offset).and_then(|(file, position)| file.write_all_at(bytes, position)).with_context(|| {
            let folder = self.folder.display();
            format!("cannot write temporary data in {folder}; free some space or raise --memory")
        })
    }

    pub(crate) fn read(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        self.locate(offset)
            .and_then(|(file, position)| file.read_exact_at(bytes, position))
            .with_context(|| format!("cannot read temporary data in {}", self.folder.display()))
    }

    /// The file that `offset` is in, and the position there.
    fn locate(&self, offset: u64) -> std::io::Result<(&File, u64)> {
        let stripe = &self.stripes[(offset >> OFFSET_BITS) as usize];
        let position = offset % (1 << OFFSET_BITS);
        if let Some(file) = stripe.file.get() {
            return Ok((file, position));
        }
        let file = tempfile::tempfile_in(&self.folder)?;
        Ok((stripe.file.get_or_init(|| file), position))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_each_thread_appends_is_read_back_by_another() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Disk::new(folder.path());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(STRIPES + 3).build().unwrap();
        let offsets = pool.broadcast(|thread| disk.append(&[thread.index() as u8; 5]).unwrap());
        for (thread, offset) in offsets.into_iter().enumerate() {
            let mut bytes = [0; 5];
            disk.read(&mut bytes, offset).unwrap();
            assert_eq!(bytes, [thread as u8; 5]);
        }
        assert!(disk.stripes.iter().all(|stripe| stripe.file.get().is_some()));
    }
}
