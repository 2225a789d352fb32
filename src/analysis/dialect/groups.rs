//! Windows and orderings over groups. Polars computes them within each group, so that
//! `count(*) / sum(count(*)) OVER ()` is always 1.

use std::ops::ControlFlow;

use anyhow::{Result, bail};
use datafusion::sql::sqlparser::ast::{
    Expr, Function, GroupByExpr, Ident, OrderBy, OrderByKind, Select, SelectItem, VisitMut, VisitorMut,
    visit_expressions,
};
use datafusion::sql::sqlparser::parser::Parser;
use itertools::Itertools;

use super::{column_name, parse};

const AGGREGATES: &str = "array_agg avg corr count covar covar_pop covar_samp first last max median min quantile_cont \
                          quantile_disc stddev stddev_samp stdev stdev_samp string_agg sum total var var_samp variance";

pub fn is_aggregate(call: &Function) -> bool {
    AGGREGATES.split(' ').any(|name| call.name.to_string().eq_ignore_ascii_case(name))
}

fn is_grouping(expression: &Expr) -> bool {
    matches!(expression, Expr::Function(call) if call.over.is_none() && is_aggregate(call))
}

fn holds(expression: &Expr, wanted: impl Fn(&Expr) -> bool) -> bool {
    let stop_at = |part: &Expr| if wanted(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    visit_expressions(expression, stop_at).is_break()
}

/// An item's expression and name; none for `*`.
fn named(item: &SelectItem) -> Option<(Expr, Ident)> {
    match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((expr.clone(), alias.clone())),
        SelectItem::UnnamedExpr(expr) => {
            Some((expr.clone(), column_name(expr).cloned().unwrap_or_else(|| Ident::with_quote('"', expr.to_string()))))
        }
        _ => None,
    }
}

/// Makes such a query two: an inner one that groups, and an outer one that does the rest.
pub fn separate(select: &mut Select, order: Option<&mut OrderBy>) -> Result<()> {
    let mut order = match order.map(|order| &mut order.kind) {
        Some(OrderByKind::Expressions(keys)) => keys.iter_mut().map(|key| &mut key.expr).collect(),
        _ => Vec::new(),
    };
    let mut items = select.projection.iter().filter_map(named).collect_vec();
    let outputs = || items.iter().map(|item| &item.0).chain(&select.qualify).chain(order.iter().map(|key| &**key));
    let is_window = |part: &Expr| matches!(part, Expr::Function(call) if call.over.is_some());
    let has_groups = !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
    let is_grouped = has_groups || outputs().any(|output| holds(output, is_grouping));
    if !is_grouped || !(outputs().any(|it| holds(it, is_window)) || order.iter().any(|it| holds(it, is_grouping))) {
        return Ok(());
    }
    let (GroupByExpr::Expressions(keys, _), true) = (&select.group_by, items.len() == select.projection.len()) else {
        bail!("name the columns and the groups, or group first, in a WITH clause");
    };
    let item_for = |key: &Expr| match key {
        Expr::Identifier(name) => items.iter().find(|item| item.1 == *name && !holds(&item.0, is_grouping)),
        _ => items.get(key.to_string().parse::<usize>().ok()?.checked_sub(1)?),
    };
    let mut inner = Inner(keys.iter().map(|key| item_for(key).map_or(key, |item| &item.0).clone()).collect());
    let key_count = inner.0.len();
    let is_alias = |key: &Expr| items.iter().any(|item| matches!(key, Expr::Identifier(name) if *name == item.1));
    order.retain(|key| !is_alias(key));

    let (mut grouped, mut having) = (select.clone(), select.having.clone());
    for output in items.iter_mut().map(|item| &mut item.0).chain(&mut select.qualify).chain(order) {
        let _ = output.visit(&mut inner);
    }
    let _ = having.visit(&mut inner);
    let aliased = |(expr, alias)| SelectItem::ExprWithAlias { expr, alias };
    let names = (0..).map(|index| Ident::new(format!("_{index}")));
    grouped.group_by =
        GroupByExpr::Expressions(names.clone().take(key_count).map(Expr::Identifier).collect(), Vec::new());
    grouped.projection = inner.0.into_iter().zip(names).map(aliased).collect();
    (grouped.distinct, grouped.having, grouped.qualify, grouped.named_window) = Default::default();

    select.from = vec![parse(&format!("({grouped}) AS grouped"), Parser::parse_table_and_joins)?];
    (select.projection, select.selection, select.having) = (items.into_iter().map(aliased).collect(), having, None);
    select.group_by = GroupByExpr::Expressions(Vec::new(), Vec::new());
    Ok(())
}

/// The keys and aggregates of the inner query. It replaces each by its column, `_0` and on.
struct Inner(Vec<Expr>);

impl VisitorMut for Inner {
    type Break = ();

    fn pre_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<()> {
        if is_grouping(expression) && !self.0.contains(expression) {
            self.0.push(expression.clone());
        }
        if let Some(index) = self.0.iter().position(|known| known == expression) {
            *expression = Expr::Identifier(Ident::new(format!("_{index}")));
        }
        ControlFlow::Continue(())
    }
}
