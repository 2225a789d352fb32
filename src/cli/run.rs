//! `ldhealth run`

use std::path::Path;

use anyhow::Result;

use super::{crawl, seeds};
use crate::io::progress::Monitor;
use crate::report;
use crate::study::Study;

/// Do it all: `seeds`, `crawl`, then `report` into STUDY/report
#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    #[command(flatten)]
    pub seeds: seeds::Args,
    #[command(flatten)]
    pub crawl: crawl::Flags,
}

pub fn run(args: Args) -> Result<()> {
    let study = args.seeds.output.clone();
    args.crawl.check()?;
    seeds::run(args.seeds)?;
    args.crawl.crawl(&study)?;
    write_report(&study)
}

/// Writes the report into the study, and prints where its page is.
pub fn write_report(study: &Path) -> Result<()> {
    let folder = study.join("report");
    report::write(&Study::open(study)?, &folder, &report::Settings::default(), &Monitor::stderr())?;
    super::report::announce(&folder)
}
