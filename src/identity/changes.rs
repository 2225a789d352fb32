//! The clusters that merged or split since the previous release.

use anyhow::{Result, ensure};
use arrow::array::{AsArray, BooleanBufferBuilder};
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::forest::Numbers;
use super::{Clustering, Folder, Id};
use crate::io::jobs::Task;
use crate::io::output::write_csv;
use crate::io::spill::Sorter;
use crate::study::table;

pub const FILE: &str = "changes.csv";

const HEADER: [&str; 6] = ["change", "previous_cluster_id", "cluster_id", "previous_global_iri", "global_iri", "iris"];

/// How many clusters changed.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Changes {
    /// Clusters that hold IRIs of several previous clusters.
    pub merges: u64,
    /// Previous clusters whose IRIs now lie in several clusters.
    pub splits: u64,
}

/// Writes [`FILE`] into the task's folder. `now` has every ID's cluster; `before` is room for the previous ones.
pub fn list(job: &Clustering, task: &Task, now: &[Id], mut before: Numbers) -> Result<Changes> {
    let before = before.as_mut_slice();
    if let Some(previous) = &job.previous {
        read_clusters(previous, before)?;
    }
    let [mut merged, mut split] = [(); 2].map(|()| BooleanBufferBuilder::new(before.len()));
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
        let [from, to] = [old, new].map(|id| (id as Id).to_be_bytes());
        if merged.get_bit(new) {
            writer.push_parts(&[b"m", &to, &from])?;
        }
        if split.get_bit(old) {
            writer.push_parts(&[b"s", &from, &to])?;
        }
    }
    drop(writer);
    let mut sorted = sorter.finish()?;
    let records = std::iter::from_fn(|| sorted.next_record().map(|record| record.map(Move::read)).transpose());
    let old = job.previous.as_ref().map_or(&job.namespace, |previous| &previous.manifest.namespace);
    let row = |(iris, Move { change, from, to })| (change, from, to, old.iri(from), job.namespace.iri(to), iris);
    records
        .process_results(|moves| write_csv(&task.folder.join(FILE), &HEADER, moves.dedup_with_count().map(row)))??;
    let count = |bits: &mut BooleanBufferBuilder| bits.finish().count_set_bits() as u64;
    Ok(Changes { merges: count(&mut merged), splits: count(&mut split) })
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

/// One IRI's way from its previous cluster to its present one.
#[derive(PartialEq)]
struct Move {
    change: &'static str,
    from: Id,
    to: Id,
}

impl Move {
    fn read(record: &[u8]) -> Self {
        let [first, second] = [0, 1].map(|index| Id::from_be_bytes(record[1..].as_chunks().0[index]));
        match record[0] {
            b'm' => Self { change: "merge", from: second, to: first },
            _ => Self { change: "split", from: first, to: second },
        }
    }
}
