//! The functions that are written in Rust. Those that SQL can define are in `syntax::macros`.

mod lists;
mod native;
mod text;
mod time;
mod value_counts;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, Float64Type, IntervalUnit, TimeUnit};
use arrow::row::{RowConverter, SortField};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ScalarUDF};
use openssl::hash::MessageDigest;

use native::Native;
pub use time::to_duration;
pub use value_counts::value_counts;

const TEXT: fn(&[DataType]) -> DataType = |_| DataType::Utf8;
const TEXTS: fn(&[DataType]) -> DataType = |_| DataType::new_list(DataType::Utf8, true);
const WHOLE: fn(&[DataType]) -> DataType = |_| DataType::Int64;
const BOOLEAN: fn(&[DataType]) -> DataType = |_| DataType::Boolean;

const FUNCTIONS: &[Native] = &[
    Native::new("checked_add", 2, WHOLE, |args| Ok(numeric::add(&args[0], &args[1])?)),
    Native::new("checked_subtract", 2, WHOLE, |args| Ok(numeric::sub(&args[0], &args[1])?)),
    Native::new("checked_multiply", 2, WHOLE, |args| Ok(numeric::mul(&args[0], &args[1])?)),
    Native::new("divide_floats", 2, |_| DataType::Float64, divide_floats),
    Native::new("row_bytes", 1, |_| DataType::Binary, row_bytes),
    Native::new("float_text", 1, TEXT, text::float_text),
    Native::new("fixed_point", 2, TEXT, text::fixed_point),
    Native::new("rounded_text", 1, TEXT, text::rounded_text),
    Native::new("url_decode", 1, TEXT, text::url_decode),
    Native::new("url_encode", 1, TEXT, text::url_encode),
    Native::new("sha256", 1, TEXT, |args| text::digest(MessageDigest::sha256(), &args[0])),
    Native::new("seed_iri", 1, TEXT, text::seed_iri),
    Native::new("md5", 1, TEXT, |args| text::digest(MessageDigest::md5(), &args[0])),
    Native::new("string_split", 2, TEXTS, text::split),
    Native::new("regexp_extract", 3, TEXT, text::regexp_extract),
    Native::new("regexp_extract_all", 3, TEXTS, text::regexp_extract_all),
    Native::new("regexp_split_to_array", 2, TEXTS, text::regexp_split),
    Native::new("regexp_substring", 2, TEXT, text::regexp_substring),
    Native::new("regexp_operator", 2, BOOLEAN, text::regexp_operator),
    Native::new("interval_seconds", 1, |_| DataType::Float64, time::interval_seconds),
    Native::new("interval_length", 1, WHOLE, time::interval_length),
    Native::new("chrono_format", 1, TEXT, time::chrono_format),
    Native::new("to_seconds", 1, |_| DataType::Duration(TimeUnit::Microsecond), time::to_seconds),
    Native::new("without_months", 1, |_| DataType::Interval(IntervalUnit::MonthDayNano), time::without_months),
    Native::new("date_diff", 3, WHOLE, time::date_diff),
    Native::new("list_quantile_cont", 2, lists::interpolated_type, lists::quantile_cont),
    Native::new("list_quantile_disc", 2, lists::item_type, lists::quantile_disc),
    Native::new("list_mode", 1, lists::item_type, lists::mode),
    Native::new("counted_quantile_cont", 2, |_| DataType::Float64, lists::counted_quantile_cont),
    Native::new("counted_quantile_disc", 2, WHOLE, lists::counted_quantile_disc),
    Native::new("counted_mode", 1, WHOLE, lists::counted_mode),
    Native::new("only_item", 1, lists::item_type, lists::only_item),
    // `typed` replaces each of these by what suits the type of its argument.
    Native::new("sum_input", 1, WHOLE, replaced),
    Native::new("sum_result", 2, WHOLE, replaced),
    Native::new("avg_input", 1, WHOLE, replaced),
    Native::new("avg_result", 2, WHOLE, replaced),
    Native::new("typed_case", 1, WHOLE, replaced),
    Native::new("widened_for", 2, WHOLE, replaced),
    Native::new("negate", 1, WHOLE, replaced),
    Native::new("without_views", 1, WHOLE, replaced),
    Native::new("in_utc", 1, WHOLE, replaced),
    Native::new("whole_number_input", 1, WHOLE, replaced),
    Native::new("as_text", 1, TEXT, replaced),
    Native::new("epoch_ms", 1, WHOLE, replaced),
];

/// The processor gives `0 / 0` a minus sign, with which it would sort below all numbers, and not above them.
fn divide_floats(args: &[ArrayRef]) -> Result<ArrayRef> {
    let quotients = numeric::div(&args[0], &args[1])?;
    let unsigned = |quotient: f64| if quotient.is_nan() { f64::NAN } else { quotient };
    Ok(Arc::new(quotients.as_primitive::<Float64Type>().unary(unsigned) as Float64Array))
}

/// Bytes that are equal exactly where the values are.
fn row_bytes(args: &[ArrayRef]) -> Result<ArrayRef> {
    let converter = RowConverter::new(vec![SortField::new(args[0].data_type().clone())])?;
    Ok(Arc::new(converter.convert_columns(args)?.try_into_binary()?))
}

fn replaced(_: &[ArrayRef]) -> Result<ArrayRef> {
    plan_err!("a function is used in a place where the type of its argument is not known")
}

pub fn all() -> impl Iterator<Item = ScalarUDF> {
    FUNCTIONS.iter().map(Native::udf)
}

/// A call of one of these functions.
pub fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    FUNCTIONS.iter().find(|function| function.name == name).expect("the name is in the list").udf().call(arguments)
}
