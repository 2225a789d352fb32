//! The fast path's copy of a document's base and prefixes.

use foldhash::HashMap;
use oxiri::Iri;

use crate::rdf::canonical::is_plain_iri;

/// The base and the prefixes that are in force.
#[derive(Default)]
pub struct Namespaces {
    pub(super) base: Option<Iri<String>>,
    pub(super) prefixes: HashMap<String, PrefixIri>,
}

pub(super) struct PrefixIri {
    pub(super) iri: String,
    /// Whether the IRI stays valid when letters and digits are appended to it.
    pub(super) takes_any_name: bool,
}

impl Namespaces {
    pub fn new<'a>(base: Option<&str>, prefixes: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let namespace = |(name, iri): (&str, &str)| {
            let is_past_host = iri.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '#']));
            (name.to_owned(), PrefixIri { iri: iri.into(), takes_any_name: is_past_host && is_plain_iri(iri) })
        };
        Self { base: base.map(|base| Iri::parse_unchecked(base.into())), prefixes: prefixes.map(namespace).collect() }
    }

    /// About the number of bytes that it holds.
    pub fn size(&self) -> usize {
        let prefixes = self.prefixes.iter().map(|(name, namespace)| name.len() + namespace.iri.len());
        prefixes.sum::<usize>() + self.base.as_ref().map_or(0, |base| base.len())
    }
}
