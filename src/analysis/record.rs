//! Small results, row by row.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use chrono::{DateTime, SecondsFormat};
use polars::prelude::{AnyValue, Column, DataFrame, DataType, Series, TimeUnit};

/// One value of a result.
#[derive(Clone, Debug, PartialEq)]
pub enum ResultValue<'a> {
    /// No value.
    Null,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Float(f64),
    /// Text, or a date or time in ISO 8601.
    Text(Cow<'a, str>),
}

impl<'a> From<AnyValue<'a>> for ResultValue<'a> {
    fn from(value: AnyValue<'a>) -> Self {
        match value {
            AnyValue::Null => Self::Null,
            AnyValue::Boolean(truth) => Self::Boolean(truth),
            AnyValue::String(text) => Self::Text(text.into()),
            AnyValue::Datetime(ticks, unit, _) | AnyValue::DatetimeOwned(ticks, unit, _) => {
                let time = match unit {
                    TimeUnit::Milliseconds => DateTime::from_timestamp_millis(ticks),
                    TimeUnit::Microseconds => DateTime::from_timestamp_micros(ticks),
                    TimeUnit::Nanoseconds => Some(DateTime::from_timestamp_nanos(ticks)),
                };
                time.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true)).into()
            }
            _ if value.is_integer() && value.extract::<i64>().is_some() => value.extract::<i64>().into(),
            _ if value.is_float() || value.dtype().is_decimal() => value.extract::<f64>().into(),
            _ => value.str_value().into_owned().into(),
        }
    }
}

macro_rules! value_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl<'a> From<$type> for ResultValue<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

value_from!(i64 => Integer, f64 => Float, String => Text, &'a str => Text);

impl<'a, T: Into<ResultValue<'a>>> From<Option<T>> for ResultValue<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl fmt::Display for ResultValue<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Boolean(truth) => truth.fmt(out),
            Self::Integer(number) => number.fmt(out),
            Self::Float(number) => fmt::Debug::fmt(number, out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

/// A count and its denominator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    /// How many.
    pub count: i64,
    /// Out of how many.
    pub total: i64,
}

impl Rate {
    /// From 0 to 100; none if the total is zero.
    pub fn percent(self) -> Option<f64> {
        (self.total > 0).then(|| self.count as f64 / self.total as f64 * 100.0)
    }

    /// The percentage as CSV files have it.
    pub fn rounded_percent(self) -> Option<f64> {
        self.percent().map(rounded)
    }
}

/// A number to the six decimals that CSV files have.
pub fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// A row whose values are read by column name. A column that it lacks reads as null.
#[derive(Clone, Debug)]
pub struct ResultRow<'a> {
    names: Arc<[&'a str]>,
    values: Vec<ResultValue<'a>>,
}

impl<'a> ResultRow<'a> {
    /// The values in column order.
    pub fn values(&self) -> &[ResultValue<'a>] {
        &self.values
    }

    /// A column's value.
    pub fn get(&self, column: &str) -> &ResultValue<'a> {
        self.names.iter().position(|name| *name == column).map_or(&ResultValue::Null, |index| &self.values[index])
    }

    /// Any value as text; empty for null.
    pub fn text(&self, column: &str) -> String {
        self.get(column).to_string()
    }

    /// A whole number.
    pub fn integer(&self, column: &str) -> Option<i64> {
        if let ResultValue::Integer(number) = self.get(column) { Some(*number) } else { None }
    }

    /// Any number.
    pub fn float(&self, column: &str) -> Option<f64> {
        if let ResultValue::Float(number) = self.get(column) {
            Some(*number)
        } else {
            Some(self.integer(column)? as f64)
        }
    }

    /// A column's count out of the row's `total`; none if it is unknown.
    pub(crate) fn rate(&self, column: &str) -> Option<Rate> {
        Some(Rate { count: self.integer(column)?, total: self.integer("total")? })
    }
}

/// The rows of a small result.
pub fn records(frame: &DataFrame) -> Vec<ResultRow<'_>> {
    let names: Arc<[&str]> = frame.columns().iter().map(|column| column.name().as_str()).collect();
    let values = |row| frame.columns().iter().map(|column| column.get(row).unwrap_or_default().into()).collect();
    (0..frame.height()).map(|row| ResultRow { names: names.clone(), values: values(row) }).collect()
}

/// Makes a result from rows, each of which has a value for every name.
pub fn frame(names: &[&str], rows: &[Vec<ResultValue>]) -> Result<DataFrame> {
    let column = |(index, name): (usize, &&str)| -> Result<Column> {
        let values: Vec<_> = rows
            .iter()
            .map(|row| match &row[index] {
                ResultValue::Null => AnyValue::Null,
                ResultValue::Boolean(truth) => AnyValue::Boolean(*truth),
                ResultValue::Integer(number) => AnyValue::Int64(*number),
                ResultValue::Float(number) => AnyValue::Float64(*number),
                ResultValue::Text(text) => AnyValue::String(text),
            })
            .collect();
        let kind = values.iter().find(|value| !value.is_null()).map_or(DataType::String, AnyValue::dtype);
        Ok(Series::from_any_values_and_dtype((*name).into(), &values, &kind, true)?.into())
    };
    Ok(DataFrame::new(rows.len(), names.iter().enumerate().map(column).collect::<Result<_>>()?)?)
}
