//! A [`Web`] of stored responses, which `reparse`, `import` and `archive rescue` share.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use futures_util::FutureExt;

use crate::failure::{Failure, Phase};
use crate::iri::Iri;
use crate::rdf::{self, Lookup, NeedsContexts};
use crate::response::Response;
use crate::study::rows::{Purpose, StoredContext};
use crate::study::table::Timestamp;
use crate::web::dereference::context::{self, ContextCache, PinnedContexts};
use crate::web::dereference::{Ending, Judge, Miss, ParsedBody, Web, WebReply, dereference};

/// A response, and when it was captured.
pub struct StoredReply {
    pub reply: WebReply,
    pub at: Timestamp,
}

/// Where a replay finds its responses.
pub trait ResponseSource: Send {
    /// The response to a request, the failure that it met, or `None` if the source knows neither.
    fn find(&mut self, url: &Iri, purpose: Purpose) -> impl Future<Output = Result<Option<StoredReply>, Miss>> + Send;

    /// The URL that the relative IRIs in the response for `url` were written for.
    fn base(&self, url: &Iri) -> Iri {
        url.clone()
    }
}

/// What the replays of one command share.
pub struct ReplayState {
    pub options: rdf::Options,
    pub contexts: Arc<ContextCache>,
    pub judge: Arc<Judge>,
}

/// The web as a source holds it, for one IRI. What the source lacks is `not_scheduled`.
pub struct Replay<'a, S> {
    pub source: S,
    state: &'a ReplayState,
    max_redirects: u32,
    /// The contexts that were found in the source, and that the cache did not hold.
    pub new_contexts: Vec<StoredContext<'static>>,
    /// CDIRI candidates that the source lacks.
    pub unvalidated: u64,
    /// Contexts, and targets of links and refreshes, that it lacks.
    pub unfetched: u64,
    /// When the latest response was captured.
    captured_at: Timestamp,
}

impl<'a, S: ResponseSource> Replay<'a, S> {
    /// A replay whose chains follow up to `max_redirects` redirects.
    pub fn new(source: S, state: &'a ReplayState, max_redirects: u32) -> Self {
        let captured_at = Timestamp::default();
        Self { source, state, max_redirects, new_contexts: Vec::new(), unvalidated: 0, unfetched: 0, captured_at }
    }

    /// Dereferences an IRI as a crawl would.
    pub async fn dereference(&mut self, iri: &Iri) -> Result<Ending> {
        let max_redirects = self.max_redirects;
        dereference(self, iri, max_redirects).await
    }

    /// As [`Self::dereference`], for a source that never waits.
    pub fn dereference_now(&mut self, iri: &Iri) -> Result<Ending> {
        self.dereference(iri).now_or_never().context("reading a stored response had to wait")?
    }

    async fn find_context(&mut self, key: &str) -> Result<Lookup> {
        let state = self.state;
        let max_redirects = self.max_redirects;
        let Ok(url) = Iri::parse(key) else { return Ok(Lookup::Unavailable) };
        let landing = context::find(self, &url, max_redirects).await?;
        let response = landing.reply.as_ref().map(|reply| &reply.response).filter(|response| response.status == 200);
        let prepare = |response: &Arc<Response>| {
            context::prepare(key, landing.url(), response, state.options.max_bytes, self.captured_at)
        };
        let Some((context, row)) = response.and_then(prepare) else {
            return Ok(state.contexts.insert_failure(key, None));
        };
        let found = state.contexts.insert(key, context, row.body.len());
        self.new_contexts.push(row);
        Ok(found)
    }
}

impl<S: ResponseSource> Web for Replay<'_, S> {
    async fn get(&mut self, url: &Iri, purpose: Purpose, _cookie: Option<&str>) -> Result<WebReply, Miss> {
        let Some(StoredReply { reply, at }) = self.source.find(url, purpose).await? else {
            match purpose {
                Purpose::Validate => self.unvalidated += 1,
                Purpose::Context | Purpose::Alternate | Purpose::Refresh => self.unfetched += 1,
                _ => {}
            }
            return Err(Failure::NotScheduled.at(Phase::Schedule, "its response is not stored").into());
        };
        self.captured_at = at;
        Ok(reply)
    }

    async fn read(&mut self, url: &Iri, response: Arc<Response>) -> Result<ParsedBody, Miss> {
        let base = self.source.base(url);
        let contexts = PinnedContexts::new(self.state.contexts.clone());
        loop {
            let needed = match ParsedBody::read(&base, &response, &self.state.options, &contexts) {
                Ok(page) => return Ok(page?),
                Err(NeedsContexts(urls)) => urls,
            };
            for url in needed {
                let key = context::key(&url);
                let found = Box::pin(self.find_context(&key)).await?;
                contexts.pin(&key, found);
            }
        }
    }

    fn judge(&self) -> Arc<Judge> {
        self.state.judge.clone()
    }
}
