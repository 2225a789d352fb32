//! `ldhealth identity`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::identity::{self, Folder, GIANT, Namespace, Options, Summary};
use crate::io::output::printable;
use crate::io::progress::Monitor;
use crate::io::units;

/// Give every entity a stable ID, and every owl:sameAs cluster a global IRI
#[derive(clap::Args)]
#[command(
    override_usage = "ldhealth identity [OPTIONS] <FILE|STUDY>... -o <DIR>\n       ldhealth identity <DIR> --lookup <IRI>... [--json]"
)]
pub struct Args {
    /// RDF files, and studies whose documents and CDIRIs are used
    #[arg(required = true, value_name = "FILE|STUDY")]
    inputs: Vec<PathBuf>,
    /// The identity folder to write
    #[arg(short, long, value_name = "DIR", required_unless_present = "lookup")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    /// Print the clusters of these IRIs or global IRIs in the identity folder DIR, and write nothing
    #[arg(long, value_name = "IRI", num_args = 1.., value_parser = units::term_iri, conflicts_with_all = ["output", "previous", "namespace"])]
    lookup: Vec<String>,
    /// With --lookup: print one JSON object for each member
    #[arg(long, conflicts_with = "output")]
    json: bool,
}

/// The settings of a release, on one machine or on a cluster.
#[derive(clap::Args)]
pub struct Flags {
    /// The last release, whose IDs are kept; it may be the output folder
    #[arg(long, value_name = "DIR")]
    previous: Option<PathBuf>,
    /// The start of every global IRI [default: that of --previous, or urn:ldhealth:id:]
    #[arg(long, value_name = "IRI")]
    namespace: Option<Namespace>,
    #[command(flatten)]
    pub(super) memory: super::MemoryFlag,
}

impl Flags {
    /// The library's options for these inputs and this output.
    pub fn options(&self, inputs: Vec<PathBuf>, output: PathBuf) -> Options {
        Options { inputs, output, previous: self.previous.clone(), namespace: self.namespace.clone() }
    }
}

pub fn run(args: Args) -> Result<()> {
    match (args.output, args.inputs.as_slice()) {
        (Some(output), _) => print(&identity::run(
            &args.flags.options(args.inputs, output),
            args.flags.memory.bytes,
            &Monitor::stderr(),
        )?),
        (None, [folder]) => lookup(folder, &args.lookup, args.json),
        (None, _) => super::misuse("--lookup takes one identity folder"),
    }
}

/// Prints a release's figures, and warns of giant clusters.
pub fn print(summary: &Summary) -> Result<()> {
    if let giants @ 1.. = summary.giants() {
        Monitor::stderr().warn(format_args!(
            "giant clusters, of {GIANT} IRIs or more: {giants}; one wrong link can weld them, so check hubs.csv"
        ));
    }
    super::print(summary)
}

fn lookup(path: &Path, iris: &[String], json: bool) -> Result<()> {
    let folder = Folder::open(path)?;
    let (mut out, mut unknown) = (std::io::BufWriter::new(std::io::stdout()), Vec::new());
    for (asked, members) in iris.iter().zip(folder.lookup(iris)?) {
        let Some(first) = members.first() else {
            unknown.push(asked.as_str());
            continue;
        };
        let global_iri = folder.manifest.namespace.iri(folder.id(first.cluster_id)?);
        if !json {
            writeln!(out, "{global_iri}\n{:>12}{:>10}  iri", "singleton_id", "links")?;
        }
        for member in members {
            if json {
                let mut row = serde_json::to_value(member)?;
                (row["global_iri"], row["lookup"]) = (global_iri.as_str().into(), asked.as_str().into());
                writeln!(out, "{row}")?;
            } else {
                let remark = if member.vanished { " (vanished)" } else { "" };
                writeln!(out, "{:>12}{:>10}  {}{remark}", member.singleton_id, member.links, printable(&member.iri))?;
            }
        }
    }
    out.flush()?;
    ensure!(unknown.is_empty(), "{} holds no ID for {}", path.display(), unknown.join(", "));
    Ok(())
}
