//! `ldhealth series`

use std::path::PathBuf;

use anyhow::Result;

use crate::io::progress::Monitor;
use crate::report::series;

/// Follow the same links over many studies: rot over time, survival, outages and changes
///
/// The studies are put in the order in which their crawls began. DIR/history has each link's verdicts and fate.
#[derive(clap::Args)]
pub struct Args {
    /// Two or more studies of the same links, as `recrawl` makes them
    #[arg(value_name = "STUDY", num_args = 2.., required = true)]
    studies: Vec<PathBuf>,
    /// The folder to write; an earlier report there is replaced, and other files are left alone
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// A link is dead when it ends in this many rotten observations
    #[arg(long, value_name = "N", default_value_t = series::STRIKES, value_parser = clap::value_parser!(u16).range(1..))]
    strikes: u16,
}

pub fn run(args: Args) -> Result<()> {
    series::write(&args.studies, &args.output, args.strikes, &Monitor::stderr())?;
    super::report::announce(&args.output)
}
