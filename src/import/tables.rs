//! Writes a study's tables from the exchanges that start a chain.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;

use super::chains::{Links, Step};
use super::documents::{Documents, Reading};
use super::visit::Visit;
use super::{Room, in_order, rows};
use crate::failure::Failure;
use crate::io::progress::Monitor;
use crate::io::spill::Buckets;
use crate::iri;
use crate::study::Draft;
use crate::study::commit::{Commit, REQUESTS_PER_COMMIT};
use crate::study::ranking::{DEFAULT_CAP, HostSize, Ranking, RankingWriter, partition};
use crate::study::rows::{Hop, Purpose, Request, Seed};
use crate::study::table::Writer;

/// What the threads that write the tables share.
pub struct Tables<'a> {
    pub draft: &'a Draft,
    pub set: &'a str,
    pub links: Option<&'a Links>,
    pub documents: Option<&'a Documents>,
}

impl Tables<'_> {
    /// Returns the number of requests.
    pub fn write(&self, starts: Buckets, room: Room) -> Result<u64> {
        let progress = Monitor::stderr().bytes("writing tables", Some(starts.bytes()));
        let (ranking, parts) = (Ranking::new(room.folder, room.memory / 8), AtomicUsize::new(0));
        let threads = starts.par_visit(
            || Thread::new(self, ranking.writer(), &parts),
            |thread, bucket| {
                let bytes = bucket.bytes();
                in_order(bucket, room, |record, is_new_url| thread.take(record, is_new_url))?;
                progress.add(bytes as u64);
                thread.end_host()
            },
        )?;
        let requests = threads.into_par_iter().map(Thread::finish).sum::<Result<u64>>()?;
        ranking.write(self.draft.path(), &[self.set.to_owned()], DEFAULT_CAP).map(|()| requests)
    }
}

/// An IRI's last attempt so far.
struct Attempt {
    /// Its first exchange, in [`Thread::records`].
    first: Range<usize>,
    rest: Vec<Step>,
    ending: Option<Failure>,
    number: i32,
}

impl Attempt {
    fn chain<'a>(&'a self, records: &'a [u8]) -> impl DoubleEndedIterator<Item = Result<Visit<'a>>> {
        let rest = self.rest.iter().map(|step| step.record.as_slice());
        std::iter::once(&records[self.first.clone()]).chain(rest).map(Visit::decode)
    }
}

struct Thread<'a> {
    tables: &'a Tables<'a>,
    ranking: RankingWriter<'a>,
    parts: &'a AtomicUsize,
    commit: Commit,
    requests_in_commit: usize,
    requests: u64,
    /// Unlike a commit, it never ends within a host.
    seeds: Option<Writer<Seed<'static>>>,
    host: String,
    iris_on_host: u64,
    /// Requests wait here until it is known whether their host is in the head.
    waiting: Vec<Attempt>,
    records: Vec<u8>,
    /// The attempts at the current URL so far, and its next step.
    attempts: i32,
    step: i32,
}

fn part_name(parts: &AtomicUsize) -> String {
    format!("part-{:05}", parts.fetch_add(1, Relaxed))
}

impl<'a> Thread<'a> {
    fn new(tables: &'a Tables, ranking: RankingWriter<'a>, parts: &'a AtomicUsize) -> Self {
        Self {
            tables,
            ranking,
            parts,
            commit: Commit::new(tables.draft.path(), &part_name(parts)),
            requests_in_commit: 0,
            requests: 0,
            seeds: None,
            host: String::new(),
            iris_on_host: 0,
            waiting: Vec::new(),
            records: Vec::new(),
            attempts: 0,
            step: 0,
        }
    }

    fn take(&mut self, record: &[u8], is_new_url: bool) -> Result<()> {
        let first = Visit::decode(record)?;
        let is_robots = is_robots(first.url);
        if is_new_url {
            self.begin_url(first.url, is_robots)?;
        }
        self.attempts = self.attempts.saturating_add(1);
        let (rest, ending) = self.tables.links.map(|links| links.follow(&first)).transpose()?.unwrap_or_default();
        let iri = (!is_robots).then_some(first.url);
        self.write_hop(iri, if is_new_url { Purpose::Fetch } else { Purpose::Retry }, &first)?;
        let mut last = first;
        for step in &rest {
            let purpose = if last.leads_on() { Purpose::Redirect } else { Purpose::Retry };
            last = Visit::decode(&step.record)?;
            if step.is_own {
                self.write_hop(iri, purpose, &last)?;
            }
        }
        if is_robots {
            return Ok(());
        }
        if let Some(failure) = ending.or(last.failure) {
            self.commit.exceptions.push(&rows::exception(first.url, &last, failure))?;
        }
        let earlier = self.waiting.pop_if(|_| !is_new_url);
        let start = earlier.as_ref().map_or(self.records.len(), |earlier| earlier.first.start);
        self.records.truncate(start);
        self.records.extend_from_slice(record);
        self.waiting.push(Attempt { first: start..self.records.len(), rest, ending, number: self.attempts });
        Ok(())
    }

    fn begin_url(&mut self, url: &str, is_robots: bool) -> Result<()> {
        let host = iri::host(url);
        if host != self.host {
            self.end_host()?;
            host.clone_into(&mut self.host);
        } else if self.waiting.len() as u64 > DEFAULT_CAP {
            self.write_requests()?;
        }
        self.iris_on_host += u64::from(!is_robots);
        (self.attempts, self.step) = (0, 0);
        Ok(())
    }

    fn write_hop(&mut self, iri: Option<&str>, purpose: Purpose, visit: &Visit) -> Result<()> {
        let purpose = if iri.is_some() { purpose } else { Purpose::Robots };
        let attempt = iri.map(|_| self.attempts);
        self.commit.hops.push(&Hop {
            iri: iri.map(Into::into),
            attempt,
            step: self.step,
            purpose,
            ..rows::hop(visit)
        })?;
        self.step = self.step.saturating_add(1);
        Ok(())
    }

    fn end_host(&mut self) -> Result<()> {
        if self.iris_on_host == 0 {
            return Ok(());
        }
        self.write_requests()?;
        let count = std::mem::take(&mut self.iris_on_host);
        self.ranking.push(HostSize {
            set: 0,
            host: &self.host,
            iri_count: count,
            sampled_count: count,
            seed_count: count,
        })
    }

    fn write_requests(&mut self) -> Result<()> {
        let mut readings = self.read_documents()?.into_iter();
        let seeds = match &mut self.seeds {
            Some(seeds) => seeds,
            none => none.insert(self.tables.draft.writer(&part_name(self.parts))?),
        };
        let (set, host) = (self.tables.set, self.host.as_str());
        let (partition, pld, tld) = (partition(self.iris_on_host > DEFAULT_CAP), iri::pld(host), iri::tld(host));
        for attempt in &self.waiting {
            let mut request = Request {
                seed_set: set.into(),
                seed_partition: partition.into(),
                host: host.into(),
                pld: pld.into(),
                tld: tld.map(Into::into),
                attempts: attempt.number,
                ..Request::default()
            };
            rows::fill_request(&mut request, attempt.chain(&self.records), attempt.ending)?;
            if let Some(reading) = readings.next().flatten() {
                request = reading.apply(request, &mut self.commit)?;
            }
            self.commit.requests.push(&request)?;
            seeds.push(&Seed {
                seed_set: set.into(),
                seed_partition: partition.into(),
                host: host.into(),
                iri: request.iri,
                weight: Some(1),
            })?;
        }
        self.requests += self.waiting.len() as u64;
        self.requests_in_commit += self.waiting.len();
        self.waiting.clear();
        self.records.clear();
        if self.requests_in_commit as u64 >= REQUESTS_PER_COMMIT {
            self.requests_in_commit = 0;
            std::mem::replace(&mut self.commit, Commit::new(self.tables.draft.path(), &part_name(self.parts)))
                .finish()?;
        }
        Ok(())
    }

    /// What each waiting request's document says; empty if the input holds no bodies.
    fn read_documents(&self) -> Result<Vec<Option<Reading>>> {
        let Some(documents) = self.tables.documents else { return Ok(Vec::new()) };
        let records = self.records.as_slice();
        self.waiting
            .par_iter()
            .map(|attempt| documents.read(&attempt.chain(records).collect::<Result<Vec<_>>>()?))
            .collect()
    }

    fn finish(self) -> Result<u64> {
        self.seeds.map(Writer::finish).transpose()?;
        self.commit.finish().map(|()| self.requests)
    }
}

fn is_robots(url: &str) -> bool {
    url.strip_suffix("/robots.txt").is_some_and(|origin| origin.matches('/').count() == 2)
}
