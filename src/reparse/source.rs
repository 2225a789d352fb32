//! A study's payloads as the source of a replay.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::failure::{Failure, Phase};
use crate::formats::warc::read_at;
use crate::io::spill::{Index, IndexBuilder, Record, record};
use crate::iri::Iri;
use crate::study::Study;
use crate::study::rows::{Hop, Parse, Purpose, Request};
use crate::study::table::Timestamp;
use crate::web::dereference::{Miss, WebReply};
use crate::web::replay::{ResponseSource, StoredReply};

const INDEX_MEMORY: u64 = 256 << 20;
/// The rank of a [`SharedResponse`] that is a 200.
const DOCUMENT_RANK: u8 = 3;

record! {
    /// Where a response is stored. Of those for one URL, the one that sorts last is used.
    struct SharedResponse<'a> {
        /// Higher for a more final answer, so that a 429 or a redirect that only set a cookie is passed over.
        rank: u8,
        started_at: i64,
        warc_offset: i64,
        warc_file: &'a str,
    }
}

/// The responses that may have served other IRIs than their own, by URL: controls, and documents that many
/// chains end in.
pub(super) fn index_shared_responses(study: &Study, folder: &Path) -> Result<Index> {
    let index = IndexBuilder::new(folder, INDEX_MEMORY);
    study.par_batches::<Hop>(|batch| {
        for hop in batch.rows() {
            let rank = match (hop.purpose, hop.status) {
                (Purpose::Robots | Purpose::Context | Purpose::Issuer, _) => continue,
                (_, Some(200)) => DOCUMENT_RANK,
                (Purpose::Control, Some(429 | 503)) => 0,
                (Purpose::Control, Some(300..=399)) => 1,
                (Purpose::Control, Some(_)) => 2,
                _ => continue,
            };
            if let Some((warc_file, warc_offset)) = hop.warc_file.as_deref().zip(hop.warc_offset) {
                let started_at = hop.started_at.unwrap_or_default().0;
                let response = SharedResponse { rank, started_at, warc_offset, warc_file };
                index.put(Index::key(&hop.url), &response.to_bytes())?;
            }
        }
        Ok(())
    })?;
    index.finish()
}

/// The responses that the last attempt at one IRI got.
pub(super) struct AttemptSource<'a> {
    study: &'a Study,
    shared: &'a Index,
    request: &'a Request<'a>,
    parse: Option<&'a Parse<'a>>,
    /// The attempt's exchanges, each with whether it has been replayed.
    hops: Vec<(&'a Hop<'a>, bool)>,
    /// The file and offset of each reply so far.
    pub places: Vec<(String, i64)>,
    /// Whether a response that the attempt got is not stored.
    pub is_incomplete: bool,
}

impl<'a> AttemptSource<'a> {
    pub fn new(
        study: &'a Study,
        shared: &'a Index,
        request: &'a Request<'a>,
        parse: Option<&'a Parse<'a>>,
        hops: &'a [Hop<'a>],
    ) -> Self {
        let is_replayed = |hop: &&Hop| hop.purpose.is_own() || hop.purpose == Purpose::Validate;
        let last_attempt = hops.iter().filter(|hop| hop.attempt == Some(request.attempts)).filter(is_replayed);
        let mut hops: Vec<(&Hop, bool)> = Vec::new();
        for hop in last_attempt {
            // The client asks again by itself after a 429 or 503, so a chain never sees those.
            hops.pop_if(|(before, _)| matches!(before.status, Some(429 | 503)) && before.url == hop.url);
            hops.push((hop, false));
        }
        Self { study, shared, request, parse, hops, places: Vec::new(), is_incomplete: false }
    }

    /// The first exchange with the URL that has not been replayed, or else the last one.
    fn next_hop(&mut self, url: &Iri, purpose: Purpose) -> Option<&'a Hop<'a>> {
        let is_same = |hop: &Hop| hop.url == url.as_str() && hop.purpose.is_own() == purpose.is_own();
        let unused = self.hops.iter().position(|(hop, is_used)| is_same(hop) && !is_used);
        let index = unused.or_else(|| self.hops.iter().rposition(|(hop, _)| is_same(hop)))?;
        self.hops[index].1 = true;
        Some(self.hops[index].0)
    }

    fn read(&mut self, file: Option<&str>, offset: Option<i64>) -> Result<Option<StoredReply>> {
        let Some((file, offset)) = file.zip(offset).filter(|(file, _)| self.study.warc_path(file).exists()) else {
            self.is_incomplete = true;
            return Ok(None);
        };
        let response = Arc::new(read_at(&self.study.warc_path(file), offset)?);
        self.places.push((file.to_owned(), offset));
        let reply = WebReply { response, problem: None, hop: self.places.len() - 1 };
        Ok(Some(StoredReply { reply, at: Timestamp::default() }))
    }

    fn read_shared(&mut self, url: &Iri, lowest_rank: u8) -> Result<Option<StoredReply>> {
        let Some(record) = self.shared.get(Index::key(url.as_str()))? else { return Ok(None) };
        let response = SharedResponse::read(&record)?;
        if response.rank < lowest_rank {
            Ok(None)
        } else {
            self.read(Some(response.warc_file), Some(response.warc_offset))
        }
    }
}

impl ResponseSource for AttemptSource<'_> {
    async fn find(&mut self, url: &Iri, purpose: Purpose) -> Result<Option<StoredReply>, Miss> {
        let as_in_crawl = |failure: Failure| failure.at(Phase::Schedule, "as in the crawl");
        let is_end = purpose.is_own() && self.request.final_url.as_deref() == Some(url.as_str());
        let final_failure = self.request.failure.filter(|_| is_end);
        let hop = match purpose {
            Purpose::Context => return Ok(None),
            Purpose::Control => return Ok(self.read_shared(url, 0)?),
            _ => self.next_hop(url, purpose),
        };
        if let Some(failure) = hop.map_or(final_failure, |hop| hop.failure) {
            return Err(as_in_crawl(failure).into());
        }
        let mut found = match (hop, self.parse.filter(|_| is_end)) {
            (Some(hop), _) => self.read(hop.warc_file.as_deref(), hop.warc_offset)?,
            // The crawl had the document in memory, from another IRI's chain.
            (None, Some(parse)) => self.read(parse.warc_file.as_deref(), parse.warc_offset)?,
            (None, None) => self.read_shared(url, DOCUMENT_RANK)?,
        };
        if let Some(found) = &mut found {
            found.reply.problem =
                final_failure.filter(|failure| *failure == Failure::RetryAfterTooLong).map(as_in_crawl);
        }
        Ok(found)
    }
}
