//! The tables that go beyond the paper.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use strum::{IntoEnumIterator, VariantArray};

use super::layout::Show::{OfTotal, Part, Plain, With};
use super::layout::{self, Pivot, STEP_NAMES, STEP_STATES, label, listing, step_columns};
use crate::analysis::{Measure, Rate, ResultRow, Results, SeedScope, State, frame};
use crate::failure::Failure;
use crate::report::{Heading, ReportTable, TableCell, text};
use crate::verdict::Verdict;

pub fn states(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let states: Vec<_> = State::VARIANTS.iter().map(|state| (state.name(), label(state.name()))).collect();
    Some(pivot.table("states", "state", "What became of each IRI", &states)?.footer(pivot.totals()))
}

pub fn funnel(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let states = results.counts("states", "state");
    let table = pivot.table("funnel", "step", "From seed to CDIRI", &STEP_NAMES.map(|step| (step, label(step))))?;
    Some(table.footer(pivot.row("Skipped", |scope| layout::rate(states.rate("skipped", scope)))).footer(pivot.totals()))
}

/// The range from one measure's rate to another's.
fn range(results: &Results, ends: [Measure; 2], scope: &SeedScope) -> TableCell {
    match ends.map(|measure| results.row_rate(measure, scope).map(Rate::percent)) {
        [Some(Some(low)), Some(Some(high))] => TableCell::Number(text::range(low, high)),
        [Some(None), _] => TableCell::dash(),
        _ => TableCell::Unknown,
    }
}

pub fn bounds(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let row = |(step, state)| {
        pivot.row(label(step), |scope| range(results, [Measure::Reached(state), Measure::AtMost(state)], scope))
    };
    let rows = STEP_NAMES.into_iter().zip(STEP_STATES).map(row).collect();
    let mut table = layout::table(results, "funnel", "Bounds on each rate", pivot.headings("step"), rows)?;
    table.name = "bounds".into();
    Some(table.note("These are not confidence intervals.").footer(pivot.totals()))
}

pub fn verdicts(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let verdicts: Vec<(&str, &str)> = Verdict::iter().map(|verdict| (verdict.into(), verdict.into())).collect();
    Some(pivot.table("verdicts", "verdict", "Verdicts", &verdicts)?.footer(pivot.totals()))
}

pub fn rot(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let row = |name, measure| pivot.row(name, |scope| layout::rate(results.row_rate(measure, scope)));
    let bounds =
        pivot.row("Bounds on rot", |scope| range(results, [Measure::RottenAtLeast, Measure::RottenAtMost], scope));
    let mut rows = vec![row("Working", Measure::Working), row("Rotten", Measure::Rotten), bounds];
    if results.was_sampled() {
        rows.push(pivot.row("Estimate before sampling", |scope| layout::rate(results.rot_before_sampling(scope))));
    }
    Some(layout::table(results, "rot", "Link rot", pivot.headings(""), rows)?.footer(pivot.totals()))
}

pub fn suspects(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let rows = results.rows("suspects");
    let totals = results.counts("linked_data", "step");
    let name = |row: &ResultRow| ["verdict", "verdict_reason"].map(|column| row.text(column));
    let line = |names: [String; 2]| {
        let alike: Vec<_> = rows.iter().filter(|row| name(row) == names).collect();
        let mut cells = pivot.row(&names[0], |scope| {
            let count = alike.iter().filter(|row| scope.holds(row)).filter_map(|row| row.integer("count")).sum();
            TableCell::rate(Rate { count, total: totals.total(scope) })
        });
        cells.insert(1, TableCell::text(&names[1]));
        cells
    };
    let mut headings = pivot.headings("verdict");
    headings.insert(1, "Reason".into());
    let lines = BTreeSet::from_iter(rows.iter().map(name)).into_iter().map(line).collect();
    layout::table(results, "suspects", "Soft 404s, parked domains and walls", headings, lines)
}

pub fn hidden_hosts(results: &Results) -> Option<ReportTable> {
    let columns = [
        ("Host", Plain("host")),
        ("seed_set", Plain("seed_set")),
        ("IRIs", Plain("iri_count")),
        ("Seed IRIs", Plain("total")),
        ("Hidden", OfTotal("robots_hidden")),
    ];
    listing(results, "hidden_hosts", "The largest hosts that robots.txt hid", columns)
}

pub fn overlap(results: &Results) -> Option<ReportTable> {
    let size =
        |set: String| (["seeds", "hosts"].map(|column| results.sum("seeds", column, &SeedScope::set(&set))), set);
    let sizes: BTreeMap<_, _> = results.sets().into_iter().map(size).map(|(sizes, set)| (set, sizes)).collect();
    let row = |row: &ResultRow| {
        let sets = ["set_a", "set_b"].map(|column| row.text(column));
        let shared = |(column, of): (&str, usize)| {
            let count = row.integer(column).unwrap_or(0);
            let both: i64 = sets.iter().filter_map(|set| sizes.get(set)?[of]).sum();
            TableCell::rate(Rate { count, total: both - count })
        };
        sets.iter().map(TableCell::text).chain([("iris", 0), ("hosts", 1)].map(shared)).collect()
    };
    let headings = ["Seed set", "Other seed set", "Shared seeds", "Shared hosts"].map(Into::into);
    let table = layout::table(
        results,
        "overlap",
        "Overlap of seed sets",
        headings.into(),
        results
            .rows("overlap")
            .iter()
            .filter(|row| sizes.len() <= 4 || row.integer("hosts") > Some(0))
            .map(row)
            .collect(),
    )?;
    let left_out = if sizes.len() > 4 { " Pairs that share no host are left out." } else { "" };
    Some(table.note(&format!("Percentages are of the two sets' union.{left_out}")))
}

pub fn by_host(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let row = |name, column| pivot.row(name, |scope| layout::rate(results.rate("by_host", column, scope)));
    let rows = STEP_NAMES.into_iter().chain(["skipped"]).map(|step| row(label(step), step)).collect();
    Some(
        layout::table(results, "by_host", "Rates by host", pivot.headings("step"), rows)?.footer(row("Hosts", "total")),
    )
}

pub fn population(results: &Results) -> Option<ReportTable> {
    let estimate = |row: &ResultRow| match ["percent", "low", "high"].map(|column| row.float(column)) {
        [Some(percent), Some(low), Some(high)] => TableCell::estimate(percent, (low, high)),
        [None, Some(low), Some(high)] => TableCell::Number(text::interval(low, high)),
        _ => TableCell::Unknown,
    };
    let at_most = |row: &ResultRow| {
        row.float("percent_max").map_or(TableCell::Unknown, |max| TableCell::Number(text::percent(max)))
    };
    let columns = [
        ("seed_set", Plain("seed_set")),
        ("IRIs before sampling", Plain("total")),
        ("step", With(|row| TableCell::text(label(&row.text("step"))))),
        ("Estimate and 95% interval", With(estimate)),
        ("Upper bound", With(at_most)),
    ];
    listing(results, "population", "Estimates for all IRIs", columns)
}

pub fn by_rank(results: &Results) -> Option<ReportTable> {
    let ranks = |row: &ResultRow| {
        TableCell::text(["first_rank", "last_rank"].map(|rank| text::count(row.integer(rank).unwrap_or(0))).join("–"))
    };
    let keys = [("seed_set", Plain("seed_set")), ("Ranks", With(ranks)), ("Seed IRIs", Plain("total"))];
    listing(results, "by_rank", "Health by host rank", keys.into_iter().chain(step_columns()))
}

pub fn by_domain(results: &Results, column: &'static str, level: &str) -> Option<ReportTable> {
    let keys = [("Domain", Plain(column)), ("Hosts", Plain("hosts")), ("Seed IRIs", Plain("total"))];
    listing(
        results,
        &format!("by_{column}"),
        &format!("Health by {level} domain"),
        keys.into_iter().chain(step_columns()),
    )
}

pub fn rounds(results: &Results) -> Option<ReportTable> {
    results.rows("rounds").iter().find(|row| row.integer("depth") > Some(0))?;
    let keys = [("seed_set", Plain("seed_set")), ("Round", Plain("depth")), ("IRIs", Plain("total"))];
    listing(results, "rounds", "Results by round", keys.into_iter().chain(step_columns()))
}

pub fn failures(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let names = results.counts("failures", "failure").keys_by_count();
    let mut table = pivot.distribution("failures", "failure", "Failures by exact name", &names)?;
    table.headings.insert(1, "Outcome".into());
    for row in table.rows.iter_mut().chain(&mut table.footer) {
        let outcome = row[0].plain().parse().map(|failure: Failure| failure.outcome().to_string());
        row.insert(1, TableCell::text(outcome.unwrap_or_default()));
    }
    Some(table)
}

/// A listing of counts out of one total, which is shown below them.
fn with_total(results: &Results, query: &str, title: &str, columns: &[(&str, layout::Show)]) -> Option<ReportTable> {
    let total = results.rows(query).first()?.integer("total")?;
    let cell = |(index, column): (usize, &(&str, layout::Show))| match column.1 {
        OfTotal(_) => TableCell::rate(Rate { count: total, total }),
        _ if index == 0 => TableCell::text("All"),
        _ => TableCell::Number(String::new()),
    };
    Some(
        listing(results, query, title, columns.iter().copied())?.footer(columns.iter().enumerate().map(cell).collect()),
    )
}

pub fn phases(results: &Results) -> Option<ReportTable> {
    with_total(
        results,
        "phases",
        "Failures by phase",
        &[("Phase", Plain("phase")), ("Failure", Plain("failure")), ("Times met", OfTotal("count"))],
    )
}

pub fn formats(results: &Results) -> Option<ReportTable> {
    let columns = [
        ("Declared", Plain("declared")),
        ("Detected", Plain("detected")),
        ("IRIs", OfTotal("count")),
        ("Of those, clean", Part("clean")),
    ];
    with_total(results, "formats", "Declared against detected format", &columns)
}

pub fn parse_results(results: &Results) -> Option<ReportTable> {
    with_total(
        results,
        "parse_results",
        "Results of parsing",
        &[("Result", Plain("result")), ("IRIs", OfTotal("count"))],
    )
}

pub fn media_types(results: &Results) -> Option<ReportTable> {
    let columns =
        [("Media type", Plain("media_type")), ("Status 200", OfTotal("count")), ("Of those, with RDF", Part("parsed"))];
    with_total(results, "media_types", "Media types", &columns)
}

const PART: [(&str, layout::Show); 2] = [("seed_set", Plain("seed_set")), ("seed_partition", Plain("seed_partition"))];

pub fn archived(results: &Results) -> Option<ReportTable> {
    let columns = [
        ("Dead IRIs", Plain("total")),
        ("Held", OfTotal("held")),
        ("parsed", OfTotal("with_rdf")),
        ("cdiri", OfTotal("with_cdiri")),
    ];
    listing(results, "archived", "Dead IRIs in the archive", PART.into_iter().chain(columns))
}

pub fn latency(results: &Results) -> Option<ReportTable> {
    let columns = [
        ("Answers", "total"),
        ("Median", "median_ms"),
        ("90th percentile", "p90_ms"),
        ("99th percentile", "p99_ms"),
        ("Slowest", "max_ms"),
    ];
    listing(
        results,
        "latency",
        "Latency in milliseconds",
        PART.into_iter().chain(columns.map(|(heading, column)| (heading, Plain(column)))),
    )
}

pub fn exchanges(results: &Results) -> Option<ReportTable> {
    let columns = [
        ("Purpose", Plain("purpose")),
        ("Exchanges", Plain("total")),
        ("Failed", OfTotal("failed")),
        ("Told to slow down", OfTotal("slowed")),
    ];
    listing(results, "exchanges", "HTTP exchanges", columns)
}

pub fn crawler_health(results: &Results) -> Option<ReportTable> {
    let columns = [
        ("Event", "event"),
        ("Cause", "cause"),
        ("Times", "count"),
        ("In all (ms)", "duration_ms"),
        ("Longest lag (ms)", "max_lag_ms"),
    ];
    listing(
        results,
        "crawler_health",
        "The crawler's own health",
        columns.map(|(heading, column)| (heading, Plain(column))),
    )
}

pub fn settings(settings: &BTreeMap<String, String>) -> Result<ReportTable> {
    let rows: Vec<_> = settings.iter().map(|(name, value)| vec![name.as_str().into(), value.as_str().into()]).collect();
    let mut table = ReportTable::new("settings", "Settings and versions", frame(&["setting", "value"], &rows)?);
    table.headings = ["Setting", "Value"].map(Heading::from).into();
    Ok(table.note("From the study's manifest."))
}
