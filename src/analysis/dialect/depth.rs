//! Refuses SQL that is so deep that polars would overflow its stack, or plan for minutes.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use datafusion::sql::sqlparser::ast::{Expr, Query, SetExpr, Statement, Visit, Visitor};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

/// Each link of a chain, such as `a OR b OR c`, is a level, and so is each `WHEN` and `UNION`.
const MAX_DEPTH: usize = 100;
/// A chain of more would overflow the stack before its depth is known.
const MAX_TOKENS: usize = 20_000;

/// Before parsing. The values of a list make no chain, so they do not count.
pub fn check_length(sql: &str) -> Result<()> {
    let mut tokens = Tokenizer::new(&GenericDialect, sql).tokenize().unwrap_or_default();
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let between_commas = tokens.split(|token| *token == Token::Comma).map(|run| run.len().saturating_sub(1));
    ensure!(between_commas.sum::<usize>() <= MAX_TOKENS, "it is too long; write a list of values as IN (…)");
    Ok(())
}

pub fn check(statement: &Statement) -> Result<()> {
    let is_shallow = statement.visit(&mut Depth(0)).is_continue();
    ensure!(is_shallow, "it chains or nests more than {MAX_DEPTH} operations; write a list of values as IN (…)");
    Ok(())
}

struct Depth(usize);

impl Depth {
    fn enter(&mut self, levels: usize) -> ControlFlow<()> {
        self.0 += levels;
        if self.0 > MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn leave(&mut self, levels: usize) -> ControlFlow<()> {
        self.0 -= levels;
        ControlFlow::Continue(())
    }
}

fn levels(expression: &Expr) -> usize {
    if let Expr::Case { conditions, .. } = expression { conditions.len() } else { 1 }
}

fn branches<'a>(query: &'a Query) -> usize {
    let left = |body: &&'a SetExpr| if let SetExpr::SetOperation { left, .. } = body { Some(&**left) } else { None };
    std::iter::successors(Some(&*query.body), left).count()
}

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.enter(branches(query))
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.leave(branches(query))
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        self.enter(levels(expression))
    }

    fn post_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        self.leave(levels(expression))
    }
}
