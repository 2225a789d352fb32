//! Typed rows to and from Parquet files.

mod arrays;
mod cell;
mod column;
mod declare;
mod migrate;
mod read;
mod row_writer;
mod text_pages;
mod write;

pub use cell::{Cell, ColumnValues, Timestamp};
pub use column::{ColumnBuilder, Kind};
pub use declare::{Column, Layout, Row, Text};
pub(super) use read::has_columns_of;
pub use read::{Batch, all_batches, batches, count, files, read, schema};
pub(super) use row_writer::CellWriter;
pub use row_writer::Writer;
pub use write::BatchWriter;
pub(super) use write::{concatenate, copy};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::Failure;
    use crate::study::rows::{Hop, Request};

    #[test]
    fn rows_come_back_as_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("requests/a.parquet");
        let mut failed = Request { iri: "http://a.test/".into(), started_at: Some(Timestamp(5)), ..Request::default() };
        failed.fail(Failure::Timeout);
        let rows = [failed, Request { status: Some(200), triples: Some(3), ..Request::default() }];
        let mut writer = Writer::<Request>::create(&path).unwrap();
        rows.iter().for_each(|row| writer.push(row).unwrap());
        writer.finish().unwrap();

        let batch = read::<Request>(&path).unwrap().next().unwrap().unwrap();
        assert_eq!(batch.rows().collect::<Vec<_>>(), rows);
        assert_eq!(count(&path).unwrap(), 2);
        assert!(read::<Hop>(&path).is_err());
    }

    #[test]
    fn equal_and_nearly_equal_columns_keep_their_own_texts_and_nulls() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hops/a.parquet");
        let row = |number: usize| {
            let url = Text::from(format!("http://a.test/{number:020}"));
            Hop {
                iri: (number != 5000).then(|| url.clone()),
                location: (number % 7 == 3).then(|| url.clone()),
                content_location: (number > 12_000).then(Text::default),
                url,
                ..Hop::default()
            }
        };
        let mut writer = Writer::<Hop>::create(&path).unwrap();
        for number in 0..20_001 {
            writer.push(&row(number)).unwrap();
            if [8191, 8192].contains(&number) {
                writer.end_row_group().unwrap();
            }
        }
        writer.finish().unwrap();

        let batches: Vec<_> = read::<Hop>(&path).unwrap().map(Result::unwrap).collect();
        assert!(batches.iter().flat_map(Batch::rows).eq((0..20_001).map(row)));
    }
}
