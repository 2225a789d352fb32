//! `ldhealth extract`

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use oxrdf::NamedNode;

use crate::extract::{self, Dataset, Settings};
use crate::io::progress::Monitor;

/// Write the links, infoboxes and categories of MediaWiki dumps as N-Triples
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
    /// What to extract, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "links", ignore_case = true)]
    datasets: Vec<Dataset>,
    /// For `mapped`: an XML export of DBpedia's mappings for the dump's language
    #[arg(long, value_name = "FILE", requires = "ontology")]
    mappings: Option<PathBuf>,
    /// For `mapped`: DBpedia's ontology, in any RDF format
    #[arg(long, value_name = "FILE", requires = "mappings")]
    ontology: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let Args { dumps, output, namespace, datasets, mappings, ontology } = args;
    if datasets.contains(&Dataset::Mapped) != mappings.is_some() {
        super::misuse("--mappings and --ontology go together with `mapped` in --datasets");
    }
    let datasets = Dataset::value_variants().iter().copied().filter(|dataset| datasets.contains(dataset)).collect();
    let monitor = Monitor::stderr();
    monitor.note(extract::run(&dumps, &Settings { datasets, namespace, mappings, ontology }, &output, &monitor)?);
    Ok(())
}
