//! The functions of PostgreSQL and DuckDB that DataFusion lacks or computes otherwise, defined in SQL.

use anyhow::{Result, bail, ensure};
use datafusion::sql::sqlparser::ast::{
    Array, DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    OrderBySort,
};
use datafusion::sql::sqlparser::parser::Parser;
use itertools::Itertools;

use super::formats;
use super::parser::parse_with;
use super::template::{self, expression, text_of};
use super::walk::own_expressions;

/// Names, the number of arguments, and the definition. A definition is not expanded again.
/// `OVER ()` marks each function that takes over the call's DISTINCT, ORDER BY, FILTER and OVER.
/// The `min` in a sum or an average only tells the type of the argument, and is never computed.
#[rustfmt::skip]
const MACROS: &[(&str, usize, &str)] = &[
    ("sum fsum", 1, "sum_result(sum(sum_input($1)) OVER (), min($1) OVER ())"),
    ("avg mean", 1, "avg_result(avg(avg_input($1)) OVER (), min($1) OVER ())"),
    ("count_if countif", 1, "sum(CAST($1 AS INT)) OVER ()"),
    ("approx_count_distinct", 1, "count(DISTINCT $1) OVER ()"),
    ("variance", 1, "var_samp($1) OVER ()"),
    ("every", 1, "bool_and($1) OVER ()"),
    ("geomean geometric_mean", 1, "exp(avg(ln($1)) OVER ())"),
    ("weighted_avg wavg", 2, "(sum($1 * avg_input($2)) OVER () / sum($1 * 0 + avg_input($2)) OVER ())"),
    ("list", 1, "array_agg($1) OVER ()"),
    ("string_agg group_concat listagg", 1, "string_agg(as_text($1), ',') OVER ()"),
    ("string_agg group_concat listagg", 2, "string_agg(as_text($1), $2) OVER ()"),
    ("first arbitrary", 1, "first_value($1) OVER ()"),
    ("last", 1, "last_value($1) OVER ()"),
    ("any_value", 1, "first_value($1) IGNORE NULLS OVER ()"),
    ("arg_max argmax max_by", 2, "first_value($1 ORDER BY $2 DESC) FILTER ($1 IS NOT NULL AND $2 IS NOT NULL) OVER ()"),
    ("arg_min argmin min_by", 2, "first_value($1 ORDER BY $2) FILTER ($1 IS NOT NULL AND $2 IS NOT NULL) OVER ()"),
    ("median", 1, "list_quantile_cont(array_agg($1) OVER (), 0.5)"),
    ("quantile_cont percentile_cont", 2, "list_quantile_cont(array_agg($1) OVER (), $2)"),
    ("quantile_disc percentile_disc quantile approx_quantile", 2, "list_quantile_disc(array_agg($1) OVER (), $2)"),
    ("mode", 1, "list_mode(array_agg($1) OVER ())"),
    ("lag", 3, "lag(widened_for($1, $3), $2, $3) OVER ()"),
    ("lead", 3, "lead(widened_for($1, $3), $2, $3) OVER ()"),

    ("if iif", 3, "typed_case(CASE WHEN $1 THEN $2 ELSE $3 END)"),
    ("sign", 1, "CAST(signum($1) AS INT)"),
    ("isinf", 1, "(abs($1) = CAST('inf' AS DOUBLE))"),
    ("isfinite", 1, "(abs($1) < CAST('inf' AS DOUBLE))"),
    ("ceiling", 1, "ceil($1)"),
    ("mod", 2, "($1 % $2)"),
    ("div", 2, "($1 // $2)"),
    ("power pow", 2, "($1 ^ $2)"),
    ("log", 1, "log10($1)"),
    ("log", 2, "(log10($2) / log10($1))"),
    ("width_bucket", 4, "CASE WHEN ($1 - $2) / ($3 - $2) < 0 THEN 0 WHEN ($1 - $2) / ($3 - $2) >= 1 THEN $4 + 1 \
                         ELSE CAST(($1 - $2) * $4 / ($3 - $2) AS BIGINT) + 1 END"),

    ("len", 1, "length($1)"),
    ("strlen", 1, "octet_length($1)"),
    ("unicode ord", 1, "ascii($1)"),
    ("lcase", 1, "lower($1)"),
    ("ucase", 1, "upper($1)"),
    ("prefix", 2, "starts_with($1, $2)"),
    ("suffix", 2, "ends_with($1, $2)"),
    ("split str_split", 2, "string_split($1, $2)"),
    ("string_split_regex str_split_regex", 2, "regexp_split_to_array($1, $2)"),
    ("regexp_matches", 2, "regexp_like($1, $2)"),
    ("regexp_matches", 3, "regexp_like($1, $2, $3)"),
    ("regexp_full_match", 2, "regexp_like($1, '^(?:' || $2 || ')$')"),
    ("regexp_extract", 2, "regexp_extract($1, $2, 0)"),
    ("regexp_extract", 4, "regexp_extract($1, '(?' || $4 || ')' || $2, $3)"),
    ("regexp_extract_all", 2, "regexp_extract_all($1, $2, 0)"),
    ("regexp_replace", 3, "regexp_replace($1, $2, replace(replace($3, '$', '$$'), '\\\\', '\\'))"),
    ("regexp_replace", 4, "regexp_replace($1, $2, replace(replace($3, '$', '$$'), '\\\\', '\\'), $4)"),
    ("list_value", 1, "make_array($1)"),
    ("list_first", 1, "array_element($1, 1)"),
    ("list_last", 1, "array_element($1, -1)"),
    ("list_sort array_sort", 1, "array_sort($1, 'ASC', 'NULLS LAST')"),
    ("list_sort array_sort", 2, "array_sort($1, $2, 'NULLS LAST')"),
    ("list_distinct array_distinct", 1, "array_distinct(array_compact($1))"),
    ("list_has_any array_has_any", 2, "array_has_any(array_compact($1), $2)"),
    ("list_has_all array_has_all", 2, "array_has_all($1, array_compact($2))"),
    ("list_intersect array_intersect", 2, "array_compact(array_intersect($1, $2))"),

    ("year", 1, "date_part('year', $1)"),
    ("quarter", 1, "date_part('quarter', $1)"),
    ("month", 1, "date_part('month', $1)"),
    ("week weekofyear", 1, "date_part('week', $1)"),
    ("day dayofmonth", 1, "date_part('day', $1)"),
    ("dayofweek weekday", 1, "date_part('dow', $1)"),
    ("isodow", 1, "date_part('isodow', $1)"),
    ("dayofyear", 1, "date_part('doy', $1)"),
    ("hour", 1, "date_part('hour', $1)"),
    ("minute", 1, "date_part('minute', $1)"),
    ("second", 1, "date_part('second', $1)"),
    ("millisecond", 1, "date_part('millisecond', $1)"),
    ("epoch", 1, "date_part('epoch', $1)"),
    ("epoch_us", 1, "CAST(round(date_part('epoch', $1) * 1e6) AS BIGINT)"),
    ("last_day", 1, "CAST(date_trunc('month', $1) + INTERVAL '1 month' - INTERVAL '1 day' AS DATE)"),
    ("date", 1, "CAST($1 AS DATE)"),
    ("dayname", 1, "to_char($1, '%A')"),
    ("monthname", 1, "to_char($1, '%B')"),
    ("strftime", 2, "to_char($1, chrono_format($2))"),
    ("strptime", 2, "to_timestamp($1, $2)"),
    ("datediff", 3, "date_diff($1, $2, $3)"),
    ("date_add", 2, "($1 + $2)"),
    ("timezone", 2, "in_utc($2 AT TIME ZONE $1)"),
    ("time_bucket", 2, "date_bin(without_months($1), $2, TIMESTAMP '2000-01-03 00:00:00')"),
    ("to_milliseconds", 1, "to_seconds($1 / 1000)"),
    ("to_minutes", 1, "to_seconds($1 * 60)"),
    ("to_hours", 1, "to_seconds($1 * 3600)"),
    ("to_days", 1, "to_seconds($1 * 86400)"),
];

/// A function's name, in lower case.
pub fn function_name(call: &Function) -> String {
    call.name.0.last().and_then(|part| part.as_ident()).map(|name| name.value.to_lowercase()).unwrap_or_default()
}

/// A call's arguments, if all are plain expressions.
pub fn arguments(call: &Function) -> Option<Vec<&Expr>> {
    let FunctionArguments::List(list) = &call.args else { return None };
    let plain = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
        _ => None,
    });
    plain.collect()
}

/// The definition of a call, if it has one here.
pub(super) fn expand(call: &mut Function) -> Result<Option<Expr>> {
    let name = function_name(call);
    move_within_group(call, &name)?;
    if ["list", "array_agg", "string_agg"].contains(&name.as_str()) {
        copy_collected_text(call)?;
    }
    let FunctionArguments::List(list) = &call.args else { return Ok(None) };
    let is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
    let is_row =
        |argument: &FunctionArg| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(_)));
    ensure!(!list.args.iter().any(is_row), "{name}(table.*) is not supported; name a column that is never null");
    let Some(mut arguments) = arguments(call) else { return Ok(None) };
    match (name.as_str(), &mut arguments[..]) {
        ("to_char", [time, format]) => return formats::to_char(time, format).map(Some),
        ("printf" | "format", [format, values @ ..]) => return formats::interpolate(&name, format, values).map(Some),
        ("time_bucket", [width, time]) if let Some(unit) = calendar_unit(width) => {
            return expression(&format!("date_trunc('{unit}', $1)"), &[time]).map(Some);
        }
        // DataFusion needs kilobytes for each distinct row, but little for distinct bytes.
        ("count", [row @ Expr::Tuple(_)]) if is_distinct => {
            let row = *row;
            return instantiate("count(row_bytes($1)) OVER ()", call, &[row]).map(Some);
        }
        // The keys of an ORDER BY must be the distinct values themselves, and not their text.
        ("string_agg", [value, separator]) if is_distinct => {
            let joined = "array_to_string(array_agg($1) FILTER ($1 IS NOT NULL) OVER (), $2)";
            return instantiate(joined, call, &[value, separator]).map(Some);
        }
        ("strftime", [first, second]) if text_of(first).is_some() && text_of(second).is_none() => {
            std::mem::swap(first, second)
        }
        // DataFusion's own median slides over a window, where a list would be made for every row.
        ("median", [_]) if call.over.is_some() => {
            return instantiate("avg_result(median(avg_input($1)) OVER (), min($1) OVER ())", call, &arguments)
                .map(Some);
        }
        _ => {}
    }
    let is_defined = |(names, count, _): &&(&str, usize, &str)| {
        *count == arguments.len() && names.split(' ').contains(&name.as_str())
    };
    let Some((_, _, definition)) = MACROS.iter().find(is_defined) else { return Ok(None) };
    if !definition.starts_with("list_") {
        return instantiate(definition, call, &arguments).map(Some);
    }
    ensure!(call.over.is_none(), "{name} cannot be a window function; compute it with GROUP BY, and join the result");
    ensure!(list.clauses.is_empty(), "{name} takes its ORDER BY in WITHIN GROUP (…)");
    if let [value, Expr::Array(fractions)] = arguments[..] {
        let elem =
            fractions.elem.iter().map(|fraction| instantiate(definition, call, &[value, fraction])).try_collect()?;
        return Ok(Some(Expr::Array(Array { elem, named: false })));
    }
    instantiate(definition, call, &arguments).map(Some)
}

/// The unit of an interval that is one month or one year, which have no fixed length.
fn calendar_unit(width: &Expr) -> Option<&'static str> {
    let words = width.to_string().to_lowercase().replace(['\'', ' '], "");
    ["month", "year"].into_iter().find(|unit| words.trim_start_matches("interval").strip_prefix('1') == Some(unit))
}

/// Turns `f(p) WITHIN GROUP (ORDER BY x)` into `f(x, p)`, or for a list of texts into `f(p ORDER BY x)`.
fn move_within_group(call: &mut Function, name: &str) -> Result<()> {
    let FunctionArguments::List(list) = &mut call.args else { return Ok(()) };
    match (name, &call.within_group[..]) {
        ("percentile_cont" | "percentile_disc" | "mode", [order]) => {
            if let (Some(OrderBySort::Desc), [FunctionArg::Unnamed(FunctionArgExpr::Expr(fraction))]) =
                (&order.options.sort, &mut list.args[..])
            {
                *fraction = expression("-CAST($1 AS DOUBLE)", &[fraction])?;
            }
            list.args.insert(0, FunctionArg::Unnamed(FunctionArgExpr::Expr(order.expr.clone())));
        }
        ("string_agg" | "listagg", [_, ..]) => {
            list.clauses.push(FunctionArgumentClause::OrderBy(call.within_group.clone()))
        }
        _ => return Ok(()),
    }
    call.within_group.clear();
    Ok(())
}

/// Text is read as views into shared buffers, and DataFusion takes quadratic time to put such lists in order.
fn copy_collected_text(call: &mut Function) -> Result<()> {
    let FunctionArguments::List(list) = &mut call.args else { return Ok(()) };
    let Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(item))) = list.args.first_mut() else { return Ok(()) };
    let mut values = vec![item];
    for clause in &mut list.clauses {
        if let FunctionArgumentClause::OrderBy(keys) = clause {
            values.extend(keys.iter_mut().map(|key| &mut key.expr));
        }
    }
    for value in values {
        *value = expression("without_views($1)", &[value])?;
    }
    Ok(())
}

fn instantiate(definition: &str, call: &Function, arguments: &[&Expr]) -> Result<Expr> {
    let FunctionArguments::List(original) = &call.args else { bail!("{} needs arguments", call.name) };
    let is_plain = call.over.is_none()
        && call.filter.is_none()
        && original.duplicate_treatment.is_none()
        && original.clauses.is_empty();
    ensure!(is_plain || definition.contains("OVER ()"), "{} is not an aggregate function", call.name);
    ensure!(call.within_group.is_empty(), "{} takes no WITHIN GROUP", call.name);
    let mut parsed = parse_with(definition, Parser::parse_expr)?;
    own_expressions(&mut parsed, &mut |part| {
        let Expr::Function(aggregate) = part else { return Ok(()) };
        let (Some(_), FunctionArguments::List(list)) = (&aggregate.over, &mut aggregate.args) else { return Ok(()) };
        list.duplicate_treatment = list.duplicate_treatment.or(original.duplicate_treatment);
        list.clauses.extend(original.clauses.iter().cloned());
        aggregate.over = call.over.clone();
        aggregate.null_treatment = aggregate.null_treatment.or(call.null_treatment);
        aggregate.filter = match (aggregate.filter.take(), &call.filter) {
            (Some(own), Some(given)) => Some(expression("$1 AND $2", &[&own, given])?.into()),
            (own, given) => own.or(given.clone()),
        };
        Ok(())
    })?;
    template::fill(parsed, arguments)
}
