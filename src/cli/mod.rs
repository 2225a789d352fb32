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
mod help;
mod identity;
mod import;
mod manual;
mod parse;
mod query;
mod recrawl;
mod reparse;
mod report;
mod run;
mod seeds;
mod series;
mod serve;
mod show;
mod verify;

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::io::progress::Monitor;
use crate::io::signals::{self, Interrupted};

/// Measures whether links and Linked Data can really be fetched, and how fast they rot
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
    Recrawl(recrawl::Args),
    Report(report::Args),
    Query(query::Args),
    Show(show::Args),
    Compare(compare::Args),
    Verify(verify::Args),
    Series(series::Args),
    Check(check::Args),
    Parse(parse::Args),
    Reparse(reparse::Args),
    Import(import::Args),
    Export(export::Args),
    Archive(archive::Args),
    Extract(extract::Args),
    Identity(identity::Args),
    Fuse(fuse::Args),
    Serve(serve::Args),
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
            Self::Recrawl(args) => recrawl::run(args),
            Self::Report(args) => report::run(args),
            Self::Query(args) => query::run(args),
            Self::Show(args) => show::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Series(args) => series::run(args),
            Self::Check(args) => check::run(args),
            Self::Parse(args) => parse::run(args),
            Self::Reparse(args) => reparse::run(args),
            Self::Import(args) => import::run(args),
            Self::Export(args) => export::run(args),
            Self::Archive(args) => archive::run(args),
            Self::Extract(args) => extract::run(args),
            Self::Identity(args) => identity::run(args),
            Self::Fuse(args) => fuse::run(args),
            Self::Serve(args) => serve::run(args),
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

/// Prints a result. A closed stdout is no error, since the command may have files to write yet.
fn print(result: impl Display) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match write!(stdout, "{result}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        printed => printed.context("cannot write to standard output"),
    }
}

fn is_stdout_closed() -> bool {
    let mut stdout = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: the pointer is to one valid entry. With no events asked for, only an error or a hang-up is reported.
    unsafe { libc::poll(&raw mut stdout, 1, 0) > 0 }
}

/// Refuses a URL in any argument that is a path, of any command, before work begins.
fn ensure_local_paths(matches: &ArgMatches) -> Result<()> {
    for id in matches.ids().map(clap::Id::as_str) {
        let plain = matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten();
        let named = matches.try_get_many::<(String, PathBuf)>(id).into_iter().flatten().flatten();
        plain.chain(named.map(|(_, path)| path)).try_for_each(|path| crate::io::output::ensure_local(path))?;
    }
    matches.subcommand().map_or(Ok(()), |(_, matches)| ensure_local_paths(matches))
}

/// The flag of every command that spills.
#[derive(clap::Args, Clone, Copy)]
struct MemoryFlag {
    /// About the most memory to use; the rest goes to temporary files beside the output
    #[arg(id = "memory", long = "memory", value_name = "SIZE", default_value = "2GB", value_parser = crate::io::units::size)]
    bytes: u64,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let matches = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut Cli::command()).exit());
    let outcome = ensure_local_paths(&matches).and_then(|()| signals::install()).and_then(|()| cli.command.run());
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if let Some(Exit(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    let is_broken_pipe = |cause: &std::io::Error| cause.kind() == ErrorKind::BrokenPipe;
    // A command that only prints has nothing left to do. Any other broken pipe is an error.
    if error.chain().filter_map(|cause| cause.downcast_ref()).any(is_broken_pipe) && is_stdout_closed() {
        return ExitCode::SUCCESS;
    }
    Monitor::stderr().note(format_args!("ldhealth: {error:#}"));
    if error.is::<Interrupted>() { ExitCode::from(signals::EXIT_CODE) } else { ExitCode::FAILURE }
}
