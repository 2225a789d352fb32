//! The IRIs of a document, compared by normal form and without their fragments.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use crate::iri::{self, Iri};
use crate::rdf::{Document, Term};

const PRIMARY_TOPIC: &str = "http://xmlns.com/foaf/0.1/primaryTopic";

pub(super) fn key(iri: &str) -> Cow<'_, str> {
    iri::key(iri::without_fragment(iri))
}

/// An IRI as the document first spells it, and how often it occurs.
#[derive(Clone, Copy)]
pub(super) struct IriUse<'a> {
    pub spelling: &'a str,
    pub count: u64,
    first: usize,
}

#[derive(Default)]
struct IriCounts<'a>(HashMap<Cow<'a, str>, IriUse<'a>>);

impl<'a> IriCounts<'a> {
    fn new(terms: impl Iterator<Item = Term<'a>>) -> Self {
        let mut names = HashMap::default();
        for (first, (count, term)) in terms.dedup_with_count().enumerate() {
            if let Some(spelling) = term.iri().map(iri::without_fragment) {
                names.entry(key(spelling)).or_insert(IriUse { spelling, count: 0, first }).count += count as u64;
            }
        }
        Self(names)
    }

    fn spelling(&self, iri: &Iri) -> Option<&'a str> {
        self.0.get(&*key(iri.as_str())).map(|name| name.spelling)
    }

    fn by_frequency(&self) -> impl Iterator<Item = IriUse<'a>> + use<'a> {
        self.0.values().copied().sorted_by_key(|name| (Reverse(name.count), name.first))
    }
}

pub(super) struct DocumentIris<'a> {
    document: &'a Document,
    subjects: IriCounts<'a>,
    objects: OnceCell<IriCounts<'a>>,
}

impl<'a> DocumentIris<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self {
            document,
            subjects: IriCounts::new(document.statements.iter().map(|it| it.subject)),
            objects: OnceCell::new(),
        }
    }

    /// The document's spelling of `iri`, if that is a subject.
    pub fn subject(&self, iri: &Iri) -> Option<&'a str> {
        self.subjects.spelling(iri)
    }

    /// The document's spelling of `iri`, if that is an object.
    pub fn object(&self, iri: &Iri) -> Option<&'a str> {
        self.objects.get_or_init(|| IriCounts::new(self.document.statements.iter().map(|it| it.object))).spelling(iri)
    }

    /// The subjects, the most frequent first.
    pub fn by_frequency(&self) -> impl Iterator<Item = IriUse<'a>> + use<'a> {
        self.subjects.by_frequency()
    }

    /// The primary topic of one of the chain's `urls`, else the only one that is stated, else the
    /// most frequent subject if it is the subject or object of over half of the statements.
    pub fn topic<'u>(&self, urls: impl DoubleEndedIterator<Item = &'u Iri>) -> Option<&'a str> {
        let statements = || self.document.statements.iter();
        let is = |term: Term<'_>, wanted: &str| term.iri().is_some_and(|iri| key(iri) == wanted);
        let stated = || statements().filter(|it| it.predicate.iri() == Some(PRIMARY_TOPIC));
        let own = urls.rev().find_map(|url| {
            let page = key(url.as_str());
            stated().filter(|it| is(it.subject, &page)).find_map(|it| it.object.iri())
        });
        let only = || IriCounts::new(stated().map(|it| it.object)).0.into_values().exactly_one().ok();
        let dominant = || {
            self.by_frequency().next().filter(|name| {
                let wanted = key(name.spelling);
                statements().filter(|it| is(it.subject, &wanted) || is(it.object, &wanted)).count() * 2
                    > self.document.statements.len()
            })
        };
        own.map(iri::without_fragment).or_else(|| only().or_else(dominant).map(|name| name.spelling))
    }
}
