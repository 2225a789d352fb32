//! Stability, reliability and category of each URI, from listings of any size.

mod collector;
mod index;
mod measure;
mod overview;
mod query;
mod rows;
mod runs;
mod targets;
mod timeline;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::remote::Archive;
use crate::io::progress::Monitor;
use crate::io::units;
use crate::iri::Iri;
use crate::study::table::{self, Row};
use collector::Collector;
pub use overview::Overview;

/// Where captures are listed.
pub enum ListingSource<'a> {
    /// Indexes, WACZ files and TimeMaps. A folder stands for the Parquet files below it.
    Files(&'a [PathBuf]),
    /// A running archive.
    Archive {
        /// The archive to ask.
        archive: &'a mut Archive,
        /// The most mementos to replay for the statuses and targets that its listings lack.
        max_replays: u64,
    },
}

/// Measures `iris`, or with none all that the files list. The tables and temporary data go into `folder`.
pub fn run(source: ListingSource, iris: &[Iri], folder: &Path, memory: u64, monitor: &Monitor) -> Result<Overview> {
    let mut collector = Collector::new(iris, folder, memory)?;
    match source {
        ListingSource::Files(paths) => index::read_all(paths, &collector, folder, monitor)?,
        ListingSource::Archive { archive, max_replays } => {
            let iris = itertools::sorted(&collector.wanted).map(|(_, iri)| iri.clone()).collect();
            let listings = archive
                .block_on("nothing was written", async |archive| query::listings(archive, iris, max_replays).await)?;
            collector.add_listings(&listings)?;
        }
    }
    let overview = measure::write_tables(collector, folder, memory, monitor)?;
    if overview.only_bounded > 0 {
        monitor.note(format_args!(
            "The reliability of {} has only bounds, since a status, a redirect's target or its mementos are not listed. \
             `ldhealth import` reads redirects from the WARC or WACZ files themselves.",
            units::counted(overview.only_bounded, "URI")
        ));
    }
    Ok(overview)
}

/// The files of the table with one row per URI, in the folder that [`run`] wrote.
pub fn uri_parts(folder: &Path) -> Result<Vec<PathBuf>> {
    table::files(&folder.join(rows::UriRow::LAYOUT.name))
}

/// The files of the table with one row per URI and redirect target.
pub fn target_parts(folder: &Path) -> Result<Vec<PathBuf>> {
    table::files(&folder.join(rows::TargetRow::LAYOUT.name))
}
