//! An expression with its type, and the conversions that the rules need.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::functions::expr_fn as builtin;
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, binary_expr, cast, lit};

use crate::query::functions::call;

/// Holds any 64-bit integer. A sum of such numbers has ten more digits.
pub const WHOLE: DataType = DataType::Decimal128(20, 0);
pub const TIME: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// Arithmetic on numbers with more decimal places than this is left to floats.
const MOST_PLACES: i8 = 9;

/// An expression with its type.
pub struct Operand {
    pub value: Expr,
    pub kind: DataType,
}

impl Operand {
    pub fn new(value: &Expr, schema: &DFSchema) -> Result<Self> {
        Ok(Self { kind: value.get_type(schema)?, value: value.clone() })
    }

    pub fn to(&self, kind: DataType) -> Expr {
        if self.kind == kind { self.value.clone() } else { cast(self.value.clone(), kind) }
    }

    pub fn float(&self) -> Expr {
        self.to(DataType::Float64)
    }

    pub fn is_span(&self) -> bool {
        matches!(self.kind, DataType::Duration(_) | DataType::Interval(_))
    }

    pub fn seconds(&self) -> Expr {
        call("interval_seconds", vec![self.value.clone()])
    }

    /// Whether it is a time or a date.
    pub fn is_instant(&self) -> bool {
        matches!(self.kind, DataType::Timestamp(..) | DataType::Date32)
    }

    /// The operand as an exact decimal, if it is one in PostgreSQL and DuckDB, and whether it has a fraction.
    pub fn exact(&self, schema: &DFSchema) -> Option<(Expr, bool)> {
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
    pub fn text(&self) -> Result<Expr> {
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
