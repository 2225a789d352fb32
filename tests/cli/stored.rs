//! What a released ldhealth stored must open, whole, in every later one.

use arrow::datatypes::{FieldRef, SchemaRef};
use ldhealth::study::manifest::FORMAT_VERSION;
use ldhealth::study::mementos::Memento;
use ldhealth::study::table::{self, Row};
use ldhealth::study::{Study, TABLES};

use crate::support::{Scratch, with_fixture, with_format};

/// A table as the release that wrote the study printed it.
fn printed(scratch: &Scratch, table: &str) -> String {
    scratch.read_unpacked(&format!("study/rows/{table}.csv.gz"))
}

/// Compares every row and column of each table with what was printed, and returns the number of tables.
fn compare_tables(scratch: &Scratch) -> usize {
    let tables = Study::open(&scratch.path("study")).unwrap().tables().unwrap();
    for table in &tables {
        let stored = printed(scratch, table);
        let columns = stored.lines().next().unwrap().replace(',', "\", \"");
        let sql = format!("select \"{columns}\" from {table}");
        assert_eq!(scratch.run(&["query", "study", &sql, "--format", "csv"]).stdout, stored);
        assert!(stored.lines().count() > 1, "{table}");
    }
    tables.len()
}

#[test]
fn format_1_opens_with_every_row_and_column() {
    assert_eq!(compare_tables(&with_fixture()), 10);
}

#[test]
fn format_2_opens_with_every_row_column_payload_and_setting() {
    let scratch = with_format(2);
    assert_eq!(compare_tables(&scratch), 11);
    assert!(scratch.run(&["verify", "study"]).stdout.contains("payloads match their checksums"));
    let mut stored: serde_json::Value = serde_json::from_str(&scratch.read("study/manifest.json")).unwrap();
    stored.as_object_mut().unwrap().remove("checksum").unwrap();
    assert_eq!(serde_json::to_value(Study::open(&scratch.path("study")).unwrap().manifest).unwrap(), stored);
}

/// A change of a table's columns needs a new format version, a migration and a new fixture.
#[test]
fn the_tables_have_the_columns_of_the_present_formats_fixture() {
    let scratch = with_format(FORMAT_VERSION);
    let study = Study::open(&scratch.path("study")).unwrap();
    let columns = |schema: SchemaRef| {
        let column = |field: &FieldRef| (field.name().clone(), field.data_type().clone(), field.is_nullable());
        schema.fields().iter().map(column).collect::<Vec<_>>()
    };
    for layout in TABLES.iter().copied().chain([Memento::LAYOUT]) {
        let stored = table::schema(&study.parts(layout.name).unwrap()[0]).unwrap();
        assert_eq!(columns(layout.schema()), columns(stored), "{}", layout.name);
    }
}

#[test]
fn every_stage_works_on_format_2() {
    let scratch = with_format(2);
    scratch.run(&["report", "study", "--by", "year"]);
    assert!(scratch.read("study/report/tables/by_year.csv").contains("2011"));
    scratch.run(&["compare", "study", "study", "-o", "compared"]);
    assert!(scratch.run(&["export", "btc", "study", "-o", "btc"]).stdout.contains("quads"));
    scratch.run(&["export", "deposit", "study", "-o", "deposit"]);
    scratch.run(&["identity", "study", "-o", "ids"]);
    let documents = || scratch.run(&["query", "study", "select iri, triples, cdiri from requests order by iri"]).stdout;
    let before = documents();
    scratch.run(&["reparse", "study"]);
    assert_eq!(documents(), before);
}

#[test]
fn every_stage_works_on_format_1() {
    let scratch = with_fixture();
    scratch.run(&["report", "study"]);
    assert_eq!(scratch.read("study/report/tables/linked_data.csv"), printed(&scratch, "linked_data"));
    scratch.run(&["compare", "study", "study", "-o", "compared"]);
    assert!(scratch.run(&["export", "btc", "study", "-o", "btc"]).stdout.contains("quads"));
    scratch.run(&["identity", "study", "-o", "ids"]);
    let documents = || scratch.run(&["query", "study", "select iri, triples, cdiri from requests order by iri"]).stdout;
    let verdicts = || scratch.run(&["query", "study", "select distinct verdict from requests"]).stdout;
    let before = documents();
    assert!(!verdicts().contains("parked"));
    scratch.run(&["reparse", "study"]);
    assert_eq!(documents(), before);
    assert!(["parked", "soft_404", "moved"].iter().all(|verdict| verdicts().contains(verdict)));
    assert!(scratch.run(&["reparse", "study"]).stdout.contains(" 0 changed"));
}

#[test]
fn a_newer_format_is_refused() {
    let scratch = with_fixture();
    let manifest = scratch.read("study/manifest.json").replace("\"format_version\": 1", "\"format_version\": 99");
    scratch.write("study/manifest.json", manifest);
    let commands: [&[&str]; 5] = [
        &["crawl", "study"],
        &["report", "study"],
        &["query", "study", "status"],
        &["reparse", "study"],
        &["export", "graph", "study", "-o", "graph"],
    ];
    for command in commands {
        assert!(scratch.exits(1, command).stderr.contains("study has format 99"), "{command:?}");
    }
}
