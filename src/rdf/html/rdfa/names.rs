//! RDFa's terms, CURIEs and IRIs.

use std::rc::Rc;

use foldhash::HashMap;
use oxrdf::{BlankNode, NamedNode, NamedOrBlankNode};
use scraper::ElementRef;

use crate::rdf::html::resolve;
use crate::rdf::vocabulary::RDF;

/// A subject or object, which is handed down the tree without copies.
pub(super) type RdfaNode = Rc<NamedOrBlankNode>;

const XHTML: &str = "http://www.w3.org/1999/xhtml/vocab#";

/// The terms of the RDFa Core initial context.
const TERMS: [(&str, &str); 3] = [
    ("describedby", "http://www.w3.org/2007/05/powder-s#describedby"),
    ("license", "http://www.w3.org/1999/xhtml/vocab#license"),
    ("role", "http://www.w3.org/1999/xhtml/vocab#role"),
];

/// Its prefixes.
const PREFIXES: [(&str, &str); 46] = [
    ("as", "https://www.w3.org/ns/activitystreams#"),
    ("cc", "http://creativecommons.org/ns#"),
    ("csvw", "http://www.w3.org/ns/csvw#"),
    ("ctag", "http://commontag.org/ns#"),
    ("dc", "http://purl.org/dc/terms/"),
    ("dc11", "http://purl.org/dc/elements/1.1/"),
    ("dcat", "http://www.w3.org/ns/dcat#"),
    ("dcterms", "http://purl.org/dc/terms/"),
    ("dqv", "http://www.w3.org/ns/dqv#"),
    ("duv", "https://www.w3.org/ns/duv#"),
    ("foaf", "http://xmlns.com/foaf/0.1/"),
    ("gr", "http://purl.org/goodrelations/v1#"),
    ("grddl", "http://www.w3.org/2003/g/data-view#"),
    ("ical", "http://www.w3.org/2002/12/cal/icaltzd#"),
    ("jsonld", "http://www.w3.org/ns/json-ld#"),
    ("ldp", "http://www.w3.org/ns/ldp#"),
    ("ma", "http://www.w3.org/ns/ma-ont#"),
    ("oa", "http://www.w3.org/ns/oa#"),
    ("odrl", "http://www.w3.org/ns/odrl/2/"),
    ("og", "http://ogp.me/ns#"),
    ("org", "http://www.w3.org/ns/org#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("prov", "http://www.w3.org/ns/prov#"),
    ("qb", "http://purl.org/linked-data/cube#"),
    ("rdf", RDF),
    ("rdfa", "http://www.w3.org/ns/rdfa#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("rev", "http://purl.org/stuff/rev#"),
    ("rif", "http://www.w3.org/2007/rif#"),
    ("rr", "http://www.w3.org/ns/r2rml#"),
    ("schema", "http://schema.org/"),
    ("sd", "http://www.w3.org/ns/sparql-service-description#"),
    ("sioc", "http://rdfs.org/sioc/ns#"),
    ("skos", "http://www.w3.org/2004/02/skos/core#"),
    ("skosxl", "http://www.w3.org/2008/05/skos-xl#"),
    ("sosa", "http://www.w3.org/ns/sosa/"),
    ("ssn", "http://www.w3.org/ns/ssn/"),
    ("time", "http://www.w3.org/2006/time#"),
    ("v", "http://rdf.data-vocabulary.org/#"),
    ("vcard", "http://www.w3.org/2006/vcard/ns#"),
    ("void", "http://rdfs.org/ns/void#"),
    ("wdr", "http://www.w3.org/2007/05/powder#"),
    ("wdrs", "http://www.w3.org/2007/05/powder-s#"),
    ("xhv", XHTML),
    ("xml", "http://www.w3.org/XML/1998/namespace"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
];

/// The base and the prefixes that are in force.
pub(super) struct PrefixScope<'a> {
    base: Option<&'a str>,
    prefixes: HashMap<String, &'a str>,
    /// What each declaration in force replaced.
    replaced: Vec<(String, Option<&'a str>)>,
}

impl<'a> PrefixScope<'a> {
    pub fn new(base: Option<&'a str>) -> Self {
        let prefixes = PREFIXES.iter().map(|&(prefix, iri)| (prefix.to_owned(), iri)).collect();
        Self { base, prefixes, replaced: Vec::new() }
    }

    /// Puts an element's prefixes in force, and returns what [`Self::leave`] needs.
    pub fn enter(&mut self, element: ElementRef<'a>, prefix: Option<&'a str>) -> usize {
        let outer = self.replaced.len();
        let namespaces = element.value().attrs().filter_map(|(name, iri)| Some((name.strip_prefix("xmlns:")?, iri)));
        let mut words = prefix.unwrap_or_default().split_ascii_whitespace();
        let pairs = std::iter::from_fn(|| Some((words.find_map(|word| word.strip_suffix(':'))?, words.next()?)));
        for (prefix, iri) in namespaces.chain(pairs).filter(|(prefix, _)| !matches!(*prefix, "" | "_")) {
            let prefix = prefix.to_lowercase();
            self.replaced.push((prefix.clone(), self.prefixes.insert(prefix, iri)));
        }
        outer
    }

    pub fn leave(&mut self, outer: usize) {
        for (prefix, previous) in self.replaced.drain(outer..).rev() {
            match previous {
                Some(iri) => self.prefixes.insert(prefix, iri),
                None => self.prefixes.remove(&prefix),
            };
        }
    }

    pub fn iri(&self, reference: &str) -> NamedOrBlankNode {
        NamedNode::new_unchecked(resolve(self.base, reference.trim_ascii())).into()
    }

    fn curie(&self, curie: &str) -> Option<NamedOrBlankNode> {
        let (prefix, reference) = curie.split_once(':').filter(|(_, reference)| !reference.starts_with("//"))?;
        let namespace = match prefix {
            "_" => return Some(BlankNode::new_unchecked(format!("rdfa-{reference}")).into()),
            "" => XHTML,
            _ => self.prefixes.get(&prefix.to_lowercase())?,
        };
        let iri = [namespace, reference].concat();
        Some(if namespace.contains(':') { NamedNode::new_unchecked(iri).into() } else { self.iri(&iri) })
    }

    /// The value of `about` or `resource`: a CURIE in brackets, a CURIE or an IRI reference.
    pub fn resource(&self, value: &str) -> Option<NamedOrBlankNode> {
        let value = value.trim_ascii();
        match value.strip_prefix('[').and_then(|value| value.strip_suffix(']')) {
            Some(curie) => self.curie(curie),
            None => self.curie(value).or_else(|| Some(self.iri(value))),
        }
    }

    /// A word of `property`, `rel`, `rev`, `typeof` or `datatype`: a term, a CURIE or an absolute IRI.
    pub fn word(&self, word: &str, vocabulary: Option<&NamedNode>) -> Option<NamedOrBlankNode> {
        if word.contains(':') {
            return self.curie(word).or_else(|| NamedNode::new(word).ok().map(Into::into));
        }
        let is_term = word.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
        let iri = match vocabulary {
            Some(vocabulary) => is_term.then(|| [vocabulary.as_str(), word].concat())?,
            None => TERMS.iter().find(|(term, _)| term.eq_ignore_ascii_case(word))?.1.to_owned(),
        };
        Some(NamedNode::new_unchecked(iri).into())
    }
}
