//! The studies of a series, as its tables, figures and sentences name and place them.

use chrono::SecondsFormat;

use crate::analysis::series::survival::SurvivalStep;
use crate::analysis::series::{DatedStudy, SeriesResults};
use crate::analysis::{ResultValue, dated_name};
use crate::report::figure::{Axis, Scale};
use crate::report::table::TableCell;
use crate::report::text::counted;

const DAY: f64 = 86_400.0;
const YEAR: f64 = 365.25 * DAY;

pub struct SeriesView<'a> {
    pub studies: &'a [DatedStudy],
    pub results: &'a SeriesResults,
    pub strikes: usize,
}

impl<'a> SeriesView<'a> {
    /// The positions of the studies that hold all of their seeds.
    pub fn whole(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.studies.len()).filter(|&study| !self.studies[study].is_partial())
    }

    /// The survival curve up to the last study that holds all of its seeds. In later ones only links that were
    /// failing are at risk, so the estimate says nothing of the rest.
    pub fn survival(&self) -> &'a [SurvivalStep] {
        let steps = &self.results.survival;
        &steps[..steps.len().min(self.whole().next_back().unwrap_or(0) + 1)]
    }

    /// A study's label and date, for a sentence.
    pub fn name(&self, study: usize) -> String {
        let DatedStudy { label, date, .. } = &self.studies[study];
        dated_name(label, Some(date))
    }

    /// The columns `study` and `date` of a CSV file.
    pub fn values(&self, study: usize) -> Vec<ResultValue<'a>> {
        let DatedStudy { label, start, .. } = &self.studies[study];
        vec![label.as_str().into(), start.to_rfc3339_opts(SecondsFormat::Secs, true).into()]
    }

    /// The same columns as people read them.
    pub fn cells(&self, study: usize) -> Vec<TableCell> {
        let dated = &self.studies[study];
        let mark = if dated.is_partial() { " (partial)" } else { "" };
        vec![TableCell::text(format!("{}{mark}", dated.label)), TableCell::text(&dated.date)]
    }

    fn seconds(&self, study: usize) -> f64 {
        (self.studies[study].start - self.studies[0].start).as_seconds_f64()
    }

    /// The time from the first study to this one, in words.
    pub fn elapsed(&self, study: usize) -> String {
        let seconds = self.seconds(study);
        if seconds >= 2.0 * YEAR - DAY {
            return format!("{:.1} years", seconds / YEAR);
        }
        let units = [(DAY, "day"), (3600.0, "hour"), (60.0, "minute")];
        let (length, unit) = units.into_iter().find(|unit| seconds >= 2.0 * unit.0).unwrap_or((1.0, "second"));
        counted((seconds / length).round() as i64, unit)
    }

    /// Studies of less than two days in all have no dates to tell them apart, so they are set at equal distances.
    fn has_dates(&self) -> bool {
        self.seconds(self.studies.len() - 1) >= 2.0 * DAY
    }

    /// Where a study lies on [`Self::axis`].
    pub fn position(&self, study: usize) -> f64 {
        if self.has_dates() { self.seconds(study) / DAY } else { study as f64 }
    }

    /// An axis over the first `studies`.
    pub fn axis(&self, studies: usize) -> Axis {
        let label = |study: usize| match self.has_dates() {
            true => self.studies[study].start.format("%Y-%m-%d").to_string(),
            false => (study + 1).to_string(),
        };
        let ticks = (0..studies).step_by(studies.div_ceil(if self.has_dates() { 4 } else { 13 }).max(1));
        let ticks = ticks.map(|study| (self.position(study), label(study))).collect();
        Axis::new(if self.has_dates() { "Start of the crawl" } else { "Study, in order of time" }, Scale::Ticks(ticks))
    }
}
