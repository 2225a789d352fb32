//! Fits a discrete power law as Clauset, Shalizi and Newman do in "Power-law distributions in
//! empirical data" (2009). All work is on a histogram, so its cost does not grow with the hosts.

mod law;
mod log_normal;
mod zeta;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;

use law::binomial;
pub use law::{Bin, Law};

/// Synthetic data sets behind a p-value, which is then within about 0.03 of its limit.
pub const REPLICATES: u64 = 1000;

/// Below this many hosts in the tail, Clauset, Shalizi and Newman do not trust an estimate.
const FEWEST_HOSTS: u64 = 50;

/// A power law that was fitted and tested.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    /// The law whose `xmin` minimises `ks`.
    pub law: Law,
    /// The hosts of size `xmin` or more.
    pub tail: u64,
    /// The Kolmogorov–Smirnov distance between those hosts and the law.
    pub ks: f64,
    /// The share of synthetic data sets that fit no better. At 0.1 or less the law is ruled out.
    pub p_value: f64,
    /// The normalised log-likelihood ratio against a log-normal; above zero favours the power law.
    pub ratio: f64,
    /// The chance of a ratio this far from zero if the two fit equally well.
    pub ratio_p_value: f64,
    /// Whether the tail has enough different sizes, over a wide enough range, to tell a power law from other laws.
    spans_sizes: bool,
}

/// What the tests say about a power law.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The law fits, on a tail that could have shown otherwise.
    Plausible,
    /// The same, but a log-normal fits better.
    LogNormalBetter,
    /// The law does not fit.
    RuledOut,
    /// The tail is too small or too short to tell.
    Untestable,
}

impl Fit {
    /// Nearly any law passes the bootstrap test on a short tail, so passing counts only on one that spans sizes.
    pub fn support(&self) -> Support {
        if self.tail < FEWEST_HOSTS {
            Support::Untestable
        } else if self.p_value <= 0.1 {
            Support::RuledOut
        } else if !self.spans_sizes {
            Support::Untestable
        } else if self.ratio < 0.0 && self.ratio_p_value < 0.1 {
            Support::LogNormalBetter
        } else {
            Support::Plausible
        }
    }
}

/// Fits `bins`, which are in ascending order of size. Fewer than two sizes have no fit.
pub fn fit(bins: &[Bin]) -> Option<Fit> {
    let mut best = None;
    let mut ks = f64::INFINITY;
    for (law, tail, hosts) in candidates(bins) {
        if let Some(distance) = law.distance(tail, hosts, ks) {
            (best, ks) = (Some((law, tail, hosts)), distance);
        }
    }
    let (law, tail, hosts) = best?;
    let body = &bins[..bins.len() - tail.len()];
    let fits_no_better = |&seed: &u64| {
        let synthetic = resample(body, law, hosts, &mut ChaCha8Rng::seed_from_u64(seed));
        synthetic.len() > 1 && candidates(&synthetic).all(|(law, tail, hosts)| law.distance(tail, hosts, ks).is_none())
    };
    let p_value = (0..REPLICATES).into_par_iter().filter(fits_no_better).count() as f64 / REPLICATES as f64;
    let (ratio, ratio_p_value) = log_normal::likelihood_ratio(&law, tail);
    let ten_times_larger: u64 = tail.iter().filter(|bin| bin.0 / 10 >= law.xmin).map(|bin| bin.1).sum();
    let spans_sizes = tail.len() >= 10 && ten_times_larger >= 3;
    Some(Fit { law, tail: hosts, ks, p_value, ratio, ratio_p_value, spans_sizes })
}

/// For each possible `xmin`, smallest first: its best law, its bins and their number of hosts.
fn candidates(bins: &[Bin]) -> impl Iterator<Item = (Law, &[Bin], u64)> {
    let mut sums = vec![(0, 0.0); bins.len()];
    let mut hosts = 0;
    let mut logs = 0.0;
    for at in (1..bins.len()).rev() {
        hosts += bins[at].1;
        logs += hosts as f64 * ((bins[at].0 - bins[at - 1].0) as f64 / bins[at - 1].0 as f64).ln_1p();
        sums[at - 1] = (hosts + bins[at - 1].1, logs);
    }
    sums.pop();
    sums.into_iter()
        .enumerate()
        .map(move |(at, (hosts, logs))| (Law::estimate(bins[at].0, logs / hosts as f64), &bins[at..], hosts))
}

/// As many hosts as were seen: those below `xmin` drawn from the data, the others from the law.
fn resample(body: &[Bin], law: Law, tail: u64, random: &mut ChaCha8Rng) -> Vec<Bin> {
    let mut weight = tail + body.iter().map(|bin| bin.1).sum::<u64>();
    let mut hosts = weight;
    let mut bins = Vec::new();
    for &(size, seen) in body {
        let count = binomial(hosts, seen as f64 / weight as f64, random);
        bins.extend((count > 0).then_some((size, count)));
        hosts -= count;
        weight -= seen;
    }
    bins.extend(law.sample(hosts, random));
    bins
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_power_law_is_not_called_plausible_on_a_short_tail() {
        let support = |bins: &[Bin]| fit(bins).unwrap().support();
        assert_eq!(support(&[(1, 10_333), (2, 3)]), Support::Untestable);
        let mut random = ChaCha8Rng::seed_from_u64(5);
        for _ in 0..5 {
            let size =
                |_| 1 + std::iter::repeat_with(|| random.random_bool(0.7)).take_while(|&more| more).count() as u64;
            let bins = (0..2000)
                .map(size)
                .counts()
                .into_iter()
                .map(|(size, hosts)| (size, hosts as u64))
                .sorted()
                .collect_vec();
            assert!(matches!(support(&bins), Support::Untestable | Support::RuledOut), "{bins:?}");
        }
    }

    #[test]
    fn recovers_a_known_law_above_a_flat_body() {
        let mut bins: Vec<Bin> = (1..8).map(|size| (size, 300)).collect();
        bins.extend(Law::new(8, 2.4).sample(5000, &mut ChaCha8Rng::seed_from_u64(1)));
        let fit = fit(&bins).unwrap();
        assert!((8..=12).contains(&fit.law.xmin), "{fit:?}");
        assert!((fit.law.alpha - 2.4).abs() < 0.06, "{fit:?}");
        assert!(fit.p_value > 0.1 && fit.ratio_p_value > 0.1, "{fit:?}");
    }

    #[test]
    fn the_estimate_is_the_exact_discrete_one() {
        // Under Zipf's law with exponent 2, the mean of ln x is -ζ'(2) / ζ(2).
        assert!((Law::estimate(1, 0.569_960_993_094_532_8).alpha - 2.0).abs() < 1e-6);
    }

    #[test]
    fn samples_follow_the_law_in_bins_and_singly() {
        let law = Law::new(1, 2.0);
        let mut random = ChaCha8Rng::seed_from_u64(2);
        for (draws, hosts) in [(1, 20_000), (20_000, 1)] {
            let bins: Vec<Bin> = (0..draws).flat_map(|_| law.sample(hosts, &mut random)).collect();
            for size in [2, 5, 50] {
                let seen: u64 = bins.iter().filter(|bin| bin.0 >= size).map(|bin| bin.1).sum();
                assert!((seen as f64 / 20_000.0 - law.at_least(size)).abs() < 0.01);
            }
        }
    }

    #[test]
    fn rules_out_sizes_that_end_abruptly() {
        let bins: Vec<Bin> = (1..=20).map(|size| (size, 40_000 / (size * size))).collect();
        assert!(fit(&bins).unwrap().p_value < 0.1);
    }

    #[test]
    fn one_size_has_no_fit_and_two_have_one() {
        assert!(fit(&[]).is_none() && fit(&[(4, 100)]).is_none());
        for bins in [[(1, 1), (2, 1)], [(1, 1_000_000), (2, 1)], [(2000, 500), (2001, 1)], [(1, 1), (3_000_000_000, 1)]]
        {
            let fit = fit(&bins).unwrap();
            assert!(
                [fit.law.alpha, fit.ks, fit.ratio, fit.ratio_p_value].iter().all(|number| number.is_finite()),
                "{fit:?}"
            );
        }
    }
}
