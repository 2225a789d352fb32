//! `ldhealth manual`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

/// Print shell completions, or write the man pages
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// Print completions for this shell
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
    /// Write a man page for each command into this folder
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(shell) = args.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "ldhealth", &mut script);
        std::io::stdout().write_all(&script)?;
    }
    if let Some(folder) = args.man {
        let written = std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
        written.with_context(|| format!("cannot write to {}", folder.display()))?;
    }
    Ok(())
}
