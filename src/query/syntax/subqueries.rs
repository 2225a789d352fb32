//! Subqueries that DataFusion would refuse, or would run more often than once.

use anyhow::Result;
use datafusion::sql::sqlparser::ast::{
    Cte, CteAsMaterialized, Expr, FunctionArgumentClause, FunctionArguments, GroupByExpr, LimitClause, OrderByKind,
    Query, SelectItem, SetExpr, VisitMut,
};

use super::macros::function_name;
use super::names::column_name;
use super::template::expression;
use super::walk::{Pass, walk};

/// Whether a part of a query gives other values each time it runs.
pub fn is_random(node: &mut impl VisitMut) -> Result<bool> {
    struct FindRandom(bool);

    impl Pass for FindRandom {
        fn enter_expression(&mut self, part: &mut Expr) -> Result<()> {
            self.0 |=
                matches!(part, Expr::Function(call) if ["random", "rand", "uuid"].contains(&&*function_name(call)));
            Ok(())
        }
    }

    let mut found = FindRandom(false);
    walk(node, &mut found).map(|()| found.0)
}

/// Makes every reader of a random part of a WITH clause see the same rows.
pub fn run_once_if_random(part: &mut Cte) -> Result<()> {
    part.materialized = is_random(part)?.then_some(CteAsMaterialized::Materialized);
    Ok(())
}

/// A subquery that looks up one column, as an aggregate. Only an aggregate may refer to the enclosing query.
pub fn as_aggregate(query: &Query) -> Result<Option<Expr>> {
    let mut query = Box::new(query.clone());
    let SetExpr::Select(select) = &mut *query.body else { return Ok(None) };
    let [SelectItem::UnnamedExpr(column)] = &mut select.projection[..] else { return Ok(None) };
    let is_plain = column_name(column).is_some()
        && matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
        && select.distinct.is_none()
        && select.qualify.is_none()
        && select.selection.is_some()
        && query.fetch.is_none();
    let keys = match query.order_by.take().map(|order| order.kind) {
        None => Vec::new(),
        Some(OrderByKind::Expressions(keys)) if keys.iter().all(|key| column_name(&key.expr).is_some()) => keys,
        Some(_) => return Ok(None),
    };
    match query.limit_clause.take() {
        None if is_plain => {
            *column = expression("array_agg($1)", &[column])?;
            expression("only_item($1)", &[&Expr::Subquery(query)]).map(Some)
        }
        Some(LimitClause::LimitOffset { limit: Some(limit), offset: None, .. })
            if is_plain && limit.to_string() == "1" =>
        {
            *column = expression("first_value($1)", &[column])?;
            if let Expr::Function(call) = column
                && let FunctionArguments::List(list) = &mut call.args
            {
                list.clauses.extend((!keys.is_empty()).then_some(FunctionArgumentClause::OrderBy(keys)));
            }
            Ok(Some(Expr::Subquery(query)))
        }
        _ => Ok(None),
    }
}
