//! Property copying (HTML+RDFa 1.1, section 3.5).

use foldhash::{HashMap, HashSet};
use oxrdf::vocab::rdf;
use oxrdf::{NamedNodeRef, TermRef, Triple, TripleRef};

use crate::rdf::html::graph::{BoundedGraph, WithinBudget};

const COPY: NamedNodeRef<'_> = NamedNodeRef::new_unchecked("http://www.w3.org/ns/rdfa#copy");
const PATTERN: NamedNodeRef<'_> = NamedNodeRef::new_unchecked("http://www.w3.org/ns/rdfa#Pattern");

fn marks_pattern(triple: &Triple) -> bool {
    triple.predicate == rdf::TYPE && triple.object.as_ref() == PATTERN.into()
}

fn subject(triple: &Triple) -> TermRef<'_> {
    triple.subject.as_ref().into()
}

/// Gives each subject the properties of the patterns that it copies, and removes those patterns.
pub(super) fn copy(graph: &mut BoundedGraph) -> WithinBudget {
    if !graph.triples.iter().any(marks_pattern) {
        return Ok(());
    }
    let triples = std::mem::take(&mut graph.triples);
    let mut patterns: HashMap<_, Vec<_>> =
        triples.iter().filter(|it| marks_pattern(it)).map(|it| (subject(it), Vec::new())).collect();
    for triple in triples.iter().filter(|triple| !marks_pattern(triple)) {
        patterns.entry(subject(triple)).and_modify(|properties| properties.push(triple));
    }
    let is_copy = |triple: &Triple| triple.predicate == COPY && patterns.contains_key(&triple.object.as_ref());
    let used: HashSet<_> = triples.iter().filter(|it| is_copy(it)).map(|it| it.object.as_ref()).collect();
    for triple in triples.iter().filter(|triple| !used.contains(&subject(triple))) {
        let mut pending = vec![triple];
        let mut copied = HashSet::default();
        while let Some(property) = pending.pop() {
            if !is_copy(property) {
                graph.add(TripleRef::new(&triple.subject, &property.predicate, &property.object))?;
            } else if copied.insert(property.object.as_ref()) {
                let properties = &patterns[&property.object.as_ref()];
                graph.spend(properties.len() * size_of::<Triple>())?;
                pending.extend(properties.iter().rev());
            }
        }
    }
    Ok(())
}
