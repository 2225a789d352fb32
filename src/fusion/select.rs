//! The fifth step: choose the values, and write the graphs and their provenance.
//!
//! Claims compete in groups: those of one language for a functional predicate, and otherwise those
//! with one object. In a group they sort by source and then by object, so the first one wins.

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Either;

use super::claim::{Claim, PredicateHash, SourceIndex, bare};
use super::graphs::{GraphWriter, OutputGraph};
use super::job::{BY_ENTITY, Fusing, HOLDERS};
use super::order::BucketSorter;
use super::predicates::{self, Predicate};
use super::summary::{Contribution, Dispute, FusedCounts, Selected};
use crate::ids::Provenance;
use crate::io::jobs::Task;
use crate::io::spill::{Key, Record, Tail, record};
use crate::study::table::Writer;

pub const SELECTED: &str = "selected";

type Predicates = HashMap<PredicateHash, Predicate>;

pub fn run(job: &Fusing, task: &Task) -> Result<()> {
    let predicates = predicates::decide(job, task.folder)?;
    let buckets = task.receive_lasting(&[BY_ENTITY, HOLDERS])?;
    let folder = task.own_folder()?;
    let progress = task.monitor.bytes("fusing", Some(buckets.bytes()));
    let text_memory = task.memory / 8 / rayon::current_num_threads() as u64;
    let parts = task.par_parts(&buckets, |part| {
        let mut order = BucketSorter::default();
        let mut selector = Selector {
            names: &job.sources,
            predicates: &predicates,
            graphs: GraphWriter::new(&folder, part.name("gz"), job.sources.len(), text_memory),
            provenance: Writer::create(&folder.join(part.name("parquet")))?,
            counts: FusedCounts { sources: vec![Contribution::default(); job.sources.len()], ..FusedCounts::default() },
            disputes: HashMap::new(),
            subject: Vec::new(),
            holders: Vec::new(),
            group: CompetingClaims::default(),
        };
        part.visit(&buckets, |bucket| {
            progress.add(bucket.bytes() as u64);
            order.visit(task, &bucket, |record, key| append_key(record, &predicates, key), |_, key| selector.add(key))
        })?;
        selector.finish()
    })?;
    task.post(SELECTED, &Selected { folder, parts })
}

record! {
    /// A claim, with its fields in the order in which claims compete.
    struct RankedClaim<'a> {
        predicate: PredicateHash,
        /// The object's language for a functional predicate, and otherwise the object.
        group: &'a [u8],
        source: SourceIndex,
        /// Empty if the group is the object.
        object: Tail<'a>,
    }
}

/// A subject with a source that has it, or with a claim about it. So its sources sort before its claims.
type SortKey<'a> = (Key<'a>, Either<SourceIndex, RankedClaim<'a>>);

#[inline]
fn append_key(record: &[u8], predicates: &Predicates, key: &mut Vec<u8>) -> Result<()> {
    let Claim { subject, source, predicate, object } = Claim::read(record)?;
    let entry = if object.0.is_empty() {
        Either::Left(source)
    } else if predicates[&predicate].functional {
        Either::Right(RankedClaim { predicate, group: language(object.0), source, object })
    } else {
        Either::Right(RankedClaim { predicate, group: object.0, source, object: Tail(b"") })
    };
    (subject, entry).put(key);
    Ok(())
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
struct CompetingClaims<'a> {
    /// Their [`RankedClaim::group`].
    key: Vec<u8>,
    predicate: (PredicateHash, &'a str),
    /// The text of their statements up to the object.
    start: Vec<u8>,
    chosen: Vec<u8>,
    /// The sources with a claim in order, and whether each has the chosen value. Empty between groups.
    sources: Vec<(SourceIndex, bool)>,
}

struct Selector<'a> {
    names: &'a [String],
    predicates: &'a Predicates,
    graphs: GraphWriter<'a>,
    provenance: Writer<Provenance<'static>>,
    counts: FusedCounts,
    disputes: HashMap<Dispute, u64>,
    subject: Vec<u8>,
    /// The sources that have the subject, in order.
    holders: Vec<SourceIndex>,
    group: CompetingClaims<'a>,
}

impl Selector<'_> {
    /// Takes the next of the keys, which come in order.
    fn add(&mut self, key: &[u8]) -> Result<()> {
        let RankedClaim { predicate, group, source, object } = match SortKey::read(key)? {
            (subject, Either::Left(source)) => return self.add_holder(subject.0, source),
            (_, Either::Right(candidate)) => candidate,
        };
        let object = if object.0.is_empty() { group } else { object.0 };
        if self.group.sources.is_empty() || predicate != self.group.predicate.0 || group != self.group.key {
            self.end_group()?;
            self.start_group(group, predicate, object)?;
        }
        self.add_claim(source, object)
    }

    fn add_holder(&mut self, subject: &[u8], source: SourceIndex) -> Result<()> {
        if subject != self.subject {
            self.end_group()?;
            subject.clone_into(&mut self.subject);
            self.holders.clear();
            self.counts.subjects += 1;
        }
        self.holders.push(source);
        self.counts.sources[usize::from(source)].subjects += 1;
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
        self.counts.statements += 1;
        self.graphs.add(OutputGraph::Fused, &group.start, chosen)
    }

    fn add_claim(&mut self, source: SourceIndex, object: &[u8]) -> Result<()> {
        let selected = object == self.group.chosen;
        match self.group.sources.last_mut() {
            Some((last, agrees)) if *last == source => *agrees |= selected,
            _ => self.group.sources.push((source, selected)),
        }
        let contribution = &mut self.counts.sources[usize::from(source)];
        contribution.statements += 1;
        contribution.selected += u64::from(selected);
        self.graphs.add(OutputGraph::Enriched(source), &self.group.start, object)?;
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
            let contribution = &mut self.counts.sources[usize::from(holder)];
            match claimants.next_if(|&(source, _)| source == holder) {
                Some((_, true)) => {}
                Some((_, false)) => {
                    contribution.overruled += 1;
                    *self.disputes.entry((group.predicate.0, winner, holder)).or_default() += 1;
                }
                None => {
                    contribution.gained += 1;
                    self.graphs.add(OutputGraph::Enriched(holder), &group.start, &group.chosen)?;
                }
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<FusedCounts> {
        self.end_group()?;
        self.graphs.finish()?;
        self.provenance.finish()?;
        Ok(FusedCounts { disputes: self.disputes.into_iter().collect(), ..self.counts })
    }
}
