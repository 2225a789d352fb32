//! A description as RDF.
//!
//! The chosen values are asserted. Every value, chosen or overruled, is also described as an `rdf:Statement` with its
//! sources, which asserts nothing about the cluster.

use anyhow::Result;
use oxjsonld::JsonLdSerializer;
use oxrdf::vocab::rdf;
use oxrdf::{BlankNode, GraphNameRef, Literal, NamedNode, NamedNodeRef, NamedOrBlankNode, Term, Triple};
use oxrdfxml::RdfXmlSerializer;
use oxttl::{NTriplesSerializer, TurtleSerializer};

use super::description::{Description, term};
use crate::rdf::Format;
use crate::rdf::vocabulary::{RDF, SAME_AS};

const SOURCE: NamedNodeRef = NamedNodeRef::new_unchecked("http://purl.org/dc/elements/1.1/source");

/// The prefixes that Turtle declares, and that the page shortens IRIs with.
pub const PREFIXES: [(&str, &str); 12] = [
    ("rdf", RDF),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
    ("dc", "http://purl.org/dc/elements/1.1/"),
    ("dct", "http://purl.org/dc/terms/"),
    ("foaf", "http://xmlns.com/foaf/0.1/"),
    ("geo", "http://www.w3.org/2003/01/geo/wgs84_pos#"),
    ("schema", "http://schema.org/"),
    ("dbr", "http://dbpedia.org/resource/"),
    ("dbo", "http://dbpedia.org/ontology/"),
    ("dbp", "http://dbpedia.org/property/"),
];
/// The names in the RDF namespace that RDF/XML keeps for its own syntax.
const XML_SYNTAX_NAMES: [&str; 9] =
    ["Description", "li", "RDF", "ID", "about", "parseType", "resource", "nodeID", "datatype"];

/// Writes the description in a format other than HTML.
pub fn write(description: &Description, format: Format) -> Result<Vec<u8>> {
    let triples = triples(description)?;
    Ok(match format {
        Format::Turtle | Format::TriG => {
            let declare = |serializer: TurtleSerializer, (name, iri)| serializer.with_prefix(name, iri);
            let mut writer = PREFIXES.into_iter().try_fold(TurtleSerializer::new(), declare)?.for_writer(Vec::new());
            triples.iter().try_for_each(|triple| writer.serialize_triple(triple))?;
            writer.finish()?
        }
        Format::JsonLd => {
            let mut writer = JsonLdSerializer::new().for_writer(Vec::new());
            let mut quads = triples.iter().map(|triple| triple.as_ref().in_graph(GraphNameRef::DefaultGraph));
            quads.try_for_each(|quad| writer.serialize_quad(quad))?;
            writer.finish()?
        }
        Format::RdfXml => {
            let mut writer = RdfXmlSerializer::new().for_writer(Vec::new());
            let (writable, left_out): (Vec<_>, Vec<_>) = triples.iter().partition(|triple| fits_xml(triple));
            writable.into_iter().try_for_each(|triple| writer.serialize_triple(triple))?;
            let mut text = writer.finish()?;
            if !left_out.is_empty() {
                let count = left_out.len();
                text.extend(format!("\n<!-- RDF/XML cannot spell {count} more; ask for Turtle. -->\n").bytes());
            }
            text
        }
        _ => {
            let mut writer = NTriplesSerializer::new().for_writer(Vec::new());
            triples.iter().try_for_each(|triple| writer.serialize_triple(triple))?;
            writer.finish()
        }
    })
}

fn triples(description: &Description) -> Result<Vec<Triple>> {
    let cluster = NamedNode::new_unchecked(&description.global_iri);
    let same_as = NamedNodeRef::new_unchecked(SAME_AS);
    let members = description.members.iter().map(|member| NamedNode::new_unchecked(&member.iri));
    let mut asserted: Vec<_> = members.map(|member| Triple::new(cluster.clone(), same_as, member)).collect();
    let mut sources = Vec::new();
    for (number, statement) in description.statements.iter().enumerate() {
        let subject = NamedOrBlankNode::try_from(term(&statement.subject)?)?;
        let predicate = NamedNode::new_unchecked(&statement.predicate);
        let object = term(&statement.object)?;
        let node = BlankNode::new_unchecked(format!("s{number}"));
        let mut say = |property: NamedNodeRef, value: Term| sources.push(Triple::new(node.clone(), property, value));
        say(rdf::TYPE, rdf::STATEMENT.into());
        say(rdf::SUBJECT, subject.clone().into());
        say(rdf::PREDICATE, predicate.clone().into());
        say(rdf::OBJECT, object.clone());
        statement.sources.iter().for_each(|source| say(SOURCE, Literal::new_simple_literal(source).into()));
        if statement.selected {
            asserted.push(Triple::new(subject, predicate, object));
        }
    }
    asserted.append(&mut sources);
    Ok(asserted)
}

/// RDF/XML spells a predicate, and the type that a node starts with, as an XML name. XML has no control characters.
fn fits_xml(triple: &Triple) -> bool {
    let ends_in_name = |iri: &str| {
        let mut last_word = iri.chars().rev().take_while(|&letter| letter.is_alphanumeric() || "_-.".contains(letter));
        last_word.any(|letter| letter.is_alphabetic() || letter == '_')
    };
    let is_text = |letter: char| matches!(letter, '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'..);
    let predicate = triple.predicate.as_str();
    let object_fits = match &triple.object {
        Term::Literal(literal) => literal.value().chars().all(is_text),
        Term::NamedNode(class) if triple.predicate == rdf::TYPE && triple.subject.is_blank_node() => {
            ends_in_name(class.as_str())
        }
        _ => true,
    };
    object_fits
        && ends_in_name(predicate)
        && !predicate.strip_prefix(RDF).is_some_and(|name| XML_SYNTAX_NAMES.contains(&name))
}
