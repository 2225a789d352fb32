//! When a study's IRIs were asked.

use anyhow::{Context, Result};
use arrow::array::AsArray;
use arrow::compute::{max, min};
use arrow::datatypes::TimestampMillisecondType;
use chrono::{DateTime, Utc};
use itertools::Itertools;
use rayon::prelude::*;

use super::snapshot::Snapshot;
use crate::study::table;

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
        let extremes = |part: &std::path::PathBuf| -> Result<Vec<i64>> {
            let mut extremes = Vec::new();
            for batch in table::batches(part, &["started_at"])? {
                let batch = batch?;
                let times = batch.column(0).as_primitive_opt::<TimestampMillisecondType>();
                let times = times.with_context(|| format!("started_at holds no times in {}", part.display()))?;
                extremes.extend([min(times), max(times)].into_iter().flatten());
            }
            Ok(extremes)
        };
        let times = study.files("requests")?.par_iter().map(extremes).collect::<Result<Vec<_>>>()?;
        let times = times.into_iter().flatten().filter_map(DateTime::from_timestamp_millis);
        Ok(times.minmax().into_option().map(|(start, end)| Self { start, end }))
    }

    /// Each period's start in UTC, as short as tells the starts apart: the day, or the time too.
    pub fn labels(periods: &[Option<Self>]) -> Vec<Option<String>> {
        let starts = || periods.iter().flatten().map(|period| period.start).unique();
        let tells_apart = |format: &&str| starts().map(|start| start.format(format).to_string()).all_unique();
        let format = ["%Y-%m-%d", "%Y-%m-%d %H:%M"].into_iter().find(tells_apart).unwrap_or("%Y-%m-%d %H:%M:%S");
        periods.iter().map(|period| period.map(|period| period.start.format(format).to_string())).collect()
    }
}
