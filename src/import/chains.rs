//! Joins exchanges into redirect chains.
//!
//! A redirect *claims* the next exchange with its target. An exchange that nothing claims starts a
//! chain. Claims only go forward in time and input order, so every exchange is in exactly one chain,
//! and a loop starts at its first hop. A redirect that finds nothing to claim, because the crawler had
//! the target already, *borrows* the target's last exchange.

use std::collections::VecDeque;

use anyhow::Result;

use super::visit::{Kind, Position, Visit, VisitWriter};
use super::{Room, in_order};
use crate::failure::Failure;
use crate::io::spill::{Buckets, Index, IndexBuilder, Spill};
use crate::study::table::Timestamp;

/// How many borrowed exchanges a chain may have. Without a limit, chains that merge take quadratic time.
const MAX_BORROWED: usize = 30;
/// After a 429 or a 503, an exchange within this time is taken as the same chain asking again.
const REPEAT_WITHIN_MS: i64 = 60_000;

/// Gives each waiting redirect its target, and tells whether any has one.
///
/// A URL's first redirect gets its first target, and so on; the last target serves for the rest.
pub fn assign_targets(pending: Buckets, visits: &Spill, room: Room) -> Result<bool> {
    let found = pending.par_visit(bool::default, |found, bucket| {
        let (mut out, mut targets) = (VisitWriter::new(visits), VecDeque::<Vec<u8>>::new());
        in_order(bucket, room, |record, is_new_url| {
            if is_new_url {
                targets.clear();
            }
            let visit = Visit::decode(record)?;
            if visit.kind == Kind::Target {
                targets.push_back(record.to_vec());
                return Ok(());
            }
            let target = targets.front().map(|target| Visit::decode(target)).transpose()?.unwrap_or_default();
            *found |= out.push_exchange(&Visit { location: target.location, failure: target.failure, ..visit })?;
            if targets.len() > 1 {
                targets.pop_front();
            }
            Ok(())
        })
    })?;
    Ok(found.contains(&true))
}

/// What follows each exchange in its chain.
pub struct Links(Index);

/// An exchange after the first of a chain.
pub struct Step {
    pub record: Vec<u8>,
    /// False if another chain holds the exchange, and this one only borrows it.
    pub is_own: bool,
}

impl Links {
    /// Spills the exchanges that start a chain into `starts`, and links all others.
    pub fn build(visits: Buckets, starts: &Spill, room: Room) -> Result<Self> {
        let links = IndexBuilder::new(room.folder, room.memory / 4);
        visits.par_visit(
            || (),
            |(), bucket| {
                let mut claims = Claims::new(VisitWriter::new(starts), &links);
                in_order(bucket, room, |record, is_new_url| {
                    if is_new_url {
                        claims.end_url()?;
                    }
                    claims.take(record)
                })?;
                claims.end_url()
            },
        )?;
        links.finish().map(Self)
    }

    /// The rest of the chain that starts with `first`, and the failure that ends it if it never ends by itself.
    pub fn follow(&self, first: &Visit) -> Result<(Vec<Step>, Option<Failure>)> {
        let goes_on = |visit: &Visit| (visit.leads_on() || visit.asks_to_wait()).then_some(visit.position);
        let (mut steps, mut passed) = (Vec::new(), vec![first.position]);
        let (mut from, mut borrowed) = (goes_on(first), 0);
        while let Some(mut record) = from.map(|from| self.0.get(from.0.into())).transpose()?.flatten() {
            let is_own = record.pop() == Some(1) && borrowed == 0;
            let visit = Visit::decode(&record)?;
            borrowed += usize::from(!is_own);
            if !is_own && passed.contains(&visit.position) {
                return Ok((steps, Some(Failure::RedirectLoop)));
            } else if borrowed > MAX_BORROWED {
                return Ok((steps, Some(Failure::TooManyRedirects)));
            }
            passed.push(visit.position);
            from = goes_on(&visit);
            steps.push(Step { record, is_own });
        }
        Ok((steps, None))
    }
}

/// Matches one URL's arrivals with its exchanges, which come in order.
struct Claims<'a> {
    starts: VisitWriter<'a>,
    links: &'a IndexBuilder,
    /// Redirects that have not claimed an exchange yet.
    waiting: VecDeque<Position>,
    /// Unclaimed exchanges at `now` that lead nowhere. Logs with whole seconds, or in several files,
    /// may hold them before the redirect to them, and they cannot close a loop.
    tied: VecDeque<Vec<u8>>,
    now: Timestamp,
    /// The latest exchange, if it was claimed and asked the crawler to wait.
    held: Option<(Position, Timestamp)>,
    latest: Vec<u8>,
}

impl<'a> Claims<'a> {
    fn new(starts: VisitWriter<'a>, links: &'a IndexBuilder) -> Self {
        let (waiting, tied) = Default::default();
        Self { starts, links, waiting, tied, now: Timestamp(0), held: None, latest: Vec::new() }
    }

    fn take(&mut self, record: &[u8]) -> Result<()> {
        let visit = Visit::decode(record)?;
        if std::mem::replace(&mut self.now, visit.logged_at) != visit.logged_at {
            self.release_tied()?;
        }
        if visit.kind == Kind::Arrival {
            match self.tied.pop_front() {
                Some(exchange) => link(self.links, visit.position, &exchange, true)?,
                None => self.waiting.push_back(visit.position),
            }
            return Ok(());
        }
        record.clone_into(&mut self.latest);
        let held = self.held.take().filter(|(_, since)| self.now.0 - since.0 <= REPEAT_WITHIN_MS);
        if visit.kind == Kind::Direct {
            self.starts.push(&visit)
        } else if let Some(from) = self.waiting.pop_front().or(held.map(|(position, _)| position)) {
            self.held = visit.asks_to_wait().then_some((visit.position, self.now));
            link(self.links, from, record, true)
        } else if visit.leads_on() {
            self.starts.push(&visit)
        } else {
            self.tied.push_back(record.to_vec());
            Ok(())
        }
    }

    fn release_tied(&mut self) -> Result<()> {
        self.tied.drain(..).try_for_each(|record| self.starts.push(&Visit::decode(&record)?))
    }

    fn end_url(&mut self) -> Result<()> {
        for from in self.waiting.drain(..).filter(|_| !self.latest.is_empty()) {
            link(self.links, from, &self.latest, false)?;
        }
        self.latest.clear();
        self.held = None;
        self.release_tied()
    }
}

fn link(links: &IndexBuilder, from: Position, to: &[u8], is_claim: bool) -> Result<()> {
    links.put(from.0.into(), &[to, &[is_claim.into()]].concat())
}
