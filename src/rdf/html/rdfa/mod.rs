//! RDFa in HTML. Step numbers are those of RDFa Core 1.1, section 7.5.

mod names;
mod patterns;

use std::collections::BTreeMap;
use std::rc::Rc;

use oxrdf::vocab::rdf;
use oxrdf::{BlankNode, Literal, NamedNode, NamedNodeRef, NamedOrBlankNode, Term, TripleRef};
use scraper::ElementRef;

use self::names::{PrefixScope, RdfaNode};
use super::graph::{BoundedGraph, WithinBudget, plain, temporal};
use super::tree::{attribute, own_language};

const USES_VOCABULARY: NamedNodeRef<'_> = NamedNodeRef::new_unchecked("http://www.w3.org/ns/rdfa#usesVocabulary");

/// Adds the triples under `root` to `graph`.
pub(super) fn extract(root: ElementRef<'_>, base: Option<&str>, graph: &mut BoundedGraph) -> WithinBudget {
    let names = PrefixScope::new(base);
    let document = Rc::new(names.iri(""));
    let scope = EvaluationContext {
        subject: document.clone(),
        object: None,
        incomplete: &[],
        language: None,
        vocabulary: None,
    };
    RdfaReader { names, document, graph }.visit(root, &scope, &mut Lists::new())?;
    patterns::copy(graph)
}

/// The members so far of a subject's lists, by predicate.
type Lists = BTreeMap<NamedNode, Vec<Term>>;

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Reverse,
    InList,
}

/// What an element inherits: the specification's evaluation context.
struct EvaluationContext<'a> {
    subject: RdfaNode,
    /// `None` at the root.
    object: Option<RdfaNode>,
    /// Links from `subject` that wait for their other end.
    incomplete: &'a [(NamedNode, Direction)],
    language: Option<&'a str>,
    vocabulary: Option<&'a NamedNode>,
}

/// The nodes that an element's attributes establish.
struct Nodes {
    subject: RdfaNode,
    object: Option<RdfaNode>,
    typed: Option<RdfaNode>,
    /// What `resource`, `href` or `src` names.
    linked: Option<RdfaNode>,
    has_about: bool,
    /// Whether the element adds nothing, so that its children inherit what it did.
    is_skipped: bool,
}

struct RdfaReader<'a, 'g> {
    names: PrefixScope<'a>,
    document: RdfaNode,
    graph: &'g mut BoundedGraph,
}

fn blank() -> RdfaNode {
    Rc::new(BlankNode::default().into())
}

/// The words of `rel` or `rev`. Beside `property`, HTML's own link types are not RDFa.
fn link_words<'a>(element: ElementRef<'a>, name: &str) -> Option<Vec<&'a str>> {
    let words = attribute(element, name)?.split_ascii_whitespace();
    if attribute(element, "property").is_none() {
        return Some(words.collect());
    }
    Some(words.filter(|word| word.contains(':')).collect()).filter(|words: &Vec<_>| !words.is_empty())
}

impl<'a> RdfaReader<'a, '_> {
    fn visit(
        &mut self,
        element: ElementRef<'a>,
        outer: &EvaluationContext<'_>,
        outer_lists: &mut Lists,
    ) -> WithinBudget {
        let get = |name| attribute(element, name);
        // Steps 2 to 4.
        let own_vocabulary = get("vocab").map(|iri| self.vocabulary(iri)).transpose()?;
        let vocabulary = own_vocabulary.as_ref().map_or(outer.vocabulary, Option::as_ref);
        let outer_prefixes = self.names.enter(element, get("prefix"));
        let language = own_language(element).or(outer.language);

        let rel = link_words(element, "rel");
        let rev = link_words(element, "rev");
        let has_link = rel.is_some() || rev.is_some();
        let mut nodes = self.establish(element, outer, has_link)?;
        let subject = nodes.subject.clone();
        // Step 7.
        if let Some(typed) = &nodes.typed {
            for class in self.words(get("typeof").unwrap_or_default().split_ascii_whitespace(), vocabulary)? {
                self.graph.add(TripleRef::new(&**typed, rdf::TYPE, &class))?;
            }
        }
        // Step 12, before the lists of this element's own subject take over.
        for (predicate, direction) in outer.incomplete.iter().filter(|_| !nodes.is_skipped) {
            self.link(&outer.subject, predicate, *direction, &subject, outer_lists)?;
        }
        // Step 8.
        let mut own_lists = Lists::new();
        let is_same = outer.object.as_ref().is_some_and(|object| Rc::ptr_eq(object, &subject) || *object == subject);
        let lists =
            if is_same && (nodes.is_skipped || outer.incomplete.is_empty()) { outer_lists } else { &mut own_lists };
        // Steps 9 and 10.
        let forward = if get("inlist").is_some() { Direction::InList } else { Direction::Forward };
        let mut incomplete = Vec::new();
        for (words, direction) in [(rel, forward), (rev, Direction::Reverse)] {
            for predicate in self.predicates(words.into_iter().flatten(), vocabulary)? {
                if let Some(object) = &nodes.object {
                    self.link(&subject, &predicate, direction, object, lists)?;
                    continue;
                }
                if matches!(direction, Direction::InList) {
                    lists.entry(predicate.clone()).or_default();
                }
                incomplete.push((predicate, direction));
            }
        }
        if !incomplete.is_empty() {
            nodes.object = Some(blank());
        }
        // Step 11.
        let predicates = self.predicates(get("property").unwrap_or_default().split_ascii_whitespace(), vocabulary)?;
        if !predicates.is_empty() {
            let value = self.value(element, &nodes, has_link, language, vocabulary)?;
            for predicate in &predicates {
                self.state(&subject, predicate, forward, &value, lists)?;
            }
        }
        // Step 13.
        let scope = if nodes.is_skipped {
            EvaluationContext {
                subject: outer.subject.clone(),
                object: outer.object.clone(),
                incomplete: outer.incomplete,
                language,
                vocabulary,
            }
        } else {
            let object = nodes.object.or_else(|| Some(subject.clone()));
            EvaluationContext { subject: subject.clone(), object, incomplete: &incomplete, language, vocabulary }
        };
        // Lists belong to this subject, and reach children about another only to be completed.
        let object = scope.object.clone().filter(|object| scope.incomplete.is_empty() && *object != subject);
        let mut object_lists = Lists::new();
        for child in element.child_elements() {
            self.visit(child, &scope, if object.is_some() { &mut object_lists } else { &mut *lists })?;
        }
        self.names.leave(outer_prefixes);
        // Step 14.
        self.close_lists(object.as_ref().unwrap_or(&subject), object_lists)?;
        self.close_lists(&subject, own_lists)
    }

    fn vocabulary(&mut self, reference: &str) -> WithinBudget<Option<NamedNode>> {
        match self.names.iri(reference) {
            NamedOrBlankNode::NamedNode(iri) if !reference.trim_ascii().is_empty() => {
                self.graph.add(TripleRef::new(&*self.document, USES_VOCABULARY, &iri))?;
                Ok(Some(iri))
            }
            _ => Ok(None),
        }
    }

    /// Steps 5 and 6.
    fn establish(
        &mut self,
        element: ElementRef<'a>,
        outer: &EvaluationContext<'_>,
        has_link: bool,
    ) -> WithinBudget<Nodes> {
        let get = |name| attribute(element, name);
        let about = self.node(get("about").and_then(|value| self.names.resource(value)))?;
        let resource = get("resource").and_then(|value| self.names.resource(value));
        let linked =
            self.node(resource.or_else(|| get("href").or_else(|| get("src")).map(|iri| self.names.iri(iri))))?;
        let about = about.or_else(|| Some(self.document.clone()).filter(|_| outer.object.is_none()));
        let inherited = outer.object.clone().unwrap_or_else(|| self.document.clone());
        let has_about = get("about").is_some();
        let has_type = get("typeof").is_some();
        let has_property = get("property").is_some();
        if has_link || (has_property && get("content").is_none() && get("datatype").is_none()) {
            let typed = has_type.then(|| about.clone().or_else(|| linked.clone()).unwrap_or_else(blank));
            let typed_object = typed.clone().filter(|_| about.is_none());
            let object = if has_link { linked.clone().or(typed_object) } else { typed_object };
            return Ok(Nodes {
                subject: about.unwrap_or(inherited),
                object,
                typed,
                linked,
                has_about,
                is_skipped: false,
            });
        }
        let is_section = matches!(element.value().name(), "head" | "body");
        let own = match &linked {
            Some(linked) if outer.object.is_none() && !has_about => Some(linked.clone()),
            _ => about.or_else(|| linked.clone()).or_else(|| (has_type && !is_section).then(blank)),
        };
        let is_skipped = own.is_none() && !has_property && !is_section;
        let subject = own.unwrap_or(inherited);
        Ok(Nodes { typed: has_type.then(|| subject.clone()), subject, object: None, linked, has_about, is_skipped })
    }

    fn value(
        &mut self,
        element: ElementRef<'a>,
        nodes: &Nodes,
        has_link: bool,
        language: Option<&str>,
        vocabulary: Option<&NamedNode>,
    ) -> WithinBudget<Term> {
        let get = |name| attribute(element, name);
        let datatype =
            get("datatype").map(|word| self.predicates(word.split_ascii_whitespace(), vocabulary)).transpose()?;
        let datatype = datatype.map(|mut iris| iris.pop());
        let content = get("content");
        let datetime = get("datetime");
        if let Some(Some(datatype)) =
            datatype.as_ref().filter(|it| it.as_ref().is_some_and(|it| *it == rdf::XML_LITERAL || *it == rdf::HTML))
        {
            let markup = element.inner_html();
            self.graph.spend(markup.len())?;
            return Ok(Literal::new_typed_literal(markup, datatype.clone()).into());
        }
        if datatype.is_none() && content.is_none() && datetime.is_none() {
            let typed = nodes.typed.as_ref().filter(|_| !nodes.has_about);
            if let Some(node) = nodes.linked.as_ref().filter(|_| !has_link).or(typed) {
                return Ok(NamedOrBlankNode::clone(node).into());
            }
        }
        let text = content.or(datetime).map_or_else(|| self.graph.text(element), |text| Ok(text.to_owned()))?;
        let is_temporal = content.is_none() && (datetime.is_some() || element.value().name() == "time");
        Ok(Term::Literal(match datatype {
            Some(Some(datatype)) => Literal::new_typed_literal(text, datatype),
            None if is_temporal => temporal(&text, language),
            _ => plain(&text, language),
        }))
    }

    fn node(&mut self, node: Option<NamedOrBlankNode>) -> WithinBudget<Option<RdfaNode>> {
        if let Some(NamedOrBlankNode::NamedNode(iri)) = &node {
            self.graph.spend(iri.as_str().len())?;
        }
        Ok(node.map(Rc::new))
    }

    fn words<'w>(
        &mut self,
        words: impl Iterator<Item = &'w str>,
        vocabulary: Option<&NamedNode>,
    ) -> WithinBudget<Vec<NamedOrBlankNode>> {
        let mut nodes = Vec::new();
        for word in words {
            nodes.extend(self.node(self.names.word(word, vocabulary))?.map(Rc::unwrap_or_clone));
        }
        Ok(nodes)
    }

    fn predicates<'w>(
        &mut self,
        words: impl Iterator<Item = &'w str>,
        vocabulary: Option<&NamedNode>,
    ) -> WithinBudget<Vec<NamedNode>> {
        Ok(self.words(words, vocabulary)?.into_iter().filter_map(|node| Term::from(node).try_into().ok()).collect())
    }

    fn link(
        &mut self,
        subject: &RdfaNode,
        predicate: &NamedNode,
        direction: Direction,
        object: &RdfaNode,
        lists: &mut Lists,
    ) -> WithinBudget {
        match direction {
            Direction::Reverse => self.graph.add(TripleRef::new(&**object, predicate, &**subject)),
            _ => self.state(subject, predicate, direction, &NamedOrBlankNode::clone(object).into(), lists),
        }
    }

    fn state(
        &mut self,
        subject: &RdfaNode,
        predicate: &NamedNode,
        direction: Direction,
        object: &Term,
        lists: &mut Lists,
    ) -> WithinBudget {
        self.graph.add(TripleRef::new(&**subject, predicate, object))?;
        if matches!(direction, Direction::InList) {
            // A member is paid for as the triple that it will become.
            let Some(triple) = self.graph.triples.pop() else { return Ok(()) };
            lists.entry(triple.predicate).or_default().push(triple.object);
        }
        Ok(())
    }

    fn close_lists(&mut self, subject: &RdfaNode, lists: Lists) -> WithinBudget {
        for (predicate, members) in lists {
            let mut rest = NamedOrBlankNode::from(rdf::NIL);
            for member in members.iter().rev() {
                let cell = BlankNode::default();
                self.graph.add(TripleRef::new(&cell, rdf::FIRST, member))?;
                self.graph.add(TripleRef::new(&cell, rdf::REST, &rest))?;
                rest = cell.into();
            }
            self.graph.add(TripleRef::new(&**subject, &predicate, &rest))?;
        }
        Ok(())
    }
}
