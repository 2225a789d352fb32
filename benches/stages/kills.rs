//! 100 kills over crawls of the simulated web, which must lose, repeat and change nothing.

use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ldhealth::sim::demo::Demo;
use ldhealth::sim::{Audit, SimDate, SimServer, World};
use ldhealth::study::Study;

use crate::harness::Bench;
use crate::iris::hash;

/// Crawls mostly wait, so several run at once.
const AT_ONCE: u64 = 4;
/// Enough that a few dead hosts pass `--max-failures`.
const HOSTS: u32 = 3000;
const CAP: &str = "60";
/// The latest time at which a kill is due. It is longer than the timeout, or a crawl could never end.
const LONGEST_RUN_MS: u64 = 13_000;

struct Trial<'a> {
    bench: &'a Bench,
    world: World,
    server: SimServer,
    kills: AtomicU64,
    runs: AtomicU64,
    studies: AtomicU64,
}

pub fn run(bench: &Bench) -> Result<()> {
    let world = World::new(HOSTS, SimDate::First);
    let Demo { server, lists, .. } = Demo::start(world)?;
    let trial = Trial { bench, world, server, kills: 0.into(), runs: 0.into(), studies: 0.into() };
    let work = || -> Result<()> {
        while trial.needs_kills() {
            let study = bench.path(&format!("study{}", trial.studies.fetch_add(1, Relaxed)));
            bench.run(&[&"seeds", &lists[0].1, &lists[1].1, &"--cap", &CAP, &"-o", &study])?;
            while trial.crawl_once(&study)? {}
            let study = Study::open(&study)?;
            Audit::outcomes(&study, &trial.world)?.ensure_clean()?;
            Audit::bookkeeping(&study)?.ensure_clean()?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    let kills = trial.kills.into_inner();
    let studies = trial.studies.into_inner();
    println!("{:<16}{kills} kills over {studies} crawls lost, repeated and changed nothing", "kills");
    Ok(())
}

impl Trial<'_> {
    fn needs_kills(&self) -> bool {
        self.kills.load(Relaxed) < self.bench.scaled(100)
    }

    /// Runs a crawl until it ends or is killed, and tells whether it was killed. Chance alone would
    /// seldom hit a commit or the compaction, so half of the kills come just after `requests` changes.
    fn crawl_once(&self, study: &Path) -> Result<bool> {
        let run_number = self.runs.fetch_add(1, Relaxed);
        let mut crawl = self.bench.command(&[&"crawl", &study]);
        let mut crawl = crawl.args(self.server.flags()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let kill_at = Instant::now() + Duration::from_millis(hash(run_number, 0) % LONGEST_RUN_MS);
        let changed = || study.join("requests").metadata().and_then(|folder| folder.modified()).ok();
        let mut changed_when_due = None;
        loop {
            if let Some(status) = crawl.try_wait()? {
                ensure!(status.success(), "a crawl of {} ended with {status}", study.display());
                return Ok(false);
            }
            if Instant::now() >= kill_at && self.needs_kills() {
                let now = changed();
                if run_number.is_multiple_of(2) || *changed_when_due.get_or_insert(now) != now {
                    break;
                }
            }
            sleep(Duration::from_millis(1));
        }
        sleep(Duration::from_micros(hash(run_number, 1) % 20_000));
        crawl.kill()?;
        let killed = !crawl.wait()?.success();
        self.kills.fetch_add(killed.into(), Relaxed);
        Ok(killed)
    }
}
