//! From an IRI to its document and CDIRI: redirects, alternate links, parsing and validation.
//!
//! It does no I/O of its own. A [`Web`] gives the responses, so a live crawl, `reparse` and an
//! archive all judge an IRI in the same way.

mod chain;
pub mod context;
mod ending;
mod page;

use std::sync::Arc;

pub use chain::{Chain, Landing};
pub use ending::{Cdiri, Ending};
pub use page::Page;

use crate::failure::Problem;
use crate::iri::Iri;
use crate::pinguin::{self, Decision, Facts, Question, Validation, Via};
use crate::response::Response;
use crate::study::rows::Purpose;

/// A complete response.
#[derive(Debug, Clone)]
pub struct Reply {
    pub response: Arc<Response>,
    /// Set if the response asked for a wait that was too long.
    pub problem: Option<Problem>,
    /// The web's own number for the exchange, by which it finds the payload again.
    pub hop: usize,
}

/// Why there is no result.
#[derive(Debug)]
pub enum Miss {
    /// A failure, which is an outcome.
    Failed(Problem),
    /// An error of ours, which ends the work.
    Fatal(anyhow::Error),
}

impl From<Problem> for Miss {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

impl From<anyhow::Error> for Miss {
    fn from(error: anyhow::Error) -> Self {
        Self::Fatal(error)
    }
}

impl Miss {
    /// The failure; an error if it is fatal.
    pub fn problem(self) -> anyhow::Result<Problem> {
        match self {
            Self::Failed(problem) => Ok(problem),
            Self::Fatal(error) => Err(error),
        }
    }
}

/// A source of responses.
pub trait Web: Send {
    /// One exchange, with the chain's Cookie header. It follows no redirect.
    fn get(
        &mut self,
        url: &Iri,
        purpose: Purpose,
        cookie: Option<&str>,
    ) -> impl Future<Output = Result<Reply, Miss>> + Send;

    /// As [`Web::get`], with the path and query as a Location header spelt them. Only a live server can tell.
    fn get_as_spelt(
        &mut self,
        url: &Iri,
        _target: &str,
        purpose: Purpose,
        cookie: Option<&str>,
    ) -> impl Future<Output = Result<Reply, Miss>> + Send {
        self.get(url, purpose, cookie)
    }

    /// Reads a 200 by [`Page::read`], with whatever JSON-LD contexts it needs.
    fn read(&mut self, url: &Iri, response: Arc<Response>) -> impl Future<Output = Result<Page, Miss>> + Send;
}

/// Fetches an IRI, reads its document, and finds its CDIRI. Only a [`Miss::Fatal`] is an error.
pub async fn dereference(web: &mut impl Web, iri: &Iri, max_redirects: u32) -> anyhow::Result<Ending> {
    let mut ending = retrieve(web, iri, Purpose::Fetch, max_redirects).await?;
    let Some(document) = ending.document().filter(|document| document.triples > 0) else { return Ok(ending) };
    let facts = Facts::new(&ending.chain, document);
    let mut validations = Vec::new();
    ending.cdiri = loop {
        match facts.decide(&validations) {
            Decision::Found { cdiri, rule } => break Some(Cdiri { iri: cdiri, rule }),
            Decision::NotFound => break None,
            Decision::Validate(question) => validations.push(Box::pin(validate(web, question, max_redirects)).await?),
        }
    };
    Ok(ending)
}

async fn validate(web: &mut impl Web, question: Question, max_redirects: u32) -> anyhow::Result<Validation> {
    let ending = retrieve(web, &question.iri, Purpose::Validate, max_redirects).await?;
    Ok(Validation {
        final_url: (ending.status == Some(200)).then(|| ending.final_url().clone()),
        is_subject: ending.document().is_some_and(|document| pinguin::is_subject(document, &question.iri)),
        iri: question.iri,
    })
}

/// Follows an IRI to its page, and on to the RDF that the page names as its alternate.
async fn retrieve(web: &mut impl Web, iri: &Iri, purpose: Purpose, max_redirects: u32) -> anyhow::Result<Ending> {
    let mut chain = Chain::new(purpose, max_redirects);
    let landing = chain.follow(web, iri, Via::Seed).await?;
    let mut ending = Ending::read(web, landing).await?;
    let Some(target) = ending.page.as_ref().and_then(|page| page.alternate.clone()) else { return Ok(ending) };
    let alternate = Box::pin(async {
        let landing = chain.follow(web, &target, Via::Alternate).await?;
        Ending::read(web, landing).await
    });
    let mut alternate = alternate.await?;
    if alternate.document().is_none_or(|document| document.triples == 0) {
        ending.alternate_problem = alternate.problem.take().map(|problem| (alternate.final_url().clone(), problem));
        return Ok(ending);
    }
    ending.chain.append(&mut alternate.chain);
    Ok(Ending { chain: ending.chain, ..alternate })
}
