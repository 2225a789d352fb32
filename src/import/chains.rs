//! Joins exchanges into redirect chains.
//!
//! A redirect *claims* the next exchange with its target. An exchange that nothing claims starts a
//! chain. Claims only go forward in time and input order, so every exchange is in exactly one chain,
//! and a loop starts at its first hop. A redirect that finds nothing to claim, because the crawler had
//! the target already, *borrows* the target's last exchange. Only a whole GET is claimed or borrowed.

use std::collections::VecDeque;

use anyhow::Result;

use super::event::{EventKind, InputEvent, InputPosition};
use super::events::{EventSpill, EventWriter, Workspace};
use crate::failure::Failure;
use crate::io::spill::{Buckets, Index, IndexBuilder, Record, Tail};

/// How many borrowed exchanges a chain may have. Without a limit, chains that merge take quadratic time.
const MAX_BORROWED: usize = 30;
/// After a 429 or a 503, an exchange within this time is taken as the same chain asking again.
const REPEAT_WITHIN_MS: i64 = 60_000;

/// Gives each waiting redirect its target, and tells whether any has one.
///
/// A URL's first redirect gets its first target, and so on; the last target serves for the rest.
pub fn assign_targets(pending: Buckets, events: &EventSpill, workspace: Workspace) -> Result<bool> {
    let found = pending.par_visit(bool::default, |found, bucket| {
        let mut out = events.writer();
        let mut targets = VecDeque::<Vec<u8>>::new();
        workspace.in_order(bucket, |record, is_new_url| {
            if is_new_url {
                targets.clear();
            }
            let event = InputEvent::read(record)?;
            if event.kind == EventKind::Target {
                targets.push_back(record.to_vec());
                return Ok(());
            }
            let target = targets.front().map(|target| InputEvent::read(target)).transpose()?.unwrap_or_default();
            *found |=
                out.add_with_arrival(&InputEvent { location: target.location, failure: target.failure, ..event })?;
            if targets.len() > 1 {
                targets.pop_front();
            }
            Ok(())
        })
    })?;
    Ok(found.contains(&true))
}

/// What follows each exchange in its chain.
pub struct ChainLinks(Index);

/// An exchange after the first of a chain.
pub struct ChainStep {
    pub record: Vec<u8>,
    /// False if another chain holds the exchange, and this one only borrows it.
    pub is_own: bool,
}

impl ChainLinks {
    /// Spills the exchanges that start a chain into `starts`, and links all others.
    pub fn build(events: Buckets, starts: &EventSpill, workspace: Workspace) -> Result<Self> {
        let links = IndexBuilder::new(workspace.folder, workspace.memory / 4);
        events.par_visit(
            || (),
            |(), bucket| {
                let mut claims = Claims::new(starts.writer(), &links);
                workspace.in_order(bucket, |record, is_new_url| {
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
    pub fn follow(&self, first: &InputEvent) -> Result<(Vec<ChainStep>, Option<Failure>)> {
        let goes_on = |event: &InputEvent| (event.leads_on() || event.asks_to_wait()).then_some(event.position);
        let mut steps = Vec::new();
        let mut from = goes_on(first);
        let mut passed = Vec::from_iter(from);
        let mut borrowed = 0;
        while let Some(link) = from.map(|from| self.0.get(from.key())).transpose()?.flatten() {
            let (is_claim, Tail(record)) = <(bool, Tail)>::read(&link)?;
            let is_own = is_claim && borrowed == 0;
            let event = InputEvent::read(record)?;
            borrowed += usize::from(!is_own);
            if !is_own && passed.contains(&event.position) {
                return Ok((steps, Some(Failure::RedirectLoop)));
            } else if borrowed > MAX_BORROWED {
                return Ok((steps, Some(Failure::TooManyRedirects)));
            }
            passed.push(event.position);
            from = goes_on(&event);
            steps.push(ChainStep { record: record.to_vec(), is_own });
        }
        Ok((steps, None))
    }
}

/// Matches one URL's arrivals with its exchanges, which come in order.
struct Claims<'a> {
    starts: EventWriter<'a>,
    links: &'a IndexBuilder,
    /// Redirects that have not claimed an exchange yet.
    waiting: VecDeque<InputPosition>,
    /// Unclaimed exchanges at `now` that lead nowhere. Logs with whole seconds, or in several files,
    /// may hold them before the redirect to them, and they cannot close a loop.
    tied: VecDeque<Vec<u8>>,
    now: i64,
    /// The latest exchange, if it was claimed and asked the crawler to wait.
    held: Option<(InputPosition, i64)>,
    latest: Vec<u8>,
}

impl<'a> Claims<'a> {
    fn new(starts: EventWriter<'a>, links: &'a IndexBuilder) -> Self {
        Self { starts, links, waiting: VecDeque::new(), tied: VecDeque::new(), now: 0, held: None, latest: Vec::new() }
    }

    fn take(&mut self, record: &[u8]) -> Result<()> {
        let event = InputEvent::read(record)?;
        if std::mem::replace(&mut self.now, event.logged_at) != event.logged_at {
            self.release_tied()?;
        }
        if event.kind == EventKind::Arrival {
            match self.tied.pop_front() {
                Some(exchange) => link(self.links, event.position, &exchange, true)?,
                None => self.waiting.push_back(event.position),
            }
            return Ok(());
        }
        if !event.is_whole_get() {
            return self.starts.add(&event);
        }
        record.clone_into(&mut self.latest);
        let held = self.held.take().filter(|(_, since)| self.now - since <= REPEAT_WITHIN_MS);
        if event.kind == EventKind::Direct {
            self.starts.add(&event)
        } else if let Some(from) = self.waiting.pop_front().or(held.map(|(position, _)| position)) {
            self.held = event.asks_to_wait().then_some((event.position, self.now));
            link(self.links, from, record, true)
        } else if event.leads_on() {
            self.starts.add(&event)
        } else {
            self.tied.push_back(record.to_vec());
            Ok(())
        }
    }

    fn release_tied(&mut self) -> Result<()> {
        self.tied.drain(..).try_for_each(|record| self.starts.add(&InputEvent::read(&record)?))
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

fn link(links: &IndexBuilder, from: InputPosition, to: &[u8], is_claim: bool) -> Result<()> {
    links.put(from.key(), &(is_claim, Tail(to)).to_bytes())
}
