//! The normal form of http(s) IRIs, the key by which IRIs compare, and their hosts.
//!
//! The normal form is RFC 3987 §5.3.2 and §5.3.3 with percent-encoding aligned by mapping to a URI.
//! It is ASCII, and is exactly what a server is sent.
//!
//! ```
//! use ldhealth::iri::Iri;
//!
//! let iri = Iri::parse("HTTP://Example.org:80/a/../Björk#me")?;
//! assert_eq!(iri.as_str(), "http://example.org/Bj%C3%B6rk#me");
//! assert_eq!(iri.host(), "example.org");
//! # Ok::<(), ldhealth::iri::Invalid>(())
//! ```

mod host;
mod normal;

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::byte_class::ByteClass;
pub use host::{address, host, pld, tld};
pub(crate) use host::{has_listed_suffix, root};
pub use normal::{Invalid, MAX_BYTES, key, normalize, normalize_escapes, normalize_into};
pub(crate) use normal::{NormalIri, normalize_listed};

/// An http or https IRI in normal form.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Iri(String);

impl Iri {
    /// Normalises an IRI. Its fragment is kept.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        normalize(text).map(|normal| Self(normal.into_owned()))
    }

    /// Resolves a reference, such as a Location header, which may hold spaces and any bytes.
    pub fn join(&self, reference: impl AsRef<[u8]>) -> Result<Self, Invalid> {
        const SPACE: &AsciiSet = &CONTROLS.add(b' ');
        let reference = Cow::from(percent_encode(reference.as_ref().trim_ascii(), SPACE));
        Self::parse(oxiri::Iri::parse_unchecked(self.as_str()).resolve_unchecked(&reference).as_str())
    }

    /// The normal form.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same IRI with no fragment.
    pub fn without_fragment(mut self) -> Self {
        self.0.truncate(without_fragment(&self.0).len());
        self
    }

    /// The same IRI under the other of http and https.
    pub fn twin(&self) -> Self {
        let scheme = if self.is_https() { "http" } else { "https" };
        let twin = format!("{scheme}{}", &self.0[self.scheme().len()..]);
        // A port that was explicit may be the other scheme's default.
        Self::parse(&twin).unwrap_or(Self(twin))
    }

    /// `http` or `https`.
    pub fn scheme(&self) -> &'static str {
        if self.is_https() { "https" } else { "http" }
    }

    /// Whether the scheme is https.
    pub fn is_https(&self) -> bool {
        self.0.starts_with("https")
    }

    /// The host: lower-case ASCII with no port and no final dot.
    pub fn host(&self) -> &str {
        host(&self.0)
    }

    /// Host and port as the Host header gives them.
    pub fn authority(&self) -> &str {
        host::split(&self.0).0
    }

    /// The port, or the scheme's default.
    pub fn port(&self) -> u16 {
        let explicit = host::split_port(self.authority()).1.parse();
        explicit.unwrap_or(if self.is_https() { 443 } else { 80 })
    }

    /// Path and query, as a request line gives them.
    pub fn target(&self) -> &str {
        without_fragment(host::split(&self.0).1)
    }

    /// The robots.txt of this IRI's origin.
    pub(crate) fn robots_txt(&self) -> Result<Self, Invalid> {
        Self::parse(&format!("{}://{}/robots.txt", self.scheme(), self.authority()))
    }

    /// Whether this is a site's root: the path `/` with no query.
    pub fn is_root(&self) -> bool {
        self.target() == "/"
    }
}

impl fmt::Display for Iri {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<Iri> for String {
    fn from(iri: Iri) -> Self {
        iri.0
    }
}

impl std::str::FromStr for Iri {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::parse(text)
    }
}

/// Any IRI up to its `#`.
#[inline]
pub fn without_fragment(iri: &str) -> &str {
    &iri[..ByteClass::all_but(b'#').skip(iri.as_bytes(), 0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_whatever_bytes_they_hold() {
        let base = Iri::parse("http://a.test/b/c?q").unwrap();
        let cases: [(&[u8], &str); 7] = [
            (b"d", "http://a.test/b/d"),
            (b"../../x y", "http://a.test/x%20y"),
            (b"/caf\xe9", "http://a.test/caf%E9"),
            (b"?a[]=1", "http://a.test/b/c?a%5B%5D=1"),
            ("//Bücher.test".as_bytes(), "http://xn--bcher-kva.test/"),
            (b"HTTPS://b.test:443/#t", "https://b.test/#t"),
            (b"100%", "http://a.test/b/100%25"),
        ];
        for (reference, expected) in cases {
            assert_eq!(base.join(reference).unwrap().as_str(), expected);
        }
        for reference in ["file:///x", "http://[oops/", "http://", "javascript:go()"] {
            assert!(base.join(reference).is_err(), "{reference}");
        }
    }

    #[test]
    fn parts() {
        let iri = Iri::parse("https://u:p@[::1]:8443/a?b#c").unwrap();
        assert_eq!((iri.host(), iri.authority(), iri.port(), iri.target()), ("[::1]", "[::1]:8443", 8443, "/a?b"));
        assert_eq!(Iri::parse("http://a.test:443").unwrap().twin().as_str(), "https://a.test/");
    }
}
