//! Fits a discrete power law as Clauset, Shalizi and Newman do in "Power-law distributions in
//! empirical data" (2009). All work is on a histogram, so its cost does not grow with the hosts.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::Binomial;
use rayon::prelude::*;

use super::log_normal;
use super::zeta::scaled_zeta;

/// Synthetic data sets behind a p-value, which is then within about 0.03 of its limit.
pub const REPLICATES: u64 = 1000;

/// Below this many hosts in the tail, Clauset, Shalizi and Newman do not trust an estimate.
const FEWEST_HOSTS: u64 = 50;

/// A size, and how many hosts have it.
pub type Bin = (u64, u64);

/// `P(x) ∝ x^-alpha` for whole `x ≥ xmin`.
#[derive(Clone, Copy, Debug)]
pub struct Law {
    /// The smallest size that follows the law.
    pub xmin: u64,
    /// The exponent.
    pub alpha: f64,
    norm: f64,
}

impl Law {
    fn new(xmin: u64, alpha: f64) -> Self {
        Self { xmin, alpha, norm: scaled_zeta(alpha, xmin as f64) }
    }

    /// The maximum-likelihood law for sizes whose `ln(x / xmin)` averages `mean_log > 0`.
    fn estimate(xmin: u64, mean_log: f64) -> Self {
        let q = xmin as f64;
        let mut alpha = 1.0 + 1.0 / (mean_log + (q / (q - 0.5)).ln());
        // The score is convex and falls with alpha, so Newton's method converges from either side.
        for _ in 0..100 {
            let h = 1e-4 * (alpha - 1.0);
            let [below, here, above] = [alpha - h, alpha, alpha + h].map(|s| scaled_zeta(s, q).ln());
            let step = ((below - above) / (2.0 * h) - mean_log) * h * h / (below - 2.0 * here + above);
            if !step.is_finite() {
                break;
            }
            alpha = (alpha + step).max((1.0 + alpha) / 2.0);
            if step.abs() < h {
                break;
            }
        }
        Self::new(xmin, alpha)
    }

    pub(super) fn log_probability(&self, size: u64) -> f64 {
        -self.alpha * (size as f64 / self.xmin as f64).ln() - self.norm.ln()
    }

    fn probability(&self, size: u64) -> f64 {
        (size as f64 / self.xmin as f64).powf(-self.alpha) / self.norm
    }

    /// The probability of this size or a larger one.
    pub fn at_least(&self, size: u64) -> f64 {
        self.probability(size) * scaled_zeta(self.alpha, size as f64)
    }

    /// The Kolmogorov–Smirnov distance to `tail`, unless it reaches `limit`.
    fn distance(&self, tail: &[Bin], hosts: u64, limit: f64) -> Option<f64> {
        let (mut left, mut distance) = (hosts, 0.0f64);
        for &(size, count) in tail {
            let exactly = self.probability(size);
            let at_least = exactly * scaled_zeta(self.alpha, size as f64);
            distance = distance.max((left as f64 / hosts as f64 - at_least).abs());
            left -= count;
            distance = distance.max((left as f64 / hosts as f64 - (at_least - exactly)).abs());
            if distance >= limit {
                return None;
            }
        }
        Some(distance)
    }

    /// Draws `hosts` sizes: a whole bin at a time while bins are crowded, then one by one.
    fn sample(&self, mut hosts: u64, random: &mut ChaCha8Rng) -> Vec<Bin> {
        let (mut bins, mut size) = (Vec::new(), self.xmin);
        loop {
            let hazard = 1.0 / scaled_zeta(self.alpha, size as f64);
            if hosts as f64 * hazard < 1.0 {
                break;
            }
            let count = binomial(hosts, hazard, random);
            bins.extend((count > 0).then_some((size, count)));
            hosts -= count;
            size += 1;
        }
        let (rest, mut sparse) = (Self::new(size, self.alpha), BTreeMap::new());
        for _ in 0..hosts {
            *sparse.entry(rest.quantile(1.0 - random.random::<f64>())).or_insert(0) += 1;
        }
        bins.extend(sparse);
        bins
    }

    /// The largest size that at least `fraction` of the hosts reach.
    fn quantile(&self, fraction: f64) -> u64 {
        // The continuous law gives the size to within a step or two, which only matter in small sizes.
        let q = self.xmin as f64;
        let guess = q * (fraction * self.norm * (self.alpha - 1.0) / q).powf(-1.0 / (self.alpha - 1.0)) + 0.5;
        let mut size = (guess.min(1e18) as u64).max(self.xmin);
        if size < 1000 {
            while self.at_least(size + 1) >= fraction {
                size += 1;
            }
            while size > self.xmin && self.at_least(size) < fraction {
                size -= 1;
            }
        }
        size
    }
}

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
    let (mut hosts, mut logs) = (0, 0.0);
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
    let (mut hosts, mut bins) = (weight, Vec::new());
    for &(size, seen) in body {
        let count = binomial(hosts, seen as f64 / weight as f64, random);
        bins.extend((count > 0).then_some((size, count)));
        hosts -= count;
        weight -= seen;
    }
    bins.extend(law.sample(hosts, random));
    bins
}

fn binomial(trials: u64, chance: f64, random: &mut ChaCha8Rng) -> u64 {
    random.sample(Binomial::new(trials, chance.min(1.0)).expect("a chance is between 0 and 1"))
}

#[cfg(test)]
mod tests {
    use super::*;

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
