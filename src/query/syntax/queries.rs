//! Rewrites whole queries: what the names in each clause refer to, set operations, and FETCH.

use anyhow::{Result, bail, ensure};
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, Ident, LimitClause, OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr,
    SetOperator, SetQuantifier, TableFactor, Value, VisitMut, With,
};
use itertools::Itertools;

use super::names::column_name;
use super::scope::{InputColumn, NameScope};
use super::template::{self, check_size, expression};
use super::walk::{Pass, own_expressions, walk};
use super::{joins, subqueries};

pub struct Queries<'a> {
    scope: NameScope<'a>,
    /// How many expressions enclose the query in hand. Inside one, a name may belong to an enclosing query.
    expressions: usize,
}

impl<'a> Queries<'a> {
    pub fn new(plan: &'a dyn Fn(Box<Query>) -> Result<LogicalPlan>) -> Self {
        Self { scope: NameScope { plan, clauses: Vec::new() }, expressions: 0 }
    }

    fn body(&self, body: &mut SetExpr, order: &mut [OrderByExpr]) -> Result<()> {
        match body {
            SetExpr::Select(select) => self.select(select, order),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                self.body(left, &mut [])?;
                self.body(right, &mut [])?;
                if *op != SetOperator::Union && *set_quantifier == SetQuantifier::All {
                    *body = SetExpr::Query(self.with_repeats(left, op, right)?);
                }
                Ok(())
            }
            SetExpr::Query(_) | SetExpr::Values(_) => Ok(()),
            _ => bail!("only SELECT is supported"),
        }
    }

    /// `EXCEPT ALL` and `INTERSECT ALL`, which DataFusion computes without counting repeats. Each repeat gets a number.
    fn with_repeats(&self, left: &SetExpr, operator: &SetOperator, right: &SetExpr) -> Result<Box<Query>> {
        let left = template::of_body(left.clone())?;
        let right = template::of_body(right.clone())?;
        let names = self.scope.columns(left.clone())?.into_iter().map(|column| column.name).collect_vec();
        let columns = (0..names.len()).map(|number| format!("c{number}")).join(", ");
        let side = |number| {
            format!("SELECT *, row_number() OVER (PARTITION BY {columns}) AS n FROM (SELECT ${number}) t ({columns})")
        };
        let sql = format!("SELECT {columns} FROM ({} {operator} {}) t", side(1), side(2));
        let mut query = template::query(&sql, &[&left, &right])?;
        if let SetExpr::Select(select) = &mut *query.body {
            for ((number, item), name) in select.projection.iter_mut().enumerate().zip(names) {
                let expr = Expr::Identifier(Ident::new(format!("c{number}")));
                *item = SelectItem::ExprWithAlias { expr, alias: Ident::with_quote('"', name) };
            }
        }
        Ok(query)
    }

    fn select(&self, select: &mut Select, order: &mut [OrderByExpr]) -> Result<()> {
        ensure!(select.into.is_none(), "SELECT INTO is not supported; write the result with -o");
        let has_wildcard = select.projection.iter().any(|item| parts(item).is_none());
        for key in order.iter_mut().filter(|key| !has_wildcard && is_computed(&key.expr)) {
            // Comparing texts avoids compiling a comparison for every kind of syntax node.
            let text = key.expr.to_string();
            let is_key = |item: &SelectItem| parts(item).is_some_and(|(column, _)| column.to_string() == text);
            if let Some(position) = select.projection.iter().position(is_key) {
                key.expr = Expr::value(Value::Number((position + 1).to_string(), false));
            }
        }
        if !has_wildcard {
            resolve_positions(select);
        }
        let shared = joins::merge_shared_columns(select, &self.scope)?;
        if !shared.is_empty() {
            substitute_shared(select, order, &shared)?;
        }
        self.resolve_aliases(select, order)?;
        self.ungroup_constants(select)
    }

    /// DuckDB's `GROUP BY ALL` leaves constants out. With no other key there are no groups, so that even no rows have
    /// a count. That is so if the columns can stand beside an aggregate with no GROUP BY.
    fn ungroup_constants(&self, select: &mut Select) -> Result<()> {
        if !matches!(select.group_by, GroupByExpr::All(_)) || subqueries::is_random(&mut select.projection)? {
            return Ok(());
        }
        let no_keys = || GroupByExpr::Expressions(Vec::new(), Vec::new());
        let mut ungrouped = Box::new(Select { group_by: no_keys(), ..select.clone() });
        let alias = Ident::with_quote('"', "all:rows");
        ungrouped.projection.push(SelectItem::ExprWithAlias { expr: expression("count(*)", &[])?, alias });
        if self.scope.columns(template::of_body(SetExpr::Select(ungrouped))?).is_ok() {
            select.group_by = no_keys();
        }
        Ok(())
    }

    /// Inside an expression a name means the input's column, and only failing that an alias. DataFusion knows no
    /// aliases in WHERE and in other columns, and prefers them in ORDER BY.
    fn resolve_aliases(&self, select: &mut Select, order: &mut [OrderByExpr]) -> Result<()> {
        let from = &select.from;
        let inputs = std::cell::LazyCell::new(|| self.scope.inputs(from).ok());
        let mut aliases: Vec<InputColumn> = Vec::new();
        let resolve = |aliases: &[InputColumn], name: &str| {
            let alias = aliases.iter().find(|alias| alias.name == name)?;
            match inputs.as_ref()?.iter().filter(|input| input.name == name).at_most_one() {
                Ok(Some(input)) => Some((true, input.value.clone())),
                Ok(None) if self.expressions == 0 => Some((false, Expr::Nested(alias.value.clone().into()))),
                _ => None,
            }
        };
        let only_alias = |aliases: &[InputColumn], name: &str| resolve(aliases, name).filter(|it| !it.0).map(|it| it.1);
        for item in &mut select.projection {
            if let SelectItem::ExprWithAlias { expr, alias } = item {
                substitute(expr, &|name| only_alias(&aliases, name))?;
                check_size(expr)?;
                // A copy of a random expression would have another value.
                if !subqueries::is_random(expr)? {
                    aliases.push(InputColumn { name: alias.value.clone(), value: expr.clone() });
                }
            }
        }
        substitute(&mut select.selection, &|name| only_alias(&aliases, name))?;
        for key in order.iter_mut().filter(|key| is_computed(&key.expr)) {
            substitute(&mut key.expr, &|name| resolve(&aliases, name).filter(|it| it.0).map(|it| it.1))?;
        }
        Ok(())
    }
}

impl Pass for Queries<'_> {
    /// Moves the WITH clause into the scope, one rewritten part at a time.
    fn enter_query(&mut self, query: &mut Query) -> Result<()> {
        let mut clause = query.with.take();
        let parts = clause.as_mut().map(|clause| std::mem::take(&mut clause.cte_tables)).unwrap_or_default();
        self.scope.clauses.push(clause);
        for mut part in parts {
            walk(&mut part, self)?;
            subqueries::run_once_if_random(&mut part)?;
            if let Some(Some(With { cte_tables, .. })) = self.scope.clauses.last_mut() {
                cte_tables.push(part);
            }
        }
        Ok(())
    }

    fn leave_query(&mut self, query: &mut Query) -> Result<()> {
        match query.order_by.as_mut().map(|order| &mut order.kind) {
            Some(OrderByKind::Expressions(keys)) => self.body(&mut query.body, keys)?,
            _ => self.body(&mut query.body, &mut [])?,
        }
        if let Some(fetch) = query.fetch.take() {
            ensure!(
                !fetch.with_ties && !fetch.percent,
                "FETCH takes only a number of rows; use QUALIFY rank() OVER (…) <= n"
            );
            let offset = match query.limit_clause.take() {
                Some(LimitClause::LimitOffset { limit: None, offset, .. }) => offset,
                None => None,
                Some(_) => bail!("it has both LIMIT and FETCH"),
            };
            let limit = Some(fetch.quantity.map_or_else(|| expression("1", &[]), Ok)?);
            query.limit_clause = Some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() });
        }
        query.with = self.scope.clauses.pop().flatten();
        Ok(())
    }

    fn leave_table(&mut self, table: &mut TableFactor) -> Result<()> {
        if let TableFactor::NestedJoin { table_with_joins, .. } = table {
            ensure!(!joins::has_shared_columns(table_with_joins), "a join in parentheses needs ON in place of USING");
        }
        Ok(())
    }

    fn enter_expression(&mut self, _: &mut Expr) -> Result<()> {
        self.expressions += 1;
        Ok(())
    }

    fn leave_expression(&mut self, original: &mut Expr) -> Result<()> {
        // A subquery that cannot be planned alone refers to the enclosing query.
        if let Expr::Subquery(query) = original
            && let Some(aggregate) = subqueries::as_aggregate(query)?
            && self.scope.columns(query.clone()).is_err()
        {
            *original = aggregate;
        }
        self.expressions -= 1;
        Ok(())
    }
}

/// A column's expression and name; none for a wildcard.
fn parts(item: &SelectItem) -> Option<(&Expr, &Ident)> {
    match item {
        SelectItem::UnnamedExpr(expr) => Some((expr, column_name(expr)?)),
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, alias)),
        _ => None,
    }
}

/// Whether a key of ORDER BY is more than a name or a position.
fn is_computed(key: &Expr) -> bool {
    column_name(key).is_none() && !matches!(key, Expr::Value(_))
}

/// Writes out the columns that numbers stand for in DISTINCT ON, ROLLUP and CUBE, where DataFusion sees constants.
fn resolve_positions(select: &mut Select) {
    let mut keys = Vec::new();
    if let Some(Distinct::On(distinct)) = &mut select.distinct {
        keys.extend(distinct);
    }
    if let GroupByExpr::Expressions(groups, _) = &mut select.group_by {
        for group in groups {
            if let Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) = group {
                keys.extend(sets.iter_mut().flatten());
            }
        }
    }
    for key in keys {
        let position = key.to_string().parse::<usize>().ok();
        if let Some((column, _)) = position.and_then(|at| parts(select.projection.get(at.checked_sub(1)?)?)) {
            *key = column.clone();
        }
    }
}

/// Replaces each bare name for which `meaning` has an expression.
fn substitute(node: &mut impl VisitMut, meaning: &dyn Fn(&str) -> Option<Expr>) -> Result<()> {
    own_expressions(node, &mut |expression| {
        if let Expr::Identifier(name) = expression
            && let Some(meant) = meaning(&name.value)
        {
            *expression = meant;
        }
        Ok(())
    })
}

/// Writes out what the bare names of the columns that a join shares stand for.
fn substitute_shared(select: &mut Select, order: &mut [OrderByExpr], shared: &[InputColumn]) -> Result<()> {
    let meaning = |name: &str| shared.iter().find(|column| column.name == name).map(|column| column.value.clone());
    for item in &mut select.projection {
        if let SelectItem::UnnamedExpr(Expr::Identifier(name)) = item
            && let Some(column) = shared.iter().find(|column| column.name == name.value)
        {
            *item = joins::select_item(column);
        }
    }
    substitute(select, &meaning)?;
    for key in order {
        let is_result = |name: &Ident| select.projection.iter().filter_map(parts).any(|it| it.1.value == name.value);
        if !column_name(&key.expr).is_some_and(is_result) {
            substitute(&mut key.expr, &meaning)?;
        }
    }
    Ok(())
}
