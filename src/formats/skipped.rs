//! The count of what a reader could not read.

use crate::io::progress::Monitor;
use crate::io::units::counted;

/// The unreadable lines or records of one file.
#[derive(Debug, Clone, Copy, Default)]
pub struct Skipped {
    /// How many there are.
    pub count: u64,
    /// The number of the first, from 1, where it is known.
    pub first: Option<u64>,
}

impl Skipped {
    /// Counts the line or record with this number.
    pub fn add(&mut self, number: u64) {
        *self = self.merge(Self { count: 1, first: Some(number) });
    }

    /// Joins the counts of two parts of a file.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self { count: self.count + other.count, first: self.first.into_iter().chain(other.first).min() }
    }

    /// Warns of them, if there are any. `unit` is a word such as "line".
    pub fn warn(&self, file: &str, unit: &str, monitor: &Monitor) {
        if self.count > 0 {
            let skipped = counted(self.count, &format!("unreadable {unit}"));
            let first = self.first.map(|first| format!("; the first is {unit} {first}")).unwrap_or_default();
            monitor.warn(format_args!("{file}: skipped {skipped}{first}"));
        }
    }
}
