//! Joins with USING or NATURAL. DataFusion may take their shared columns from the wrong side, and reorders `*`.

use anyhow::{Context, Result, ensure};
use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Expr, Ident, Join, JoinConstraint, JoinOperator, Select, SelectItem, TableAlias, TableFactor,
    TableWithJoins,
};

use super::scope::{InputColumn, NameScope};
use super::template::expression;

/// Turns the USING and NATURAL of such a FROM clause into ON, and writes out `*`.
/// Returns the shared columns, each with the expression that its bare name stands for.
pub fn merge_shared_columns(select: &mut Select, scope: &NameScope) -> Result<Vec<InputColumn>> {
    for join in select.from.iter_mut().flat_map(|tables| &mut tables.joins) {
        match &mut join.join_operator {
            JoinOperator::Semi(on) => join.join_operator = JoinOperator::LeftSemi(on.clone()),
            JoinOperator::Anti(on) => join.join_operator = JoinOperator::LeftAnti(on.clone()),
            _ => {}
        }
    }
    if !select.from.iter_mut().any(has_shared_columns) {
        return Ok(Vec::new());
    }
    let mut from = select.from.clone();
    let mut shared = Vec::new();
    let merged: Result<Vec<_>> = from.iter_mut().map(|tables| merge(tables, scope, &mut shared)).collect();
    let has_wildcard = select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
    let mut all = match merged {
        Ok(columns) => columns.concat(),
        // A recursive or correlated table cannot be planned alone, and DataFusion gets these cases right.
        Err(_) if !has_wildcard && select.from.iter().flat_map(|tables| &tables.joins).all(is_inner) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(error),
    };
    select.from = from;
    for item in std::mem::take(&mut select.projection) {
        let SelectItem::Wildcard(options) = &item else {
            select.projection.push(item);
            continue;
        };
        ensure!(options.opt_replace.is_none(), "* REPLACE needs a join with ON in place of USING");
        let excluded = match &options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        let mut columns = all.clone();
        for name in excluded {
            let bare = if let [only] = &name.0[..] { only.as_ident() } else { None };
            let is_named = |column: &InputColumn| bare.is_some_and(|bare| bare.value == column.name);
            ensure!(columns.iter().any(is_named), "EXCLUDE needs the bare name of a column, which {name} is not");
            columns.retain(|column| !is_named(column));
        }
        select.projection.extend(columns.iter().map(select_item));
    }
    all.retain(|column| shared.contains(&column.name));
    Ok(all)
}

/// A column of a join as a column of a result.
pub fn select_item(column: &InputColumn) -> SelectItem {
    match column.value.clone() {
        expr @ Expr::CompoundIdentifier(_) => SelectItem::UnnamedExpr(expr),
        expr => SelectItem::ExprWithAlias { expr, alias: Ident::with_quote('"', &column.name) },
    }
}

pub fn has_shared_columns(tables: &mut TableWithJoins) -> bool {
    let is_shared = |on: &JoinConstraint| matches!(on, JoinConstraint::Using(_) | JoinConstraint::Natural);
    tables.joins.iter_mut().any(|join| parts(&mut join.join_operator).is_some_and(|(on, _)| is_shared(on)))
}

fn is_inner(join: &Join) -> bool {
    matches!(join.join_operator, JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_))
}

/// A join's condition, and the value of a shared column in terms of those of its two sides.
fn parts(operator: &mut JoinOperator) -> Option<(&mut JoinConstraint, &'static str)> {
    Some(match operator {
        JoinOperator::FullOuter(on) => (on, "coalesce($1, $2)"),
        JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (on, "$2"),
        JoinOperator::Join(on)
        | JoinOperator::Inner(on)
        | JoinOperator::Left(on)
        | JoinOperator::LeftOuter(on)
        | JoinOperator::LeftSemi(on)
        | JoinOperator::LeftAnti(on)
        | JoinOperator::CrossJoin(on) => (on, "$1"),
        _ => return None,
    })
}

/// Rewrites one chain of joins, and returns its columns.
fn merge(tables: &mut TableWithJoins, scope: &NameScope, shared: &mut Vec<String>) -> Result<Vec<InputColumn>> {
    let columns = |relation: &mut TableFactor, position: usize| {
        if let TableFactor::Derived { alias: alias @ None, .. } = relation {
            let name = Ident::with_quote('"', format!("subquery:{position}"));
            *alias = Some(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
        let columns = scope.inputs(&[TableWithJoins { relation: relation.clone(), joins: Vec::new() }])?;
        let is_named = columns.iter().all(|column| matches!(column.value, Expr::CompoundIdentifier(_)));
        ensure!(is_named, "each table of a join with USING needs a name; add AS and one");
        Ok(columns)
    };
    let mut left = columns(&mut tables.relation, 0)?;
    for (join, position) in tables.joins.iter_mut().zip(1..) {
        let mut right = columns(&mut join.relation, position)?;
        let only_filters = matches!(join.join_operator, JoinOperator::LeftSemi(_) | JoinOperator::LeftAnti(_));
        let (constraint, merged) = parts(&mut join.join_operator).context("write this join with ON")?;
        let names: Vec<String> = match &*constraint {
            JoinConstraint::Using(names) => {
                names.iter().filter_map(|name| name.0.last()?.as_ident()).map(|name| name.value.clone()).collect()
            }
            JoinConstraint::Natural => {
                let names = left.iter().map(|column| column.name.clone());
                names.filter(|name| right.iter().any(|column| column.name == *name)).collect()
            }
            _ => Vec::new(),
        };
        let mut condition = None;
        for name in names {
            let missing = || format!("USING needs a column \"{name}\" on both sides");
            let theirs = right.remove(right.iter().position(|column| column.name == name).with_context(missing)?);
            let mut candidates = left.iter_mut().filter(|column| column.name == name);
            let ours = candidates.next().with_context(missing)?;
            ensure!(candidates.next().is_none(), "several tables have a column \"{name}\"; write this join with ON");
            condition = Some(match condition {
                Some(before) => expression("$3 AND $1 = $2", &[&ours.value, &theirs.value, &before])?,
                None => expression("$1 = $2", &[&ours.value, &theirs.value])?,
            });
            ours.value = expression(merged, &[&ours.value, &theirs.value])?;
            shared.push(name);
        }
        if let Some(condition) = condition {
            *constraint = JoinConstraint::On(condition);
        }
        left.extend(right.into_iter().filter(|_| !only_filters));
    }
    Ok(left)
}
