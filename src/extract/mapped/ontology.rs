//! What the mapping-based extraction needs of DBpedia's ontology: superclasses, and the range of each property.

use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use oxrdf::vocab::{rdf, rdfs, xsd};
use oxrdf::{NamedNode, NamedNodeRef};

use crate::extract::graph::{GEO, ONTOLOGY};
use crate::extract::units::{self, MeasureUnit};
use crate::io::input;
use crate::rdf::{NoContexts, Options, Statement, Stream};

const OWL: &str = "http://www.w3.org/2002/07/owl#";
const FOAF: &str = "http://xmlns.com/foaf/0.1/";

/// The prefixes that mappings use.
const PREFIXES: [(&str, &str); 9] = [
    ("dbo", ONTOLOGY),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("dct", "http://purl.org/dc/terms/"),
    ("foaf", FOAF),
    ("geo", GEO),
    ("owl", OWL),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("schema", "http://schema.org/"),
    ("skos", "http://www.w3.org/2004/02/skos/core#"),
];

/// What a property's values are.
#[derive(Clone, Debug)]
pub enum Range {
    /// Other articles.
    Resource,
    /// Web addresses.
    WebPage,
    /// Text with a language tag.
    Text,
    /// An amount in one unit, which is its datatype.
    Unit(&'static MeasureUnit),
    /// Any other datatype.
    Datatype(NamedNode),
}

/// A property that mappings can name.
#[derive(Clone, Debug)]
pub struct Property {
    pub iri: String,
    pub range: Range,
    pub is_functional: bool,
    /// The dimension of its values. The ontology tells it only in the label, as in "weight (g)".
    pub dimension: Option<&'static str>,
}

#[derive(Default)]
pub struct Ontology {
    classes: HashSet<String>,
    parents: HashMap<String, Vec<String>>,
    properties: HashMap<String, Property>,
}

impl Ontology {
    /// Reads an ontology in any RDF format.
    pub fn read(path: &Path) -> Result<Self> {
        let mut ontology = Self::default();
        let stream = Stream::new(input::open(path)?, None, Some(ONTOLOGY), &Options::default(), &NoContexts);
        let summary = stream.in_order(|batch| {
            batch.iter().for_each(|statement| _ = ontology.learn(statement));
            Ok(())
        })?;
        let name = input::name(path);
        if let Some(problem) = summary.problems.first() {
            anyhow::bail!("{name} cannot be read whole as an ontology: {problem}");
        }
        ensure!(!ontology.classes.is_empty(), "{name} declares no owl:Class, so it is not an ontology");
        Ok(ontology)
    }

    fn learn(&mut self, statement: Statement<'_>) -> Option<()> {
        let subject = statement.subject.iri()?;
        let object = statement.object.iri().unwrap_or_default();
        match (NamedNodeRef::new_unchecked(statement.predicate.iri()?), object.strip_prefix(OWL)) {
            (rdf::TYPE, Some("Class")) => _ = self.classes.insert(subject.into()),
            (rdf::TYPE, Some("ObjectProperty" | "DatatypeProperty")) => {
                let property = self.entry(subject);
                if object.ends_with("ObjectProperty") {
                    property.range = Range::Resource;
                }
            }
            (rdf::TYPE, Some("FunctionalProperty")) => self.entry(subject).is_functional = true,
            (rdfs::SUB_CLASS_OF, _) => {
                self.parents.entry(subject.into()).or_default().push(statement.object.iri()?.into())
            }
            (rdfs::RANGE, _) => self.entry(subject).range = range(statement.object.iri()?),
            (rdfs::LABEL, _) => {
                let (_, symbol) = statement.object.as_str().strip_suffix(")\"@en")?.rsplit_once(" (")?;
                self.entry(subject).dimension = Some(MeasureUnit::with_symbol(symbol)?.dimension);
            }
            _ => {}
        }
        Some(())
    }

    fn entry(&mut self, iri: &str) -> &mut Property {
        self.properties.entry(iri.into()).or_insert_with(|| Property::new(iri.into(), Range::Text))
    }

    /// The class that a mapping names, followed by all its superclasses.
    pub fn lineage(&self, name: &str) -> Option<Vec<String>> {
        let class = expand(name).filter(|iri| self.classes.contains(iri) || !iri.starts_with(ONTOLOGY))?;
        let mut lineage = vec![class];
        let mut next = 0;
        while let Some(class) = lineage.get(next) {
            let parents = self.parents.get(class).into_iter().flatten();
            let new: Vec<_> = parents.filter(|parent| !lineage.contains(parent)).cloned().collect();
            lineage.extend(new);
            next += 1;
        }
        Some(lineage)
    }

    /// The property that a mapping names. Those of other vocabularies need not be in the ontology.
    pub fn property(&self, name: &str) -> Option<Property> {
        let iri = expand(name)?;
        let range = match name {
            "foaf:homepage" | "foaf:page" => Range::WebPage,
            "foaf:logo" | "foaf:depiction" | "foaf:img" | "rdfs:seeAlso" | "owl:differentFrom" => Range::Resource,
            "geo:lat" | "geo:long" => Range::Datatype(xsd::FLOAT.into()),
            _ if self.properties.contains_key(&iri) || iri.starts_with(ONTOLOGY) => {
                return self.properties.get(&iri).cloned();
            }
            _ => Range::Text,
        };
        Some(Property::new(iri, range))
    }

    /// The twin of a property that has a unit of its own for one class, such as `Person/height` in centimetres.
    pub fn specific_property(&self, lineage: &[String], property: &Property) -> Option<&Property> {
        let name = property.iri.strip_prefix(ONTOLOGY)?;
        lineage.iter().find_map(|class| self.properties.get(&format!("{class}/{name}")))
    }
}

impl Property {
    fn new(iri: String, range: Range) -> Self {
        Self { iri, range, is_functional: false, dimension: None }
    }
}

fn range(iri: &str) -> Range {
    match iri.strip_prefix(units::NAMESPACE) {
        Some(name) => MeasureUnit::named(name).map_or_else(|| Range::Datatype(xsd::STRING.into()), Range::Unit),
        None if iri == rdf::LANG_STRING.as_str() || iri == rdfs::LITERAL.as_str() => Range::Text,
        None if iri.starts_with("http://www.w3.org/2001/XMLSchema#") => Range::Datatype(NamedNode::new_unchecked(iri)),
        None => Range::Resource,
    }
}

fn expand(name: &str) -> Option<String> {
    let (prefix, local) = name.split_once(':').unwrap_or(("dbo", name));
    let (_, namespace) = PREFIXES.iter().find(|(known, _)| *known == prefix)?;
    NamedNode::new(format!("{namespace}{local}")).ok().map(NamedNode::into_string)
}
