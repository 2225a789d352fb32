//! What a page says about its thing, and that written in each RDF format.

use itertools::Itertools;

use super::design::{Design, HUBS};
use super::dice::Choice;
use super::names::SCHEMA_HOST;
use super::odds::{SiteFormat, Style};
use crate::sim::web::http;

const VOCABULARIES: [(&str, &str); 5] = [
    ("rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs", "http://www.w3.org/2000/01/rdf-schema#"),
    ("owl", "http://www.w3.org/2002/07/owl#"),
    ("foaf", "http://xmlns.com/foaf/0.1/"),
    ("dct", "http://purl.org/dc/terms/"),
];

/// No text here holds a character that any of the formats would have to escape.
enum ObjectTerm {
    Iri(String),
    Text(String),
}

/// A subject and its distinct statements. Those with one predicate, a prefixed name, are adjacent.
struct SubjectBlock {
    subject: String,
    statements: Vec<(&'static str, ObjectTerm)>,
}

pub(super) struct SiteDocument {
    nodes: Vec<SubjectBlock>,
    graph: String,
}

impl SiteDocument {
    pub(super) fn new(site: &Design, page: u32) -> Self {
        let world = site.world;
        let iri = site.own_iri(page);
        let link = site.dice.roll(Choice::Link, page);
        let step = 1 + link as u32 % (world.hosts - 1);
        let other = Design::new(world, (site.dice.site + step) % world.hosts);
        let far = (link >> 32) as u32;
        let unlisted = (page + site.pages) % (2 * site.pages);
        let mut statements = vec![
            ("rdf:type", ObjectTerm::Iri(http(SCHEMA_HOST, "/terms#Thing"))),
            ("rdfs:label", ObjectTerm::Text(format!("{} {page}", site.title(page)))),
            ("owl:versionInfo", ObjectTerm::Text(site.revision(page).to_string())),
            ("rdfs:seeAlso", ObjectTerm::Iri(site.listed_iri(unlisted))),
            ("rdfs:seeAlso", ObjectTerm::Iri(other.listed_iri(far % other.pages))),
        ];
        let hub = site.dice.roll(Choice::Link, !page) as u32 % (2 * HUBS.len() as u32);
        if hub < HUBS.len() as u32 && hub != site.dice.site {
            let same = Design::new(world, hub).listed_iri(far % world.cap());
            statements.push(("owl:sameAs", ObjectTerm::Iri(same)));
        }
        let notes = 1 << (site.dice.roll(Choice::Length, 0) % 5);
        let notes = 0..site.dice.roll(Choice::Length, page + 1) % notes;
        statements.extend(notes.map(|n| ("dct:description", ObjectTerm::Text(format!("Note {n}")))));

        let subject = match site.style {
            Style::Hash | Style::Embedded => iri + "#it",
            Style::Urn => format!("urn:example:{}:{page}", site.dice.site),
            Style::Mention => {
                statements.push(("foaf:page", ObjectTerm::Iri(iri)));
                "_:thing".to_owned()
            }
            _ => iri,
        };
        let graph = site.url(site.served(), &site.path("data", page));
        let topic = matches!(site.style, Style::SeeOther | Style::Alternate).then(|| SubjectBlock {
            subject: graph.clone(),
            statements: vec![("foaf:primaryTopic", ObjectTerm::Iri(subject.clone()))],
        });
        let nodes = [SubjectBlock { subject, statements }].into_iter().chain(topic).collect();
        Self { nodes, graph }
    }

    /// A document that only gives `subject` a label.
    pub(super) fn label(subject: String, label: &str) -> Self {
        let statements = vec![("rdfs:label", ObjectTerm::Text(label.to_owned()))];
        Self { graph: subject.clone(), nodes: vec![SubjectBlock { subject, statements }] }
    }

    /// A vocabulary that defines two terms of its own, and the site's pages that have even numbers.
    pub(super) fn vocabulary(site: &Design) -> Self {
        let own = ["Agent", "Place"].map(|term| site.url(site.listed(), &format!("/terms/{term}")));
        let terms = own.into_iter().chain((0..site.pages).step_by(2).map(|page| site.listed_url(page)));
        let define =
            |subject| SubjectBlock { subject, statements: vec![("rdf:type", ObjectTerm::Iri(expand("owl:Class")))] };
        Self { nodes: terms.map(define).collect(), graph: String::new() }
    }

    /// The number of its statements.
    pub(super) fn triples(&self) -> usize {
        self.nodes.iter().map(|node| node.statements.len()).sum()
    }

    /// Its media type and text.
    pub(super) fn write(&self, format: SiteFormat) -> (&'static str, String) {
        let graph = &self.graph;
        let prefixes = || each_vocabulary("", |name, iri| format!("@prefix {name}: <{iri}> .\n"));
        match format {
            SiteFormat::NTriples => ("application/n-triples", self.lines("")),
            SiteFormat::NQuads => ("application/n-quads", self.lines(&format!("<{graph}> "))),
            SiteFormat::Turtle => ("text/turtle", prefixes() + &self.turtle()),
            SiteFormat::TriG => {
                let text = format!("{}<{graph}> {{\n{}}}\n", prefixes(), self.turtle());
                ("application/trig", text)
            }
            SiteFormat::RdfXml => ("application/rdf+xml", self.xml()),
            SiteFormat::JsonLd => ("application/ld+json", self.json(&context())),
        }
    }

    /// An HTML element that holds it, as JSON-LD with a remote context.
    pub(super) fn script(&self) -> String {
        let json = self.json(&format!("\"{}\"", http(SCHEMA_HOST, "/context.jsonld")));
        format!("<script type=\"application/ld+json\">{json}</script>")
    }

    fn lines(&self, graph: &str) -> String {
        let lines = self.nodes.iter().flat_map(|node| {
            node.statements.iter().map(move |(predicate, object)| {
                let predicate = expand(predicate);
                let object = object.term();
                format!("<{}> <{predicate}> {object} {graph}.\n", node.subject)
            })
        });
        lines.collect()
    }

    fn turtle(&self) -> String {
        let blocks = self.nodes.iter().map(|SubjectBlock { subject, statements }| {
            let mut pairs = statements.iter().map(|(p, o)| format!("{p} {}", o.term()));
            format!("<{subject}> {} .\n", pairs.join(" ;\n  "))
        });
        blocks.collect()
    }

    fn xml(&self) -> String {
        let names = each_vocabulary(" ", |name, iri| format!("xmlns:{name}=\"{iri}\""));
        let mut text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<rdf:RDF {names}>\n");
        for node in &self.nodes {
            text += &format!("<rdf:Description rdf:about=\"{}\">\n", node.subject);
            text.extend(node.statements.iter().map(|(name, object)| match object {
                ObjectTerm::Iri(iri) => format!("  <{name} rdf:resource=\"{iri}\"/>\n"),
                ObjectTerm::Text(value) => format!("  <{name}>{value}</{name}>\n"),
            }));
            text += "</rdf:Description>\n";
        }
        text + "</rdf:RDF>\n"
    }

    fn json(&self, context: &str) -> String {
        let mut nodes = self.nodes.iter().map(|SubjectBlock { subject, statements }| {
            let mut properties = statements.chunk_by(|a, b| a.0 == b.0).map(|run| {
                let mut values = run.iter().map(|(_, object)| match object {
                    ObjectTerm::Iri(iri) => format!("{{\"@id\": \"{iri}\"}}"),
                    ObjectTerm::Text(_) => object.term(),
                });
                format!("\"{}\": [{}]", run[0].0, values.join(", "))
            });
            format!("{{\"@id\": \"{subject}\",\n  {}}}", properties.join(",\n  "))
        });
        format!("{{\"@context\": {context},\n\"@graph\": [{}]}}\n", nodes.join(",\n"))
    }
}

impl ObjectTerm {
    fn term(&self) -> String {
        match self {
            Self::Iri(iri) => format!("<{iri}>"),
            Self::Text(text) => format!("\"{text}\""),
        }
    }
}

/// The JSON-LD context that defines the prefixes.
pub(super) fn context() -> String {
    let prefixes = each_vocabulary(", ", |name, iri| format!("\"{name}\": \"{iri}\""));
    format!("{{{prefixes}}}")
}

fn each_vocabulary(separator: &str, write: fn(&str, &str) -> String) -> String {
    VOCABULARIES.map(|(name, iri)| write(name, iri)).join(separator)
}

fn expand(prefixed: &str) -> String {
    let mut expansions = VOCABULARIES.iter().filter_map(|(name, iri)| {
        let local = prefixed.strip_prefix(name)?.strip_prefix(':')?;
        Some([iri, local].concat())
    });
    expansions.next().expect("every predicate has a known prefix")
}
