//! Judges the documents in imported WARC files as a crawl would, with the files as its whole web.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use foldhash::{HashMap, HashSet};
use futures_util::FutureExt;
use http::header::LOCATION;
use parking_lot::Mutex;

use super::visit::Visit;
use crate::failure::{Failure, Phase};
use crate::formats::warc::read_at;
use crate::io::spill::Index;
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::rdf::{self, Context, Contexts, Lookup, NeedsContexts};
use crate::response::Response;
use crate::study::commit::Commit;
use crate::study::rows::{Exception, Parse, Purpose, Request, StoredContext};
use crate::study::table::Timestamp;
use crate::web::dereference::{Miss, Page, Reply, Web, context, dereference};

/// For alternates, validations and contexts; an IRI's own chain is as long as the input has it.
const MAX_REDIRECTS: u32 = 10;
/// Parsed contexts are forgotten when their texts add up to this.
const CONTEXT_BYTES: usize = 8 << 20;

/// The stored responses.
pub struct Documents {
    folder: PathBuf,
    catalogue: Index,
    options: rdf::Options,
    contexts: Mutex<ContextCache>,
    lacking: Mutex<Lacking>,
}

/// What a crawl would have fetched, and the input does not hold.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Lacking {
    /// IRIs whose 200 is a revisit of a response that is not there.
    pub unread: u64,
    /// JSON-LD contexts, and the targets of alternate links.
    pub unfetched: u64,
    /// CDIRI candidates.
    pub unvalidated: u64,
}

#[derive(Default)]
struct ContextCache {
    parsed: HashMap<String, Lookup>,
    bytes: usize,
    /// Those that have a row in `contexts`.
    stored: HashSet<u128>,
}

/// What a document adds to the tables.
pub struct Reading {
    request: Request<'static>,
    /// Redirects that followed an alternate link.
    further_redirects: i32,
    parse: Option<Parse<'static>>,
    exception: Option<Exception<'static>>,
    contexts: Vec<StoredContext<'static>>,
}

impl Reading {
    /// Completes a request that its chain has filled in, and writes the other rows.
    pub fn apply<'a>(self, request: Request<'a>, commit: &mut Commit) -> Result<Request<'a>> {
        self.parse.iter().try_for_each(|row| commit.parses.push(row))?;
        self.exception.iter().try_for_each(|row| commit.exceptions.push(row))?;
        self.contexts.iter().try_for_each(|row| commit.contexts.push(row))?;
        let redirects = request.redirects.map(|redirects| redirects + self.further_redirects);
        Ok(request.with_result(Request { redirects, ..self.request }))
    }
}

impl Documents {
    pub fn new(folder: PathBuf, catalogue: Index, options: rdf::Options) -> Self {
        Self { folder, catalogue, options, contexts: Mutex::default(), lacking: Mutex::default() }
    }

    pub fn lacking(&self) -> Lacking {
        *self.lacking.lock()
    }

    /// Reads the document that a chain ends in; `None` unless that is a 200 whose body the input holds.
    pub fn read(&self, chain: &[Visit]) -> Result<Option<Reading>> {
        let last = &chain[chain.len() - 1];
        if last.status != Some(200) || last.failure.is_some() {
            return Ok(None);
        } else if self.place(last)?.is_none() {
            self.lacking.lock().unread += 1;
            return Ok(None);
        }
        let mut web =
            Replay { documents: self, chain, served: Vec::new(), contexts: Vec::new(), known: Known::default() };
        let iri = Iri::parse(chain[0].url)?;
        let ending = dereference(&mut web, &iri, MAX_REDIRECTS + chain.len() as u32).now_or_never();
        let ending = ending.context("reading a stored document had to wait")??;
        let (warc_file, warc_offset) = ending.hop.and_then(|hop| web.served.swap_remove(hop).place).unzip();
        let alternate = ending.chain.iter().skip_while(|member| member.via != Via::Alternate);
        Ok(Some(Reading {
            request: ending.request(),
            further_redirects: alternate.skip(1).count() as i32,
            parse: ending.parse().map(|row| Parse { warc_file: warc_file.map(Into::into), warc_offset, ..row }),
            exception: ending.problem.as_ref().and_then(|_| ending.exceptions().next()),
            contexts: web.contexts,
        }))
    }

    /// The file and offset of a visit's payload, or of the one that it repeats.
    fn place(&self, visit: &Visit) -> Result<Option<(String, i64)>> {
        let own = |visit: &Visit| visit.warc_offset.map(|offset| (visit.warc_file.to_owned(), offset as i64));
        if visit.repeats.is_empty() {
            return Ok(own(visit));
        }
        self.catalogue.get(Index::key(visit.repeats))?.map_or(Ok(None), |record| Ok(own(&Visit::decode(&record)?)))
    }
}

/// The contexts that one document has asked for.
#[derive(Default)]
struct Known(HashMap<String, Lookup>);

impl Contexts for Known {
    fn get(&self, url: &str) -> Lookup {
        self.0.get(url).cloned().unwrap_or(Lookup::Unknown)
    }
}

/// The web as one IRI sees it: its own chain, and the last capture of every other URL.
struct Replay<'a> {
    documents: &'a Documents,
    chain: &'a [Visit<'a>],
    served: Vec<Served>,
    known: Known,
    contexts: Vec<StoredContext<'static>>,
}

/// When a reply was captured, and where its payload is.
struct Served {
    at: Timestamp,
    place: Option<(String, i64)>,
}

impl Replay<'_> {
    fn reply(&mut self, visit: &Visit) -> Result<Option<Reply>> {
        let mut response = Response { status: visit.status.unwrap_or_default(), ..Response::default() };
        let mut place = None;
        if visit.leads_on() {
            response = Response { status: if response.status == 303 { 303 } else { 302 }, ..response };
            response.headers.insert(LOCATION, visit.location.try_into()?);
        } else if response.status == 200 {
            let Some((file, offset)) = self.documents.place(visit)? else { return Ok(None) };
            response = Response { status: 200, ..read_at(&self.documents.folder.join(&file), offset)? };
            place = Some((file, offset));
        }
        self.served.push(Served { at: visit.logged_at, place });
        Ok(Some(Reply { response: Arc::new(response), problem: None, hop: self.served.len() - 1 }))
    }

    async fn context(&mut self, url: &str) -> Result<Lookup> {
        let url = &*context::key(url);
        if let Some(found) = self.documents.contexts.lock().parsed.get(url) {
            return Ok(found.clone());
        }
        let (found, row) = self.find_context(url).await?.unzip();
        let found = found.map_or(Lookup::Unavailable, |context| Lookup::Found(Arc::new(context)));
        let mut cache = self.documents.contexts.lock();
        if cache.bytes > CONTEXT_BYTES {
            (cache.parsed, cache.bytes) = Default::default();
        }
        cache.bytes += url.len() + row.as_ref().map_or(0, |row| row.body.len());
        cache.parsed.insert(url.into(), found.clone());
        self.contexts.extend(row.filter(|_| cache.stored.insert(Index::key(url))));
        Ok(found)
    }

    async fn find_context(&mut self, url: &str) -> Result<Option<(Context, StoredContext<'static>)>> {
        let Ok(iri) = Iri::parse(url) else { return Ok(None) };
        let landing = context::find(self, &iri, MAX_REDIRECTS).await?;
        let Some(reply) = landing.reply.as_ref().filter(|reply| reply.response.status == 200) else { return Ok(None) };
        let (at, max_body) = (self.served[reply.hop].at, self.documents.options.max_bytes);
        Ok(context::prepare(url, landing.url(), &reply.response, max_body, at))
    }
}

impl Web for Replay<'_> {
    async fn get(&mut self, url: &Iri, purpose: Purpose, _cookie: Option<&str>) -> Result<Reply, Miss> {
        // Taking a URL's last exchange passes over waits, and over the detours by which cookies were set.
        let own = self.chain.iter().rfind(|visit| visit.url == url.as_str());
        let reply = match own.filter(|_| matches!(purpose, Purpose::Fetch | Purpose::Redirect)) {
            Some(visit) => self.reply(visit)?,
            None => match self.documents.catalogue.get(Index::key(url.as_str()))? {
                Some(record) => self.reply(&Visit::decode(&record)?)?,
                None => None,
            },
        };
        match purpose {
            _ if reply.is_some() => {}
            Purpose::Validate => self.documents.lacking.lock().unvalidated += 1,
            _ => self.documents.lacking.lock().unfetched += 1,
        }
        reply.ok_or_else(|| Failure::NotScheduled.at(Phase::Schedule, "not in the input").into())
    }

    async fn read(&mut self, url: &Iri, response: Arc<Response>) -> Result<Page, Miss> {
        loop {
            match Page::read(url, &response, &self.documents.options, &self.known) {
                Ok(page) => return Ok(page?),
                Err(NeedsContexts(urls)) => {
                    for url in urls {
                        let found = self.context(&url).await?;
                        self.known.0.insert(url, found);
                    }
                }
            }
        }
    }
}
