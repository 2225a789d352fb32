//! Tells which columns a part of a query has, by having DataFusion plan that part alone.

use anyhow::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, SetExpr, TableWithJoins, With};

use super::template;

/// A column that a FROM clause offers.
#[derive(Clone)]
pub struct InputColumn {
    pub name: String,
    /// The expression that reads it, with its table's name if that has one.
    pub value: Expr,
}

pub struct NameScope<'a> {
    pub plan: &'a dyn Fn(Box<Query>) -> Result<LogicalPlan>,
    /// The WITH clause of each enclosing query, outermost first.
    pub clauses: Vec<Option<With>>,
}

impl NameScope<'_> {
    /// The columns of a query. It fails for one that refers to an enclosing query.
    pub fn columns(&self, mut query: Box<Query>) -> Result<Vec<InputColumn>> {
        for clause in self.clauses.iter().rev().flatten().filter(|clause| !clause.cte_tables.is_empty()) {
            query = template::of_body(SetExpr::Query(query))?;
            query.with = Some(clause.clone());
        }
        let plan = (self.plan)(query)?;
        let offered = plan.schema().iter().map(|(table, field)| {
            let name = Ident::with_quote('"', field.name());
            let value = match table {
                Some(table) => Expr::CompoundIdentifier(vec![Ident::with_quote('"', table.table()), name]),
                None => Expr::Identifier(name),
            };
            InputColumn { name: field.name().clone(), value }
        });
        Ok(offered.collect())
    }

    /// The columns of a FROM clause.
    pub fn inputs(&self, from: &[TableWithJoins]) -> Result<Vec<InputColumn>> {
        if from.is_empty() {
            return Ok(Vec::new());
        }
        let mut query = template::query("SELECT *", &[])?;
        if let SetExpr::Select(select) = &mut *query.body {
            select.from = from.into();
        }
        self.columns(query)
    }
}
