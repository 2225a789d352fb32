//! Seeds and a crawl on the simulated web, which runs inside this process.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use chrono::TimeDelta;
use rustix::process::{Resource, getrlimit};

use super::audit::Audit;
use super::server::SimServer;
use super::world::{SimDate, World};
use crate::io::progress::Monitor;
use crate::study::Study;
use crate::study::stage_settings::DemoSection;
use crate::{crawl, seeds};

/// Stands before the certificate of the demo's authority, where PEM allows any text.
const AUTHORITY_LABEL: &str = "The authority of the simulated web of `ldhealth demo`.\n";
const SEEDS_MEMORY: u64 = 2_000_000_000;

/// A running simulated web, and its seed lists.
pub struct Demo {
    world: World,
    /// The web's servers.
    pub server: SimServer,
    /// Each seed set's name and list.
    pub lists: Vec<(String, PathBuf)>,
}

impl Demo {
    /// Serves the web until this is dropped.
    pub fn start(world: World) -> Result<Self> {
        let server = SimServer::start(Arc::new(world))?;
        let certificate = std::fs::read_to_string(server.ca_file())?;
        std::fs::write(server.ca_file(), format!("{AUTHORITY_LABEL}{certificate}"))?;
        let lists = world.write_seeds(server.folder())?;
        Ok(Self { world, server, lists })
    }

    /// Makes a study that is marked as simulated and crawls it, or goes on with one. Returns how it
    /// compares with the truth. The name server, roots and allowed addresses are the web's own.
    pub fn crawl(
        &self,
        path: &Path,
        mut settings: crawl::Settings,
        mut options: crawl::Options,
        monitor: &Monitor,
    ) -> Result<Audit> {
        let sample = seeds::Settings { cap: self.world.cap().into(), ..seeds::Settings::default() };
        let mut study = seeds::run(&self.lists, path, &sample, SEEDS_MEMORY, monitor)?.study;
        let web = Some(DemoSection { date: self.world.date() as u8 });
        study.update_manifest(|manifest| {
            let is_other = manifest.is_crawled() && manifest.settings.demo != web;
            ensure!(!is_other, "{} holds a crawl of another date; name a new folder with -o", path.display());
            manifest.simulated = true;
            manifest.settings.demo = web;
            Ok(())
        })?;

        settings.dns = Some(self.server.dns());
        settings.ca_file = Some(self.server.ca_file());
        settings.allow_net = vec![self.server.allow_net()];
        // The servers' ends of the connections count against the same limit of open files.
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        settings.concurrency.get_or_insert((files / 8).clamp(1, 4096) as usize);
        // The second date is the present.
        let years_from_now = self.world.date() as i64 - SimDate::Second as i64;
        options.clock_shift_ms = TimeDelta::days(365 * years_from_now).num_milliseconds();
        crawl::run(path, &settings, &options, monitor)?;
        Audit::outcomes(&study, &self.world)
    }
}

/// Marks a study as simulated if it is about to be crawled for the first time, with the `--ca-file` of a [`Demo`].
pub(crate) fn mark_if_simulated(study: &Path, settings: &crawl::Settings) -> Result<()> {
    let ca_file = settings.ca_file.as_ref().filter(|path| path.is_file());
    let roots = ca_file.and_then(|path| std::fs::read_to_string(path).ok());
    if !roots.is_some_and(|roots| roots.starts_with(AUTHORITY_LABEL)) {
        return Ok(());
    }
    Study::open(study)?.update_manifest(|manifest| {
        manifest.simulated |= !manifest.is_crawled();
        Ok(())
    })
}
