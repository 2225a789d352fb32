//! What a publisher can do about the names that a document uses.

use crate::iri::{self, Iri};
use crate::pinguin::{CdiriRule, Facts, Via};
use crate::rdf::{Document, Statement, Term};
use crate::web::dereference::Ending;

const SAME_AS: &str = "http://www.w3.org/2002/07/owl#sameAs";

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
        CdiriRule::Mention => format!("<{}> is only an object. Make it a subject; in JSON-LD, by \"@id\".", cdiri.iri),
        _ if !fragment.is_empty() && !has(&|it| is(it.subject, &name)) => {
            format!("The document does not describe <{name}>, though it describes others under that name. Add it.")
        }
        CdiriRule::Direct if is_moved && fragment.is_empty() => {
            "The IRI redirects to a document about it as if it had moved. Redirect with a 303.".into()
        }
        CdiriRule::Direct => return None,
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

fn without_cdiri(ending: &Ending, document: &Document) -> String {
    let iri = ending.iri();
    let facts = Facts::new(&ending.chain, document);
    let mut subjects =
        facts.subjects().iter().filter_map(|(subject, _)| Some(Iri::parse(subject).ok()?.without_fragment()));
    match subjects.find(|subject| subject.target() == iri.target()) {
        Some(twin) if twin.authority() == iri.authority() => format!(
            "The document uses <{twin}>, with the other scheme, and that does not dereference here. Check that IRI too."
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
