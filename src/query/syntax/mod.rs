//! Parses a query, and rewrites or refuses what DataFusion would lack or misread. All of it works on the syntax tree.

mod expressions;
mod formats;
mod joins;
mod macros;
mod names;
mod parser;
mod queries;
mod scope;
mod subqueries;
pub mod template;
pub mod walk;

use anyhow::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{Query, Statement};

pub use expressions::with_seconds;
pub use macros::{arguments, function_name};
pub use names::name_columns;
pub use parser::parse;

/// Rewrites a statement whose columns have been named. `plan` is asked which columns a part of it has.
pub fn rewrite(statement: &mut Statement, plan: &dyn Fn(Box<Query>) -> Result<LogicalPlan>) -> Result<()> {
    let refused = |error: anyhow::Error| anyhow::anyhow!("the query cannot run: {error:#}");
    walk::walk(statement, &mut expressions::Expressions).map_err(refused)?;
    walk::walk(statement, &mut queries::Queries::new(plan)).map_err(refused)
}
