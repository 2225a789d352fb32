//! How a server takes different Accept headers.

use itertools::Itertools;

use crate::rdf::{Document, Format};
use crate::response::may_redirect;
use crate::study::rows::Hop;
use crate::web::client::{Attempt, JournalStep};

/// A name, an Accept header, and the format that should come back.
pub(super) type AcceptCase = (&'static str, &'static str, Option<Format>);

pub(super) const BROWSER: AcceptCase =
    ("browser", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", None);

/// What `--matrix` asks for.
pub(super) const MATRIX: [AcceptCase; 7] = [
    ("N-Triples", "application/n-triples", Some(Format::NTriples)),
    ("N-Quads", "application/n-quads", Some(Format::NQuads)),
    ("Turtle", "text/turtle", Some(Format::Turtle)),
    ("TriG", "application/trig", Some(Format::TriG)),
    ("RDF/XML", "application/rdf+xml", Some(Format::RdfXml)),
    ("JSON-LD", "application/ld+json", Some(Format::JsonLd)),
    BROWSER,
];

/// The result for one Accept header of the matrix.
pub struct Variant {
    pub name: &'static str,
    pub accept: &'static str,
    pub(super) wanted: Option<Format>,
    pub attempt: Attempt,
}

/// How a server took one Accept header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Negotiation {
    #[strum(to_string = "ok")]
    AsAsked,
    #[strum(to_string = "another format")]
    AnotherFormat,
    #[strum(to_string = "not offered")]
    NotOffered,
    #[strum(to_string = "no page for people")]
    NoPage,
    #[strum(to_string = "BROKEN: {0}")]
    Broken(&'static str),
}

impl Negotiation {
    pub(super) fn fault(self) -> Option<&'static str> {
        if let Self::Broken(fault) = self { Some(fault) } else { None }
    }
}

impl Variant {
    /// How the server took this Accept header.
    pub fn negotiation(&self) -> Negotiation {
        use Negotiation::*;
        let ending = &self.attempt.ending;
        let gives_page = served_types(&self.attempt).any(|media_type| media_type.contains("html"));
        match ending.status {
            Some(200) => {}
            Some(406) => return NotOffered,
            _ => return Broken("no document"),
        }
        match (self.wanted, ending.document().filter(|document| document.triples > 0)) {
            (None, _) if gives_page => AsAsked,
            (None, _) => NoPage,
            (_, None) if gives_page => NotOffered,
            (_, None) => Broken("no RDF"),
            (_, Some(document)) if is_mislabelled(document) => Broken("wrong Content-Type"),
            (_, Some(document)) if document.errors > 0 => Broken("syntax errors"),
            _ if ending.cdiri.is_none() => Broken("no CDIRI"),
            (Some(wanted), Some(document)) if document.format.is_some_and(|found| satisfies(found, wanted)) => AsAsked,
            _ => AnotherFormat,
        }
    }
}

/// Whether a reader of `expected` can read what was found. N-Triples is also Turtle, and so on.
fn satisfies(found: Format, expected: Format) -> bool {
    found == expected || expected.includes(found)
}

pub(super) fn is_mislabelled(document: &Document) -> bool {
    document.format.is_some_and(|found| !document.declared.is_some_and(|declared| satisfies(found, declared)))
}

fn own_steps(attempt: &Attempt) -> impl DoubleEndedIterator<Item = &JournalStep> {
    attempt.steps.iter().filter(|step| step.hop.purpose.is_own())
}

/// The media types of an attempt's 200s.
fn served_types(attempt: &Attempt) -> impl Iterator<Item = &str> {
    own_steps(attempt).filter(|step| step.hop.status == Some(200)).filter_map(|step| step.hop.media_type.as_deref())
}

/// The URLs whose answer depends on the Accept header, and that do not always say so in a Vary header.
pub(super) fn urls_without_vary<'a>(usual: &'a Attempt, variants: &'a [Variant]) -> Vec<&'a str> {
    let is_cacheable =
        |step: &JournalStep| step.hop.status.is_some_and(|status| status == 200 || may_redirect(status as u16));
    let attempts = std::iter::once(usual).chain(variants.iter().map(|variant| &variant.attempt));
    let answers = attempts.flat_map(|attempt| {
        // Only a chain's last request for a URL counts, since an earlier one may just have set a cookie.
        let steps = own_steps(attempt).rev().unique_by(|&step| &step.hop.url);
        steps
            .filter(|step| is_cacheable(step) || step.hop.status == Some(406))
            .map(move |step| (step, served_types(attempt).next()))
    });
    let by_url = answers.into_group_map_by(|&(step, _)| &*step.hop.url);
    let lacking = by_url.into_iter().filter(|(_, answers)| {
        // A Location may differ by chance, as with a session's ID, so it must lead to another type too.
        let is_negotiated = !answers.iter().map(|(step, _)| gist(&step.hop)).all_equal()
            && !answers.iter().map(|(_, served)| served).all_equal();
        is_negotiated && answers.iter().any(|(step, _)| is_cacheable(step) && !step.varies_by_accept)
    });
    lacking.map(|(url, _)| url).sorted().collect()
}

/// A response's status, with its media type if it is a 200 and otherwise its Location.
fn gist<'a>(hop: &'a Hop) -> (Option<i32>, Option<&'a str>) {
    (hop.status, if hop.status == Some(200) { hop.media_type.as_deref() } else { hop.location.as_deref() })
}
