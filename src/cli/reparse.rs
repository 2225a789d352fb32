//! `ldhealth reparse`

use std::path::PathBuf;

use anyhow::Result;

use crate::io::progress::Monitor;
use crate::reparse::{self, ReparseSettings};

/// Parse and judge a study's stored responses again, with no network
#[derive(clap::Args)]
pub struct Args {
    /// A study that was crawled with its payloads
    pub study: PathBuf,
    #[command(flatten)]
    pub settings: ReparseSettings,
}

pub fn run(args: Args) -> Result<()> {
    let done = reparse::run(&args.study, &args.settings, &Monitor::stderr())?;
    super::print(format_args!("{done}\n"))
}
