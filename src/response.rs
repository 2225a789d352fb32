//! An HTTP response, whether it came from the network or from a WARC file.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use http::header::{self, AsHeaderName, HeaderMap};
use percent_encoding::{AsciiSet, percent_encode};
use url::{Position, Url};

use crate::failure::{Failure, FailureDetails, Phase};
use crate::iri::{Invalid, Iri};

/// A complete response. The body has lost its transfer coding, but keeps its content coding.
#[derive(Debug, Clone, Default)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Only the start of the body was kept.
    pub truncated: bool,
}

/// One link of a Link header, or of a document in link format (RFC 8288, RFC 6690).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WebLink<'a> {
    pub target: &'a str,
    parameters: Vec<(&'a str, &'a str)>,
}

impl Response {
    /// The first value of a header, as text.
    pub fn header(&self, name: impl AsHeaderName) -> Option<Cow<'_, str>> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes().trim_ascii()))
    }

    /// About how much memory it takes.
    pub(crate) fn bytes_in_memory(&self) -> usize {
        let header_bytes =
            |(name, value): (&http::HeaderName, &http::HeaderValue)| 100 + name.as_str().len() + value.len();
        self.body.len() + self.headers.iter().map(header_bytes).sum::<usize>()
    }

    /// The Content-Type header, with its parameters.
    pub fn content_type(&self) -> Option<Cow<'_, str>> {
        self.header(header::CONTENT_TYPE)
    }

    /// The media type, lower-case and without parameters.
    pub fn media_type(&self) -> Option<String> {
        media_type(&self.content_type()?).map(Cow::into_owned)
    }

    /// Whether the status is one that sends a client on to the Location.
    pub fn is_redirect(&self) -> bool {
        may_redirect(self.status) && (self.status != 300 || self.location().is_some())
    }

    /// The Location header, which need not be UTF-8.
    pub fn location(&self) -> Option<&[u8]> {
        Some(self.headers.get(header::LOCATION)?.as_bytes().trim_ascii()).filter(|location| !location.is_empty())
    }

    /// Whether the Vary header tells caches that the response depends on the Accept header.
    pub fn varies_by_accept(&self) -> bool {
        let values = self.headers.get_all(header::VARY).iter();
        let mut names = values.flat_map(|value| value.as_bytes().split(|&byte| byte == b',')).map(<[u8]>::trim_ascii);
        names.any(|name| name == b"*" || name.eq_ignore_ascii_case(b"accept"))
    }

    /// The links of all Link headers.
    pub fn links(&self) -> impl Iterator<Item = WebLink<'_>> {
        self.headers
            .get_all(header::LINK)
            .iter()
            .filter_map(|value| str::from_utf8(value.as_bytes()).ok())
            .flat_map(links)
    }

    /// The target of the first `rel="alternate"` link whose media type is wanted.
    pub fn alternate(&self, wanted: impl Fn(&str) -> bool) -> Option<&str> {
        let fits = |link: &WebLink| {
            link.has_rel("alternate")
                && link.get("type").and_then(media_type).is_some_and(|media_type| wanted(&media_type))
        };
        self.links().find(fits).map(|link| link.target)
    }

    /// The body without its content coding. It fails as `too_large` on reaching `limit` bytes.
    pub fn decoded(&self, limit: u64) -> Result<Cow<'_, [u8]>, FailureDetails> {
        let (body, whole) = self.decode(limit);
        match whole {
            _ if self.truncated || body.len() as u64 >= limit => {
                Err(Failure::TooLarge.at(Phase::Decode, format!("the body reaches {limit} bytes")))
            }
            Ok(()) => Ok(body),
            Err(error) => Err(Failure::BadEncoding.at(Phase::Decode, error)),
        }
    }

    /// As much of the body as can be decoded, up to about `limit` bytes, and why it ended early if it did.
    pub fn decode(&self, limit: u64) -> (Cow<'_, [u8]>, io::Result<()>) {
        let codings = self
            .headers
            .get_all(header::CONTENT_ENCODING)
            .iter()
            .flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
        let mut body = Cow::Borrowed(self.body.as_slice());
        for coding in codings.rev().take(MAX_CODINGS).filter(|_| !self.body.is_empty()) {
            let mut plain = Vec::new();
            let result = match coding.trim_ascii().to_ascii_lowercase().as_slice() {
                b"gzip" | b"x-gzip" => gunzip(&body, limit, &mut plain),
                // Servers send both the zlib format, as specified, and bare deflate.
                b"deflate" if has_zlib_header(&body) => read(ZlibDecoder::new(&*body), limit, &mut plain),
                b"deflate" => read(DeflateDecoder::new(&*body), limit, &mut plain),
                b"br" => read(brotli_decompressor::Decompressor::new(&*body, 4096), limit, &mut plain),
                b"zstd" => zstd::Decoder::with_buffer(&*body).and_then(|decoder| read(decoder, limit, &mut plain)),
                // Browsers pass over what is no coding, such as `none` or `utf-8`.
                _ => continue,
            };
            if result.is_err() || plain.len() as u64 >= limit {
                return (plain.into(), result);
            }
            body = plain.into();
        }
        (body, Ok(()))
    }

    /// The status line and headers as they go before this body, which has no transfer coding.
    pub fn head(&self) -> Vec<u8> {
        let reason = http::StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let mut head = format!("HTTP/1.1 {} {}\r\n", self.status, reason.unwrap_or("Unknown")).into_bytes();
        let chunked = self.headers.contains_key(header::TRANSFER_ENCODING);
        for (name, value) in &self.headers {
            let outdated =
                name == header::TRANSFER_ENCODING || (name == header::CONTENT_LENGTH && (chunked || self.truncated));
            let prefix: &[u8] = if outdated { b"x-crawler-" } else { b"" };
            for piece in [prefix, name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"] {
                head.extend_from_slice(piece);
            }
        }
        head.extend_from_slice(b"\r\n");
        head
    }
}

/// Whether a status sends a client elsewhere, given a target.
pub fn may_redirect(status: u16) -> bool {
    matches!(status, 300..=303 | 307 | 308)
}

/// Resolves a Location as browsers do, by the WHATWG URL standard. `target` is the path and query that `base` was
/// asked with. Returns the normal form, and the path and query to send, which keep the server's spelling.
pub fn resolve_location(base: &Iri, target: &str, location: &[u8]) -> Result<(Iri, String), Invalid> {
    let Ok(spelt_base) = Url::parse(&format!("{}://{}{target}", base.scheme(), base.authority())) else {
        // The standard refuses a few host names that can be fetched all the same.
        let iri = base.join(location)?;
        let target = iri.target().to_owned();
        return Ok((iri, target));
    };
    let reference = Cow::from(percent_encode(location, &AsciiSet::EMPTY));
    let url = spelt_base.join(&reference).map_err(|error| match error {
        url::ParseError::EmptyHost => Invalid::NoHost,
        url::ParseError::InvalidPort => Invalid::Port,
        _ => Invalid::Host,
    })?;
    Ok((Iri::parse(url.as_str())?, url[Position::BeforePath..Position::AfterQuery].into()))
}

const MAX_CODINGS: usize = 4;
const GZIP_TRAILER_BYTES: usize = 8;

fn read(decoder: impl Read, limit: u64, plain: &mut Vec<u8>) -> io::Result<()> {
    decoder.take(limit - plain.len() as u64).read_to_end(plain).map(drop)
}

/// Reads every member. As browsers do, it passes over a missing or wrong checksum, and bytes after the last member.
fn gunzip(mut coded: &[u8], limit: u64, plain: &mut Vec<u8>) -> io::Result<()> {
    loop {
        // Making the decoder reads the member's header, and nothing more.
        if GzDecoder::new(&mut coded).header().is_none() {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "invalid gzip header"));
        }
        read(DeflateDecoder::new(&mut coded), limit, plain)?;
        coded = coded.get(GZIP_TRAILER_BYTES..).unwrap_or_default();
        if plain.len() as u64 >= limit || !coded.starts_with(b"\x1f\x8b") {
            return Ok(());
        }
    }
}

fn has_zlib_header(body: &[u8]) -> bool {
    matches!(body, &[method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

/// The media type of a Content-Type value, lower-case and without parameters.
pub fn media_type(content_type: &str) -> Option<Cow<'_, str>> {
    let essence = content_type[..content_type.bytes().take_while(|byte| !matches!(byte, b';' | b',')).count()].trim();
    let essence = &essence[..essence.floor_char_boundary(255)];
    match essence {
        "" => None,
        _ if essence.bytes().any(|byte| byte.is_ascii_uppercase()) => Some(essence.to_ascii_lowercase().into()),
        _ => Some(essence.into()),
    }
}

impl<'a> WebLink<'a> {
    /// A parameter's value.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.parameters.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }

    /// Whether `rel` lists this relation.
    pub fn has_rel(&self, relation: &str) -> bool {
        self.get("rel").is_some_and(|rel| rel.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(relation)))
    }
}

/// Reads a list of links. Commas may stand inside targets and quoted values.
pub fn links(mut text: &str) -> impl Iterator<Item = WebLink<'_>> {
    std::iter::from_fn(move || {
        let (target, mut rest) = text.split_once('<')?.1.split_once('>')?;
        let mut parameters = Vec::new();
        while let Some(parameter) = rest.trim_start().strip_prefix(';') {
            let (name, after) = parameter.split_at(parameter.find(['=', ';', ',']).unwrap_or(parameter.len()));
            let after = after.strip_prefix('=').unwrap_or(after).trim_start();
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(quoted) => split_at_closing_quote(quoted),
                None => after.split_at(after.find([';', ',']).unwrap_or(after.len())),
            };
            parameters.push((name.trim(), value.trim()));
        }
        text = rest;
        Some(WebLink { target: target.trim(), parameters })
    })
}

fn split_at_closing_quote(text: &str) -> (&str, &str) {
    let mut escaped = false;
    let closes = |c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    };
    text.split_once(closes).unwrap_or((text, ""))
}

/// An HTTP date, whose day of the week may be wrong.
pub fn http_date(text: &str) -> Option<std::time::SystemTime> {
    let without_weekday = || chrono::DateTime::parse_from_rfc2822(text.rsplit(',').next()?.trim()).ok().map(Into::into);
    httpdate::parse_http_date(text).ok().or_else(without_weekday)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::{DeflateEncoder, GzEncoder};

    use super::*;

    fn coded(coding: &'static str, body: Vec<u8>) -> Response {
        let headers = HeaderMap::from_iter([(header::CONTENT_ENCODING, coding.parse().unwrap())]);
        Response { status: 200, headers, body, truncated: false }
    }

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn codings_that_browsers_accept() {
        let mut bare = DeflateEncoder::new(Vec::new(), Compression::fast());
        bare.write_all(b"ab").unwrap();
        let forms = [
            coded("GZIP", [gzip(b"a"), gzip(b"b"), b"\n\n".to_vec()].concat()),
            coded("gzip", gzip(b"ab").split_last_chunk::<8>().unwrap().0.to_vec()),
            coded("gzip", [gzip(b"ab").split_last_chunk::<8>().unwrap().0, &[0; 8]].concat()),
            coded("gzip, gzip", gzip(&gzip(b"ab"))),
            coded("deflate", bare.finish().unwrap()),
            coded("zstd", zstd::encode_all(&b"ab"[..], 1).unwrap()),
            coded("utf-8", b"ab".to_vec()),
        ];
        for response in forms {
            assert_eq!(*response.decoded(100).unwrap(), *b"ab");
        }
    }

    #[test]
    fn bombs_and_false_codings_are_named() {
        assert_eq!(coded("gzip", gzip(&[0; 1000])).decoded(1000).unwrap_err().failure, Failure::TooLarge);
        assert_eq!(coded("gzip", gzip(&[0; 999])).decoded(1000).unwrap().len(), 999);
        assert!(coded("gzip", gzip(b"a stream that is cut short")[..20].to_vec()).decoded(1000).is_err());
        assert_eq!(
            coded("gzip", b"plain text, in truth".to_vec()).decoded(1000).unwrap_err().failure,
            Failure::BadEncoding
        );
    }

    #[test]
    fn a_location_is_resolved_as_browsers_do_and_keeps_its_spelling() {
        let base = Iri::parse("http://a.test/~b/c").unwrap();
        let cases: [(&[u8], &str, &str); 6] = [
            (b"d", "http://a.test/~b/d", "/%7eb/d"),
            (b"/caf\xe9 x#top", "http://a.test/caf%E9%20x#top", "/caf%E9%20x"),
            (b"/f?s=a%7Eb&l=[1]", "http://a.test/f?s=a~b&l=%5B1%5D", "/f?s=a%7Eb&l=[1]"),
            (b"\\ok", "http://a.test/ok", "/ok"),
            (b"http:/ok", "http://a.test/ok", "/ok"),
            ("https:Bücher.test".as_bytes(), "https://xn--bcher-kva.test/", "/"),
        ];
        for (location, normal, sent) in cases {
            let (iri, target) = resolve_location(&base, "/%7eb/c", location).unwrap();
            assert_eq!((iri.as_str(), target.as_str()), (normal, sent));
        }
        assert!(resolve_location(&base, "/", b"mailto:a@b.test").is_err());
    }

    #[test]
    fn links_hold_commas_and_quotes() {
        let found: Vec<_> = links(r#"<a,b>; title="x, \"<y>\""; REL="first Alternate", <c>;rel=next;hidden"#).collect();
        assert_eq!(found.iter().map(|link| link.target).collect::<Vec<_>>(), ["a,b", "c"]);
        assert!(found[0].has_rel("alternate") && found[1].has_rel("next"));
    }
}
