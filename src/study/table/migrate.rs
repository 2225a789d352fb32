//! Gives the rows of a format 1 study the columns that format 2 added, as they are read.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, Int32Type, Schema};

use crate::iri;
use crate::verdict::Verdict;

/// A column that format 1 lacks.
struct Added {
    name: &'static str,
    /// The columns that it is derived from.
    sources: &'static [&'static str],
    nullable: bool,
    derive: fn(&RecordBatch) -> Option<ArrayRef>,
}

const ADDED: &[Added] = &[
    Added { name: "host", sources: &["url"], nullable: false, derive: hosts },
    Added { name: "verdict", sources: &["status", "failure"], nullable: false, derive: verdicts },
    Added { name: "weight", sources: &["seed_set"], nullable: true, derive: null_integers },
    Added { name: "phase", sources: &["failure"], nullable: true, derive: null_texts },
    Added { name: "verdict_reason", sources: &["failure"], nullable: true, derive: null_texts },
    Added { name: "replacement", sources: &["failure"], nullable: true, derive: null_texts },
    Added { name: "digest", sources: &["failure"], nullable: true, derive: null_texts },
    // These are of `mementos`, which has no `failure`.
    Added { name: "verdict", sources: &["memento_url"], nullable: true, derive: null_texts },
    Added { name: "verdict_reason", sources: &["memento_url"], nullable: true, derive: null_texts },
    Added { name: "replacement", sources: &["memento_url"], nullable: true, derive: null_texts },
    Added { name: "digest", sources: &["memento_url"], nullable: true, derive: null_texts },
];

/// How to derive the named column from those that are at hand.
fn added(name: &str, at_hand: &Schema) -> Result<&'static Added> {
    let can_derive = |column: &Added| column.sources.iter().all(|source| at_hand.index_of(source).is_ok());
    ADDED
        .iter()
        .find(|column| column.name == name && can_derive(column))
        .with_context(|| format!("it has no column {name}"))
}

/// The positions of the columns that must be read from a file to give the named ones.
pub fn sources(file: &Schema, columns: &[&str]) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for name in columns {
        let sources = if file.index_of(name).is_ok() { std::slice::from_ref(name) } else { added(name, file)?.sources };
        for source in sources {
            positions.push(file.index_of(source)?);
        }
    }
    Ok(positions)
}

/// The named columns in order, from a batch that holds their [`sources`].
pub fn select(batch: &RecordBatch, columns: &[String]) -> Result<RecordBatch> {
    let mut fields = Vec::new();
    let mut arrays = Vec::new();
    for name in columns {
        if let Some((position, field)) = batch.schema_ref().column_with_name(name) {
            fields.push(field.clone());
            arrays.push(batch.column(position).clone());
        } else {
            let column = added(name, batch.schema_ref())?;
            let array = (column.derive)(batch).context("a column has an unexpected type")?;
            fields.push(Field::new(name, array.data_type().clone(), column.nullable));
            arrays.push(array);
        }
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &options)?)
}

fn hosts(batch: &RecordBatch) -> Option<ArrayRef> {
    let urls = batch["url"].as_string_opt::<i32>()?;
    Some(Arc::new(StringArray::from_iter_values(urls.iter().map(|url| url.map_or("", iri::host)))))
}

fn verdicts(batch: &RecordBatch) -> Option<ArrayRef> {
    let statuses = batch["status"].as_primitive_opt::<Int32Type>()?;
    let failures = batch["failure"].as_string_opt::<i32>()?.iter().map(|name| name?.parse().ok());
    let verdicts = statuses.iter().zip(failures).map(|(status, failure)| Verdict::of_answer(status, failure));
    Some(Arc::new(StringArray::from_iter_values(verdicts.map(<&str>::from))))
}

fn null_integers(batch: &RecordBatch) -> Option<ArrayRef> {
    Some(new_null_array(&DataType::Int64, batch.num_rows()))
}

fn null_texts(batch: &RecordBatch) -> Option<ArrayRef> {
    Some(new_null_array(&DataType::Utf8, batch.num_rows()))
}
