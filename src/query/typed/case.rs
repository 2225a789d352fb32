//! The type of a CASE. DataFusion makes text of all its results if some are numbers and some are text.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{Case, Expr, ExprSchemable, lit};

/// Reads a result in quotes as a number if another result is one, and refuses any other text beside a number.
pub fn typed_case(mut case: Case, schema: &DFSchema) -> Result<Expr> {
    let results: Vec<_> = case.when_then_expr.iter_mut().map(|(_, result)| result).chain(&mut case.else_expr).collect();
    let kinds = results.iter().map(|result| result.get_type(schema)).collect::<Result<Vec<_>>>()?;
    if !kinds.iter().any(DataType::is_numeric) {
        return Ok(Expr::Case(case));
    }
    let has_fraction = kinds.iter().any(|kind| kind.is_numeric() && !kind.is_integer());
    let number = if has_fraction { DataType::Float64 } else { DataType::Int64 };
    for (result, _) in results.into_iter().zip(kinds).filter(|(_, kind)| kind.is_string()) {
        let Some(value) = result.as_literal().and_then(|text| text.cast_to(&number).ok()) else {
            return plan_err!("the results of a CASE mix numbers and text; cast the numbers, as in status::TEXT");
        };
        **result = lit(value);
    }
    Ok(Expr::Case(case))
}
