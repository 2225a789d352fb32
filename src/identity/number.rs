//! The second step: find each bucket's entities, and rank the new ones.
//!
//! New IDs follow the order of the keys' hashes. That order is the same however the input was cut
//! or the buckets were divided, and it needs no global sort.

use std::ops::Range;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::entity::{Entity, Node};
use super::mention::{Mention, Role};
use super::{Clustering, ENDS, ENTITIES, Id, MENTIONS};
use crate::formats::rdf_files;
use crate::ids::{Keys, mix};
use crate::io::input::Share;
use crate::io::jobs::Task;
use crate::io::progress::Monitor;
use crate::io::spill::{Bucket, SpillWriter};

pub const NUMBERED: &str = "numbered";

/// Entities travel in batches of about this size, which keep their order.
const BATCH_BYTES: usize = 60 << 10;

/// What one bucket holds.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub new: u32,
    pub vanished: u64,
    /// Classes and properties that would otherwise be entities.
    pub vocabulary: u64,
}

pub fn run(job: &Clustering, task: &Task) -> Result<()> {
    rdf_files::totals(&job.files, task.folder)?;
    let mentions = task.receive(MENTIONS)?;
    let (entities, ends) = (task.send(ENTITIES)?, task.send(ENDS)?);
    let progress = Monitor::stderr().bytes("numbering", Some(mentions.bytes()));
    let number = |seen: &mut Seen, share: Share| {
        let mut out =
            Output { bucket: share.index(), tally: Tally::default(), entities: entities.writer(), ends: ends.writer() };
        mentions.visit(share, |bucket| {
            seen.fill(&bucket)?;
            let nodes = out.entities(seen)?;
            progress.add(bucket.bytes() as u64);
            out.ends(seen, &nodes, &bucket)
        })?;
        Ok(out.tally)
    };
    let tallies: Vec<_> = task.buckets().into_par_iter().map_init(Seen::default, number).collect::<Result<_>>()?;
    task.deliver(ENTITIES, entities)?;
    task.deliver(ENDS, ends)?;
    task.post(NUMBERED, &tallies)
}

/// All that the mentions say about one key.
#[derive(Default)]
struct Facts {
    known: Option<Id>,
    is_named: bool,
    is_vocabulary: bool,
    links: u32,
    /// The best spelling so far in [`Seen::spellings`]; empty if that is the key itself.
    spelling: Range<usize>,
}

#[derive(Default)]
struct Seen {
    keys: Keys,
    facts: Vec<Facts>,
    spellings: Vec<u8>,
    /// Each link's number and its end's slot, unless the bucket is too large to hold them.
    ends: Vec<(u64, usize)>,
}

impl Seen {
    fn fill(&mut self, bucket: &Bucket) -> Result<()> {
        self.keys.clear();
        self.facts.clear();
        self.spellings.clear();
        self.ends.clear();
        let keep_ends = !bucket.is_oversized();
        bucket.scan(|hash, record| {
            let mention = Mention::read(record);
            let slot = self.keys.insert(hash, mention.key);
            if slot == self.facts.len() {
                self.facts.push(Facts::default());
            }
            if let (Role::End(link), true) = (mention.role, keep_ends) {
                self.ends.push((link, slot));
            }
            self.learn(slot, &mention)
        })
    }

    #[inline]
    fn learn(&mut self, slot: usize, mention: &Mention) -> Result<()> {
        let facts = &self.facts[slot];
        let is_best = match mention.role {
            Role::Vocabulary => false,
            Role::Known(_) if facts.known.is_some() => bail!(
                "the previous folder holds two IDs for {}; restore it from a copy",
                String::from_utf8_lossy(mention.spelling)
            ),
            Role::Known(_) => true,
            _ => facts.known.is_none() && (!facts.is_named || mention.spelling < self.spelling(slot)),
        };
        let facts = &mut self.facts[slot];
        if is_best {
            let start = self.spellings.len();
            if !std::ptr::eq(mention.spelling, mention.key) {
                self.spellings.extend_from_slice(mention.spelling);
            }
            facts.spelling = start..self.spellings.len();
        }
        match mention.role {
            Role::Subject => facts.is_named = true,
            Role::End(_) => (facts.is_named, facts.links) = (true, facts.links.saturating_add(1)),
            Role::Vocabulary => facts.is_vocabulary = true,
            Role::Known(id) => facts.known = Some(id),
        }
        Ok(())
    }

    #[inline]
    fn spelling(&self, slot: usize) -> &[u8] {
        let range = self.facts[slot].spelling.clone();
        if range.is_empty() { self.keys.key(slot) } else { &self.spellings[range] }
    }
}

struct Output<'a> {
    bucket: usize,
    tally: Tally,
    entities: SpillWriter<'a>,
    ends: SpillWriter<'a>,
}

impl Output<'_> {
    /// Sends the rows, and returns the node of each slot that can be linked.
    fn entities(&mut self, seen: &Seen) -> Result<Vec<Option<Node>>> {
        let mut nodes = vec![None; seen.facts.len()];
        let (mut batch, mut last_hash) = (Vec::new(), 0);
        for (hash, slot) in seen.keys.sorted() {
            let facts = &seen.facts[slot];
            let is_entity = facts.is_named && !facts.is_vocabulary;
            self.tally.vocabulary += u64::from(facts.is_named && facts.is_vocabulary);
            let node = match facts.known {
                Some(id) => Node::known(id),
                None if is_entity => Node::new(self.bucket, self.tally.new),
                None => continue,
            };
            self.tally.new += u32::from(facts.known.is_none());
            self.tally.vanished += u64::from(!is_entity);
            nodes[slot] = is_entity.then_some(node);
            if batch.len() >= BATCH_BYTES {
                self.entities.push(last_hash, &batch)?;
                batch.clear();
            }
            let links = if is_entity { facts.links } else { 0 };
            Entity { node, links, vanished: !is_entity, iri: seen.spelling(slot) }.append(&mut batch);
            last_hash = hash;
        }
        if !batch.is_empty() {
            self.entities.push(last_hash, &batch)?;
        }
        Ok(nodes)
    }

    /// Sends each end to its link's bucket, where it meets the other end.
    fn ends(&mut self, seen: &Seen, nodes: &[Option<Node>], bucket: &Bucket) -> Result<()> {
        let mut send =
            |link, slot: usize| nodes[slot].map_or(Ok(()), |node| self.ends.push(mix(link), &node.to_bytes()));
        if !bucket.is_oversized() {
            return seen.ends.iter().try_for_each(|&(link, slot)| send(link, slot));
        }
        bucket.scan(|hash, record| match Mention::read(record) {
            Mention { role: Role::End(link), key, .. } => send(link, seen.keys.find(hash, key).expect("seen before")),
            _ => Ok(()),
        })
    }
}
