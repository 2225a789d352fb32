//! A document's statements as N-Quads whose graph is the document's URL.

use std::borrow::Cow;

use anyhow::Result;
use itertools::Itertools;

use crate::io::spill::Index;
use crate::iri;
use crate::rdf::{Statements, Term};
use crate::web::replay::documents::Listed;

/// Gives the IRI to write in place of another, or `None` to keep it.
pub type Rename<'a> = dyn Fn(&str) -> Result<Option<String>> + 'a;

/// One document's distinct statements.
pub struct Quads {
    pub round: usize,
    pub pld: String,
    pub text: String,
    pub count: u64,
}

impl Quads {
    /// Blank node labels start with a hash of the document's URL.
    pub fn new(Listed { url, round, .. }: &Listed, statements: &Statements, rename: &Rename) -> Result<Self> {
        let mut out = String::with_capacity(statements.as_nquads().len() + statements.len() * (url.len() + 3));
        let blank = format!("_:d{:032x}", Index::key(url));
        let mut may_repeat = false;
        // Subjects and predicates tend to stay the same from one statement to the next.
        let mut latest: [Option<(Term, Cow<str>)>; 3] = Default::default();
        for statement in statements.iter() {
            for (term, latest) in
                [statement.subject, statement.predicate, statement.object].into_iter().zip(&mut latest)
            {
                let (_, text) = match latest.take_if(|(latest, _)| *latest == term) {
                    Some(same) => latest.insert(same),
                    None => latest.insert((term, spell(term, &blank, rename)?)),
                };
                may_repeat |= term.iri().is_some() && text != term.as_str();
                out.extend([text, " "]);
            }
            may_repeat |= statement.graph.is_some();
            out.extend(["<", url, "> .\n"]);
        }
        if may_repeat {
            out = out.split_inclusive('\n').unique().collect();
        }
        let count = memchr::memchr_iter(b'\n', out.as_bytes()).count() as u64;
        Ok(Self { round: *round as usize, pld: iri::pld(iri::host(url)).into(), text: out, count })
    }
}

fn spell<'a>(term: Term<'a>, blank: &str, rename: &Rename) -> Result<Cow<'a, str>> {
    Ok(match (term.blank(), term.iri().map(rename).transpose()?.flatten()) {
        (Some(label), _) => [blank, label].concat().into(),
        (_, Some(iri)) => ["<", &iri, ">"].concat().into(),
        _ => term.as_str().into(),
    })
}
