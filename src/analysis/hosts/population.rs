//! Estimates for all of a seed set's IRIs before sampling, as `queries/population.sql` defines them.

use std::collections::BTreeMap;

use super::row::HostRow;

/// The 97.5th percentile of the standard normal distribution, to the digits that the SQL has.
const Z: f64 = 1.96;

/// The successes, and the failures, that are added to each host's variance.
const ADDED: f64 = 3.0;

/// One host's IRIs. The arrays have a weight for each of the four steps.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct HostSample {
    iris: i64,
    sampled: i64,
    weight: i64,
    unweighted: i64,
    reached: [i64; 4],
    at_most: [i64; 4],
}

/// The hosts of one seed set.
#[derive(Clone, Default)]
pub struct Population {
    /// The hosts of which every IRI has a known result, added up as if they were one.
    whole: HostSample,
    /// How many other hosts have each sample. They are in order, so that sums of fractions are reproducible.
    sampled: BTreeMap<HostSample, i64>,
}

/// The IRIs that would reach a step, in percent.
pub struct PopulationEstimate {
    /// None if the weights are unknown, and matter.
    pub percent: Option<f64>,
    pub low: f64,
    pub high: f64,
    pub percent_max: f64,
}

impl Population {
    pub fn add(&mut self, host: &HostRow) {
        let undecided = host.undecided_weight;
        let sample = HostSample {
            iris: host.iri_count,
            sampled: host.sampled_count,
            weight: host.weight,
            unweighted: host.unweighted,
            reached: [host.answered_weight, host.ok_weight, host.parsed_weight, host.cdiri_weight],
            at_most: [
                host.answered_weight + undecided,
                host.ok_weight + undecided,
                host.parsed_max_weight,
                host.cdiri_max_weight,
            ],
        };
        if sample.iris == sample.sampled && sample.iris == sample.weight && sample.unweighted == 0 {
            self.add_whole(sample);
        } else {
            *self.sampled.entry(sample).or_default() += 1;
        }
    }

    fn add_whole(&mut self, sample: HostSample) {
        self.whole.iris += sample.iris;
        self.whole.sampled += sample.sampled;
        self.whole.weight += sample.weight;
        for step in 0..4 {
            self.whole.reached[step] += sample.reached[step];
            self.whole.at_most[step] += sample.at_most[step];
        }
    }

    pub fn add_all(&mut self, other: Self) {
        self.add_whole(other.whole);
        other.sampled.into_iter().for_each(|(sample, hosts)| *self.sampled.entry(sample).or_default() += hosts);
    }

    fn samples(&self) -> impl Iterator<Item = (&HostSample, &i64)> {
        self.sampled.iter().chain((self.whole.iris > 0).then_some((&self.whole, &1)))
    }

    /// The IRIs before sampling.
    pub fn iris(&self) -> i64 {
        self.samples().map(|(sample, hosts)| sample.iris * hosts).sum()
    }

    /// The estimate for the step at this position.
    pub fn estimate(&self, step: usize) -> PopulationEstimate {
        let [mut fewest, mut most, mut upper_bound, mut variance] = [0.0; 4];
        let mut is_known = true;
        let mut correction = 0f64;
        for (sample, hosts) in self.samples() {
            // Unweighted IRIs may belong to any seed of their host, so they widen each count into a range.
            let plus_unweighted = |weight: i64, applies: bool| (weight + i64::from(applies) * sample.unweighted) as f64;
            let size = plus_unweighted(sample.weight, true);
            let low = plus_unweighted(sample.reached[step], sample.reached[step] == sample.weight);
            let high = plus_unweighted(sample.reached[step], sample.reached[step] > 0);
            let iris = (sample.iris * hosts) as f64;
            is_known &= low == high;
            fewest += iris * (low / size);
            most += iris * (high / size);
            upper_bound += iris * (plus_unweighted(sample.at_most[step], sample.at_most[step] > 0) / size);
            let padded = |count: f64| (count + ADDED) / (size + 2.0 * ADDED);
            variance += iris * (sample.iris - sample.sampled) as f64 * padded(high) * padded(size - low) / size;
            if sample.iris > sample.sampled {
                correction = correction.max(sample.iris as f64 / sample.sampled as f64);
            }
        }
        // The estimate moves in steps of the IRIs that one sampled IRI stands for, so it can be a step further off.
        let margin = Z * variance.sqrt() + correction;
        let percent = |iris: f64| (iris / self.iris() as f64 * 100.0).clamp(0.0, 100.0);
        PopulationEstimate {
            percent: is_known.then(|| percent(most)),
            low: percent(fewest - margin),
            high: percent(most + margin),
            percent_max: percent(upper_bound),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::RngExt;
    use rand::distr::weighted::WeightedIndex;
    use statrs::function::factorial::ln_binomial;

    use super::*;
    use crate::analysis::coverage::{assert_coverage, sizes_from_files};

    fn host(iri_count: i64, sampled_count: i64, ok_weight: i64) -> HostRow<'static> {
        HostRow { iri_count, sampled_count, weight: sampled_count, ok_weight, ..HostRow::default() }
    }

    /// The number of good IRIs in a sample. rand_distr's own distribution underflows for a large host with few of them.
    fn hypergeometric(size: u64, good: u64, sample: u64) -> WeightedIndex<f64> {
        let ways = |drawn| ln_binomial(good, drawn) + ln_binomial(size - good, sample - drawn);
        WeightedIndex::new((0..=sample).map(|drawn| (ways(drawn) - ln_binomial(size, sample)).exp())).unwrap()
    }

    #[test]
    fn the_interval_covers_the_truth() {
        // A host that is just above the cap has the coarsest errors.
        let made_up: [&[i64]; 5] =
            [&[50_000], &[9000, 3000, 2500, 80], &[2100, 2200, 2300, 2400, 2500, 6000], &[2001], &[110, 22]];
        let webs = made_up.iter().map(|sizes| (format!("{sizes:?}"), sizes.to_vec())).chain(sizes_from_files());
        let rates = [0.0017, 0.003, 0.02, 0.06, 0.2, 0.3, 0.95];
        for ((web, sizes), cap, rate) in itertools::iproduct!(webs, [20, 100, 2000], rates) {
            let good = |size: i64| (size as f64 * rate) as i64;
            let truth = sizes.iter().map(|&size| good(size)).sum::<i64>() as f64 / sizes.iter().sum::<i64>() as f64;
            let mut tail = Population::default();
            sizes.iter().filter(|&&size| size <= cap).for_each(|&size| tail.add(&host(size, size, good(size))));
            let law = |size: i64| hypergeometric(size as u64, good(size) as u64, cap as u64);
            let head = sizes.iter().filter(|&&size| size > cap).map(|&size| (size, law(size))).collect_vec();
            if head.is_empty() {
                continue;
            }
            assert_coverage(&format!("population on {web} with cap {cap} and rate {rate}"), &mut |random| {
                let mut population = tail.clone();
                head.iter().for_each(|(size, law)| population.add(&host(*size, cap, random.sample(law) as i64)));
                let estimate = population.estimate(1);
                ((estimate.low, estimate.high), 100.0 * truth)
            });
        }
    }
}
