//! Functions on text. Each gives null where an argument is null.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanBuilder, ListBuilder, StringArray, StringBuilder, StringViewArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type, UInt8Type};
use datafusion::common::{exec_datafusion_err, exec_err};
use datafusion::error::Result;
use openssl::hash::{MessageDigest, hash};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use crate::query::table::cast_or_fail;

pub(super) fn texts(array: &ArrayRef) -> Result<StringViewArray> {
    Ok(cast_or_fail(array, &DataType::Utf8View)?.as_string_view().clone())
}

pub fn seed_iri(args: &[ArrayRef]) -> Result<ArrayRef> {
    let seed = |text: &str| crate::iri::Iri::parse(text.trim()).ok().map(|iri| String::from(iri.without_fragment()));
    Ok(Arc::new(texts(&args[0])?.iter().map(|text| seed(text?)).collect::<StringArray>()))
}

pub fn digest(kind: MessageDigest, array: &ArrayRef) -> Result<ArrayRef> {
    let digest = |text: &str| hash(kind, text.as_bytes()).map(|sum| data_encoding::HEXLOWER.encode(&sum));
    let digests: Result<StringArray, _> = texts(array)?.iter().map(|text| text.map(digest).transpose()).collect();
    Ok(Arc::new(digests.map_err(|error| exec_datafusion_err!("a digest failed: {error}"))?))
}

pub fn url_decode(args: &[ArrayRef]) -> Result<ArrayRef> {
    let decode = |text: &str| {
        let decoded = percent_decode_str(text).decode_utf8().map(String::from);
        decoded.map_err(|_| exec_datafusion_err!("url_decode of {text} is not UTF-8"))
    };
    let decoded: Result<StringArray> = texts(&args[0])?.iter().map(|text| text.map(decode).transpose()).collect();
    Ok(Arc::new(decoded?))
}

pub fn url_encode(args: &[ArrayRef]) -> Result<ArrayRef> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    Ok(Arc::new(texts(&args[0])?.iter().map(|text| text.map(encode)).collect::<StringArray>()))
}

/// Floats as PostgreSQL and DuckDB write them, with a sign and two digits in an exponent.
pub fn float_text(args: &[ArrayRef]) -> Result<ArrayRef> {
    let write = |number: f64| {
        let text = format!("{number:?}").to_lowercase();
        let parts = text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
        parts.map_or(text.clone(), |(digits, exponent)| format!("{digits}e{exponent:+03}"))
    };
    Ok(Arc::new(args[0].as_primitive::<Float64Type>().iter().map(|number| number.map(write)).collect::<StringArray>()))
}

/// Numbers with a given count of decimal places.
pub fn fixed_point(args: &[ArrayRef]) -> Result<ArrayRef> {
    let numbers = cast_or_fail(&args[0], &DataType::Float64)?;
    let places = cast_or_fail(&args[1], &DataType::UInt8)?;
    let rows = numbers.as_primitive::<Float64Type>().iter().zip(places.as_primitive::<UInt8Type>());
    let written = rows.map(|(number, places)| Some(format!("{:.*}", places?.into(), number?)));
    Ok(Arc::new(written.collect::<StringArray>()))
}

/// Texts such as `1.7` and `1e3` as the whole numbers that DuckDB's TRY_CAST makes of them; others as they are.
pub fn rounded_text(args: &[ArrayRef]) -> Result<ArrayRef> {
    let round = |text: &str| match text.trim().parse::<f64>() {
        Ok(number) if text.contains(['.', 'e', 'E']) => format!("{:.0}", number.round()),
        _ => text.into(),
    };
    Ok(Arc::new(texts(&args[0])?.iter().map(|text| text.map(round)).collect::<StringArray>()))
}

/// An empty separator splits into characters.
pub fn split(args: &[ArrayRef]) -> Result<ArrayRef> {
    let mut lists = ListBuilder::new(StringBuilder::new());
    for (text, separator) in texts(&args[0])?.iter().zip(&texts(&args[1])?) {
        match text.zip(separator) {
            Some((text, "")) => lists.append_value(text.split_inclusive(|_| true).map(Some)),
            Some((text, separator)) => lists.append_value(text.split(separator).map(Some)),
            None => lists.append_null(),
        }
    }
    Ok(Arc::new(lists.finish()))
}

/// One row's arguments.
struct Search<'a> {
    text: &'a str,
    pattern: &'a Regex,
    group: usize,
}

/// Visits the text, the pattern and, if there is a third argument, the group of each row.
/// `complete` makes the regular expression from the pattern, once for each run of equal patterns.
fn search(args: &[ArrayRef], complete: fn(&str) -> String, visit: &mut dyn FnMut(Option<Search>)) -> Result<()> {
    let groups = args.get(2).map(|groups| cast_or_fail(groups, &DataType::Int64)).transpose()?;
    let mut groups = groups.iter().flat_map(|groups| groups.as_primitive::<Int64Type>());
    let patterns = texts(&args[1])?;
    let mut compiled: Option<(&str, Regex)> = None;
    for (text, source) in texts(&args[0])?.iter().zip(&patterns) {
        let (Some(text), Some(source), Some(group)) = (text, source, groups.next().unwrap_or(Some(0))) else {
            visit(None);
            continue;
        };
        let pattern = match &mut compiled {
            Some((known, pattern)) if *known == source => &*pattern,
            other => {
                let invalid = |_| exec_datafusion_err!("'{source}' is not a regular expression");
                &other.insert((source, Regex::new(&complete(source)).map_err(invalid)?)).1
            }
        };
        let Ok(group) = usize::try_from(group) else { return exec_err!("a group's number cannot be negative") };
        visit(Some(Search { text, pattern, group }));
    }
    Ok(())
}

fn first_match<'a>(text: &'a str, pattern: &Regex, group: usize) -> Option<&'a str> {
    let found = if group == 0 { pattern.find(text) } else { pattern.captures(text)?.get(group) };
    Some(found?.as_str())
}

/// With no match the result is empty, as in DuckDB.
pub fn regexp_extract(args: &[ArrayRef]) -> Result<ArrayRef> {
    let mut found = StringBuilder::new();
    search(args, str::to_owned, &mut |row| {
        found.append_option(row.map(|row| first_match(row.text, row.pattern, row.group).unwrap_or_default()));
    })?;
    Ok(Arc::new(found.finish()))
}

/// PostgreSQL's `substring(text FROM pattern)`: the first group if there is one, and null with no match.
pub fn regexp_substring(args: &[ArrayRef]) -> Result<ArrayRef> {
    let mut found = StringBuilder::new();
    search(args, str::to_owned, &mut |row| {
        found.append_option(
            row.and_then(|row| first_match(row.text, row.pattern, row.pattern.captures_len().min(2) - 1)),
        );
    })?;
    Ok(Arc::new(found.finish()))
}

pub fn regexp_extract_all(args: &[ArrayRef]) -> Result<ArrayRef> {
    let mut lists = ListBuilder::new(StringBuilder::new());
    search(args, str::to_owned, &mut |row| {
        lists.append_option(row.map(|Search { text, pattern, group }| {
            pattern.captures_iter(text).map(move |groups| groups.get(group).map(|found| found.as_str()))
        }));
    })?;
    Ok(Arc::new(lists.finish()))
}

pub fn regexp_split(args: &[ArrayRef]) -> Result<ArrayRef> {
    let mut lists = ListBuilder::new(StringBuilder::new());
    search(args, str::to_owned, &mut |row| {
        // A match of no characters separates nothing from the start or the end.
        lists.append_option(row.map(|Search { text, pattern, .. }| {
            let keeps_empty = text.is_empty() || !pattern.is_match("");
            pattern.split(text).filter(move |piece| keeps_empty || !piece.is_empty()).map(Some)
        }));
    })?;
    Ok(Arc::new(lists.finish()))
}

/// The operator `~`, which finds a match anywhere in PostgreSQL, but must match the whole text in DuckDB.
/// It fails on the first text for which the two differ.
pub fn regexp_operator(args: &[ArrayRef]) -> Result<ArrayRef> {
    let matches = |complete| -> Result<_> {
        let mut found = BooleanBuilder::new();
        search(args, complete, &mut |row| found.append_option(row.map(|row| row.pattern.is_match(row.text))))?;
        Ok(found.finish())
    };
    let anywhere = matches(str::to_owned)?;
    if anywhere != matches(|pattern| format!("^(?:{pattern})$"))? {
        return exec_err!(
            "~ has two meanings; write regexp_matches(text, pattern) for a match anywhere, \
             or regexp_full_match(text, pattern) for the whole text"
        );
    }
    Ok(Arc::new(anywhere))
}
