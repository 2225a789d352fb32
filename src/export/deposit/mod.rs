//! A copy of a study that can be published: it gives the same tables, and holds nothing private.
//!
//! Text is withheld unless a list in `tables` or `manifest` names it, so that a new column or setting cannot leak.

mod documents;
mod manifest;
mod tables;
mod urls;

use std::path::Path;

use anyhow::Result;

use crate::io::output::{self, Staged};
use crate::io::progress::Monitor;
use crate::study::rows::{Request, Seed};
use crate::study::table::Row;
use crate::study::{Draft, Study};
pub use documents::Citation;
use urls::UrlRedactor;

/// What a deposit holds beside the measurements.
#[derive(Debug, Clone, Default)]
pub struct DepositSettings {
    /// The fields of `origins` to publish.
    pub keep: Vec<String>,
    /// How to cite it.
    pub citation: Citation,
}

/// Writes the deposit into the new folder `target`, and returns it as a study.
pub fn run(study: &Study, target: &Path, settings: &DepositSettings, memory: u64, monitor: &Monitor) -> Result<Study> {
    output::ensure_free(target)?;
    let _reading = study.read_lock()?;
    study.ensure_crawled()?;
    let kept_fields = tables::kept_fields(study, &settings.keep)?;
    if study.count(Request::LAYOUT.name)? < study.count(Seed::LAYOUT.name)? {
        monitor
            .warn(format_args!("the crawl of {} is not finished; the deposit lacks the rest", study.path().display()));
    }

    // The list of checksums covers the finished study, so the study is completed inside the staged folder.
    let staged = Staged::new(target)?;
    let draft = Draft::new(staged.path())?;
    let redactor = UrlRedactor::new(study, draft.path(), memory)?;
    if let count @ 1.. = redactor.seeds_with_parameters {
        monitor.warn(format_args!(
            "seeds are published as they are, and {count} of them have a query or a parameter. To look for tokens: \
             ldhealth query {} \"select iri from seeds where iri like '%?%' or iri like '%;%'\"",
            study.path().display()
        ));
    }
    tables::copy(study, draft.path(), &kept_fields, &redactor, monitor)?;
    let deposit = draft.commit(&manifest::publishable(&study.manifest, &kept_fields)?)?;
    documents::write(&deposit, &settings.citation)?;
    Study::open(&staged.commit()?)
}
