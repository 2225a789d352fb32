//! What dereferencing needs of the web, whether that is live or stored.

use std::sync::Arc;

use super::judge::Judge;
use super::page::ParsedBody;
use crate::failure::FailureDetails;
use crate::iri::Iri;
use crate::response::Response;
use crate::study::rows::Purpose;

/// A complete response.
#[derive(Debug, Clone)]
pub struct WebReply {
    pub response: Arc<Response>,
    /// Set if the response asked for a wait that was too long.
    pub problem: Option<FailureDetails>,
    /// The web's own number for the exchange, by which it finds the payload again.
    pub hop: usize,
}

/// Why there is no result.
#[derive(Debug)]
pub enum Miss {
    /// A failure, which is an outcome.
    Failed(FailureDetails),
    /// An error of ours, which ends the work.
    Fatal(anyhow::Error),
}

impl From<FailureDetails> for Miss {
    fn from(problem: FailureDetails) -> Self {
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
    pub fn problem(self) -> anyhow::Result<FailureDetails> {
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
    ) -> impl Future<Output = Result<WebReply, Miss>> + Send;

    /// As [`Web::get`], with the path and query as a Location header spelt them. Only a live server can tell.
    fn get_as_spelt(
        &mut self,
        url: &Iri,
        _target: &str,
        purpose: Purpose,
        cookie: Option<&str>,
    ) -> impl Future<Output = Result<WebReply, Miss>> + Send {
        self.get(url, purpose, cookie)
    }

    /// Reads a 200 by [`ParsedBody::read`], with whatever JSON-LD contexts it needs.
    fn read(&mut self, url: &Iri, response: Arc<Response>) -> impl Future<Output = Result<ParsedBody, Miss>> + Send;

    /// What the verdicts on this web share. By default they have the built-in marks and no controls.
    fn judge(&self) -> Arc<Judge> {
        Arc::default()
    }
}
