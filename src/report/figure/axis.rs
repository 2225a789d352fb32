//! The range and the ticks of an axis.

use itertools::Itertools;

/// How values are placed along an axis.
#[derive(Clone, Debug)]
pub enum Scale {
    /// From zero to a round number above the data.
    Linear,
    /// As `Linear`, for percentages.
    Percent,
    /// With a tick at each power of ten. Values that are not positive are left out.
    Log,
    /// Linear over the data and these labelled positions.
    Ticks(Vec<(f64, String)>),
}

/// An axis of a plot.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    scale: Scale,
}

/// An axis that has been fitted to its data.
pub(super) struct FittedAxis {
    log: bool,
    low: f64,
    high: f64,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis whose `label` names the quantity and its unit.
    pub fn new(label: &str, scale: Scale) -> Self {
        Self { label: label.into(), scale }
    }

    pub(super) fn fit(&self, values: impl Iterator<Item = f64>) -> FittedAxis {
        let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        match &self.scale {
            Scale::Log => values.retain(|&value| value > 0.0),
            Scale::Ticks(ticks) => values.extend(ticks.iter().map(|tick| tick.0)),
            Scale::Linear | Scale::Percent => {}
        }
        let (least, most) = values.into_iter().minmax().into_option().unwrap_or((1.0, 1.0));
        match &self.scale {
            Scale::Linear => linear(most, ""),
            Scale::Percent => linear(most.min(100.0), "%"),
            Scale::Log => logarithmic(least, most),
            Scale::Ticks(ticks) => {
                let margin = if most > least { (most - least) * 0.04 } else { 0.5 };
                FittedAxis { log: false, low: least - margin, high: most + margin, ticks: ticks.clone() }
            }
        }
    }
}

impl FittedAxis {
    /// Where a value lies, from 0 at the start of the axis to 1 at its end.
    pub fn place(&self, value: f64) -> f64 {
        let value = if self.log { value.log10() } else { value };
        (value - self.low) / (self.high - self.low)
    }
}

fn linear(most: f64, unit: &str) -> FittedAxis {
    let most = if most > 0.0 { most } else { 1.0 };
    let magnitude = 10f64.powf((most / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0].map(|factor| factor * magnitude).into_iter().find(|step| most / step <= 6.0);
    let step = step.unwrap_or(10.0 * magnitude);
    let steps = (most / step - 1e-9).ceil();
    let ticks = (0..=steps as u32).map(|tick| f64::from(tick) * step).map(|at| (at, short(at) + unit));
    FittedAxis { log: false, low: 0.0, high: steps * step, ticks: ticks.collect() }
}

fn logarithmic(least: f64, most: f64) -> FittedAxis {
    let low = (least.log10() + 1e-9).floor();
    let high = most.log10().max(low + 1.0);
    let every = ((high - low) / 9.0).ceil() as usize;
    let margin = (high - low) * 0.025;
    let ticks = (low as i32..=(high + margin).floor() as i32).step_by(every).map(|power| 10f64.powi(power));
    FittedAxis { log: true, low: low - margin, high: high + margin, ticks: ticks.map(|at| (at, short(at))).collect() }
}

/// A round number in few characters: 0.001, 250, 10k, 1.5M.
fn short(number: f64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, unit) = units.into_iter().find(|(size, _)| number >= *size).unwrap_or((1.0, ""));
    let digits = format!("{:.10}", number / size);
    format!("{}{unit}", digits.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> String {
        Axis::new("", scale).fit(values.iter().copied()).ticks.into_iter().map(|tick| tick.1).join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_data() {
        assert_eq!(labels(Scale::Percent, &[3.0, 100.0]), "0% 20% 40% 60% 80% 100%");
        assert_eq!(labels(Scale::Linear, &[0.27]), "0 0.05 0.1 0.15 0.2 0.25 0.3");
        assert_eq!(labels(Scale::Log, &[0.0, 0.5, 2500.0]), "0.1 1 10 100 1k");
    }

    #[test]
    fn one_value_or_none_still_gives_an_axis() {
        assert_eq!(labels(Scale::Log, &[1.0]), "1 10");
        assert_eq!(labels(Scale::Linear, &[]), "0 0.2 0.4 0.6 0.8 1");
    }
}
