//! How the attempt to dereference an IRI ended, and the rows that say so.

use super::chain::Landing;
use super::page::ParsedBody;
use crate::failure::{FailureDetails, Outcome};
use crate::iri::{self, Iri};
use crate::pinguin::{Member, Rule, Via};
use crate::rdf::Document;
use crate::study::rows::{Exception, Parse, Request};
use crate::study::table::Text;
use crate::verdict::{Judgement, Reason};

/// The name under which a document describes the thing that was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cdiri {
    pub iri: String,
    pub rule: Rule,
}

/// The result for one IRI.
pub struct Ending {
    /// The IRI and each URL that was followed.
    pub chain: Vec<Member>,
    /// Set only if the outcome is `answered`.
    pub status: Option<u16>,
    pub media_type: Option<String>,
    /// The [`WebReply::hop`](super::WebReply::hop) of the final response.
    pub hop: Option<usize>,
    pub problem: Option<FailureDetails>,
    /// Where and how a link to RDF failed, if one did.
    pub alternate_problem: Option<(Iri, FailureDetails)>,
    /// Set if the status is 200.
    pub page: Option<ParsedBody>,
    pub cdiri: Option<Cdiri>,
    pub judgement: Judgement,
}

impl Ending {
    /// The ending of an IRI that was not asked for.
    pub fn unasked(iri: Iri, problem: FailureDetails) -> Self {
        Self::new(Landing { members: vec![Member { iri, via: Via::Seed }], reply: None, problem: Some(problem) }, None)
    }

    /// An ending with no CDIRI, and with the verdict that its status and failure give.
    pub(super) fn new(Landing { members, reply, problem }: Landing, page: Option<ParsedBody>) -> Self {
        let failure = problem.as_ref().map(|problem| problem.failure);
        let is_answered = failure.is_none_or(|failure| failure.outcome() == Outcome::Answered);
        let status = reply.as_ref().filter(|_| is_answered).map(|reply| reply.response.status);
        Self {
            chain: members,
            status,
            media_type: reply.as_ref().and_then(|reply| reply.response.media_type()),
            hop: reply.map(|reply| reply.hop),
            problem,
            alternate_problem: None,
            page,
            cdiri: None,
            judgement: Judgement { reason: Reason::of_answer(status.map(i32::from), failure), replacement: None },
        }
    }

    /// The IRI that was asked for.
    pub fn iri(&self) -> &Iri {
        &self.chain[0].iri
    }

    /// The last URL of the chain.
    pub fn final_url(&self) -> &Iri {
        &self.chain[self.chain.len() - 1].iri
    }

    /// What the final 200's body held, if it had one.
    pub fn document(&self) -> Option<&Document> {
        self.page.as_ref()?.document.as_ref()
    }

    /// The `requests` row, but for the seed set, round, attempts and times.
    pub fn request(&self) -> Request<'static> {
        let text = |text: &str| Text::Owned(text.into());
        let host = self.iri().host();
        let last = self.final_url();
        let document = self.document();
        let redirects = self.chain.iter().filter(|member| member.via.is_redirect()).count();
        let mut row = Request {
            host: text(host),
            pld: text(iri::pld(host)),
            tld: iri::tld(host).map(text),
            iri: text(self.iri().as_str()),
            status: self.status.map(i32::from),
            redirects: Some(redirects as i32),
            final_url: Some(text(last.as_str())),
            final_host: (last.host() != host).then(|| text(last.host())),
            media_type: self.media_type.as_deref().map(text),
            body_bytes: self.page.as_ref().map(|page| page.body_bytes as i64),
            rdf_format: document.and_then(|document| document.format).map(|format| format.name().into()),
            triples: document.map(|document| document.triples as i64),
            cdiri: self.cdiri.as_ref().map(|cdiri| text(&cdiri.iri)),
            cdiri_rule: self.cdiri.as_ref().map(|cdiri| cdiri.rule.name().into()),
            title: document.and_then(|document| document.title.as_deref()).map(text),
            phase: self.problem.as_ref().map(|problem| problem.phase),
            digest: self.page.as_ref().and_then(|page| page.content.digest()).map(Text::from),
            ..Request::default()
        };
        if let Some(problem) = &self.problem {
            row.fail(problem.failure);
        }
        row.set_verdict(self.judgement.clone());
        row
    }

    /// The `parses` row, but for the round and the payload's place.
    pub fn parse(&self) -> Option<Parse<'static>> {
        self.document().map(|document| Parse {
            iri: self.iri().to_string().into(),
            url: self.final_url().to_string().into(),
            declared_format: document.declared.map(|format| format.name().into()),
            rdf_format: document.format.map(|format| format.name().into()),
            result: document.result.name().into(),
            triples: document.triples as i64,
            errors: document.errors as i64,
            first_error: document.problems.first().map(|problem| problem.to_string().into()),
            ..Parse::default()
        })
    }

    /// The `exceptions` rows.
    pub fn exceptions(&self) -> impl Iterator<Item = Exception<'static>> {
        let own = self.problem.as_ref().map(|problem| (self.final_url(), problem));
        let alternate = self.alternate_problem.as_ref().map(|(url, problem)| (url, problem));
        own.into_iter()
            .chain(alternate)
            .map(|(url, problem)| Exception::met(self.iri().to_string().into(), url.to_string().into(), problem))
    }

    /// The distinct IRIs that the document links to, in normal form and without their fragments.
    pub fn link_targets(&self) -> Vec<String> {
        let statements = self.document().into_iter().flat_map(|document| document.statements.iter());
        let iris = statements.flat_map(|statement| [statement.subject.iri(), statement.object.iri()]).flatten();
        let mut targets: Vec<_> =
            iris.filter_map(|target| iri::normalize(iri::without_fragment(target)).ok()).collect();
        targets.sort_unstable();
        targets.dedup();
        targets.into_iter().map(Text::into_owned).collect()
    }
}
