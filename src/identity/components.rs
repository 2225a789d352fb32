//! The third step, a single task on integers: join the links into clusters, and measure them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::changes::{self, ClusterChanges};
use super::entity::PendingId;
use super::job::{Clustering, ENDS};
use super::number::{EntityCounts, NUMBERED};
use super::union_find::{IdArray, UnionFind, label_clusters};
use crate::ids::Id;
use crate::io::jobs::{self, Task};
use crate::io::output;
use crate::io::spill::Record;

/// The note in which the step posts its [`Components`].
pub const COMPONENTS: &str = "components";
/// The file with the cluster ID of every singleton ID.
pub const CLUSTER_IDS: &str = "cluster-ids";

/// How many of the largest clusters are named with their hubs.
const LARGEST: usize = 100;
/// A smaller cluster has no hub to speak of.
const SMALLEST_NAMED: u32 = 3;

/// What the step found.
#[derive(Serialize, Deserialize)]
pub struct Components {
    /// For [`PendingId::resolve`].
    pub first_ids: Vec<Id>,
    pub iris: Id,
    pub vanished: u64,
    pub vocabulary: u64,
    pub links: u64,
    /// The number of clusters of each size.
    pub sizes: BTreeMap<u32, u64>,
    /// Cluster ID and size, largest first.
    pub largest: Vec<(Id, u32)>,
    pub changes: ClusterChanges,
}

pub fn run(job: &Clustering, task: &Task) -> Result<()> {
    let buckets: Vec<_> = jobs::notes::<Vec<EntityCounts>>(task.folder, NUMBERED)?.into_iter().flatten().collect();
    let mut first_ids = vec![0];
    let mut next = job.known_iris() + 1;
    for counts in &buckets {
        first_ids.push(next);
        next = next.checked_add(counts.new).with_context(|| format!("more than {} IRIs need an ID", Id::MAX - 1))?;
    }
    let iris = next - 1;
    let vanished = buckets.iter().map(|counts| counts.vanished).sum();
    let vocabulary = buckets.iter().map(|counts| counts.vocabulary).sum();
    ensure!(
        u64::from(iris) > vanished,
        "the input names no entity: no IRI, other than a class or a property, is a subject or an end of owl:sameAs"
    );

    let new_array = |highest| IdArray::new(highest, task.folder, task.memory / 3);
    let mut clusters = new_array(iris)?;
    let links = join(task, &first_ids, &mut clusters)?;
    let mut sizes = ClusterSizes::default();
    label_clusters(clusters.as_mut_slice(), |cluster, size| sizes.add(cluster, size));
    let changes = changes::list(job, task, clusters.as_mut_slice(), new_array(job.known_iris())?)?;
    output::write_unsynced(&task.folder.join(CLUSTER_IDS), clusters.as_bytes())?;
    let largest = sizes.largest.into_sorted_vec().into_iter().map(|(Reverse(size), cluster)| (cluster, size)).collect();
    let sizes = sizes.counts.into_iter().collect();
    task.post(COMPONENTS, &Components { first_ids, iris, vanished, vocabulary, links, sizes, largest, changes })
}

/// What a thread keeps while it puts the two ends of each link together.
#[derive(Default)]
struct LinkPairing {
    /// The end that came first, by the link's hash. No two links have the same.
    first_ends: HashMap<u64, Id>,
    links: Vec<[Id; 2]>,
    total: u64,
}

/// Gives every ID its root as its parent, and returns the number of links. A link to a class has only one end.
fn join(task: &Task, first_ids: &[Id], parents: &mut IdArray) -> Result<u64> {
    let ends = task.receive(ENDS)?;
    let forest = UnionFind::new(parents);
    let progress = task.monitor.bytes("clustering", Some(ends.bytes()));
    let threads = ends.par_visit_pieces(LinkPairing::default, |LinkPairing { first_ends, links, total }, bucket| {
        first_ends.clear();
        links.clear();
        bucket.scan(|link, end| {
            let id = PendingId::read(end)?.resolve(first_ids);
            links.extend(first_ends.insert(link, id).map(|other| [other, id]));
            Ok(())
        })?;
        forest.join(links);
        *total += links.len() as u64;
        progress.add(bucket.bytes() as u64);
        Ok(())
    })?;
    forest.flatten();
    Ok(threads.iter().map(|thread| thread.total).sum())
}

/// The number of clusters of each size, and the largest ones.
#[derive(Default)]
struct ClusterSizes {
    counts: HashMap<u32, u64>,
    /// The smallest of them is on top.
    largest: BinaryHeap<(Reverse<u32>, Id)>,
}

impl ClusterSizes {
    fn add(&mut self, cluster: Id, size: u32) {
        *self.counts.entry(size).or_default() += 1;
        let entry = (Reverse(size), cluster);
        let is_full = self.largest.len() == LARGEST;
        if is_full && self.largest.peek().is_some_and(|smallest| entry > *smallest) || size < SMALLEST_NAMED {
            return;
        }
        self.largest.push(entry);
        if is_full {
            self.largest.pop();
        }
    }
}
