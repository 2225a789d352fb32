//! `ldhealth fuse`

use std::path::PathBuf;

use anyhow::Result;

use crate::fusion::{self, Options};
use crate::io::progress::Monitor;
use crate::io::units;

/// Fuse sources into one graph over global IRIs, and enrich each from the others
#[derive(clap::Args)]
#[group(id = "fuse")]
pub struct Args {
    /// RDF files, most trusted first; a name may repeat
    #[arg(required = true, value_name = "[NAME=]FILE", value_parser = units::named_file)]
    sources: Vec<(String, PathBuf)>,
    /// The folder that `ldhealth identity` wrote
    #[arg(long, value_name = "DIR")]
    identity: PathBuf,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Keep one value of this predicate for each language, whatever its median; repeatable
    #[arg(long, value_name = "IRI", value_parser = units::term_iri)]
    functional: Vec<String>,
    /// Keep all values of this predicate, whatever its median; repeatable
    #[arg(long, value_name = "IRI", value_parser = units::term_iri)]
    not_functional: Vec<String>,
    #[command(flatten)]
    pub(super) memory: super::MemoryFlag,
}

impl Args {
    /// The library's options.
    pub fn options(self) -> Options {
        let Self { sources, identity, output, functional, not_functional, .. } = self;
        Options { sources, identity, output, functional, not_functional }
    }
}

pub fn run(args: Args) -> Result<()> {
    let memory = args.memory.bytes;
    super::print(fusion::run(&args.options(), memory, &Monitor::stderr())?)
}
