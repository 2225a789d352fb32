//! `ldhealth report`

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::io::output::printable;
use crate::io::progress::Monitor;
use crate::report::{self, ReportPart};
use crate::study::Study;

/// Write a study's tables, figures and index.html
///
/// Tables are CSV, Markdown and LaTeX; figures are SVG and PDF. The study may still be being crawled.
#[derive(clap::Args)]
pub struct Args {
    /// The study's folder
    study: PathBuf,
    /// The folder to write; an earlier report there is replaced, and other files are left alone [default: STUDY/report]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write only a part of the report
    #[arg(long, value_name = "PART")]
    only: Option<ReportPart>,
    /// Add a table and a figure of link rot by this column of the seed files, such as a year; repeatable
    #[arg(long, value_name = "COLUMN")]
    by: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let folder = args.output.unwrap_or_else(|| args.study.join("report"));
    let settings = report::Settings { only: args.only, by: args.by };
    report::write(&Study::open(&args.study)?, &folder, &settings, &Monitor::stderr())?;
    announce(&folder)
}

/// Prints the path of a report's page, as a command's result.
pub fn announce(folder: &Path) -> Result<()> {
    super::print(format_args!("{}\n", printable(&folder.join(report::PAGE).to_string_lossy())))
}
