//! The syntaxes that hold RDF, and their media types.

use strum::{Display, EnumString, IntoStaticStr};

/// A syntax that holds RDF.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// N-Triples.
    NTriples,
    /// N-Quads.
    NQuads,
    /// Turtle, and the part of N3 that is Turtle.
    Turtle,
    /// TriG.
    TriG,
    /// RDF/XML.
    RdfXml,
    /// JSON-LD.
    JsonLd,
    /// HTML with JSON-LD, RDFa or Microdata in it.
    Html,
}

/// A format's registered type comes before its other names.
const MEDIA_TYPES: [(&str, Format); 17] = [
    ("text/html", Format::Html),
    ("text/turtle", Format::Turtle),
    ("application/rdf+xml", Format::RdfXml),
    ("application/ld+json", Format::JsonLd),
    ("application/n-triples", Format::NTriples),
    ("application/n-quads", Format::NQuads),
    ("application/trig", Format::TriG),
    ("application/xhtml+xml", Format::Html),
    ("application/x-turtle", Format::Turtle),
    ("application/turtle", Format::Turtle),
    ("text/n3", Format::Turtle),
    ("text/rdf+n3", Format::Turtle),
    ("text/ntriples", Format::NTriples),
    ("text/n-triples", Format::NTriples),
    ("text/x-nquads", Format::NQuads),
    ("text/nquads", Format::NQuads),
    ("application/x-trig", Format::TriG),
];

impl Format {
    /// The name in a study's tables.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The registered media type.
    pub fn media_type(self) -> &'static str {
        MEDIA_TYPES.iter().find(|&&(_, format)| format == self).expect("every format is listed").0
    }

    /// The format that a Content-Type value names. Generic XML, JSON and text name none.
    ///
    /// ```
    /// use ldhealth::rdf::Format;
    /// assert_eq!(Format::from_media_type("Text/Turtle; charset=\"utf-8\""), Some(Format::Turtle));
    /// assert_eq!(Format::from_media_type("application/xml"), None);
    /// ```
    pub fn from_media_type(content_type: &str) -> Option<Self> {
        let essence = content_type.split([';', ',']).next()?.trim();
        let known = MEDIA_TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(essence));
        known.map(|&(_, format)| format)
    }

    /// If a link with these attributes may lead to plain RDF, the rank of its relation: 0 for `alternate`, 1 for
    /// `describedby` and 2 for `meta`. The last two need no type. A link whose title says RSS leads to a feed.
    pub fn rdf_relation(rel: &str, media_type: &str, title: &str) -> Option<usize> {
        let has = |relation: &&str| rel.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case(relation));
        let rank = ["alternate", "describedby", "meta"].iter().position(has)?;
        let fits = Self::from_media_type(media_type).map_or(rank > 0 && media_type.is_empty(), Self::is_plain);
        (fits && !title.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("rss")))
            .then_some(rank)
    }

    /// Whether the whole document is RDF, rather than a page that may embed some.
    pub fn is_plain(self) -> bool {
        self != Self::Html
    }

    /// Whether every document in the format `other` is also one in this format.
    pub fn includes(self, other: Self) -> bool {
        matches!((self, other), (Self::NQuads | Self::Turtle | Self::TriG, Self::NTriples) | (Self::TriG, Self::Turtle))
    }
}
