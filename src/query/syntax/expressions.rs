//! Rewrites single expressions and table references.

use anyhow::{Result, bail, ensure};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, DataType, DateTimeField, ExactNumberInfo, Expr, Ident, TableAlias, TableAliasColumnDef,
    TableFactor, UnaryOperator, Value,
};

use super::macros::{self, text_of};
use super::template::expression;
use super::walk::Pass;

pub struct Expressions;

impl Pass for Expressions {
    fn leave_expression(&mut self, original: &mut Expr) -> Result<()> {
        if let Some(rewritten) = rewritten(original)? {
            *original = rewritten;
        }
        Ok(())
    }

    fn leave_table(&mut self, table: &mut TableFactor) -> Result<()> {
        match table {
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                bail!("TABLESAMPLE is not supported; write ORDER BY random() LIMIT 100, or WHERE random() < 0.01")
            }
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
                bail!("PIVOT and UNPIVOT are not supported; write count(*) FILTER (WHERE …) columns, or UNION ALL")
            }
            TableFactor::Table { with_ordinality: true, .. } => {
                bail!("WITH ORDINALITY is not supported; use row_number()")
            }
            // The one column of a series is named after its function.
            TableFactor::Table { name, args: Some(_), alias, .. } => {
                let name = name.to_string();
                let unnamed = || TableAlias { explicit: true, name: Ident::new(&name), columns: Vec::new(), at: None };
                let alias = alias.get_or_insert_with(unnamed);
                if alias.columns.is_empty() {
                    alias.columns.push(TableAliasColumnDef::from_name(&name));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// What stands in an expression's place, if it is not enough to change the expression itself.
fn rewritten(original: &mut Expr) -> Result<Option<Expr>> {
    Ok(Some(match original {
        Expr::Function(call) => return macros::expand(call),
        Expr::Extract { field, expr, .. } => {
            let field = if let DateTimeField::Custom(name) = field { name.value.clone() } else { field.to_string() };
            expression("date_part($1, $2)", &[&Expr::value(Value::SingleQuotedString(field)), expr])?
        }
        Expr::Substring { expr, substring_from: Some(start), substring_for, .. } => {
            ensure!(
                !matches!(**start, Expr::UnaryOp { op: UnaryOperator::Minus, .. }),
                "a negative start of a substring has two meanings; write right(text, n) for the last n characters"
            );
            match substring_for {
                Some(_) => return Ok(None),
                None => expression("substr($1, $2)", &[expr, start])?,
            }
        }
        Expr::Cast { expr, data_type, .. } => return cast(expr, data_type).map(|()| None),
        Expr::TypedString(typed) => {
            if let (DataType::Timestamp(..), Value::SingleQuotedString(text)) =
                (&typed.data_type, &mut typed.value.value)
            {
                *text = with_seconds(text);
            }
            return Ok(None);
        }
        // As two comparisons, each bound is read by the type of what it is compared with.
        Expr::Between { expr, negated, low, high } if text_of(low).or(text_of(high)).is_some() => {
            expression(if *negated { "($1 < $2 OR $1 > $3)" } else { "($1 >= $2 AND $1 <= $3)" }, &[expr, low, high])?
        }
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
            Expr::BinaryOp { left, op: BinaryOperator::BitwiseXor, right } => expression("(-$1) ^ $2", &[left, right])?,
            _ => return Ok(None),
        },
        Expr::BinaryOp { left, op, right } => match (&**left, &**right) {
            (Expr::Tuple(left), Expr::Tuple(right)) => compare_rows(left, op, right)?,
            _ => return Ok(None),
        },
        Expr::Interval(interval) if !matches!(*interval.value, Expr::Value(_) | Expr::UnaryOp { .. }) => {
            let Some(unit) = &interval.leading_field else { return Ok(None) };
            expression(&format!("($1 * INTERVAL '1' {unit})"), &[&interval.value])?
        }
        Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. } => {
            if let Some(escaped) =
                escape_char.as_deref().and_then(|escape| with_backslashes(text_of(pattern)?, text_of(escape)?))
            {
                **pattern = Expr::value(Value::SingleQuotedString(escaped));
                *escape_char = None;
            }
            return Ok(None);
        }
        _ => return Ok(None),
    }))
}

fn cast(operand: &mut Expr, kind: &mut DataType) -> Result<()> {
    match kind {
        DataType::Text | DataType::Varchar(_) | DataType::String(_) | DataType::Char(_) => {
            *operand = expression("as_text($1)", &[operand])?;
        }
        DataType::Float(_) | DataType::Float8 => *kind = DataType::Double(ExactNumberInfo::None),
        DataType::Int4(_) => *kind = DataType::Int(None),
        DataType::Int8(_) | DataType::HugeInt => *kind = DataType::BigInt(None),
        DataType::Timestamp(..) => {
            if let Some(text) = text_of(operand) {
                *operand = Expr::value(Value::SingleQuotedString(with_seconds(text)));
            }
        }
        _ => {}
    }
    Ok(())
}

/// A time such as `2026-03-01 14:00` with the seconds that arrow needs; any other text as it is.
pub fn with_seconds(time: &str) -> String {
    match time.split_at_checked("2026-03-01 14:00".len()) {
        Some((minutes, zone)) if minutes.as_bytes()[13] == b':' && !zone.starts_with(':') => {
            format!("{minutes}:00{zone}")
        }
        _ => time.into(),
    }
}

/// A LIKE pattern for the escape character `\`, which is the only one that DataFusion takes.
fn with_backslashes(pattern: &str, escape: &str) -> Option<String> {
    let escape: char = escape.parse().ok()?;
    let mut rewritten = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            _ if character == escape => rewritten.extend(['\\', characters.next()?]),
            '\\' => rewritten.push_str(r"\\"),
            _ => rewritten.push(character),
        }
    }
    Some(rewritten)
}

/// Compares two rows field by field, so that a null gives null. DataFusion would compare them as structs.
fn compare_rows(left: &[Expr], operator: &BinaryOperator, right: &[Expr]) -> Result<Expr> {
    ensure!(
        left.len() == right.len() && (1..=20).contains(&left.len()),
        "rows to compare need equally many fields, and at most 20"
    );
    if let ([left], [right]) = (left, right) {
        return expression(&format!("($1 {operator} $2)"), &[left, right]);
    }
    let template = match operator {
        BinaryOperator::Eq => "($1 = $2 AND $3)",
        BinaryOperator::NotEq => "($1 <> $2 OR $3)",
        BinaryOperator::Lt | BinaryOperator::LtEq => "($1 < $2 OR $1 = $2 AND $3)",
        BinaryOperator::Gt | BinaryOperator::GtEq => "($1 > $2 OR $1 = $2 AND $3)",
        _ => bail!("rows have no operator {operator}"),
    };
    expression(template, &[&left[0], &right[0], &compare_rows(&left[1..], operator, &right[1..])?])
}
