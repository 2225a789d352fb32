//! The corrections to DataFusion that need a whole step of the plan, and not just one expression.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, LogicalPlan, Projection, SortExpr, Window, WindowFunctionDefinition, cast, ident,
};

use super::sliding;

/// The aggregates whose result depends on the order of their rows.
const ORDERED_AGGREGATES: [&str; 4] = ["array_agg", "string_agg", "first_value", "last_value"];

pub fn correct(plan: LogicalPlan) -> Result<LogicalPlan> {
    let corrected = plan.transform_up_with_subqueries(|step| {
        Ok(Transformed::yes(match step {
            LogicalPlan::Aggregate(step) => LogicalPlan::Aggregate(lift_subqueries(keep_input_order(step)?)?),
            LogicalPlan::Window(step) => LogicalPlan::Window(slide_exactly(step)?),
            other => return Ok(Transformed::no(other)),
        }))
    });
    Ok(corrected?.data)
}

/// Changes the parts of some expressions, which keep their names, since later steps refer to those.
fn rewrite(expressions: Vec<Expr>, change: &mut dyn FnMut(&mut Expr) -> Result<()>) -> Result<Vec<Expr>> {
    let mut changed = Vec::new();
    for expression in expressions {
        let name = NamePreserver::new_for_projection().save(&expression);
        let new = expression.transform_down(|mut part| change(&mut part).map(|()| Transformed::yes(part)))?;
        changed.push(name.restore(new.data));
    }
    Ok(changed)
}

fn with_columns(input: LogicalPlan, added: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    let columns = input.schema().columns().into_iter().map(Expr::Column).chain(added).collect();
    Projection::try_new(columns, Arc::new(input)).map(LogicalPlan::Projection)
}

/// DataFusion cannot run `IN (SELECT …)` or `EXISTS` inside an aggregate, so each becomes a column of its input.
fn lift_subqueries(step: Aggregate) -> Result<Aggregate> {
    let mut lifted = Vec::new();
    let mut lift = |part: &mut Expr| {
        if matches!(part, Expr::InSubquery(_) | Expr::Exists(_)) {
            let name = format!("subquery:{}", lifted.len());
            lifted.push(std::mem::replace(part, ident(&name)).alias(name));
        }
        Ok(())
    };
    let groups = rewrite(step.group_expr.clone(), &mut lift)?;
    let aggregates = rewrite(step.aggr_expr.clone(), &mut lift)?;
    if lifted.is_empty() {
        return Ok(step);
    }
    Aggregate::try_new(with_columns(Arc::unwrap_or_clone(step.input), lifted)?.into(), groups, aggregates)
}

/// DataFusion drops the ORDER BY of a subquery that is aggregated, so the aggregates that need it take it over.
fn keep_input_order(step: Aggregate) -> Result<Aggregate> {
    let needs_order = |part: &Expr| {
        matches!(part, Expr::AggregateFunction(call) if ORDERED_AGGREGATES.contains(&call.func.name())
            && call.params.order_by.is_empty() && !call.params.distinct)
    };
    if !step.aggr_expr.iter().any(needs_order) {
        return Ok(step);
    }
    let Some((input, keys)) = with_sort_keys(&step.input)? else { return Ok(step) };
    let aggregates = rewrite(step.aggr_expr, &mut |part| {
        if needs_order(part)
            && let Expr::AggregateFunction(call) = part
        {
            call.params.order_by = keys.clone();
        }
        Ok(())
    })?;
    Aggregate::try_new(input.into(), step.group_expr, aggregates)
}

/// If a plan's rows are sorted: the plan with a further column for each key, and the order in terms of those.
fn with_sort_keys(plan: &LogicalPlan) -> Result<Option<(LogicalPlan, Vec<SortExpr>)>> {
    match plan {
        LogicalPlan::Sort(sort) => {
            let name = |number| format!("order:{number}");
            let numbered = || sort.expr.iter().enumerate();
            // As for the keys that a query writes out, text is copied, since views are slow to collect.
            let copied = |key: &Expr| match key.get_type(plan.schema()) {
                Ok(DataType::Utf8View) => cast(key.clone(), DataType::Utf8),
                _ => key.clone(),
            };
            let columns = numbered().map(|(number, key)| copied(&key.expr).alias(name(number)));
            let keys = numbered().map(|(number, key)| key.with_expr(ident(name(number))));
            Ok(Some((with_columns(plan.clone(), columns)?, keys.collect())))
        }
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) => {
            let Some((input, keys)) = with_sort_keys(plan.inputs()[0])? else { return Ok(None) };
            let mut expressions = plan.expressions();
            if let LogicalPlan::Projection(_) = plan {
                expressions.extend(keys.iter().map(|key| key.expr.clone()));
            }
            Ok(Some((plan.with_new_exprs(expressions, vec![input])?, keys)))
        }
        _ => Ok(None),
    }
}

fn slide_exactly(mut step: Window) -> Result<Window> {
    step.window_expr = rewrite(step.window_expr, &mut |part| {
        if let Expr::WindowFunction(_) = part
            && part.get_type(step.input.schema())? == DataType::Float64
            && let Expr::WindowFunction(call) = part
            && !call.params.window_frame.start_bound.is_unbounded()
            && !call.params.distinct
            && let Some(exact) = sliding::replacement(call.fun.name())
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(exact);
        }
        Ok(())
    })?;
    Ok(step)
}
