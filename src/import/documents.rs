//! Judges the documents in imported WARC files as a crawl would, with the files as its whole web.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;
use http::header::LOCATION;
use parking_lot::Mutex;

use super::event::InputEvent;
use crate::formats::warc::read_at;
use crate::io::progress::Monitor;
use crate::io::spill::{Index, Record};
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::rdf;
use crate::response::Response;
use crate::study::commit::Commit;
use crate::study::rows::{Exception, Parse, Purpose, Request, StoredContext};
use crate::study::table::Timestamp;
use crate::verdict::Judgement;
use crate::web::dereference::{Miss, WebReply};
use crate::web::replay::{Replay, ReplayState, ResponseSource, StoredReply};

/// For alternates, validations and contexts; an IRI's own chain is as long as the input has it.
const MAX_REDIRECTS: u32 = 10;

/// The stored responses.
pub struct Documents {
    folder: PathBuf,
    catalogue: Index,
    state: ReplayState,
    /// The keys of the contexts that have a row in `contexts`.
    stored_contexts: Mutex<HashSet<u128>>,
    lacking: Mutex<Lacking>,
}

/// What a crawl would have fetched, and the input does not hold.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Lacking {
    /// IRIs that end in a 200 or 304 whose body is not there.
    pub unread: u64,
    /// JSON-LD contexts, and the targets of links to RDF and of refreshes.
    pub unfetched: u64,
    /// CDIRI candidates.
    pub unvalidated: u64,
}

/// What a stored response adds to the tables.
pub enum StoredResult {
    /// It is a 200.
    Document(Box<DocumentRows>),
    /// It has another status, and its page may still be a wall or a parking page.
    Verdict(Judgement),
}

/// The rows that a 200 gives.
pub struct DocumentRows {
    request: Request<'static>,
    /// Redirects that followed a refresh or a link to RDF.
    further_redirects: i32,
    parse: Option<Parse<'static>>,
    exception: Option<Exception<'static>>,
    contexts: Vec<StoredContext<'static>>,
}

impl StoredResult {
    /// Completes a request that its chain has filled in, and writes the other rows.
    pub fn apply<'a>(self, mut request: Request<'a>, commit: &mut Commit) -> Result<Request<'a>> {
        let rows = match self {
            Self::Document(rows) => *rows,
            Self::Verdict(judgement) => {
                request.set_verdict(judgement);
                return Ok(request);
            }
        };
        rows.parse.iter().try_for_each(|row| commit.parses.push(row))?;
        rows.exception.iter().try_for_each(|row| commit.exceptions.push(row))?;
        rows.contexts.iter().try_for_each(|row| commit.contexts.push(row))?;
        let redirects = request.redirects.map(|redirects| redirects + rows.further_redirects);
        Ok(request.with_result(Request { redirects, ..rows.request }))
    }
}

impl Documents {
    pub fn new(folder: PathBuf, catalogue: Index, options: rdf::Options) -> Self {
        let state = ReplayState { options, contexts: Arc::default(), judge: Arc::default() };
        Self { folder, catalogue, state, stored_contexts: Mutex::default(), lacking: Mutex::default() }
    }

    pub fn lacking(&self) -> Lacking {
        *self.lacking.lock()
    }

    /// Warns of the contexts that pages have lacked.
    pub fn report(&self, monitor: &Monitor) {
        self.state.judge.report(monitor);
    }

    /// Reads the response that a chain ends in; `None` if that is a redirect or a failure, or is not in the input.
    pub fn read(&self, chain: &[InputEvent]) -> Result<Option<StoredResult>> {
        let last = &chain[chain.len() - 1];
        let is_document = last.status == Some(200);
        let is_redirect = last.status.is_none_or(|status| (300..400).contains(&status));
        if is_redirect || last.failure.is_some() || last.warc_offset.is_none() {
            return Ok(None);
        }
        let source = InputSource { documents: self, chain, places: Vec::new() };
        let mut replay = Replay::new(source, &self.state, MAX_REDIRECTS + chain.len() as u32);
        let ending = replay.dereference_now(&Iri::parse(chain[0].url.0)?)?;
        if !is_document {
            return Ok((ending.status == last.status).then_some(StoredResult::Verdict(ending.judgement)));
        }
        if replay.unvalidated + replay.unfetched > 0 {
            let mut lacking = self.lacking.lock();
            lacking.unvalidated += replay.unvalidated;
            lacking.unfetched += replay.unfetched;
        }
        let mut contexts = replay.new_contexts;
        contexts.retain(|row| self.stored_contexts.lock().insert(Index::key(&row.url)));
        let (warc_file, warc_offset) = ending.hop.and_then(|hop| replay.source.places.swap_remove(hop)).unzip();
        let further = ending.chain.iter().skip_while(|member| !matches!(member.via, Via::Alternate | Via::Refresh));
        Ok(Some(StoredResult::Document(Box::new(DocumentRows {
            request: ending.request(),
            further_redirects: further.filter(|member| member.via.is_redirect()).count() as i32,
            parse: ending.parse().map(|row| Parse { warc_file: warc_file.map(Into::into), warc_offset, ..row }),
            exception: ending.problem.as_ref().and_then(|_| ending.exceptions().next()),
            contexts,
        }))))
    }
}

/// The input as one IRI sees it: its own chain, and the last capture of every other URL.
struct InputSource<'a> {
    documents: &'a Documents,
    chain: &'a [InputEvent<'a>],
    /// The file and offset of each reply's payload.
    places: Vec<Option<(String, i64)>>,
}

impl InputSource<'_> {
    fn reply(&mut self, event: &InputEvent) -> Result<Option<StoredReply>> {
        let Some(status) = event.status else { return Ok(None) };
        let offset = event.warc_offset.filter(|_| !event.leads_on());
        let place = offset.map(|offset| (event.warc_file.to_owned(), offset as i64));
        let mut response = match &place {
            Some((file, offset)) => Response { status, ..read_at(&self.documents.folder.join(file), *offset)? },
            None if status == 200 && !event.leads_on() => return Ok(None),
            None => Response { status, ..Response::default() },
        };
        if event.leads_on() {
            // A log may say that any answer led on, as a refresh does.
            response.status = if (301..=303).contains(&status) || status == 308 { status } else { 302 };
            response.headers.insert(LOCATION, event.location.try_into()?);
        }
        self.places.push(place);
        let reply = WebReply { response: Arc::new(response), problem: None, hop: self.places.len() - 1 };
        Ok(Some(StoredReply { reply, at: Timestamp(event.logged_at) }))
    }
}

impl ResponseSource for InputSource<'_> {
    async fn find(&mut self, url: &Iri, purpose: Purpose) -> Result<Option<StoredReply>, Miss> {
        // Taking a URL's last exchange passes over waits, and over the detours by which cookies were set.
        let own = self.chain.iter().rfind(|event| event.url.0 == url.as_str());
        Ok(match own.filter(|_| matches!(purpose, Purpose::Fetch | Purpose::Redirect)) {
            Some(event) => self.reply(event)?,
            None => match self.documents.catalogue.get(Index::key(url.as_str()))? {
                Some(record) => self.reply(&InputEvent::read(&record)?)?,
                None => None,
            },
        })
    }
}
