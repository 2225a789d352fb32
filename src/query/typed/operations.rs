//! Arithmetic and the other operators between two operands.

use arrow::datatypes::{DataType, IntervalUnit};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::functions::expr_fn as builtin;
use datafusion::logical_expr::{Expr, Operator, binary_expr, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator as Sql;

use super::operand::{Operand, TIME};
use crate::query::functions::call;
use crate::query::syntax::with_seconds;

/// An operation for which DataFusion would truncate, wrap or do something else; none where it is right.
pub fn operation(left: &Operand, operator: &Sql, right: &Operand, schema: &DFSchema) -> Option<Expr> {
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
pub fn beside(operand: &Operand, other: &Operand) -> Expr {
    match (&operand.value, &operand.kind) {
        (_, DataType::Date32 | DataType::Date64) if other.is_span() => operand.to(TIME),
        (Expr::Literal(ScalarValue::Utf8(Some(text)), _), _) if matches!(other.kind, DataType::Timestamp(..)) => {
            lit(with_seconds(text))
        }
        _ => operand.value.clone(),
    }
}
