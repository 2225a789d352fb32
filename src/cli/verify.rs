//! `ldhealth verify`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::io::progress::Monitor;
use crate::io::units::counted;

/// Hold every part and payload of a study to its checksum, and name each that differs
#[derive(clap::Args)]
pub struct Args {
    /// The study; it may be in the middle of a crawl
    study: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let found = crate::verify::run(&args.study, &Monitor::stderr())?;
    super::print(&found)?;
    let defects = found.defects.len() as u64;
    ensure!(defects == 0, "{} is damaged: found {}", args.study.display(), counted(defects, "defect"));
    Ok(())
}
