//! What a publisher can do about the names that a document uses.

use crate::iri::{self, Iri};
use crate::pinguin::{Facts, Rule, Via};
use crate::rdf::vocabulary::SAME_AS;
use crate::rdf::{Document, Statement, Term};
use crate::web::dereference::Ending;

/// A subject that differs from the IRI by at most this many edits is taken for a misspelling.
const NEAR_EDITS: usize = 2;

/// Advice on an IRI, as it was `asked` with its fragment, unless the document describes it as it should.
pub fn fix(asked: &Iri, ending: &Ending, document: &Document) -> Option<String> {
    let iri = ending.iri();
    let Some(cdiri) = &ending.cdiri else { return (document.triples > 0).then(|| without_cdiri(ending, document)) };
    let fragment = &asked.as_str()[iri.as_str().len()..];
    let name = format!("{}{fragment}", cdiri.iri);
    let is = |term: Term, wanted: &str| term.iri().is_some_and(|found| iri::key(found) == iri::key(wanted));
    let has = |wanted: &dyn Fn(Statement) -> bool| document.statements.iter().any(wanted);
    let is_moved = ending.final_url().target() != iri.target()
        && !ending.chain.iter().any(|member| matches!(member.via, Via::SeeOther | Via::Alternate));
    Some(match cdiri.rule {
        Rule::Mention => format!("<{}> is only an object. Make it a subject; in JSON-LD, by \"@id\".", cdiri.iri),
        _ if !fragment.is_empty() && !has(&|it| is(it.subject, &name)) => {
            let advice = nearest_subject(&name, document).map_or("Add it.".into(), |near| {
                format!("It does describe <{near}>: check the spelling and the prefix, or add the term.")
            });
            format!("The document does not describe <{name}>. {advice}")
        }
        Rule::Direct if is_moved && fragment.is_empty() => {
            "The IRI redirects to a document about it as if it had moved. Redirect with a 303.".into()
        }
        Rule::Direct => return None,
        _ if has(&|it| is(it.subject, &name) && is(it.predicate, SAME_AS) && is(it.object, asked.as_str())) => {
            return None;
        }
        _ => format!(
            "The document uses <{name}>, so links to <{asked}> do not join with it. If they name one thing, say that \
             the first is owl:sameAs the second. If the first is only the document, make the second the subject, and \
             redirect to it with a 303."
        ),
    })
}

fn nearest_subject<'a>(name: &str, document: &'a Document) -> Option<&'a str> {
    let subjects = document.statements.iter().filter_map(|statement| statement.subject.iri());
    let near = subjects.filter(|subject| subject.len().abs_diff(name.len()) <= NEAR_EDITS);
    let (edits, subject) = near.map(|subject| (strsim::levenshtein(subject, name), subject)).min()?;
    (edits <= NEAR_EDITS).then_some(subject)
}

fn without_cdiri(ending: &Ending, document: &Document) -> String {
    let iri = ending.iri();
    let facts = Facts::new(&ending.chain, document);
    let mut subjects =
        facts.subjects().iter().filter_map(|(subject, _)| Some(Iri::parse(subject).ok()?.without_fragment()));
    match subjects.find(|subject| subject.target() == iri.target()) {
        Some(twin) if twin.authority() == iri.authority() => format!(
            "The document uses <{twin}>, with the other scheme, and that does not dereference here. Use one scheme in \
             the document and in links to it, and serve that one."
        ),
        Some(other) => format!(
            "The document uses <{other}>, on another host or port. Publish it under that name; for a staging server, \
             check that IRI with --dns naming a server that leads there."
        ),
        None => format!(
            "The document does not describe <{iri}>. Use that IRI as a subject, or link to the one that the document uses."
        ),
    }
}
