//! `ldhealth recrawl`

use std::path::PathBuf;

use anyhow::Result;

use super::crawl;
use crate::io::progress::Monitor;
use crate::recrawl::{self, Subset};
use crate::study::Study;
use crate::web::client::terms;

/// Measure a study's seeds again, in a new study; the same command goes on after a stop
#[derive(clap::Args)]
#[group(id = "recrawl")]
pub struct Args {
    /// The earlier study, whose seeds and settings are taken; only --allow-net must be given again
    study: PathBuf,
    /// The study to make
    #[arg(short, long, value_name = "NEW")]
    pub output: PathBuf,
    /// Take only a part of the seeds
    #[arg(long, value_enum, value_name = "WHICH")]
    only: Option<Subset>,
    #[command(flatten)]
    memory: super::MemoryFlag,
    #[command(flatten)]
    pub crawl: crawl::Flags,
}

pub fn run(args: Args) -> Result<()> {
    let study = args.output.clone();
    prepare(args)?.crawl(&study)
}

/// Makes the new study, and returns the flags to crawl it with.
pub fn prepare(args: Args) -> Result<crawl::Flags> {
    let previous = Study::open(&args.study)?;
    let mut flags = args.crawl;
    let known_good_was_given = !flags.settings.known_good.is_empty();
    let begun = Study::exists(&args.output).then(|| Study::open(&args.output)).transpose()?;
    let source = begun.as_ref().unwrap_or(&previous);
    if let Some(recorded) = &source.manifest.settings.crawl {
        flags.inherit(recorded.json())?;
        terms::inherit_for_recrawl(&mut flags.settings, recorded, source.path())?;
    }
    flags.check()?;
    let prepared = recrawl::prepare(&previous, &args.output, args.only, args.memory.bytes, &Monitor::stderr())?;
    if !known_good_was_given && !prepared.known_good.is_empty() {
        flags.settings.known_good = prepared.known_good.into_iter().map(String::from).collect();
    }
    Ok(flags)
}
