//! The lines of crawlers' and proxies' logs. Each line tells its own format, so logs may be joined in one stream.

mod access;
mod crawl;
mod entry;
mod words;

use std::borrow::Cow;

pub use access::SQUID_USER;
pub use entry::{FailureCause, LogFormat, LoggedExchange, NotARequest};

/// Reads a line of any format; `None` if it fits none.
#[inline]
pub fn entry(line: &str) -> Option<LoggedExchange<'_>> {
    if line.trim_ascii_start().starts_with('{') {
        return crawl::json(line);
    }
    access::native(line).or_else(|| crawl::text(line)).or_else(|| access::common(line))
}

/// Reads `<from> <to> .` from a redirects file.
pub fn redirect(line: &str) -> Option<[Cow<'_, str>; 2]> {
    let (from, rest) = line.trim_ascii().strip_prefix('<')?.split_once('>')?;
    let (to, rest) = rest.trim_ascii_start().strip_prefix('<')?.split_once('>')?;
    (rest.trim_ascii() == ".").then_some([unescape(from)?, unescape(to)?])
}

/// LDSpider writes characters beyond ASCII as N-Triples escapes.
fn unescape(iri: &str) -> Option<Cow<'_, str>> {
    if !iri.contains('\\') {
        return Some(iri.into());
    }
    let statement = format!("<{iri}> <a:> <a:> .");
    match oxttl::NTriplesParser::new().lenient().for_slice(&statement).next()?.ok()?.subject {
        oxrdf::NamedOrBlankNode::NamedNode(node) => Some(node.into_string().into()),
        oxrdf::NamedOrBlankNode::BlankNode(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_may_hold_escapes() {
        let found = redirect("<http://a.test/Bj\\u00F6rk>\t<http://b.test/>.").unwrap();
        assert_eq!(found, ["http://a.test/Björk", "http://b.test/"]);
        assert_eq!(redirect("<http://a.test/> <http://p.test/> <http://b.test/> ."), None);
    }
}
