//! Has DataFusion turn a syntax tree into a logical plan.
//!
//! `SessionState::statement_to_plan` is async, so calling it would compile DataFusion's whole SQL planner again in this
//! crate. The function that plans one expression is compiled already. So a query is planned as `EXISTS (query)`, and
//! the plan is taken out of the result.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{DFSchema, internal_err};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, DescribeAlias, Query, Statement, TableFactor};

use super::table::QueryTable;

/// The plan of a query, or of its `EXPLAIN` or `DESCRIBE`.
pub fn plan_statement(state: &SessionState, statement: Statement) -> Result<LogicalPlan> {
    match statement {
        Statement::Query(query) => plan_query(state, query),
        Statement::Explain { describe_alias, statement, verbose, analyze, .. } => {
            let plan = plan_statement(state, *statement)?;
            match describe_alias {
                DescribeAlias::Explain => LogicalPlanBuilder::new(plan).explain(verbose, analyze)?.build(),
                _ => LogicalPlanBuilder::describe(plan.schema().inner().clone())?.build(),
            }
        }
        _ => internal_err!("the parser accepts only queries"),
    }
}

pub fn plan_query(state: &SessionState, query: Box<Query>) -> Result<LogicalPlan> {
    let exists = ast::ExprWithAlias { expr: ast::Expr::Exists { subquery: query, negated: false }, alias: None };
    match state.create_logical_expr_from_sql_expr(exists, &DFSchema::empty())? {
        Expr::Exists(exists) => Ok(Arc::unwrap_or_clone(exists.subquery.subquery)),
        _ => internal_err!("EXISTS was planned as something else"),
    }
}

/// Finds a query's tables by name. The planner of expressions does not look in DataFusion's catalog.
#[derive(Debug)]
pub struct NamedTables(pub HashMap<String, Arc<QueryTable>>);

impl RelationPlanner for NamedTables {
    fn plan_relation(
        &self,
        mut relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if let TableFactor::Table { name, alias, args: None, .. } = &mut relation
            && let reference = context.object_name_to_table_reference(name.clone())?
            && reference.schema().is_none_or(|schema| schema == "public")
            && context.get_cte(&reference).is_none()
            && let Some(table) = self.0.get(reference.table())
        {
            let scan = LogicalPlanBuilder::scan(reference, provider_as_source(table.clone()), None)?.build()?;
            return Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(scan, alias.take()))));
        }
        Ok(RelationPlanning::Original(Box::new(relation)))
    }
}
