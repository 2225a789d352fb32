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
                format!("several tables have a column \"{}\"; put the table's name before it", field.name)
            }
            _ => "two columns or tables have the same name; rename one with AS".into(),
        },
        DataFusionError::ResourcesExhausted(_) => {
            "it needs more memory than --memory allows, in a step that cannot use the disk; raise --memory".into()
        }
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::ArithmeticOverflow(_)) => {
            "a whole number needs more than 64 bits; cast an operand to DOUBLE".into()
        }
        DataFusionError::NotImplemented(text) if text.contains("OuterReferenceColumn") || text.contains("ubquery") => {
            "a subquery in this place or form is not supported; write it as a join".into()
        }
        _ => without_trees(&root.message()),
    };
    anyhow!("the query cannot run: {cause:.400}")
}

/// A message without the lists of signatures, and the dumps of syntax trees, that DataFusion appends.
fn without_trees(message: &str) -> String {
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default().replace("Internal error: ", "");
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
