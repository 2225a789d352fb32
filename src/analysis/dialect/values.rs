//! Single expressions: counts, which have 32 bits in polars and would wrap, running totals, searches and times.

use anyhow::{Result, ensure};
use chrono::DateTime;
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value, WindowFrameUnits, WindowType,
};
use datafusion::sql::sqlparser::parser::Parser;

use super::groups::is_aggregate;
use super::{column_name, parse};

/// The functions that give unsigned 32-bit numbers.
const NARROW: [&str; 11] = [
    "count",
    "length",
    "char_length",
    "character_length",
    "octet_length",
    "bit_length",
    "array_length",
    "strpos",
    "rank",
    "dense_rank",
    "row_number",
];

pub fn mend(expression: &mut Expr) -> Result<()> {
    match expression {
        Expr::Function(call) => {
            check_window(call)?;
            escape_needle(call);
            widened(call).map_or(Ok(()), |wide| replace(wide, expression))
        }
        Expr::Position { expr, r#in } => {
            replace(format!("strpos({}, {expr})", r#in), expression)?;
            mend(expression)
        }
        // Polars leaves these null for a null.
        Expr::IsNotTrue(value) => replace(format!("(({value}) IS DISTINCT FROM TRUE)"), expression),
        Expr::IsNotFalse(value) => replace(format!("(({value}) IS DISTINCT FROM FALSE)"), expression),
        Expr::BinaryOp { left, right, .. } => mend_time(left, right).and_then(|()| mend_time(right, left)),
        Expr::Between { expr, low, high, .. } => mend_time(expr, low).and_then(|()| mend_time(expr, high)),
        _ => Ok(()),
    }
}

fn replace(sql: String, expression: &mut Expr) -> Result<()> {
    parse(&sql, Parser::parse_expr).map(|new| *expression = new)
}

fn widened(call: &Function) -> Option<String> {
    let arguments = call.args.to_string();
    match call.name.to_string().to_ascii_lowercase().as_str() {
        // Polars sums a constant once, not once a row.
        "sum" if arguments.trim_matches(['(', ')']).parse::<f64>().is_ok_and(f64::is_finite) => {
            let rest = call.to_string().split_off("sum".len() + arguments.len());
            Some(format!("(CAST(count(*){rest} AS BIGINT) * {arguments})"))
        }
        // A product leaves a sum of fractions as it is.
        "sum" => Some(format!("({call} * CAST(1 AS BIGINT))")),
        name => NARROW.contains(&name).then(|| format!("CAST({call} AS BIGINT)")),
    }
}

/// Polars takes what `strpos` looks for as a regular expression.
fn escape_needle(call: &mut Function) {
    if call.name.to_string().eq_ignore_ascii_case("strpos")
        && let FunctionArguments::List(list) = &mut call.args
        && let [_, FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(needle)))] = &mut list.args[..]
        && let Value::SingleQuotedString(text) = &mut needle.value
    {
        *text = regex::escape(text);
    }
}

/// In an ordered window, polars ignores ties, and for most aggregates the order too.
fn check_window(call: &Function) -> Result<()> {
    let Some(WindowType::WindowSpec(window)) = &call.over else { return Ok(()) };
    let by_rows = window.window_frame.as_ref().is_some_and(|frame| frame.units == WindowFrameUnits::Rows);
    let can_run = ["sum", "count", "min", "max"].contains(&call.name.to_string().to_ascii_lowercase().as_str());
    ensure!(
        window.order_by.is_empty() || !is_aggregate(call) || by_rows && can_run,
        "{call} is not supported. sum, count, min and max can run over ordered rows, if the window ends with \
         ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
    );
    Ok(())
}

/// Polars compares a column of times only with plain text that has no zone.
fn mend_time(column: &Expr, value: &mut Expr) -> Result<()> {
    if !column_name(column).is_some_and(|name| name.value.ends_with("_at")) {
        return Ok(());
    }
    let text = match &*value {
        Expr::Value(literal) => literal.clone().into_string(),
        Expr::TypedString(typed) => typed.value.clone().into_string(),
        _ => None,
    };
    if let Some(text) = text.filter(|text| !text.contains('\'')) {
        let in_utc = DateTime::parse_from_rfc3339(&text).map_or(text, |time| time.naive_utc().to_string());
        replace(format!("'{in_utc}'"), value)?;
    }
    Ok(())
}
