//! Looks clusters up in a fused folder and its identity folder, without loading either.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use arrow::array::{Array, AsArray};
use serde::{Deserialize, Serialize};

use super::description::{ClusterMember, Description, SourcedStatement, join_sources};
use crate::ids::members::{self, MemberRow};
use crate::ids::{Folder, FusedManifest, Id, IriIndex, Namespace, OrderedTable, Provenance, mix};
use crate::io::jobs::{Job, Local, Runner, Step};
use crate::io::output::Scratch;
use crate::io::progress::Monitor;
use crate::io::spill;
use crate::study::table::{self, Batch, Row};

/// A page holds at most this many members, and this many rows of `provenance` for the cluster.
const PAGE_ROWS: usize = 10_000;
/// The most blank nodes that one page describes.
const BLANK_NODES: usize = 200;
/// The memory for listing the members of a folder that lacks that table.
const LISTING_MEMORY: u64 = 100_000_000;
/// How many rows of a folder without a manifest are held to the identity folder.
const CHECKED_ROWS: usize = 200;

/// A fused graph with its sources and clusters.
pub struct FusedGraph {
    identity: Folder,
    by_iri: IriIndex,
    members: OrderedTable<MemberRow<'static>>,
    provenance: OrderedTable<Provenance<'static>>,
    /// Holds the table `members` if the fused folder does not.
    _scratch: Option<Scratch>,
}

/// The job that writes the table `members` alone.
#[derive(Serialize, Deserialize)]
struct MemberListing(Folder);

impl AsRef<Folder> for MemberListing {
    fn as_ref(&self) -> &Folder {
        &self.0
    }
}

impl Job for MemberListing {
    const STEPS: &'static [Step<Self>] = &[members::group_step(), members::write_step()];
}

impl FusedGraph {
    pub fn open(fused: &Path, identity_path: &Path, monitor: &Monitor) -> Result<Self> {
        let parts = table::files(&fused.join(Provenance::LAYOUT.name))?;
        ensure!(!parts.is_empty(), "{} is not a fused folder: it has no table provenance", fused.display());
        let identity = Folder::open(identity_path)?;
        let manifest = FusedManifest::read(fused)?;
        let scratch = manifest.is_none().then(|| list_members(&identity, monitor)).transpose()?;
        let graph = Self {
            by_iri: IriIndex::open(&identity)?,
            members: members::open(scratch.as_ref().map_or(fused, Scratch::path))?,
            provenance: OrderedTable::open(&parts, "subject", |column: &dyn Array, row| {
                Some(subject_hash(column.as_string_opt::<i32>()?.value(row)))
            })?,
            identity,
            _scratch: scratch,
        };
        let fits = match manifest {
            Some(manifest) => manifest.identity == graph.identity.manifest,
            None => graph.first_subjects_fit(&parts)?,
        };
        ensure!(
            fits,
            "{} was fused with other IDs than those in {}; give that identity folder, or run fuse again",
            fused.display(),
            identity_path.display()
        );
        Ok(graph)
    }

    pub fn namespace(&self) -> &Namespace {
        &self.identity.manifest.namespace
    }

    /// The number of IRIs that have an ID.
    pub fn iris(&self) -> Id {
        self.identity.manifest.iris
    }

    /// The cluster that an ID is in now; none if the ID was never given out.
    pub fn cluster_of_id(&self, id: Id) -> Result<Option<Id>> {
        let batches = self.members.find(mix(id.into()))?.read(0, 1)?;
        let first = batches.iter().flat_map(Batch::rows).next();
        first.map(|row| self.identity.id(row.cluster_id)).transpose()
    }

    /// The cluster of a member or of a global IRI.
    pub fn cluster_of_iri(&self, iri: &str) -> Result<Option<Id>> {
        let by_id = self.namespace().id(iri).map(|id| self.cluster_of_id(id)).transpose()?.flatten();
        if by_id.is_some() { Ok(by_id) } else { self.by_iri.cluster_of(iri) }
    }

    /// One page of a cluster's description, counted from 1; none if there is no such page.
    pub fn describe(&self, cluster: Id, page: usize) -> Result<Option<Description>> {
        let global_iri = self.namespace().iri(cluster);
        let member_rows = self.members.find(mix(cluster.into()))?;
        let own_rows = self.provenance.find(subject_hash(&global_iri))?;
        let pages = member_rows.count().max(own_rows.count()).div_ceil(PAGE_ROWS);
        if !(1..=pages).contains(&page) {
            return Ok(None);
        }
        let offset = (page - 1) * PAGE_ROWS;
        let member = |row: MemberRow| Some(ClusterMember { iri: row.iri?.into(), vanished: row.vanished });
        let members = member_rows.read(offset, PAGE_ROWS)?.iter().flat_map(Batch::rows).filter_map(member).collect();
        let mut statements = statements_of(&global_iri, &own_rows.read(offset, PAGE_ROWS)?);
        self.add_blank_nodes(&mut statements)?;
        let member_count = member_rows.count();
        Ok(Some(Description { id: cluster, global_iri, members, member_count, statements, page, pages }))
    }

    /// A blank node cannot be dereferenced, so its statements come with those that lead to it.
    fn add_blank_nodes(&self, statements: &mut Vec<SourcedStatement>) -> Result<()> {
        let mut described = foldhash::HashSet::default();
        let mut next = 0;
        while next < statements.len().min(2 * PAGE_ROWS) && described.len() < BLANK_NODES {
            let object = &statements[next].object;
            if object.starts_with("_:") && described.insert(object.clone()) {
                let more = statements_of(object, &self.provenance.find(subject_hash(object))?.read(0, PAGE_ROWS)?);
                statements.extend(more.into_iter().take((2 * PAGE_ROWS).saturating_sub(statements.len())));
            }
            next += 1;
        }
        Ok(())
    }

    /// With the right IDs, a subject that leads to a cluster is that cluster's global IRI.
    fn first_subjects_fit(&self, parts: &[PathBuf]) -> Result<bool> {
        let Some(batch) = table::read::<Provenance>(&parts[0])?.next().transpose()? else { return Ok(true) };
        let subjects: foldhash::HashSet<_> = batch.rows().take(CHECKED_ROWS).map(|row| row.subject).collect();
        for subject in &subjects {
            if self.cluster_of_iri(subject)? != self.namespace().id(subject) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The statements about `subject` among the rows that have its hash.
fn statements_of(subject: &str, batches: &[Batch<Provenance<'static>>]) -> Vec<SourcedStatement> {
    join_sources(batches.iter().flat_map(Batch::rows).filter(|row| row.subject == subject))
}

/// `fuse` orders statements by the hash of their subject in N-Triples form.
fn subject_hash(subject: &str) -> u64 {
    if subject.starts_with("_:") {
        spill::hash(subject.as_bytes())
    } else {
        spill::hash(format!("<{subject}>").as_bytes())
    }
}

fn list_members(identity: &Folder, monitor: &Monitor) -> Result<Scratch> {
    let scratch = Scratch::inside(&std::env::temp_dir())?;
    Local { memory: LISTING_MEMORY }.run_steps(&MemberListing(identity.clone()), scratch.path(), monitor)?;
    members::gather(scratch.path(), scratch.path())?;
    Ok(scratch)
}
