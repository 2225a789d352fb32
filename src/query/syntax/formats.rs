//! The functions that take a format: `to_char`, `printf` and `format`.

use anyhow::{Context, Result, bail, ensure};
use datafusion::sql::sqlparser::ast::Expr;
use regex::Regex;

use super::template::{expression, literal, text_of};

/// The patterns of PostgreSQL's `to_char`, each before those that start it, and their equivalents in `strftime`.
#[rustfmt::skip]
const TIME_PATTERNS: &[(&str, &str)] = &[
    ("YYYY", "%Y"), ("YY", "%y"), ("IYYY", "%G"), ("IW", "%V"), ("MM", "%m"), ("Mon", "%b"), ("DDD", "%j"), ("DD", "%d"),
    ("Dy", "%a"), ("HH24", "%H"), ("HH12", "%I"), ("HH", "%I"), ("MI", "%M"), ("SS", "%S"), ("MS", "%3f"), ("US", "%6f"),
    ("AM", "%p"), ("PM", "%p"), ("FMMonth", "%B"), ("FMDay", "%A"), ("\"T\"", "T"), ("\"Z\"", "Z"),
];

/// PostgreSQL's `to_char` for times. DataFusion's would print such a format as it stands.
pub fn to_char(time: &Expr, format: &Expr) -> Result<Expr> {
    let Some(mut rest) = text_of(format) else {
        bail!("the format of to_char must be written out; strftime takes any")
    };
    let mut translated = String::new();
    while let Some(first) = rest.chars().next() {
        let (pattern, equivalent) = match TIME_PATTERNS.iter().find(|(pattern, _)| rest.starts_with(pattern)) {
            Some(known) => *known,
            None if " -/:.,".contains(first) => (&rest[..1], &rest[..1]),
            None => {
                bail!("to_char does not know the pattern at '{rest}'; use strftime for times, and round for numbers")
            }
        };
        translated.push_str(equivalent);
        rest = &rest[pattern.len()..];
    }
    expression("to_char($1, $2)", &[time, &literal(translated)])
}

/// DuckDB's `printf` and `format`, as far as they put in values, with or without a number of decimal places.
pub fn interpolate(name: &str, format: &Expr, values: &[&Expr]) -> Result<Expr> {
    let (fields, known) = match name {
        "printf" => (r"%(?:(?<sign>%)|(?<value>[sdi]|\.(?<places>[0-9])f))?", "%s, %d, %.2f and %%"),
        _ => (r"(?<value>\{(?::\.(?<places>[0-9])f)?\})|[{}]|%[sIL]", "{} and {:.2f}"),
    };
    let unknown = || format!("{name} needs a format that is written out, and knows only {known}; join texts with ||");
    let format = text_of(format).with_context(unknown)?;
    let mut values = values.iter();
    let mut joined = literal("");
    let mut start = 0;
    for field in Regex::new(fields)?.captures_iter(format) {
        let whole = field.get_match();
        let text = if field.name("sign").is_some() {
            literal("%")
        } else {
            ensure!(field.name("value").is_some(), unknown());
            let value = values.next().with_context(|| format!("{name} has fewer values than its format needs"))?;
            match field.name("places") {
                Some(places) => expression(&format!("fixed_point($1, {})", places.as_str()), &[value])?,
                None => expression("as_text($1)", &[value])?,
            }
        };
        joined = expression("$1 || $2 || $3", &[&joined, &literal(&format[start..whole.start()]), &text])?;
        start = whole.end();
    }
    expression("($1 || $2)", &[&joined, &literal(&format[start..])])
}
