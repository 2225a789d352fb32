//! The report on the same links over many dates.

mod changes;
mod findings;
mod rot;
mod survival;
mod timeline;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::page::{ReportPage, Section};
use super::studies;
use crate::analysis::series::{DatedStudy, SeriesResults};
use crate::analysis::{Period, Snapshot};
use crate::io::output::Scratch;
use crate::io::progress::Monitor;
use crate::study::Study;
use timeline::SeriesView;

/// The number of rotten observations in a row after which a link is dead, unless another is chosen.
pub const STRIKES: u16 = 3;

/// Follows the links of two or more studies, and writes the report and `history` into `folder`.
pub fn write(paths: &[PathBuf], folder: &Path, strikes: u16, monitor: &Monitor) -> Result<()> {
    ensure!(paths.len() > 1 && strikes > 0, "a series needs at least two studies and one strike");
    let studies = open(paths)?;
    let scratch = Scratch::inside(&std::env::temp_dir())?;
    let results = SeriesResults::new(&studies, strikes.into(), scratch.path(), monitor)?;
    let timeline = SeriesView { studies: &studies, results: &results, strikes: strikes.into() };
    let settings = changes::settings(&timeline)?;
    let attachment = |path: &PathBuf| Some((format!("history/{}", path.file_name()?.to_str()?), path.clone()));
    let page = ReportPage {
        title: "How long do these links live?".into(),
        subtitle: format!("{} studies, from {} to {}", studies.len(), studies[0].date, studies[studies.len() - 1].date),
        simulated: studies.iter().any(|dated| dated.study.manifest.simulated),
        notices: findings::notices(&timeline, &settings)?,
        tiles: findings::tiles(&timeline),
        findings: findings::findings(&timeline),
        numbers: findings::numbers(&timeline),
        sections: vec![
            rot::section(&timeline)?,
            survival::section(&timeline)?,
            survival::fates(&timeline)?,
            changes::outages(&timeline)?,
            changes::content(&timeline)?,
            Section::new("Method", "").table(settings),
        ],
        attachments: results.history.iter().filter_map(attachment).collect(),
        ..ReportPage::default()
    };
    page.write(folder, monitor)
}

/// The studies in the order in which their crawls began.
fn open(paths: &[PathBuf]) -> Result<Vec<DatedStudy>> {
    let mut studies = Vec::new();
    for path in paths {
        Study::open(path)?.ensure_crawled()?;
        let mut study = Snapshot::open(path)?;
        study.check_verdicts()?;
        let undated = || format!("{} records no time for any request, so it has no place in a series", path.display());
        studies.push((Period::of(&study)?.with_context(undated)?, study));
    }
    studies.sort_by_key(|(period, _)| period.start);
    if let Some(((_, a), (_, b))) = studies.iter().tuple_windows().find(|((a, _), (b, _))| a == b) {
        bail!(
            "{} and {} are the same crawl, which would count twice; name it once",
            a.path.display(),
            b.path.display()
        );
    }
    let labels = studies::names(&studies.iter().map(|(_, study)| study.path.as_path()).collect_vec());
    let dates = Period::labels(&studies.iter().map(|(period, _)| Some(*period)).collect_vec());
    let named = studies.into_iter().zip(labels).zip(dates.into_iter().flatten());
    Ok(named.map(|(((period, study), label), date)| DatedStudy { label, date, start: period.start, study }).collect())
}
