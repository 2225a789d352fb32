use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::crawl::{self, Options, Settings};
use crate::io::units::counted;

/// Fetch a study's seeds, or go on where that stopped
#[derive(clap::Args)]
pub struct Args {
    /// A study that `ldhealth seeds` made
    pub study: PathBuf,
    #[command(flatten)]
    pub flags: Flags,
}

/// The flags of a crawl.
#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub options: Options,
}

impl Flags {
    /// Refuses flags that exclude each other, and files that cannot be read, before any work.
    pub fn check(&self) -> Result<()> {
        if self.options.depth > 0 && self.options.shard.count() > 1 {
            super::misuse("--shard excludes --depth");
        }
        crate::web::client::Client::new(&self.settings).map(drop)
    }

    /// Crawls a study, and says what was done.
    pub fn crawl(&self, study: &Path) -> Result<()> {
        let done = match crawl::run(study, &self.settings, &self.options)? {
            0 => "nothing is left to crawl".into(),
            rows => counted(rows, "request") + " logged",
        };
        let total = indicatif::HumanCount(crate::study::Study::open(study)?.count("requests")?);
        Ok(writeln!(std::io::stdout(), "{}: {done}; it has {total} in all", study.display())?)
    }
}

pub fn run(args: Args) -> Result<()> {
    args.flags.check()?;
    args.flags.crawl(&args.study)
}
