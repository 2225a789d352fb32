//! The Pinguin algorithm: from a chain of URLs and the document at its end to a CDIRI, the name
//! under which the document describes the thing that was asked for.
//!
//! It is pure. Where a rule needs another fetch it asks a [`ValidationRequest`], and is called again with
//! the [`Validation`].
//!
//! ```
//! use ldhealth::iri::Iri;
//! use ldhealth::pinguin::{Decision, Facts, Member, Rule, Via};
//! use ldhealth::rdf::{self, NoContexts, Options};
//!
//! let chain = [
//!     Member { iri: Iri::parse("http://a.test/thing")?, via: Via::Seed },
//!     Member { iri: Iri::parse("https://a.test/thing")?, via: Via::Redirect },
//! ];
//! let document = rdf::read(b"<#it> a <Thing> .", None, "https://a.test/thing", &Options::default(), &NoContexts)?;
//! let found = Decision::Found { cdiri: "https://a.test/thing".into(), rule: Rule::Redirect };
//! assert_eq!(Facts::new(&chain, &document).decide(&[]), found);
//! # anyhow::Ok(())
//! ```

mod names;
#[cfg(test)]
mod tests;

use strum::{Display, EnumString, IntoStaticStr};

use self::names::{DocumentIris, key};
use crate::iri::Iri;
use crate::rdf::Document;
use crate::verdict::url_parts::UrlParts;

const LISTED_SUBJECTS: usize = 5;

/// How a member of a chain was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// It was asked for.
    Seed,
    /// By a 301 or a 308: it is another name of the same thing.
    Permanent,
    /// By any other redirect but 303: likewise.
    Redirect,
    /// By a page's refresh: likewise.
    Refresh,
    /// By a 303: it is a document about the thing.
    SeeOther,
    /// By a page's link to RDF: it is a document about the thing.
    Alternate,
}

impl Via {
    /// How the target of a 3xx with this status is reached.
    pub fn of_status(status: u16) -> Self {
        match status {
            301 | 308 => Self::Permanent,
            303 => Self::SeeOther,
            _ => Self::Redirect,
        }
    }

    /// Whether it is by a 3xx.
    pub fn is_redirect(self) -> bool {
        matches!(self, Self::Permanent | Self::Redirect | Self::SeeOther)
    }
}

/// The seed, or a URL that was followed from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The URL.
    pub iri: Iri,
    /// How it was reached.
    pub via: Via,
}

/// Why an IRI is the CDIRI, from the strictest reason to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Rule {
    /// The seed is a subject.
    Direct,
    /// A URL that the seed redirects to is a subject.
    Redirect,
    /// The http or https twin of one of those is a subject, also in the document that it leads to.
    Scheme,
    /// The document's topic is in the chain, or leads to the same document.
    Topic,
    /// The seed, or a URL that it redirects to, is an object.
    Mention,
}

impl Rule {
    /// The name in a study's tables.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// An IRI that has to be fetched before a rule can be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidationRequest {
    /// What to fetch.
    pub iri: Iri,
    /// Whether [`Validation::is_subject`] matters.
    pub needs_document: bool,
}

/// The answer to a [`ValidationRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validation {
    /// What was fetched.
    pub iri: Iri,
    /// Where it ended, if that was in a 200.
    pub final_url: Option<Iri>,
    /// Whether [`is_subject`] holds for `iri` and the document there.
    pub is_subject: bool,
}

/// What the rules come to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// A rule holds.
    Found {
        /// The CDIRI in the publisher's spelling, without its fragment.
        cdiri: String,
        /// The first rule that holds.
        rule: Rule,
    },
    /// No rule holds.
    NotFound,
    /// Decide again with the answer to this.
    Validate(ValidationRequest),
}

/// An IRI for which a rule holds, if its question is answered well.
#[derive(Clone, Debug)]
struct CdiriCandidate {
    rule: Rule,
    spelling: String,
    question: Option<ValidationRequest>,
}

/// All that the rules need of a chain and its document, so that the document can be dropped.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// In the order of the rules, up to the first that needs no validation.
    candidates: Vec<CdiriCandidate>,
    final_url: Option<Iri>,
    subjects: Vec<(String, u64)>,
}

impl Facts {
    /// Applies the rules to a chain, which starts with the seed, and to the document at its end.
    pub fn new(chain: &[Member], document: &Document) -> Self {
        let Some(last) = chain.last().filter(|_| document.triples > 0) else { return Self::default() };
        let names = DocumentIris::new(document);
        let mut facts = Self { final_url: Some(last.iri.clone()), ..Self::default() };
        for candidate in candidates(chain, &names) {
            let is_sure = candidate.question.is_none();
            facts.candidates.push(candidate);
            if is_sure {
                return facts;
            }
        }
        facts.subjects =
            names.by_frequency().take(LISTED_SUBJECTS).map(|it| (it.spelling.to_owned(), it.count)).collect();
        facts
    }

    /// The decision, given the answers to the questions so far.
    pub fn decide(&self, validations: &[Validation]) -> Decision {
        for CdiriCandidate { rule, spelling, question } in &self.candidates {
            if let Some(question) = question {
                let Some(answer) = validations.iter().find(|answer| answer.iri == question.iri) else {
                    return Decision::Validate(question.clone());
                };
                let Some((theirs, ours)) = answer.final_url.as_ref().zip(self.final_url.as_ref()) else { continue };
                let is_same = |ours: &Iri| key(ours.as_str()) == key(theirs.as_str());
                let holds =
                    if question.needs_document { answer.is_subject } else { is_same(ours) || is_same(&ours.twin()) };
                if !holds {
                    continue;
                }
            }
            return Decision::Found { cdiri: spelling.clone(), rule: *rule };
        }
        Decision::NotFound
    }

    /// The document's most frequent subjects, each with its number of statements: what to show when
    /// there is no CDIRI. Empty if a rule holds with no validation.
    pub fn subjects(&self) -> &[(String, u64)] {
        &self.subjects
    }
}

/// Whether `iri` is a subject in `document`, by normal forms and with fragments dropped.
pub fn is_subject(document: &Document, iri: &Iri) -> bool {
    DocumentIris::new(document).subject(iri).is_some()
}

/// Whether `iri` is the seed or its twin, by normal forms and with fragments dropped.
pub fn is_seed_or_twin(seed: &Iri, iri: &str) -> bool {
    key(iri) == key(seed.as_str()) || key(iri) == key(seed.twin().as_str())
}

/// Dead IRIs are often sent to a home page, to a folder above them, or by a 303 to a document that describes
/// itself. They must not take the name of that place.
fn may_be_cdiri(chain: &[Member], iri: &Iri) -> bool {
    let seed = UrlParts::new(chain[0].iri.as_str());
    let place = UrlParts::new(iri.as_str());
    let mut after_303 =
        chain.iter().skip_while(|member| member.via != Via::SeeOther).take_while(|member| member.via != Via::Alternate);
    let is_elsewhere = place.is_home() && !seed.is_home()
        || place.is_above(seed) && !place.is_home()
        || after_303.any(|member| is_seed_or_twin(&member.iri, iri.as_str()));
    !is_elsewhere || is_seed_or_twin(&chain[0].iri, iri.as_str())
}

/// The candidates of each rule in turn, worked out only as they are needed.
fn candidates<'a>(chain: &'a [Member], names: &'a DocumentIris<'a>) -> impl Iterator<Item = CdiriCandidate> + 'a {
    let about = chain.iter().position(|member| matches!(member.via, Via::SeeOther | Via::Alternate));
    let is_allowed = move |iri: &Iri| may_be_cdiri(chain, iri);
    let identity = chain[..about.unwrap_or(chain.len())].iter().filter(move |member| is_allowed(&member.iri));
    let sure = |rule, spelling: &str| CdiriCandidate { rule, spelling: spelling.to_owned(), question: None };
    // Fetching a member of the chain would only lead to this document again.
    let unless_in_chain = move |rule, spelling: &str, iri: Iri| {
        let is_member = chain.iter().any(|member| key(member.iri.as_str()) == key(iri.as_str()));
        let question = ValidationRequest { iri: iri.without_fragment(), needs_document: rule == Rule::Scheme };
        CdiriCandidate { question: (!is_member).then_some(question), ..sure(rule, spelling) }
    };

    let described = identity.clone().filter_map(move |member| {
        Some(sure(if member.via == Via::Seed { Rule::Direct } else { Rule::Redirect }, names.subject(&member.iri)?))
    });
    let twins = identity.clone().map(|member| member.iri.twin());
    let twins = twins.filter_map(move |twin| Some(unless_in_chain(Rule::Scheme, names.subject(&twin)?, twin)));
    let topic = about.into_iter().filter_map(move |_| {
        let spelling = names.topic(chain.iter().map(|member| &member.iri))?;
        Some(unless_in_chain(Rule::Topic, spelling, Iri::parse(spelling).ok().filter(is_allowed)?))
    });
    let mentioned = identity.filter_map(move |member| Some(sure(Rule::Mention, names.object(&member.iri)?)));
    described.chain(twins).chain(topic).chain(mentioned)
}
