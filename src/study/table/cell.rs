//! The types that a table's cells can have, and their arrow arrays.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int32Array, Int64Array, StringArray,
    TimestampMillisecondArray,
};
use arrow::datatypes::DataType;
use chrono::{DateTime, Utc};

use super::column::{ColumnBuilder, Kind, ValueBuilder};
use crate::failure::{Failure, Outcome, Phase};
use crate::verdict::Verdict;

/// Milliseconds since 1970, UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// The present moment.
    pub fn now() -> Self {
        Self(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
    }

    /// The same moment as a calendar date.
    pub fn date(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default()
    }
}

impl serde::Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.date().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Timestamp {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DateTime::<Utc>::deserialize(deserializer).map(|date| Self(date.timestamp_millis()))
    }
}

/// A column that was read.
pub enum ColumnValues {
    Text(StringArray),
    Int(Int32Array),
    Long(Int64Array),
    Float(Float64Array),
    Bool(BooleanArray),
    Time(TimestampMillisecondArray),
}

impl ColumnValues {
    pub(super) fn new(array: &ArrayRef) -> Option<Self> {
        Some(match array.data_type() {
            DataType::Utf8 => Self::Text(array.as_string().clone()),
            DataType::Int32 => Self::Int(array.as_primitive().clone()),
            DataType::Int64 => Self::Long(array.as_primitive().clone()),
            DataType::Float64 => Self::Float(array.as_primitive().clone()),
            DataType::Boolean => Self::Bool(array.as_boolean().clone()),
            _ => Self::Time(array.as_primitive_opt()?.clone()),
        })
    }

    #[inline]
    fn is_null(&self, index: usize) -> bool {
        match self {
            Self::Text(array) => array.is_null(index),
            Self::Int(array) => array.is_null(index),
            Self::Long(array) => array.is_null(index),
            Self::Float(array) => array.is_null(index),
            Self::Bool(array) => array.is_null(index),
            Self::Time(array) => array.is_null(index),
        }
    }
}

/// A Rust type that a column can hold.
pub trait Cell<'a>: Sized {
    const KIND: Kind;
    const NULLABLE: bool = false;
    /// Appends the value to a builder of its own kind.
    fn put(&self, builder: &mut ColumnBuilder);
    /// Reads a value; none if the column holds something else.
    fn get(values: &'a ColumnValues, index: usize) -> Option<Self>;
}

impl<'a, T: Cell<'a>> Cell<'a> for Option<T> {
    const KIND: Kind = T::KIND;
    const NULLABLE: bool = true;

    #[inline]
    fn put(&self, builder: &mut ColumnBuilder) {
        match self {
            Some(value) => value.put(builder),
            None => builder.put_null(),
        }
    }

    #[inline]
    fn get(values: &'a ColumnValues, index: usize) -> Option<Self> {
        if values.is_null(index) { Some(None) } else { T::get(values, index).map(Some) }
    }
}

macro_rules! cells {
    ($a:lifetime; $($($type:ty),+ => $kind:ident, $put:expr, $get:expr;)+) => {$($(
        impl<$a> Cell<$a> for $type {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn put(&self, builder: &mut ColumnBuilder) {
                let ValueBuilder::$kind(builder) = builder.values() else { unreachable!("builders follow the layout") };
                builder.append_value($put(self));
            }

            #[inline]
            fn get(values: &$a ColumnValues, index: usize) -> Option<Self> {
                let ColumnValues::$kind(values) = values else { return None };
                $get(values.value(index))
            }
        }
    )+)+};
}

cells! {
    'a;
    Cow<'a, str> => Text, std::convert::identity, |text| Some(Cow::Borrowed(text));
    Failure, Outcome, Phase, Verdict => Text, <&str>::from, |text: &str| text.parse().ok();
    i32 => Int, Clone::clone, Some;
    i64 => Long, Clone::clone, Some;
    f64 => Float, Clone::clone, Some;
    bool => Bool, Clone::clone, Some;
    Timestamp => Time, |time: &Timestamp| time.0, |millis| Some(Timestamp(millis));
}
