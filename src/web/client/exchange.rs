//! One request in its host's queue, with the repeats that a 429 or 503 asks for, and the rows that it leaves.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::dial::Tried;
use super::documents::DocumentCache;
use super::hosts::{HostConnection, ServerAddress};
use super::journal::JournalStep;
use super::policy::{Next, Repeats, Throttle};
use super::request::{HttpRequest, millis};
use super::visit::Visit;
use super::wire::Received;
use crate::failure::{Failure, FailureDetails, Phase};
use crate::response::Response;
use crate::study::rows::{Hop, Purpose};
use crate::web::dereference::{Miss, WebReply};

/// Storing a smaller response takes less time than handing it to another thread.
const STORED_IN_PLACE: usize = 16 << 10;

enum Exchanged {
    Reply(WebReply),
    NeedsIssuer(String),
}

impl Visit<'_> {
    pub(super) async fn exchange(&mut self, request: HttpRequest<'_>) -> Result<WebReply, Miss> {
        self.unprocessed = None;
        loop {
            if let Some(reply) = self.reuse_document(request) {
                return Ok(reply);
            }
            // A host that will refuse the turn is not worth queueing for.
            self.next_turn(request, None)?;
            let mut connection = self.wait_in(&request.host.queue, request.host.connection.lock()).await?;
            if let Some(reply) = self.reuse_document(request) {
                return Ok(reply);
            }
            // The box keeps the tasks that wait for the lock small.
            match Box::pin(self.exchange_with_repeats(request, &mut connection)).await? {
                Exchanged::Reply(reply) => return Ok(reply),
                Exchanged::NeedsIssuer(url) => {
                    drop(connection);
                    self.fetch_issuer(request.host, &url).await?;
                }
            }
        }
    }

    fn shares_documents(&self, request: HttpRequest) -> bool {
        // `check` shows every exchange, and may vary the headers.
        self.seed_host.is_some() && DocumentCache::applies_to(request)
    }

    fn reuse_document(&mut self, request: HttpRequest) -> Option<WebReply> {
        let document = self.shares_documents(request).then(|| self.client.documents.get(request))??;
        let varies_by_accept = document.response.varies_by_accept();
        let hop =
            self.push_step(JournalStep { hop: document.hop.clone(), problem: None, is_reused: true, varies_by_accept });
        Some(WebReply { response: document.response.clone(), problem: None, hop })
    }

    async fn exchange_with_repeats(
        &mut self,
        mut request: HttpRequest<'_>,
        connection: &mut HostConnection,
    ) -> Result<Exchanged, Miss> {
        let mut repeats = Repeats::default();
        let mut refusal = None;
        loop {
            self.unprocessed = None;
            let mut hop = Hop { started_at: Some(self.client.now()), ..Hop::default() };
            let looked_up = self.locate(request, connection).await?;
            hop.dns_ms = looked_up.filter(|_| crate::iri::address(request.url.host()).is_none()).map(millis);
            hop.duration_ms = hop.dns_ms;
            if let Some(Err(problem)) = connection.look_up.as_ref().map(|known| known.value.clone()) {
                return Err(if looked_up.is_some() { self.log_failure(request, hop, problem) } else { problem.into() });
            }
            let (received, clearance) = match self.try_request(request, connection, &mut hop).await {
                Ok(Tried::Answered(received, clearance)) => (received, clearance),
                Ok(Tried::Failed(problem)) => return Err(self.log_failure(request, hop, problem)),
                Ok(Tried::NeedsIssuer(url)) => return Ok(Exchanged::NeedsIssuer(url)),
                // When a platform is given up, the 429 that it gave this request is the answer.
                Err(Miss::Failed(problem)) if problem.failure == Failure::TooManyFailures => {
                    return refusal.map(Exchanged::Reply).ok_or(problem.into());
                }
                Err(miss) => return Err(miss),
            };
            let throttle = Throttle::of(&received.response, SystemTime::now());
            let next = self.obey_throttle(request, &clearance.address, throttle, &mut repeats);
            drop(clearance);
            hop.retry_after_ms = throttle.and_then(|throttle| throttle.retry_after).map(millis);
            let mut reply = self.log_response(request, hop, *received).await?;
            match next {
                Next::Repeat => {
                    refusal = Some(reply);
                    if request.purpose.is_own() {
                        request.purpose = Purpose::Retry;
                    }
                    continue;
                }
                Next::Lasting429 => self.count_failure(request.host),
                Next::TooLong(wait) => {
                    let detail = format!("Retry-After is {} s", wait.as_secs());
                    reply.problem = Some(Failure::RetryAfterTooLong.at(Phase::Schedule, detail));
                }
                Next::Accept if self.shares_documents(request) => {
                    let hop = &self.journal.steps[reply.hop].hop;
                    self.client.documents.offer(request, &reply.response, hop, &mut connection.recent_documents);
                }
                Next::Accept => {}
            }
            return Ok(Exchanged::Reply(reply));
        }
    }

    /// Tells the host's and its platforms' rate limits of a response, and decides whether to ask again.
    fn obey_throttle(
        &self,
        request: HttpRequest,
        address: &ServerAddress,
        throttle: Option<Throttle>,
        repeats: &mut Repeats,
    ) -> Next {
        let settings = &self.client.settings;
        let host = request.host;
        let now = Instant::now();
        let wait = throttle.map_or(Duration::ZERO, |throttle| repeats.wait(throttle));
        let mut served_by_platform = None;
        let mut shared_pause = Duration::ZERO;
        for platform in [&*host.domain, &address.platform] {
            let mut rate_limit = platform.rate_limit.lock();
            if throttle.is_some_and(|throttle| throttle.is_429) {
                let served = rate_limit.refused(now, host.id, wait, settings.max_retry_after, settings.max_failures);
                served_by_platform = served_by_platform.max(served);
                shared_pause = shared_pause.max(rate_limit.pause_left(now));
            } else {
                rate_limit.served(now);
            }
        }
        let Some(throttle) = throttle else { return Next::Accept };
        tracing::info!(url = %request.url, ?wait, is_shared = served_by_platform.is_some(), "throttled");
        // A short pause of the whole platform keeps the host waiting too, and costs it no budget.
        if shared_pause < wait || self.is_long_pause(wait) {
            host.rate_limit.lock().pause(now + wait);
        }
        repeats.next(throttle, served_by_platform, settings.max_retry_after)
    }

    fn push_step(&mut self, step: JournalStep) -> usize {
        self.held.add(size_of::<JournalStep>() + 2 * step.hop.url.len());
        self.journal.steps.push(step);
        self.journal.steps.len() - 1
    }

    fn log_failure(&mut self, request: HttpRequest, hop: Hop<'static>, problem: FailureDetails) -> Miss {
        tracing::debug!(url = %request.url, purpose = %request.purpose, ms = hop.duration_ms, %problem, "failed");
        let hop = Hop {
            host: request.url.host().to_owned().into(),
            purpose: request.purpose,
            url: request.url.to_string().into(),
            failure: Some(problem.failure),
            ..hop
        };
        self.push_step(JournalStep { hop, problem: Some(problem.clone()), is_reused: false, varies_by_accept: false });
        problem.into()
    }

    async fn log_response(
        &mut self,
        request: HttpRequest<'_>,
        mut hop: Hop<'static>,
        received: Received<'_>,
    ) -> anyhow::Result<WebReply> {
        let (body, reservation) = received.body.finish().await?;
        self.unprocessed = Some(reservation);
        let response = Arc::new(Response { body, ..received.response });
        hop.purpose = request.purpose;
        hop.url = request.url.to_string().into();
        hop.describe(request.url, &response);
        tracing::debug!(url = %request.url, purpose = %request.purpose, ms = hop.duration_ms, status = response.status, "answered");
        if let Some(store) = self.recorder.and_then(|recorder| recorder.store(&hop, response.clone())) {
            let place = if response.body.len() <= STORED_IN_PLACE {
                store()?
            } else {
                self.client.offload(self.lane(), 0, store).await??
            };
            hop.warc_file = Some(place.file.to_string().into());
            hop.warc_offset = Some(place.offset);
        }
        let varies_by_accept = response.varies_by_accept();
        let hop = self.push_step(JournalStep { hop, problem: None, is_reused: false, varies_by_accept });
        Ok(WebReply { response, problem: None, hop })
    }
}
