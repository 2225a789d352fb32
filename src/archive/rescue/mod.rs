//! Looks up a study's dead IRIs in an archive. It only ever writes the `mementos` table.

mod dead;
mod log;
mod past;
mod search;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::HumanDuration;

use super::remote::{Archive, RateLimited};
use crate::formats::moment::Moment;
use crate::io::output::Scratch;
use crate::study::Study;
use crate::study::mementos::Memento;
use dead::DeadIris;
use log::MementoWriter;
pub use log::RescueTotals;
use past::MementoReader;

/// One IRI may fail for good. Each time that this many have failed in a row, the archive itself is checked.
const CHECK_AFTER_FAILURES: u32 = 3;
/// The run ends after this many new failures in a row, even if the archive passes its checks.
const STOP_AFTER_FAILURES: u32 = 100;

const ADVICE: &str = "what was found is kept, and the same command continues";

/// What to look for.
#[derive(Debug, Clone, clap::Args)]
#[group(id = "rescuing")]
pub struct Options {
    /// Look near this date [default: when the crawl asked for the IRI]
    #[arg(long, value_name = "DATE")]
    pub at: Option<Moment>,
    /// Captures of one URL to try, until one has a CDIRI
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    pub tries: u16,
    /// Stop after this many more IRIs, which are a uniform sample
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// Discard the rows of earlier runs
    #[arg(long)]
    pub restart: bool,
}

/// Looks up the dead IRIs that the table lacks. What was found is kept even if this ends in an error.
pub fn rescue(path: &Path, archive: &mut Archive, options: &Options) -> Result<RescueTotals> {
    let study = Study::open(path)?;
    let _only_one =
        study.try_lock("rescue")?.with_context(|| format!("{} is being rescued already", path.display()))?;
    if options.restart {
        // Rows are not given up for an archive that does not answer.
        archive.block_on("nothing was changed", async |archive| archive.check().await)?;
        ensure!(
            log::rewrite(&study, false)?,
            "{} is being read or crawled; restart when that has ended",
            path.display()
        );
    }
    let reading = study.read_lock()?;
    let scratch = Scratch::inside(path)?;
    let mut log = MementoWriter::open(&study, archive.address.as_str(), options.at)?;
    let queue = DeadIris::new(&study, scratch.path())?;
    drop(reading);

    let outcome = archive.block_on(ADVICE, async |archive| look_up(queue, archive, options, &mut log).await);
    log.save()?;
    outcome?;
    log::rewrite(&study, true)?;
    let _reading = study.read_lock()?;
    RescueTotals::of(&study)
}

async fn look_up(
    mut queue: DeadIris,
    archive: &mut Archive,
    options: &Options,
    log: &mut MementoWriter<'_>,
) -> Result<()> {
    let limit = options.limit.unwrap_or(u64::MAX);
    let total = queue.rows.min(limit);
    let progress = archive.monitor.items("rescuing", "IRIs", Some(total));
    let least = archive.settings.delay.mul_f64(total as f64);
    if least.as_secs() > 120 {
        archive.monitor.note(format_args!(
            "{total} IRIs take at least {}. --limit takes a sample; for an archive of your own, lower --delay.",
            HumanDuration(least)
        ));
    }
    let reader = MementoReader::new(&archive.settings)?;
    let mut failed = 0;
    // These count the failures since the last success: all of them, and those that are new in this run.
    let mut in_a_row = 0;
    let mut new_in_a_row = 0;
    for _ in 0..limit {
        let Some(dead) = queue.next_dead()? else { break };
        let rows = dead.sets.len() as u64;
        let at = options.at.or(dead.asked_at).unwrap_or_else(Moment::now);
        match search::search(archive, &reader, &dead, at, options.tries.into()).await {
            Ok(found) => {
                in_a_row = 0;
                new_in_a_row = 0;
                log.push(dead.sets.into_iter().map(|set| Memento {
                    seed_set: set.seed_set.into(),
                    seed_partition: set.seed_partition.into(),
                    host: dead.iri.host().to_owned().into(),
                    iri: dead.iri.to_string().into(),
                    depth: set.depth,
                    archive: archive.address.to_string().into(),
                    wanted_at: options.at.map(Into::into),
                    ..found.clone()
                }))?;
            }
            Err(error) => {
                failed += 1;
                in_a_row += 1;
                new_in_a_row += u32::from(!dead.failed_before);
                let stopped = || format!("stopped; {ADVICE}");
                if error.is::<RateLimited>() || new_in_a_row >= STOP_AFTER_FAILURES {
                    return Err(error.context(stopped()));
                }
                if !archive.has_answered() || !archive.can_replay() || in_a_row % CHECK_AFTER_FAILURES == 0 {
                    archive.check().await.with_context(stopped)?;
                }
                archive.monitor.warn(format_args!("{} is left for the next run: {error:#}", dead.iri));
            }
        }
        progress.add(rows);
    }
    reader.report(&archive.monitor);
    ensure!(
        failed == 0,
        "the archive failed on {failed} IRIs, which have no row; the same command asks for them again"
    );
    Ok(())
}
