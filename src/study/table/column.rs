//! Column types, and builders that are fast on what log tables hold: long runs of nulls, and few distinct words.

use std::sync::Arc;

use arrow::array::{
    ArrayBuilder, ArrayRef, BooleanBuilder, DictionaryArray, Float64Builder, Int32Builder, Int64Builder, StringBuilder,
    TimestampMillisecondBuilder,
};
use arrow::datatypes::{DataType, TimeUnit};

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
    Int(Int32Builder),
    Long(Int64Builder),
    Float(Float64Builder),
    Bool(BooleanBuilder),
    Time(TimestampMillisecondBuilder),
}

pub(super) enum TextBuilder {
    /// For texts that seldom repeat.
    Pages(TextPages),
    Words(WordBuilder),
}

/// Text with few distinct values, as positions in a dictionary.
pub(super) struct WordBuilder {
    words: StringBuilder,
    codes: Int32Builder,
    /// For each value of a cheap hash, the position of the last word that had it. After a collision a word is added
    /// a second time, which a dictionary allows.
    recent: Box<[u32; 256]>,
}

/// What a column holds at the end of a batch.
pub(super) enum ColumnBatch<'a> {
    /// Values that have yet to be encoded.
    Array(ArrayRef),
    Pages(&'a mut TextPages),
}

impl ColumnBuilder {
    /// With `repeats`, text is expected to have few distinct values.
    pub(super) fn new(kind: Kind, is_nullable: bool, repeats: bool) -> Self {
        let values = match kind {
            Kind::Text if repeats => ValueBuilder::Text(TextBuilder::Words(WordBuilder {
                words: StringBuilder::new(),
                codes: Int32Builder::new(),
                recent: Box::new([0; 256]),
            })),
            Kind::Text => ValueBuilder::Text(TextBuilder::Pages(TextPages::new(is_nullable))),
            Kind::Int => ValueBuilder::Int(Int32Builder::new()),
            Kind::Long => ValueBuilder::Long(Int64Builder::new()),
            Kind::Float => ValueBuilder::Float(Float64Builder::new()),
            Kind::Bool => ValueBuilder::Bool(BooleanBuilder::new()),
            Kind::Time => ValueBuilder::Time(TimestampMillisecondBuilder::new().with_timezone("UTC")),
        };
        Self { values, nulls: 0 }
    }

    #[inline]
    pub(super) fn put_null(&mut self) {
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

    fn append_pending_nulls(&mut self) {
        let nulls = std::mem::take(&mut self.nulls);
        match &mut self.values {
            ValueBuilder::Text(TextBuilder::Words(WordBuilder { codes, .. })) | ValueBuilder::Int(codes) => {
                codes.append_nulls(nulls)
            }
            ValueBuilder::Text(TextBuilder::Pages(pages)) => pages.append_nulls(nulls),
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
            ValueBuilder::Text(TextBuilder::Words(WordBuilder { words, codes, .. })) => {
                Arc::new(DictionaryArray::new(codes.finish(), Arc::new(words.finish())))
            }
            ValueBuilder::Int(numbers) => Arc::new(numbers.finish()),
            ValueBuilder::Long(numbers) => Arc::new(numbers.finish()),
            ValueBuilder::Float(numbers) => Arc::new(numbers.finish()),
            ValueBuilder::Bool(flags) => Arc::new(flags.finish()),
            ValueBuilder::Time(times) => Arc::new(times.finish()),
        })
    }

    pub(super) fn text_bytes(&self) -> usize {
        match &self.values {
            ValueBuilder::Text(TextBuilder::Pages(pages)) => pages.open_bytes(),
            ValueBuilder::Text(TextBuilder::Words(coded)) => coded.words.values_slice().len(),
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

impl WordBuilder {
    #[inline]
    fn append_value(&mut self, text: &str) {
        let bytes = text.as_bytes();
        let [first, last] = [bytes.first(), bytes.last()].map(|byte| usize::from(*byte.unwrap_or(&0)));
        let code = &mut self.recent[(bytes.len() * 31 + first * 7 + last) % 256];
        let is_known = matches!(self.words.offsets_slice().get(*code as usize..), Some(&[start, end, ..])
            if self.words.values_slice()[start as usize..end as usize] == *bytes);
        if !is_known {
            *code = self.words.len() as u32;
            self.words.append_value(text);
        }
        self.codes.append_value(*code as i32);
    }
}
