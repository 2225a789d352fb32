//! The corrections to DataFusion that depend on the types of operands. They apply as each expression is planned.

mod case;
mod operand;
mod operations;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::functions::expr_fn as builtin;
use datafusion::functions_nested::expr_fn::array_length;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr, RawScalarExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator as Sql;

use super::functions::{call, value_counts};
use case::typed_case;
use operand::{Operand, TIME, WHOLE};
use operations::{beside, operation};

#[derive(Debug)]
pub struct TypedRules;

impl ExprPlanner for TypedRules {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        if matches!(raw.op, Sql::And | Sql::Or) {
            return Ok(PlannerResult::Original(raw));
        }
        let left = Operand::new(&raw.left, schema)?;
        let right = Operand::new(&raw.right, schema)?;
        let (left, right) = match raw.op {
            Sql::StringConcat if left.kind.is_nested() || right.kind.is_nested() => (left.value, right.value),
            Sql::StringConcat => (left.text()?, right.text()?),
            // DataFusion compares intervals field by field, so that one day is more than 25 hours.
            Sql::Eq | Sql::NotEq | Sql::Lt | Sql::LtEq | Sql::Gt | Sql::GtEq if left.is_span() || right.is_span() => {
                if left.kind.is_numeric() || right.kind.is_numeric() {
                    return plan_err!("an interval cannot be compared with a number; epoch(…) gives its seconds");
                }
                (call("interval_length", vec![left.value]), call("interval_length", vec![right.value]))
            }
            _ => match operation(&left, &raw.op, &right, schema) {
                Some(planned) => return Ok(PlannerResult::Planned(planned)),
                None => (beside(&left, &right), beside(&right, &left)),
            },
        };
        Ok(PlannerResult::Original(RawBinaryExpr { op: raw.op, left, right }))
    }

    fn plan_scalar(&self, mut raw: RawScalarExpr, schema: &DFSchema) -> Result<PlannerResult<RawScalarExpr>> {
        if raw.func.name() == "typed_case"
            && let Some(Expr::Case(case)) = raw.args.pop()
        {
            return typed_case(case, schema).map(PlannerResult::Planned);
        }
        let arguments = raw.args.iter().map(|value| Operand::new(value, schema)).collect::<Result<Vec<_>>>()?;
        let planned = match (raw.func.name(), &arguments[..]) {
            ("sum_input", [x]) => match x.kind {
                DataType::Int64 | DataType::UInt64 => x.to(WHOLE),
                DataType::Boolean => x.to(DataType::Int32),
                DataType::Float32 => x.float(),
                // A sum of decimals wraps, so it needs twice their bits.
                DataType::Float64
                    if let Some((exact, true)) = x.exact(schema)
                        && let DataType::Decimal128(_, places) = exact.get_type(schema)? =>
                {
                    cast(exact, DataType::Decimal256(50, places))
                }
                _ if x.is_span() => x.seconds(),
                _ => x.value.clone(),
            },
            ("avg_input", [x]) if x.is_span() => x.seconds(),
            // A sum of floats would lose the last digits of the microseconds since 1970.
            ("avg_input", [x]) if x.is_instant() => cast(cast(x.to(TIME), DataType::Int64), WHOLE),
            ("avg_input", [x]) if x.kind.is_numeric() => x.float(),
            ("sum_result" | "avg_result", [x, item]) if item.is_span() => call("to_seconds", vec![x.value.clone()]),
            ("avg_result", [x, item]) if item.is_instant() => {
                // An average has four decimal places. DuckDB rounds half a microsecond down.
                time_of_micros(x.value.clone() - lit(ScalarValue::Decimal128(Some(1), 5, 4)))
            }
            ("sum_result", [x, item]) if item.kind.is_floating() => x.float(),
            ("sum_result", [x, _]) if matches!(x.kind, DataType::Decimal128(_, 0)) => x.to(DataType::Int64),
            ("widened_for", [x, default]) if x.kind.is_integer() && default.kind.is_floating() => x.float(),
            ("negate", [x]) if x.kind.is_integer() => call("checked_subtract", vec![lit(0i64), x.to(DataType::Int64)]),
            ("negate", [x]) if x.kind.is_floating() => lit(0.0) - x.value.clone(),
            ("negate", [x]) => -x.value.clone(),
            (name @ ("list_quantile_cont" | "list_quantile_disc" | "list_mode"), [values, ..])
                if let Some(counts) = counted(&values.value, schema) =>
            {
                let others = raw.args[1..].iter().cloned();
                call(&name.replace("list_", "counted_"), std::iter::once(counts).chain(others).collect())
            }
            ("without_views", [x]) if x.kind == DataType::Utf8View => x.to(DataType::Utf8),
            ("without_views", [x]) => x.value.clone(),
            ("in_utc", [x]) if matches!(x.kind, DataType::Timestamp(_, Some(_))) => x.to(utc_time()),
            ("whole_number_input", [x]) if x.kind.is_string() => call("rounded_text", vec![x.value.clone()]),
            ("sum_result" | "avg_result" | "avg_input" | "in_utc" | "whole_number_input" | "widened_for", [x, ..]) => {
                x.value.clone()
            }
            ("to_timestamp", [x]) if x.kind.is_numeric() => time_of_micros(x.float() * lit(1e6)),
            ("date_bin", [_, x, ..]) if x.kind == DataType::Date32 => cast(raw.func.call(raw.args), DataType::Date32),
            ("round", [x, ..])
                if x.kind == DataType::Float64
                    && let Some((exact, true)) = x.exact(schema) =>
            {
                raw.args[0] = exact;
                cast(raw.func.call(raw.args), DataType::Float64)
            }
            ("greatest" | "least", all) if all.iter().any(Operand::is_span) => {
                call("to_seconds", vec![raw.func.call(all.iter().map(Operand::seconds).collect())])
            }
            ("coalesce", [first, ..]) if first.kind.is_temporal() => {
                let typed = |x: &Operand| if x.kind.is_string() { x.to(first.kind.clone()) } else { x.value.clone() };
                raw.func.call(arguments.iter().map(typed).collect())
            }
            ("as_text", [x]) if x.kind.is_string() => x.value.clone(),
            ("as_text", [x]) => cast(x.text()?, DataType::Utf8),
            ("character_length", [x]) if x.kind.is_nested() => cast(array_length(x.value.clone()), DataType::Int64),
            ("epoch_ms", [x]) if x.kind.is_integer() => {
                cast(cast(x.to(DataType::Int64), DataType::Timestamp(TimeUnit::Millisecond, None)), TIME)
            }
            ("epoch_ms", [x]) => {
                let micros = if x.is_span() { builtin::round(vec![x.seconds() * lit(1e6)]) } else { x.to(TIME) };
                cast(micros, DataType::Int64) / lit(1000i64)
            }
            ("date_part", [part, x]) if x.is_span() => part_of_span(&part.value, x)?,
            ("substr", [text, pattern]) if pattern.kind.is_string() => {
                call("regexp_substring", vec![text.value.clone(), pattern.value.clone()])
            }
            ("concat" | "concat_ws", _) => {
                raw.args = arguments.iter().map(Operand::text).collect::<Result<_>>()?;
                return Ok(PlannerResult::Original(raw));
            }
            _ => return Ok(PlannerResult::Original(raw)),
        };
        Ok(PlannerResult::Planned(planned))
    }
}

/// The counts of the values that an aggregate collects, if those are whole numbers.
fn counted(collected: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Expr::AggregateFunction(mut aggregate) = collected.clone() else { return None };
    let value = Operand::new(aggregate.params.args.first()?, schema).ok()?;
    let is_plain = aggregate.func.name() == "array_agg" && !aggregate.params.distinct;
    aggregate.func = value_counts();
    aggregate.params.args = vec![value.to(DataType::Int64)];
    (is_plain && value.kind.is_integer()).then_some(Expr::AggregateFunction(aggregate))
}

fn utc_time() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

fn time_of_micros(micros: Expr) -> Expr {
    cast(cast(builtin::round(vec![micros]), DataType::Int64), utc_time())
}

/// `extract` from a span of time. DataFusion drops the fraction of its `epoch`, and gives totals for its other parts.
fn part_of_span(part: &Expr, span: &Operand) -> Result<Expr> {
    let name = part.as_literal().and_then(|name| name.try_as_str().flatten()).unwrap_or_default().to_lowercase();
    let count = |unit: f64| cast(span.seconds() / lit(unit), DataType::Int64);
    Ok(match name.trim_matches('\'').trim_end_matches('s') {
        "epoch" => span.seconds(),
        // An interval that was written out keeps its days and its hours apart.
        "day" | "hour" if matches!(span.kind, DataType::Interval(_)) => {
            builtin::date_part(part.clone(), span.value.clone())
        }
        "day" => count(86_400.0),
        "hour" => count(3600.0) % lit(24i64),
        "minute" => count(60.0) % lit(60i64),
        "second" => count(1.0) % lit(60i64),
        "millisecond" => {
            cast(builtin::round(vec![span.seconds() * lit(1e6)]), DataType::Int64) / lit(1000i64) % lit(60_000i64)
        }
        _ => return plan_err!("an interval has the parts epoch, day, hour, minute, second and millisecond"),
    })
}
