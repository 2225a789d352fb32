//! `ldhealth seeds`

use std::path::PathBuf;

use anyhow::Result;

use crate::io::progress::Monitor;
use crate::io::units;
use crate::seeds::{self, DEFAULT_CAP, Settings};

/// Make a study from files of IRIs: count them by host, and sample the large hosts
#[derive(clap::Args)]
pub struct Args {
    /// Lists, tables, JSON, RDF, BibTeX, sitemaps, HTML, Markdown, CDX or MediaWiki dumps, compressed or not, or a
    /// folder of Parquet parts; - is stdin. NAME is the seed set [default: the file's name up to its first dot]
    #[arg(required = true, value_name = "[NAME=]FILE", value_parser = units::named_file)]
    pub files: Vec<(String, PathBuf)>,
    /// The folder of the new study
    #[arg(short, long, value_name = "STUDY")]
    pub output: PathBuf,
    #[command(flatten)]
    pub flags: Flags,
}

/// The flags of every command that makes seeds.
#[derive(clap::Args)]
#[group(id = "seed_flags")]
pub struct Flags {
    /// The most IRIs to take from one host; a host with more is in the head, and is sampled
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CAP, value_parser = clap::value_parser!(u64).range(1..))]
    cap: u64,
    /// Chooses the sample, and the order in which a host's seeds are asked
    #[arg(long, value_name = "N", default_value_t = 0)]
    random_seed: u64,
    #[command(flatten)]
    pub(super) memory: super::MemoryFlag,
    /// The name or number (from 1) of the column to read, in a table where several hold IRIs; in JSON, a field
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// From RDF, take only this predicate's objects; repeatable
    #[arg(long = "predicate", value_name = "IRI", value_parser = units::term_iri)]
    predicates: Vec<String>,
}

impl Flags {
    /// The flags that shape the result.
    pub fn settings(&self) -> Settings {
        Settings {
            cap: self.cap,
            random_seed: self.random_seed,
            column: self.column.clone(),
            predicates: self.predicates.clone(),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.flags.settings();
    super::print(seeds::run(&args.files, &args.output, &settings, args.flags.memory.bytes, &Monitor::stderr())?)
}
