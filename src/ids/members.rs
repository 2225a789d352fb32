//! The table `members`, which leads from an ID to its cluster. Its two steps run as part of a job.

use std::path::{Path, PathBuf};

use anyhow::Result;
use arrow::array::{Array, AsArray};
use arrow::datatypes::Int64Type;

use super::folder::{Folder, IdRow};
use super::global::Id;
use super::keys::mix;
use super::ordered::OrderedTable;
use crate::io::jobs::{self, Shuffle, Step, Task};
use crate::io::spill::{Record, record};
use crate::study::table::{self, Row, Text, Writer};
use crate::table;

/// The rows of the table, by the hash of their ID.
const BY_ID: Shuffle = Shuffle { name: "members-by-id", weight: 0.5, lasting: false };
/// The note that names a task's folder of parts.
const WRITTEN: &str = "members-written";

table! {
    name = "members", unique = [iri];
    /// One row per IRI under its cluster's ID, and one per ID that is not a cluster's, in the order of the ID's hash.
    pub struct MemberRow<'a> {
        /// The ID that is looked up.
        id: i64,
        /// The cluster that it leads to.
        cluster_id: i64,
        /// A member of the cluster; null where the two IDs differ.
        iri: Option<Text<'a>>,
        /// Only earlier releases had the member.
        vanished: bool,
    }
}

record! {
    struct SpilledMember<'a> {
        id: Id,
        singleton_id: Id,
        cluster_id: Id,
        iri: Option<&'a str>,
        vanished: bool,
    }
}

/// The first step of a job that has an identity folder. It sends every row of `ids` to the bucket of its cluster.
pub const fn group_step<J: AsRef<Folder>>() -> Step<J> {
    Step { name: "group-members", spread: true, run: |job, task| group(job.as_ref(), task) }
}

/// The second step, which writes the parts.
pub const fn write_step<J>() -> Step<J> {
    Step { name: "write-members", spread: true, run: |_, task| write(task) }
}

fn group(identity: &Folder, task: &Task) -> Result<()> {
    let spill = task.send(BY_ID)?;
    identity.par_batches::<IdRow>(task.share, |batch| {
        let mut writer = spill.writer();
        for row in batch.rows() {
            let singleton_id = identity.id(row.singleton_id)?;
            let cluster_id = identity.id(row.cluster_id)?;
            let mut send = |id: Id, iri| {
                writer.add(mix(id.into()), &SpilledMember { id, singleton_id, cluster_id, iri, vanished: row.vanished })
            };
            send(cluster_id, Some(&*row.iri))?;
            if singleton_id != cluster_id {
                send(singleton_id, None)?;
            }
        }
        Ok(())
    })?;
    task.deliver(BY_ID, spill)
}

fn write(task: &Task) -> Result<()> {
    let buckets = task.receive(BY_ID)?;
    let folder = task.own_folder()?;
    let progress = task.monitor.bytes("listing members", Some(buckets.bytes()));
    task.par_parts(&buckets, |part| {
        let mut writer = Writer::<MemberRow>::create(&folder.join(part.name("parquet")))?;
        part.visit(&buckets, |bucket| {
            progress.add(bucket.bytes() as u64);
            bucket.in_order(task.folder, task.memory / 2, |record| {
                let SpilledMember { id, cluster_id, iri, vanished, .. } = SpilledMember::read(record)?;
                let iri = iri.map(Text::from);
                writer.push(&MemberRow { id: id.into(), cluster_id: cluster_id.into(), iri, vanished })
            })
        })?;
        writer.finish()
    })?;
    task.post(WRITTEN, &folder)
}

/// Moves the parts from a job's `scratch` folder into the table's place in `folder`.
pub fn gather(scratch: &Path, folder: &Path) -> Result<()> {
    let written: Vec<PathBuf> = jobs::notes(scratch, WRITTEN)?;
    jobs::gather_parts(written.iter().map(PathBuf::as_path), &folder.join(MemberRow::LAYOUT.name))
}

/// Opens the table in `folder`. An ID's rows are found under [`mix`] of it.
pub fn open(folder: &Path) -> Result<OrderedTable<MemberRow<'static>>> {
    let hash = |column: &dyn Array, row| Some(mix(column.as_primitive_opt::<Int64Type>()?.value(row) as u64));
    OrderedTable::open(&table::files(&folder.join(MemberRow::LAYOUT.name))?, "id", hash)
}
