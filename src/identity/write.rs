//! The last step: give each entity its cluster, and write the rows of `ids`.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hashbrown::HashMap;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::components::{CLUSTER_IDS, COMPONENTS, Components};
use super::entity::Entity;
use super::job::{Clustering, ENTITIES};
use super::prefixes::Prefixes;
use crate::ids::{Id, IdRow};
use crate::io::jobs::{self, Part, Task};
use crate::io::progress::Progress;
use crate::io::spill::{Buckets, DAMAGED, Record};
use crate::study::table::Writer;

/// The note in which a task posts its [`WrittenIds`].
pub const WRITTEN: &str = "written";

/// How many hubs are named for a cluster.
const HUBS: usize = 3;

/// What one task wrote.
#[derive(Serialize, Deserialize)]
pub struct WrittenIds {
    pub folder: PathBuf,
    /// The best-linked IRIs that it saw of the largest clusters.
    pub hubs: Vec<(Id, Hubs)>,
}

/// The IRIs of a cluster that most links name, each after its number of links.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Hubs(pub Vec<(u32, String)>);

impl Hubs {
    pub fn offer(&mut self, links: u32, iri: &str) {
        let place = self.0.partition_point(|(its, hub)| (Reverse(*its), hub.as_str()) < (Reverse(links), iri));
        if place < HUBS {
            self.0.insert(place, (links, iri.into()));
            self.0.truncate(HUBS);
        }
    }
}

pub fn run(job: &Clustering, task: &Task) -> Result<()> {
    let path = task.folder.join(CLUSTER_IDS);
    // SAFETY: the file was put in place whole, and is never written again.
    let clusters = File::open(&path).and_then(|file| unsafe { Mmap::map(&file) });
    let clusters = clusters.with_context(|| format!("cannot read {}", path.display()))?;
    let entities = task.receive(ENTITIES)?;
    let rows = IdWriter {
        job,
        components: jobs::note(task.folder, COMPONENTS)?,
        prefixes: Prefixes::read(task.folder)?,
        clusters: clusters.as_chunks().0,
        progress: task.monitor.bytes("writing IDs", Some(entities.bytes())),
        entities,
    };
    let folder = task.own_folder()?;
    let hubs = task.par_parts(&rows.entities, |part| rows.write(&part, &folder))?;
    task.post(WRITTEN, &WrittenIds { folder, hubs: hubs.into_iter().flatten().collect() })
}

struct IdWriter<'a> {
    job: &'a Clustering,
    components: Components,
    prefixes: Prefixes,
    clusters: &'a [[u8; size_of::<Id>()]],
    entities: Buckets,
    progress: Progress,
}

impl IdWriter<'_> {
    fn write(&self, part: &Part, folder: &Path) -> Result<HashMap<Id, Hubs>> {
        let mut hubs: HashMap<_, _> = self.components.largest.iter().map(|&(id, _)| (id, Hubs::default())).collect();
        let mut writer = Writer::<IdRow>::create(&folder.join(part.name("parquet")))?;
        let mut whole_iri = String::new();
        let mut global_iri = String::new();
        part.visit(&self.entities, |bucket| {
            self.progress.add(bucket.bytes() as u64);
            let records = bucket.load()?;
            let mut batches: Vec<_> = records.iter().collect();
            batches.sort_unstable_by_key(|&(hash, _)| hash);
            let entities = batches.into_iter().flat_map(|(_, mut batch)| {
                std::iter::from_fn(move || (!batch.is_empty()).then(|| Entity::take(&mut batch)))
            });
            for entity in entities {
                let entity = entity.context(DAMAGED)?;
                let id = entity.id.resolve(&self.components.first_ids);
                let iri = self.prefixes.expand(entity.iri, &mut whole_iri)?;
                let cluster = Id::from_ne_bytes(self.clusters[id as usize]);
                if let Some(hubs) = hubs.get_mut(&cluster) {
                    hubs.offer(entity.links, iri);
                }
                global_iri.clear();
                self.job.namespace.append(cluster, &mut global_iri);
                writer.push(&IdRow {
                    iri: iri.into(),
                    singleton_id: id.into(),
                    cluster_id: cluster.into(),
                    global_iri: global_iri.as_str().into(),
                    links: entity.links.into(),
                    vanished: entity.vanished,
                })?;
            }
            Ok(())
        })?;
        writer.finish()?;
        Ok(hubs)
    }
}
