//! Points in time, as web archives stamp them.

use std::fmt;

use chrono::{DateTime, NaiveDate, Utc};

/// Whole seconds since 1970 in UTC, the resolution of the Memento protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(pub i64);

impl Moment {
    /// The present.
    pub fn now() -> Self {
        Utc::now().into()
    }

    /// Reads `yyyyMMddhhmmss`. Seconds may be missing, and fractions of one are dropped.
    pub fn from_stamp(stamp: &str) -> Option<Self> {
        let digits = stamp.as_bytes();
        if !matches!(digits.len(), 12 | 14..=20) || !digits.iter().all(u8::is_ascii_digit) {
            return None;
        }
        let pair = |at: usize| match digits.get(at..at + 2) {
            Some(pair) => u32::from(pair[0] - b'0') * 10 + u32::from(pair[1] - b'0'),
            None => 0,
        };
        let date = NaiveDate::from_ymd_opt((pair(0) * 100 + pair(2)) as i32, pair(4), pair(6))?;
        Some(date.and_hms_opt(pair(8), pair(10), pair(12))?.and_utc().into())
    }

    /// Reads `Sat, 31 Mar 2001 11:48:39 GMT`.
    pub fn from_http_date(date: &str) -> Option<Self> {
        Some(DateTime::<Utc>::from(crate::response::http_date(date.trim())?).into())
    }

    /// The 14 digits that replay URLs hold.
    pub fn stamp(self) -> String {
        self.utc().format("%Y%m%d%H%M%S").to_string()
    }

    /// The same moment on the calendar.
    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.0, 0).unwrap_or_default()
    }

    /// Orders moments by their distance from this one. Of two equally near, the earlier comes first.
    pub fn nearness(self, other: Self) -> (u64, Self) {
        (self.0.abs_diff(other.0), other)
    }
}

impl From<DateTime<Utc>> for Moment {
    fn from(time: DateTime<Utc>) -> Self {
        Self(time.timestamp())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.utc().format("%Y-%m-%dT%H:%M:%SZ").fmt(f)
    }
}
