//! Vuong's test of a power law against a log-normal that is rounded to whole sizes.

use std::f64::consts::{SQRT_2, TAU};

use statrs::distribution::{ContinuousCDF, Normal};

use super::law::{Bin, Law};

/// The normalised log-likelihood ratio of `law` to the best log-normal on `tail`, and its p-value.
pub fn likelihood_ratio(law: &Law, tail: &[Bin]) -> (f64, f64) {
    let edges: Vec<_> = tail.iter().map(|&(size, _)| ((size as f64 - 0.5).ln(), (size as f64 + 0.5).ln())).collect();
    let first = edges[0].0;
    let last = edges[edges.len() - 1].1;
    let log_probabilities = |mu: f64, sigma: f64| {
        let cut = log_above((first - mu) / sigma);
        edges.iter().map(move |(low, high)| log_between((low - mu) / sigma, (high - mu) / sigma) - cut)
    };
    let likelihood = |mu, sigma| log_probabilities(mu, sigma).zip(tail).map(|(log, bin)| log * bin.1 as f64).sum();
    // As sigma grows, a log-normal with mu near (1 - alpha) sigma² tends to the power law.
    let best_mu = |sigma: f64| maximise(first - 2.0 * law.alpha * sigma * sigma, last, |mu| likelihood(mu, sigma));
    let sigma = maximise(-4.0, 3.5, |log| likelihood(best_mu(log.exp()), log.exp())).exp();

    let ratios: Vec<_> = log_probabilities(best_mu(sigma), sigma)
        .zip(tail)
        .map(|(log, &(size, hosts))| (law.log_probability(size) - log, hosts as f64))
        .collect();
    let hosts: f64 = ratios.iter().map(|ratio| ratio.1).sum();
    let total: f64 = ratios.iter().map(|(ratio, weight)| ratio * weight).sum();
    let spread: f64 = ratios.iter().map(|(ratio, weight)| (ratio - total / hosts).powi(2) * weight).sum();
    let ratio = if spread > 0.0 { total / spread.sqrt() } else { 0.0 };
    (ratio, 2.0 * Normal::standard().sf(ratio.abs()))
}

/// The logarithm of the standard normal's mass above `z`.
fn log_above(z: f64) -> f64 {
    if z < 30.0 {
        return (libm::erfc(z / SQRT_2) / 2.0).ln();
    }
    let square = z * z;
    -square / 2.0 - (z * TAU.sqrt()).ln() + (3.0 / (square * square) - 1.0 / square).ln_1p()
}

/// The logarithm of the standard normal's mass between `low` and `high`.
fn log_between(low: f64, high: f64) -> f64 {
    let middle = (low + high) / 2.0;
    if high - low < 1e-5 {
        return ((high - low) / TAU.sqrt()).ln() - middle * middle / 2.0;
    }
    let (near, far) = if middle < 0.0 { (-high, -low) } else { (low, high) };
    let above = log_above(near);
    above + (-(log_above(far) - above).exp_m1()).ln()
}

/// Golden-section search for the peak of a function that has one.
fn maximise(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> f64 {
    const SECTION: f64 = 0.381_966_011_250_105;
    let mut inner = low + SECTION * (high - low);
    let mut peak = function(inner);
    for _ in 0..28 {
        let probe = inner + SECTION * (high - inner);
        let value = function(probe);
        if value > peak {
            (low, inner, peak) = (inner, probe, value);
        } else {
            // The ends swap, so that the longer section is again the one towards `high`.
            (low, high) = (probe, low);
        }
    }
    inner
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::power_law::fit;

    #[test]
    fn finds_a_peak() {
        assert!((maximise(-10.0, 5.0, |x| -(x - 1.25f64).powi(2)) - 1.25).abs() < 1e-4);
    }

    #[test]
    fn prefers_the_log_normal_for_log_normal_sizes() {
        let mass = |size: f64| log_between(((size - 0.5).ln() - 1.0) / 0.5, ((size + 0.5).ln() - 1.0) / 0.5).exp();
        let bins: Vec<Bin> = (1..25).map(|size| (size, (1e7 * mass(size as f64)) as u64)).collect();
        let fit = fit(&bins).unwrap();
        assert!(fit.ratio < 0.0 && fit.ratio_p_value < 0.05, "{fit:?}");
    }
}
