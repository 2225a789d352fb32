//! `ldhealth show`

use std::io::{IsTerminal, Write, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::io::output::printable;
use crate::io::progress::Monitor;
use crate::io::units;
use crate::iri::Iri;
use crate::show::IriHistory;
use crate::study::Study;
use crate::web::replay::rdf_options;

/// Tell what a study holds on one IRI, with no network
#[derive(clap::Args)]
pub struct Args {
    /// A study that was crawled or imported
    study: PathBuf,
    /// The IRI, in any spelling
    #[arg(value_parser = units::web_iri)]
    iri: Iri,
    /// Print the stored body too, as text with control characters escaped
    #[arg(long)]
    body: bool,
    /// Write only the stored body, byte for byte, to a file or pipe
    #[arg(long, conflicts_with = "body")]
    raw: bool,
}

pub fn run(args: Args) -> Result<()> {
    if args.raw && stdout().is_terminal() {
        super::misuse("--raw writes bytes from the web, which could control a terminal; send them to a file");
    }
    let study = Study::open(&args.study)?;
    let history = IriHistory::of(&study, &args.iri)?;
    if !args.raw {
        super::print(&history.text)?;
    }
    if !args.body && !args.raw {
        return Ok(());
    }
    let Some(response) = history.response(&study)? else {
        let message = format!("{} has stored no body for this IRI", args.study.display());
        ensure!(!args.raw, message);
        Monitor::stderr().note(message);
        return Ok(());
    };
    let (body, decoding) = response.decode(rdf_options(&study.manifest)?.max_bytes);
    if let Err(error) = decoding {
        Monitor::stderr().warn(format_args!("the body is shown as far as it can be decoded: {error}"));
    }
    if args.raw {
        return Ok(stdout().write_all(&body)?);
    }
    let text = crate::rdf::decode_text(&body, response.content_type().as_deref());
    let lines: String = text.lines().map(|line| printable(&line.replace('\t', "    ")).into_owned() + "\n").collect();
    super::print(format_args!("\nBody\n{lines}"))
}
