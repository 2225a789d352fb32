//! Appends WARC records to a series of files, from many threads.
//!
//! While a file is open, a marker beside it holds its length at the last sync. After a crash the file is cut back
//! to that, so no record is ever torn. A file is listed in the study's inventory when it is closed or cut back.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

pub use super::record::CompressedRecord as Record;
use crate::io::{output, signals};
use crate::study::inventory::{self, Change, Checksum, FileName, ListedFile};
use crate::study::layout::new_name;
use crate::study::table::Timestamp;

const FILE_BYTES: u64 = 1_000_000_000;
const BUFFER_BYTES: usize = 1 << 18;
const MARKER: &str = "open";

/// Where a record lies in a study.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub offset: i64,
}

/// Appends records to a series of files. Threads that append never wait for a sync.
pub struct WarcWriter {
    folder: PathBuf,
    prefix: String,
    /// Records go to the last. Those before it are full, and the next sync closes them.
    files: Mutex<Vec<OpenFile>>,
    /// Held during a sync, and true if one has failed. A later one could then succeed without the lost bytes.
    sync_failed: Mutex<bool>,
}

struct OpenFile {
    name: Arc<str>,
    /// The bytes that are in the file, not counting what a failed write left behind them.
    written: WrittenFile,
    /// The records that follow those bytes.
    buffer: Vec<u8>,
}

#[derive(Clone)]
struct WrittenFile {
    path: PathBuf,
    file: Arc<File>,
    checksum: Checksum,
}

impl WarcWriter {
    /// A writer whose files lie in a study's `folder` and start with `prefix`. It makes none until it gets a record.
    pub fn new(folder: PathBuf, prefix: String) -> Self {
        Self { folder, prefix, files: Mutex::default(), sync_failed: Mutex::default() }
    }

    /// Appends a record that was made at the given time. If that fails, the places of all other records stay right.
    pub fn append(&self, record: &Record, at: Timestamp) -> Result<Place> {
        let mut files = self.files.lock();
        if files.last().is_none_or(|open| open.length() >= FILE_BYTES) {
            files.push(OpenFile::create(&self.folder, &self.prefix, at)?);
        }
        files.last_mut().expect("a file was just opened").append(record)
    }

    /// Makes all records so far survive a crash.
    pub fn sync(&self) -> Result<()> {
        self.sync_files(1)
    }

    /// Syncs and closes all files.
    pub fn close(&self) -> Result<()> {
        self.sync_files(0)
    }

    /// Syncs every file, and closes all but the last `kept_open`.
    fn sync_files(&self, kept_open: usize) -> Result<()> {
        let mut failed = self.sync_failed.lock();
        ensure!(!*failed, "cannot write to {}: an earlier sync failed", self.folder.display());
        let mut files = self.files.lock();
        files.iter_mut().try_for_each(OpenFile::flush)?;
        let to_close = files.len().saturating_sub(kept_open);
        let closed: Vec<_> = files.drain(..to_close).map(|open| open.written).collect();
        let open: Vec<_> = files.iter().map(|open| open.written.clone()).collect();
        drop(files);

        *failed = true;
        if !closed.is_empty() || !open.is_empty() {
            output::sync_folder(output::parent(&self.folder))?;
        }
        closed.iter().try_for_each(WrittenFile::close)?;
        open.iter().try_for_each(WrittenFile::sync)?;
        *failed = false;
        Ok(())
    }
}

impl OpenFile {
    fn create(folder: &Path, prefix: &str, at: Timestamp) -> Result<Self> {
        let name = new_name(prefix) + ".warc.gz";
        let path = folder.join(&name);
        // The next sync makes the folder's name last, so that none is needed while other threads wait to append.
        signals::create_dir_all(folder).with_context(|| cannot_write(folder))?;
        // An empty marker says that nothing has been synced.
        let file = File::create_new(marker(&path)).and_then(|_| File::create_new(&path));
        let file = Arc::new(file.with_context(|| cannot_write(&path))?);
        let written = WrittenFile { path, file, checksum: Checksum::default() };
        Ok(Self { buffer: Record::info(&name, at).0, name: name.into(), written })
    }

    fn length(&self) -> u64 {
        self.written.checksum.bytes + self.buffer.len() as u64
    }

    fn append(&mut self, record: &Record) -> Result<Place> {
        let place = Place { file: self.name.clone(), offset: self.length() as i64 };
        if self.buffer.len() + record.0.len() > BUFFER_BYTES {
            self.flush()?;
        }
        if record.0.len() > BUFFER_BYTES {
            self.written.append(&record.0)?;
        } else {
            self.buffer.extend_from_slice(&record.0);
        }
        Ok(place)
    }

    /// If this fails, the buffer is kept, and the next flush writes it to the same place.
    fn flush(&mut self) -> Result<()> {
        self.written.append(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}

impl WrittenFile {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, self.checksum.bytes).with_context(|| cannot_write(&self.path))?;
        self.checksum.add(bytes);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.file.sync_data().with_context(|| cannot_write(&self.path))?;
        // This syncs the folder as well, and with it the file's name.
        output::write(&marker(&self.path), self.checksum.bytes.to_string().as_bytes())
    }

    fn close(&self) -> Result<()> {
        self.file.set_len(self.checksum.bytes).with_context(|| cannot_write(&self.path))?;
        self.sync()?;
        list_as_closed(&self.path, self.checksum)
    }
}

fn list_as_closed(path: &Path, checksum: Checksum) -> Result<()> {
    let study = output::parent(output::parent(path));
    inventory::append(study, &Change::Add(vec![ListedFile { file: FileName::of(path), checksum }]))?;
    output::remove(&marker(path))
}

fn marker(path: &Path) -> PathBuf {
    path.with_added_extension(MARKER)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// The length of a WARC file at its last sync, if it is open or a crash left it open. What follows may be torn.
pub fn synced_length(path: &Path) -> Result<Option<u64>> {
    let marker = marker(path);
    let length = match fs::read_to_string(&marker) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => Err(anyhow::Error::from(error)),
        Ok(text) if text.is_empty() => Ok(0),
        Ok(text) => text.parse().map_err(anyhow::Error::from),
    };
    length.map(Some).with_context(|| format!("cannot read {}", marker.display()))
}

/// Cuts the files with this prefix that a crash left open back to their last sync.
pub(in crate::study) fn repair(folder: &Path, prefix: &str) -> Result<()> {
    output::remove_abandoned(folder);
    for marker in output::files(folder, &format!(".{MARKER}"))? {
        if !marker.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix)) {
            continue;
        }
        let path = marker.with_extension("");
        let Some(length @ 1..) = synced_length(&path)? else {
            output::remove(&path)?;
            output::remove(&marker)?;
            continue;
        };
        let cut = || -> Result<()> {
            let file = File::options().write(true).open(&path)?;
            ensure!(file.metadata()?.len() >= length, "it has lost some of its {length} bytes; restore it from a copy");
            file.set_len(length)?;
            Ok(file.sync_data()?)
        };
        cut().with_context(|| format!("cannot repair {}", path.display()))?;
        list_as_closed(&path, Checksum::of_file(&path)?)?;
    }
    Ok(())
}
