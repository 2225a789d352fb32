//! When a study's IRIs were asked.

use anyhow::Result;
use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::footer;
use super::snapshot::Snapshot;

/// The first and the last `started_at` of a study's requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// The first.
    pub start: DateTime<Utc>,
    /// The last.
    pub end: DateTime<Utc>,
}

impl Period {
    /// None if no request has a time.
    pub fn of(study: &Snapshot) -> Result<Option<Self>> {
        Self::of_table(study, "requests")
    }

    /// As [`Self::of`], for another table that has `started_at`.
    pub(super) fn of_table(study: &Snapshot, table: &str) -> Result<Option<Self>> {
        let range = footer::time_range(study.files(table)?, "started_at")?;
        let time = DateTime::from_timestamp_millis;
        Ok(range.and_then(|(start, end)| Some(Self { start: time(start)?, end: time(end)? })))
    }

    /// Each period's start in UTC, as short as tells the starts apart: the day, or the time too.
    pub fn labels(periods: &[Option<Self>]) -> Vec<Option<String>> {
        let starts = || periods.iter().flatten().map(|period| period.start).unique();
        let tells_apart = |format: &&str| starts().map(|start| start.format(format).to_string()).all_unique();
        let format = ["%Y-%m-%d", "%Y-%m-%d %H:%M"].into_iter().find(tells_apart).unwrap_or("%Y-%m-%d %H:%M:%S");
        periods.iter().map(|period| period.map(|period| period.start.format(format).to_string())).collect()
    }
}

/// A study's label and date, for a sentence. A label that is only a small number would read as a count there.
pub fn dated_name(label: &str, date: Option<&str>) -> String {
    let noun = if label.parse::<u16>().is_ok_and(|number| number < 1000) { "study " } else { "" };
    match date {
        Some(date) if date != label => format!("{noun}{label} ({date})"),
        _ => format!("{noun}{label}"),
    }
}
