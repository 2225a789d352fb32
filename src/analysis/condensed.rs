//! Runs a named query with polars on folded tables, in which one row stands for all that are like it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArguments, GroupByExpr, Ident, Query, Select, SelectItem, SetExpr, Statement, TableFactor,
};
use polars::prelude::{DataFrame, IntoLazy};
use polars::sql::SQLContext;

use super::fold::REPEATS;
use crate::query::syntax::template::expression;
use crate::query::syntax::walk::own_expressions;
use crate::query::syntax::{self, arguments, function_name};
use crate::study::table::Layout;

/// The functions that give one value for each row, and so are as right for a folded row as for any other.
const ROW_FUNCTIONS: [&str; 5] = ["coalesce", "nullif", "lower", "concat", "round"];

/// A query that has been rewritten for folded tables.
pub struct Condensed {
    sql: String,
    /// The columns that it reads, by table.
    pub reads: BTreeMap<&'static str, BTreeSet<&'static str>>,
}

impl Condensed {
    /// Rewrites a query that aggregates the rows of `tables` only by counting them.
    pub fn new(sql: &str, tables: &[&'static Layout]) -> Result<Self> {
        let Statement::Query(mut query) = syntax::parse(sql)? else { bail!("it is not a query") };
        // The relations whose rows are still those of a table, each with that table.
        let mut folded: BTreeMap<String, _> = tables.iter().map(|table| (table.name.to_owned(), *table)).collect();
        let mut reads = BTreeMap::new();
        let Query { with, body, .. } = &mut *query;
        let clauses = with.iter_mut().flat_map(|with| &mut with.cte_tables);
        let parts = clauses.map(|clause| (Some(&clause.alias.name.value), &mut clause.query.body));
        for (name, body) in parts.chain([(None, body)]) {
            let SetExpr::Select(select) = &mut **body else { bail!("each part must be a plain SELECT") };
            if let Some(table) = source(select, &folded)?
                && !count_repeats(select, table, reads.entry(table.name).or_default())?
            {
                folded.insert(name.context("it must count the rows that it reads")?.clone(), table);
            }
            own_expressions(select, &mut round_halves_away)?;
        }
        Ok(Self { sql: query.to_string(), reads })
    }

    /// Runs it on the folds of the columns that it reads.
    pub fn run(&self, folds: Vec<(&str, DataFrame)>) -> Result<DataFrame> {
        let mut context = SQLContext::new();
        folds.into_iter().for_each(|(table, fold)| context.register(table, fold.lazy()));
        // The input is small and already in memory, where optimising would cost more than it saves.
        Ok(context.execute(&self.sql)?.without_optimizations().with_type_check(true).collect()?)
    }
}

/// The table whose folded rows a SELECT reads, if any.
fn source(select: &Select, folded: &BTreeMap<String, &'static Layout>) -> Result<Option<&'static Layout>> {
    let relations =
        select.from.iter().flat_map(|from| from.joins.iter().map(|join| &join.relation).chain([&from.relation]));
    let table = |relation: &TableFactor| match relation {
        TableFactor::Table { name, .. } => folded.get(&name.to_string()).copied(),
        _ => None,
    };
    let found = relations.clone().find_map(table);
    ensure!(found.is_none() || relations.count() == 1, "it must count a table's rows before it joins them");
    Ok(found)
}

/// Notes the columns that a SELECT reads, and makes its counts sum the repeats of each row.
/// Returns whether it aggregates. If not, it passes the repeats on.
fn count_repeats(select: &mut Select, table: &'static Layout, reads: &mut BTreeSet<&'static str>) -> Result<bool> {
    let repeats = Expr::Identifier(Ident::new(REPEATS));
    let is_grouped = !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
    let mut aggregates = is_grouped || select.distinct.is_some();
    own_expressions(select, &mut |part| {
        match part {
            Expr::Identifier(name) => {
                reads.extend(table.columns.iter().map(|column| column.name).find(|column| *column == name.value));
            }
            Expr::Function(call) if !ROW_FUNCTIONS.contains(&function_name(call).as_str()) => {
                let is_of_rows = matches!(&call.args, FunctionArguments::List(_)) && arguments(call).is_none();
                ensure!(
                    function_name(call) == "count" && is_of_rows && call.over.is_none(),
                    "{call} cannot run on folded rows"
                );
                // polars' `total` is the sum that is 0 over no rows, as a count is.
                *part = match &call.filter {
                    Some(filter) => expression("total($1) FILTER (WHERE $2)", &[&repeats, filter])?,
                    None => expression("total($1)", &[&repeats])?,
                };
                aggregates = true;
            }
            _ => {}
        }
        Ok(())
    })?;
    if !aggregates && !select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_))) {
        select.projection.push(SelectItem::UnnamedExpr(repeats));
    }
    Ok(aggregates)
}

/// polars rounds halves to the even number, and DataFusion, DuckDB and Spark round them away from zero.
fn round_halves_away(part: &mut Expr) -> Result<()> {
    if let Expr::Function(call) = part
        && function_name(call) == "round"
    {
        let Some(&[value, places]) = arguments(call).as_deref() else { bail!("round needs its number of places") };
        let scale = 10u64.pow(places.to_string().parse()?);
        let whole = format!("CASE WHEN $1 < 0 THEN ceil($1 * {scale}.0 - 0.5) ELSE floor($1 * {scale}.0 + 0.5) END");
        *part = expression(&format!("round({whole} / {scale}.0, $2)"), &[value, places])?;
    }
    Ok(())
}
