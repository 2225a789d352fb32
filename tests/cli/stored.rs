//! What a released ldhealth stored must open, whole, in every later one.

use std::path::Path;
use std::process::Command;

use ldhealth::analysis::layouts;

use crate::support::Scratch;

pub fn with_fixture() -> Scratch {
    let scratch = Scratch::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/study-1");
    assert!(Command::new("cp").arg("-R").arg(fixture).arg(scratch.path("study")).status().unwrap().success());
    scratch
}

/// A table as release 0.1.0 printed it.
fn printed(scratch: &Scratch, table: &str) -> String {
    std::io::read_to_string(ldhealth::io::input::open(&scratch.path(format!("study/rows/{table}.csv.gz"))).unwrap())
        .unwrap()
}

#[test]
fn format_1_opens_with_every_row_and_column() {
    let scratch = with_fixture();
    let mut tables = 0;
    for layout in layouts().filter(|layout| scratch.path(format!("study/rows/{}.csv.gz", layout.name)).exists()) {
        let stored = printed(&scratch, layout.name);
        let columns = stored.lines().next().unwrap().replace(',', "\", \"");
        let sql = format!("select \"{columns}\" from {}", layout.name);
        assert_eq!(scratch.run(&["query", "study", &sql, "--format", "csv"]).stdout, stored);
        assert!(stored.lines().count() > 1, "{}", layout.name);
        tables += 1;
    }
    assert_eq!(tables, 10);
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
