//! The live web, as dereferencing sees it: opt-outs and robots.txt bind every hop.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use super::request::HttpRequest;
use super::shared::Client;
use super::visit::Visit;
use crate::failure::Failure;
use crate::iri::Iri;
use crate::rdf::{Context, Lookup};
use crate::response::Response;
use crate::study::rows::{Purpose, StoredContext};
use crate::web::dereference::context;
use crate::web::dereference::{Judge, Miss, ParsedBody, Web, WebReply};

/// Parsing a smaller body takes less time than handing it to another thread.
const PARSED_IN_PLACE: usize = 8 << 10;
/// About the most that is kept of a page that is not RDF itself.
const PAGE_BYTES: u64 = 32 << 10;
/// The pause before each try for a context. Many pages need it, so a transient failure is not the end.
const CONTEXT_PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3)];

impl Client {
    /// One exchange, after robots.txt and with Retry-After obeyed. It follows no redirect.
    pub async fn get(&self, url: &Iri, headers: HeaderMap) -> Result<WebReply, Miss> {
        self.visit(headers).get(url, Purpose::Fetch, None).await
    }
}

impl Web for Visit<'_> {
    async fn get(&mut self, url: &Iri, purpose: Purpose, cookie: Option<&str>) -> Result<WebReply, Miss> {
        self.get_as_spelt(url, url.target(), purpose, cookie).await
    }

    async fn get_as_spelt(
        &mut self,
        url: &Iri,
        target: &str,
        purpose: Purpose,
        cookie: Option<&str>,
    ) -> Result<WebReply, Miss> {
        self.unprocessed = None;
        if purpose != Purpose::Robots {
            self.purpose = purpose;
        }
        if let Some(earlier) = self.journal.replay(url, purpose) {
            return Ok(earlier?);
        }
        let result = self.get_live(url, target, purpose, cookie).await;
        let bytes = match &result {
            // The end of a robots.txt chain is remembered with its origin.
            Ok(reply) if purpose == Purpose::Robots && !reply.response.is_redirect() => 0,
            Ok(reply) => self.journal.record(url, purpose, Ok(reply)),
            Err(Miss::Failed(problem)) if purpose != Purpose::Robots => self.journal.record(url, purpose, Err(problem)),
            Err(_) => 0,
        };
        self.held.add(bytes);
        result
    }

    fn judge(&self) -> Arc<Judge> {
        self.client.judge.clone()
    }

    async fn read(&mut self, url: &Iri, response: Arc<Response>) -> Result<ParsedBody, Miss> {
        let client = self.client;
        let bytes = response.body.len();
        let is_small = bytes <= PARSED_IN_PLACE && !response.headers.contains_key(CONTENT_ENCODING);
        let contexts = Arc::new(client.contexts.pinned());
        self.leave_hosts(None);
        self.unprocessed = None;
        loop {
            let options = client.settings.rdf_options();
            let read = if is_small {
                ParsedBody::read(url, &response, &options, &*contexts)
            } else {
                let url = url.clone();
                let response = response.clone();
                let contexts = contexts.clone();
                client
                    .offload(self.lane(), bytes, move || ParsedBody::read(&url, &response, &options, &*contexts))
                    .await?
            };
            let needed = match read {
                Ok(page) => {
                    let page = page?;
                    let is_rdf =
                        page.document.as_ref().and_then(|document| document.format).is_some_and(|it| it.is_plain());
                    self.held.add(if is_rdf { 2 * page.body_bytes } else { page.body_bytes.min(PAGE_BYTES) } as usize);
                    return Ok(page);
                }
                Err(needed) => needed.0,
            };
            let _waiting = client.memory.chains.reserve(bytes);
            self.start_next_iri();
            for url in needed {
                let key = context::key(&url);
                contexts.pin(&key, Box::pin(self.obtain_context(&key)).await?);
            }
        }
    }
}

impl Visit<'_> {
    async fn get_live(
        &mut self,
        url: &Iri,
        target: &str,
        mut purpose: Purpose,
        cookie: Option<&str>,
    ) -> Result<WebReply, Miss> {
        self.client.check_url(url)?;
        let host = match self.seed_host.filter(|own| *own.host.queue.name == *url.host()) {
            Some(own) => own.host.clone(),
            None => self.client.host(url.host()),
        };
        self.arrive_at(&host);
        // A robots.txt or an issuer is fetched in the middle of a request to another host, which must go on waiting.
        if !matches!(purpose, Purpose::Robots | Purpose::Issuer) {
            self.leave_hosts(purpose.is_own().then_some(&*host));
            if self.is_visitor_at(&host) {
                self.start_next_iri();
            }
        }
        if purpose != Purpose::Robots && !self.client.settings.ignore_robots {
            self.obey_robots(&host, url).await?;
        }
        if purpose == Purpose::Fetch && self.retrying_since.is_some() {
            purpose = Purpose::Retry;
        }
        self.exchange(HttpRequest { host: &host, url, target, purpose, cookie }).await
    }

    /// Makes a JSON-LD context known, by fetching it or by waiting for whoever does.
    async fn obtain_context(&mut self, key: &str) -> Result<Lookup, Miss> {
        let contexts = &self.client.contexts;
        let lock = contexts.fetch_lock(key);
        let _fetching = self.wait_in(&contexts.queue, lock.lock()).await?;
        if let Some(known) = contexts.known(key) {
            return Ok(known);
        }
        let found = match contexts.given(key) {
            Some(given) => Some(given),
            None => self.download_context(key).await?,
        };
        let Some((context, row)) = found else { return Ok(contexts.insert_failure(key)) };
        let bytes = row.body.len();
        if let Some(recorder) = self.recorder {
            recorder.context(row).await?;
        }
        Ok(contexts.insert(key, context, bytes))
    }

    async fn download_context(&mut self, key: &str) -> Result<Option<(Context, StoredContext<'static>)>> {
        let Ok(url) = Iri::parse(key) else { return Ok(None) };
        let client = self.client;
        for pause in CONTEXT_PAUSES {
            tokio::time::sleep(pause).await;
            let landing = context::find(self, &url, client.settings.max_redirects).await?;
            self.unprocessed = None;
            let document_url = landing.url().clone();
            let is_transient = match &landing.problem {
                Some(problem) => matches!(problem.failure, Failure::Timeout | Failure::ConnectionClosed),
                None => landing.reply.as_ref().is_some_and(|reply| reply.response.status >= 500),
            };
            if let Some(response) = landing.reply.map(|reply| reply.response).filter(|response| response.status == 200)
            {
                let key = key.to_owned();
                let fetched_at = client.now();
                let max_body = client.settings.max_body;
                let bytes = response.body.len();
                return client
                    .offload(self.lane(), bytes, move || {
                        context::prepare(&key, &document_url, &response, max_body, fetched_at)
                    })
                    .await;
            } else if !is_transient {
                break;
            }
        }
        Ok(None)
    }
}
