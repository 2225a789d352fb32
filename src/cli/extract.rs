//! `ldhealth extract`

use std::path::PathBuf;

use anyhow::Result;
use oxrdf::NamedNode;

use crate::extract;
use crate::io::progress::Monitor;

/// Write the external links, redirects and labels of MediaWiki dumps as N-Triples
#[derive(clap::Args)]
pub struct Args {
    /// MediaWiki XML dumps, compressed or not; - is stdin
    #[arg(required = true, value_name = "DUMP")]
    dumps: Vec<PathBuf>,
    /// Where to write; a name that ends in .gz, .zst or .bz2 is compressed, and - is stdout
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// What the IRIs of pages start with [default: DBpedia's for a Wikipedia, otherwise the wiki's own]
    #[arg(long, value_name = "IRI", value_parser = |text: &str| NamedNode::new(text))]
    namespace: Option<NamedNode>,
}

pub fn run(args: Args) -> Result<()> {
    extract::extract(&args.dumps, args.namespace.as_ref(), &args.output)
        .map(|extracted| Monitor::stderr().note(extracted))
}
