//! One thread's rows of `hops`, `requests`, `exceptions`, `parses` and `seeds`, host by host.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;

use super::chains::{ChainLinks, ChainStep};
use super::documents::{Documents, StoredResult};
use super::event::InputEvent;
use super::large_hosts::LargeHost;
use super::rows;
use crate::failure::Failure;
use crate::formats::logs::NotARequest;
use crate::io::spill::{Record, Tail};
use crate::iri;
use crate::study::Draft;
use crate::study::commit::{Commit, REQUESTS_PER_COMMIT};
use crate::study::ranking::{DEFAULT_CAP, HostSize, RankingWriter, partition};
use crate::study::rows::{Hop, Purpose, Request, Seed};
use crate::study::table::Writer;

/// What the threads that write the tables share.
pub struct TableContext<'a> {
    pub draft: &'a Draft,
    pub set: &'a str,
    links: Option<&'a ChainLinks>,
    documents: Option<&'a Documents>,
    parts: AtomicUsize,
}

impl<'a> TableContext<'a> {
    pub fn new(
        draft: &'a Draft,
        set: &'a str,
        links: Option<&'a ChainLinks>,
        documents: Option<&'a Documents>,
    ) -> Self {
        Self { draft, set, links, documents, parts: AtomicUsize::new(0) }
    }

    /// Starts a new part of `seeds`.
    pub fn seeds_writer(&self) -> Result<Writer<Seed<'static>>> {
        self.draft.writer(&self.part_name())
    }

    fn commit(&self) -> Commit {
        Commit::new(self.draft.path(), &self.part_name())
    }

    fn part_name(&self) -> String {
        format!("part-{:05}", self.parts.fetch_add(1, Relaxed))
    }
}

/// What was written.
#[derive(Default)]
pub struct RowCounts {
    pub requests: u64,
    /// Requests that end in a 200 whose body was read.
    pub bodies_read: u64,
    /// Requests that end in a 200 or 304 whose body the input lacks.
    pub bodies_missing: u64,
    /// Hops that make no request, by the reason.
    pub not_requests: BTreeMap<NotARequest, u64>,
}

impl RowCounts {
    pub fn merge(mut self, other: Self) -> Self {
        self.requests += other.requests;
        self.bodies_read += other.bodies_read;
        self.bodies_missing += other.bodies_missing;
        other.not_requests.into_iter().for_each(|(reason, hops)| *self.not_requests.entry(reason).or_default() += hops);
        self
    }
}

/// The `domains` row of a host. Nothing is sampled.
pub fn host_size(host: &str, iris: u64) -> HostSize<'_> {
    HostSize { set: 0, host, iri_count: iris, sampled_count: iris, seed_count: iris }
}

/// An IRI's last attempt so far.
struct LastAttempt {
    /// Its first exchange, in [`TableWriter::records`].
    first: Range<usize>,
    /// The length of the IRI, with which that record starts.
    iri_length: usize,
    rest: Vec<ChainStep>,
    ending: Option<Failure>,
    number: i32,
}

impl LastAttempt {
    /// Replaces the contents of `chain` with the attempt's exchanges.
    #[inline]
    fn read_chain<'a>(&'a self, records: &'a [u8], chain: &mut Vec<InputEvent<'a>>) -> Result<()> {
        chain.clear();
        chain.push(InputEvent::read(&records[self.first.clone()])?);
        self.rest.iter().try_for_each(|step| InputEvent::read(&step.record).map(|event| chain.push(event)))
    }
}

/// Takes the exchanges that start a chain, those of a host together and sorted.
pub struct TableWriter<'a> {
    context: &'a TableContext<'a>,
    ranking: RankingWriter<'a>,
    commit: Commit,
    requests_in_commit: u64,
    counts: RowCounts,
    /// Unlike a commit, it never ends within a host.
    seeds: Option<Writer<Seed<'static>>>,
    host: String,
    iris_on_host: u64,
    /// Requests wait here until it is known whether their host is in the head.
    waiting: Vec<LastAttempt>,
    records: Vec<u8>,
    /// The attempts at the current URL so far, and its next step.
    attempts: i32,
    step: i32,
}

impl<'a> TableWriter<'a> {
    pub fn new(context: &'a TableContext<'a>, ranking: RankingWriter<'a>) -> Self {
        Self {
            context,
            ranking,
            commit: context.commit(),
            requests_in_commit: 0,
            counts: RowCounts::default(),
            seeds: None,
            host: String::new(),
            iris_on_host: 0,
            waiting: Vec::new(),
            records: Vec::new(),
            attempts: 0,
            step: 0,
        }
    }

    /// Writes the hops of the chain that starts with `record`, and keeps it as its IRI's last attempt.
    pub fn add(&mut self, record: &[u8], is_new_url: bool, large_hosts: &[LargeHost]) -> Result<()> {
        let first = InputEvent::read(record)?;
        if is_new_url {
            self.begin_url(first.url.0, large_hosts)?;
        }
        let (rest, ending) = self.context.links.map(|links| links.follow(&first)).transpose()?.unwrap_or_default();
        let iri = first.is_request().then_some(first.url.0);
        let is_retry = iri.is_some() && self.attempts > 0;
        self.attempts = self.attempts.saturating_add(iri.is_some().into());
        let mut step = if iri.is_some() { self.step } else { 0 };
        let mut write_hop = |event: &InputEvent, host: &str, purpose| {
            let purpose = if iri.is_none() && first.is_robots() { Purpose::Robots } else { purpose };
            let hop = Hop {
                iri: iri.map(Into::into),
                attempt: iri.map(|_| self.attempts),
                step,
                purpose,
                ..rows::hop(event, host)
            };
            step = step.saturating_add(1);
            if let Some(reason) = event.not_a_request {
                *self.counts.not_requests.entry(reason).or_default() += 1;
            }
            self.commit.hops.push(&hop)
        };
        write_hop(&first, &self.host, if is_retry { Purpose::Retry } else { Purpose::Fetch })?;
        let mut last = first;
        for next in &rest {
            let purpose = if last.leads_on() { Purpose::Redirect } else { Purpose::Retry };
            last = InputEvent::read(&next.record)?;
            if next.is_own {
                write_hop(&last, iri::host(last.url.0), purpose)?;
            }
        }
        let Some(iri) = iri else { return Ok(()) };
        self.step = step;
        if let Some(failure) = ending.or(last.failure) {
            self.commit.exceptions.push(&rows::exception(iri, &last, failure))?;
        }
        self.iris_on_host += u64::from(!is_retry);
        let earlier = self.waiting.pop_if(|_| is_retry);
        let start = earlier.map_or(self.records.len(), |earlier| earlier.first.start);
        self.records.truncate(start);
        self.records.extend_from_slice(record);
        self.waiting.push(LastAttempt {
            first: start..self.records.len(),
            iri_length: iri.len(),
            rest,
            ending,
            number: self.attempts,
        });
        Ok(())
    }

    fn begin_url(&mut self, url: &str, large_hosts: &[LargeHost]) -> Result<()> {
        let host = iri::host(url);
        if host != self.host {
            self.end_host(large_hosts)?;
            host.clone_into(&mut self.host);
        } else if self.waiting.len() as u64 > DEFAULT_CAP {
            self.write_requests(large_hosts)?;
        }
        self.attempts = 0;
        self.step = 0;
        Ok(())
    }

    /// Writes what is left of the current host, or of this part of a large one.
    pub fn end_host(&mut self, large_hosts: &[LargeHost]) -> Result<()> {
        if self.iris_on_host == 0 {
            return Ok(());
        }
        self.write_requests(large_hosts)?;
        let iris = std::mem::take(&mut self.iris_on_host);
        let Some(large) = large_hosts.iter().find(|large| large.name == self.host) else {
            return self.ranking.push(host_size(&self.host, iris));
        };
        large.iris.fetch_add(iris, Relaxed);
        Ok(())
    }

    fn write_requests(&mut self, large_hosts: &[LargeHost]) -> Result<()> {
        let mut readings = self.read_documents()?.into_iter();
        let host = self.host.as_str();
        let large = large_hosts.iter().find(|large| large.name == host);
        let set = self.context.set;
        let partition = partition(large.map_or(self.iris_on_host > DEFAULT_CAP, |large| large.is_head));
        let pld = iri::pld(host);
        let tld = iri::tld(host);
        let mut chain = Vec::new();
        for attempt in &self.waiting {
            attempt.read_chain(&self.records, &mut chain)?;
            let mut request = Request {
                seed_set: set.into(),
                seed_partition: partition.into(),
                host: host.into(),
                pld: pld.into(),
                tld: tld.map(Into::into),
                attempts: attempt.number,
                weight: Some(1),
                ..Request::default()
            };
            rows::fill_request(&mut request, &chain, attempt.ending);
            let reading = readings.next().flatten();
            if matches!(request.status, Some(200 | 304)) {
                let count =
                    if reading.is_some() { &mut self.counts.bodies_read } else { &mut self.counts.bodies_missing };
                *count += 1;
            }
            if let Some(reading) = reading {
                request = reading.apply(request, &mut self.commit)?;
            }
            self.commit.requests.push(&request)?;
        }
        let mut shared = large.map(|large| large.seeds.lock());
        let seeds = match (&mut shared, &mut self.seeds) {
            (Some(shared), _) => &mut **shared,
            (None, Some(own)) => own,
            (None, none) => none.insert(self.context.seeds_writer()?),
        };
        for attempt in &self.waiting {
            let iri = Tail(&self.records[attempt.first.start..][..attempt.iri_length]).text()?;
            let seed_partition = partition.into();
            seeds.push(&Seed {
                seed_set: set.into(),
                seed_partition,
                host: host.into(),
                iri: iri.into(),
                weight: Some(1),
            })?;
        }
        drop(shared);
        self.counts.requests += self.waiting.len() as u64;
        self.requests_in_commit += self.waiting.len() as u64;
        self.waiting.clear();
        self.records.clear();
        if self.requests_in_commit >= REQUESTS_PER_COMMIT {
            self.requests_in_commit = 0;
            std::mem::replace(&mut self.commit, self.context.commit()).finish()?;
            self.seeds.as_mut().map(Writer::end_row_group).transpose()?;
        }
        Ok(())
    }

    /// What each waiting request's document says; empty if the input holds no bodies.
    fn read_documents(&self) -> Result<Vec<Option<StoredResult>>> {
        let Some(documents) = self.context.documents else { return Ok(Vec::new()) };
        let records = self.records.as_slice();
        let read = |attempt: &LastAttempt| {
            let mut chain = Vec::new();
            attempt.read_chain(records, &mut chain)?;
            documents.read(&chain)
        };
        self.waiting.par_iter().map(read).collect()
    }

    /// Closes the files.
    pub fn finish(self) -> Result<RowCounts> {
        self.seeds.map(Writer::finish).transpose()?;
        self.commit.finish().map(|()| self.counts)
    }
}
