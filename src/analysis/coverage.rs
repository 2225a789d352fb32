//! Seeded simulations of how often each 95% interval covers the truth. Three environment variables extend them:
//!
//! - `LDHEALTH_HOST_SIZES` names files of further host sizes, separated by `:`. A line is a size, or a host's URL.
//! - `LDHEALTH_TRIALS` is the number of trials of each design.
//! - `LDHEALTH_COVERAGE_LOG` names a file to which each design's coverage is appended.

use std::env;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use itertools::Itertools;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::Binomial;

use super::interval::{self, Interval, RotCounts, RotEstimate};
use super::record::Rate;
use super::series::survival::{self, LastAtRisk};
use crate::io::input;
use crate::iri;

const TRIALS: u32 = 500;
const LEAST_COVERAGE: f64 = 0.94;
/// The default `--cap`.
const CAP: i64 = 2000;

/// The chance that a host of fewer than 100 IRIs dies, and that a larger one does.
const RISKS: [[f64; 2]; 6] = [[0.02, 0.02], [0.1, 0.1], [0.5, 0.5], [0.01, 0.1], [0.03, 0.3], [0.9, 0.6]];

/// A name, and the number of IRIs on each host.
pub type HostSizes = (String, Vec<i64>);

/// The sizes in the files that `LDHEALTH_HOST_SIZES` names.
pub fn sizes_from_files() -> Vec<HostSizes> {
    let Some(paths) = env::var_os("LDHEALTH_HOST_SIZES") else { return Vec::new() };
    env::split_paths(&paths).map(|path| (path.display().to_string(), read_sizes(&path))).collect()
}

fn read_sizes(path: &Path) -> Vec<i64> {
    let mut text = String::new();
    input::open(path).unwrap().text().read_to_string(&mut text).unwrap();
    let urls = text.lines().filter(|line| line.starts_with("http")).unique();
    let counted = urls.counts_by(iri::host).into_values().map(|iris| iris as i64);
    let sizes = text.lines().filter_map(|line| line.trim().parse().ok()).chain(counted).sorted().collect_vec();
    assert!(!sizes.is_empty(), "{} has neither sizes nor URLs", path.display());
    sizes
}

/// Repeats a trial, which gives an interval and the truth.
pub fn assert_coverage(design: &str, trial: &mut dyn FnMut(&mut ChaCha8Rng) -> (Interval, f64)) {
    let trials = env::var("LDHEALTH_TRIALS").map_or(TRIALS, |trials| trials.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let results = (0..trials).map(|_| trial(&mut random));
    let coverage =
        results.filter(|((low, high), truth)| (low..=high).contains(&truth)).count() as f64 / f64::from(trials);
    if let Some(log) = env::var_os("LDHEALTH_COVERAGE_LOG") {
        let mut log = File::options().append(true).create(true).open(log).unwrap();
        log.write_all(format!("{coverage:.4} {design}\n").as_bytes()).unwrap();
    }
    assert!(coverage >= LEAST_COVERAGE, "{design} has a coverage of {coverage}");
}

/// A Linked Data crawl whose head is cut at the cap, Zipf's law, one dominant host, a few hosts, and equal ones.
/// The sizes from files follow, both as they are and cut at the cap.
fn webs() -> Vec<HostSizes> {
    let mut webs = vec![
        (
            "capped".into(),
            (1..=600).map(|rank| ((12_000.0 / f64::from(rank).powf(1.5)) as i64).clamp(1, CAP)).collect(),
        ),
        ("zipf".into(), (1..=300).map(|rank| 1 + 300 / rank).collect()),
        ("dominant".into(), [1000].into_iter().chain([3; 100]).collect()),
        ("few".into(), vec![40, 9, 5, 3, 1, 1]),
        ("equal".into(), vec![1; 300]),
    ];
    for (name, sizes) in sizes_from_files() {
        if sizes.iter().any(|&size| size > CAP) {
            webs.push((format!("{name} capped"), sizes.iter().map(|&size| size.min(CAP)).collect()));
        }
        webs.push((name, sizes));
    }
    webs
}

/// The hosts of one size.
struct EqualHosts {
    size: i64,
    count: u64,
    risk: f64,
}

impl EqualHosts {
    /// Draws an outcome for each host, and counts the hosts of each. The last outcome takes all that are left.
    fn draw<T>(&self, chances: impl IntoIterator<Item = (T, f64)>, last: T, random: &mut ChaCha8Rng) -> Vec<(T, i64)> {
        let mut drawn = Vec::new();
        let mut left = self.count;
        let mut chance_left = 1.0;
        for (outcome, chance) in chances {
            let hosts = random.sample(Binomial::new(left, (chance / chance_left).min(1.0)).unwrap());
            drawn.extend((hosts > 0).then_some((outcome, hosts as i64)));
            left -= hosts;
            chance_left -= chance;
            if left == 0 {
                return drawn;
            }
        }
        drawn.push((last, left as i64));
        drawn
    }

    /// The rate of a host of which all IRIs count, or none.
    fn rate(&self, counts: bool) -> Rate {
        Rate { count: self.size * i64::from(counts), total: self.size }
    }
}

/// Tests an interval on every web and pair of risks. Its truth is the mean of `truth` over the IRIs' risks.
fn assert_on_all_webs(
    name: &str,
    truth: &dyn Fn(f64) -> f64,
    trial: &dyn Fn(&[EqualHosts], &mut ChaCha8Rng) -> Interval,
) {
    for ((web, sizes), risks) in webs().iter().cartesian_product(RISKS) {
        let risk = |size: i64| risks[usize::from(size >= 100)];
        let counted = sizes.iter().sorted().dedup_with_count();
        let hosts =
            counted.map(|(count, &size)| EqualHosts { size, count: count as u64, risk: risk(size) }).collect_vec();
        let weighted: f64 = sizes.iter().map(|&size| size as f64 * truth(risk(size))).sum();
        let truth = weighted / sizes.iter().sum::<i64>() as f64;
        assert_coverage(&format!("{name} on {web} with risks {risks:?}"), &mut |random| (trial(&hosts, random), truth));
    }
}

#[test]
fn a_rate_of_rot_is_covered() {
    assert_on_all_webs("rot", &|risk| 100.0 * risk, &|web, random| {
        let draw = |hosts: &EqualHosts| {
            let counts = |rotten| RotCounts { total: hosts.size, working: hosts.size - rotten, rotten };
            hosts.draw([(counts(hosts.size), hosts.risk)], counts(0), random)
        };
        RotEstimate::new(&web.iter().flat_map(draw).collect_vec()).unwrap().interval
    });
}

#[test]
fn a_difference_between_dates_is_covered() {
    // Four hosts in five start alive.
    for revival in [0.0, 0.1] {
        assert_on_all_webs("dates", &|risk| 100.0 * (0.2 * revival - 0.8 * risk), &|web, random| {
            let draw = |hosts: &EqualHosts| {
                let [alive, dead] = [true, false].map(|is_alive| hosts.rate(is_alive));
                let chances = [
                    ([alive, alive], 0.8 * (1.0 - hosts.risk)),
                    ([alive, dead], 0.8 * hosts.risk),
                    ([dead, alive], 0.2 * revival),
                ];
                hosts.draw(chances, [dead, dead], random)
            };
            interval::of_difference(&web.iter().flat_map(draw).collect_vec()).unwrap().interval
        });
    }
}

#[test]
fn a_difference_between_sets_with_no_shared_host_is_covered() {
    assert_on_all_webs("sets", &|risk| 100.0 * (risk - 0.1), &|web, random| {
        let mut rates = Vec::new();
        for hosts in web {
            let [rotten, working] = [true, false].map(|is_rotten| hosts.rate(is_rotten));
            let absent = Rate::default();
            rates.extend(hosts.draw([([rotten, absent], 0.1)], [working, absent], random));
            rates.extend(hosts.draw([([absent, rotten], hosts.risk)], [absent, working], random));
        }
        interval::of_difference(&rates).unwrap().interval
    });
}

#[test]
fn survival_is_covered() {
    // In each of three later studies, a host has a third of its risk. One in ten of the others is then lost to sight.
    assert_on_all_webs("survival", &|risk| (1.0 - risk / 3.0).powi(3), &|web, random| {
        let mut exits = Vec::new();
        for hosts in web {
            let hazard = hosts.risk / 3.0;
            let chances = (1..=3).flat_map(|study| {
                let at_risk = (0.9 * (1.0 - hazard)).powi(i32::from(study) - 1);
                [(true, hazard), (false, 0.1 * (1.0 - hazard))]
                    .map(|(died, chance)| (LastAtRisk { study, died }, at_risk * chance))
            });
            let drawn = hosts.draw(chances, LastAtRisk { study: 3, died: false }, random);
            exits.extend(drawn.into_iter().map(|(exit, count)| (vec![(exit, hosts.size)], count)));
        }
        survival::curve(&exits, 4)[3].interval
    });
}

#[test]
fn with_many_equal_hosts_an_interval_is_no_wider_than_the_binomial_one() {
    let host = |rotten| RotCounts { total: 1, working: 1 - rotten, rotten };
    let (low, high) = RotEstimate::new(&[(host(1), 3000), (host(0), 7000)]).unwrap().interval;
    assert!((low - 29.10).abs() < 0.02 && (high - 30.91).abs() < 0.02, "{low} to {high}");
}
