//! How a wiki's pages are named, and the triples of one article.

use std::fmt::Write;

use foldhash::HashSet;
use oxrdf::vocab::{rdf, xsd};
use oxrdf::{Literal, NamedNode, NamedNodeRef, Term};

use super::numbers::Notation;
use super::templates::Point;
use crate::formats::wiki::Site;
use crate::iri;

/// What the IRIs of DBpedia's classes and properties start with.
pub const ONTOLOGY: &str = "http://dbpedia.org/ontology/";
pub const GEO: &str = "http://www.w3.org/2003/01/geo/wgs84_pos#";
const GEORSS_POINT: &str = "http://www.georss.org/georss/point";

/// A wiki, and the names that its pages get.
pub struct Wiki {
    pub site: Site,
    pub notation: Notation,
    namespace: String,
}

impl Wiki {
    /// Pages are named under `namespace`, or else as DBpedia or the wiki itself names them.
    pub fn new(site: &Site, namespace: Option<&NamedNode>) -> Option<Self> {
        let namespace = namespace.cloned().or_else(|| own_namespace(site))?.into_string();
        Some(Self { site: site.clone(), notation: Notation::of(&site.language), namespace })
    }

    /// The IRI of the page with this title.
    pub fn page(&self, title: &str) -> NamedNode {
        with_name(self.namespace.clone(), title)
    }

    /// The IRI of the generic property with this name.
    pub fn property(&self, name: &str) -> NamedNode {
        with_name(format!("{}property/", self.namespace.strip_suffix("resource/").unwrap_or(&self.namespace)), name)
    }

    /// Text in the wiki's language.
    pub fn text(&self, text: &str) -> Literal {
        tagged(text, &self.site.language)
    }
}

/// Text with a language tag, if that is a valid one.
pub fn tagged(text: &str, language: &str) -> Literal {
    Literal::new_language_tagged_literal(text, language).unwrap_or_else(|_| Literal::new_simple_literal(text))
}

/// A web address as an IRI, in the editor's spelling wherever N-Triples allows it.
pub fn web_iri(address: &str) -> Option<NamedNode> {
    let normal = iri::normalize(address).ok()?;
    NamedNode::new(address).or_else(|_| NamedNode::new(normal)).ok()
}

/// DBpedia's namespace for a Wikipedia; for any other wiki, the folder of its main page.
fn own_namespace(site: &Site) -> Option<NamedNode> {
    let base = iri::Iri::parse(&site.base).ok()?;
    let namespace = match base.host().strip_suffix(".wikipedia.org") {
        Some("en") => "http://dbpedia.org/resource/".to_owned(),
        Some(language) => format!("http://{language}.dbpedia.org/resource/"),
        None => base.as_str()[..=base.as_str().rfind(['/', '='])?].to_owned(),
    };
    NamedNode::new(namespace).ok()
}

fn with_name(mut iri: String, name: &str) -> NamedNode {
    for letter in name.trim().chars() {
        let mut buffer = [0; 4];
        let text: &str = letter.encode_utf8(&mut buffer);
        match letter {
            ' ' => iri.push('_'),
            _ if letter.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:@/".contains(letter) => iri.push(letter),
            _ if !letter.is_ascii() && oxiri::IriRef::parse(text).is_ok() => iri.push(letter),
            _ => iri.extend(text.bytes().map(percent_encoding::percent_encode_byte)),
        }
    }
    NamedNode::new_unchecked(iri)
}

/// Collects N-Triples, each statement once for each article.
#[derive(Default)]
pub struct Triples {
    pub text: String,
    pub count: u64,
    /// The hashes of the current article's lines.
    seen: HashSet<u128>,
}

impl Triples {
    pub fn start_article(&mut self) {
        self.seen.clear();
    }

    pub fn add(&mut self, subject: &NamedNode, predicate: &str, object: impl Into<Term>) {
        let start = self.text.len();
        writeln!(self.text, "{subject} <{predicate}> {} .", object.into()).expect("a string takes any text");
        if self.seen.insert(xxhash_rust::xxh3::xxh3_128(&self.text.as_bytes()[start..])) {
            self.count += 1;
        } else {
            self.text.truncate(start);
        }
    }

    pub fn add_type(&mut self, subject: &NamedNode, class: &str) {
        self.add(subject, rdf::TYPE.as_str(), NamedNodeRef::new_unchecked(class));
    }

    /// Says where a thing is, in the two vocabularies that DBpedia uses.
    pub fn add_point(&mut self, subject: &NamedNode, point: Point) {
        self.add_type(subject, &format!("{GEO}SpatialThing"));
        for (name, degrees) in [("lat", point.latitude), ("long", point.longitude)] {
            self.add(subject, &format!("{GEO}{name}"), Literal::new_typed_literal(degrees.to_string(), xsd::FLOAT));
        }
        self.add(subject, GEORSS_POINT, Literal::new_simple_literal(point.to_string()));
    }
}
