//! Writes WARC 1.1, one gzip member a record.
//!
//! While a file is open, a marker beside it holds its length at the last sync. After a crash the
//! file is cut back to that, so no record is ever torn.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use flate2::{Compress, Compression, FlushCompress, Status};
use openssl::sha::Sha1;

use super::Place;
use crate::io::output;
use crate::response::Response;
use crate::study::commit::new_name;
use crate::study::table::Timestamp;

const FILE_BYTES: u64 = 1_000_000_000;
const MARKER: &str = ".open";

/// A compressed record, ready to append.
pub struct Record(Vec<u8>);

impl Record {
    /// A response as it was received, but for its transfer coding.
    pub fn response(url: &str, ip: Option<IpAddr>, at: Timestamp, response: &Response) -> Self {
        let head = response.head();
        let mut fields = format!(
            "WARC-Target-URI: {url}\r\nContent-Type: application/http;msgtype=response\r\nWARC-Payload-Digest: {}\r\n",
            digest(&[&response.body])
        );
        if let Some(ip) = ip {
            fields += &format!("WARC-IP-Address: {ip}\r\n");
        }
        if response.truncated {
            fields += "WARC-Truncated: length\r\n";
        }
        Self::new("response", at, &fields, &[&head, &response.body])
    }

    fn info(file: &str, at: Timestamp) -> Self {
        let fields = format!("WARC-Filename: {file}\r\nContent-Type: application/warc-fields\r\n");
        let block = concat!("software: ldhealth/", env!("CARGO_PKG_VERSION"), "\r\nformat: WARC File Format 1.1\r\n");
        Self::new("warcinfo", at, &fields, &[block.as_bytes()])
    }

    fn new(kind: &str, at: Timestamp, fields: &str, block: &[&[u8]]) -> Self {
        let header = format!(
            "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <{}>\r\nWARC-Date: {}\r\n{fields}WARC-Block-Digest: {}\r\nContent-Length: {}\r\n\r\n",
            uuid::Builder::from_random_bytes(rand::random()).into_uuid().urn(),
            at.date().format("%Y-%m-%dT%H:%M:%S%.3fZ"),
            digest(block),
            block.iter().map(|piece| piece.len()).sum::<usize>(),
        );
        Self(gzip(&[&[header.as_bytes()], block, &[b"\r\n\r\n"]].concat().concat()))
    }
}

fn digest(pieces: &[&[u8]]) -> String {
    let mut sha1 = Sha1::new();
    pieces.iter().for_each(|piece| sha1.update(piece));
    format!("sha1:{}", data_encoding::BASE32.encode(&sha1.finish()))
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    // Setting a compressor up costs more than compressing a small record, so each thread keeps its own.
    thread_local!(static LEVELS: RefCell<[Compress; 2]> = RefCell::new([1, 2].map(|level| Compress::new_gzip(Compression::new(level), 15))));
    LEVELS.with_borrow_mut(|levels| {
        // Level 1 has fixed Huffman codes. Codes of its own do not pay for a small record.
        let compress = &mut levels[usize::from(plain.len() > 8 << 10)];
        compress.reset();
        let mut member = Vec::new();
        loop {
            member.reserve(plain.len() / 3 + 512);
            let rest = &plain[compress.total_in() as usize..];
            if compress.compress_vec(rest, &mut member, FlushCompress::Finish).expect("compressing in memory")
                == Status::StreamEnd
            {
                return member;
            }
        }
    })
}

struct Open {
    name: Arc<str>,
    path: PathBuf,
    file: BufWriter<File>,
    len: u64,
}

/// Appends records to a series of files.
pub struct Writer {
    folder: PathBuf,
    prefix: String,
    open: Option<Open>,
}

impl Writer {
    /// A writer whose files lie in `folder` and start with `prefix`. It makes none until it gets a record.
    pub fn new(folder: PathBuf, prefix: String) -> Self {
        Self { folder, prefix, open: None }
    }

    /// Appends a record that was made at the given time.
    pub fn append(&mut self, record: &Record, at: Timestamp) -> Result<Place> {
        if self.open.as_ref().is_some_and(|open| open.len >= FILE_BYTES) {
            self.close()?;
        }
        match &mut self.open {
            Some(open) => open.append(record),
            none => none.insert(Open::create(&self.folder, &self.prefix, at)?).append(record),
        }
    }

    /// Makes all records so far survive a crash.
    pub fn sync(&mut self) -> Result<()> {
        self.open.as_mut().map_or(Ok(()), Open::sync)
    }

    /// Syncs and closes the current file.
    pub fn close(&mut self) -> Result<()> {
        self.sync()?;
        self.open.take().map_or(Ok(()), |open| output::remove(&marker(&open.path)))
    }
}

impl Open {
    fn create(folder: &Path, prefix: &str, at: Timestamp) -> Result<Self> {
        let name = new_name(prefix) + ".warc.gz";
        let path = folder.join(&name);
        output::write(&marker(&path), b"0")?;
        let file = File::create_new(&path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut open = Self { name: name.as_str().into(), path, file: BufWriter::with_capacity(1 << 18, file), len: 0 };
        open.append(&Record::info(&name, at))?;
        Ok(open)
    }

    fn append(&mut self, record: &Record) -> Result<Place> {
        self.file.write_all(&record.0).with_context(|| format!("cannot write {}", self.path.display()))?;
        let place = Place { file: self.name.clone(), offset: self.len as i64 };
        self.len += record.0.len() as u64;
        Ok(place)
    }

    fn sync(&mut self) -> Result<()> {
        let synced = self.file.flush().and_then(|()| self.file.get_ref().sync_data());
        synced.with_context(|| format!("cannot write {}", self.path.display()))?;
        output::write(&marker(&self.path), self.len.to_string().as_bytes())
    }
}

fn marker(path: &Path) -> PathBuf {
    path.with_added_extension(&MARKER[1..])
}

/// Cuts the files with this prefix that a crash left open back to their last sync.
pub(in crate::study) fn repair(folder: &Path, prefix: &str) -> Result<()> {
    for marker in output::files(folder, MARKER)? {
        if !marker.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix)) {
            continue;
        }
        let path = marker.with_extension("");
        let cut = || -> Result<()> {
            match fs::read_to_string(&marker)?.parse()? {
                0 => output::remove(&path),
                len => Ok(File::options().write(true).open(&path)?.set_len(len)?),
            }
        };
        cut().with_context(|| format!("cannot repair {}", path.display()))?;
        output::remove(&marker)?;
    }
    Ok(())
}
