//! Small results, from arrow's batches to polars' frames and back.

use std::sync::Arc;

use anyhow::{Error, Result};
use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType as Arrow, FieldRef, Float64Type, Int64Type, TimeUnit as ArrowUnit};
use itertools::Itertools;
use polars::prelude::{Column, DataFrame, DataType, TimeUnit, TimeZone};

use crate::query::Rows;

impl TryFrom<Rows<'_>> for DataFrame {
    type Error = Error;

    /// Collects all rows in memory.
    fn try_from(rows: Rows) -> Result<Self> {
        let schema = rows.schema();
        let whole = concat_batches(&schema, &rows.collect::<Result<Vec<_>>>()?)?;
        let columns = schema.fields().iter().zip(whole.columns()).map(|(field, array)| column(field, array));
        Ok(Self::new(whole.num_rows(), columns.collect::<Result<_>>()?)?)
    }
}

fn column(field: &FieldRef, array: &ArrayRef) -> Result<Column> {
    let name = || field.name().into();
    let integers = || -> Result<Column> {
        Ok(Column::new(name(), cast(array, &Arrow::Int64)?.as_primitive::<Int64Type>().iter().collect_vec()))
    };
    Ok(match array.data_type() {
        Arrow::Boolean => Column::new(name(), array.as_boolean().iter().collect_vec()),
        Arrow::Timestamp(..) => integers()?.cast(&DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)))?,
        Arrow::Date32 => integers()?.cast(&DataType::Int32)?.cast(&DataType::Date)?,
        Arrow::Int32 => integers()?.cast(&DataType::Int32)?,
        Arrow::Int64 => integers()?,
        kind if kind.is_numeric() => {
            Column::new(name(), cast(array, &Arrow::Float64)?.as_primitive::<Float64Type>().iter().collect_vec())
        }
        _ => Column::new(name(), cast(array, &Arrow::Utf8)?.as_string::<i32>().iter().collect_vec()),
    })
}

impl TryFrom<&DataFrame> for Rows<'_> {
    type Error = Error;

    fn try_from(frame: &DataFrame) -> Result<Self> {
        let columns = frame.columns().iter().map(|column| Ok((column.name().as_str(), array(column)?, true)));
        let batch = RecordBatch::try_from_iter_with_nullable(columns.collect::<Result<Vec<_>>>()?)?;
        Ok(Self::new(&batch.schema(), Box::new(std::iter::once(Ok(batch)))))
    }
}

fn array(column: &Column) -> Result<ArrayRef> {
    let integers = || -> Result<Int64Array> { Ok(column.cast(&DataType::Int64)?.i64()?.iter().collect()) };
    Ok(match column.dtype() {
        DataType::Boolean => Arc::new(column.bool()?.iter().collect::<BooleanArray>()),
        DataType::Datetime(unit, _) => {
            let unit = match unit {
                TimeUnit::Milliseconds => ArrowUnit::Millisecond,
                TimeUnit::Microseconds => ArrowUnit::Microsecond,
                TimeUnit::Nanoseconds => ArrowUnit::Nanosecond,
            };
            cast(&integers()?, &Arrow::Timestamp(unit, Some("UTC".into())))?
        }
        DataType::Date => cast(&cast(&integers()?, &Arrow::Int32)?, &Arrow::Date32)?,
        DataType::Int32 => cast(&integers()?, &Arrow::Int32)?,
        kind if kind.is_integer() => Arc::new(integers()?),
        kind if kind.is_float() || kind.is_decimal() => {
            Arc::new(column.cast(&DataType::Float64)?.f64()?.iter().collect::<Float64Array>())
        }
        _ => Arc::new(column.cast(&DataType::String)?.str()?.iter().collect::<StringArray>()),
    })
}
