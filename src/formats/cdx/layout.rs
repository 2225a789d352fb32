//! Which field of a CDX line holds what: as a header says, as is usual, or as the values show.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::row::{CdxLine, Fields, is_given, json_object};
use crate::formats::moment::Moment;

/// The widest layout in use has 16 fields.
const MAX_FIELDS: usize = 24;
/// How many rows are looked at where there is no header.
const SAMPLE_ROWS: usize = 200;

const HOW_TO_NAME: &str = "add a first line that names the fields, such as 'timestamp original statuscode length'";

/// The positions of the fields that we read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CdxLayout {
    /// The number of fields. The usual layouts leave it open.
    width: Option<usize>,
    key: Option<usize>,
    time: usize,
    url: usize,
    media_type: Option<usize>,
    status: Option<usize>,
    digest: Option<usize>,
    method: Option<usize>,
    location: Option<usize>,
    /// wget percent-encodes the location once more.
    is_wgets: bool,
}

/// The order that the usual layouts of 7 to 14 fields share. In some, the seventh field is a size and no location.
impl Default for CdxLayout {
    fn default() -> Self {
        Self {
            width: None,
            key: Some(0),
            time: 1,
            url: 2,
            media_type: Some(3),
            status: Some(4),
            digest: Some(5),
            method: None,
            location: Some(6),
            is_wgets: false,
        }
    }
}

impl CdxLayout {
    /// The layout of the index that starts with `text`.
    pub fn of(text: &str) -> Result<Self> {
        let lines = text.split(['\r', '\n']).map(str::trim_ascii).filter(|line| !is_comment(line));
        let rows: Vec<Vec<_>> = lines.take(SAMPLE_ROWS).map(|line| line.split_ascii_whitespace().collect()).collect();
        Self::of_rows(&rows)
    }

    /// The layout of the index that starts with these rows.
    pub(super) fn of_rows(rows: &[Vec<&str>]) -> Result<Self> {
        if let Some(header) = rows.iter().take(16).find(|row| is_header(row)) {
            return Self::from_header(header);
        }
        let dated = rows.iter().filter(|row| row.iter().any(|field| is_time(field))).collect_vec();
        let is_usual = |row: &[&str]| match *row {
            [_, time, json, ..] if json.starts_with('{') => is_time(time),
            [key, time, url, media_type, status, digest, _, ..] => {
                let has_numbers = [key, media_type, digest].iter().any(|field| is_number(field));
                is_time(time) && url.contains([':', '.']) && is_status(status) && !has_numbers
            }
            _ => false,
        };
        if 2 * dated.iter().filter(|row| is_usual(row)).count() >= dated.len() {
            return Ok(Self::default());
        }
        Self::from_values(&dated)
    }

    /// Reads ` CDX N b a …`, or the names that CDX servers give their fields.
    fn from_header(header: &[&str]) -> Result<Self> {
        let has_letters = header[0] == "CDX";
        let names = &header[usize::from(has_letters)..];
        let find = |letter: &str, words: &[&str]| match has_letters {
            true => names.iter().rposition(|name| *name == letter),
            false => names.iter().position(|name| words.iter().any(|word| name.eq_ignore_ascii_case(word))),
        };
        let layout = Self {
            width: Some(names.len()),
            key: find("N", &["urlkey"]).or(find("A", &[])),
            time: find("b", &["timestamp"]).context("its header names no date field (b, or timestamp)")?,
            url: find("a", &["original", "url"]).context("its header names no original URL field (a, or original)")?,
            media_type: find("m", &["mimetype", "mime"]),
            status: find("s", &["statuscode", "status"]),
            digest: find("k", &["digest"]).or(find("c", &[])),
            method: find("", &["method"]),
            location: find("r", &["redirect"]),
            is_wgets: names.starts_with(&["a", "b", "a"]) && names.ends_with(&["u"]),
        };
        // Indexes are often concatenated, so the usual layouts may share a file.
        let usual = Self { width: layout.width, ..Self::default() };
        let is_usual = match names.len() {
            7 => layout == Self { location: None, ..usual },
            9..=11 => layout == usual,
            _ => false,
        };
        Ok(if is_usual { Self::default() } else { layout })
    }

    /// A CDX server that was asked for some fields (`fl=`) writes no header, so the values must tell them apart.
    fn from_values(rows: &[&Vec<&str>]) -> Result<Self> {
        let widths = rows.iter().map(|row| row.len()).counts();
        let width = widths.into_iter().max_by_key(|&(width, rows)| (rows, width)).map_or(0, |(width, _)| width);
        let rows = rows.iter().filter(|row| row.len() == width).collect_vec();
        // A field fits if nine in ten of its given values do.
        let fitting = |fits: fn(&str) -> bool| {
            let fits = |at: &usize| {
                let given = || rows.iter().map(|row| row[*at]).filter(|field| is_given(field));
                given().count() > 0 && 10 * given().filter(|field| fits(field)).count() >= 9 * given().count()
            };
            (0..width).filter(fits).collect_vec()
        };
        let statuses = fitting(|field| field == "-1" || is_known_status(field));
        ensure!(statuses.len() < 2, "several of its fields could be the status; {HOW_TO_NAME}");
        let urls = fitting(|field| field.starts_with("http://") || field.starts_with("https://"));
        let (url, locations): (Vec<usize>, Vec<usize>) =
            urls.into_iter().partition(|&at| rows.iter().all(|row| is_given(row[at])));
        let first = |fits: fn(&str) -> bool| fitting(fits).first().copied();
        Ok(Self {
            width: Some(width),
            key: first(|field| field.contains(")/")),
            time: first(is_time).with_context(|| format!("none of its fields holds dates; {HOW_TO_NAME}"))?,
            url: *url.first().context("none of its fields holds URLs; list the field 'original' too")?,
            media_type: first(|field| field == "unk" || (field.contains('/') && !field.contains([':', ')']))),
            status: statuses.first().copied(),
            digest: first(|field| field.len() >= 32 && !field.contains(['/', '.'])),
            method: None,
            location: locations.first().or(url.get(1)).copied(),
            is_wgets: false,
        })
    }

    /// Whether the date stands before the URL, as it does in an index and seldom in a list of URLs.
    pub(super) fn starts_with_date(&self) -> bool {
        self.time < self.url
    }

    /// Reads one line, with or without its ending.
    pub fn read<'a>(&self, line: &'a str) -> CdxLine<'a> {
        let line = line.trim_ascii();
        if is_comment(line) {
            return CdxLine::Other;
        } else if line.starts_with('{') {
            return json_object(line, None, None);
        }
        let mut fields = [""; MAX_FIELDS];
        let mut count = 0;
        let mut start = 0;
        for end in memchr::memchr2_iter(b' ', b'\t', line.as_bytes()).chain([line.len()]) {
            if count == 2 && line.as_bytes().get(start) == Some(&b'{') {
                return json_object(&line[start..], Some(fields[0]), Some(fields[1]));
            }
            if count == MAX_FIELDS {
                return CdxLine::Unreadable;
            }
            fields[count] = &line[start..end];
            count += usize::from(end > start);
            start = end + 1;
        }
        self.read_fields(&fields[..count])
    }

    /// Reads a row that is split already.
    pub(super) fn read_fields<'a>(&self, fields: &[&'a str]) -> CdxLine<'a> {
        let has_width = self.width.map_or((7..=14).contains(&fields.len()), |width| width == fields.len());
        let line = if has_width { self.capture(fields) } else { CdxLine::Unreadable };
        match (line, fields) {
            (CdxLine::Unreadable, []) => CdxLine::Other,
            (CdxLine::Unreadable, [key]) if is_resume_key(key) => CdxLine::ResumeKey(key),
            (CdxLine::Unreadable, _) if is_header(fields) => CdxLine::Header,
            (line, _) => line,
        }
    }

    fn capture<'a>(&self, fields: &[&'a str]) -> CdxLine<'a> {
        let field = |at: Option<usize>| at.map(|at| fields[at]);
        let is_location =
            |text: &&str| self.width.is_some() || text.starts_with("http") || (fields.len() >= 9 && !is_number(text));
        Fields {
            key: field(self.key).unwrap_or_default(),
            time: fields[self.time],
            url: fields[self.url].into(),
            media_type: field(self.media_type),
            status: field(self.status),
            digest: field(self.digest),
            method: field(self.method),
            location: field(self.location).filter(is_location).map(|text| {
                if self.is_wgets { percent_encoding::percent_decode_str(text).decode_utf8_lossy() } else { text.into() }
            }),
        }
        .into_line()
    }
}

fn is_comment(line: &str) -> bool {
    matches!(line.as_bytes(), [] | [b'!' | b'#' | b'@', ..])
}

fn is_header(row: &[&str]) -> bool {
    let is_name = |field: &&str| field.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._-".contains(&byte));
    let names = |name: &str| row.iter().any(|field| field.eq_ignore_ascii_case(name));
    row.first() == Some(&"CDX") || (row.iter().all(is_name) && (names("timestamp") || names("urlkey")))
}

fn is_time(field: &str) -> bool {
    Moment::from_stamp(field).is_some()
}

fn is_number(field: &str) -> bool {
    field.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_status(field: &str) -> bool {
    matches!(field, "0" | "-1") || !is_given(field) || (field.len() == 3 && is_number(field))
}

fn is_known_status(field: &str) -> bool {
    field.parse::<http::StatusCode>().is_ok_and(|status| status.canonical_reason().is_some())
}

/// Servers write the key either percent-encoded or in URL-safe base64.
fn is_resume_key(word: &str) -> bool {
    word.len() >= 16 && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%+-_=.*~".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::capture::Capture;

    fn capture(text: &str) -> Capture<'_> {
        match CdxLayout::of(text).unwrap().read(text.lines().last().unwrap()) {
            CdxLine::Capture(capture) => capture,
            other => panic!("{text}: {other:?}"),
        }
    }

    #[test]
    fn every_syntax_gives_the_same_capture() {
        let expected = capture("test,a)/ 20140126200624 http://a.test/ text/html 302 ABC /b - 1 2 f");
        assert_eq!(expected.target().unwrap(), "http://a.test/b");
        for text in [
            "a.test/ 20140126200624 http://a.test/ text/html 302 ABC /b 2 f\r\n",
            "test,a)/\t20140126200624123  http://a.test/ text/html 302 sha1:ABC /b - 2 f",
            " CDX a b a m s k r M V g u\nhttp://a.test/ 20140126200624 http://a.test/ - 302 ABC /b - 2 f u",
            " CDX b r a k s\n20140126200624 /b http://a.test/ ABC 302",
            "length redirect statuscode digest original timestamp\n404 /b 302 ABC http://a.test/ 20140126200624",
            r#"test,a)/ 20140126200624 {"url": "http:\/\/a.test/", "status": 302, "digest": "sha1:ABC", "redirect": "/b"}"#,
            r#"{"timestamp": "20140126200624", "url": "http://a.test/", "status": "302", "digest": "ABC", "redirect": "/b"}"#,
        ] {
            assert_eq!(capture(text), expected, "{text}");
        }
        for extra in ["", " 3", " 3 20140127000000"] {
            let text = format!("test,a)/ 20140126200624 http://a.test/ text/html 302 ABC 415{extra}");
            assert_eq!(capture(&text), Capture { location: None, ..expected.clone() }, "{text}");
        }
    }

    #[test]
    fn lines_that_are_no_captures_are_told_apart() {
        let key = "test%2Ca%29%2F+2001041400593%3A";
        for (line, expected) in [
            (key, CdxLine::ResumeKey(key)),
            ("   ", CdxLine::Other),
            ("!meta 0 {}", CdxLine::Other),
            ("test,a)/?__wb_method=post 20140126200624 http://a.test/ - 200 D 1", CdxLine::Other),
            ("test,a)/ 20140126200624 http://a.test/ warc/request - D 1", CdxLine::Other),
            ("test,a)/ 20141326200624 http://a.test/ text/html 200 D 1", CdxLine::Unreadable),
            ("test,a)/ 20140126200624 http://a.test/a b c text/html 200 D 1", CdxLine::Unreadable),
            ("test,a)/ 20140126200624 http://a.test/ text/html 20", CdxLine::Unreadable),
            ("<html>", CdxLine::Unreadable),
        ] {
            assert_eq!(CdxLayout::default().read(line), expected, "{line}");
        }
    }

    #[test]
    fn wgets_locations_are_decoded() {
        let layout = CdxLayout::of(" CDX a b a m s k r M V g u").unwrap();
        let line =
            "http://a.test/ 20200101000000 http://a.test/ text/html 301 X http%3A//b.test%3A81/%2541 - 0 c.gz <u>";
        assert!(format!("{:?}", layout.read(line)).contains("http://b.test:81/%41"));
    }
}
