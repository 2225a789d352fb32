//! RFC 3987 normalisation. Most IRIs are normal already, and cost one pass and no allocation.

use std::borrow::Cow;

use percent_encoding::percent_encode_byte;
use unicode_normalization::UnicodeNormalization;

use super::host::{host, normalize_host, split_port};
use crate::byte_class::ByteClass;

/// The longest normal form. Servers refuse far shorter request lines.
pub const MAX_BYTES: usize = 65_000;

/// Why a text is not an IRI that can be fetched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Invalid {
    #[error("not an http or https IRI")]
    Scheme,
    #[error("no host")]
    NoHost,
    #[error("an invalid host")]
    Host,
    #[error("an invalid port")]
    Port,
    #[error("longer than {MAX_BYTES} bytes")]
    TooLong,
}

const UNRESERVED: ByteClass<6> = ByteClass([*b"-.", *b"09", *b"AZ", *b"__", *b"az", *b"~~"]);
/// May stand unescaped in a path, query or fragment.
const ALLOWED: ByteClass<8> = ByteClass([*b"!!", *b"$$", *b"&;", *b"==", *b"?Z", *b"__", *b"az", *b"~~"]);
/// As [`ALLOWED`], without the dot, which may start a dot segment.
const PLAIN_PATH_BYTE: ByteClass<9> =
    ByteClass([*b"!!", *b"$$", *b"&-", *b"/;", *b"==", *b"?Z", *b"__", *b"az", *b"~~"]);
/// May stand in a host that needs no closer look.
const NAME: ByteClass<4> = ByteClass([*b"-.", *b"09", *b"__", *b"az"]);

/// The byte that `%XX` at the start of `bytes` stands for.
#[inline]
fn escaped(bytes: &[u8]) -> Option<u8> {
    let &[b'%', high, low, ..] = bytes else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

/// The host of `text`, if a quick test shows that it is in normal form. A few normal forms fail it, and are rewritten.
#[inline]
fn host_if_plainly_normal(text: &str) -> Option<&str> {
    let bytes = text.as_bytes();
    let host_start = "http://".len() + usize::from(*bytes.get(4)? == b's');
    if !bytes.starts_with(b"http") || bytes.get(host_start - 3..host_start)? != b"://" || bytes.len() > MAX_BYTES {
        return None;
    }
    let mut at = NAME.skip(bytes, host_start);
    let host = text.get(host_start..at)?;
    let last_label = host.as_bytes().rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    if bytes.get(at) != Some(&b'/') || !last_label.first().is_some_and(u8::is_ascii_lowercase) {
        return None;
    }
    let mut in_fragment = false;
    loop {
        at = PLAIN_PATH_BYTE.skip(bytes, at);
        match bytes.get(at) {
            None => return Some(host),
            Some(b'.') if bytes[at - 1] != b'/' => at += 1,
            Some(b'#') if !std::mem::replace(&mut in_fragment, true) => at += 1,
            _ if starts_with_normal_escape(&bytes[at..]) => at += 3,
            _ => return None,
        }
    }
}

/// Whether `bytes` start with an escape in upper case, of a byte that needs one.
#[inline]
fn starts_with_normal_escape(bytes: &[u8]) -> bool {
    escaped(bytes).is_some_and(|byte| !UNRESERVED.contains(byte)) && !bytes[1..3].iter().any(u8::is_ascii_lowercase)
}

/// The normal form of an http(s) IRI, fragment included. Characters that an IRI forbids are percent-encoded.
#[inline]
pub fn normalize(text: &str) -> Result<Cow<'_, str>, Invalid> {
    if host_if_plainly_normal(text).is_some() {
        return Ok(text.into());
    }
    let mut normal = String::new();
    rewrite(text, &mut normal)?;
    Ok(normal.into())
}

/// As [`normalize`], with a buffer to reuse from call to call.
#[inline]
pub fn normalize_into<'a>(text: &'a str, buffer: &'a mut String) -> Result<&'a str, Invalid> {
    normalize_with_host(text, buffer).map(|normal| normal.text)
}

/// A normal form, and its host.
pub(crate) struct NormalIri<'a> {
    pub(crate) text: &'a str,
    pub(crate) host: &'a str,
}

/// As [`normalize_into`], and also gives the host, which the quick test has found anyway.
#[inline]
fn normalize_with_host<'a>(text: &'a str, buffer: &'a mut String) -> Result<NormalIri<'a>, Invalid> {
    if let Some(host) = host_if_plainly_normal(text) {
        return Ok(NormalIri { text, host });
    }
    buffer.clear();
    rewrite(text, buffer)?;
    Ok(NormalIri { text: buffer, host: host(buffer) })
}

/// As [`normalize_with_host`], for an IRI from a list. Punctuation in its host comes from the text around it,
/// as in `http://a.test,2019`, so such a host is invalid.
#[inline]
pub(crate) fn normalize_listed<'a>(text: &'a str, buffer: &'a mut String) -> Result<NormalIri<'a>, Invalid> {
    let normal = normalize_with_host(text, buffer)?;
    let was_rewritten = !std::ptr::eq(normal.text, text);
    if was_rewritten && normal.host.contains([',', ';', '(', ')', '\'']) { Err(Invalid::Host) } else { Ok(normal) }
}

fn rewrite(text: &str, out: &mut String) -> Result<(), Invalid> {
    let (scheme, rest) = text.split_once(':').ok_or(Invalid::Scheme)?;
    let known = [("http://", 80), ("https://", 443)]
        .into_iter()
        .find(|(known, _)| scheme.eq_ignore_ascii_case(&known[..known.len() - 3]));
    let (scheme, default_port) = known.ok_or(Invalid::Scheme)?;
    let rest = rest.strip_prefix("//").ok_or(Invalid::NoHost)?;
    let (rest, fragment) = split_off(rest, '#');
    let (rest, query) = split_off(rest, '?');
    let (authority, path) = split_off(rest, '/');
    let (user, authority) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (host, port) = split_port(authority);
    if host.is_empty() {
        return Err(Invalid::NoHost);
    }

    out.reserve(text.len() + 8);
    out.push_str(scheme);
    if !user.is_empty() {
        push_escaped(&user.replace('@', "%40"), out);
        out.push('@');
    }
    out.push_str(&normalize_host(host).ok_or(Invalid::Host)?);
    if !port.is_empty() {
        let port: u16 = port.parse().map_err(|_| Invalid::Port)?;
        if port != default_port {
            out.push(':');
            out.push_str(itoa::Buffer::new().format(port));
        }
    }
    push_path(path.unwrap_or_default(), out);
    for (mark, part) in [('?', query), ('#', fragment)] {
        if let Some(part) = part {
            out.push(mark);
            push_escaped(part, out);
        }
    }
    if out.len() > MAX_BYTES { Err(Invalid::TooLong) } else { Ok(()) }
}

fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Appends a path, given without its first slash, and removes its dot segments (RFC 3986 §5.2.4).
fn push_path(path: &str, out: &mut String) {
    let root = out.len();
    let mut ended_in_dots = false;
    for segment in path.split('/') {
        let start = out.len();
        out.push('/');
        push_escaped(segment, out);
        let keep = match &out[start..] {
            "/." => Some(start),
            "/.." => Some(root + out[root..start].rfind('/').unwrap_or(0)),
            _ => None,
        };
        ended_in_dots = keep.is_some();
        out.truncate(keep.unwrap_or(out.len()));
    }
    if ended_in_dots {
        out.push('/');
    }
}

/// Part of a path or query, percent-encoded as the normal form has it.
pub fn normalize_escapes(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    push_escaped(text, &mut normal);
    normal
}

fn push_escaped(text: &str, out: &mut String) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let end = ALLOWED.skip(bytes, at);
        if end > at {
            out.push_str(&text[at..end]);
            at = end;
            continue;
        }
        let (byte, width) = escaped(&bytes[at..]).map_or((bytes[at], 1), |byte| (byte, 3));
        if UNRESERVED.contains(byte) {
            out.push(byte.into())
        } else {
            out.push_str(percent_encode_byte(byte))
        }
        at += width;
    }
}

/// The text by which an IRI compares: its normal form in Unicode NFC, fragment included.
/// What is not a fetchable http(s) IRI compares as it is written.
#[inline]
pub fn key(iri: &str) -> Cow<'_, str> {
    let Ok(normal) = normalize(iri) else { return iri.into() };
    // NFC changes nothing below U+0300, whose UTF-8 starts with CC.
    let bytes = normal.as_bytes();
    let escapes = &bytes[ByteClass::all_but(b'%').skip(bytes, 0)..];
    if (0..escapes.len()).all(|at| escaped(&escapes[at..]) < Some(0xCC)) { normal } else { composed(&normal).into() }
}

fn composed(normal: &str) -> String {
    let mut bytes = Vec::with_capacity(normal.len());
    let mut rest = normal.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, width) = escaped(rest).filter(|byte| !byte.is_ascii()).map_or((first, 1), |byte| (byte, 3));
        bytes.push(byte);
        rest = &rest[width..];
    }
    let mut key = String::with_capacity(normal.len());
    for chunk in bytes.utf8_chunks() {
        let text: String = chunk.valid().nfc().collect();
        for &byte in text.as_bytes().iter().chain(chunk.invalid()) {
            if byte.is_ascii() { key.push(byte.into()) } else { key.push_str(percent_encode_byte(byte)) }
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings() {
        let cases = [
            ("HTTP://A.test:80/x/../%7euser?b=1&a=%2f", "http://a.test/~user?b=1&a=%2F"),
            ("https://a.test:0443", "https://a.test/"),
            ("http://a.test:?q", "http://a.test/?q"),
            ("http://a.test/a/b/%2E%2e", "http://a.test/a/"),
            ("http://a.test/../a//./b/.hidden?x=/../y", "http://a.test/a//b/.hidden?x=/../y"),
            ("http://bücher.test/Björk", "http://xn--bcher-kva.test/Bj%C3%B6rk"),
            ("http://a.test/a b|50%#x#y", "http://a.test/a%20b%7C50%25#x%23y"),
            ("http://my_blog.test./", "http://my_blog.test./"),
            ("http://0x7f.1/", "http://127.0.0.1/"),
            ("http://Me@[0:0::1]:81/", "http://Me@[::1]:81/"),
        ];
        for (text, expected) in cases {
            assert_eq!(normalize(text).unwrap(), expected);
        }
    }

    #[test]
    fn refusals() {
        let cases = [
            ("mailto:x@a.test", Invalid::Scheme),
            ("http:foo", Invalid::NoHost),
            ("http:///a", Invalid::NoHost),
            ("http://a b.test/", Invalid::Host),
            ("http://./", Invalid::Host),
            ("http://a.test:99999/", Invalid::Port),
        ];
        for (text, expected) in cases {
            assert_eq!(normalize(text), Err(expected), "{text}");
        }
    }

    #[test]
    fn only_the_key_composes() {
        let decomposed = "http://a.test/Bjo\u{308}rk%2F%E9";
        assert_eq!(normalize(decomposed).unwrap(), "http://a.test/Bjo%CC%88rk%2F%E9");
        assert_eq!(key(decomposed), "http://a.test/Bj%C3%B6rk%2F%E9");
        assert_eq!(key("urn:x:Y"), "urn:x:Y");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_quick_test_agrees_and_normal_forms_are_stable(text in "https?://[a1.A_:@]{1,5}/[a./%2eEFf?#é @]{0,14}") {
            let mut rewritten = String::new();
            let rewritten = rewrite(&text, &mut rewritten).map(|()| rewritten);
            prop_assert_eq!(normalize(&text).map(Cow::into_owned), rewritten.clone());
            if let Ok(normal) = rewritten {
                prop_assert_eq!(normalize(&normal).unwrap(), normal.as_str());
                prop_assert_eq!(normalize_with_host(&text, &mut String::new()).unwrap().host.to_owned(), host(&normal));
                prop_assert!(oxiri::Iri::parse(normal.as_str()).is_ok());
            }
        }
    }
}
