//! Conditions in `ON` that are not keys. Polars takes `b.status = 200` for a key, and looks for `status` in `a`.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use datafusion::sql::sqlparser::ast::JoinOperator::{
    CrossJoin, FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter,
};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, JoinConstraint, Select, TableFactor, visit_expressions};
use datafusion::sql::sqlparser::parser::Parser;
use itertools::Itertools;

use super::parse;

/// Moves them to `WHERE` from an inner join, and into the right table from a left join.
pub fn move_filters(select: &mut Select) -> Result<()> {
    let mut moved = Vec::new();
    for table in &mut select.from {
        let pads_left =
            table.joins.iter().any(|join| matches!(join.join_operator, Right(_) | RightOuter(_) | FullOuter(_)));
        for join in &mut table.joins {
            let is_inner = matches!(join.join_operator, Join(_) | Inner(_));
            let is_left = matches!(join.join_operator, Left(_) | LeftOuter(_));
            let (Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)) =
                &mut join.join_operator
            else {
                continue;
            };
            let JoinConstraint::On(condition) = on else { continue };
            let (keys, filters): (Vec<_>, Vec<_>) = conjuncts(condition).into_iter().partition(is_key);
            let Some(filter) = all_of(filters) else { continue };
            let right = name(&join.relation).filter(|right| tables(&filter) == BTreeSet::from([Some(right.clone())]));
            match (all_of(keys), right) {
                (Some(keys), Some(right)) if is_left => {
                    *condition = keys;
                    let filtered = format!("(SELECT * FROM {} WHERE {filter}) AS {right}", join.relation);
                    join.relation = parse(&filtered, Parser::parse_table_factor)?;
                }
                (keys, _) if is_inner && !pads_left => {
                    join.join_operator =
                        keys.map_or(CrossJoin(JoinConstraint::None), |keys| Inner(JoinConstraint::On(keys)));
                    moved.push(filter);
                }
                _ => bail!("{filter} cannot stand in the ON of this join; filter the table first, in a WITH clause"),
            }
        }
    }
    if !moved.is_empty() {
        moved.extend(select.selection.take().map(|condition| Expr::Nested(condition.into())));
        select.selection = all_of(moved);
    }
    Ok(())
}

fn conjuncts(condition: &Expr) -> Vec<Expr> {
    match condition {
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => [conjuncts(left), conjuncts(right)].concat(),
        Expr::Nested(inner) => conjuncts(inner),
        Expr::BinaryOp { op: BinaryOperator::Or, .. } => vec![Expr::Nested(condition.clone().into())],
        _ => vec![condition.clone()],
    }
}

fn all_of(conditions: Vec<Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(|a, b| Expr::BinaryOp { left: a.into(), op: BinaryOperator::And, right: b.into() })
}

/// Whether it equates columns of one table with those of another.
fn is_key(condition: &Expr) -> bool {
    let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = condition else { return false };
    let (left, right) = (tables(left), tables(right));
    left.len() == 1 && right.len() == 1 && (left != right || left.contains(&None))
}

/// The tables of the columns that an expression names; `None` for a bare column.
fn tables(expression: &Expr) -> BTreeSet<Option<String>> {
    let mut tables = BTreeSet::new();
    let _ = visit_expressions(expression, |part| {
        match part {
            Expr::Identifier(_) => tables.insert(None),
            Expr::CompoundIdentifier(names) => tables.insert(Some(names[..names.len() - 1].iter().join("."))),
            _ => false,
        };
        ControlFlow::<()>::Continue(())
    });
    tables
}

fn name(table: &TableFactor) -> Option<String> {
    match table {
        TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
            Some(alias.name.to_string())
        }
        TableFactor::Table { name, .. } => Some(name.to_string()),
        _ => None,
    }
}
