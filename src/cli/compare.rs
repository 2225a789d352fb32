//! `ldhealth compare`

use std::path::PathBuf;

use anyhow::Result;

use crate::io::progress::Monitor;
use crate::report;

/// Set studies or seed sets side by side, with differences and intervals
///
/// Every side is compared with the first, and the headlines are for the last. Transitions, and the hosts that
/// died or came back, are between the first two. To follow links through many dates, use `series`.
#[derive(clap::Args)]
pub struct Args {
    /// Two or more studies, each whole or one seed set of it
    #[arg(value_name = "[NAME=]STUDY[:SET]", num_args = 2.., required = true)]
    sides: Vec<String>,
    /// The folder to write; an earlier report there is replaced, and other files are left alone
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    report::compare::write(&args.sides, &args.output, &Monitor::stderr())?;
    super::report::announce(&args.output)
}
