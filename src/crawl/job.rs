//! What is left to do for one host. All of it can be put on disk.

use std::collections::VecDeque;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::study::rows::{Exception, Hop, Parse, Request};
use crate::web::client::{Extent, HostBudget, Journal, OverflowFile, Reservation};

/// A host keeps this many of its seeds in memory, and the others on disk.
const SEEDS_IN_MEMORY: usize = 64;

/// A row of `seeds`, but for its IRI.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Membership {
    /// The index of its seed set and partition among the round's.
    pub group: usize,
    pub seed_row: i64,
    pub weight: Option<i64>,
}

/// An IRI, with its row in each seed set that has it.
pub type SeedRows = (String, Vec<Membership>);

/// All rows of one IRI.
#[derive(Default, Serialize, Deserialize)]
pub struct IriRows {
    /// The `requests` row is written once for each.
    pub memberships: Vec<Membership>,
    pub request: Request<'static>,
    pub hops: Vec<Hop<'static>>,
    pub exceptions: Vec<Exception<'static>>,
    /// Only an IRI that is finished has this or links, and it never goes to disk.
    #[serde(skip)]
    pub parse: Option<Parse<'static>>,
    #[serde(skip)]
    pub link_targets: Vec<String>,
    /// Counts the links as work until they are written, so that the crawl cannot outrun its log.
    #[serde(skip)]
    pub unwritten: Option<Reservation>,
}

/// An IRI that is to get an attempt, or the rest of one.
#[derive(Serialize, Deserialize)]
pub struct PendingIri {
    pub rows: Box<IriRows>,
    /// Set if the attempt has begun.
    pub journal: Option<Journal>,
}

/// The IRIs of one host, in the order to ask them.
#[derive(Default, Serialize, Deserialize)]
pub struct HostJob {
    pub host: String,
    /// As the IRIs that are done have left it.
    pub budget: HostBudget,
    /// IRIs that have had an attempt, or a part of one. They go first.
    pub begun: VecDeque<PendingIri>,
    seeds: VecDeque<SeedRows>,
    /// The further seeds, in groups.
    on_disk: VecDeque<Extent>,
    /// How many seeds are left, in memory and on disk.
    seeds_left: usize,
}

impl HostJob {
    pub fn new(host: String, budget: HostBudget, mut seeds: Vec<SeedRows>, overflow: &OverflowFile) -> Result<Self> {
        let seeds_left = seeds.len();
        let on_disk = seeds.chunks(SEEDS_IN_MEMORY).skip(1).map(|group| overflow.put(&group)).collect::<Result<_>>()?;
        seeds.truncate(SEEDS_IN_MEMORY);
        seeds.shrink_to_fit();
        Ok(Self { host, budget, begun: VecDeque::new(), seeds: seeds.into(), on_disk, seeds_left })
    }

    /// The job of one chain that has left its host, whose other IRIs go on without it.
    pub fn of_one(host: String, iri: PendingIri) -> Self {
        Self { host, budget: HostBudget::for_iris(1), begun: [iri].into(), ..Self::default() }
    }

    pub fn iris_left(&self) -> usize {
        self.begun.len() + self.seeds_left
    }

    pub fn next_iri(&mut self, overflow: &OverflowFile) -> Result<Option<PendingIri>> {
        if let Some(begun) = self.begun.pop_front() {
            return Ok(Some(begun));
        }
        if self.seeds.is_empty()
            && let Some(extent) = self.on_disk.pop_front()
        {
            self.seeds = overflow.get(extent)?;
        }
        let Some((iri, memberships)) = self.seeds.pop_front() else { return Ok(None) };
        self.seeds_left -= 1;
        let rows =
            IriRows { memberships, request: Request { iri: iri.into(), ..Request::default() }, ..IriRows::default() };
        Ok(Some(PendingIri { rows: Box::new(rows), journal: None }))
    }
}
