//! `inventory.jsonl`: the files that a study holds, with their checksums.
//!
//! Each line is one change. Shards append under a lock and readers take none, so a commit costs one short write
//! however large the study is. A last line with no line feed was cut short by a crash, and does not count.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::io::output;

/// The inventory's name in the study's folder.
pub const FILE: &str = "inventory.jsonl";

/// A file's length and CRC-32C.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checksum {
    pub bytes: u64,
    pub crc32c: u32,
}

impl Checksum {
    /// Reads the whole file.
    pub fn of_file(path: &Path) -> Result<Self> {
        let read = || -> io::Result<Self> {
            let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
            let mut checksum = Self::default();
            while let bytes @ [_, ..] = file.fill_buf()? {
                checksum.add(bytes);
                let length = bytes.len();
                file.consume(length);
            }
            Ok(checksum)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Extends the checksum by bytes that were appended to the file.
    pub fn add(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.crc32c = crc32c::crc32c_append(self.crc32c, bytes);
    }
}

/// A file's place in a study, written `FOLDER/NAME`. It cannot lead out of the study.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FileName(String);

impl FileName {
    /// The last two components of a path.
    pub fn of(path: &Path) -> Self {
        let [folder, name] = [output::parent(path), path].map(|path| path.file_name().unwrap_or_default().display());
        Self(format!("{folder}/{name}"))
    }

    /// The file's table, or the folder of payloads.
    pub fn folder(&self) -> &str {
        self.0.split_once('/').map_or("", |(folder, _)| folder)
    }

    /// The file's path in the study at `root`.
    pub fn path(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }
}

impl TryFrom<String> for FileName {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let is_plain = |name: &str| !name.is_empty() && !name.starts_with('.') && !name.contains('/');
        let is_valid = text.split_once('/').is_some_and(|(folder, name)| is_plain(folder) && is_plain(name));
        ensure!(is_valid, "{text:?} names no file of a study");
        Ok(Self(text))
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A file that the study holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedFile {
    pub file: FileName,
    #[serde(flatten)]
    pub checksum: Checksum,
}

impl ListedFile {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { file: FileName::of(path), checksum: Checksum::of_file(path)? })
    }
}

/// One line of the inventory.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// These files join the study together, once the last of them has its final name.
    Add(Vec<ListedFile>),
    /// The addition that ends with this file was never finished, and is void.
    Cancel(FileName),
}

/// The additions to the study at `root` that were not cancelled, oldest first.
pub fn read(root: &Path) -> Result<Vec<Vec<ListedFile>>> {
    let path = root.join(FILE);
    let name = path.display();
    let text = fs::read(&path).with_context(|| format!("cannot read {name}, which lists the study's parts"))?;
    let mut additions: Vec<Vec<ListedFile>> = Vec::new();
    for (line, number) in text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")).zip(1..) {
        let change = serde_json::from_slice(line);
        match change.with_context(|| format!("{name} is damaged in line {number}; restore it from a copy"))? {
            Change::Add(files) => additions.push(files),
            Change::Cancel(file) => additions.retain(|files| files.last().is_some_and(|last| last.file != file)),
        }
    }
    Ok(additions)
}

/// Adds a line, and waits until it is on the disk. A study of format 1 and a draft have no inventory to add to.
pub fn append(root: &Path, change: &Change) -> Result<()> {
    let path = root.join(FILE);
    if !path.exists() {
        return Ok(());
    }
    let _lock = output::lock_updates(root)?;
    let append = || -> Result<()> {
        let file = File::options().read(true).write(true).open(&path)?;
        let end = drop_torn_line(&file)?;
        file.write_all_at(&line(change)?, end)?;
        Ok(file.sync_data()?)
    };
    append().with_context(|| format!("cannot write {}", path.display()))
}

/// Cuts the file back to its last line feed, and returns its length.
fn drop_torn_line(file: &File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    let mut end = length;
    let mut byte = [0];
    while end > 0 && file.read_exact_at(&mut byte, end - 1).map(|()| byte != *b"\n")? {
        end -= 1;
    }
    if end < length {
        file.set_len(end)?;
    }
    Ok(end)
}

fn line(change: &Change) -> Result<Vec<u8>> {
    Ok((serde_json::to_string(change)? + "\n").into_bytes())
}

/// Writes a whole new inventory into `folder`.
pub fn write(folder: &Path, files: impl IntoIterator<Item = ListedFile>) -> Result<()> {
    let lines = files.into_iter().map(|file| line(&Change::Add(vec![file])));
    output::write(&folder.join(FILE), &lines.collect::<Result<Vec<_>>>()?.concat())
}

/// Reads the parts and payloads in these folders, on all cores.
pub fn scan(folders: impl IntoIterator<Item = PathBuf>) -> Result<Vec<ListedFile>> {
    let mut paths = Vec::new();
    for folder in folders.into_iter().filter(|folder| folder.is_dir()) {
        paths.extend(output::files(&folder, ".parquet")?);
        paths.extend(output::files(&folder, ".warc.gz")?);
    }
    paths.par_iter().map(|path| ListedFile::read(path)).collect()
}
