//! Times the real binary on generated input, one workload a module, and checks what it wrote.

mod archive;
pub mod harness;
mod hdt;
mod identity;
mod import;
pub mod iris;
mod kills;
mod million;
mod pages;
mod parse;
mod readers;
mod report;
mod rough;
mod seeds;
mod serial;
mod serve;
mod sql;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use harness::Bench;

type Workload = fn(&Bench) -> Result<()>;

#[rustfmt::skip]
const WORKLOADS: &[(&str, Workload)] = &[
    ("seeds", seeds::run),
    ("seeds-large", seeds::large),
    ("seeds-skew", seeds::skew),
    ("seeds-formats", seeds::formats),
    ("seeds-wiki", seeds::wiki),
    ("archive", archive::run),
    ("pages", pages::run),
    ("small", pages::small),
    ("million", million::run),
    ("rough", rough::run),
    ("kills", kills::run),
    ("import", import::run),
    ("import-redirects", import::redirects),
    ("import-large", import::large),
    ("import-one-host", import::one_host),
    ("readers", readers::run),
    ("seeds-readers", readers::lists),
    ("frontier", import::frontier),
    ("export", import::export),
    ("identity", identity::run),
    ("identity-large", identity::large),
    ("fuse", identity::fuse),
    ("serve", serve::run),
    ("report", report::run),
    ("report-queries", report::queries),
    ("series", report::series),
    ("sql", sql::run),
    ("parse", parse::run),
];

/// Times ldhealth on generated input. Scratch files go to TMPDIR.
#[derive(Parser)]
struct Args {
    /// The workloads to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|(name, _)| *name)))]
    workloads: Vec<String>,
    /// Multiplies the size of every input
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Runs on this many threads, and also measures the time that is spent on only one
    #[arg(long)]
    threads: Option<usize>,
    /// The binary to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_ldhealth"))]
    binary: PathBuf,
    /// Passed by `cargo bench`
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    ensure!(args.scale > 0.0, "--scale must be above 0");
    harness::print_heading();
    for (name, run) in WORKLOADS {
        if args.workloads.is_empty() || args.workloads.iter().any(|chosen| chosen == name) {
            let bench = Bench::new(name, &args.binary, args.scale, args.threads)?;
            run(&bench).with_context(|| format!("workload {name}"))?;
        }
    }
    Ok(())
}
