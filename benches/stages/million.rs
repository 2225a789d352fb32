//! 5 million IRIs on a million simulated hosts, thousands of them slow, checked against the expected outcomes.
//! The servers run in this process, so they share the cores but are not in the figures.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use ldhealth::sim::demo::Demo;
use ldhealth::sim::{Audit, SimDate, World};
use ldhealth::study::Study;

use crate::harness::Bench;

/// How long each living host takes in all. It is within the smallest budget, 15 s.
const DRAG: Duration = Duration::from_secs(10);
const CONCURRENCY: &str = "7900";
/// With the default, the few largest hosts would go on alone for a quarter of an hour.
const DELAY: &str = "--delay=10ms";

pub fn run(bench: &Bench) -> Result<()> {
    let world = World::new(bench.scaled(1_000_000).try_into()?, SimDate::First).with_drag(DRAG);
    let Demo { server, lists, .. } = Demo::start(world)?;
    let study = bench.path("study");
    bench.run(&[&"seeds", &lists[0].1, &lists[1].1, &"-o", &study])?;
    let iris = bench.number(&study, "select count(distinct iri) from seeds")?;
    let hosts = bench.number(&study, "select count(distinct host) from domains")?;

    let [a, b, c, d, e, f] = &server.flags();
    let size = format!("{iris} IRIs on {hosts} hosts");
    let (usage, samples) = bench.measure_while(
        &size,
        &[],
        &[&"crawl", &study, &"--concurrency", &CONCURRENCY, &DELAY, a, b, c, d, e, f],
        |pid| {
            let sample = || {
                std::thread::sleep(Duration::from_secs(1));
                Some((resident_mb(pid)?, server.waiting()))
            };
            std::iter::from_fn(sample).collect_vec()
        },
    )?;
    let tenths = samples.chunks(samples.len().div_ceil(10).max(1));
    let most = |column: fn(&(usize, usize)) -> usize| {
        tenths.clone().filter_map(|tenth| tenth.iter().map(column).max()).join(" ")
    };
    println!("  {:.0} IRIs a second. The most in each tenth of the crawl:", iris as f64 / usage.wall.as_secs_f64());
    println!("  memory in MB: {}", most(|sample| sample.0));
    println!("  slow replies awaited at once: {}", most(|sample| sample.1));

    let study = Study::open(&study)?;
    Audit::outcomes(&study, &world)?.ensure_clean()?;
    Audit::bookkeeping(&study)?.ensure_clean()
}

/// A process's resident memory; none once it has ended.
fn resident_mb(pid: u32) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib: usize = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib * 1024 / 1_000_000)
}
