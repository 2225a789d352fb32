//! The table `origins`: five fixed columns, and then the fields that a study's input records had.
//!
//! All parts of one study have the same schema. A study may lack the table, which then has no rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::AsArray;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::folder::Study;
use super::table::{self, BatchWriter, Cell, CellWriter, Row, Text};

/// Names that reports use beside a field: the columns of `by_COLUMN`, and what `--by` knows by itself.
const REPORT_NAMES: [&str; 10] = ["total", "working", "rotten", "percent", "low", "high", "host", "pld", "tld", "rank"];

crate::table! {
    name = "origins", unique = [iri, original];
    /// One row per input record and IRI that became a seed. The record's own fields follow these columns.
    #[derive(Default)]
    pub struct Origin<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// The seed, as in `seeds`.
        iri: Text<'a>,
        /// The IRI as the input spelt it.
        original: Text<'a>,
        /// The input file.
        file: Text<'a>,
        /// The record's number in that file, from 1.
        row: i64,
    }
}

/// Whether a field cannot keep this name, and needs `origin_` before it.
pub(crate) fn is_taken(name: &str) -> bool {
    REPORT_NAMES.contains(&name) || Origin::LAYOUT.columns.iter().any(|column| column.name == name)
}

/// The integer that a field's value stands for. `007` and `+1` are none, since their spelling would be lost.
/// `2009.0` is one: pandas writes a column of integers so if one of them is missing.
pub(crate) fn integer(value: &str) -> Option<i64> {
    let digits = value.strip_suffix(".0").unwrap_or(value);
    let is_plain = matches!(digits.as_bytes(), [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    digits.parse().ok().filter(|_| is_plain)
}

/// The table's files; none if the study lacks the table.
pub fn parts(study: &Study) -> Result<Vec<PathBuf>> {
    study.parts(Origin::LAYOUT.name)
}

/// The table's schema in this study.
pub fn schema(study: &Study) -> Result<SchemaRef> {
    parts(study)?.first().map_or_else(|| Ok(Origin::LAYOUT.schema()), |part| table::schema(part))
}

/// The names of the records' own fields.
pub fn fields(study: &Study) -> Result<Vec<String>> {
    Ok(schema(study)?.fields().iter().skip(Origin::LAYOUT.columns.len()).map(|field| field.name().clone()).collect())
}

/// Calls `visit` with each row's seed set, its IRI, and its value of `field` as text.
pub(crate) fn for_each_value(
    study: &Study,
    field: &str,
    mut visit: impl FnMut(&str, &str, Option<&str>) -> Result<()>,
) -> Result<()> {
    for part in parts(study)? {
        for batch in table::batches(&part, &["seed_set", "iri", field])? {
            let batch = batch?;
            let text = |column| arrow::compute::cast(batch.column(column), &DataType::Utf8);
            let [sets, iris, values] = [text(0)?, text(1)?, text(2)?];
            let [sets, iris, values] = [&sets, &iris, &values].map(|array| array.as_string::<i32>());
            for (row, value) in values.iter().enumerate() {
                visit(sets.value(row), iris.value(row), value)?;
            }
        }
    }
    Ok(())
}

/// Starts a part that takes batches of `schema`.
pub(crate) fn writer(path: &Path, schema: SchemaRef) -> Result<BatchWriter> {
    BatchWriter::with_schema(path, schema)
}

/// The schema for fields with these names. Those marked true are integers, and the others text.
pub(crate) fn schema_with<'a>(fields: impl Iterator<Item = (&'a str, bool)>) -> SchemaRef {
    let field = |(name, is_integer): (&str, bool)| {
        Arc::new(Field::new(name, if is_integer { DataType::Int64 } else { DataType::Utf8 }, true))
    };
    let mut columns = Origin::LAYOUT.schema().fields().to_vec();
    columns.extend(fields.map(field));
    Arc::new(Schema::new(columns))
}

/// Writes one part, row by row.
pub(crate) struct OriginWriter {
    cells: CellWriter,
    /// For each of the records' own fields, whether it is an integer.
    are_integers: Vec<bool>,
    /// For each of them, whether the open row has a value.
    are_filled: Vec<bool>,
}

impl OriginWriter {
    /// Starts a part with a schema from [`schema_with`].
    pub(crate) fn create(path: &Path, schema: SchemaRef) -> Result<Self> {
        let own_fields = &schema.fields()[Origin::LAYOUT.columns.len()..];
        Ok(Self {
            are_integers: own_fields.iter().map(|field| field.data_type().is_integer()).collect(),
            are_filled: vec![false; own_fields.len()],
            cells: CellWriter::create(path, Origin::LAYOUT, schema)?,
        })
    }

    /// Appends a row. Each of `fields` is a position among the record's own fields, and a value.
    /// Of two values for one position, the first is kept.
    pub(crate) fn push<'a>(
        &mut self,
        origin: &Origin<'_>,
        fields: impl Iterator<Item = (usize, &'a str)>,
    ) -> Result<()> {
        let (fixed, own) = self.cells.builders.split_at_mut(Origin::LAYOUT.columns.len());
        Origin::put(origin, fixed);
        for (position, value) in fields {
            if std::mem::replace(&mut self.are_filled[position], true) {
                continue;
            } else if self.are_integers[position] {
                integer(value).context("expected an integer")?.put(&mut own[position]);
            } else {
                Text::from(value).put(&mut own[position]);
            }
        }
        for (column, is_filled) in own.iter_mut().zip(&mut self.are_filled) {
            if !std::mem::take(is_filled) {
                column.put_null();
            }
        }
        self.cells.end_row()
    }

    /// Ends the file.
    pub(crate) fn finish(self) -> Result<()> {
        self.cells.finish()
    }
}
