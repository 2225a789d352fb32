//! Reads WARC 1.0 and 1.1, whoever wrote it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::GzDecoder;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};

use crate::response::Response;

/// The longest header of a record, and the room that a block gets for its HTTP header.
const HEADER_BYTES: u64 = 1 << 20;

/// Whether bytes start as a WARC file does.
pub fn is_warc(start: &[u8]) -> bool {
    start.trim_ascii_start().starts_with(b"WARC/")
}

/// The response in the gzip member that starts at `offset`, as `warc_file` and `warc_offset` name it.
pub fn read_at(path: &Path, offset: i64) -> Result<Response> {
    let read = || -> Result<_> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset.try_into()?))?;
        let mut reader = Reader::new(BufReader::new(GzDecoder::new(BufReader::new(file))), u64::MAX);
        let record = reader.next_record()?.context("no record starts there")?;
        // The member's checksum is tested only at its end.
        io::copy(&mut reader.input, &mut io::sink())?;
        Ok(record.into_response().context("the record holds no HTTP response")?.0)
    };
    read().with_context(|| format!("cannot read {} at byte {offset}", path.display()))
}

/// Streams the records of a decompressed WARC file.
pub struct Reader<R> {
    input: R,
    block_limit: u64,
    count: u64,
}

impl<R: BufRead> Reader<R> {
    /// Keeps at least `body_limit` bytes of each payload, and passes over the rest.
    pub fn new(input: R, body_limit: u64) -> Self {
        Self { input, block_limit: body_limit.saturating_add(HEADER_BYTES), count: 0 }
    }

    /// The next record, or `None` after the last. A file that ends within a record is an error.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        let Some(fields) = self.next_fields()? else { return Ok(None) };
        let mut record = Record { fields, block: Vec::new(), is_whole: true };
        let length = record.field("content-length").and_then(|length| length.parse::<u64>().ok());
        let length = length.with_context(|| format!("WARC record {} has no Content-Length", self.count))?;
        let kept = self.input.by_ref().take(length.min(self.block_limit)).read_to_end(&mut record.block)? as u64;
        let passed = io::copy(&mut self.input.by_ref().take(length - kept), &mut io::sink())?;
        ensure!(kept + passed == length, "the file is cut short within WARC record {}", self.count);
        record.is_whole = passed == 0;
        Ok(Some(record))
    }

    fn next_fields(&mut self) -> Result<Option<HeaderMap>> {
        self.count += 1;
        let mut header = Vec::new();
        loop {
            let start = header.len();
            self.input.by_ref().take(HEADER_BYTES - start as u64).read_until(b'\n', &mut header)?;
            let line = &header[start..];
            match (start, line.trim_ascii()) {
                (0, []) if line.is_empty() => return Ok(None),
                (0, []) => header.clear(),
                (0, text) if !is_warc(text) && !b"WARC/".starts_with(text) => {
                    bail!("WARC record {} does not start where the one before it ends", self.count)
                }
                _ if header.len() as u64 == HEADER_BYTES => {
                    bail!("WARC record {} has a header of over 1 MB", self.count)
                }
                _ if !line.ends_with(b"\n") => bail!("the file is cut short within WARC record {}", self.count),
                (_, []) => return Ok(Some(split_head(&header).1)),
                _ => {}
            }
        }
    }
}

/// One record: its named fields and its block.
pub struct Record {
    fields: HeaderMap,
    block: Vec<u8>,
    is_whole: bool,
}

/// Whether a body is as long as its own HTTP framing says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Complete,
    CutShort,
}

impl Record {
    /// The value of a field, named in lower case.
    pub fn field(&self, name: &str) -> Option<Cow<'_, str>> {
        self.fields.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
    }

    /// The URI that the record is about, without the angle brackets of WARC 1.0. It need not be UTF-8.
    pub fn target(&self) -> Option<&[u8]> {
        let target = self.fields.get("warc-target-uri")?.as_bytes();
        Some(target.strip_prefix(b"<").and_then(|rest| rest.strip_suffix(b">")).unwrap_or(target))
    }

    /// The block as an HTTP response, if it is one.
    pub fn into_response(mut self) -> Option<(Response, Framing)> {
        let mut rest = self.block.as_slice();
        let (status, headers) = loop {
            let (status_line, headers, body) = split_head(rest.trim_ascii_start());
            let status = status(status_line)?;
            rest = body;
            if status >= 200 || !rest.starts_with(b"HTTP/") {
                break (status, headers);
            }
        };
        let truncated = !self.is_whole || self.fields.contains_key("warc-truncated");
        let mut response = Response { status, headers, body: Vec::new(), truncated };
        let coding = response.header(header::TRANSFER_ENCODING);
        let is_chunked = coding.is_some_and(|coding| coding.to_ascii_lowercase().contains("chunked"));
        // Some writers store the bare body under a header that still says `chunked`.
        if is_chunked && let Some((body, framing)) = dechunk(rest) {
            response.body = body;
            return Some((response, framing));
        }
        let length = response.header(header::CONTENT_LENGTH).and_then(|length| length.parse::<usize>().ok());
        let is_short = !is_chunked && length.is_some_and(|length| rest.len() < length);
        self.block.drain(..self.block.len() - rest.len());
        response.body = self.block;
        Some((response, if is_short { Framing::CutShort } else { Framing::Complete }))
    }
}

fn status(line: &[u8]) -> Option<u16> {
    let mut words = line.strip_prefix(b"HTTP/")?.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    http::StatusCode::from_bytes(words.nth(1)?).ok().map(u16::from)
}

/// Splits a message into its first line, its header fields and its body. Junk lines are passed over.
///
/// httparse would refuse the first line of a WARC header, and the `HTTP/2` that archived responses may name.
fn split_head(message: &[u8]) -> (&[u8], HeaderMap, &[u8]) {
    let mut lines = message.split_inclusive(|&byte| byte == b'\n').peekable();
    let first = lines.next().unwrap_or_default();
    let (mut fields, mut used) = (HeaderMap::new(), first.len());
    while let Some(line) = lines.next() {
        used += line.len();
        let mut field = Cow::Borrowed(line.trim_ascii());
        if field.is_empty() {
            break;
        }
        while let Some(folded) = lines.next_if(|line| matches!(line, [b' ' | b'\t', ..])) {
            used += folded.len();
            field.to_mut().extend(b" ".iter().chain(folded.trim_ascii()));
        }
        if let Some(colon) = memchr::memchr(b':', &field)
            && let Ok(name) = HeaderName::from_bytes(field[..colon].trim_ascii())
            && let Ok(value) = HeaderValue::from_bytes(field[colon + 1..].trim_ascii())
        {
            // Fields past the tens of thousands that a map can hold are dropped.
            let _ = fields.try_append(name, value);
        }
    }
    (first, fields, &message[used..])
}

/// The body without its chunk framing; `None` if it does not start with a chunk.
fn dechunk(mut rest: &[u8]) -> Option<(Vec<u8>, Framing)> {
    let mut body = Vec::with_capacity(rest.len());
    loop {
        let line = rest.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let digits = line.split(|&byte| byte == b';').next().unwrap_or_default().trim_ascii();
        match str::from_utf8(digits).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok()) {
            None => return (!body.is_empty()).then_some((body, Framing::CutShort)),
            Some(0) => return Some((body, Framing::Complete)),
            Some(size) => {
                let (chunk, after) = rest[line.len()..].split_at(size.min(rest.len() - line.len()));
                body.extend_from_slice(chunk);
                rest = after.trim_ascii_start();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::table::Timestamp;
    use crate::study::warc::write;

    fn warc(block: &str) -> String {
        format!(
            "WARC/1.0\r\nwarc-target-uri: <http://a.test/>\r\nContent-Length: {}\r\n\r\n{block}\r\n\r\n",
            block.len()
        )
    }

    fn response(block: &str) -> (Response, Framing) {
        let record = Reader::new(warc(block).as_bytes(), 100).next_record().unwrap().unwrap();
        assert_eq!(record.target().unwrap(), b"http://a.test/");
        record.into_response().unwrap()
    }

    #[test]
    fn bodies_lose_their_framing() {
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n";
        let cases = [
            (format!("{chunked}02;x=y\r\nx \r\n1\n\n\n0\r\nTrailer: 1\r\n\r\n"), "x \n", Framing::Complete),
            (format!("{chunked}<html>\n"), "<html>\n", Framing::Complete),
            (format!("{chunked}5\r\nxy"), "xy", Framing::CutShort),
            ("HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200\nContent-Length: 2\n\nxy".into(), "xy", Framing::Complete),
            ("HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nxy".into(), "xy", Framing::CutShort),
        ];
        for (block, body, framing) in cases {
            let (response, found) = response(&block);
            assert_eq!((response.status, response.body.as_slice(), found), (200, body.as_bytes(), framing), "{block}");
        }
    }

    #[test]
    fn folded_and_junk_header_lines() {
        let (response, _) = response("HTTP/1.1 303\r\njunk\r\nContent-Type : text/turtle;\r\n\tcharset=x\r\n\r\n");
        assert_eq!(response.content_type().unwrap(), "text/turtle; charset=x");
    }

    #[test]
    fn a_long_block_is_cut_and_the_next_record_still_read() {
        let file = warc(&format!("HTTP/1.1 200 OK\r\n\r\n{}", "x".repeat(2 << 20))) + &warc("HTTP/1.1 404 No\r\n\r\n");
        let mut reader = Reader::new(file.as_bytes(), 10);
        let mut next = || reader.next_record().unwrap().map(|record| record.into_response().unwrap().0);
        assert!(next().unwrap().truncated);
        assert_eq!(next().unwrap().status, 404);
        assert!(next().is_none());
    }

    #[test]
    fn every_cut_within_a_record_is_an_error() {
        let file = warc("HTTP/1.1 200 OK\r\n\r\nxy");
        for length in 1..file.trim_end().len() {
            let error = Reader::new(&file.as_bytes()[..length], 100).next_record().err().unwrap();
            assert!(error.to_string().contains("cut short"), "{length}: {error}");
        }
    }

    #[test]
    fn what_was_written_is_read_at_its_place() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = write::Writer::new(folder.path().into(), "test".into());
        let sent = Response { status: 200, body: b"body".to_vec(), ..Response::default() };
        let record = write::Record::response("http://a.test/", None, Timestamp(0), &sent);
        let place = writer.append(&record, Timestamp(0)).unwrap();
        writer.close().unwrap();
        let path = folder.path().join(&*place.file);
        assert_eq!(read_at(&path, place.offset).unwrap().body, sent.body);
        assert!(read_at(&path, place.offset + 1).is_err());
    }
}
