//! Makes names match in any case, and gives every column of every SELECT a name of its own.

use std::collections::HashMap;

use anyhow::Result;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Select, SelectItem, Statement};

use super::walk::{Pass, walk};

/// Puts all names in lower case. Returns the heading of each column that is now called something else: its alias as
/// it was typed, or the text of its expression.
pub fn name_columns(statement: &mut Statement) -> Result<HashMap<String, String>> {
    let mut names = ColumnNamer::default();
    walk(statement, &mut names)?;
    Ok(names.headings)
}

/// The name of the column that an expression only refers to.
pub(super) fn column_name(expression: &Expr) -> Option<&Ident> {
    match expression {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(names) => names.last(),
        Expr::Nested(inner) => column_name(inner),
        _ => None,
    }
}

#[derive(Default)]
struct ColumnNamer {
    headings: HashMap<String, String>,
}

impl Pass for ColumnNamer {
    fn enter_select(&mut self, select: &mut Select) -> Result<()> {
        // DuckDB's `FROM t` with no SELECT means every column.
        if select.projection.is_empty() {
            select.projection.push(SelectItem::Wildcard(Default::default()));
        }
        // The names so far, each with its spelling if it has a table's name before it.
        let mut taken = HashMap::<String, Option<String>>::new();
        for (position, item) in select.projection.iter_mut().enumerate() {
            let (expression, alias) = match &*item {
                SelectItem::UnnamedExpr(expression) => (expression, None),
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
                _ => continue,
            };
            let column = column_name(expression).filter(|name| alias.is_none_or(|alias| alias.value == name.value));
            let heading = alias.or(column).map_or_else(|| expression.to_string(), |name| name.value.clone());
            let qualified = (column.is_some() && matches!(expression, Expr::CompoundIdentifier(_)))
                .then(|| expression.to_string().to_lowercase());
            let mut name = heading.to_lowercase();
            let clashes =
                taken.get(&name).is_some_and(|other| other.is_none() || qualified.is_none() || *other == qualified);
            taken.entry(name.clone()).or_insert(qualified);
            if clashes {
                name = format!("{name}:{position}");
            } else if column.is_some() {
                *item = SelectItem::UnnamedExpr(expression.clone());
                continue;
            }
            *item = SelectItem::ExprWithAlias { expr: expression.clone(), alias: Ident::with_quote('"', &name) };
            self.headings.insert(name, heading);
        }
        Ok(())
    }

    fn name(&mut self, name: &mut Ident) -> Result<()> {
        name.value = name.value.to_lowercase();
        Ok(())
    }
}
