//! What a release holds: for the terminal, and as `sizes.csv` and `hubs.csv`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanCount;
use itertools::Itertools;

use super::changes::ClusterChanges;
use super::components::Components;
use super::job::Clustering;
use super::write::{Hubs, WrittenIds};
use crate::ids::Id;
use crate::io::output;
use crate::io::output::write_csv;

/// A cluster of this many IRIs is giant. Every language of Wikipedia together makes about a third of it.
pub const GIANT: u32 = 1000;

/// How many of the largest clusters the terminal shows.
const SHOWN: usize = 5;

/// The figures of one release.
#[derive(Debug)]
pub struct Summary {
    /// Rows of `ids`.
    pub iris: Id,
    /// IRIs that got their ID in this release.
    pub new: Id,
    /// IRIs that only earlier releases had as entities.
    pub vanished: u64,
    /// Classes and properties that were left out.
    pub vocabulary: u64,
    /// Links between two entities, repeats included.
    pub links: u64,
    /// The number of clusters of each size.
    pub sizes: BTreeMap<u32, u64>,
    /// The largest clusters, largest first.
    pub largest: Vec<LargeCluster>,
    /// None for a first release.
    pub changes: Option<ClusterChanges>,
}

/// One of the largest clusters.
#[derive(Debug)]
pub struct LargeCluster {
    /// Its ID.
    pub cluster_id: Id,
    /// Its global IRI.
    pub global_iri: String,
    /// Its size.
    pub iris: u32,
    /// Its best-linked IRIs, each after its number of links.
    pub hubs: Vec<(u32, String)>,
}

impl Summary {
    pub(super) fn new(job: &Clustering, components: Components, written: &[WrittenIds]) -> Self {
        let mut hubs = BTreeMap::<Id, Hubs>::new();
        for (cluster, seen) in written.iter().flat_map(|task| &task.hubs) {
            seen.0.iter().for_each(|(links, iri)| hubs.entry(*cluster).or_default().offer(*links, iri));
        }
        let largest = components.largest.iter().map(|&(cluster_id, iris)| LargeCluster {
            cluster_id,
            global_iri: job.namespace.iri(cluster_id),
            iris,
            hubs: hubs.remove(&cluster_id).unwrap_or_default().0,
        });
        Self {
            largest: largest.collect(),
            iris: components.iris,
            new: components.iris - job.known_iris(),
            vanished: components.vanished,
            vocabulary: components.vocabulary,
            links: components.links,
            sizes: components.sizes,
            changes: job.previous.as_ref().map(|_| components.changes),
        }
    }

    /// The number of clusters of [`GIANT`] IRIs or more.
    pub fn giants(&self) -> u64 {
        self.sizes.range(GIANT..).map(|(_, clusters)| clusters).sum()
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        write_csv(&folder.join("sizes.csv"), &["iris", "clusters"], &self.sizes)?;
        let hubs = self.largest.iter().flat_map(|large| {
            large.hubs.iter().map(move |(links, hub)| (large.cluster_id, &large.global_iri, large.iris, hub, links))
        });
        write_csv(&folder.join("hubs.csv"), &["cluster_id", "global_iri", "iris", "hub", "links"], hubs)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut row = |label: &str, count: u64| writeln!(out, "{label:<36}{:>14}", HumanCount(count).to_string());
        row("IRIs", self.iris.into())?;
        if self.changes.is_some() {
            row("  new", self.new.into())?;
            row("  vanished, their IDs kept", self.vanished)?;
        }
        row("classes and properties left out", self.vocabulary)?;
        row("links", self.links)?;
        row("clusters", self.sizes.values().sum())?;
        let band = |size: u32| match size {
            1 => "1 IRI".to_owned(),
            2 => "2 IRIs".to_owned(),
            _ => {
                let power = 10_u64.pow(size.ilog10());
                format!("{} to {} IRIs", HumanCount(power.max(3)), HumanCount(power * 10 - 1))
            }
        };
        for (band, sizes) in &self.sizes.iter().chunk_by(|&(&size, _)| band(size)) {
            row(&format!("  of {band}"), sizes.map(|(_, clusters)| clusters).sum())?;
        }
        if let Some(changes) = self.changes {
            row("merges", changes.merges)?;
            row("splits", changes.splits)?;
        }
        for large in self.largest.iter().take(SHOWN) {
            let kind = if large.iris >= GIANT { "giant cluster" } else { "cluster" };
            writeln!(out, "\n{kind} {} has {} IRIs; its hubs:", large.global_iri, HumanCount(large.iris.into()))?;
            for (links, iri) in &large.hubs {
                let unit = if *links == 1 { "link " } else { "links" };
                writeln!(out, "{:>12} {unit}  {}", HumanCount((*links).into()).to_string(), output::printable(iri))?;
            }
        }
        Ok(())
    }
}
