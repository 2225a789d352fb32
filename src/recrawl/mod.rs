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
use serde_json::{Value, json};

use crate::io::output;
use crate::io::progress::Monitor;
use crate::io::spill::{Index, IndexBuilder};
use crate::iri::Iri;
use crate::study::rows::{Domain, Seed};
use crate::study::table::{self, BatchWriter, Row};
use crate::study::{Draft, Manifest, ORIGINS, Study, part_path};
use crate::web::client::terms;
use previous::PreviousCrawl;

/// The key of the [`Lineage`] in the manifest's settings.
const STAGE: &str = "recrawl";
/// The stages whose settings the new study takes over.
const INHERITED: [&str; 3] = ["seeds", "seed_files", terms::STAGE];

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

    let inherited_subset = previous.manifest.get::<Lineage>(STAGE)?.and_then(|lineage| lineage.only);
    let lineage = Lineage {
        only: only.or(inherited_subset),
        previous_seeds: previous.count(Seed::LAYOUT.name)?,
        previous_seeds_digest: previous.manifest.seeds_digest.clone(),
        previous_started_at_ms: crawl.started_at.map(|time| time.0),
    };
    let Some(draft) = draft else {
        let study = existing.expect("there is a draft unless the study exists");
        ensure!(
            study.manifest.get::<Lineage>(STAGE)? == Some(lineage),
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
    manifest.set(STAGE, &lineage)?;
    let known_good = crawl.known_good();
    if let Some(Value::Object(settings)) = manifest.settings.get_mut(terms::STAGE).filter(|_| !known_good.is_empty()) {
        settings.insert("known_good".into(), known_good.iter().map(Iri::as_str).collect());
    }
    Ok(Prepared { study: draft.commit(&manifest)?, known_good })
}

fn inherit(previous: &Manifest) -> Result<Manifest> {
    let settings = previous.settings.iter().filter(|(stage, _)| INHERITED.contains(&stage.as_str()));
    let mut manifest = Manifest {
        simulated: previous.simulated,
        seeds_digest: previous.seeds_digest.clone(),
        settings: settings.map(|(stage, settings)| (stage.clone(), settings.clone())).collect(),
        ..Manifest::default()
    };
    // An import draws no sample, but a crawl needs a random seed for the order of each host's IRIs.
    if let Some(import) = previous.settings.get("import") {
        manifest.set("seeds", &json!({ "cap": import["cap"], "random_seed": 0 }))?;
    }
    Ok(manifest)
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
