//! Quantiles and the mode of each list, nulls aside. The aggregates of those names apply them to `array_agg`, or
//! for whole numbers to `value_counts`.
//!
//! A negative fraction counts from the largest value, as in DuckDB.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, ListArray, UInt64Array};
use arrow::compute::{SortOptions, partition, sort_to_indices, take};
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use datafusion::common::{exec_datafusion_err, exec_err};
use datafusion::error::Result;

use super::value_counts::counts_of;
use crate::query::table::cast_or_fail;

pub fn item_type(arguments: &[DataType]) -> DataType {
    match arguments.first() {
        Some(DataType::List(item)) => item.data_type().clone(),
        _ => DataType::Null,
    }
}

/// The type of a value that lies between two items.
pub fn interpolated_type(arguments: &[DataType]) -> DataType {
    match item_type(arguments) {
        DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone),
        DataType::Date32 => DataType::Timestamp(TimeUnit::Microsecond, None),
        DataType::Duration(_) => DataType::Duration(TimeUnit::Microsecond),
        _ => DataType::Float64,
    }
}

fn lists(array: &ArrayRef) -> Result<&ListArray> {
    array.as_list_opt().ok_or_else(|| exec_datafusion_err!("a list is needed, not {}", array.data_type()))
}

fn fractions(array: &ArrayRef) -> Result<Vec<f64>> {
    let fractions = cast_or_fail(array, &DataType::Float64)?;
    let checked = |fraction: Option<f64>| match fraction {
        Some(fraction) if fraction.abs() <= 1.0 => Ok(fraction),
        _ => exec_err!("a quantile must lie between 0 and 1"),
    };
    fractions.as_primitive::<Float64Type>().iter().map(checked).collect()
}

pub fn quantile_cont(args: &[ArrayRef]) -> Result<ArrayRef> {
    let lists = lists(&args[0])?;
    let kind = interpolated_type(&[lists.data_type().clone()]);
    let mut items = cast_or_fail(lists.values(), &kind)?;
    if kind.is_temporal() {
        items = cast_or_fail(&cast_or_fail(&items, &DataType::Int64)?, &DataType::Float64)?;
    }
    let items = items.as_primitive::<Float64Type>();
    let mut numbers = Vec::new();
    let quantile = |(row, fraction): (usize, f64)| {
        numbers.clear();
        let start = lists.value_offsets()[row] as usize;
        numbers.extend(items.slice(start, lists.value_length(row) as usize).iter().flatten());
        let position = continuous_position(numbers.len(), fraction).filter(|_| lists.is_valid(row))?;
        let (_, &mut low, above) = numbers.select_nth_unstable_by(position as usize, f64::total_cmp);
        let high = above.iter().copied().min_by(f64::total_cmp).filter(|_| position.fract() > 0.0);
        let value = high.map_or(low, |high| low + (high - low) * position.fract());
        Some(if kind.is_temporal() { value.round() } else { value })
    };
    let mut quantiles: ArrayRef =
        Arc::new(fractions(&args[1])?.into_iter().enumerate().map(quantile).collect::<Float64Array>());
    if kind.is_temporal() {
        quantiles = cast_or_fail(&cast_or_fail(&quantiles, &DataType::Int64)?, &kind)?;
    }
    Ok(quantiles)
}

/// The first item that has at least the fraction of all items at or before it.
pub fn quantile_disc(args: &[ArrayRef]) -> Result<ArrayRef> {
    let fractions = fractions(&args[1])?;
    choose(lists(&args[0])?, &|row, sorted| Ok(discrete_position(sorted.len(), fractions[row])))
}

/// Where a quantile lies among `count` sorted items, counted from 0; none if there are none.
fn continuous_position(count: usize, fraction: f64) -> Option<f64> {
    let fraction = if fraction.is_sign_negative() { 1.0 + fraction } else { fraction };
    Some(count.checked_sub(1)? as f64 * fraction)
}

fn discrete_position(count: usize, fraction: f64) -> usize {
    // A product such as 100 × 0.07 is a little above the whole number that it stands for.
    let rank = (count as f64 * fraction.abs() * (1.0 - 4.0 * f64::EPSILON)).ceil().max(1.0) as usize;
    if fraction.is_sign_negative() { count.saturating_sub(rank) } else { rank - 1 }
}

/// The value that would be at `position` if each were repeated by its count.
fn counted_value(mut counts: impl Iterator<Item = (i64, usize)>, position: usize) -> Option<i64> {
    let mut seen = 0;
    counts.find_map(|(value, count)| {
        seen += count;
        (seen > position).then_some(value)
    })
}

pub fn counted_quantile_cont(args: &[ArrayRef]) -> Result<ArrayRef> {
    let lists = lists(&args[0])?;
    let quantile = |(row, fraction): (usize, f64)| -> Option<f64> {
        let counts = counts_of(lists, row);
        let position = continuous_position(counts.clone().map(|(_, count)| count).sum(), fraction)?;
        let low = counted_value(counts.clone(), position as usize)? as f64;
        let high = counted_value(counts, position.ceil() as usize)? as f64;
        Some(low + (high - low) * position.fract())
    };
    Ok(Arc::new(fractions(&args[1])?.into_iter().enumerate().map(quantile).collect::<Float64Array>()))
}

pub fn counted_quantile_disc(args: &[ArrayRef]) -> Result<ArrayRef> {
    let lists = lists(&args[0])?;
    let quantile = |(row, fraction): (usize, f64)| {
        let total = counts_of(lists, row).map(|(_, count)| count).sum();
        counted_value(counts_of(lists, row), discrete_position(total, fraction))
    };
    Ok(Arc::new(fractions(&args[1])?.into_iter().enumerate().map(quantile).collect::<Int64Array>()))
}

pub fn counted_mode(args: &[ArrayRef]) -> Result<ArrayRef> {
    let lists = lists(&args[0])?;
    let mode = |row| counts_of(lists, row).min_by_key(|(_, count)| std::cmp::Reverse(*count)).map(|(value, _)| value);
    Ok(Arc::new((0..lists.len()).map(mode).collect::<Int64Array>()))
}

/// The most frequent item; of several, the smallest.
pub fn mode(args: &[ArrayRef]) -> Result<ArrayRef> {
    choose(lists(&args[0])?, &|_, sorted| {
        let runs = partition(std::slice::from_ref(sorted))?.ranges();
        Ok(runs.into_iter().rev().max_by_key(|run| run.len()).map_or(0, |run| run.start))
    })
}

/// The value of a subquery that may give at most one row, from the list of all that it gives.
pub fn only_item(args: &[ArrayRef]) -> Result<ArrayRef> {
    let lists = lists(&args[0])?;
    if lists.iter().flatten().any(|items| items.len() > 1) {
        return exec_err!("a subquery that stands for one value gives several rows; aggregate them, or add LIMIT 1");
    }
    choose(lists, &|_, _| Ok(0))
}

/// Takes from each list the item whose position among the sorted ones `position` gives for its row.
fn choose(lists: &ListArray, position: &dyn Fn(usize, &ArrayRef) -> Result<usize>) -> Result<ArrayRef> {
    let chosen = |(row, items): (usize, Option<ArrayRef>)| -> Result<Option<u64>> {
        let Some(items) = items.filter(|items| items.logical_null_count() < items.len()) else { return Ok(None) };
        let order = sort_to_indices(&items, Some(SortOptions { descending: false, nulls_first: false }), None)?;
        let order = order.slice(0, items.len() - items.logical_null_count());
        let index = order.value(position(row, &take(&items, &order, None)?)?);
        Ok(Some(lists.value_offsets()[row] as u64 + u64::from(index)))
    };
    let indices: UInt64Array = lists.iter().enumerate().map(chosen).collect::<Result<_>>()?;
    Ok(take(lists.values(), &indices, None)?)
}
