//! The N-Triples results. Each part is gzipped by itself; joined, the members are one gzip file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::claim::SourceIndex;
use crate::io::{output, signals};

const MEMBER_BYTES: std::ops::RangeInclusive<usize> = 16 << 10..=1 << 20;

/// One of the results.
#[derive(Clone, Copy)]
pub enum OutputGraph {
    Fused,
    Enriched(SourceIndex),
}

impl OutputGraph {
    fn index(self) -> usize {
        match self {
            Self::Fused => 0,
            Self::Enriched(source) => usize::from(source) + 1,
        }
    }

    /// Joins the parts in the `folders` of all tasks.
    pub fn gather(self, folders: &[&Path], path: &Path) -> Result<()> {
        output::write_with(path, |file| {
            let parts: Vec<_> = folders
                .iter()
                .map(|folder| output::files(&parts_folder(folder, self.index()), ""))
                .collect::<Result<_>>()?;
            let parts = parts.concat();
            if parts.is_empty() {
                file.write_all(&output::gzip_member(&[])?)?;
            }
            for part in parts {
                io::copy(&mut File::open(&part)?, file)?;
                fs::remove_file(part)?;
            }
            Ok(())
        })
    }
}

fn parts_folder(folder: &Path, index: usize) -> PathBuf {
    folder.join(index.to_string())
}

/// One part of every graph. No file stays open, so there can be more sources than descriptors.
pub struct GraphWriter<'a> {
    folder: &'a Path,
    part: String,
    texts: Vec<Vec<u8>>,
    member_bytes: usize,
}

impl<'a> GraphWriter<'a> {
    pub fn new(folder: &'a Path, part: String, sources: usize, memory: u64) -> Self {
        let member_bytes = (memory as usize / 2 / (sources + 1)).clamp(*MEMBER_BYTES.start(), *MEMBER_BYTES.end());
        Self { folder, part, texts: vec![Vec::new(); sources + 1], member_bytes }
    }

    /// Adds a statement, given the text before its object, and its object.
    #[inline]
    pub fn add(&mut self, graph: OutputGraph, start: &[u8], object: &[u8]) -> Result<()> {
        let text = &mut self.texts[graph.index()];
        text.extend_from_slice(start);
        text.extend_from_slice(object);
        text.extend_from_slice(b" .\n");
        if text.len() < self.member_bytes { Ok(()) } else { self.flush(graph.index()) }
    }

    pub fn finish(mut self) -> Result<()> {
        (0..self.texts.len())
            .try_for_each(|index| if self.texts[index].is_empty() { Ok(()) } else { self.flush(index) })
    }

    fn flush(&mut self, index: usize) -> Result<()> {
        let folder = parts_folder(self.folder, index);
        let text = &mut self.texts[index];
        let append = || -> io::Result<()> {
            signals::create_dir_all(&folder)?;
            let mut file = File::options().create(true).append(true).open(folder.join(&self.part))?;
            file.write_all(&output::gzip_member(text)?)
        };
        append().with_context(|| format!("cannot write to {}", folder.display()))?;
        text.clear();
        Ok(())
    }
}
