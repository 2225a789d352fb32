//! Hosts and their pay-level domains.

use std::borrow::Cow;
use std::net::IpAddr;

use crate::byte_class::ByteClass;

/// Splits an IRI in normal form into its host with port, and the rest from the path on.
#[inline]
pub(super) fn split(normal: &str) -> (&str, &str) {
    let start = if normal.as_bytes().get(4) == Some(&b's') { "https://".len() } else { "http://".len() };
    let mut start = start.min(normal.len());
    loop {
        let end = ByteClass::all_but_two(b'/', b'@').skip(normal.as_bytes(), start);
        if normal.as_bytes().get(end) != Some(&b'@') {
            return normal.get(start..).map_or(("", ""), |rest| rest.split_at(end - start));
        }
        start = end + 1;
    }
}

/// Splits `host:port`. The port may be empty.
#[inline]
pub(super) fn split_port(authority: &str) -> (&str, &str) {
    let name = authority.trim_end_matches(|c: char| c.is_ascii_digit());
    name.strip_suffix(':').map_or((authority, ""), |host| (host, &authority[name.len()..]))
}

/// The host of an IRI in normal form: lower-case ASCII with no port and no final dot.
#[inline]
pub fn host(normal: &str) -> &str {
    let authority = split(normal).0;
    if authority.as_bytes().last().is_some_and(u8::is_ascii_lowercase) {
        return authority;
    }
    split_port(authority).0.trim_end_matches('.')
}

/// An IRI in normal form, up to and with the first slash of its path.
#[inline]
pub(crate) fn root(normal: &str) -> &str {
    let rest = split(normal).1;
    &normal[..normal.len() - rest.len().saturating_sub(1)]
}

/// A host as the normal form writes it: lower-case, in Punycode, and with an address in its usual spelling.
pub(super) fn normalize_host(text: &str) -> Option<Cow<'_, str>> {
    let name = text.trim_end_matches('.');
    let last_label = name.rsplit('.').next()?;
    // Browsers read a name that ends in a number, such as `0x7f.1`, as an address.
    let plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_');
    if last_label.starts_with(|c: char| !c.is_ascii_digit()) && text.bytes().all(plain) {
        return Some(text.into());
    }
    let host = url::Host::parse(text).ok()?.to_string();
    let allowed = |byte: u8| plain(byte) || b"~!$&'()*+,;=[]:".contains(&byte);
    (host.bytes().all(allowed) && host.contains(|c| c != '.')).then(|| host.into())
}

/// The address that a host spells out, if it is not a name.
pub fn address(host: &str) -> Option<IpAddr> {
    if !host.ends_with(|c: char| c == ']' || c.is_ascii_digit()) {
        return None;
    }
    host.trim_matches(['[', ']']).parse().ok()
}

/// The list is compiled to a megabyte of code, of which each inlined call would make a copy.
#[inline(never)]
fn public_suffix(name: &str) -> Option<psl::Suffix<'_>> {
    psl::suffix(name.as_bytes())
}

/// Whether a name ends in a suffix that the Public Suffix List has.
pub(crate) fn has_listed_suffix(name: &str) -> bool {
    public_suffix(name).is_some_and(|suffix| suffix.is_known())
}

/// A host's registrable domain by the ICANN section of the Public Suffix List. An address or a bare suffix is its own.
pub fn pld(host: &str) -> &str {
    if address(host).is_some() {
        return host;
    }
    let mut name = host;
    let suffix = loop {
        let Some(suffix) = public_suffix(name) else { return host };
        let text = &host[host.len() - suffix.as_bytes().len()..];
        match (suffix.typ(), text.split_once('.')) {
            (Some(psl::Type::Private), Some((_, parent))) => name = parent,
            _ => break text,
        }
    };
    let before = &host[..(host.len() - suffix.len()).saturating_sub(1)];
    before.rfind('.').map_or(host, |dot| &host[dot + 1..])
}

/// A host's last label; none for an address.
pub fn tld(host: &str) -> Option<&str> {
    host.rsplit('.').next().filter(|_| address(host).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pay_level_domains_ignore_private_suffixes() {
        let cases = [
            ("data.ox.ac.uk", "ox.ac.uk"),
            ("a.b.github.io", "github.io"),
            ("x.eu-west-1.compute.amazonaws.com", "amazonaws.com"),
            ("co.uk", "co.uk"),
            ("a.b.c.ck", "b.c.ck"),
            ("a.www.ck", "www.ck"),
            ("a.b.unlisted", "b.unlisted"),
            ("localhost", "localhost"),
            ("192.0.2.1", "192.0.2.1"),
            ("[2001:db8::1]", "[2001:db8::1]"),
        ];
        for (host, expected) in cases {
            assert_eq!(pld(host), expected);
        }
    }
}
