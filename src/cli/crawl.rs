//! `ldhealth crawl`, and the flags that it shares with the other commands that crawl.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::crawl::{self, Options, Settings};
use crate::io::progress::Monitor;
use crate::io::units::counted;
use crate::study::Study;
use crate::web::client::{Client, terms};

/// Fetch a study's seeds, or go on where that stopped
#[derive(clap::Args)]
pub struct Args {
    /// A study that `ldhealth seeds` made
    pub study: PathBuf,
    #[command(flatten)]
    pub flags: Flags,
}

/// The flags of a crawl.
#[derive(Clone, clap::Args)]
pub struct Flags {
    // This comes first, since clap removes each argument from its matches as it fills a field.
    #[command(flatten)]
    given: GivenFlags,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub options: Options,
    /// Append a diagnostic log to this file: each exchange, pause and change of pace
    #[arg(long, value_name = "FILE", help_heading = "Crawling")]
    log: Option<PathBuf>,
}

/// The names of the arguments that were typed, and not filled in with a default.
#[derive(Clone)]
struct GivenFlags(Vec<String>);

impl clap::FromArgMatches for GivenFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let typed = matches.ids().filter(|id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine));
        Ok(Self(typed.map(ToString::to_string).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl clap::Args for GivenFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Flags {
    /// Refuses flags that exclude each other, and files that cannot be read, before any work. Starts the `--log`.
    pub fn check(&self) -> Result<()> {
        if self.options.depth > 0 && self.options.shard.count() > 1 {
            super::misuse("--shard excludes --depth");
        }
        self.start_log()?;
        // A pipe can be read only once, so it is left for the crawl.
        let exclude = self.settings.exclude.clone().filter(|path| path != "-" && (path.is_file() || !path.exists()));
        Client::new(&Settings { exclude, ..self.settings.clone() }, &Monitor::silent()).map(drop)
    }

    /// Sends the crawler's diagnostics to the `--log` file, if there is one.
    pub fn start_log(&self) -> Result<()> {
        let Some(path) = self.log.as_ref().filter(|_| !tracing::dispatcher::has_been_set()) else { return Ok(()) };
        let file = File::options().create(true).append(true).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(Mutex::new(file));
        Ok(tracing::subscriber::set_global_default(subscriber.finish())?)
    }

    /// Takes the flags that were left out from `recorded`, the settings of a crawl in a manifest.
    pub fn inherit(&mut self, recorded: &serde_json::Value) -> Result<()> {
        let is_given = |name: &str| self.given.0.iter().any(|given| given == name);
        let taken = terms::inherit(&mut self.settings, &mut self.options, recorded, is_given)?;
        if !taken.is_empty() {
            Monitor::stderr().note(format_args!("As the study was crawled before: {}", taken.join(" ")));
        }
        Ok(())
    }

    /// Takes the flags that were left out from the study's manifest, if its crawl has begun.
    pub fn resume(&mut self, study: &Path) -> Result<()> {
        let study = Study::exists(study).then(|| Study::open(study)).transpose()?;
        match study.as_ref().and_then(|study| study.manifest.settings.crawl.as_ref()) {
            Some(recorded) => self.inherit(recorded.json()),
            None => Ok(()),
        }
    }

    /// Crawls what is left of a study, and says what was done.
    pub fn crawl(&self, study: &Path) -> Result<()> {
        let mut flags = self.clone();
        flags.resume(study)?;
        crate::sim::demo::mark_if_simulated(study, &flags.settings)?;
        let done = match crawl::run(study, &flags.settings, &flags.options, &Monitor::stderr())? {
            0 => "nothing is left to crawl".into(),
            rows => counted(rows, "request") + " logged",
        };
        let total = indicatif::HumanCount(Study::open(study)?.count("requests")?);
        super::print(format_args!("{}: {done}; it has {total} in all\n", study.display()))
    }
}

pub fn run(mut args: Args) -> Result<()> {
    args.flags.resume(&args.study)?;
    args.flags.check()?;
    args.flags.crawl(&args.study)
}
