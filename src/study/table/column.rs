//! Column types, and builders that are fast on what log tables hold: long runs of nulls, and few distinct words.

use std::sync::Arc;

use arrow::array::{
    ArrayBuilder, ArrayRef, BooleanBuilder, DictionaryArray, Float64Builder, Int32Builder, Int64Builder, StringBuilder,
    TimestampMillisecondBuilder,
};
use arrow::datatypes::{DataType, TimeUnit};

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
    values: ArrowBuilder,
    /// Nulls at the end, which are not in `values` yet.
    nulls: usize,
}

pub(super) enum ArrowBuilder {
    Text(TextBuilder),
    Int(Int32Builder),
    Long(Int64Builder),
    Float(Float64Builder),
    Bool(BooleanBuilder),
    Time(TimestampMillisecondBuilder),
}

/// Text, as it is or as positions in a dictionary. Parquet stores both alike.
pub(super) struct TextBuilder {
    words: StringBuilder,
    codes: Option<Int32Builder>,
    /// For each value of a cheap hash, the position of the last word that had it. After a collision a word is added
    /// a second time, which a dictionary allows.
    recent: Box<[u32; 256]>,
}

impl ColumnBuilder {
    /// With `repeats`, text is expected to have few distinct values.
    pub(super) fn new(kind: Kind, repeats: bool) -> Self {
        let values = match kind {
            Kind::Text => ArrowBuilder::Text(TextBuilder {
                words: StringBuilder::new(),
                codes: repeats.then(Int32Builder::new),
                recent: Box::new([0; 256]),
            }),
            Kind::Int => ArrowBuilder::Int(Int32Builder::new()),
            Kind::Long => ArrowBuilder::Long(Int64Builder::new()),
            Kind::Float => ArrowBuilder::Float(Float64Builder::new()),
            Kind::Bool => ArrowBuilder::Bool(BooleanBuilder::new()),
            Kind::Time => ArrowBuilder::Time(TimestampMillisecondBuilder::new().with_timezone("UTC")),
        };
        Self { values, nulls: 0 }
    }

    #[inline]
    pub(super) fn put_null(&mut self) {
        self.nulls += 1;
    }

    /// The builder for the next value that is not null.
    #[inline]
    pub(super) fn values(&mut self) -> &mut ArrowBuilder {
        if self.nulls > 0 {
            self.append_pending_nulls();
        }
        &mut self.values
    }

    fn append_pending_nulls(&mut self) {
        let nulls = std::mem::take(&mut self.nulls);
        match &mut self.values {
            ArrowBuilder::Text(TextBuilder { codes: Some(codes), .. }) | ArrowBuilder::Int(codes) => {
                codes.append_nulls(nulls)
            }
            ArrowBuilder::Text(TextBuilder { words, .. }) => words.append_nulls(nulls),
            ArrowBuilder::Long(numbers) => numbers.append_nulls(nulls),
            ArrowBuilder::Float(numbers) => numbers.append_nulls(nulls),
            ArrowBuilder::Bool(flags) => flags.append_nulls(nulls),
            ArrowBuilder::Time(times) => times.append_nulls(nulls),
        }
    }

    /// Returns the values so far as an array, and starts a new batch.
    pub(super) fn finish(&mut self) -> ArrayRef {
        match self.values() {
            ArrowBuilder::Text(texts) => texts.finish(),
            ArrowBuilder::Int(numbers) => Arc::new(numbers.finish()),
            ArrowBuilder::Long(numbers) => Arc::new(numbers.finish()),
            ArrowBuilder::Float(numbers) => Arc::new(numbers.finish()),
            ArrowBuilder::Bool(flags) => Arc::new(flags.finish()),
            ArrowBuilder::Time(times) => Arc::new(times.finish()),
        }
    }

    pub(super) fn text_bytes(&self) -> usize {
        if let ArrowBuilder::Text(texts) = &self.values { texts.words.values_slice().len() } else { 0 }
    }
}

impl TextBuilder {
    #[inline]
    pub(super) fn append_value(&mut self, text: &str) {
        let Some(codes) = &mut self.codes else { return self.words.append_value(text) };
        let bytes = text.as_bytes();
        let [first, last] = [bytes.first(), bytes.last()].map(|byte| usize::from(*byte.unwrap_or(&0)));
        let code = &mut self.recent[(bytes.len() * 31 + first * 7 + last) % 256];
        let is_known = matches!(self.words.offsets_slice().get(*code as usize..), Some(&[start, end, ..])
            if self.words.values_slice()[start as usize..end as usize] == *bytes);
        if !is_known {
            *code = self.words.len() as u32;
            self.words.append_value(text);
        }
        codes.append_value(*code as i32);
    }

    /// Sizes the next batch like this one, since a buffer that grows must be copied.
    fn finish(&mut self) -> ArrayRef {
        let room = StringBuilder::with_capacity(self.words.len(), self.words.values_slice().len() * 9 / 8);
        let words = Arc::new(std::mem::replace(&mut self.words, room).finish());
        match &mut self.codes {
            Some(codes) => Arc::new(DictionaryArray::new(codes.finish(), words)),
            None => words,
        }
    }
}
