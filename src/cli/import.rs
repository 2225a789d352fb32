//! `ldhealth import`

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use crate::io::progress::Monitor;
use crate::io::units;
use crate::{import, rdf};

/// Make a study from Squid, LDSpider, Heritrix or warcprox logs, or from WARC, ARC or WACZ files
///
/// Every capture is a row of `hops`. Every URL is a row of `requests`, unless only a redirect reached it. A URL's last
/// capture decides its result, and its later captures have the purpose `retry`.
#[derive(clap::Args)]
pub struct Args {
    /// Logs and web archive files, plain or compressed; - is stdin
    #[arg(value_name = "LOG", required = true)]
    inputs: Vec<PathBuf>,
    /// The study to make: a new or empty folder
    #[arg(short, long, value_name = "STUDY")]
    output: PathBuf,
    /// The seed set's name [default: the first file's name up to its first dot]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    set: Option<String>,
    /// Files of `<from> <to> .` lines, which name the targets of an access log's redirects
    #[arg(long, value_name = "FILE")]
    redirects: Vec<PathBuf>,
    /// What to take from HTML in WARC files: a list of jsonld, rdfa and microdata
    #[arg(long, value_name = "KINDS", default_value_t)]
    extract: rdf::Extract,
    /// A 200 in a WARC file whose decoded body reaches this size is too_large
    #[arg(long, value_name = "SIZE", default_value = "10MB", value_parser = units::body_size)]
    max_body: u64,
    #[command(flatten)]
    memory: super::MemoryFlag,
}

pub fn run(args: Args) -> Result<()> {
    let parsing = rdf::Options { extract: args.extract, max_bytes: args.max_body, ..rdf::Options::default() };
    let options = import::Options {
        inputs: args.inputs,
        redirects: args.redirects,
        set: args.set,
        parsing,
        memory: args.memory.bytes,
    };
    super::print(format_args!("{}\n", import::run(&options, &args.output, &Monitor::stderr())?))
}
