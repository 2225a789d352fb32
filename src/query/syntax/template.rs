//! Builds syntax trees from fixed SQL in which `$1`, `$2` and so on stand for other trees.

use anyhow::{Context, Result, ensure};
use datafusion::sql::sqlparser::ast::{Expr, Query, SelectItem, SetExpr, Value};
use datafusion::sql::sqlparser::parser::Parser;

use super::parser::parse_with;
use super::walk::{Pass, walk};

/// A template may repeat an operand, so nested ones could double an expression at each level.
const MAX_NODES: usize = 200_000;

/// An expression with its operands put in.
pub fn expression(template: &str, operands: &[&Expr]) -> Result<Expr> {
    fill(parse_with(template, Parser::parse_expr)?, operands)
}

/// Puts operands into a template that has been parsed.
pub(super) fn fill(mut template: Expr, operands: &[&Expr]) -> Result<Expr> {
    walk(&mut template, &mut Fill { operands, queries: &[] })?;
    check_size(&mut template)?;
    Ok(template)
}

/// A query in which each `(SELECT $1)` has become the query of that number.
pub(super) fn query(template: &str, queries: &[&Query]) -> Result<Box<Query>> {
    let mut query = parse_with(template, Parser::parse_query)?;
    walk(&mut query, &mut Fill { operands: &[], queries })?;
    Ok(query)
}

/// A query that is only this body.
pub(super) fn of_body(body: SetExpr) -> Result<Box<Query>> {
    let mut query = query("SELECT 1", &[])?;
    *query.body = body;
    Ok(query)
}

pub(super) fn check_size(expression: &mut Expr) -> Result<()> {
    walk(expression, &mut NodeCount(0))
}

fn placeholder(expression: &Expr) -> Option<usize> {
    let Expr::Value(value) = expression else { return None };
    let Value::Placeholder(name) = &value.value else { return None };
    name.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)
}

struct Fill<'a> {
    operands: &'a [&'a Expr],
    queries: &'a [&'a Query],
}

impl Pass for Fill<'_> {
    fn leave_expression(&mut self, expression: &mut Expr) -> Result<()> {
        if let Some(operand) = placeholder(expression).and_then(|index| self.operands.get(index)) {
            *expression = match operand {
                Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Value(_) | Expr::Function(_) => {
                    (*operand).clone()
                }
                _ => Expr::Nested(Box::new((*operand).clone())),
            };
        }
        Ok(())
    }

    fn leave_query(&mut self, query: &mut Query) -> Result<()> {
        if let Some(select) = query.body.as_select()
            && let [SelectItem::UnnamedExpr(only)] = &select.projection[..]
            && let Some(index) = placeholder(only)
        {
            *query = (*self.queries.get(index).context("a template lacks a query")?).clone();
        }
        Ok(())
    }
}

struct NodeCount(usize);

impl Pass for NodeCount {
    fn enter_expression(&mut self, _: &mut Expr) -> Result<()> {
        self.0 += 1;
        ensure!(self.0 <= MAX_NODES, "an expression is too large; compute its parts in a WITH clause");
        Ok(())
    }
}

/// The text of a literal.
pub(super) fn text_of(expression: &Expr) -> Option<&str> {
    let Expr::Value(value) = expression else { return None };
    if let Value::SingleQuotedString(text) = &value.value { Some(text) } else { None }
}

/// Text as a literal.
pub(super) fn literal(text: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}
