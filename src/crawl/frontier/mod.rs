//! The rounds of `--depth`: which of the IRIs that documents link to are fetched next.
//!
//! A round depends only on the rows of earlier rounds, so a crawl that is killed plans the same
//! round again. Nothing but the study's tables is kept between rounds.

mod candidates;
mod queues;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;

use crate::failure::{Failure, Phase};
use crate::io::progress::Monitor;
use crate::iri::{self, Iri};
use crate::study::Study;
use crate::study::commit::{Commit, new_name, shard_prefix};
use crate::study::rows::{Request, Seed};
use crate::study::table::Writer;
use crate::web::dereference::Ending;
use candidates::Candidates;
pub use queues::Limits;

/// The `seed_partition` of IRIs that were reached by following links.
const FOUND: &str = "found";

/// The links between a study's documents, and where to work on them.
pub struct Frontier<'a> {
    pub study: &'a Study,
    /// For nameless temporary files.
    pub folder: &'a Path,
    pub memory: u64,
    pub monitor: &'a Monitor,
}

impl Frontier<'_> {
    /// Writes the seeds of `round` (from 1) to the file `path`, and returns how many IRIs it has.
    ///
    /// A host's rows lie together, the most linked first. Hosts come as their domains' turns do.
    pub fn plan(&self, round: i32, limits: Limits, path: &Path) -> Result<u64> {
        let candidates = Candidates::find(self, round, round - 1)?;
        let (mut seeds, mut count) = (Writer::<Seed>::create(path)?, 0);
        queues::serve(self, candidates, limits, |iri, sets| {
            count += 1;
            sets.split(candidates::SEPARATOR).try_for_each(|set| {
                let host = iri::host(iri).into();
                seeds.push(&Seed {
                    seed_set: set.into(),
                    seed_partition: FOUND.into(),
                    host,
                    iri: iri.into(),
                    weight: Some(1),
                })
            })
        })?;
        seeds.finish().map(|()| count)
    }

    /// Logs what no round up to `last_round` took as `not_scheduled`, and returns how many IRIs that is.
    /// A second call finds them logged, so one that was killed can be repeated.
    pub fn log_leftovers(&self, last_round: i32) -> Result<u64> {
        let new_commit = || Commit::new(self.study.path(), &new_name(&shard_prefix(0)));
        let threads = Candidates::find(self, last_round, last_round)?.par_visit(
            self,
            || (new_commit(), 0),
            |(commit, count), candidate| {
                let problem = Failure::NotScheduled.at(Phase::Schedule, "left in its queue after the last round");
                let ending = Ending::unasked(Iri::parse(candidate.iri)?, problem);
                for set in candidate.sets.split(candidates::SEPARATOR) {
                    let (seed_set, seed_partition) = (set.into(), FOUND.into());
                    commit.requests.push(&Request {
                        seed_set,
                        seed_partition,
                        depth: last_round,
                        weight: Some(1),
                        redirects: None,
                        final_url: None,
                        ..ending.request()
                    })?;
                }
                ending.exceptions().try_for_each(|exception| commit.exceptions.push(&exception))?;
                *count += 1;
                if *count % crate::study::commit::REQUESTS_PER_COMMIT == 0 {
                    std::mem::replace(commit, new_commit()).finish()?;
                }
                Ok(())
            },
        )?;
        let finish = |(commit, count): (Commit, u64)| match count % crate::study::commit::REQUESTS_PER_COMMIT {
            0 => Ok(count),
            _ => commit.finish().map(|()| count),
        };
        threads.into_iter().map(finish).sum()
    }
}
