//! Seeded simulations of how often each 95% interval covers the truth. `--nocapture` shows every coverage.

use itertools::Itertools;
use ldhealth::analysis::Rate;
use ldhealth::analysis::interval::{self, Interval, RotCounts, RotEstimate};
use ldhealth::analysis::power_law::{self, Support};
use ldhealth::analysis::series::survival::{self, LastAtRisk};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const REPLICATES: usize = 500;

/// Host sizes: a Linked Data crawl whose head is cut at the cap, one dominant host, a few hosts, and equal ones.
fn webs() -> [(&'static str, Vec<i64>); 5] {
    [
        (
            "capped",
            (1..=600).map(|rank: i32| (12_000.0 / f64::from(rank).powf(1.5)).clamp(1.0, 2000.0) as i64).collect(),
        ),
        ("zipf", (1..=300).map(|rank| 1 + 300 / rank).collect()),
        ("dominant", [1000].into_iter().chain([3; 100]).collect()),
        ("few", vec![40, 9, 5, 3, 1, 1]),
        ("equal", vec![1; 300]),
    ]
}

/// The chance that a host of fewer than 100 IRIs dies, and that a larger one does.
const RISKS: [[f64; 2]; 6] = [[0.02, 0.02], [0.1, 0.1], [0.5, 0.5], [0.01, 0.1], [0.03, 0.3], [0.9, 0.6]];

/// Runs `trial` on every web and pair of risks. It gets each host's size and risk, and gives an interval and the truth.
fn assert_coverage(name: &str, trial: impl Fn(&[(i64, f64)], &mut ChaCha8Rng) -> (Interval, f64)) {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for ((web, sizes), risks) in webs().iter().cartesian_product(RISKS) {
        let hosts = sizes.iter().map(|&size| (size, risks[usize::from(size >= 100)])).collect_vec();
        let covers = |_: &usize| {
            let ((low, high), truth) = trial(&hosts, &mut random);
            (low..=high).contains(&truth)
        };
        let coverage = (0..REPLICATES).filter(covers).count() as f64 / REPLICATES as f64;
        println!("{name} {web} {risks:?} {coverage}");
        assert!(coverage >= 0.94, "{name} covers {coverage} on {web} with risks {risks:?}");
    }
}

/// The mean of a function of each IRI's risk.
fn expected(hosts: &[(i64, f64)], of_risk: impl Fn(f64) -> f64) -> f64 {
    let iris: i64 = hosts.iter().map(|host| host.0).sum();
    hosts.iter().map(|&(size, risk)| size as f64 * of_risk(risk)).sum::<f64>() / iris as f64
}

fn whole(size: i64, counts: bool) -> Rate {
    Rate { count: size * i64::from(counts), total: size }
}

#[test]
fn a_rate_of_rot_is_covered() {
    assert_coverage("rot", |hosts, random| {
        let counts = |&(total, risk): &(i64, f64)| {
            (RotCounts { total, working: 0, rotten: whole(total, random.random_bool(risk)).count }, 1)
        };
        (
            RotEstimate::new(&hosts.iter().map(counts).collect_vec()).unwrap().interval,
            100.0 * expected(hosts, |risk| risk),
        )
    });
}

#[test]
fn a_difference_between_dates_is_covered() {
    for revival in [0.0, 0.1] {
        // Four hosts in five start alive.
        assert_coverage("dates", |hosts, random| {
            let rates = |&(size, risk): &(i64, f64)| {
                let before = random.random_bool(0.8);
                let after = random.random_bool(if before { 1.0 - risk } else { revival });
                ([whole(size, before), whole(size, after)], 1)
            };
            let difference = interval::of_difference(&hosts.iter().map(rates).collect_vec()).unwrap();
            (difference.interval, 100.0 * expected(hosts, |risk| 0.2 * revival - 0.8 * risk))
        });
    }
}

#[test]
fn a_difference_between_sets_with_no_shared_host_is_covered() {
    assert_coverage("sets", |hosts, random| {
        let mut rates = Vec::new();
        for &(size, risk) in hosts {
            rates.push(([whole(size, random.random_bool(0.1)), Rate::default()], 1));
            rates.push(([Rate::default(), whole(size, random.random_bool(risk))], 1));
        }
        (interval::of_difference(&rates).unwrap().interval, 100.0 * expected(hosts, |risk| risk - 0.1))
    });
}

#[test]
fn survival_is_covered() {
    // In each of three later studies, a host has a third of its risk, and is lost to sight one time in ten.
    assert_coverage("survival", |hosts, random| {
        let exit = |risk: f64| {
            let ends = |study| match (random.random_bool(risk / 3.0), random.random_bool(0.1)) {
                (false, false) => None,
                (died, _) => Some(LastAtRisk { study, died }),
            };
            (1..=3).find_map(ends).unwrap_or(LastAtRisk { study: 3, died: false })
        };
        let exits = hosts.iter().map(|host| host.1).map(exit).zip(hosts).map(|(exit, host)| (exit, host.0)).counts();
        let exits = exits.into_iter().map(|(exit, hosts)| (vec![exit], hosts as i64)).collect_vec();
        (survival::curve(&exits, 4)[3].interval, expected(hosts, |risk| (1.0 - risk / 3.0).powi(3)))
    });
}

#[test]
fn with_many_equal_hosts_an_interval_is_no_wider_than_the_binomial_one() {
    let host = |rotten| RotCounts { total: 1, working: 1 - rotten, rotten };
    let (low, high) = RotEstimate::new(&[(host(1), 3000), (host(0), 7000)]).unwrap().interval;
    assert!((low - 29.10).abs() < 0.02 && (high - 30.91).abs() < 0.02, "{low} to {high}");
}

#[test]
fn a_power_law_is_not_called_plausible_on_a_short_tail() {
    let support = |bins: &[(u64, u64)]| power_law::fit(bins).unwrap().support();
    assert_eq!(support(&[(1, 10_333), (2, 3)]), Support::Untestable);
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for _ in 0..5 {
        let size = |_| 1 + std::iter::repeat_with(|| random.random_bool(0.7)).take_while(|&more| more).count() as u64;
        let bins =
            (0..2000).map(size).counts().into_iter().map(|(size, hosts)| (size, hosts as u64)).sorted().collect_vec();
        assert!(matches!(support(&bins), Support::Untestable | Support::RuledOut), "{bins:?}");
    }
}
