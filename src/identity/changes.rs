//! The clusters that merged or split since the previous release.

use anyhow::{Result, ensure};
use arrow::array::{AsArray, BooleanBufferBuilder};
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::job::Clustering;
use super::union_find::IdArray;
use crate::ids::{Folder, Id};
use crate::io::jobs::Task;
use crate::io::output::write_csv;
use crate::io::spill::{Record, Sorter, record};
use crate::study::table;

pub const FILE: &str = "changes.csv";

const HEADER: [&str; 6] = ["change", "previous_cluster_id", "cluster_id", "previous_global_iri", "global_iri", "iris"];

/// How many clusters changed.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct ClusterChanges {
    /// Clusters that hold IRIs of several previous clusters.
    pub merges: u64,
    /// Previous clusters whose IRIs now lie in several clusters.
    pub splits: u64,
}

/// Writes [`FILE`] into the task's folder. `now` has every ID's cluster; `before` is room for the previous ones.
pub fn list(job: &Clustering, task: &Task, now: &[Id], mut before: IdArray) -> Result<ClusterChanges> {
    let before = before.as_mut_slice();
    if let Some(previous) = &job.previous {
        read_clusters(previous, before)?;
    }
    let mut merged = BooleanBufferBuilder::new(before.len());
    let mut split = BooleanBufferBuilder::new(before.len());
    merged.append_n(before.len(), false);
    split.append_n(before.len(), false);
    let moves = || before.iter().zip(now).skip(1).map(|(&old, &new)| (old as usize, new as usize));
    // A cluster's ID is one of its members, so each member need only be compared with that one.
    for (old, new) in moves() {
        if before[new] as usize != old {
            merged.set_bit(new, true);
        }
        if now[old] as usize != new {
            split.set_bit(old, true);
        }
    }

    let sorter = Sorter::new(task.folder, task.memory / 8);
    let mut writer = sorter.writer();
    for (old, new) in moves() {
        if merged.get_bit(new) {
            writer.add(&ChangedMember { is_split: false, whole: new as Id, piece: old as Id })?;
        }
        if split.get_bit(old) {
            writer.add(&ChangedMember { is_split: true, whole: old as Id, piece: new as Id })?;
        }
    }
    drop(writer);
    let mut sorted = sorter.finish()?;
    let records = std::iter::from_fn(|| sorted.next_record().transpose().map(|record| ChangedMember::read(record?)));
    let old = job.previous.as_ref().map_or(&job.namespace, |previous| &previous.manifest.namespace);
    let row = |(iris, ChangedMember { is_split, whole, piece })| {
        let (change, from, to) = if is_split { ("split", whole, piece) } else { ("merge", piece, whole) };
        (change, from, to, old.iri(from), job.namespace.iri(to), iris)
    };
    records
        .process_results(|moves| write_csv(&task.folder.join(FILE), &HEADER, moves.dedup_with_count().map(row)))??;
    let count = |bits: &mut BooleanBufferBuilder| bits.finish().count_set_bits() as u64;
    Ok(ClusterChanges { merges: count(&mut merged), splits: count(&mut split) })
}

fn read_clusters(previous: &Folder, clusters: &mut [Id]) -> Result<()> {
    for part in &previous.parts {
        for batch in table::batches(part, &["singleton_id", "cluster_id"])? {
            let batch = batch?;
            let column = |index| batch.column(index).as_primitive_opt::<Int64Type>();
            let (Some(ids), Some(of)) = (column(0), column(1)) else { anyhow::bail!(previous.damaged()) };
            for (&id, &cluster) in ids.values().iter().zip(of.values()) {
                let place = &mut clusters[previous.id(id)? as usize];
                ensure!(*place == 0, previous.damaged());
                *place = previous.id(cluster)?;
            }
        }
    }
    Ok(())
}

record! {
    /// An IRI in a cluster that merged or split.
    #[derive(PartialEq)]
    struct ChangedMember {
        is_split: bool,
        /// Its cluster after the merge, or before the split.
        whole: Id,
        /// Its cluster before the merge, or after the split.
        piece: Id,
    }
}
