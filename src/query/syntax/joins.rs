//! RIGHT and FULL joins with USING or NATURAL, whose shared columns DataFusion takes from the left side alone.

use anyhow::{Context, Result, bail, ensure};
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, JoinConstraint, JoinOperator, Select, SelectItem, TableFactor, TableWithJoins,
    WildcardAdditionalOptions,
};

use super::scope::{Offered, Scope};
use super::template::expression;

/// Turns the USING and NATURAL of such a FROM clause into ON, and writes out `*`.
/// Returns the shared columns, each with the expression that its bare name stands for.
pub fn merge_shared_columns(select: &mut Select, scope: &Scope) -> Result<Vec<Offered>> {
    if !select.from.iter().any(needs_merging) {
        return Ok(Vec::new());
    }
    let mut all = Vec::new();
    let mut shared = Vec::new();
    for tables in &mut select.from {
        all.extend(merge(tables, scope, &mut shared)?);
    }
    for item in std::mem::take(&mut select.projection) {
        let SelectItem::Wildcard(options) = &item else {
            select.projection.push(item);
            continue;
        };
        ensure!(
            *options == WildcardAdditionalOptions::default(),
            "name the columns of a RIGHT or FULL JOIN with USING"
        );
        for column in &all {
            let expr = column.value.clone();
            select.projection.push(match shared.contains(&column.name) {
                true => SelectItem::ExprWithAlias { expr, alias: Ident::with_quote('"', &column.name) },
                false => SelectItem::UnnamedExpr(expr),
            });
        }
    }
    all.retain(|column| shared.contains(&column.name));
    Ok(all)
}

pub fn needs_merging(tables: &TableWithJoins) -> bool {
    tables.joins.iter().any(|join| {
        let (JoinOperator::Right(on) | JoinOperator::RightOuter(on) | JoinOperator::FullOuter(on)) =
            &join.join_operator
        else {
            return false;
        };
        matches!(on, JoinConstraint::Using(_) | JoinConstraint::Natural)
    })
}

/// Rewrites one chain of joins, and returns its columns.
fn merge(tables: &mut TableWithJoins, scope: &Scope, shared: &mut Vec<String>) -> Result<Vec<Offered>> {
    let columns = |relation: &TableFactor| {
        let columns = scope.inputs(&[TableWithJoins { relation: relation.clone(), joins: Vec::new() }])?;
        let is_named = columns.iter().all(|column| matches!(column.value, Expr::CompoundIdentifier(_)));
        ensure!(is_named, "each subquery of a RIGHT or FULL JOIN with USING needs a name; add AS and one");
        Ok(columns)
    };
    let mut left = columns(&tables.relation)?;
    for join in &mut tables.joins {
        let mut right = columns(&join.relation)?;
        let (constraint, merged) = match &mut join.join_operator {
            JoinOperator::FullOuter(on) => (on, "coalesce($1, $2)"),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (on, "$2"),
            JoinOperator::Join(on)
            | JoinOperator::Inner(on)
            | JoinOperator::Left(on)
            | JoinOperator::LeftOuter(on)
            | JoinOperator::CrossJoin(on) => (on, "$1"),
            _ => bail!("write this RIGHT or FULL JOIN with ON"),
        };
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
            let ours = left.iter_mut().find(|column| column.name == name).with_context(missing)?;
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
        left.extend(right);
    }
    Ok(left)
}
