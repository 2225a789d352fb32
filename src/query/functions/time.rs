//! Functions on times, which are all in UTC, and on the spans between them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, DurationMicrosecondArray, Float64Array, Int64Array, StringArray};
use arrow::datatypes::{DataType, DurationMicrosecondType, Float64Type, Int64Type, IntervalMonthDayNanoType};
use arrow::datatypes::{IntervalUnit, TimeUnit};
use chrono::{DateTime, Datelike};
use datafusion::common::{exec_datafusion_err, exec_err};
use datafusion::error::Result;
use itertools::Itertools;

use super::text::texts;
use crate::query::table::cast_or_fail;

const DAY_MICROS: i64 = 86_400_000_000;

/// Intervals with no months, whose length is therefore fixed.
pub fn without_months(args: &[ArrayRef]) -> Result<ArrayRef> {
    let intervals = cast_or_fail(&args[0], &DataType::Interval(IntervalUnit::MonthDayNano))?;
    if intervals.as_primitive::<IntervalMonthDayNanoType>().iter().flatten().any(|interval| interval.months != 0) {
        return exec_err!("months have no fixed length; use days, or date_trunc");
    }
    Ok(intervals)
}

/// Intervals or durations as durations in microseconds.
pub fn to_duration(spans: &ArrayRef) -> Result<ArrayRef> {
    if let DataType::Duration(_) = spans.data_type() {
        return Ok(cast_or_fail(spans, &DataType::Duration(TimeUnit::Microsecond))?);
    }
    let intervals = without_months(std::slice::from_ref(spans))?;
    let micros = intervals
        .as_primitive::<IntervalMonthDayNanoType>()
        .iter()
        .map(|interval| i64::from(interval?.days).checked_mul(DAY_MICROS)?.checked_add(interval?.nanoseconds / 1000));
    Ok(Arc::new(micros.collect::<DurationMicrosecondArray>()))
}

pub fn interval_seconds(args: &[ArrayRef]) -> Result<ArrayRef> {
    let spans = to_duration(&args[0])?;
    let seconds: Float64Array = spans.as_primitive::<DurationMicrosecondType>().unary(|micros| micros as f64 / 1e6);
    Ok(Arc::new(seconds))
}

/// The microseconds by which spans are compared. As in PostgreSQL and DuckDB, a month counts as 30 days.
pub fn interval_length(args: &[ArrayRef]) -> Result<ArrayRef> {
    if let DataType::Duration(_) = args[0].data_type() {
        return Ok(cast_or_fail(&to_duration(&args[0])?, &DataType::Int64)?);
    }
    let intervals = cast_or_fail(&args[0], &DataType::Interval(IntervalUnit::MonthDayNano))?;
    let lengths: Int64Array = intervals.as_primitive::<IntervalMonthDayNanoType>().unary(|interval| {
        let days = i64::from(interval.months) * 30 + i64::from(interval.days);
        days.saturating_mul(DAY_MICROS).saturating_add(interval.nanoseconds / 1000)
    });
    Ok(Arc::new(lengths))
}

/// DuckDB's formats for `strftime`, as chrono writes them.
pub fn chrono_format(args: &[ArrayRef]) -> Result<ArrayRef> {
    #[rustfmt::skip]
    const PATTERNS: [(&str, &str); 8] = [
        ("%f", "%6f"), ("%g", "%3f"), ("%n", "%9f"), ("%c", "%F %T"), ("%x", "%F"), ("%X", "%T"), ("%Z", "UTC"), ("%z", "+00"),
    ];
    let translate = |part: &str| PATTERNS.iter().fold(part.to_owned(), |part, (from, to)| part.replace(from, to));
    let formats = texts(&args[0])?;
    let translated = formats.iter().map(|format| Some(format?.split("%%").map(translate).join("%%")));
    Ok(Arc::new(translated.collect::<StringArray>()))
}

pub fn to_seconds(args: &[ArrayRef]) -> Result<ArrayRef> {
    let seconds = cast_or_fail(&args[0], &DataType::Float64)?;
    let micros: Float64Array = seconds.as_primitive::<Float64Type>().unary(|seconds| (seconds * 1e6).round());
    let micros = cast_or_fail(&(Arc::new(micros) as ArrayRef), &DataType::Int64)?;
    Ok(cast_or_fail(&micros, &DataType::Duration(TimeUnit::Microsecond))?)
}

/// The number of boundaries of a unit that lie between two times. Weeks are whole weeks, as in DuckDB.
pub fn date_diff(args: &[ArrayRef]) -> Result<ArrayRef> {
    let micros = |times| -> Result<Int64Array> {
        let times = cast_or_fail(times, &DataType::Timestamp(TimeUnit::Microsecond, None))?;
        Ok(cast_or_fail(&times, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
    };
    let units = texts(&args[0])?;
    let starts = micros(&args[1])?;
    let ends = micros(&args[2])?;
    let differences = itertools::izip!(&units, &starts, &ends).map(|row| match row {
        (Some(unit), Some(start), Some(end)) => difference(unit, start, end).map(Some),
        _ => Ok(None),
    });
    Ok(Arc::new(differences.collect::<Result<Int64Array>>()?))
}

fn difference(unit: &str, start: i64, end: i64) -> Result<i64> {
    let fixed = |length: i64| end.div_euclid(length) - start.div_euclid(length);
    let calendar = |months: i64| -> Result<i64> {
        let number = |micros| -> Result<i64> {
            let time = DateTime::from_timestamp_micros(micros)
                .ok_or_else(|| exec_datafusion_err!("a time is too far away"))?;
            Ok((i64::from(time.year()) * 12 + i64::from(time.month0())).div_euclid(months))
        };
        Ok(number(end)? - number(start)?)
    };
    match unit.to_ascii_lowercase().as_str() {
        "microsecond" | "microseconds" | "us" => Ok(fixed(1)),
        "millisecond" | "milliseconds" | "ms" => Ok(fixed(1000)),
        "second" | "seconds" | "sec" | "s" => Ok(fixed(1_000_000)),
        "minute" | "minutes" | "min" | "m" => Ok(fixed(60_000_000)),
        "hour" | "hours" | "h" => Ok(fixed(3_600_000_000)),
        "day" | "days" | "d" => Ok(fixed(DAY_MICROS)),
        "week" | "weeks" | "w" => Ok(fixed(DAY_MICROS) / 7),
        "month" | "months" => calendar(1),
        "quarter" | "quarters" => calendar(3),
        "year" | "years" | "y" => calendar(12),
        _ => exec_err!("date_diff has no unit '{unit}'; it takes millisecond, second, minute and so on to year"),
    }
}
