//! HTTP messages as archiving tools store them, which is more loosely than servers may send them.

use std::borrow::Cow;

use http::header::{self, HeaderMap, HeaderName, HeaderValue};

use crate::response::Response;

/// Whether a body is as long as its own HTTP framing says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// It is.
    Complete,
    /// It ends early.
    CutShort,
}

/// Reads a response; `None` if the bytes are none.
pub(super) fn response(mut message: Vec<u8>) -> Option<(Response, Framing)> {
    let mut rest = message.as_slice();
    let (status, headers) = loop {
        let (status_line, headers, body) = split_head(rest.trim_ascii_start());
        let status = status(status_line)?;
        rest = body;
        if status >= 200 || !rest.starts_with(b"HTTP/") {
            break (status, headers);
        }
    };
    let mut response = Response { status, headers, ..Response::default() };
    let coding = response.header(header::TRANSFER_ENCODING);
    let is_chunked = coding.is_some_and(|coding| coding.to_ascii_lowercase().contains("chunked"));
    // Some writers store the bare body under a header that still says `chunked`.
    if is_chunked && let Some((body, framing)) = dechunk(rest) {
        response.body = body;
        return Some((response, framing));
    }
    let length = response.header(header::CONTENT_LENGTH).and_then(|length| length.parse::<usize>().ok());
    let is_short = !is_chunked && length.is_some_and(|length| rest.len() < length);
    message.drain(..message.len() - rest.len());
    response.body = message;
    Some((response, if is_short { Framing::CutShort } else { Framing::Complete }))
}

/// Tools that record through a browser or an HTTP library may store the decoded body under the headers of the
/// encoded one. This renames those headers where that is so, and tells whether it is.
pub fn drop_outdated_coding(response: &mut Response) -> bool {
    let Some(coding) = response.header(header::CONTENT_ENCODING) else { return false };
    let body = response.body.as_slice();
    let is_text = || body.iter().take(1024).all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    let is_decoded = match coding.rsplit(',').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        _ if body.len() < 2 => false,
        "gzip" | "x-gzip" => !body.starts_with(b"\x1f\x8b"),
        "zstd" => !body.starts_with(b"\x28\xb5"),
        // These two have no signature.
        "br" | "deflate" => match response.decode(1024) {
            (start, Err(_)) => start.is_empty() || is_text(),
            (start, Ok(())) => start.is_empty() && is_text() && body.len() > 8,
        },
        _ => false,
    };
    if is_decoded {
        for (name, renamed) in [
            (header::CONTENT_ENCODING, "x-crawler-content-encoding"),
            (header::CONTENT_LENGTH, "x-crawler-content-length"),
        ] {
            if let Some(value) = response.headers.remove(name) {
                // The map is full only with tens of thousands of fields, and then this one is dropped.
                let _ = response.headers.try_insert(renamed, value);
            }
        }
    }
    is_decoded
}

fn status(line: &[u8]) -> Option<u16> {
    let mut words = line.strip_prefix(b"HTTP/")?.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    http::StatusCode::from_bytes(words.nth(1)?).ok().map(u16::from)
}

/// Splits a message into its first line, its header fields and its body. Junk lines are passed over.
///
/// httparse would refuse the first line of a WARC header, and the `HTTP/2` that archived responses may name.
pub(super) fn split_head(message: &[u8]) -> (&[u8], HeaderMap, &[u8]) {
    let mut lines = message.split_inclusive(|&byte| byte == b'\n').peekable();
    let first = lines.next().unwrap_or_default();
    let mut fields = HeaderMap::new();
    let mut used = first.len();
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
            let (response, found) = response(block.clone().into()).unwrap();
            assert_eq!((response.status, response.body.as_slice(), found), (200, body.as_bytes(), framing), "{block}");
        }
    }

    #[test]
    fn folded_and_junk_header_lines() {
        let message = "HTTP/1.1 303\r\njunk\r\nContent-Type : text/turtle;\r\n\tcharset=x\r\n\r\n";
        assert_eq!(response(message.into()).unwrap().0.content_type().unwrap(), "text/turtle; charset=x");
    }
}
