//! Rewrites single expressions and table references.

use anyhow::{Result, bail, ensure};
use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, CastKind, DataType, DateTimeField, ExactNumberInfo, Expr, Ident, Subscript, TableAlias,
    TableAliasColumnDef, TableFactor, TimezoneInfo, UnaryOperator, Value,
};

use super::macros;
use super::parser::NO_SAMPLES;
use super::template::{expression, literal, text_of};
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
                bail!(NO_SAMPLES)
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
            expression("date_part($1, $2)", &[&literal(field), expr])?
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
        Expr::Cast { expr, data_type, kind, .. } => {
            let is_whole = data_type.to_string().contains("INT") && !matches!(data_type, DataType::Interval { .. });
            if is_whole && *kind == CastKind::TryCast {
                **expr = expression("whole_number_input($1)", &[expr])?;
            }
            return cast(expr, data_type).map(|()| None);
        }
        Expr::TypedString(typed) => {
            let mut expr = Box::new(Expr::Value(typed.value.clone()));
            cast(&mut expr, &mut typed.data_type)?;
            Expr::Cast { kind: CastKind::Cast, expr, data_type: typed.data_type.clone(), format: None }
        }
        Expr::Case { .. } => expression("typed_case($1)", &[original])?,
        Expr::AtTimeZone { .. } => expression("in_utc($1)", &[original])?,
        Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => match &**right {
            Expr::Array(array) if !array.elem.is_empty() => {
                Expr::InList { expr: left.clone(), list: array.elem.clone(), negated: false }
            }
            _ => return Ok(None),
        },
        Expr::CompoundFieldAccess { access_chain, .. } => {
            for access in access_chain {
                if let AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) = access {
                    lower_bound.get_or_insert(expression("1", &[])?);
                    upper_bound.get_or_insert(expression("-1", &[])?);
                }
            }
            return Ok(None);
        }
        Expr::SimilarTo { .. } => {
            bail!("SIMILAR TO has two meanings; write LIKE, or regexp_full_match(text, pattern)")
        }
        // As two comparisons, each bound is read by the type of what it is compared with.
        Expr::Between { expr, negated, low, high } if needs_type(low) || needs_type(high) => {
            expression(if *negated { "($1 < $2 OR $1 > $3)" } else { "($1 >= $2 AND $1 <= $3)" }, &[expr, low, high])?
        }
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
            Expr::BinaryOp { left, op: BinaryOperator::BitwiseXor, right } => expression("(-$1) ^ $2", &[left, right])?,
            Expr::Value(_) | Expr::Interval(_) => return Ok(None),
            _ => expression("negate($1)", &[expr])?,
        },
        Expr::BinaryOp { left, op: BinaryOperator::PGStartsWith, right } => {
            expression("starts_with($1, $2)", &[left, right])?
        }
        Expr::BinaryOp { left, op, right } => match (&**left, &**right) {
            (Expr::Tuple(left), Expr::Tuple(right)) => compare_rows(left, op, right)?,
            _ => return Ok(None),
        },
        Expr::Interval(interval) => match (&mut *interval.value, &interval.leading_field) {
            // The frame of a window takes the number only in quotes.
            (Expr::Value(value), _) => {
                if let Value::Number(number, _) = &value.value {
                    value.value = Value::SingleQuotedString(number.clone());
                }
                return Ok(None);
            }
            (Expr::UnaryOp { .. }, _) | (_, None) => return Ok(None),
            (factor, Some(unit)) => expression(&format!("($1 * INTERVAL '1' {unit})"), &[factor])?,
        },
        Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. } => {
            ensure!(
                escape_char.is_some() || !text_of(pattern).is_some_and(|pattern| pattern.contains('\\')),
                "a backslash in LIKE has two meanings; add ESCAPE '\\' if it escapes the next character"
            );
            if let Some(escaped) =
                escape_char.as_deref().and_then(|escape| with_backslashes(text_of(pattern)?, text_of(escape)?))
            {
                **pattern = literal(escaped);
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
        DataType::Timestamp(digits, zone) => {
            ensure!(digits.is_none_or(|digits| digits == 6), "a TIMESTAMP takes no precision here; use date_trunc");
            *digits = Some(6);
            if let Some(text) = text_of(operand).map(with_seconds) {
                let keeps_zone = matches!(zone, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone);
                *operand = literal(if keeps_zone { &text } else { without_zone(&text) });
            }
        }
        DataType::Date => {
            if let Some(text) = text_of(operand).map(with_seconds) {
                *operand = literal(without_zone(&text));
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether an operand is text or an interval, both of which are compared by the type of the other side.
fn needs_type(operand: &Expr) -> bool {
    text_of(operand).is_some() || matches!(operand, Expr::Interval(_) | Expr::Cast { .. })
}

/// A time without its offset from UTC, which PostgreSQL and DuckDB ignore for a type that has no zone.
fn without_zone(time: &str) -> &str {
    let offset = time.match_indices(['+', '-']).find(|(position, _)| *position > "2026-03-01".len());
    offset.map_or(time, |(position, _)| time[..position].trim_end())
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
