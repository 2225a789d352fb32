//! Checks that a study still holds what was written to it.

mod payloads;

use std::fmt;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use crate::io::output::printable;
use crate::io::progress::Monitor;
use crate::io::units::counted;
use crate::study::rows::{Request, Seed};
use crate::study::table::{self, Row};
use crate::study::{Study, fixed_tables};

/// What a check of a study found. It shows as one line for each defect, or as a summary if there is none.
#[derive(Debug)]
pub struct Verification {
    /// The study's folder.
    pub study: PathBuf,
    /// What is wrong. Each names its file.
    pub defects: Vec<String>,
    /// The number of Parquet files.
    pub parts: u64,
    /// The number of stored responses that were read.
    pub payloads: u64,
    /// False for format 1, in which a changed bit is found only if it makes a part unreadable.
    pub has_checksums: bool,
}

/// Reads the whole study. A crawl may go on meanwhile.
pub fn run(path: &Path, monitor: &Monitor) -> Result<Verification> {
    let _not_replaced = Study::open_damaged(path)?.read_lock()?;
    let study = Study::open_damaged(path)?;
    let has_checksums = study.manifest.format_version > 1;
    let progress = monitor.bytes("checking files", None);
    let mut defects = study.damage(|bytes| progress.add(bytes))?.iter().map(ToString::to_string).collect_vec();
    drop(progress);
    if !has_checksums {
        defects.extend(unreadable_parts(&study)?);
    }
    let mut parts = 0;
    let mut payloads = 0;
    let tables = study.tables().and_then(|tables| tables.iter().map(|table| study.parts(table)).flatten_ok().collect());
    // The other checks read rows, which is of no use while a part is missing or damaged.
    if let Some(all_parts) = tables.ok().filter(|_: &Vec<PathBuf>| has_checksums || defects.is_empty()) {
        parts = all_parts.len() as u64;
        if !has_checksums {
            let miscounts = [study.ensure_all_seeds(), ensure_logged_once(&study)];
            defects.extend(miscounts.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")));
        }
        payloads = payloads::check_offsets(&study, &mut defects, monitor)?;
    }
    defects.extend(payloads::unreadable_files(&study)?);
    Ok(Verification {
        study: path.into(),
        defects: defects.into_iter().unique().collect(),
        parts,
        payloads,
        has_checksums,
    })
}

/// Decodes every column of every part.
fn unreadable_parts(study: &Study) -> Result<Vec<String>> {
    let parts: Vec<_> =
        fixed_tables().map(|layout| table::files(&study.folder(layout.name))).flatten_ok().try_collect()?;
    let decode = |part: &PathBuf| {
        // The Parquet decoder can panic on damaged pages.
        let decoded = catch_unwind(|| table::all_batches(part)?.try_for_each(|batch| batch.map(drop)));
        decoded.unwrap_or_else(|_| Err(anyhow!("cannot read {}", part.display()))).err()
    };
    Ok(parts.par_iter().filter_map(decode).map(|error| format!("{error:#}")).collect())
}

/// A crawl that went on while a part of `seeds` was absent has logged some IRIs twice.
fn ensure_logged_once(study: &Study) -> Result<()> {
    let mut unlogged = vec![None; study.count(Seed::LAYOUT.name)? as usize];
    let key = |set: &str, iri: &str| crate::io::spill::hash(format!("{set}\n{iri}").as_bytes());
    let mut seeds = unlogged.iter_mut();
    study.for_each::<Seed>(|seed| {
        seeds.next().into_iter().for_each(|slot| *slot = Some(key(&seed.seed_set, &seed.iri)));
        Ok(())
    })?;
    let mut wrong = 0;
    study.for_each::<Request>(|row| {
        if let Some(seed_row) = row.seed_row.filter(|_| row.depth == 0) {
            let seed = unlogged.get_mut(seed_row as usize).and_then(Option::take);
            wrong += u64::from(seed != Some(key(&row.seed_set, &row.iri)));
        }
        Ok(())
    })?;
    ensure!(
        wrong == 0,
        "{} has {} logged twice or for another seed; crawl the seeds again in a new study",
        study.folder(Request::LAYOUT.name).display(),
        counted(wrong, "row")
    );
    Ok(())
}

impl fmt::Display for Verification {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if !self.defects.is_empty() {
            return self.defects.iter().try_for_each(|defect| writeln!(formatter, "{}", printable(defect)));
        }
        let parts = counted(self.parts, "part");
        let payloads = counted(self.payloads, "payload");
        let finding = if self.has_checksums {
            "match their checksums"
        } else {
            "can be read; a study of format 1 has no checksums for its parts"
        };
        writeln!(formatter, "{}: {parts} and {payloads} {finding}", printable(&self.study.to_string_lossy()))
    }
}
