//! The two shapes of a study's tables: a column for each partition, or a row for each row of a query.

use crate::analysis::queries::named;
use crate::analysis::{Rate, ResultRow, Results, STEPS, SeedScope, State};
use crate::report::{Chart, Figure, Heading, ReportTable, TableCell};

/// What people call a step, a state or a column.
pub fn label(name: &str) -> &str {
    match name {
        "answered" => "Any status",
        "ok" => "Status 200",
        "body" => "200 with a body",
        "parsed" => "RDF parsed",
        "cdiri" => "CDIRI found",
        "rdf" => "Other RDF",
        "200" => "Other 200",
        "other_status" => "Other status",
        "failed" => "Failed",
        "skipped" => "Skipped",
        "seed_set" => "Seed set",
        "seed_partition" => "Partition",
        "status" => "Status",
        "exception_class" => "Class",
        "step" => "Step",
        "state" => "State",
        "failure" => "Failure",
        "verdict" => "Verdict",
        "working" => "Working",
        "rotten" => "Rotten",
        "redirects" => "Redirects",
        "move" => "Move",
        "cdiri_rule" => "Rule",
        other => other,
    }
}

/// The state that each of [`STEP_NAMES`] stands for.
pub const STEP_STATES: [State; 4] = [STEPS[0].1, STEPS[1].1, STEPS[2].1, STEPS[3].1];

/// The steps of the funnel, in order.
pub const STEP_NAMES: [&str; 4] = [STEPS[0].0, STEPS[1].0, STEPS[2].0, STEPS[3].0];

/// A table of a query's result, with the query's definition and SQL; none if it was not run.
pub fn table(
    results: &Results,
    query: &str,
    title: &str,
    headings: Vec<Heading>,
    rows: Vec<Vec<TableCell>>,
) -> Option<ReportTable> {
    let data = results.frame(query)?.clone();
    let query = named(query).ok()?;
    Some(ReportTable::laid_out(query.name, title, data, headings, rows).note(&query.definition()).sql(query.sql()))
}

/// A figure of a query's result, with the query's SQL; none if it has no rows.
pub fn figure(results: &Results, query: &str, name: &str, title: &str, note: &str, chart: Chart) -> Option<Figure> {
    let sql = named(query).ok()?.sql();
    (results.frame(query)?.height() > 0).then(|| Figure::new(name, title, note, chart).sql(sql))
}

/// A rate that may be unknown.
pub fn rate(rate: Option<Rate>) -> TableCell {
    rate.map_or(TableCell::Unknown, TableCell::rate)
}

/// Columns for each partition of each seed set, and then for their total.
pub struct Pivot<'a> {
    results: &'a Results,
    scopes: Vec<SeedScope>,
}

impl<'a> Pivot<'a> {
    pub fn new(results: &'a Results) -> Self {
        Self { results, scopes: results.parts().into_iter().chain([SeedScope::ALL]).collect() }
    }

    pub fn headings(&self, key: &str) -> Vec<Heading> {
        let heading = |scope: &SeedScope| {
            Heading::within(scope.set.as_deref().unwrap_or(""), scope.partition.as_deref().unwrap_or("Total"))
        };
        [label(key).into()].into_iter().chain(self.scopes.iter().map(heading)).collect()
    }

    pub fn row(&self, name: &str, cell: impl Fn(&SeedScope) -> TableCell) -> Vec<TableCell> {
        [TableCell::text(name)].into_iter().chain(self.scopes.iter().map(cell)).collect()
    }

    /// A table of seed IRIs with a row for each of `keys`, given as a value and its label.
    pub fn table(&self, query: &str, key: &str, title: &str, keys: &[(&str, &str)]) -> Option<ReportTable> {
        let counts = self.results.counts(query, key);
        let rows = keys.iter().map(|(value, name)| self.row(name, |scope| rate(counts.rate(value, scope)))).collect();
        table(self.results, query, title, self.headings(key), rows)
    }

    /// The row of denominators.
    pub fn totals(&self) -> Vec<TableCell> {
        let counts = self.results.counts("linked_data", "step");
        self.row("Seed IRIs", |scope| TableCell::rate(counts.all(scope)))
    }

    /// A table whose rows exclude each other, with their sum and the denominators below.
    pub fn distribution(&self, query: &str, key: &str, title: &str, keys: &[String]) -> Option<ReportTable> {
        let counts = self.results.counts(query, key);
        let keys: Vec<_> = keys.iter().map(|key| (key.as_str(), key.as_str())).collect();
        let table = self.table(query, key, title, &keys)?;
        let is_told = keys.is_empty() || !keys.iter().all(|key| self.results.unknown.hides(key.0));
        Some(
            table
                .footer(self.row("All of these", |scope| rate(Some(counts.any(scope)).filter(|_| is_told))))
                .footer(self.totals()),
        )
    }
}

/// Seed IRIs by the values of `key`, in their own order.
pub fn in_order(results: &Results, query: &str, key: &str, title: &str) -> Option<ReportTable> {
    Pivot::new(results).distribution(query, key, title, &results.counts(query, key).keys())
}

/// Seed IRIs by the values of `key`, the most frequent first.
pub fn by_count(results: &Results, query: &str, key: &str, title: &str) -> Option<ReportTable> {
    Pivot::new(results).distribution(query, key, title, &results.counts(query, key).keys_by_count())
}

/// How a column of a query is shown.
#[derive(Clone, Copy)]
pub enum Show {
    /// As it is.
    Plain(&'static str),
    /// As a count and its share of the row's `total`.
    OfTotal(&'static str),
    /// As a count and its share of the row's `count`.
    Part(&'static str),
    With(fn(&ResultRow) -> TableCell),
}

/// The columns of a query that counts how far IRIs got.
pub fn step_columns() -> impl Iterator<Item = (&'static str, Show)> {
    STEP_NAMES.into_iter().chain(["skipped"]).map(|step| (label(step), Show::OfTotal(step)))
}

/// A table with a row for each row of a query; none if it has no rows.
pub fn listing<'a>(
    results: &Results,
    query: &str,
    title: &str,
    columns: impl IntoIterator<Item = (&'a str, Show)>,
) -> Option<ReportTable> {
    let (headings, shows): (Vec<_>, Vec<_>) =
        columns.into_iter().map(|(heading, show)| (Heading::from(label(heading)), show)).unzip();
    let cell = |row: &ResultRow, show: &Show| match *show {
        Show::Plain(column) => row.get(column).into(),
        Show::OfTotal(column) => rate(row.rate(column)),
        Show::Part(column) => {
            rate(row.integer(column).zip(row.integer("count")).map(|(count, total)| Rate { count, total }))
        }
        Show::With(cell) => cell(row),
    };
    let rows: Vec<Vec<_>> =
        results.rows(query).iter().map(|row| shows.iter().map(|show| cell(row, show)).collect()).collect();
    if rows.is_empty() { None } else { table(results, query, title, headings, rows) }
}
