//! Microdata, as the W3C note "Microdata to RDF" (second edition) reads it.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use oxrdf::vocab::{rdf, xsd};
use oxrdf::{BlankNode, Literal, NamedNode, NamedNodeRef, NamedOrBlankNode, Term, TripleRef};
use scraper::ElementRef;
use scraper::node::Element;

use super::graph::{BoundedGraph, WithinBudget, plain, temporal};
use super::resolve;
use super::tree::{attribute, own_language};

/// Adds the triples of all items under `root` to `graph`.
pub(super) fn extract(root: ElementRef<'_>, base: Option<&str>, graph: &mut BoundedGraph) -> WithinBudget {
    let mut reader = MicrodataReader {
        base,
        graph,
        by_id: HashMap::default(),
        subjects: HashMap::default(),
        queue: VecDeque::new(),
    };
    for element in root.descendent_elements() {
        if let Some(id) = attribute(element, "id") {
            reader.by_id.entry(id).or_insert(element);
        }
    }
    for element in root.descendent_elements().filter(|&element| is_item(element) && !is_property(element)) {
        reader.subject(element, None)?;
        while let Some(item) = reader.queue.pop_front() {
            reader.describe(item)?;
        }
    }
    Ok(())
}

fn is_item(element: ElementRef<'_>) -> bool {
    attribute(element, "itemscope").is_some()
}

fn is_property(element: ElementRef<'_>) -> bool {
    attribute(element, "itemprop").or_else(|| attribute(element, "itemprop-reverse")).is_some()
}

fn tokens<'a>(element: ElementRef<'a>, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    attribute(element, name).unwrap_or_default().split_ascii_whitespace()
}

fn is_absolute(iri: &str) -> bool {
    iri.contains(':') && oxiri::Iri::parse(iri).is_ok()
}

struct Item<'a> {
    element: ElementRef<'a>,
    subject: NamedOrBlankNode,
    /// The vocabulary of the item that it is a value of.
    inherited: Option<Rc<str>>,
}

struct MicrodataReader<'a, 'g> {
    base: Option<&'a str>,
    graph: &'g mut BoundedGraph,
    by_id: HashMap<&'a str, ElementRef<'a>>,
    /// Each item is described once, which also ends cycles of `itemref`.
    subjects: HashMap<*const Element, NamedOrBlankNode>,
    queue: VecDeque<Item<'a>>,
}

impl<'a> MicrodataReader<'a, '_> {
    fn iri(&mut self, reference: &str) -> WithinBudget<NamedNode> {
        let iri = resolve(self.base, reference.trim_ascii());
        self.graph.spend(iri.len())?;
        Ok(NamedNode::new_unchecked(iri))
    }

    /// The name of an item, which is queued when it is first met.
    fn subject(&mut self, element: ElementRef<'a>, inherited: Option<&Rc<str>>) -> WithinBudget<NamedOrBlankNode> {
        let key = std::ptr::from_ref(element.value());
        if let Some(subject) = self.subjects.get(&key) {
            return Ok(subject.clone());
        }
        let subject: NamedOrBlankNode = match attribute(element, "itemid") {
            Some(id) => self.iri(id)?.into(),
            None => BlankNode::default().into(),
        };
        self.subjects.insert(key, subject.clone());
        self.queue.push_back(Item { element, subject: subject.clone(), inherited: inherited.cloned() });
        Ok(subject)
    }

    fn describe(&mut self, Item { element, subject, inherited }: Item<'a>) -> WithinBudget {
        let types = || tokens(element, "itemtype").filter(|iri| is_absolute(iri));
        for class in types() {
            self.graph.add(TripleRef::new(&subject, rdf::TYPE, NamedNodeRef::new_unchecked(class)))?;
        }
        let vocabulary = types().next().map(|class| match class.find('#').or_else(|| class.rfind('/')) {
            Some(at) => Rc::from(&class[..=at]),
            None => Rc::from(format!("{class}#")),
        });
        let vocabulary = vocabulary.or(inherited);
        for property in self.properties(element)? {
            let value = self.value(property, vocabulary.as_ref())?;
            for name in tokens(property, "itemprop") {
                let predicate = self.predicate(name, vocabulary.as_deref())?;
                self.graph.add(TripleRef::new(&subject, &predicate, &value))?;
            }
            let Ok(value) = NamedOrBlankNode::try_from(value) else { continue };
            for name in tokens(property, "itemprop-reverse") {
                let predicate = self.predicate(name, vocabulary.as_deref())?;
                self.graph.add(TripleRef::new(&value, &predicate, &subject))?;
            }
        }
        Ok(())
    }

    fn predicate(&mut self, name: &str, vocabulary: Option<&str>) -> WithinBudget<NamedNode> {
        match vocabulary {
            _ if is_absolute(name) => Ok(NamedNode::new_unchecked(name)),
            Some(vocabulary) => Ok(NamedNode::new_unchecked([vocabulary, name].concat())),
            None => self.iri(&format!("#{name}")),
        }
    }

    /// The property elements under an item and under those that it refers to, other items' aside.
    fn properties(&mut self, item: ElementRef<'a>) -> WithinBudget<Vec<ElementRef<'a>>> {
        let referred = tokens(item, "itemref").filter_map(|id| self.by_id.get(id).copied());
        let mut pending: Vec<_> = item.child_elements().chain(referred).collect();
        pending.reverse();
        let mut seen = HashSet::from_iter([item.id()]);
        let mut properties = Vec::new();
        while let Some(element) = pending.pop() {
            let size = element.value().attrs().map(|(_, value)| 1 + value.len()).sum::<usize>();
            self.graph.spend(size + element.children().count())?;
            if seen.insert(element.id()) {
                properties.extend(Some(element).filter(|&element| is_property(element)));
                if !is_item(element) {
                    pending.extend(element.children().rev().filter_map(ElementRef::wrap));
                }
            }
        }
        Ok(properties)
    }

    fn value(&mut self, element: ElementRef<'a>, vocabulary: Option<&Rc<str>>) -> WithinBudget<Term> {
        if is_item(element) {
            return Ok(self.subject(element, vocabulary)?.into());
        }
        let language =
            || std::iter::once(element).chain(element.ancestors().filter_map(ElementRef::wrap)).find_map(own_language);
        let name = element.value().name();
        let link = match name {
            "audio" | "embed" | "iframe" | "img" | "source" | "track" | "video" => Some("src"),
            "a" | "area" | "link" => Some("href"),
            "object" => Some("data"),
            _ => None,
        };
        let literal = match (name, link.map(|link| attribute(element, link)), attribute(element, "content")) {
            (_, Some(Some(reference)), _) => return Ok(self.iri(reference)?.into()),
            (_, _, Some(content)) => plain(content, language()),
            (_, Some(None), _) => Literal::new_simple_literal(""),
            ("data" | "meter", ..) => number(attribute(element, "value").unwrap_or_default()),
            ("time", ..) => match attribute(element, "datetime") {
                Some(value) => temporal(value, language()),
                None => temporal(&self.graph.text(element)?, language()),
            },
            _ => plain(&self.graph.text(element)?, language()),
        };
        Ok(literal.into())
    }
}

fn number(value: &str) -> Literal {
    let digits = value.strip_prefix(['+', '-']).unwrap_or(value);
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        Literal::new_typed_literal(value, xsd::INTEGER)
    } else if value.parse::<f64>().is_ok_and(f64::is_finite) {
        Literal::new_typed_literal(value, xsd::DOUBLE)
    } else {
        Literal::new_simple_literal(value)
    }
}
