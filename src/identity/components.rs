//! The third step, a single task on integers: join the links into clusters, and measure them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use serde::{Deserialize, Serialize};

use super::changes::{self, Changes};
use super::entity::Node;
use super::forest::{Forest, Numbers};
use super::number::{NUMBERED, Tally};
use super::{Clustering, ENDS, Id};
use crate::io::jobs::{self, Task};
use crate::io::output;
use crate::io::progress::Monitor;

pub const JOINED: &str = "joined";
/// The file with the cluster ID of every singleton ID.
pub const CLUSTER_IDS: &str = "cluster-ids";

/// How many of the largest clusters are named with their hubs.
const LARGEST: usize = 100;
/// A smaller cluster has no hub to speak of.
const SMALLEST_NAMED: u32 = 3;

/// What the step found.
#[derive(Serialize, Deserialize)]
pub struct Joined {
    /// For [`Node::id`].
    pub first_ids: Vec<Id>,
    pub iris: Id,
    pub vanished: u64,
    pub vocabulary: u64,
    pub links: u64,
    /// The number of clusters of each size.
    pub sizes: BTreeMap<u32, u64>,
    /// Cluster ID and size, largest first.
    pub largest: Vec<(Id, u32)>,
    pub changes: Changes,
}

pub fn run(job: &Clustering, task: &Task) -> Result<()> {
    let tallies: Vec<Tally> = jobs::notes::<Vec<Tally>>(task.folder, NUMBERED)?.into_iter().flatten().collect();
    let (mut first_ids, mut next) = (vec![0], job.known_iris() + 1);
    for tally in &tallies {
        first_ids.push(next);
        next = next.checked_add(tally.new).with_context(|| format!("more than {} IRIs need an ID", Id::MAX - 1))?;
    }
    let (iris, vanished) = (next - 1, tallies.iter().map(|tally| tally.vanished).sum());
    ensure!(
        u64::from(iris) > vanished,
        "the input names no entity: no IRI, other than a class or a property, is a subject or an end of owl:sameAs"
    );

    let numbers = |highest| Numbers::new(highest, task.folder, task.memory / 3);
    let mut clusters = numbers(iris)?;
    let links = join(task, &first_ids, &mut clusters)?;
    let changes = changes::list(job, task, clusters.as_mut_slice(), numbers(job.known_iris())?)?;
    let mut sizes = numbers(iris)?;
    let sizes = sizes.as_mut_slice();
    clusters.as_mut_slice()[1..].iter().for_each(|&cluster| sizes[cluster as usize] += 1);
    let vocabulary = tallies.iter().map(|tally| tally.vocabulary).sum();
    let (sizes, largest) = measure(sizes);
    output::write(&task.folder.join(CLUSTER_IDS), clusters.as_bytes())?;
    task.post(JOINED, &Joined { first_ids, iris, vanished, vocabulary, links, sizes, largest, changes })
}

/// Fills in every ID's cluster, and returns the number of links. A link to a class has only one end.
fn join(task: &Task, first_ids: &[Id], clusters: &mut Numbers) -> Result<u64> {
    let (ends, forest) = (task.receive(ENDS)?, Forest::new(clusters));
    let progress = Monitor::stderr().bytes("clustering", Some(ends.bytes()));
    let start = || (0, HashMap::new(), Vec::new());
    let threads = ends.par_visit(start, |(count, waiting, links), bucket| {
        waiting.clear();
        links.clear();
        bucket.scan(|link, node| {
            let id = Node::read(node).id(first_ids);
            match waiting.entry(link) {
                Entry::Occupied(other) => links.push([*other.get(), id]),
                Entry::Vacant(place) => _ = place.insert(id),
            }
            Ok(())
        })?;
        forest.join(links);
        *count += links.len() as u64;
        progress.add(bucket.bytes() as u64);
        Ok(())
    })?;
    forest.flatten();
    Ok(threads.iter().map(|thread| thread.0).sum())
}

/// The number of clusters of each size, and the largest ones.
fn measure(sizes: &[u32]) -> (BTreeMap<u32, u64>, Vec<(Id, u32)>) {
    let (mut counts, mut largest) = (HashMap::<u32, u64>::new(), BinaryHeap::new());
    for (cluster, &size) in sizes.iter().enumerate().filter(|&(_, &size)| size > 0) {
        *counts.entry(size).or_default() += 1;
        let entry = (Reverse(size), cluster as Id);
        if size < SMALLEST_NAMED {
        } else if largest.len() < LARGEST {
            largest.push(entry);
        } else if let Some(mut least) = largest.peek_mut().filter(|least| entry < **least) {
            *least = entry;
        }
    }
    let largest = largest.into_sorted_vec().into_iter().map(|(Reverse(size), cluster)| (cluster, size));
    (counts.into_iter().collect(), largest.collect())
}
