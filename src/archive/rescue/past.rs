//! The web as an archive holds it, so that a rescued IRI is judged exactly as a live one is.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use http::header::{HeaderMap, HeaderValue, LOCATION};

use crate::archive::remote::Archive;
use crate::archive::trail::{RedirectStep, Trail};
use crate::formats::moment::Moment;
use crate::io::progress::Monitor;
use crate::iri::Iri;
use crate::response::Response;
use crate::study::mementos::Memento;
use crate::study::rows::Purpose;
use crate::web::client::FetchSettings;
use crate::web::dereference::context::ContextCache;
use crate::web::dereference::{Judge, Miss, WebReply};
use crate::web::replay::{Replay, ReplayState, ResponseSource, StoredReply};

/// Reads and judges rescued documents, and keeps the JSON-LD contexts that they share.
pub struct MementoReader(ReplayState);

impl MementoReader {
    /// An archive holds no controls, so the other evidence decides each verdict.
    pub fn new(settings: &FetchSettings) -> Result<Self> {
        Ok(Self(ReplayState {
            options: settings.rdf_options(),
            contexts: Arc::new(ContextCache::of_files(&settings.context)?),
            judge: Arc::new(Judge::new(settings.marks.as_deref(), None)?),
        }))
    }

    /// Fills in what the 200 holds that `iri` leads to, through `live` redirects and then `trail`.
    pub async fn read(
        &self,
        archive: &mut Archive,
        iri: &Iri,
        live: &[RedirectStep],
        trail: Trail,
        row: &mut Memento<'_>,
    ) -> Result<()> {
        let at = trail.answer().map_or_else(Moment::now, |memento| memento.time);
        let max_redirects = archive.settings.max_redirects + live.len() as u32;
        let mut source = ArchiveSource { archive, at, known: HashMap::new() };
        source.learn(iri, live, trail);
        let mut replay = Replay::new(source, &self.0, max_redirects);
        let ending = replay.dereference(iri).await?;
        // A refresh or a link to RDF may have led on to another memento.
        if let Some(KnownResponse { response, memento: Some((url, time, replay_url)) }) =
            replay.source.get(ending.final_url())
        {
            row.final_url = Some(url.to_string().into());
            row.media_type = response.media_type().map(Into::into);
            row.memento_at = Some((*time).into());
            row.memento_url = Some(replay_url.to_string().into());
        }
        let request = ending.request();
        row.rdf_format = request.rdf_format;
        row.triples = request.triples;
        row.cdiri = request.cdiri;
        row.cdiri_rule = request.cdiri_rule;
        row.verdict = Some(request.verdict);
        row.verdict_reason = request.verdict_reason;
        row.replacement = request.replacement;
        row.digest = request.digest;
        row.parse_result = ending.parse().map(|parse| parse.result);
        Ok(())
    }

    /// Warns of the contexts that pages have lacked.
    pub fn report(&self, monitor: &Monitor) {
        self.0.judge.report(monitor);
    }
}

/// A URL's response, with the original URL, time and replay URL if it is an archived 200.
struct KnownResponse {
    response: Arc<Response>,
    memento: Option<(Iri, Moment, Iri)>,
}

impl KnownResponse {
    fn redirect(status: u16, target: &Iri) -> Self {
        let headers = HeaderMap::from_iter(HeaderValue::from_str(target.as_str()).ok().map(|value| (LOCATION, value)));
        Self { response: Arc::new(Response { status, headers, ..Response::default() }), memento: None }
    }
}

/// The archive near one moment. It never turns to the live web.
struct ArchiveSource<'a> {
    archive: &'a mut Archive,
    at: Moment,
    /// None for a URL that leads to no archived 200.
    known: HashMap<Iri, Option<KnownResponse>>,
}

impl ArchiveSource<'_> {
    /// Records the response of each URL on the way from `start`.
    fn learn(&mut self, start: &Iri, live: &[RedirectStep], trail: Trail) {
        let mut url = start;
        for (status, target) in live.iter().chain(&trail.redirects) {
            self.known.insert(url.clone(), Some(KnownResponse::redirect(*status, target)));
            url = target;
        }
        let last = trail.answer().map(|memento| KnownResponse {
            response: memento.response.clone(),
            memento: Some((memento.url.clone(), memento.time, memento.replay_url.clone())),
        });
        self.known.insert(url.clone(), last);
    }

    fn get(&self, url: &Iri) -> Option<&KnownResponse> {
        self.known.get(url)?.as_ref()
    }
}

impl ResponseSource for ArchiveSource<'_> {
    async fn find(&mut self, url: &Iri, _: Purpose) -> Result<Option<StoredReply>, Miss> {
        if !self.known.contains_key(url) {
            let trail = Trail::from_date(self.archive, url, self.at).await?;
            self.learn(url, &[], trail);
        }
        let reply = self.get(url).map(|known| WebReply { response: known.response.clone(), problem: None, hop: 0 });
        Ok(reply.map(|reply| StoredReply { reply, at: self.at.into() }))
    }

    /// Relative IRIs were written for the spelling that was captured.
    fn base(&self, url: &Iri) -> Iri {
        self.get(url).and_then(|known| known.memento.as_ref()).map_or(url, |memento| &memento.0).clone()
    }
}
