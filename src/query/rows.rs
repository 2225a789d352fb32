//! A result as a stream of arrow batches.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Float64Type, Schema, SchemaRef, TimeUnit};
use itertools::Itertools;

use super::functions;
use super::table::{Batches, QueryTable, TableFiles, cast_or_fail};

/// The rows of a result, which are computed as they are taken.
///
/// Text is `Utf8`, integers are `Int32` or `Int64`, times and durations are in microseconds, and no two columns
/// have the same name.
pub struct Rows<'a> {
    schema: SchemaRef,
    batches: Batches<'a>,
}

impl<'a> Rows<'a> {
    /// Rows from batches that have these columns.
    pub(crate) fn new(columns: &Schema, batches: Batches<'a>) -> Self {
        let names = columns.fields().iter().map(|field| field.name().clone()).collect();
        Self { schema: schema(names, columns), batches }
    }

    /// The rows of Parquet files with the same columns, in order.
    pub fn of_parquet(paths: &[PathBuf]) -> Result<Self> {
        Self::of_sources(vec![TableFiles { label: None, paths: paths.into() }])
    }

    /// The rows of Parquet files, in order, with every column that any of them has.
    pub(crate) fn of_sources(sources: Vec<TableFiles>) -> Result<Self> {
        let table = QueryTable::union(&Schema::empty(), sources)?;
        let stored = table.files.first().map_or(table.schema.clone(), |file| file.footer.schema().clone());
        let columns = table.schema.clone();
        let read = table.files.into_iter().flat_map(move |file| {
            let columns = columns.clone();
            (0..file.footer.metadata().num_row_groups())
                .map(move |group| file.clone().read(Some(group), columns.clone()))
        });
        let rows = Self::new(&table.schema, Box::new(read.flatten_ok().map(Result::flatten)));
        Ok(rows.renamed(&|name| {
            stored.fields().iter().map(|field| field.name()).find(|it| it.to_lowercase() == name).cloned()
        }))
    }

    /// The columns.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The same rows, which keep `value` until they are dropped: the folder that holds their files, for example.
    pub(crate) fn keeping(self, value: impl Send + 'a) -> Self {
        let batches = self.batches.inspect(move |_| {
            let _kept = &value;
        });
        Self { schema: self.schema, batches: Box::new(batches) }
    }

    /// The same rows, with their fractions rounded to some decimal places.
    pub(crate) fn rounded(self, places: i32) -> Self {
        let scale = 10f64.powi(places);
        let round = move |array: &ArrayRef| match array.as_primitive_opt::<Float64Type>() {
            Some(numbers) => Arc::new(numbers.unary::<_, Float64Type>(|number| (number * scale).round() / scale)) as _,
            None => array.clone(),
        };
        let schema = self.schema();
        let batches = self.map(move |batch| {
            let batch = batch?;
            Ok(RecordBatch::try_new(batch.schema(), batch.columns().iter().map(round).collect())?)
        });
        Self { schema, batches: Box::new(batches) }
    }

    /// The same rows, with the column names that `rename` gives in place of others.
    pub(super) fn renamed(self, rename: &dyn Fn(&str) -> Option<String>) -> Self {
        let names = self.schema.fields().iter().map(|field| rename(field.name()).unwrap_or(field.name().clone()));
        Self { schema: schema(names.collect(), &self.schema), ..self }
    }

    fn convert(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut arrays = Vec::new();
        for (array, field) in batch.columns().iter().zip(self.schema.fields()) {
            arrays.push(match array.data_type() {
                DataType::Interval(_) => functions::to_duration(array)?,
                _ => cast_or_fail(array, field.data_type())?,
            });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema(), arrays, &options)?)
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.batches.next()?.and_then(|batch| self.convert(&batch)))
    }
}

fn schema(names: Vec<String>, columns: &Schema) -> SchemaRef {
    let kinds = columns.fields().iter().map(|field| result_type(field.data_type()));
    let fields = unique_names(names).into_iter().zip(kinds).map(|(name, kind)| Field::new(name, kind, true));
    Schema::new(fields.collect_vec()).into()
}

/// The type in which every reader of Parquet understands a column.
pub(super) fn result_type(kind: &DataType) -> DataType {
    match kind {
        DataType::Utf8View | DataType::LargeUtf8 | DataType::Null => DataType::Utf8,
        DataType::Dictionary(_, values) => result_type(values),
        DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| "UTC".into())),
        DataType::Duration(_) | DataType::Interval(_) => DataType::Duration(TimeUnit::Microsecond),
        DataType::Date64 => DataType::Date32,
        DataType::Float16 | DataType::Float32 => DataType::Float64,
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            DataType::new_list(result_type(item.data_type()), true)
        }
        DataType::Int32 => DataType::Int32,
        kind if kind.is_integer() => DataType::Int64,
        other => other.clone(),
    }
}

/// The names, with `_1`, `_2` and so on after those that repeat.
pub(super) fn unique_names(names: Vec<String>) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |name: String| {
        let numbered = (1..).map(|number| format!("{name}_{number}"));
        let mut candidates = std::iter::once(name.clone()).chain(numbered);
        candidates.find(|candidate| taken.insert(candidate.to_lowercase())).unwrap_or_default()
    };
    names.into_iter().map(unique).collect()
}
