//! A queue for each pay-level domain, served in turn.
//!
//! A turn takes one IRI from every queue that has any. So the round's number of turns decides all:
//! each queue gives that many IRIs, or all it has.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::candidates::Candidates;
use super::workspace::Frontier;
use crate::io::spill::{self, DAMAGED, Sorted, Sorter};
use crate::iri;

/// A domain may have any number of hosts. Those past this many are not put in turn order, only last.
const ORDERED_HOSTS: usize = 1 << 20;

/// What ends a round before its queues are empty.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_per_pld: Option<u64>,
    pub min_plds: u64,
}

/// Calls `each` with every IRI that the round takes, and its seed sets. A host's IRIs come together.
pub fn serve(
    frontier: &Frontier,
    candidates: Candidates,
    limits: Limits,
    mut each: impl FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    let sorter = |divisor| Sorter::new(frontier.folder, frontier.memory / divisor);
    let queued = sorter(4);
    let domains = sorter(16);
    candidates.par_visit(
        frontier,
        || (queued.writer(), domains.writer()),
        |(queued, domains), candidate| {
            let pld = iri::pld(iri::host(candidate.iri)).as_bytes();
            if limits.min_plds > 1 {
                domains.push(pld)?;
            }
            let rank = (!candidate.documents).to_be_bytes();
            queued.push_parts(&[pld, &[0], &rank, candidate.iri.as_bytes(), &[0], candidate.sets.as_bytes()])
        },
    )?;
    let turns = turns(domains.finish()?, limits.min_plds)?.min(limits.max_per_pld.unwrap_or(u64::MAX));
    let mut taken = take(queued.finish()?, turns, sorter(4))?;
    while let Some(record) = taken.next_record()? {
        let (iri, sets) = str::from_utf8(&record[3 * size_of::<u64>()..])?.split_once('\0').context(DAMAGED)?;
        each(iri, sets)?;
    }
    Ok(())
}

/// How many turns begin with at least `min_plds` queues that hold IRIs. `domains` has each IRI's domain.
fn turns(mut domains: Sorted, min_plds: u64) -> Result<u64> {
    if min_plds <= 1 {
        return Ok(u64::MAX);
    }
    let mut queues_by_length = BTreeMap::<u64, u64>::new();
    let mut domain = Vec::new();
    let mut length = 0;
    while let Some(record) = domains.next_record()? {
        if record != domain {
            record.clone_into(&mut domain);
            *queues_by_length.entry(std::mem::take(&mut length)).or_default() += 1;
        }
        length += 1;
    }
    *queues_by_length.entry(length).or_default() += 1;
    let mut queues = 0;
    let is_enough = |(_, count): &(u64, u64)| {
        queues += count;
        queues >= min_plds
    };
    Ok(queues_by_length.into_iter().rev().find(is_enough).map_or(0, |(length, _)| length))
}

/// The start of every queue, sorted by the turn in which its host first comes up, host, and its own turn.
fn take(mut queued: Sorted, turns: u64, taken: Sorter) -> Result<Sorted> {
    let mut writer = taken.writer();
    let mut domain = Vec::new();
    let mut turn = 0;
    let mut first_turns = HashMap::default();
    while let Some(record) = queued.next_record()? {
        let (pld, rest) = record.split_at(memchr::memchr(0, record).context(DAMAGED)?);
        if pld != domain {
            pld.clone_into(&mut domain);
            turn = 0;
            first_turns = HashMap::default();
        }
        if turn < turns {
            let entry = &rest[1 + size_of::<u64>()..];
            let host = spill::hash(iri::host(str::from_utf8(entry)?).as_bytes());
            if first_turns.len() < ORDERED_HOSTS {
                first_turns.entry(host).or_insert(turn);
            }
            let first_turn = first_turns.get(&host).unwrap_or(&u64::MAX);
            writer.push_parts(&[&first_turn.to_be_bytes(), &host.to_be_bytes(), &turn.to_be_bytes(), entry])?;
            turn += 1;
        }
    }
    drop((writer, queued));
    taken.finish()
}
