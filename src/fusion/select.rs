//! The last step: choose the values, and write the graphs and their provenance.
//!
//! Claims compete in groups: those of one language for a functional predicate, and otherwise those
//! with one object. In a group they sort by source and then by object, so the first one wins.

use std::path::PathBuf;

use anyhow::Result;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::claim::{Claim, PredicateHash, SourceIndex, bare, split_subject};
use super::graphs::{Graph, Graphs};
use super::order::Order;
use super::predicates::{self, Predicate};
use super::summary::Contribution;
use super::{BY_ENTITY, Fusing, HOLDERS};
use crate::ids::Provenance;
use crate::io::jobs::Task;
use crate::io::progress::Monitor;
use crate::study::table::Writer;

pub const SELECTED: &str = "selected";

/// A predicate, the source whose value was chosen, and one that has only other values.
pub type Dispute = (PredicateHash, SourceIndex, SourceIndex);

/// What one task wrote, and the figures of each of its parts.
#[derive(Serialize, Deserialize)]
pub struct Selected {
    pub folder: PathBuf,
    pub parts: Vec<Tally>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub subjects: u64,
    pub statements: u64,
    pub sources: Vec<Contribution>,
    pub disputes: Vec<(Dispute, u64)>,
}

type Predicates = HashMap<PredicateHash, Predicate>;

pub fn run(job: &Fusing, task: &Task) -> Result<()> {
    let predicates = predicates::decide(job, task.folder)?;
    let (buckets, folder) = (task.receive_lasting(&[BY_ENTITY, HOLDERS])?, task.own_folder()?);
    let progress = Monitor::stderr().bytes("fusing", Some(buckets.bytes()));
    let text_memory = task.memory / 8 / rayon::current_num_threads() as u64;
    let parts = task.par_parts(&buckets, |part| {
        let mut order = Order::default();
        let mut selector = Selector {
            names: &job.sources,
            predicates: &predicates,
            graphs: Graphs::new(&folder, part.name("gz"), job.sources.len(), text_memory),
            provenance: Writer::create(&folder.join(part.name("parquet")))?,
            tally: Tally { sources: vec![Contribution::default(); job.sources.len()], ..Tally::default() },
            disputes: HashMap::new(),
            subject: Vec::new(),
            holders: Vec::new(),
            group: Group::default(),
        };
        part.visit(&buckets, |bucket| {
            progress.add(bucket.bytes() as u64);
            order.visit(task, &bucket, |record, key| append_key(record, &predicates, key), |_, key| selector.add(key))
        })?;
        selector.finish()
    })?;
    task.post(SELECTED, &Selected { folder, parts })
}

/// After the subject, this starts the key of a source that has it, and so sorts before its claims.
const HOLDER: u8 = 0;
const CLAIM: u8 = 1;

/// A claim's key is its subject, predicate, group (after its length), source, and object unless that is the group.
#[inline]
fn append_key(record: &[u8], predicates: &Predicates, key: &mut Vec<u8>) {
    let claim = Claim::read(record);
    key.extend_from_slice(claim.subject);
    if claim.object.is_empty() {
        key.extend_from_slice(&[b' ', HOLDER]);
        return key.extend_from_slice(&claim.source.to_be_bytes());
    }
    let (group, rest) = if predicates[&claim.predicate].functional {
        (language(claim.object), claim.object)
    } else {
        (claim.object, &[][..])
    };
    key.extend_from_slice(&[b' ', CLAIM]);
    key.extend_from_slice(&claim.predicate.to_be_bytes());
    key.extend_from_slice(&(group.len() as u32).to_be_bytes());
    key.extend_from_slice(group);
    key.extend_from_slice(&claim.source.to_be_bytes());
    key.extend_from_slice(rest);
}

/// A term's language tag with its `@`; empty if it has none.
#[inline]
fn language(term: &[u8]) -> &[u8] {
    match term {
        [b'"', .., last] if !matches!(last, b'"' | b'>') => {
            term.rsplit(|&byte| byte == b'"').next().unwrap_or_default()
        }
        _ => &[],
    }
}

/// The claims that compete at present.
#[derive(Default)]
struct Group<'a> {
    /// The part of their keys between the subject and the source; empty between groups.
    key: Vec<u8>,
    predicate: (PredicateHash, &'a str),
    /// The text of their statements up to the object.
    start: Vec<u8>,
    chosen: Vec<u8>,
    /// The sources with a claim in order, and whether each has the chosen value.
    sources: Vec<(SourceIndex, bool)>,
}

struct Selector<'a> {
    names: &'a [String],
    predicates: &'a Predicates,
    graphs: Graphs<'a>,
    provenance: Writer<Provenance<'static>>,
    tally: Tally,
    disputes: HashMap<Dispute, u64>,
    subject: Vec<u8>,
    /// The sources that have the subject, in order.
    holders: Vec<SourceIndex>,
    group: Group<'a>,
}

impl Selector<'_> {
    /// Takes the next of the keys, which come in order.
    fn add(&mut self, key: &[u8]) -> Result<()> {
        let (subject, rest) = split_subject(key);
        if let &[HOLDER, high, low] = rest {
            return self.add_holder(subject, SourceIndex::from_be_bytes([high, low]));
        }
        let (predicate, after) = rest[1..].split_first_chunk().expect("a whole key");
        let (length, after) = after.split_first_chunk().expect("a whole key");
        let (group, after) = after.split_at(u32::from_be_bytes(*length) as usize);
        let group_key = &rest[..rest.len() - after.len()];
        let (source, object) = after.split_first_chunk().expect("a whole key");
        let object = if object.is_empty() { group } else { object };
        if group_key != self.group.key {
            self.end_group()?;
            self.start_group(group_key, PredicateHash::from_be_bytes(*predicate), object)?;
        }
        self.add_claim(SourceIndex::from_be_bytes(*source), object)
    }

    fn add_holder(&mut self, subject: &[u8], source: SourceIndex) -> Result<()> {
        if subject != self.subject {
            self.end_group()?;
            subject.clone_into(&mut self.subject);
            self.holders.clear();
            self.tally.subjects += 1;
        }
        self.holders.push(source);
        self.tally.sources[usize::from(source)].subjects += 1;
        Ok(())
    }

    fn start_group(&mut self, key: &[u8], predicate: PredicateHash, chosen: &[u8]) -> Result<()> {
        let group = &mut self.group;
        key.clone_into(&mut group.key);
        chosen.clone_into(&mut group.chosen);
        group.predicate = (predicate, &self.predicates[&predicate].iri);
        self.subject.clone_into(&mut group.start);
        for piece in [b" <", group.predicate.1.as_bytes(), b"> "] {
            group.start.extend_from_slice(piece);
        }
        self.tally.statements += 1;
        self.graphs.add(Graph::Fused, &group.start, chosen)
    }

    fn add_claim(&mut self, source: SourceIndex, object: &[u8]) -> Result<()> {
        let selected = object == self.group.chosen;
        match self.group.sources.last_mut() {
            Some((last, agrees)) if *last == source => *agrees |= selected,
            _ => self.group.sources.push((source, selected)),
        }
        let contribution = &mut self.tally.sources[usize::from(source)];
        contribution.statements += 1;
        contribution.selected += u64::from(selected);
        self.graphs.add(Graph::Enriched(source), &self.group.start, object)?;
        self.provenance.push(&Provenance {
            subject: bare(&self.subject)?.into(),
            predicate: self.group.predicate.1.into(),
            object: bare(object)?.into(),
            source: self.names[usize::from(source)].as_str().into(),
            selected,
        })
    }

    /// Gives the chosen value to the sources that have the subject but no claim in the group.
    fn end_group(&mut self) -> Result<()> {
        let group = &mut self.group;
        let Some(&(winner, _)) = group.sources.first() else { return Ok(()) };
        let mut claimants = group.sources.drain(..).peekable();
        for &holder in &self.holders {
            let contribution = &mut self.tally.sources[usize::from(holder)];
            match claimants.next_if(|&(source, _)| source == holder) {
                Some((_, true)) => {}
                Some((_, false)) => {
                    contribution.overruled += 1;
                    *self.disputes.entry((group.predicate.0, winner, holder)).or_default() += 1;
                }
                None => {
                    contribution.gained += 1;
                    self.graphs.add(Graph::Enriched(holder), &group.start, &group.chosen)?;
                }
            }
        }
        group.key.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<Tally> {
        self.end_group()?;
        self.graphs.finish()?;
        self.provenance.finish()?;
        Ok(Tally { disputes: self.disputes.into_iter().collect(), ..self.tally })
    }
}
