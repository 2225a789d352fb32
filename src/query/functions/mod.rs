//! The functions that are written in Rust. Those that SQL can define are in `syntax::macros`.

mod lists;
mod native;
mod text;
mod time;

use arrow::array::ArrayRef;
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ScalarUDF};

use native::Native;
pub use time::to_duration;

const TEXT: fn(&[DataType]) -> DataType = |_| DataType::Utf8;
const TEXTS: fn(&[DataType]) -> DataType = |_| DataType::new_list(DataType::Utf8, true);
const WHOLE: fn(&[DataType]) -> DataType = |_| DataType::Int64;
const BOOLEAN: fn(&[DataType]) -> DataType = |_| DataType::Boolean;

const FUNCTIONS: &[Native] = &[
    Native::new("checked_add", 2, WHOLE, |args| Ok(numeric::add(&args[0], &args[1])?)),
    Native::new("checked_subtract", 2, WHOLE, |args| Ok(numeric::sub(&args[0], &args[1])?)),
    Native::new("checked_multiply", 2, WHOLE, |args| Ok(numeric::mul(&args[0], &args[1])?)),
    Native::new("seed_iri", 1, TEXT, text::seed_iri),
    Native::new("md5", 1, TEXT, text::md5),
    Native::new("string_split", 2, TEXTS, text::split),
    Native::new("regexp_extract", 3, TEXT, text::regexp_extract),
    Native::new("regexp_extract_all", 3, TEXTS, text::regexp_extract_all),
    Native::new("regexp_split_to_array", 2, TEXTS, text::regexp_split),
    Native::new("regexp_substring", 2, TEXT, text::regexp_substring),
    Native::new("regexp_operator", 2, BOOLEAN, text::regexp_operator),
    Native::new("interval_seconds", 1, |_| DataType::Float64, time::interval_seconds),
    Native::new("to_seconds", 1, |_| DataType::Duration(TimeUnit::Microsecond), time::to_seconds),
    Native::new("without_months", 1, |_| DataType::Interval(IntervalUnit::MonthDayNano), time::without_months),
    Native::new("date_diff", 3, WHOLE, time::date_diff),
    Native::new("list_quantile_cont", 2, lists::interpolated_type, lists::quantile_cont),
    Native::new("list_quantile_disc", 2, lists::item_type, lists::quantile_disc),
    Native::new("list_mode", 1, lists::item_type, lists::mode),
    // `typed` replaces each of these by what suits the type of its argument.
    Native::new("sum_input", 1, WHOLE, replaced),
    Native::new("sum_result", 1, WHOLE, replaced),
    Native::new("avg_input", 1, WHOLE, replaced),
    Native::new("as_text", 1, TEXT, replaced),
    Native::new("epoch_ms", 1, WHOLE, replaced),
];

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
