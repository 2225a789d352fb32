//! The corrections to DataFusion that depend on the types of operands. They apply as each expression is planned.

use arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::functions::expr_fn as builtin;
use datafusion::functions_nested::expr_fn::array_length;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr, RawScalarExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, binary_expr, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator as Sql;

use super::functions::{call, value_counts};
use super::syntax::with_seconds;

/// Holds any 64-bit integer. A sum of such numbers has ten more digits.
const WHOLE: DataType = DataType::Decimal128(20, 0);
const TIME: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// Arithmetic on numbers with more decimal places than this is left to floats.
const MOST_PLACES: i8 = 9;

#[derive(Debug)]
pub struct TypedRules;

/// An expression with its type.
struct Operand {
    value: Expr,
    kind: DataType,
}

impl Operand {
    fn new(value: &Expr, schema: &DFSchema) -> Result<Self> {
        Ok(Self { kind: value.get_type(schema)?, value: value.clone() })
    }

    fn to(&self, kind: DataType) -> Expr {
        if self.kind == kind { self.value.clone() } else { cast(self.value.clone(), kind) }
    }

    fn float(&self) -> Expr {
        self.to(DataType::Float64)
    }

    fn is_span(&self) -> bool {
        matches!(self.kind, DataType::Duration(_) | DataType::Interval(_))
    }

    fn seconds(&self) -> Expr {
        call("interval_seconds", vec![self.value.clone()])
    }

    /// The operand as a float. A time or a span gives its seconds.
    fn quantity(&self) -> Expr {
        match self.kind {
            _ if self.is_span() => self.seconds(),
            DataType::Timestamp(..) | DataType::Date32 => {
                cast(cast(self.to(TIME), DataType::Int64), DataType::Float64) / lit(1e6)
            }
            _ => self.float(),
        }
    }

    /// The operand as an exact decimal, if it is one in PostgreSQL and DuckDB, and whether it has a fraction.
    fn exact(&self, schema: &DFSchema) -> Option<(Expr, bool)> {
        match &self.value {
            Expr::Literal(ScalarValue::Float64(Some(number)), _) => {
                let text = number.to_string();
                let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
                let places = i8::try_from(places).ok().filter(|places| *places <= MOST_PLACES && text.len() <= 16)?;
                let decimal = ScalarValue::Decimal128(Some(text.replace('.', "").parse().ok()?), 16, places);
                Some((lit(decimal), places > 0))
            }
            Expr::Cast(cast) if self.kind == DataType::Float64 && matches!(*cast.expr, Expr::BinaryExpr(_)) => {
                let is_exact = matches!(cast.expr.get_type(schema), Ok(DataType::Decimal128(_, ..=MOST_PLACES)));
                is_exact.then(|| ((*cast.expr).clone(), true))
            }
            _ => self.kind.is_integer().then(|| (self.to(WHOLE), false)),
        }
    }

    /// The operand as PostgreSQL and DuckDB write it when they need text.
    fn text(&self) -> Result<Expr> {
        match &self.kind {
            DataType::Timestamp(_, zone) => {
                let digits = builtin::to_char(self.value.clone(), lit("%Y-%m-%d %H:%M:%S%.6f"));
                let trimmed = builtin::rtrim(vec![builtin::rtrim(vec![digits, lit("0")]), lit(".")]);
                Ok(if zone.is_some() { binary_expr(trimmed, Operator::StringConcat, lit("+00")) } else { trimmed })
            }
            DataType::Float64 => Ok(call("float_text", vec![self.value.clone()])),
            kind if kind.is_integer() => Ok(self.to(DataType::Utf8)),
            _ if self.is_span() => plan_err!("an interval cannot become text; epoch(…) gives its seconds"),
            _ => Ok(self.value.clone()),
        }
    }
}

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
        let arguments = raw.args.iter().map(|value| Operand::new(value, schema)).collect::<Result<Vec<_>>>()?;
        let planned = match (raw.func.name(), &arguments[..]) {
            ("sum_input", [x]) => match x.kind {
                DataType::Int64 | DataType::UInt64 => x.to(WHOLE),
                DataType::Boolean => x.to(DataType::Int32),
                DataType::Float32 => x.float(),
                _ if x.is_span() => x.seconds(),
                _ => x.value.clone(),
            },
            ("avg_input", [x]) if x.kind.is_numeric() || x.kind.is_temporal() => x.quantity(),
            ("sum_result" | "avg_result", [x, item]) if item.is_span() => call("to_seconds", vec![x.value.clone()]),
            ("avg_result", [x, item]) if item.kind.is_temporal() => time_of_seconds(x),
            ("sum_result", [x, _]) if matches!(x.kind, DataType::Decimal128(_, 0)) => x.to(DataType::Int64),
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
            ("sum_result" | "avg_result" | "avg_input" | "in_utc" | "whole_number_input", [x, ..]) => x.value.clone(),
            ("to_timestamp", [x]) if x.kind.is_numeric() => time_of_seconds(x),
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

fn time_of_seconds(seconds: &Operand) -> Expr {
    cast(cast(builtin::round(vec![seconds.float() * lit(1e6)]), DataType::Int64), utc_time())
}

/// An operation for which DataFusion would truncate, wrap or do something else; none where it is right.
fn operation(left: &Operand, operator: &Sql, right: &Operand, schema: &DFSchema) -> Option<Expr> {
    let integers = left.kind.is_integer() && right.kind.is_integer();
    let numbers = left.kind.is_numeric() && right.kind.is_numeric();
    let whole = |operand: &Operand| operand.to(DataType::Int64);
    let checked = |name| call(name, vec![whole(left), whole(right)]);
    let exactly = |operator| {
        let (left, left_has_fraction) = left.exact(schema)?;
        let (right, right_has_fraction) = right.exact(schema)?;
        (left_has_fraction || right_has_fraction).then(|| cast(binary_expr(left, operator, right), DataType::Float64))
    };
    let span = |seconds| call("to_seconds", vec![seconds]);
    let matching = || call("regexp_operator", vec![left.value.clone(), right.value.clone()]);
    Some(match operator {
        Sql::Plus if integers => checked("checked_add"),
        Sql::Minus if integers => checked("checked_subtract"),
        Sql::Multiply if integers => checked("checked_multiply"),
        Sql::Modulo if integers => whole(left) % whole(right),
        Sql::DuckIntegerDivide if integers => whole(left) / whole(right),
        Sql::Plus if numbers => exactly(Operator::Plus)?,
        Sql::Minus if numbers => exactly(Operator::Minus)?,
        Sql::Multiply if numbers => exactly(Operator::Multiply)?,
        Sql::Modulo if numbers => exactly(Operator::Modulo)?,
        Sql::Plus | Sql::Minus if matches!(left.kind, DataType::Duration(_)) && right.is_span() => {
            span(if *operator == Sql::Plus {
                left.seconds() + right.seconds()
            } else {
                left.seconds() - right.seconds()
            })
        }
        Sql::Plus if matches!(left.kind, DataType::Timestamp(..)) && right.kind.is_string() => {
            left.value.clone() + right.to(DataType::Interval(IntervalUnit::MonthDayNano))
        }
        Sql::Multiply if left.is_span() && right.kind.is_numeric() => scaled(left, right, span)?,
        Sql::Multiply if right.is_span() && left.kind.is_numeric() => scaled(right, left, span)?,
        Sql::Divide if left.is_span() && right.kind.is_numeric() => span(left.seconds() / right.float()),
        Sql::Divide | Sql::DuckIntegerDivide if !left.kind.is_temporal() && !right.kind.is_temporal() => {
            call("divide_floats", vec![left.float(), right.float()])
        }
        Sql::BitwiseXor => builtin::power(left.float(), right.float()),
        Sql::PGRegexMatch => matching(),
        Sql::PGRegexNotMatch => !matching(),
        _ => return None,
    })
}

/// A span of time multiplied by a number. DataFusion itself multiplies a number of months.
fn scaled(span: &Operand, factor: &Operand, from_seconds: impl Fn(Expr) -> Expr) -> Option<Expr> {
    let has_months = matches!(span.value, Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(interval)), _) if interval.months != 0);
    (!has_months).then(|| from_seconds(span.seconds() * factor.float()))
}

/// An operand as it is understood beside another: a date beside an interval is a time, and a time needs no seconds.
fn beside(operand: &Operand, other: &Operand) -> Expr {
    match (&operand.value, &operand.kind) {
        (_, DataType::Date32 | DataType::Date64) if other.is_span() => operand.to(TIME),
        (Expr::Literal(ScalarValue::Utf8(Some(text)), _), _) if matches!(other.kind, DataType::Timestamp(..)) => {
            lit(with_seconds(text))
        }
        _ => operand.value.clone(),
    }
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
