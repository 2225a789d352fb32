//! The second step: find each bucket's entities, and rank the new ones.
//!
//! New IDs follow the order of the keys' hashes. That order is the same however the input was cut
//! or the buckets were divided, and it needs no global sort.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::entity::{Entity, PendingId};
use super::job::{Clustering, ENDS, ENTITIES, MENTIONS};
use super::key_facts::BucketKeys;
use super::prefixes::Prefixes;
use crate::formats::rdf_files;
use crate::ids::mix;
use crate::io::input::Share;
use crate::io::jobs::Task;
use crate::io::spill::{Bucket, Record, SpillWriter};

/// The note in which a task posts the [`EntityCounts`] of each of its buckets.
pub const NUMBERED: &str = "numbered";

/// Entities travel in batches of about this size, four of which fill a spill's largest chunk.
const BATCH_BYTES: usize = 15_800;

/// What one bucket holds.
#[derive(Default, Serialize, Deserialize)]
pub struct EntityCounts {
    pub new: u32,
    pub vanished: u64,
    /// Classes and properties that would otherwise be entities.
    pub vocabulary: u64,
}

pub fn run(job: &Clustering, task: &Task) -> Result<()> {
    rdf_files::ensure_readable(&job.files, task.folder)?;
    let prefixes = Prefixes::read(task.folder)?;
    let mentions = task.receive(MENTIONS)?;
    let entities = task.send(ENTITIES)?.reusing(&mentions);
    let ends = task.send(ENDS)?.reusing(&mentions);
    let progress = task.monitor.bytes("numbering", Some(mentions.bytes()));
    let number = |keys: &mut BucketKeys, share: Share| {
        let mut counts = EntityCounts::default();
        let mut number_piece = |bucket: Bucket<'_>| {
            keys.fill(&bucket)?;
            let ids = send_entities(keys, share.index(), &mut counts, &mut entities.writer())?;
            progress.add(bucket.bytes() as u64);
            // Each end goes to its link's bucket, where it meets the other end.
            let mut writer = ends.writer();
            keys.for_each_end(&bucket, |link, slot| ids[slot].map_or(Ok(()), |id| writer.add(mix(link), &id)))
        };
        mentions.visit(share, |bucket| bucket.for_each_piece(&mut number_piece))?;
        Ok(counts)
    };
    let counts = task.buckets().into_par_iter().map_init(|| BucketKeys::new(&prefixes), number);
    let counts: Vec<_> = counts.collect::<Result<_>>()?;
    task.deliver(ENTITIES, entities)?;
    task.deliver(ENDS, ends)?;
    task.post(NUMBERED, &counts)
}

/// Sends the rows of one bucket, and returns the ID of each slot that can be linked.
fn send_entities(
    keys: &BucketKeys,
    bucket: usize,
    counts: &mut EntityCounts,
    writer: &mut SpillWriter,
) -> Result<Vec<Option<PendingId>>> {
    let mut ids = vec![None; keys.facts.len()];
    let mut batch = Vec::new();
    let mut last_hash = 0;
    let order = keys.in_order();
    for (at, &(hash, slot)) in order.iter().enumerate() {
        keys.prefetch(&order[at..]);
        let facts = &keys.facts[slot];
        let is_entity = facts.is_named && !facts.is_vocabulary;
        counts.vocabulary += u64::from(facts.is_named && facts.is_vocabulary);
        let id = match facts.known {
            Some(id) => PendingId::known(id),
            None if is_entity => PendingId::new(bucket, counts.new),
            None => continue,
        };
        counts.new += u32::from(facts.known.is_none());
        counts.vanished += u64::from(!is_entity);
        ids[slot] = is_entity.then_some(id);
        // Batches are put in order by their last hash, so two of them must not end with the same.
        if batch.len() >= BATCH_BYTES && hash != last_hash {
            writer.push(last_hash, &batch)?;
            batch.clear();
        }
        let links = if is_entity { facts.links } else { 0 };
        Entity { id, links, vanished: !is_entity, iri: keys.spelling(slot)? }.put(&mut batch);
        last_hash = hash;
    }
    if !batch.is_empty() {
        writer.push(last_hash, &batch)?;
    }
    Ok(ids)
}
