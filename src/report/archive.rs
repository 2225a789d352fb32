//! The page that sums up `archive stats`: totals, two scatter plots, and a calendar for a single URI.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{Datelike, Month, NaiveDate};
use polars::prelude::df;

use super::figure::{Axis, Chart, Figure, Mark, Plot, Scale, Series};
use super::page::{ReportPage, Section};
use super::table::ReportTable;

const STATUS_CLASSES: [&str; 4] = ["2xx", "3xx", "4xx and 5xx", "unknown"];

type StatusOnDay = (Option<u16>, NaiveDate);

/// What the page shows.
pub struct ArchivedUris {
    /// URIs and their mementos, by category.
    pub categories: BTreeMap<String, [u64; 2]>,
    /// Pairs of URI and target, those whose target has more mementos, and the mementos added, by span.
    pub spans: BTreeMap<String, [u64; 3]>,
    /// Numbers of mementos, each with a stability.
    pub stability: Vec<(f64, f64)>,
    /// Numbers of mementos, each with a reliability.
    pub reliability: Vec<(f64, f64)>,
    /// If there is only one URI: that, and the status and day of each of its mementos.
    pub calendar: Option<(String, BTreeSet<StatusOnDay>)>,
}

/// The page, with its tables and figures.
pub fn page(overview: &ArchivedUris) -> Result<ReportPage> {
    let categories = df!(
        "category" => overview.categories.keys().cloned().collect::<Vec<_>>(),
        "uris" => column(&overview.categories, 0),
        "mementos" => column(&overview.categories, 1),
    )?;
    let spans = df!(
        "target_span" => overview.spans.keys().cloned().collect::<Vec<_>>(),
        "pairs" => column(&overview.spans, 0),
        "target_is_larger" => column(&overview.spans, 1),
        "target_adds" => column(&overview.spans, 2),
    )?;
    let mut history = Section::new("Mementos", "Each URI is a row of uris/*.parquet.");
    if let Some((uri, days)) = overview.calendar.as_ref().filter(|(_, days)| !days.is_empty()) {
        history = history.figure(calendar(uri, days));
    }
    history = history
        .table(ReportTable::new("categories", "URIs by TimeMap category", categories))
        .figure(scatter(
            &overview.stability,
            "stability",
            "Stability",
            "1 − changes / mementos. URIs with no known status are left out.",
        ))
        .figure(scatter(
            &overview.reliability,
            "reliability",
            "Reliability",
            "The share of mementos that end in 200. URIs for which only bounds are known are left out.",
        ));
    let spans = ReportTable::new("target_spans", "Where the target's span of time lies beside the URI's own", spans)
        .note("target_adds counts the targets' mementos from before a URI's first or after its last.");
    let targets = Section::new("Redirect targets", "Each URI and target is a row of targets/*.parquet.").table(spans);
    Ok(ReportPage { title: "Archived URIs".into(), sections: vec![history, targets], ..ReportPage::default() })
}

fn calendar(uri: &str, days: &BTreeSet<StatusOnDay>) -> Figure {
    let class = |status: Option<u16>| status.map_or(3, |status| usize::from(status / 100).clamp(2, 4) - 2);
    let years = || days.iter().map(|(_, day)| day.year());
    let first = years().min().unwrap_or_default() - 1;
    let last = years().max().unwrap_or_default() + 1;
    let label_every = (last - first) / 16 + 1;
    let years = (first..=last)
        .filter(|year| (year - first) % label_every == 0 || *year == last)
        .map(|year| (f64::from(year), if year == first || year == last { String::new() } else { year.to_string() }));
    let month_name = |month: u8| Month::try_from(month + 1).map_or("", |month| &month.name()[..3]);
    let months = (0..=12).map(|month| (f64::from(month), month_name(month).to_owned()));
    let series = STATUS_CLASSES.iter().enumerate().filter_map(|(kind, label)| {
        // Each kind has a lane of its own within a year, so that none hides another.
        let place = |day: NaiveDate| {
            (f64::from(day.month0()) + f64::from(day.day0()) / 31.0, f64::from(day.year()) + 0.15 * kind as f64 - 0.15)
        };
        let points: Vec<_> = days.iter().filter(|day| class(day.0) == kind).map(|day| place(day.1)).collect();
        (!points.is_empty()).then(|| Series::new(label, kind, Mark::Dots, points))
    });
    let plot = Plot {
        x: Axis::new("Day of the year", Scale::Ticks(months.collect())),
        y: Axis::new("Year", Scale::Ticks(years.collect())),
        series: series.collect(),
    };
    Figure::new(
        "calendar",
        &format!("Calendar of {uri}"),
        "A dot is a day with a memento of that status.",
        Chart::Plot(plot),
    )
}

fn scatter(points: &[(f64, f64)], name: &str, measure: &str, note: &str) -> Figure {
    let quarters = (0..=4).map(|quarter| f64::from(quarter) / 4.0).map(|value| (value, value.to_string()));
    let plot = Plot {
        x: Axis::new("Mementos", Scale::Log),
        y: Axis::new(measure, Scale::Ticks(quarters.collect())),
        series: vec![Series::new("URIs", 0, Mark::Dots, points.to_vec())],
    };
    Figure::new(name, &format!("{measure} against the number of mementos"), note, Chart::Plot(plot))
}

fn column<const N: usize>(totals: &BTreeMap<String, [u64; N]>, index: usize) -> Vec<i64> {
    totals.values().map(|sums| sums[index] as i64).collect()
}
