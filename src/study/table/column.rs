//! Column types, and a builder for each. Runs of nulls, which log tables are full of, cost almost nothing.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBuilder};
use arrow::datatypes::{DataType, Field, Float64Type, Int32Type, Int64Type, TimeUnit, TimestampMillisecondType};

use super::arrays::{NumberBuilder, WordBuilder};
use super::text_pages::TextPages;

/// A column's type. Every engine reads these with no options.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Kind {
    #[strum(to_string = "text")]
    Text,
    #[strum(to_string = "int32")]
    Int,
    #[strum(to_string = "int64")]
    Long,
    #[strum(to_string = "float64")]
    Float,
    #[strum(to_string = "boolean")]
    Bool,
    #[strum(to_string = "timestamp")]
    Time,
}

impl From<Kind> for DataType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Text => Self::Utf8,
            Kind::Int => Self::Int32,
            Kind::Long => Self::Int64,
            Kind::Float => Self::Float64,
            Kind::Bool => Self::Boolean,
            Kind::Time => Self::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
        }
    }
}

/// The values of one batch of rows.
pub struct ColumnBuilder {
    values: ValueBuilder,
    /// Nulls at the end, which are not in `values` yet.
    nulls: usize,
}

pub(super) enum ValueBuilder {
    Text(TextBuilder),
    Int(NumberBuilder<Int32Type>),
    Long(NumberBuilder<Int64Type>),
    Float(NumberBuilder<Float64Type>),
    Bool(BooleanBuilder),
    Time(NumberBuilder<TimestampMillisecondType>),
}

pub(super) enum TextBuilder {
    /// For texts that seldom repeat.
    Pages(Box<TextPages>),
    Words(Box<WordBuilder>),
}

/// What a column holds at the end of a batch.
pub(super) enum ColumnBatch<'a> {
    /// Values that have yet to be encoded.
    Array(ArrayRef),
    Pages(&'a mut TextPages),
}

impl ColumnBuilder {
    /// For a field that has the type of some [`Kind`]. With `repeats`, text is expected to have few distinct values.
    pub(super) fn new(field: &Field, repeats: bool) -> Self {
        let values = match field.data_type() {
            DataType::Int32 => ValueBuilder::Int(NumberBuilder::new()),
            DataType::Int64 => ValueBuilder::Long(NumberBuilder::new()),
            DataType::Float64 => ValueBuilder::Float(NumberBuilder::new()),
            DataType::Boolean => ValueBuilder::Bool(BooleanBuilder::new()),
            DataType::Timestamp(..) => ValueBuilder::Time(NumberBuilder::new()),
            _ if repeats => ValueBuilder::Text(TextBuilder::Words(WordBuilder::new().into())),
            _ => ValueBuilder::Text(TextBuilder::Pages(TextPages::new(field.is_nullable()).into())),
        };
        Self { values, nulls: 0 }
    }

    #[inline]
    pub(in crate::study) fn put_null(&mut self) {
        self.nulls += 1;
    }

    /// The builder for the next value that is not null.
    #[inline]
    pub(super) fn values(&mut self) -> &mut ValueBuilder {
        if self.nulls > 0 {
            self.append_pending_nulls();
        }
        &mut self.values
    }

    #[inline(never)]
    fn append_pending_nulls(&mut self) {
        let nulls = std::mem::take(&mut self.nulls);
        match &mut self.values {
            ValueBuilder::Text(TextBuilder::Words(words)) => words.append_nulls(nulls),
            ValueBuilder::Text(TextBuilder::Pages(pages)) => pages.append_nulls(nulls),
            ValueBuilder::Int(numbers) => numbers.append_nulls(nulls),
            ValueBuilder::Long(numbers) => numbers.append_nulls(nulls),
            ValueBuilder::Float(numbers) => numbers.append_nulls(nulls),
            ValueBuilder::Bool(flags) => flags.append_nulls(nulls),
            ValueBuilder::Time(times) => times.append_nulls(nulls),
        }
    }

    /// Returns the values so far, and starts a new batch.
    pub(super) fn finish(&mut self) -> ColumnBatch<'_> {
        ColumnBatch::Array(match self.values() {
            ValueBuilder::Text(TextBuilder::Pages(pages)) => return ColumnBatch::Pages(pages),
            ValueBuilder::Text(TextBuilder::Words(words)) => words.finish(),
            ValueBuilder::Int(numbers) => Arc::new(numbers.finish()),
            ValueBuilder::Long(numbers) => Arc::new(numbers.finish()),
            ValueBuilder::Float(numbers) => Arc::new(numbers.finish()),
            ValueBuilder::Bool(flags) => Arc::new(flags.finish()),
            ValueBuilder::Time(times) => Arc::new(times.finish().with_timezone("UTC")),
        })
    }

    pub(super) fn text_bytes(&self) -> usize {
        match &self.values {
            ValueBuilder::Text(TextBuilder::Pages(pages)) => pages.open_bytes(),
            ValueBuilder::Text(TextBuilder::Words(words)) => words.text_bytes(),
            _ => 0,
        }
    }
}

impl TextBuilder {
    #[inline]
    pub(super) fn append_value(&mut self, text: &str) {
        match self {
            Self::Pages(pages) => pages.append_value(text),
            Self::Words(words) => words.append_value(text),
        }
    }
}
