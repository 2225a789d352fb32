//! DataFusion's errors, as one sentence that says what to try.

use anyhow::{Error, anyhow};
use arrow::error::ArrowError;
use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use itertools::Itertools;

pub fn explain(error: DataFusionError) -> Error {
    let root = error.find_root();
    let cause = match root {
        DataFusionError::SchemaError(cause, _) => match &**cause {
            SchemaError::FieldNotFound { field, valid_fields } => {
                let hint = suggestion(&field.name, &mut valid_fields.iter().map(|column| column.name.as_str()));
                return anyhow!(
                    "there is no column \"{}\" here{hint}. Text goes in single quotes; \
                     `ldhealth query --schema` shows every table and column",
                    field.flat_name()
                );
            }
            SchemaError::AmbiguousReference { field } => {
                let advice = "put its table's name before it, or give the result's column another name";
                format!("several columns are named \"{}\"; {advice}", field.name)
            }
            _ => "two columns or tables have the same name; rename one with AS".into(),
        },
        DataFusionError::ResourcesExhausted(cause) => {
            // DataFusion's own messages name its operators, and mean nothing to a user.
            let cause =
                if cause.contains('[') || cause.contains("memory") { "a step cannot use the disk" } else { cause };
            format!("it needs more memory than --memory allows, since {cause}; raise --memory")
        }
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::ArithmeticOverflow(_)) => {
            "a whole number needs more than 64 bits; cast an operand to DOUBLE".into()
        }
        DataFusionError::NotImplemented(text) if text.contains("retract_batch") => {
            "this aggregate cannot slide over a frame; start the frame at UNBOUNDED PRECEDING".into()
        }
        DataFusionError::NotImplemented(text) if text.contains("OuterReferenceColumn") || text.contains("ubquery") => {
            "a subquery in this place or form is not supported; write it as a join, and unnest(…) as a column".into()
        }
        _ => unknown_function(&root.message()).unwrap_or_else(|| without_trees(&root.message())),
    };
    anyhow!("the query cannot run: {cause:.400}")
}

/// DataFusion's message on an unknown function, with its suggestion only if that is close.
fn unknown_function(message: &str) -> Option<String> {
    let mut quoted = message.strip_prefix("Invalid function ")?.split('\'').skip(1).step_by(2);
    let name = quoted.next()?;
    let hint = suggestion(name, &mut quoted);
    Some(format!("there is no function {name} with these arguments{hint}"))
}

/// A message without the lists of signatures, and the dumps of syntax trees, that DataFusion appends.
fn without_trees(message: &str) -> String {
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default().replace("Internal error: ", "").replace("Execution error: ", "");
    let first = match first.split_once("No function matches the given name and argument types ") {
        Some((_, call)) => format!("no function takes these types: {}", call.replace("Utf8View", "Utf8")),
        None => first,
    };
    let first = match first.split_once(" { ") {
        Some((before, _)) => before.rsplit_once(' ').map_or(before, |(words, _tree)| words).trim_end_matches(':'),
        None => &first,
    };
    [first].into_iter().chain(lines.filter(|line| line.starts_with("Did you mean"))).join(" ")
}

/// A "did you mean" for a misspelt word, or nothing.
pub fn suggestion(word: &str, known: &mut dyn Iterator<Item = &str>) -> String {
    let word = word.to_lowercase();
    let scored = known.filter(|name| *name != word).map(|name| (strsim::jaro_winkler(&word, name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!(" (did you mean \"{name}\"?)"),
        _ => String::new(),
    }
}
