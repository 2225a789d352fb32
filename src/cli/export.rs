//! `ldhealth export`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::export::{btc, graph};
use crate::io::units;
use crate::study::Study;

/// Publish the RDF that a study fetched
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Write each round's quads, redirects and access log, as the Billion Triples Challenge did
    Btc {
        #[command(flatten)]
        flags: Flags,
        /// Split a round's data into files of at most this size before compression
        #[arg(long, value_name = "SIZE", default_value = "10GB", value_parser = units::size)]
        bite_size: u64,
    },
    /// Write one graph in which every IRI that has a CDIRI is replaced by it
    Graph(Flags),
}

#[derive(clap::Args)]
struct Flags {
    /// A study that was crawled, or imported from WARC files
    study: PathBuf,
    /// A new or empty folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    memory: super::Memory,
}

pub fn run(args: Args) -> Result<()> {
    let size = match args.kind {
        Kind::Btc { flags, bite_size } => {
            btc::run(&Study::open(&flags.study)?, &flags.output, bite_size, flags.memory.bytes)
        }
        Kind::Graph(flags) => graph::run(&Study::open(&flags.study)?, &flags.output, flags.memory.bytes),
    };
    Ok(writeln!(std::io::stdout(), "{}", size?)?)
}
