//! The files of `history`, which have one row for each IRI.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{
    ArrayBuilder, ArrayRef, Int64Builder, ListBuilder, RecordBatch, StringBuilder, TimestampMillisecondBuilder,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use super::dated::DatedStudy;
use super::history::{Fate, History};

/// A batch ends at this many verdicts.
const BATCH_VERDICTS: usize = 1 << 16;
const GROUP_ROWS: usize = 1 << 16;

struct HistoryColumns {
    iri: StringBuilder,
    verdicts: ListBuilder<StringBuilder>,
    fate: StringBuilder,
    last_working: TimestampMillisecondBuilder,
    changes: Int64Builder,
}

impl HistoryColumns {
    fn finish(&mut self) -> Result<RecordBatch> {
        let columns: [(&str, ArrayRef, bool); 5] = [
            ("iri", Arc::new(self.iri.finish()), false),
            ("verdicts", Arc::new(self.verdicts.finish()), false),
            ("fate", Arc::new(self.fate.finish()), false),
            ("last_working", Arc::new(self.last_working.finish()), true),
            ("changes", Arc::new(self.changes.finish()), false),
        ];
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }
}

pub struct HistoryWriter<'a> {
    studies: &'a [DatedStudy],
    columns: HistoryColumns,
    file: ArrowWriter<File>,
}

impl<'a> HistoryWriter<'a> {
    pub fn create(path: &Path, studies: &'a [DatedStudy]) -> Result<Self> {
        let mut columns = HistoryColumns {
            iri: StringBuilder::new(),
            verdicts: ListBuilder::new(StringBuilder::new()),
            fate: StringBuilder::new(),
            last_working: TimestampMillisecondBuilder::new().with_timezone("UTC"),
            changes: Int64Builder::new(),
        };
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_column_dictionary_enabled("iri".into(), false);
        let file = ArrowWriter::try_new(File::create(path)?, columns.finish()?.schema(), Some(properties.build()))?;
        Ok(Self { studies, columns, file })
    }

    pub fn push(&mut self, iri: &str, history: History, fate: Fate) -> Result<()> {
        let columns = &mut self.columns;
        columns.iri.append_value(iri);
        let mut observations = history.0.iter().peekable();
        for study in 0..self.studies.len() {
            let seen = observations.next_if(|seen| usize::from(seen.study) == study);
            columns.verdicts.values().append_option(seen.map(|seen| <&str>::from(seen.verdict)));
        }
        columns.verdicts.append(true);
        columns.fate.append_value(<&str>::from(fate));
        let last_working = history.last_working().map(|study| self.studies[usize::from(study)].start);
        columns.last_working.append_option(last_working.map(|start| start.timestamp_millis()));
        columns.changes.append_value(history.revisits().filter(|&(_, changed)| changed).count() as i64);
        if columns.verdicts.values().len() >= BATCH_VERDICTS {
            self.file.write(&columns.finish()?)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.write(&self.columns.finish()?)?;
        self.file.close()?;
        Ok(())
    }
}
