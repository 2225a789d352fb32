//! Reports on the input, and makes a study of the parts that the steps wrote.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::counts::{FileCounts, Occurrences};
use super::fields::{FieldColumns, MAX_COLUMNS};
use super::job::{DOMAINS_WRITTEN, ORIGINS_WRITTEN, SCATTERED, SEEDS_WRITTEN, Scattered, SeedJob, WrittenParts};
use super::merge::SetSize;
use crate::formats::lists::KNOWN_FORMATS;
use crate::io::progress::Monitor;
use crate::io::{input, jobs, output, spill, units};
use crate::study::origins::{self, Origin};
use crate::study::rows::{Domain, Seed};
use crate::study::stage_settings::{Recorded, SeedFile};
use crate::study::table::{self, Row};
use crate::study::{Draft, EMPTY, Manifest, Study};

/// A study with seeds. It shows as one line for each seed set.
pub struct Seeded {
    /// The study.
    pub study: Study,
    sets: Vec<(String, SetSize)>,
}

impl fmt::Display for Seeded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sets.iter().try_for_each(|(name, size)| writeln!(formatter, "{}: {size}", output::printable(name)))
    }
}

fn digest_of(tasks: &[WrittenParts]) -> u64 {
    tasks.iter().fold(0, |sum, task| sum.wrapping_add(task.digest))
}

pub(super) fn publish(job: &SeedJob, scratch: &Path, target: &Path, monitor: &Monitor) -> Result<Seeded> {
    let scattered: Vec<Scattered> = jobs::notes(scratch, SCATTERED)?;
    let seed_files = report_counts(job, &scattered, monitor)?;
    let columns = FieldColumns::new(&Scattered::all_fields(&scattered));
    if let Some(first) = columns.left_out.first() {
        let left_out = units::counted(columns.left_out.len() as u64, "field");
        monitor.warn(format_args!("origins keeps {MAX_COLUMNS} fields, and leaves out {left_out}, from {first:?} on"));
    }

    let seed_parts: Vec<WrittenParts> = jobs::notes(scratch, SEEDS_WRITTEN)?;
    let origin_parts: Vec<WrittenParts> = jobs::notes(scratch, ORIGINS_WRITTEN)?;
    let (domain_parts, sizes): (WrittenParts, Vec<SetSize>) = jobs::note(scratch, DOMAINS_WRITTEN)?;
    // Released studies hold this digest, so what goes into it must never change.
    let rows = domain_parts.digest.wrapping_add(digest_of(&seed_parts));
    let seeds_digest = format!("{:016x}", spill::hash(&serde_json::to_vec(&(&job.sets, job.settings.cap, rows))?));
    let origins_digest = Some(digest_of(&origin_parts)).filter(|&sum| sum != 0).map(|sum| format!("{sum:016x}"));
    if let (Some(_), heads @ 1..) = (&origins_digest, sizes.iter().map(|size| size.heads).sum()) {
        let hosts = units::counted(heads, "host");
        let cap = job.settings.cap;
        monitor.warn(format_args!(
            "of {hosts} with more than {cap} IRIs, only a sample will be checked and kept in origins; \
             raise --cap to take every record"
        ));
    }

    let study = if Study::exists(target) {
        let study = open_same(target, &seeds_digest)?;
        if origins_digest.is_some() && study.manifest.settings.origins_digest.as_ref() != Some(&origins_digest) {
            let name = target.display();
            monitor.warn(format_args!(
                "{name} has these seeds, and is left as it is, but its origins are not these files' records; \
                 to keep those, name a new folder"
            ));
        }
        study
    } else {
        let draft = Draft::new(target)?;
        for (name, tasks) in [(Seed::LAYOUT.name, &seed_parts), (Origin::LAYOUT.name, &origin_parts)] {
            let folders = tasks.iter().map(|task| scratch.join(&task.folder)).collect_vec();
            jobs::gather_parts(folders.iter().map(PathBuf::as_path), &draft.path().join(name))?;
        }
        let origins_folder = draft.path().join(Origin::LAYOUT.name);
        if table::files(&origins_folder)?.is_empty() {
            origins::writer(&origins_folder.join(EMPTY), columns.schema)?.finish()?;
        }
        let domains = Domain::LAYOUT.name;
        output::rename(&scratch.join(&domain_parts.folder).join(domains), &draft.path().join(domains))?;
        let mut manifest = Manifest { seeds_digest: Some(seeds_digest), ..Manifest::default() };
        manifest.settings.seeds = Some(Recorded::new(&job.settings)?);
        manifest.settings.seed_files = Some(seed_files);
        manifest.settings.origins_digest = origins_digest.map(Some);
        draft.commit(&manifest)?
    };
    Ok(Seeded { study, sets: job.sets.iter().cloned().zip(sizes).collect() })
}

/// Opens a study, and refuses it unless its seeds have this digest.
fn open_same(target: &Path, seeds_digest: &str) -> Result<Study> {
    let study = Study::open(target)?;
    let made_with = study.manifest.settings.seeds.as_ref();
    let flags = made_with.map(|made| format!(" (--cap {} --random-seed {})", made.cap, made.random_seed));
    ensure!(
        study.manifest.seeds_digest.as_deref() == Some(seeds_digest),
        "{} holds other seeds. To go on with it, give the same files and flags{}, or run `ldhealth crawl` on it; \
         otherwise name a new folder",
        target.display(),
        flags.unwrap_or_default()
    );
    Ok(study)
}

/// Warns of all that was skipped or changed, fails if nothing was left, and returns the counts for the manifest.
fn report_counts(job: &SeedJob, tasks: &[Scattered], monitor: &Monitor) -> Result<Vec<SeedFile>> {
    let mut totals = vec![FileCounts::default(); job.sources.len()];
    tasks.iter().flat_map(|task| &task.counts).for_each(|(source, counts)| totals[*source].merge(counts));
    let has_any = totals.iter().any(|counts| counts.kept > 0);
    let numbers = |reasons: &BTreeMap<String, Occurrences>| -> BTreeMap<String, u64> {
        reasons.iter().map(|(reason, found)| (reason.clone(), found.count)).collect()
    };
    let mut files = Vec::new();
    for (source, counts) in job.sources.iter().zip(totals) {
        let name = input::name(&source.path);
        let is_empty = (has_any && counts.kept == 0).then(|| format!("no usable IRI; a file may be {KNOWN_FORMATS}"));
        counts.warnings().chain(is_empty).for_each(|warning| monitor.warn(format_args!("{name}: {warning}")));
        files.push(SeedFile {
            seed_set: job.sets[usize::from(source.set)].clone(),
            file: name,
            kept: counts.kept,
            skipped: numbers(&counts.skipped),
            changed: Some(numbers(&counts.changed)),
        });
    }
    let flag = match (&job.settings.column, job.settings.predicates.is_empty()) {
        (_, false) => ", and be objects of the --predicate",
        (Some(_), true) => ", and be in the --column",
        (None, true) => "",
    };
    ensure!(
        has_any,
        "no usable IRI in {}; seeds must start with http:// or https://{flag}. A file may be {KNOWN_FORMATS}",
        job.sources.iter().map(|source| input::name(&source.path)).join(", "),
    );
    Ok(files)
}
