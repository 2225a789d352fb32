//! What a check finds.

use crate::iri::Iri;
use crate::rdf::Format;
use crate::web::client::Attempt;

/// What `--matrix` asks for: a name, the Accept header, and the format that should come back.
pub(super) const MATRIX: [(&str, &str, Option<Format>); 7] = [
    ("N-Triples", "application/n-triples", Some(Format::NTriples)),
    ("N-Quads", "application/n-quads", Some(Format::NQuads)),
    ("Turtle", "text/turtle", Some(Format::Turtle)),
    ("TriG", "application/trig", Some(Format::TriG)),
    ("RDF/XML", "application/rdf+xml", Some(Format::RdfXml)),
    ("JSON-LD", "application/ld+json", Some(Format::JsonLd)),
    ("browser", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", None),
];

/// The result for one IRI. Its `Display` explains it.
pub struct Checked {
    /// As it was given, with its fragment.
    pub iri: Iri,
    /// With the usual Accept header.
    pub attempt: Attempt,
    /// With each other one, if the matrix was asked for.
    pub matrix: Vec<Variant>,
}

/// The result for one Accept header of the matrix.
pub struct Variant {
    pub name: &'static str,
    pub accept: &'static str,
    pub(super) wanted: Option<Format>,
    pub attempt: Attempt,
}
