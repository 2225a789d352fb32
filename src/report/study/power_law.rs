//! The power law of each seed set's host sizes.

use anyhow::Result;
use rayon::prelude::*;

use super::layout;
use crate::analysis::power_law::{self, Fit, REPLICATES, Support};
use crate::analysis::{ResultValue, Results, frame, rounded};
use crate::report::{Axis, Chart, Figure, Mark, Plot, ReportTable, Scale, Series, TableCell, text};

/// A seed set, and its fit if its hosts differ in size.
pub type SetFit = (String, Option<Fit>);

pub fn fit(results: &Results) -> Vec<SetFit> {
    results.sets().into_par_iter().map(|set| (set.clone(), power_law::fit(&results.host_sizes(&set)))).collect()
}

/// What the tests say about a power law, to follow "a power law is".
pub fn assessment(fit: Option<&Fit>) -> &'static str {
    match fit.map(Fit::support) {
        Some(Support::Plausible) => "plausible",
        Some(Support::LogNormalBetter) => "plausible, but a log-normal fits better",
        Some(Support::RuledOut) => "ruled out",
        Some(Support::Untestable) | None => "not testable on these sizes",
    }
}

pub fn table(fits: &[SetFit]) -> Result<Option<ReportTable>> {
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for (set, fit) in fits {
        let mut values = vec![set.as_str().into()];
        let mut cells = vec![TableCell::text(set)];
        if let Some(fit) = fit {
            let whole = |number: u64| ResultValue::Integer(number as i64);
            let real = |number| ResultValue::Float(rounded(number));
            values.extend([whole(fit.law.xmin), real(fit.law.alpha), whole(fit.tail)]);
            values.extend([fit.ks, fit.p_value, fit.ratio, fit.ratio_p_value].map(real));
            cells.extend(values[1..].iter().map(|value| match value {
                ResultValue::Float(number) => TableCell::Number(format!("{number:.3}").replace('-', "−")),
                whole => whole.into(),
            }));
        }
        values.resize(8, ResultValue::Null);
        cells.resize(8, TableCell::dash());
        cells.push(TableCell::text(assessment(fit.as_ref())));
        data.push(values);
        rows.push(cells);
    }
    let data =
        frame(&["seed_set", "xmin", "alpha", "tail", "ks", "p_value", "lognormal_ratio", "lognormal_p_value"], &data)?;
    let headings =
        ["Seed set", "From size", "Exponent α", "Hosts", "KS distance", "p", "Ratio", "Its p", "A power law is"]
            .map(Into::into);
    let note = format!(
        "The discrete maximum-likelihood fit of Clauset, Shalizi and Newman (2009), from the size that minimises the \
         Kolmogorov–Smirnov (KS) distance. p is the share of {} synthetic data sets that fit no better; 0.1 or less rules the law out. \
         The ratio is the normalised log-likelihood ratio against a log-normal, and favours the power law above zero. \
         A law is called plausible only if it covers 50 hosts of ten or more sizes, three of them ten times the smallest.",
        text::count(REPLICATES as i64)
    );
    Ok((!fits.is_empty()).then(|| {
        ReportTable::laid_out("power_law", "Power law of host sizes", data, headings.into(), rows).note(&note)
    }))
}

pub fn figure(results: &Results, fits: &[SetFit]) -> Option<Figure> {
    let mut series = Vec::<(bool, Series)>::new();
    for (set, fit) in fits {
        let Some(fit) = fit else { continue };
        let sizes = results.host_sizes(set);
        let seen = sizes.iter().rev().scan(0, |hosts, &(size, count)| {
            *hosts += count;
            Some((size as f64, *hosts as f64))
        });
        let largest = sizes.last()?.0;
        let steps = std::iter::successors(Some(fit.law.xmin), |&size| {
            (size < largest).then(|| (size + 1 + size / 4).min(largest))
        });
        let fitted =
            steps.map(|size| (size as f64, fit.tail as f64 * fit.law.at_least(size))).filter(|point| point.1 >= 1.0);
        let colour = series.iter().filter(|(is_law, _)| !is_law).count();
        series.push((false, Series::new(set, colour, Mark::Dots, seen.collect())));
        if fit.support() != Support::Untestable {
            series.push((
                true,
                Series::new(&format!("α = {:.2}", fit.law.alpha), colour, Mark::Dashed, fitted.collect()),
            ));
        }
    }
    series.first()?;
    let plot = Plot {
        x: Axis::new("IRIs on a host", Scale::Log),
        y: Axis::new("Hosts at least this large", Scale::Log),
        series: series.into_iter().map(|(_, series)| series).collect(),
    };
    let note = "Dots are the hosts; a dashed line is the fitted law from the size at which it starts, where one can be tested.";
    layout::figure(results, "host_sizes", "power_law", "Host sizes and the fitted power law", note, Chart::Plot(plot))
}
