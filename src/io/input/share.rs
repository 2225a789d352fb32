//! Divides a list of files among processes that do not talk to each other.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};

use super::open::{Input, Meter, file_size, first_bytes, is_seekable, open_file, open_metered, open_range};

/// One of N equal parts of some work, written `I/N` with I from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    index: usize,
    count: usize,
}

impl Share {
    /// The whole.
    pub const ALL: Self = Self { index: 0, count: 1 };

    /// Every share of a division into `count`, in order.
    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |index| Self { index, count })
    }

    /// The I of `I/N`.
    pub fn index(self) -> usize {
        self.index
    }

    /// The N of `I/N`.
    pub fn count(self) -> usize {
        self.count
    }

    /// This share of `0..total`.
    pub fn of(self, total: u64) -> Range<u64> {
        let at = |index: usize| (u128::from(total) * index as u128 / self.count as u128) as u64;
        at(self.index)..at(self.index + 1)
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()))
            .filter(|(index, count)| index < count)
            .map(|(index, count)| Self { index, count })
            .ok_or("expected I/N with I from 0 to N-1, such as 0/4")
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// A whole file, or some whole lines of a plain one.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The file's position in the list that was divided.
    pub file: usize,
    /// Where the file is.
    pub path: PathBuf,
    range: Option<Range<u64>>,
}

impl Piece {
    /// The piece's decompressed bytes.
    pub fn open(&self, meter: Meter) -> Result<Input> {
        match self.range.clone() {
            Some(range) => open_range(&self.path, range, meter),
            None => open_metered(&self.path, meter),
        }
    }

    /// Whether the piece is all of its file.
    pub fn is_whole(&self) -> bool {
        self.range.is_none()
    }

    /// Where in its file the piece starts.
    pub fn start(&self) -> u64 {
        self.range.as_ref().map_or(0, |range| range.start)
    }
}

/// The pieces of `paths` that fall to `share`; all shares together hold every line once.
///
/// A file is cut if `is_lines` says, given its position, that its lines stand alone, and if it is
/// neither compressed nor UTF-16. Any other goes whole to one share.
pub fn pieces(paths: &[impl AsRef<Path>], share: Share, is_lines: impl Fn(usize) -> bool) -> Result<Vec<Piece>> {
    // An empty file or a pipe counts as one byte, so that it falls to exactly one share.
    let weight = |path: &Path| file_size(path).unwrap_or(0).max(1);
    let ours = share.of(paths.iter().map(|path| weight(path.as_ref())).sum());
    let mut pieces = Vec::new();
    let mut start = 0;
    for (file, path) in paths.iter().map(AsRef::as_ref).enumerate() {
        let size = weight(path);
        let [from, to] = [ours.start, ours.end].map(|at| at.clamp(start, start + size) - start);
        start += size;
        let range = if from == to {
            continue;
        } else if to - from < size && is_lines(file) && can_be_cut(path)? {
            Some(line_start(path, from)?..line_start(path, to)?)
        } else if (from..to).contains(&(size / 2)) {
            None
        } else {
            continue;
        };
        let path = path.to_owned();
        pieces.push(Piece { file, path, range });
    }
    Ok(pieces)
}

fn can_be_cut(path: &Path) -> Result<bool> {
    Ok(is_seekable(path)? && !matches!(first_bytes(path)?[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]))
}

/// The first offset at or after `offset` that starts a line or ends the file.
fn line_start(path: &Path, offset: u64) -> Result<u64> {
    let Some(mut at) = offset.checked_sub(1) else {
        return Ok(0);
    };
    let mut reader = BufReader::new(open_file(path)?);
    reader.seek(SeekFrom::Start(at))?;
    while let Some(byte) = reader.by_ref().bytes().next() {
        let byte = byte.with_context(|| format!("cannot read {}", path.display()))?;
        at += 1;
        if byte == b'\n' || (byte == b'\r' && reader.fill_buf()?.first() != Some(&b'\n')) {
            break;
        }
    }
    Ok(at)
}
