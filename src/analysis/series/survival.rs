//! The Kaplan–Meier estimate of how long working IRIs stay alive.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::analysis::interval::{HostTerms, Interval, TAIL};

/// The last study in which an IRI is at risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LastAtRisk {
    /// The study's position in the series.
    pub study: u16,
    /// Whether it died there. Otherwise nothing later is known of it.
    pub died: bool,
}

/// How many IRIs of one host have each exit.
pub type HostExits = Vec<(LastAtRisk, i64)>;

/// The curve at one study.
#[derive(Clone, Copy, Debug)]
pub struct SurvivalStep {
    /// The IRIs that were alive before it and still observed.
    pub at_risk: i64,
    /// Those of them that died in it.
    pub died: i64,
    /// The estimated share that is alive, from 0 to 1.
    pub survival: f64,
    /// Its 95% interval with hosts as the units.
    pub interval: Interval,
    /// Its 95% interval if IRIs died independently: Greenwood's, on the log-log scale.
    pub greenwood: Interval,
}

/// The IRIs at risk in a study, and those that died in it.
fn at(exits: &[(LastAtRisk, i64)], study: usize) -> (i64, i64) {
    let remaining = exits.iter().filter(|(exit, _)| usize::from(exit.study) >= study);
    remaining.fold((0, 0), |(at_risk, died), &(exit, iris)| {
        (at_risk + iris, died + iris * i64::from(exit.died && usize::from(exit.study) == study))
    })
}

/// The curve over the first `studies`, from each kind of host's exits and the number of such hosts.
pub fn curve(hosts: &[(HostExits, i64)], studies: usize) -> Vec<SurvivalStep> {
    let mut survival = 1.0;
    let mut variance = 0.0;
    // For each kind of host: its influence on the logarithm of the estimate, and its largest share of those at risk.
    let mut influences = vec![(0.0, 0.0f64); hosts.len()];
    let step = |study| {
        let own: Vec<_> = hosts.iter().map(|(exits, _)| at(exits, study)).collect();
        let at_risk: i64 = own.iter().zip(hosts).map(|(own, host)| own.0 * host.1).sum();
        let died: i64 = own.iter().zip(hosts).map(|(own, host)| own.1 * host.1).sum();
        let hazard = died as f64 / at_risk.max(1) as f64;
        let survivors = (at_risk - died).max(1) as f64;
        survival *= 1.0 - hazard;
        variance += hazard / survivors;
        let mut terms = HostTerms::default();
        for (((own_at_risk, own_died), (influence, fraction)), host) in own.into_iter().zip(&mut influences).zip(hosts)
        {
            *influence -= (own_died as f64 - hazard * own_at_risk as f64) / survivors;
            *fraction = fraction.max(own_at_risk as f64 / at_risk.max(1) as f64);
            terms.add(survival * *influence, survival * *fraction, (1.0 - survival) * *fraction, host.1);
        }
        // The curve starts at 1 by definition.
        let interval = if study == 0 { (1.0, 1.0) } else { terms.around(survival, 0.0, 1.0) };
        SurvivalStep { at_risk, died, survival, interval, greenwood: greenwood(survival, variance) }
    };
    (0..studies).map(step).collect()
}

/// `variance` is that of the logarithm of `survival`.
fn greenwood(survival: f64, variance: f64) -> Interval {
    if survival <= 0.0 || survival >= 1.0 {
        return (survival, survival);
    }
    let power = (Normal::standard().inverse_cdf(1.0 - TAIL) * variance.sqrt() / -survival.ln()).exp();
    (survival.powf(power), survival.powf(1.0 / power))
}
