//! The pages for people: a cluster's description, and a message with the search form.

use anyhow::Result;
use itertools::Itertools;
use minijinja::{Environment, Value, context};
use oxrdf::Term;
use oxrdf::vocab::xsd;

use super::description::{Description, SourcedStatement, term};
use super::negotiate::OFFERED;
use super::syntax::PREFIXES;
use crate::ids::{Namespace, to_base58};
use crate::rdf::vocabulary::SAME_AS;

/// The extension in the template's name is what turns on escaping.
const TEMPLATE: &str = "page.html";
/// The predicates that give a page its title, best first.
const LABELS: [&str; 4] = ["rdfs:label", "schema:name", "foaf:name", "dbp:name"];

pub struct Pages {
    templates: Environment<'static>,
    namespace: Namespace,
}

impl Pages {
    pub fn new(namespace: Namespace) -> Result<Self> {
        let mut templates = Environment::new();
        templates.add_template(TEMPLATE, include_str!("page.html"))?;
        Ok(Self { templates, namespace })
    }

    pub fn message(&self, title: &str, message: &str) -> Result<String> {
        Ok(self.templates.get_template(TEMPLATE)?.render(context! { title, message })?)
    }

    pub fn description(&self, description: &Description) -> Result<String> {
        // Fusion turns each link between two members into one from the cluster to itself.
        let is_self_link = |it: &&SourcedStatement| it.predicate == SAME_AS && it.object == it.subject;
        let shown = description.statements.iter().filter(|statement| !is_self_link(statement)).collect_vec();
        let subjects = shown.chunk_by(|a, b| a.subject == b.subject).map(|statements| {
            let properties = statements.chunk_by(|a, b| a.predicate == b.predicate).map(|values| {
                let predicate = self.link(&values[0].predicate);
                let values: Vec<_> = values.iter().map(|statement| self.value(statement)).collect::<Result<_>>()?;
                Ok(context! { predicate, values })
            });
            let blank_node = statements[0].subject.starts_with("_:").then_some(statements[0].subject.as_str());
            Ok(context! { blank_node, properties => properties.collect::<Result<Vec<_>>>()? })
        });
        let members = description.members.iter().map(|member| {
            context! { text => member.iri.as_str(), href => web_address(&member.iri), vanished => member.vanished }
        });
        let formats = OFFERED.iter().filter(|offer| offer.0.is_plain()).map(|&(format, extension, name)| {
            context! { extension, name, media_type => format.media_type() }
        });
        let page = context! {
            title => title(description),
            global_iri => description.global_iri.as_str(),
            digits => to_base58(description.id),
            subjects => subjects.collect::<Result<Vec<_>>>()?,
            members => members.collect::<Value>(),
            member_count => description.member_count,
            formats => formats.collect::<Value>(),
            page => description.page,
            pages => description.pages,
        };
        Ok(self.templates.get_template(TEMPLATE)?.render(page)?)
    }

    fn value(&self, statement: &SourcedStatement) -> Result<Value> {
        let object = match term(&statement.object)? {
            Term::Literal(literal) => {
                let datatype = || (literal.datatype() != xsd::STRING).then(|| shorten(literal.datatype().as_str()));
                context! { text => literal.value(), remark => literal.language().map(String::from).or_else(datatype) }
            }
            Term::NamedNode(node) => self.link(node.as_str()),
            _ => context! { text => statement.object.as_str(), href => format!("#{}", statement.object) },
        };
        Ok(context! { object, sources => statement.sources.join(", "), selected => statement.selected })
    }

    fn link(&self, iri: &str) -> Value {
        let own = self.namespace.id(iri).map(|id| format!("/id/{}", to_base58(id)));
        context! { text => shorten(iri), href => own.as_deref().or(web_address(iri)) }
    }
}

/// Only these IRIs become links: one such as `javascript:` would run in the reader's browser.
fn web_address(iri: &str) -> Option<&str> {
    (iri.starts_with("http://") || iri.starts_with("https://")).then_some(iri)
}

fn shorten(iri: &str) -> String {
    let short = PREFIXES.iter().find_map(|(name, start)| Some(format!("{name}:{}", iri.strip_prefix(start)?)));
    short.unwrap_or_else(|| iri.into())
}

/// The cluster's best label, in English or no language if it has one, or else its global IRI.
fn title(description: &Description) -> String {
    let own = description.statements.iter().filter(|it| it.selected && it.subject == description.global_iri);
    let labels = own.filter_map(|statement| {
        let predicate = shorten(&statement.predicate);
        let rank = LABELS.iter().position(|&label| label == predicate)?;
        let Ok(Term::Literal(label)) = term(&statement.object) else { return None };
        Some((rank, label.language().is_some_and(|tag| tag != "en"), label.value().to_owned()))
    });
    labels.min().map_or_else(|| description.global_iri.clone(), |(_, _, label)| label)
}
