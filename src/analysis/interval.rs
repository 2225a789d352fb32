//! 95% intervals that take hosts as the units.
//!
//! A host's IRIs fail together, and a few hosts hold most IRIs, so an estimate is a sum of a few large terms and
//! many small ones. A normal approximation misses whenever a large host happens not to change. Here the terms that
//! raise the estimate and those that lower it each get Fay and Feuer's gamma interval (1997), which allows for one
//! more term of the largest possible size. Zou and Donner's MOVER (2008) then combines the two.

use statrs::distribution::{ContinuousCDF, Gamma};

use super::record::{Rate, ResultValue, rounded};
use crate::verdict::Verdict;

/// The probability that a 95% interval leaves out at each of its ends.
pub const TAIL: f64 = 0.025;

/// The ends of a 95% interval.
pub type Interval = (f64, f64);

/// Terms of one sign, by their absolute values.
#[derive(Clone, Copy, Default)]
struct SameSignTerms {
    sum: f64,
    squares: f64,
    largest_possible: f64,
}

impl SameSignTerms {
    fn add(&mut self, term: f64, possible: f64, hosts: f64) {
        self.sum += hosts * term;
        self.squares += hosts * term * term;
        self.largest_possible = self.largest_possible.max(possible);
    }

    fn margin_below(self) -> f64 {
        self.sum - gamma_quantile(self.sum, self.squares, TAIL)
    }

    fn margin_above(self) -> f64 {
        let extra = self.largest_possible;
        gamma_quantile(self.sum + extra, self.squares + extra * extra, 1.0 - TAIL) - self.sum
    }
}

/// A quantile of the gamma distribution with this mean and variance.
fn gamma_quantile(mean: f64, variance: f64, probability: f64) -> f64 {
    if variance <= 0.0 {
        return mean;
    }
    let scale = variance / mean;
    Gamma::new(mean / scale, 1.0).map_or(mean, |gamma| scale * gamma.inverse_cdf(probability))
}

/// What each host adds to an estimate, or takes from it.
#[derive(Clone, Copy, Default)]
pub struct HostTerms {
    up: SameSignTerms,
    down: SameSignTerms,
}

impl HostTerms {
    /// Adds `hosts` equal hosts. The term of each could have been anywhere from `-most_down` to `most_up`.
    pub fn add(&mut self, term: f64, most_down: f64, most_up: f64, hosts: i64) {
        self.up.add(term.max(0.0), most_up, hosts as f64);
        self.down.add((-term).max(0.0), most_down, hosts as f64);
    }

    /// The interval around `estimate`, cut to the values that are possible.
    pub fn around(&self, estimate: f64, least: f64, most: f64) -> Interval {
        let below = self.up.margin_below().hypot(self.down.margin_above());
        let above = self.up.margin_above().hypot(self.down.margin_below());
        ((estimate - below).max(least), (estimate + above).min(most))
    }
}

/// Some IRIs by whether they work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RotCounts {
    /// All of them.
    pub total: i64,
    /// Those that are `alive` or `moved`.
    pub working: i64,
    /// Those that are `soft_404`, `parked`, `gone` or `broken`.
    pub rotten: i64,
}

impl RotCounts {
    /// Counts one IRI.
    pub fn add(&mut self, verdict: Verdict) {
        self.total += 1;
        self.working += i64::from(verdict.is_working());
        self.rotten += i64::from(verdict.is_rotten());
    }

    /// The rotten IRIs out of all.
    pub fn rate(self) -> Rate {
        Rate { count: self.rotten, total: self.total }
    }
}

/// A rate of rot with its interval.
#[derive(Clone, Copy, Debug)]
pub struct RotEstimate {
    /// The IRIs of all hosts.
    pub counts: RotCounts,
    /// The number of hosts.
    pub hosts: i64,
    /// The rotten IRIs, in percent of all.
    pub percent: f64,
    /// Its 95% interval.
    pub interval: Interval,
}

impl RotEstimate {
    /// The names of [`Self::values`].
    pub const COLUMNS: [&str; 6] = ["total", "working", "rotten", "percent", "low", "high"];

    /// Its numbers as CSV files have them.
    pub fn values(&self) -> impl Iterator<Item = ResultValue<'static>> + use<> {
        let counts = [self.counts.total, self.counts.working, self.counts.rotten].map(ResultValue::from);
        let percents = [self.percent, self.interval.0, self.interval.1].map(rounded).map(ResultValue::from);
        counts.into_iter().chain(percents)
    }

    /// Takes each kind of host's own counts, and the number of such hosts. None with no IRIs.
    pub fn new(hosts: &[(RotCounts, i64)]) -> Option<Self> {
        let sum = |count: fn(&RotCounts) -> i64| hosts.iter().map(|(host, alike)| count(host) * alike).sum::<i64>();
        let counts = RotCounts {
            total: sum(|host| host.total),
            working: sum(|host| host.working),
            rotten: sum(|host| host.rotten),
        };
        let percent = counts.rate().percent()?;
        let mut terms = HostTerms::default();
        for &(host, alike) in hosts {
            let [rotten, fraction] = [host.rotten, host.total].map(|iris| iris as f64 / counts.total as f64);
            terms.add(100.0 * rotten - percent * fraction, percent * fraction, (100.0 - percent) * fraction, alike);
        }
        Some(Self { counts, hosts: sum(|_| 1), percent, interval: terms.around(percent, 0.0, 100.0) })
    }
}

/// One rate less another, in percentage points.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    /// The difference itself.
    pub points: f64,
    /// Its 95% interval.
    pub interval: Interval,
}

/// The second rate less the first, from each kind of host's two rates. A host may have IRIs on one side only.
pub fn of_difference(hosts: &[([Rate; 2], i64)]) -> Option<Difference> {
    let [first, second] = [0, 1].map(|side| pooled(hosts.iter().map(|(rates, alike)| (rates[side], *alike))));
    let points = second.percent()? - first.percent()?;
    // Terms are taken from the mean rate. It cancels for a host with the same share of both sides.
    let mean = (first.percent()? + second.percent()?) / 2.0;
    let mut terms = HostTerms::default();
    for &([before, after], alike) in hosts {
        let [count_before, fraction_before] = [before.count, before.total].map(|iris| iris as f64 / first.total as f64);
        let [count_after, fraction_after] = [after.count, after.total].map(|iris| iris as f64 / second.total as f64);
        terms.add(
            100.0 * (count_after - count_before) - mean * (fraction_after - fraction_before),
            mean * fraction_after + (100.0 - mean) * fraction_before,
            (100.0 - mean) * fraction_after + mean * fraction_before,
            alike,
        );
    }
    Some(Difference { points, interval: terms.around(points, -100.0, 100.0) })
}

fn pooled(hosts: impl Iterator<Item = (Rate, i64)>) -> Rate {
    hosts.fold(Rate::default(), |sum, (host, alike)| Rate {
        count: sum.count + host.count * alike,
        total: sum.total + host.total * alike,
    })
}
