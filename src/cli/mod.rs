//! Arguments and exit codes. Each command is a file with its `Args` and a `run` that calls the library.

mod archive;
mod check;
mod cluster;
mod compare;
mod crawl;
mod demo;
mod export;
mod extract;
mod fuse;
mod identity;
mod import;
mod manual;
mod parse;
mod query;
mod reparse;
mod report;
mod run;
mod seeds;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::io::progress::Monitor;
use crate::io::signals::{self, Interrupted};

/// Measures whether Linked Data can really be fetched.
#[derive(Parser)]
#[command(name = "ldhealth", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Run(run::Args),
    Seeds(seeds::Args),
    Crawl(crawl::Args),
    Report(report::Args),
    Query(query::Args),
    Compare(compare::Args),
    Check(check::Args),
    Parse(parse::Args),
    Reparse(reparse::Args),
    Import(import::Args),
    Export(export::Args),
    Archive(archive::Args),
    Extract(extract::Args),
    Identity(identity::Args),
    Fuse(fuse::Args),
    Cluster(Box<cluster::Args>),
    Manual(manual::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Run(args) => run::run(args),
            Self::Seeds(args) => seeds::run(args),
            Self::Crawl(args) => crawl::run(args),
            Self::Report(args) => report::run(args),
            Self::Query(args) => query::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Check(args) => check::run(args),
            Self::Parse(args) => parse::run(args),
            Self::Reparse(args) => reparse::run(args),
            Self::Import(args) => import::run(args),
            Self::Export(args) => export::run(args),
            Self::Archive(args) => archive::run(args),
            Self::Extract(args) => extract::run(args),
            Self::Identity(args) => identity::run(args),
            Self::Fuse(args) => fuse::run(args),
            Self::Cluster(args) => cluster::run(*args),
            Self::Manual(args) => manual::run(args),
        }
    }
}

/// Ends a command with this exit code and no further message.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
pub struct Exit(pub u8);

/// Ends with a usage error, as clap does for what it checks itself.
fn misuse(message: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

/// The flag of every command that spills.
#[derive(clap::Args, Clone, Copy)]
struct Memory {
    /// About the most memory to use; the rest goes to temporary files beside the output
    #[arg(id = "memory", long = "memory", value_name = "SIZE", default_value = "2GB", value_parser = crate::io::units::size)]
    bytes: u64,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let Err(error) = signals::install().and_then(|()| cli.command.run()) else { return ExitCode::SUCCESS };
    if let Some(Exit(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    if error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    Monitor::stderr().note(format_args!("ldhealth: {error:#}"));
    if error.is::<Interrupted>() { ExitCode::from(signals::EXIT_CODE) } else { ExitCode::FAILURE }
}
