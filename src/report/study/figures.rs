//! The figures that go beyond the paper.

use chrono::NaiveDate;
use strum::{IntoEnumIterator, VariantArray};

use super::layout::{self, STEP_NAMES, STEP_STATES, label};
use crate::analysis::{Measure, Rate, ResultRow, Results, SeedScope, State};
use crate::report::figure::COLOURS;
use crate::report::{Axis, Bar, Bars, Chart, Figure, Mark, Plot, Scale, Series, StackedBars};
use crate::verdict::Verdict;

/// What the upper bound of a bar in a funnel stands for.
pub const PALE_END: &str = "The pale end of a bar adds the IRIs that were skipped, that failed at robots.txt, or that \
    lack their JSON-LD context.";

/// For each [`State`]: blues that darken with success, then colours that differ in lightness too.
const STATE_COLOURS: [[u8; 3]; 6] = [
    [0x0b, 0x45, 0x7a],
    [0x2b, 0x83, 0xc4],
    [0xa9, 0xd3, 0xee],
    [0xf3, 0xcd, 0x73],
    [0xc4, 0x52, 0x00],
    [0xc4, 0xc8, 0xcc],
];

/// Bars that are divided by state, from each row's rate of every [`State`]. Without `bodies`, a 200 is the best state.
pub fn state_chart(axis: &str, rows: Vec<(String, Vec<Rate>)>, bodies: bool) -> Chart {
    let best = if bodies { 0 } else { State::Ok as usize };
    let name = |state: State| label(if state == State::Ok && !bodies { "ok" } else { state.name() });
    let percents = |rates: &[Rate]| {
        let percents: Vec<f64> = rates.iter().map(|rate| rate.percent()).collect::<Option<_>>()?;
        Some([&[percents[..=best].iter().sum()], &percents[best + 1..]].concat())
    };
    Chart::StackedBars(StackedBars {
        axis: axis.into(),
        parts: State::VARIANTS
            .iter()
            .zip(STATE_COLOURS)
            .skip(best)
            .map(|(&state, colour)| (name(state).into(), colour))
            .collect(),
        rows: rows.into_iter().filter_map(|(label, rates)| Some((label, percents(&rates)?))).collect(),
    })
}

fn sets(results: &Results) -> Vec<SeedScope> {
    results.sets().iter().map(|set| SeedScope::set(set)).collect()
}

/// The series of a bar chart: each seed set, or all together where there are more sets than colours.
fn bar_series(results: &Results) -> (Vec<SeedScope>, Vec<String>) {
    match sets(results) {
        sets if sets.len() > COLOURS => (vec![SeedScope::ALL], vec![format!("All {} seed sets", sets.len())]),
        sets => (sets.clone(), sets.iter().map(SeedScope::label).collect()),
    }
}

/// Bars that are divided by verdict. `rate` gives a verdict's rate in the row at a position of `labels`.
pub fn verdict_chart(labels: Vec<String>, rate: impl Fn(usize, Verdict) -> Option<Rate>) -> Chart {
    let colour = |verdict| match verdict {
        Verdict::Alive => [0x0b, 0x45, 0x7a],
        Verdict::Moved => [0x7d, 0xb9, 0xe3],
        Verdict::Soft404 => [0xf8, 0xe0, 0x9c],
        Verdict::Parked => [0xee, 0xa8, 0x3c],
        Verdict::Gone => [0xc4, 0x52, 0x00],
        Verdict::Broken => [0x6e, 0x24, 0x00],
        Verdict::Blocked => [0x76, 0x7e, 0x86],
        Verdict::Unknown => [0xd3, 0xd6, 0xd9],
    };
    let row = |(row, label)| {
        Some((label, Verdict::iter().map(|verdict| rate(row, verdict)?.percent()).collect::<Option<_>>()?))
    };
    Chart::StackedBars(StackedBars {
        axis: "Share of seed IRIs".into(),
        parts: Verdict::iter().map(|verdict| (verdict.to_string(), colour(verdict))).collect(),
        rows: labels.into_iter().enumerate().filter_map(row).collect(),
    })
}

pub fn verdicts(results: &Results) -> Option<Figure> {
    let scopes = if results.sets().len() > COLOURS { sets(results) } else { results.parts() };
    let labels = scopes.iter().map(SeedScope::label).collect();
    let chart = verdict_chart(labels, |row, verdict| results.distinct_rate(Measure::Verdict(verdict), &scopes[row]));
    let note = "Blues are working, yellows and browns are rotten, and greys are neither.";
    layout::figure(results, "verdicts", "verdicts", "Whether each link still works", note, chart)
}

pub fn states(results: &Results) -> Option<Figure> {
    let counts = results.counts("states", "state");
    let rate = |state: &State, scope: &SeedScope| {
        counts.rate(state.name(), scope).unwrap_or(Rate { count: 0, total: counts.total(scope) })
    };
    let row = |scope: &SeedScope| (scope.label(), State::VARIANTS.iter().map(|state| rate(state, scope)).collect());
    let chart = state_chart("Share of seed IRIs", results.parts().iter().map(row).collect(), !results.unknown.bodies);
    let note =
        "Each IRI counts once, in the best state that it reached. Skipped IRIs were stopped by a rule of the crawler.";
    layout::figure(results, "states", "states", "What became of each IRI", note, chart)
}

pub fn funnel(results: &Results) -> Option<Figure> {
    let (scopes, series) = bar_series(results);
    let bar = |state, scope: &SeedScope| {
        let [reached, at_most] =
            [Measure::Reached(state), Measure::AtMost(state)].map(|measure| results.distinct_rate(measure, scope));
        Some(Bar::bounded(reached?.percent()?, at_most?.percent()?))
    };
    let row = |(step, state)| (label(step).into(), scopes.iter().map(|scope| bar(state, scope)).collect());
    let chart = Bars {
        axis: "Share of seed IRIs".into(),
        series,
        rows: STEP_NAMES.into_iter().zip(STEP_STATES).map(row).collect(),
    };
    let note = format!("The IRIs that reached each step. {PALE_END}");
    layout::figure(results, "funnel", "funnel", "From seed to CDIRI", &note, Chart::Bars(chart))
}

pub fn head_share(results: &Results) -> Option<Figure> {
    let heads = results.parts().into_iter().filter(|part| part.partition.as_deref() == Some("head"));
    let sets: Vec<_> = heads.filter_map(|part| part.set).collect();
    sets.first()?;
    let bar = |set: &str, column| results.in_head(set, column)?.percent().map(Bar::from);
    let measures = [("Hosts", "hosts"), ("IRIs", "iris"), ("Seeds", "seeds")];
    let chart = Bars {
        axis: "Share in the head".into(),
        series: measures.map(|measure| measure.0.into()).into(),
        rows: sets.iter().map(|set| (set.clone(), measures.map(|measure| bar(set, measure.1)).into())).collect(),
    };
    let note =
        "How much of a seed set its head is: of the hosts, of the IRIs before sampling, and of the seeds after it.";
    layout::figure(results, "seeds", "head_share", "The weight of the head", note, Chart::Bars(chart))
}

pub fn failures(results: &Results) -> Option<Figure> {
    let counts = results.counts("failures", "failure");
    let (sets, series) = bar_series(results);
    let bars = |name: &str| sets.iter().map(|set| counts.rate(name, set)?.percent().map(Bar::from)).collect();
    let chart = Bars {
        axis: "Share of seed IRIs".into(),
        series,
        rows: counts.keys_by_count().into_iter().take(8).map(|name| (name.clone(), bars(&name))).collect(),
    };
    let note = "The failures that ended the most seed IRIs, skips included.";
    layout::figure(results, "failures", "failures", "The most frequent failures", note, Chart::Bars(chart))
}

pub fn by_rank(results: &Results, step: &str) -> Option<Figure> {
    let bands = results.rows("by_rank");
    bands.iter().find(|band| band.integer("first_rank") > Some(10) && band.rate(step).is_some())?;
    let point = |band: &ResultRow| {
        Some(((band.float("first_rank")? * band.float("last_rank")?).sqrt(), band.rate(step)?.percent()?))
    };
    let series = |(index, set): (usize, &SeedScope)| {
        Series::new(
            &set.label(),
            index,
            Mark::Marked,
            bands.iter().filter(|band| set.holds(band)).filter_map(point).collect(),
        )
    };
    let plot = Plot {
        x: Axis::new("Host rank", Scale::Log),
        y: Axis::new(&format!("{}, of seed IRIs", label(step)), Scale::Percent),
        series: sets(results).iter().enumerate().map(series).collect(),
    };
    let note = "Each dot is a band of hosts: the 10 largest, the next 90, and so on.";
    layout::figure(
        results,
        "by_rank",
        &format!("{step}_by_rank"),
        &format!("{}, by host rank", label(step)),
        note,
        Chart::Plot(plot),
    )
}

pub fn timeline(results: &Results) -> Option<Figure> {
    let hour = |row: &ResultRow| {
        let midnight = row.text("utc_date").parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?.and_utc();
        Some(((midnight.timestamp() / 3600 + row.integer("utc_hour")?) as f64, row.float("percent")?))
    };
    let hours: Vec<_> = results.rows("timeline").iter().filter_map(hour).collect();
    let [(start, _), _, _, ..] = hours[..] else { return None };
    let points = hours.iter().map(|(hour, percent)| (hour - start, *percent)).collect();
    let plot = Plot {
        x: Axis::new("Hours since the crawl began", Scale::Linear),
        y: Axis::new("Share of that hour's IRIs", Scale::Percent),
        series: vec![Series::new("Failed", 5, Mark::Marked, points)],
    };
    let note = "A sudden rise points to the crawler's own network rather than to the web.";
    layout::figure(results, "timeline", "timeline", "Failures over time", note, Chart::Plot(plot))
}
