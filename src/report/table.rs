//! A table: tidy data for CSV, and the layout in which people read it.

use itertools::Itertools;
use polars::prelude::DataFrame;

use super::text;
use crate::analysis::{Rate, ResultValue, records};

/// A page shows this many rows of a long list. Its CSV file has them all.
pub(super) const ROWS_SHOWN: usize = 50;

/// One cell of a table as it is shown.
#[derive(Clone, Debug)]
pub enum TableCell {
    /// Words, set flush left.
    Text(String),
    /// A formatted number, set flush right.
    Number(String),
    /// A number with a quieter one beside it, such as a count and its percentage.
    Pair(String, String),
    /// Something that the study's source cannot tell.
    Unknown,
}

impl TableCell {
    /// Words.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// A whole number.
    pub fn count(count: i64) -> Self {
        Self::Number(text::count(count))
    }

    /// A count and its percentage, or a dash where there is nothing to count among.
    pub fn rate(rate: Rate) -> Self {
        rate.percent().map_or_else(Self::dash, |percent| Self::Pair(text::count(rate.count), text::percent(percent)))
    }

    /// A percentage and its 95% interval.
    pub fn estimate(percent: f64, (low, high): (f64, f64)) -> Self {
        Self::Pair(text::percent(percent), text::interval(low, high))
    }

    /// No value.
    pub fn dash() -> Self {
        Self::Number("–".into())
    }

    /// The cell without markup.
    pub fn plain(&self) -> String {
        match self {
            Self::Text(text) | Self::Number(text) => text.clone(),
            Self::Pair(number, aside) => format!("{number} ({aside})"),
            Self::Unknown => "unknown".into(),
        }
    }
}

impl From<&ResultValue<'_>> for TableCell {
    fn from(value: &ResultValue) -> Self {
        match value {
            ResultValue::Null => Self::dash(),
            ResultValue::Integer(number) => Self::count(*number),
            ResultValue::Float(number) => Self::Number(format!("{number:.4}")),
            _ => Self::Text(value.to_string()),
        }
    }
}

/// The head of a column. Neighbours with the same group share a line above their labels.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// What the column belongs to, such as a seed set; empty for nothing.
    pub group: String,
    /// The column's own name.
    pub label: String,
}

impl Heading {
    /// A heading under a group.
    pub fn within(group: &str, label: &str) -> Self {
        Self { group: group.into(), label: label.into() }
    }
}

impl From<&str> for Heading {
    fn from(label: &str) -> Self {
        Self::within("", label)
    }
}

/// A table that is written as `tables/NAME.{csv,md,tex}` and shown on the page.
#[derive(Clone, Debug)]
pub struct ReportTable {
    pub(super) name: String,
    pub(super) title: String,
    pub(super) note: String,
    pub(super) sql: Option<String>,
    pub(super) data: DataFrame,
    pub(super) headings: Vec<Heading>,
    pub(super) rows: Vec<Vec<TableCell>>,
    /// Totals and denominators, set below a rule.
    pub(super) footer: Vec<Vec<TableCell>>,
}

impl ReportTable {
    /// A table that shows `data` as it is.
    pub fn new(name: &str, title: &str, data: DataFrame) -> Self {
        let headings = data.columns().iter().map(|column| column.name().as_str().into()).collect();
        let rows = records(&data).iter().map(|record| record.values().iter().map(TableCell::from).collect()).collect();
        Self::laid_out(name, title, data, headings, rows)
    }

    /// A table whose CSV file holds `data`, and which people read as `rows`.
    pub fn laid_out(
        name: &str,
        title: &str,
        data: DataFrame,
        headings: Vec<Heading>,
        rows: Vec<Vec<TableCell>>,
    ) -> Self {
        Self {
            name: name.into(),
            title: title.into(),
            note: String::new(),
            sql: None,
            data,
            headings,
            rows,
            footer: Vec::new(),
        }
    }

    /// Adds sentences that define the table's numbers.
    pub fn note(mut self, note: &str) -> Self {
        self.note = format!("{} {note}", self.note).trim().into();
        self
    }

    /// Names the SQL that gives the table's data.
    pub fn sql(mut self, sql: String) -> Self {
        self.sql = Some(sql);
        self
    }

    /// Adds a row of totals or denominators.
    pub fn footer(mut self, row: Vec<TableCell>) -> Self {
        self.footer.push(row);
        self
    }

    /// Shows only the first rows of a long list, and says so.
    pub fn shortened(mut self) -> Self {
        if self.data.height() <= ROWS_SHOWN {
            return self;
        }
        self.rows.truncate(ROWS_SHOWN);
        let all = text::count(self.data.height() as i64);
        self.note(&format!("The first {ROWS_SHOWN} of {all} rows are shown; the CSV file has all."))
    }

    /// For each column, whether it holds words rather than numbers.
    pub(super) fn flush_left(&self) -> Vec<bool> {
        let words =
            |column: usize| self.rows.iter().chain(&self.footer).any(|row| matches!(row[column], TableCell::Text(_)));
        (0..self.headings.len()).map(words).collect()
    }

    /// The runs of columns that share a group; none if no column has one.
    pub(super) fn groups(&self) -> Vec<(usize, &str)> {
        if self.headings.iter().all(|heading| heading.group.is_empty()) {
            return Vec::new();
        }
        self.headings.iter().map(|heading| heading.group.as_str()).dedup_with_count().collect()
    }

    /// The title, which says so when the data is simulated.
    pub(super) fn caption(&self, simulated: bool) -> String {
        format!("{}{}", self.title, if simulated { " (simulated data)" } else { "" })
    }

    pub(super) fn markdown(&self, simulated: bool) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let heading = |heading: &Heading| text::markdown(format!("{} {}", heading.group, heading.label).trim());
        let mut out = line(self.headings.iter().map(heading).collect());
        out += &line(self.flush_left().iter().map(|&left| if left { ":--" } else { "--:" }.into()).collect());
        for row in self.rows.iter().chain(&self.footer) {
            out += &line(row.iter().map(|cell| text::markdown(&cell.plain())).collect());
        }
        let caption = format!("**{}.** {}", text::markdown(&self.caption(simulated)), text::markdown(&self.note));
        format!("{out}\n{}\n", caption.trim_end())
    }
}
