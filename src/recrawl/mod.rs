//! Makes a study with the seeds and settings of an earlier one, to measure them on another date.
//!
//! The new study is not crawled here. It looks like one whose crawl has just begun, so
//! [`crawl`](crate::crawl) takes the earlier settings from its manifest.

mod previous;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow::array::{AsArray, BooleanArray};
use arrow::compute::filter_record_batch;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::io::output;
use crate::io::progress::Monitor;
use crate::io::spill::{Index, IndexBuilder};
use crate::iri::Iri;
use crate::study::rows::{Domain, Seed};
use crate::study::stage_settings::{Recorded, SeedsSection, StageSettings};
use crate::study::table::{self, BatchWriter, Row};
use crate::study::{Draft, Manifest, ORIGINS, Study, part_path};
use previous::PreviousCrawl;

/// A part of a study's seeds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Subset {
    /// The IRIs whose verdict was not `alive` or `moved`
    Failing,
}

/// Where a study's seeds came from. It tells a second run of the same command from a different one.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Lineage {
    /// Set if the study holds only a part of the first study's seeds.
    only: Option<Subset>,
    previous_seeds: u64,
    previous_seeds_digest: Option<String>,
    previous_started_at_ms: Option<i64>,
}

/// A study that is ready to be crawled.
pub struct Prepared {
    /// The new study.
    pub study: Study,
    /// A few URLs on hosts that worked last time, by which a crawl can tell that its network works.
    pub known_good: Vec<Iri>,
}

/// Makes the study at `target`, or opens it if the same call has made it before.
pub fn prepare(
    previous: &Study,
    target: &Path,
    only: Option<Subset>,
    memory: u64,
    monitor: &Monitor,
) -> Result<Prepared> {
    let _reading = previous.read_lock()?;
    let name = previous.path().display();
    if only.is_some() {
        previous.ensure_crawled()?;
    }
    let existing = Study::exists(target).then(|| Study::open(target)).transpose()?;
    if existing.is_none() {
        output::ensure_free(target)?;
    }
    let draft = existing.is_none().then(|| Draft::new(target)).transpose()?;
    let working = draft.as_ref().filter(|_| only.is_some()).map(|draft| IndexBuilder::new(draft.path(), memory));
    let crawl = PreviousCrawl::read(previous, working.as_ref())?;

    let inherited_subset = lineage_of(previous)?.and_then(|lineage| lineage.only);
    let lineage = Lineage {
        only: only.or(inherited_subset),
        previous_seeds: previous.count(Seed::LAYOUT.name)?,
        previous_seeds_digest: previous.manifest.seeds_digest.clone(),
        previous_started_at_ms: crawl.started_at.map(|time| time.0),
    };
    let Some(draft) = draft else {
        let study = existing.expect("there is a draft unless the study exists");
        ensure!(
            lineage_of(&study)? == Some(lineage),
            "{} holds a study that is not this recrawl of {name}; name a new folder with -o",
            target.display()
        );
        return Ok(Prepared { study, known_good: crawl.known_good() });
    };

    if inherited_subset.is_some() {
        monitor.warn(format_args!("{name} holds only IRIs that were failing, and so will {}", target.display()));
    }
    draft.copy_table(previous, Domain::LAYOUT.name)?;
    let working = working.map(IndexBuilder::finish).transpose()?;
    for table in [Seed::LAYOUT.name, ORIGINS] {
        match &working {
            Some(working) => copy_failing(previous, table, working, draft.path())?,
            None => draft.copy_table(previous, table)?,
        }
    }
    let mut manifest = inherit(&previous.manifest)?;
    manifest.seeds_digest = manifest.seeds_digest.filter(|_| only.is_none());
    manifest.settings.recrawl = Some(Recorded::new(&lineage)?);
    let known_good = crawl.known_good();
    if let Some(settings) = manifest.settings.crawl.as_mut().filter(|_| !known_good.is_empty()) {
        settings.set_known_good(known_good.iter().map(Iri::as_str).collect());
    }
    Ok(Prepared { study: draft.commit(&manifest)?, known_good })
}

fn lineage_of(study: &Study) -> Result<Option<Lineage>> {
    study.manifest.settings.recrawl.as_ref().map(Recorded::parse).transpose()
}

fn inherit(previous: &Manifest) -> Result<Manifest> {
    let StageSettings { seeds, seed_files, crawl, import, .. } = previous.settings.clone();
    // An import draws no sample, but a crawl needs a random seed for the order of each host's IRIs.
    let of_import = import.map(|import| Recorded::new(&SeedsSection { cap: import.cap, random_seed: 0 }));
    Ok(Manifest {
        simulated: previous.simulated,
        seeds_digest: previous.seeds_digest.clone(),
        settings: StageSettings { seeds: of_import.transpose()?.or(seeds), seed_files, crawl, ..Default::default() },
        ..Manifest::default()
    })
}

/// Copies the rows of a table whose `iri` is not among the working ones. Parts keep their names and their order.
fn copy_failing(previous: &Study, table: &str, working: &Index, root: &Path) -> Result<()> {
    previous.parts(table)?.par_iter().try_for_each(|part| {
        let schema = if table == ORIGINS { table::schema(part)? } else { Seed::LAYOUT.schema() };
        let columns: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let name = part.file_stem().unwrap_or_default().to_string_lossy();
        let mut writer = BatchWriter::with_schema(&part_path(root, table, &name), schema.clone())?;
        for batch in table::batches(part, &columns)? {
            let batch = batch?;
            let iris = batch.column_by_name("iri").and_then(|column| column.as_string_opt::<i32>());
            let iris = iris.with_context(|| format!("{} has no column of IRIs", part.display()))?;
            let is_failing = iris.iter().map(|iri| Ok(working.get(Index::key(iri.unwrap_or_default()))?.is_none()));
            let is_failing = BooleanArray::from(is_failing.collect::<Result<Vec<_>>>()?);
            writer.write(&filter_record_batch(&batch, &is_failing)?)?;
        }
        writer.finish()
    })
}
