//! Standard SQL, rewritten where polars would silently give it another meaning, or else refused.

mod depth;
mod groups;
mod joins;
mod values;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::{Context, Error, Result, anyhow, bail};
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, ObjectName, OrderBy, Query, SelectItem, SetExpr, Statement, VisitMut, VisitorMut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError, ParserOptions};

/// One statement, ready for polars.
pub struct Rewritten {
    pub text: String,
    /// The tables that it reads and does not define itself.
    pub tables: Vec<String>,
}

pub fn rewrite(sql: &str) -> Result<Rewritten> {
    let rewrite = || {
        depth::check_length(sql)?;
        let mut statements = parse(sql, Parser::parse_statements)?;
        let [statement] = &mut statements[..] else { bail!("it holds {} statements, not one", statements.len()) };
        depth::check(statement)?;
        if let Statement::Query(query) = statement {
            name_columns(&mut query.body);
        }
        let mut walk = Walk::default();
        if let ControlFlow::Break(refusal) = statement.visit(&mut walk) {
            return Err(refusal);
        }
        Ok(Rewritten { text: statement.to_string(), tables: walk.read.difference(&walk.defined).cloned().collect() })
    };
    rewrite().context("the query cannot run")
}

fn parse<T>(sql: &str, read: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>) -> Result<T> {
    let parser = Parser::new(&GenericDialect).with_options(ParserOptions::new().with_trailing_commas(true));
    let parsed = parser.try_with_sql(sql).and_then(|mut parser| read(&mut parser));
    parsed.map_err(|error| anyhow!("{}", error.to_string().trim_start_matches("sql parser error: ")))
}

/// Heads a computed column with its expression. Polars would call `count(iri)` just `iri`.
fn name_columns(body: &mut SetExpr) {
    let SetExpr::Select(select) = body else { return };
    for item in &mut select.projection {
        if let SelectItem::UnnamedExpr(expr) = item
            && column_name(expr).is_none()
        {
            *item = SelectItem::ExprWithAlias { alias: Ident::with_quote('"', expr.to_string()), expr: expr.clone() };
        }
    }
}

fn column_name(expression: &Expr) -> Option<&Ident> {
    match expression {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(names) => names.last(),
        _ => None,
    }
}

fn restructure(body: &mut SetExpr, order: Option<&mut OrderBy>) -> Result<()> {
    match body {
        SetExpr::Select(select) => joins::move_filters(select).and_then(|()| groups::separate(select, order)),
        SetExpr::SetOperation { left, right, .. } => restructure(left, None).and_then(|()| restructure(right, None)),
        _ => Ok(()),
    }
}

#[derive(Default)]
struct Walk {
    read: BTreeSet<String>,
    defined: BTreeSet<String>,
}

impl VisitorMut for Walk {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let clauses = query.with.iter().flat_map(|with| &with.cte_tables);
        self.defined.extend(clauses.map(|clause| clause.alias.name.value.clone()));
        restructure(&mut query.body, query.order_by.as_mut()).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn pre_visit_relation(&mut self, name: &mut ObjectName) -> ControlFlow<Error> {
        self.read.extend(name.0.last().and_then(|part| part.as_ident()).map(|name| name.value.clone()));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<Error> {
        values::mend(expression).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}
