//! The web as an archive holds it, so that a rescued IRI is judged exactly as a live one is.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use http::header::{HeaderMap, HeaderValue, LOCATION};

use crate::archive::trail::{Redirect, Trail};
use crate::archive::{Archive, Moment};
use crate::iri::Iri;
use crate::rdf::{Context, Contexts, Lookup};
use crate::response::Response;
use crate::study::mementos::Memento;
use crate::study::rows::Purpose;
use crate::web::dereference::{Miss, Page, Reply, Web, context, dereference};

const CONTEXT_BYTES: usize = 64 << 20;

/// Reads rescued documents, and keeps the JSON-LD contexts that they share.
#[derive(Default)]
pub struct Reader {
    contexts: HashMap<String, Option<Arc<Context>>>,
    bytes: usize,
}

impl Contexts for Reader {
    fn get(&self, url: &str) -> Lookup {
        match self.contexts.get(&*context::key(url)) {
            Some(known) => known.clone().map_or(Lookup::Unavailable, Lookup::Found),
            None => Lookup::Unknown,
        }
    }
}

impl Reader {
    /// Fills in what the 200 holds that `iri` leads to, through `live` redirects and then `trail`.
    pub async fn read(
        &mut self,
        archive: &mut Archive,
        iri: &Iri,
        live: &[Redirect],
        trail: Trail,
        row: &mut Memento<'_>,
    ) -> Result<()> {
        if self.bytes > CONTEXT_BYTES {
            *self = Self::default();
        }
        let at = trail.answer().map_or_else(Moment::now, |memento| memento.time);
        let max_redirects = archive.settings.max_redirects + live.len() as u32;
        let mut past = Past { archive, reader: self, at, known: HashMap::new() };
        past.learn(iri, live, trail);
        let ending = dereference(&mut past, iri, max_redirects).await?;
        // An alternate link may have led on to another memento.
        if let Some(Known { response, memento: Some((url, time, replay_url)) }) = past.known.get(ending.final_url()) {
            (row.final_url, row.media_type) = (Some(url.to_string().into()), response.media_type().map(Into::into));
            (row.memento_at, row.memento_url) = (Some((*time).into()), Some(replay_url.to_string().into()));
        }
        let request = ending.request();
        (row.rdf_format, row.triples) = (request.rdf_format, request.triples);
        (row.cdiri, row.cdiri_rule) = (request.cdiri, request.cdiri_rule);
        row.parse_result = ending.parse().map(|parse| parse.result);
        Ok(())
    }
}

/// A URL's response, with the original URL, time and replay URL if it is an archived 200.
struct Known {
    response: Arc<Response>,
    memento: Option<(Iri, Moment, Iri)>,
}

impl Known {
    fn bare(status: u16, location: Option<&Iri>) -> Self {
        let location = location.and_then(|target| HeaderValue::from_str(target.as_str()).ok());
        let headers = HeaderMap::from_iter(location.map(|value| (LOCATION, value)));
        Self { response: Arc::new(Response { status, headers, ..Response::default() }), memento: None }
    }
}

/// The archive near one moment. It never turns to the live web.
struct Past<'a> {
    archive: &'a mut Archive,
    reader: &'a mut Reader,
    at: Moment,
    known: HashMap<Iri, Known>,
}

impl Past<'_> {
    /// Records the response of each URL on the way from `start`. One that ends in no 200 reads as a 404.
    fn learn(&mut self, start: &Iri, live: &[Redirect], trail: Trail) {
        let mut url = start;
        for (status, target) in live.iter().chain(&trail.redirects) {
            self.known.insert(url.clone(), Known::bare(*status, Some(target)));
            url = target;
        }
        let last = trail.answer().map_or(Known::bare(404, None), |memento| Known {
            response: memento.response.clone(),
            memento: Some((memento.url.clone(), memento.time, memento.replay_url.clone())),
        });
        self.known.insert(url.clone(), last);
    }

    async fn fetch_context(&mut self, name: &str) -> Result<()> {
        let mut found = None;
        if let Ok(url) = Iri::parse(name) {
            let landing = context::find(self, &url, self.archive.settings.max_redirects).await?;
            let reply = landing.reply.as_ref().filter(|reply| reply.response.status == 200);
            let max_body = self.archive.settings.max_body;
            found = reply
                .and_then(|reply| context::prepare(name, landing.url(), &reply.response, max_body, self.at.into()));
        }
        self.reader.bytes += name.len() + found.as_ref().map_or(0, |(_, row)| row.body.len());
        self.reader.contexts.insert(context::key(name).into(), found.map(|(context, _)| Arc::new(context)));
        Ok(())
    }
}

impl Web for Past<'_> {
    async fn get(&mut self, url: &Iri, _: Purpose, _: Option<&str>) -> Result<Reply, Miss> {
        if !self.known.contains_key(url) {
            let trail = Trail::from_date(self.archive, url, self.at).await?;
            self.learn(url, &[], trail);
        }
        Ok(Reply { response: self.known[url].response.clone(), problem: None, hop: 0 })
    }

    async fn read(&mut self, url: &Iri, response: Arc<Response>) -> Result<Page, Miss> {
        // Relative IRIs were written for the spelling that was captured.
        let base =
            self.known.get(url).and_then(|known| known.memento.as_ref()).map_or(url, |memento| &memento.0).clone();
        loop {
            match Page::read(&base, &response, &self.archive.settings.rdf_options(), self.reader) {
                Ok(page) => return Ok(page?),
                Err(needed) => {
                    for name in needed.0 {
                        Box::pin(self.fetch_context(&name)).await?;
                    }
                }
            }
        }
    }
}
