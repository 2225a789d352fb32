//! Plans a round from the links so far, and logs the links that no round took.

use std::path::Path;

use anyhow::Result;

use super::candidates::{Candidates, SEPARATOR};
use super::queues::{self, Limits};
use super::workspace::Frontier;
use crate::failure::{Failure, Phase};
use crate::iri::{self, Iri};
use crate::study::commit::{Commit, REQUESTS_PER_COMMIT, new_name, shard_prefix};
use crate::study::rows::{Request, Seed};
use crate::study::table::Writer;
use crate::web::dereference::Ending;

/// The `seed_partition` of IRIs that were reached by following links.
const FOUND: &str = "found";

impl Frontier<'_> {
    /// Writes the seeds of `round` (from 1) to the file `path`, and returns how many IRIs it has.
    ///
    /// A host's rows lie together, the most linked first. Hosts come as their domains' turns do.
    pub fn plan(&self, round: i32, limits: Limits, path: &Path) -> Result<u64> {
        let candidates = Candidates::find(self, round, round - 1)?;
        let mut seeds = Writer::<Seed>::create(path)?;
        let mut count = 0;
        queues::serve(self, candidates, limits, |iri, sets| {
            count += 1;
            sets.split(SEPARATOR).try_for_each(|set| {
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
                for set in candidate.sets.split(SEPARATOR) {
                    commit.requests.push(&Request {
                        seed_set: set.into(),
                        seed_partition: FOUND.into(),
                        depth: last_round,
                        weight: Some(1),
                        redirects: None,
                        final_url: None,
                        ..ending.request()
                    })?;
                }
                ending.exceptions().try_for_each(|exception| commit.exceptions.push(&exception))?;
                *count += 1;
                if *count % REQUESTS_PER_COMMIT == 0 {
                    std::mem::replace(commit, new_commit()).finish()?;
                }
                Ok(())
            },
        )?;
        let finish = |(commit, count): (Commit, u64)| match count % REQUESTS_PER_COMMIT {
            0 => Ok(count),
            _ => commit.finish().map(|()| count),
        };
        threads.into_iter().map(finish).sum()
    }
}
