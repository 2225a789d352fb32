//! A study's dead IRIs, each with the redirects that the crawl logged for it.
//!
//! Three tables are joined by sorting, in bounded memory. The order is that of a hash, so a rescue
//! that is cut short has looked up a uniform sample.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use crate::archive::trail::RedirectStep;
use crate::failure::Failure;
use crate::formats::capture::is_redirect;
use crate::formats::moment::Moment;
use crate::io::spill::{self, Key, Record, Sorted, Sorter, record};
use crate::iri::Iri;
use crate::rdf::Format;
use crate::study::Study;
use crate::study::mementos::Memento;
use crate::study::rows::{Hop, Request};
use crate::verdict::Verdict;

const MEMORY: u64 = 256 << 20;

/// A place of an IRI in the study.
pub struct SeedSetPlace {
    pub seed_set: String,
    pub seed_partition: String,
    pub depth: i32,
}

/// The "not found" page or parking page that the crawl got in place of a dead IRI's own.
pub struct StandInPage {
    pub verdict: Verdict,
    pub verdict_reason: Option<String>,
    pub digest: Option<String>,
    /// Whether it is an RDF document, such as a vocabulary that is served for every name in its namespace.
    pub is_rdf: bool,
}

impl StandInPage {
    /// Whether a memento is this very page, or an older version of this RDF document that also lacks the IRI.
    pub fn matches(&self, memento: &Memento) -> bool {
        let is_same = self.digest.is_some() && self.digest.as_deref() == memento.digest.as_deref();
        is_same || (self.is_rdf && is_plain_rdf(memento.rdf_format.as_deref()) && memento.cdiri.is_none())
    }
}

/// Whether a cell of `rdf_format` names a document that is all RDF, and not a page that embeds some.
fn is_plain_rdf(rdf_format: Option<&str>) -> bool {
    rdf_format.and_then(|name| name.parse().ok()).is_some_and(Format::is_plain)
}

/// A dead IRI that has not been looked up.
pub struct DeadIri {
    pub iri: Iri,
    pub sets: Vec<SeedSetPlace>,
    /// When the crawl asked for it.
    pub asked_at: Option<Moment>,
    /// The live redirects that led away from it, in order; none if they led to its `stand_in`.
    pub redirects: Vec<RedirectStep>,
    pub stand_in: Option<StandInPage>,
    /// An earlier run went past it without an answer.
    pub failed_before: bool,
}

record! {
    /// What one row of `requests`, `hops` or `mementos` says of an IRI. A row of `mementos` has neither optional part.
    struct DeadIriFact<'a> {
        hash: u64,
        iri: Key<'a>,
        step: i32,
        request: Option<DeadRequest<'a>>,
        redirect: Option<LiveRedirect<'a>>,
    }
}

record! {
    struct DeadRequest<'a> {
        seed_set: &'a str,
        seed_partition: &'a str,
        depth: i32,
        asked_at: Option<Moment>,
        verdict: &'a str,
        verdict_reason: Option<&'a str>,
        digest: Option<&'a str>,
        is_rdf: bool,
    }
}

record! {
    struct LiveRedirect<'a> {
        from: &'a str,
        status: u16,
        to: &'a str,
    }
}

impl<'a> DeadIriFact<'a> {
    fn about(iri: &'a str) -> Self {
        Self { hash: spill::hash(iri.as_bytes()), iri: Key(iri.as_bytes()), step: 0, request: None, redirect: None }
    }
}

/// Whether the IRI is rotten, or was not asked because so many others on its host were.
fn is_dead(request: &Request) -> bool {
    request.verdict.is_rotten() || request.failure == Some(Failure::TooManyFailures)
}

/// Hands out the dead IRIs that `mementos` lacks.
pub struct DeadIris {
    sorted: Sorted,
    /// The hash of the last IRI that an earlier run finished.
    reached: u64,
    /// The first record of the next IRI.
    ahead: Option<Vec<u8>>,
    /// The rows that are still to be written.
    pub rows: u64,
}

impl DeadIris {
    /// Reads the study, with temporary data in `scratch`.
    pub fn new(study: &Study, scratch: &Path) -> Result<Self> {
        study.ensure_crawled()?;
        let sorter = Sorter::new(scratch, MEMORY);
        let mut writer = sorter.writer();
        let mut rows = 0u64;
        study.for_each::<Request>(|row| {
            if !is_dead(&row) {
                return Ok(());
            }
            rows += 1;
            let request = DeadRequest {
                seed_set: &row.seed_set,
                seed_partition: &row.seed_partition,
                depth: row.depth,
                asked_at: row.started_at.map(Moment::from),
                verdict: row.verdict.into(),
                verdict_reason: row.verdict_reason.as_deref(),
                digest: row.digest.as_deref(),
                is_rdf: is_plain_rdf(row.rdf_format.as_deref()),
            };
            writer.add(&DeadIriFact { request: Some(request), ..DeadIriFact::about(&row.iri) })
        })?;
        study.for_each::<Hop>(|hop| match (&hop.iri, hop.status.map(|status| status as u16), &hop.location) {
            (Some(iri), Some(status), Some(to)) if hop.purpose.is_own() && is_redirect(status) => {
                let redirect = LiveRedirect { from: &hop.url, status, to };
                writer.add(&DeadIriFact { step: hop.step, redirect: Some(redirect), ..DeadIriFact::about(iri) })
            }
            _ => Ok(()),
        })?;
        let mut reached = 0;
        study.for_each::<Memento>(|done| {
            let fact = DeadIriFact::about(&done.iri);
            rows = rows.saturating_sub(1);
            reached = fact.hash.max(reached);
            writer.add(&fact)
        })?;
        drop(writer);
        let mut sorted = sorter.finish()?;
        let ahead = sorted.next_record()?.map(<[u8]>::to_vec);
        Ok(Self { sorted, reached, ahead, rows })
    }

    /// The next IRI, or `None` after the last.
    pub fn next_dead(&mut self) -> Result<Option<DeadIri>> {
        while let Some(first) = self.ahead.take() {
            let iri = DeadIriFact::read(&first)?.iri;
            let mut records = vec![first.clone()];
            while let Some(record) = self.sorted.next_record()? {
                if DeadIriFact::read(record)?.iri != iri {
                    self.ahead = Some(record.to_vec());
                    break;
                }
                records.push(record.to_vec());
            }
            if let Some(dead) = self.assemble(str::from_utf8(iri.0)?, &records)? {
                return Ok(Some(dead));
            }
        }
        Ok(None)
    }

    fn assemble(&self, iri: &str, records: &[Vec<u8>]) -> Result<Option<DeadIri>> {
        let mut sets = Vec::new();
        let mut asked_at = None;
        let mut stand_in = None;
        let mut targets = HashMap::new();
        for record in records {
            let fact = DeadIriFact::read(record)?;
            if let Some(request) = fact.request {
                let DeadRequest { seed_set, seed_partition, depth, .. } = request;
                sets.push(SeedSetPlace { seed_set: seed_set.into(), seed_partition: seed_partition.into(), depth });
                asked_at = request.asked_at;
                let verdict = request.verdict.parse()?;
                stand_in = matches!(verdict, Verdict::Soft404 | Verdict::Parked).then(|| StandInPage {
                    verdict,
                    verdict_reason: request.verdict_reason.map(String::from),
                    digest: request.digest.map(String::from),
                    is_rdf: request.is_rdf,
                });
            } else if let Some(LiveRedirect { from, status, to }) = fact.redirect {
                // Steps come in order, so the last attempt's redirect stays.
                targets.extend(Iri::parse(to).map(|to| (from, (status, to.without_fragment()))));
            } else {
                return Ok(None);
            }
        }
        if sets.is_empty() {
            return Ok(None);
        }
        let first = targets.remove(iri).filter(|_| stand_in.is_none());
        let redirects = std::iter::successors(first, |(_, url)| targets.remove(url.as_str())).collect();
        let failed_before = spill::hash(iri.as_bytes()) < self.reached;
        Ok(Some(DeadIri { iri: Iri::parse(iri)?, sets, asked_at, redirects, stand_in, failed_before }))
    }
}
