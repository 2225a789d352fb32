//! Files that are large enough for several threads to decode one section or row group.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use ldhealth::study::Study;
use ldhealth::study::origins::Origin;

use super::{hdt, seeds};
use crate::support::Scratch;

#[test]
fn the_rows_of_one_large_row_group_keep_their_numbers() {
    let link = |row: i64| format!("http://a.test/{row}");
    let links: ArrayRef = Arc::new(StringArray::from_iter((1..=140_000).map(|row| (row % 128 < 2).then(|| link(row)))));
    let batch = RecordBatch::try_from_iter([("link", links)]).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let scratch = Scratch::new();
    scratch.write("a.parquet", writer.into_inner().unwrap());
    scratch.run(&["seeds", "a.parquet", "--cap", "5000", "-o", "study"]);

    let mut rows = Vec::new();
    let check = |origin: Origin<'_>| {
        assert_eq!(origin.iri, link(origin.row));
        rows.push(origin.row);
        Ok(())
    };
    Study::open(&scratch.path("study")).unwrap().for_each::<Origin>(check).unwrap();
    assert_eq!(rows, (1..=140_000).filter(|row| row % 128 < 2).collect::<Vec<_>>());
}

#[test]
fn a_compressed_dictionary_of_several_pieces_gives_every_iri() {
    let iris: Vec<_> = (10_000..25_000).map(|number| format!("http://a.test/{number}/{}", "x".repeat(900))).collect();
    let packed = zstd::encode_all(&hdt(&iris)[..], 1).unwrap();
    assert!(seeds("a.hdt.zst", packed, &["--cap", "20000"]) == iris);
}
