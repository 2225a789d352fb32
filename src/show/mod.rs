//! What a study holds on one IRI, with no network.

mod find;
mod lines;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::formats::warc;
use crate::iri::{self, Iri};
use crate::response::Response;
use crate::study::rows::{Exception, Hop, Parse, Purpose, Request};
use crate::study::{Study, mementos::Memento};
use find::rows;

/// The most exchanges to list of those that the IRI shares with others on its host.
const SHARED_EXCHANGES: usize = 30;

/// What a study holds on one IRI.
pub struct IriHistory {
    /// Paragraphs for people. Control characters from the web are escaped.
    pub text: String,
    /// Where the last response of the IRI's chain is stored.
    payload: Option<(String, i64)>,
}

impl IriHistory {
    /// Collects the rows about an IRI from every table. It is an error if the study has no request for it.
    pub fn of(study: &Study, iri: &Iri) -> Result<Self> {
        let _reading = study.read_lock()?;
        let iri = find::spelling(study, iri)?;
        let requests = rows::<Request, _>(study, |row| {
            (row.iri == iri).then(|| (lines::membership(&row), lines::result(&row), row.final_url.map(String::from)))
        })?;
        let (_, result, final_url) = requests.first().context("the study changed while it was read; try again")?;
        let exchanges = Exchanges::of(study, &iri, final_url.as_deref())?;
        let parses = rows::<Parse, _>(study, |row| {
            (row.iri == iri).then(|| (lines::parse(&row), row.warc_file.map(String::from).zip(row.warc_offset)))
        })?;
        let sections = [
            ("Result", result.clone()),
            ("Seed sets", requests.iter().map(|(membership, ..)| membership.clone()).sorted().collect()),
            ("Input records", find::origins(study, &iri)?),
            ("Exchanges", exchanges.own),
            ("Exchanges shared with other IRIs", exchanges.shared),
            ("Failures", rows::<Exception, _>(study, |row| (row.iri == iri).then(|| lines::exception(&row)))?),
            ("Parsing", parses.iter().flat_map(|(lines, _)| lines.clone()).collect()),
            ("Archived copies", rows::<Memento, _>(study, |row| (row.iri == iri).then(|| lines::memento(&row)))?),
        ];
        let heading = if study.manifest.simulated { format!("{iri} (simulated)") } else { iri };
        let payload = parses.into_iter().find_map(|(_, payload)| payload).or(exchanges.payload);
        Ok(Self { text: lines::paragraphs(&heading, sections), payload })
    }

    /// The last response of the IRI's chain, if the study has stored it.
    pub fn response(&self, study: &Study) -> Result<Option<Response>> {
        let Some((file, offset)) = self.payload.as_ref() else { return Ok(None) };
        study.has_payloads()?.then(|| warc::read_at(&study.warc_path(file), *offset)).transpose()
    }
}

/// The lines about an IRI's HTTP exchanges.
struct Exchanges {
    own: Vec<String>,
    /// The robots.txt and the controls of its host, and a final document that another IRI fetched first.
    shared: Vec<String>,
    payload: Option<(String, i64)>,
}

/// A row of `hops` that concerns the IRI.
struct RelatedHop {
    is_own: bool,
    /// Whether it asked for the URL at which the IRI's chain ended.
    is_final: bool,
    step: i32,
    line: String,
    payload: Option<(String, i64)>,
}

impl Exchanges {
    fn of(study: &Study, iri: &str, final_url: Option<&str>) -> Result<Self> {
        let host = iri::host(iri);
        let related = |hop: &Hop, is_own: bool| RelatedHop {
            is_own,
            is_final: hop.purpose.is_own() && Some(&*hop.url) == final_url,
            step: hop.step,
            line: lines::hop(hop),
            payload: hop.warc_file.as_deref().map(String::from).zip(hop.warc_offset),
        };
        let hops = rows::<Hop, _>(study, |hop| {
            let is_own = hop.iri.as_deref() == Some(iri);
            let serves_the_host = match hop.purpose {
                Purpose::Robots => hop.host == host,
                Purpose::Control => hop.iri.as_deref().is_some_and(|cause| iri::host(cause) == host),
                _ => false,
            };
            (is_own || serves_the_host).then(|| related(&hop, is_own))
        })?;
        let (mut own, mut shared): (Vec<_>, Vec<_>) = hops.into_iter().partition(|hop| hop.is_own);
        own.sort_by_key(|hop| hop.step);
        // A line starts with its time.
        shared.sort_by(|a, b| a.line.cmp(&b.line));
        shared.truncate(SHARED_EXCHANGES);
        if final_url.is_some() && !own.iter().any(|hop| hop.is_final) {
            let is_document = |hop: &Hop| hop.status == Some(200) && Some(&*hop.url) == final_url;
            shared.extend(rows::<Hop, _>(study, |hop| is_document(&hop).then(|| related(&hop, false)))?.pop());
        }
        let payload = shared.iter().chain(&own).rfind(|hop| hop.is_final).and_then(|hop| hop.payload.clone());
        let lines = |hops: Vec<RelatedHop>| hops.into_iter().map(|hop| hop.line).collect();
        Ok(Self { own: lines(own), shared: lines(shared), payload })
    }
}
