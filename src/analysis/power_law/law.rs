//! The discrete power law as a distribution: its probabilities, its estimate, and samples from it.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::Binomial;

use super::zeta::scaled_zeta;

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
    pub(super) fn new(xmin: u64, alpha: f64) -> Self {
        Self { xmin, alpha, norm: scaled_zeta(alpha, xmin as f64) }
    }

    /// The maximum-likelihood law for sizes whose `ln(x / xmin)` averages `mean_log > 0`.
    pub(super) fn estimate(xmin: u64, mean_log: f64) -> Self {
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
    pub(super) fn distance(&self, tail: &[Bin], hosts: u64, limit: f64) -> Option<f64> {
        let mut left = hosts;
        let mut distance = 0.0f64;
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
    pub(super) fn sample(&self, mut hosts: u64, random: &mut ChaCha8Rng) -> Vec<Bin> {
        let mut bins = Vec::new();
        let mut size = self.xmin;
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
        let rest = Self::new(size, self.alpha);
        let mut sparse = BTreeMap::new();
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

pub(super) fn binomial(trials: u64, chance: f64, random: &mut ChaCha8Rng) -> u64 {
    random.sample(Binomial::new(trials, chance.min(1.0)).expect("a chance is between 0 and 1"))
}
