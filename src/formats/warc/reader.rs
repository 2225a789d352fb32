//! Cuts a WARC or ARC file into records, and finds the next record after one that has the wrong length.

use std::io::{self, BufRead, Read};

use anyhow::{Result, bail, ensure};
use http::HeaderMap;
use memchr::memmem;

use super::arc;
use super::http::split_head;
use super::record::WarcRecord;
use super::rewindable::Rewindable;

/// The longest header of a record, and the room that a block gets for its HTTP header.
const HEADER_BYTES: u64 = 1 << 20;
/// Of a block that is too long to keep, this much of the end is searched for a header that it has run into.
const TAIL_BYTES: u64 = 64 << 10;
/// Wrong lengths may cause this many bytes to be read twice, and [`TAIL_BYTES`] more for each record.
const REREAD_BYTES: u64 = 1 << 30;

/// The kind of file that holds the records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WarcFormat {
    /// WARC of any version.
    Warc,
    /// ARC of version 1 or 2.
    Arc,
}

impl WarcFormat {
    /// The kind of the file that starts with these bytes, if it is either.
    pub fn of(start: &[u8]) -> Option<Self> {
        let start = start.trim_ascii_start();
        let first = start.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let has_response = start[first.len()..].starts_with(b"HTTP/");
        if start.starts_with(b"WARC/") {
            Some(Self::Warc)
        } else {
            (start.starts_with(b"filedesc:") || (has_response && arc::is_header(first))).then_some(Self::Arc)
        }
    }

    /// Where a record's header starts in a line. A record that was cut short may end in the same line.
    fn start_in(self, line: &[u8]) -> Option<usize> {
        match self {
            Self::Arc => arc::is_header(line).then_some(0),
            Self::Warc => {
                let at = memmem::rfind(line, b"WARC/")?;
                let is_version = matches!(line[at + "WARC/".len()..].trim_ascii_end(),
                    [b'0'..=b'9', b'.', minor @ ..] if minor.iter().all(u8::is_ascii_digit));
                is_version.then_some(at)
            }
        }
    }
}

/// What stands at one place of a file.
pub enum WarcEntry {
    /// A record.
    Record(WarcRecord),
    /// A record whose header cannot be read, or which does not end where its length says.
    Unreadable,
}

/// Streams the records of a decompressed file.
pub struct WarcReader<R> {
    input: Rewindable<R>,
    container: WarcFormat,
    block_limit: u64,
    count: u64,
    reread: u64,
}

impl<R: BufRead> WarcReader<R> {
    /// Keeps at least `body_limit` bytes of each payload, and passes over the rest.
    pub fn new(input: R, container: WarcFormat, body_limit: u64) -> Self {
        let block_limit = body_limit.saturating_add(HEADER_BYTES);
        Self { input: Rewindable::new(input), container, block_limit, count: 0, reread: 0 }
    }

    /// The next entry, or `None` after the last. A file that ends within a record is an error.
    pub fn next_entry(&mut self) -> Result<Option<WarcEntry>> {
        self.count += 1;
        let Some(first) = self.find_header()? else { return Ok(None) };
        let fields = match self.container {
            WarcFormat::Warc => self.read_fields(first)?,
            WarcFormat::Arc => arc::fields(&first),
        };
        let length = |fields: &HeaderMap| fields.get("content-length")?.to_str().ok()?.parse::<u64>().ok();
        Ok(Some(match fields.and_then(|fields| Some((length(&fields)?, fields))) {
            Some((length, fields)) => self.read_block(fields, length)?,
            None => WarcEntry::Unreadable,
        }))
    }

    /// The first line of the next header. Only what is left of an unreadable record can stand before it.
    fn find_header(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let mut line = self.read_line()?;
            if line.is_empty() {
                return Ok(None);
            } else if let Some(at) = self.container.start_in(&line) {
                return Ok(Some(line.split_off(at)));
            }
        }
    }

    fn read_fields(&mut self, mut header: Vec<u8>) -> Result<Option<HeaderMap>> {
        while (header.len() as u64) < HEADER_BYTES {
            let line = self.read_line()?;
            if !line.ends_with(b"\n") && (line.len() as u64) < HEADER_BYTES {
                return Err(self.cut_short());
            } else if line.trim_ascii().is_empty() {
                return Ok(Some(split_head(&header).1));
            } else if self.container.start_in(&line) == Some(0) {
                self.input.put_back(line);
                break;
            }
            header.extend(line);
        }
        Ok(None)
    }

    fn read_block(&mut self, fields: HeaderMap, length: u64) -> Result<WarcEntry> {
        let mut block = self.read_bytes(length.min(self.block_limit))?;
        let left = length - block.len() as u64;
        let passed = io::copy(&mut self.input.by_ref().take(left.saturating_sub(TAIL_BYTES)), &mut io::sink())?;
        let tail = self.read_bytes(left - passed)?;
        let is_all_there = passed + tail.len() as u64 == left;
        let gap = self.read_gap()?;
        let next = self.read_line()?;
        if is_all_there && (next.is_empty() || self.container.start_in(&next) == Some(0)) {
            self.input.put_back(next);
            // A length that is a little short leaves the block's last line ends outside it.
            if self.container == WarcFormat::Warc {
                block.extend(gap.strip_suffix(b"\r\n\r\n").unwrap_or_default());
            }
            return Ok(WarcEntry::Record(WarcRecord { fields, block, is_whole: left == 0 }));
        }
        let container = self.container;
        let has_header =
            |bytes: &[u8]| bytes.split_inclusive(|&byte| byte == b'\n').any(|line| container.start_in(line).is_some());
        if passed > 0 {
            ensure!(!has_header(&block), "the length of record {} is wrong by too much to go back", self.count);
            block.clear();
        }
        let is_cut_header = !gap.is_empty() && !next.ends_with(b"\n") && container == WarcFormat::Arc;
        if is_cut_header || (!next.is_empty() && b"WARC/1".starts_with(&next)) {
            self.count += 1;
            return Err(self.cut_short());
        }
        let rest = [block, tail, gap, next].concat();
        // The last record may be too long as well, and then the file ends as a whole one does.
        let ends_as_record = container == WarcFormat::Warc && rest.ends_with(b"\r\n\r\n") && left <= TAIL_BYTES;
        if !is_all_there && !has_header(&rest) && !ends_as_record {
            return Err(self.cut_short());
        }
        self.reread += rest.len() as u64;
        if self.reread > REREAD_BYTES + self.count * TAIL_BYTES {
            bail!("too many records have a wrong length, such as record {}", self.count);
        }
        self.input.put_back(rest);
        Ok(WarcEntry::Unreadable)
    }

    /// The line ends between two records, and any padding.
    fn read_gap(&mut self) -> io::Result<Vec<u8>> {
        let mut gap = Vec::new();
        loop {
            let bytes = self.input.fill_buf()?;
            let length = bytes.iter().take_while(|byte| matches!(byte, b'\r' | b'\n' | 0)).count();
            if length == 0 {
                return Ok(gap);
            } else if (gap.len() as u64) < TAIL_BYTES {
                gap.extend_from_slice(&bytes[..length]);
            }
            self.input.consume(length);
        }
    }

    fn read_bytes(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length.min(HEADER_BYTES) as usize);
        self.input.by_ref().take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        self.input.by_ref().take(HEADER_BYTES).read_until(b'\n', &mut line)?;
        Ok(line)
    }

    fn cut_short(&self) -> anyhow::Error {
        anyhow::anyhow!("the file is cut short within record {}", self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warc(block: &str, error: isize) -> String {
        format!("WARC/1.0\r\nContent-Length: {}\r\n\r\n{block}\r\n\r\n", block.len() as isize + error)
    }

    fn blocks(file: &str) -> Result<Vec<String>> {
        let mut reader =
            WarcReader::new(file.as_bytes(), WarcFormat::of(file.as_bytes()).unwrap_or(WarcFormat::Warc), 10);
        let describe = |entry| match entry {
            WarcEntry::Record(record) if record.is_whole => String::from_utf8(record.block).unwrap().trim().into(),
            WarcEntry::Record(_) => "long".to_owned(),
            WarcEntry::Unreadable => "unreadable".to_owned(),
        };
        std::iter::from_fn(|| reader.next_entry().transpose()).map(|entry| entry.map(describe)).collect()
    }

    #[test]
    fn a_long_block_is_cut_and_the_next_record_still_read() {
        let long = "x".repeat(2 << 20);
        assert_eq!(blocks(&(warc(&long, 0) + &warc("b", 0))).unwrap(), ["long", "b"]);
        assert_eq!(blocks(&(warc(&long, 20) + &warc("b", 0))).unwrap(), ["unreadable", "b"]);
    }

    #[test]
    fn a_wrong_length_costs_no_other_record() {
        for error in (-9..200).chain([1 << 40]) {
            let found =
                blocks(&[warc("123456789", error), warc("b", 0), warc("c", -1), warc("d", 0)].concat()).unwrap();
            // A length that ends exactly at a later header, or at the end, cannot be known to be wrong.
            if found[0].contains("WARC/") {
                continue;
            }
            assert_eq!(found[1..], ["b", "unreadable", "d"], "{error}");
        }
    }

    #[test]
    fn every_cut_within_a_record_is_an_error() {
        let first = warc("a", 0);
        let file = first.clone() + &warc("xy", 0);
        for length in first.len() + 1..file.trim_end().len() {
            assert!(blocks(&file[..length]).unwrap_err().to_string().contains("cut short"), "{length}");
        }
    }

    #[test]
    fn arc_records_may_have_spaces_and_wrong_lengths() {
        let file = "filedesc://a.arc 0.0.0.0 20080430204825 text/plain 2\n1\n\n\
                    http://a.test/a b 192.0.2.1 20080430204825 text/html; x 9\nab\n\
                    http://a.test/ 192.0.2.1 200804302048 text/html 200 - - 0 a.arc 2\ncd\n";
        assert_eq!(blocks(file).unwrap(), ["1", "unreadable", "cd"]);
    }
}
