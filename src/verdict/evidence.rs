//! All that one attempt at an IRI met.

use http::HeaderMap;

use super::content::BodyContent;
use super::marks::{MarkList, Marks};
use super::url_parts::UrlParts;
use crate::failure::Failure;

/// A redirect that was followed. A refresh counts as a 302.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Redirect<'a> {
    pub status: u16,
    /// In normal form, without its fragment.
    pub target: &'a str,
}

impl Redirect<'_> {
    pub(super) fn is_permanent(&self) -> bool {
        matches!(self.status, 301 | 308)
    }
}

/// How the RDF that an IRI led to names that IRI.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Naming {
    /// It does not, or there is no RDF.
    #[default]
    Absent,
    /// Plain RDF does not name it.
    AbsentFromPlainRdf,
    /// A page's embedded RDF names it. A page that is served for every name may do so too.
    InPage,
    /// Plain RDF names it.
    InPlainRdf,
}

/// What is known of one attempt. Links from a page to its RDF count only through `naming`.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// The IRI that was asked for, in normal form and without its fragment.
    pub seed: &'a str,
    pub redirects: &'a [Redirect<'a>],
    /// The final status, if the outcome is `answered`.
    pub status: Option<i32>,
    pub failure: Option<Failure>,
    /// The final response's headers, if they are known.
    pub headers: Option<&'a HeaderMap>,
    /// The final response's body, if it is known.
    pub content: Option<&'a BodyContent>,
    pub naming: Naming,
}

impl<'a> Evidence<'a> {
    /// The evidence of a log, which has neither headers nor bodies.
    pub fn without_body(
        seed: &'a str,
        redirects: &'a [Redirect<'a>],
        status: Option<i32>,
        failure: Option<Failure>,
    ) -> Self {
        Self { seed, redirects, status, failure, headers: None, content: None, naming: Naming::Absent }
    }

    pub(super) fn start(&self) -> UrlParts<'a> {
        UrlParts::new(self.seed)
    }

    pub(super) fn end(&self) -> UrlParts<'a> {
        UrlParts::new(self.redirects.last().map_or(self.seed, |redirect| redirect.target))
    }

    /// Whether it is redirected to one of the listed addresses, and did not begin at one.
    pub(super) fn is_sent_to(&self, marks: &Marks, addresses: MarkList) -> bool {
        self.is_sent_elsewhere()
            && marks.matches(addresses, self.end().address)
            && !marks.matches(addresses, self.start().address)
    }

    /// Whether the chain ends somewhere else than it began, scheme and `www.` aside.
    pub(super) fn is_sent_elsewhere(&self) -> bool {
        !self.redirects.is_empty()
            && self.start().address.trim_start_matches("www.") != self.end().address.trim_start_matches("www.")
    }
}
