//! One study of a series.

use chrono::{DateTime, Utc};

use crate::analysis::Snapshot;

/// A study, and when its crawl began.
pub struct DatedStudy {
    /// What tables call it.
    pub label: String,
    /// Its start as people read it.
    pub date: String,
    /// When its first IRI was asked.
    pub start: DateTime<Utc>,
    /// The study.
    pub study: Snapshot,
}

impl DatedStudy {
    /// Whether it is a recrawl of some IRIs only.
    pub fn is_partial(&self) -> bool {
        self.study.unknown.other_iris
    }
}
