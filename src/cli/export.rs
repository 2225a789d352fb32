//! `ldhealth export`

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::export::deposit::{self, Citation, DepositSettings};
use crate::export::{btc, graph};
use crate::io::progress::Monitor;
use crate::io::{threads, units};
use crate::study::Study;

/// Publish a study, or the RDF that it fetched
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    form: ExportForm,
}

#[derive(clap::Subcommand)]
enum ExportForm {
    /// Write each round's quads, redirects and access log, as the Billion Triples Challenge did
    Btc {
        #[command(flatten)]
        flags: ExportFlags,
        /// Split a round's data into files of at most this size before compression
        #[arg(long, value_name = "SIZE", default_value = "10GB", value_parser = units::size)]
        bite_size: u64,
    },
    /// Write one graph in which every IRI that has a CDIRI is replaced by it
    Graph(ExportFlags),
    /// Write a copy of one study to publish: its seeds and results, with no payloads, contact address or local paths
    Deposit {
        #[command(flatten)]
        flags: ExportFlags,
        /// Publish these fields of `origins`; repeatable
        #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
        keep: Vec<String>,
        /// The dataset's title [default: made from the dates of the crawl]
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// A person as "Family, Given", or an organisation; repeatable
        #[arg(long = "author", value_name = "NAME")]
        authors: Vec<String>,
        /// The dataset's licence as an SPDX identifier, such as CC0-1.0
        #[arg(long, value_name = "ID")]
        license: Option<String>,
    },
}

#[derive(clap::Args)]
struct ExportFlags {
    /// A study that was crawled, or imported (from WARC files, for `btc` and `graph`)
    study: PathBuf,
    /// A new or empty folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    memory: super::MemoryFlag,
}

pub fn run(args: Args) -> Result<()> {
    let (ExportForm::Btc { flags, .. } | ExportForm::Graph(flags) | ExportForm::Deposit { flags, .. }) = &args.form;
    let study = Study::open(&flags.study)?;
    let output = flags.output.clone();
    let memory = flags.memory.bytes;
    let summary =
        threads::within_memory(memory, threads::THREAD_BYTES, |left| write(args.form, &study, &output, left))?;
    super::print(summary + "\n")
}

/// Writes the export, and returns a line about it.
fn write(form: ExportForm, study: &Study, output: &Path, memory: u64) -> Result<String> {
    let monitor = Monitor::stderr();
    Ok(match form {
        ExportForm::Btc { bite_size, .. } => btc::run(study, output, bite_size, memory, &monitor)?.to_string(),
        ExportForm::Graph(_) => graph::run(study, output, memory, &monitor)?.to_string(),
        ExportForm::Deposit { keep, title, authors, license, .. } => {
            let settings = DepositSettings { keep, citation: Citation { title, authors, license } };
            let requests = deposit::run(study, output, &settings, memory, &monitor)?.count("requests")?;
            format!("{}: a deposit of {}", output.display(), units::counted(requests, "request"))
        }
    })
}
