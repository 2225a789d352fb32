//! Walks a syntax tree. There is one visitor for all passes, since each further one compiles the whole walk again.

use std::ops::ControlFlow;

use anyhow::{Error, Result};
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, Select, TableFactor, VisitMut, VisitorMut};

macro_rules! pass {
    ($($hook:ident = $visit:ident($node:ty),)+) => {
        /// What a walk does on entering and leaving nodes. What a `leave` hook puts in place is not walked again.
        pub trait Pass {
            $(fn $hook(&mut self, _: &mut $node) -> Result<()> {
                Ok(())
            })+
        }

        impl VisitorMut for Walker<'_> {
            type Break = Error;

            $(fn $visit(&mut self, node: &mut $node) -> ControlFlow<Error> {
                self.0.$hook(node).map_or_else(ControlFlow::Break, ControlFlow::Continue)
            })+
        }
    };
}

pass! {
    enter_query = pre_visit_query(Query),
    leave_query = post_visit_query(Query),
    enter_select = pre_visit_select(Select),
    leave_table = post_visit_table_factor(TableFactor),
    enter_expression = pre_visit_expr(Expr),
    leave_expression = post_visit_expr(Expr),
    name = pre_visit_ident(Ident),
}

struct Walker<'a>(&'a mut dyn Pass);

pub fn walk(node: &mut impl VisitMut, pass: &mut dyn Pass) -> Result<()> {
    node.visit(&mut Walker(pass)).break_value().map_or(Ok(()), Err)
}

/// Visits each expression that is not inside a subquery, operands first.
pub fn own_expressions(node: &mut impl VisitMut, visit: &mut dyn FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    walk(node, &mut OwnExpressions { depth: 0, visit })
}

struct OwnExpressions<'a> {
    depth: usize,
    visit: &'a mut dyn FnMut(&mut Expr) -> Result<()>,
}

impl Pass for OwnExpressions<'_> {
    fn enter_query(&mut self, _: &mut Query) -> Result<()> {
        self.depth += 1;
        Ok(())
    }

    fn leave_query(&mut self, _: &mut Query) -> Result<()> {
        self.depth -= 1;
        Ok(())
    }

    fn leave_expression(&mut self, expression: &mut Expr) -> Result<()> {
        if self.depth == 0 { (self.visit)(expression) } else { Ok(()) }
    }
}
