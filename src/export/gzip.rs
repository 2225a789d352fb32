//! A gzip file that all cores compress, as a series of members.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::io::output::gzip_member;

const MEMBER_BYTES: usize = 1 << 20;
const MEMBERS_PER_THREAD: usize = 4;

pub struct GzipFile {
    path: PathBuf,
    file: File,
    pending: Vec<u8>,
    plain_bytes: u64,
    gzipped_bytes: u64,
}

impl GzipFile {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create_new(&path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, file, pending: Vec::new(), plain_bytes: 0, gzipped_bytes: 0 })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let full = MEMBER_BYTES * MEMBERS_PER_THREAD * rayon::current_num_threads();
        self.plain_bytes += bytes.len() as u64;
        for piece in bytes.chunks(full) {
            self.pending.extend_from_slice(piece);
            if self.pending.len() >= full {
                // Whole members only, so that the file does not depend on the number of threads.
                self.compress(full).with_context(|| format!("cannot write {}", self.path.display()))?;
            }
        }
        Ok(())
    }

    /// The bytes written so far, before compression.
    pub fn plain_bytes(&self) -> u64 {
        self.plain_bytes
    }

    /// Waits until the file is on the disk, and returns its size.
    pub fn finish(mut self) -> Result<u64> {
        let mut finish = || {
            self.compress(self.pending.len())?;
            // An empty file is not valid gzip.
            if self.gzipped_bytes == 0 {
                self.append(&gzip_member(&[])?)?;
            }
            self.file.sync_data()
        };
        finish().with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(self.gzipped_bytes)
    }

    fn compress(&mut self, length: usize) -> io::Result<()> {
        let members: Vec<_> =
            self.pending[..length].par_chunks(MEMBER_BYTES).map(gzip_member).collect::<io::Result<_>>()?;
        self.pending.drain(..length);
        members.iter().try_for_each(|member| self.append(member))
    }

    fn append(&mut self, member: &[u8]) -> io::Result<()> {
        self.gzipped_bytes += member.len() as u64;
        self.file.write_all(member)
    }
}
