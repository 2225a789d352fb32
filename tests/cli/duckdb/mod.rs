//! Compares every named query, and the queries of `corpus.sql`, with DuckDB. `make test-sql` runs this.

use std::process::Command;

use ldhealth::analysis::Snapshot;
use ldhealth::analysis::queries::{HOSTS_VIEW, QUERIES};
use ldhealth::analysis::sql::Question;
use ldhealth::query::{self, Options, OutputFormat};
use serde_json::json;

use crate::generated::Shape;
use crate::support::Scratch;

/// Runs each question on the scratch folder's study, and has DuckDB compare the result with its own.
/// Up to `most_too_large` questions may ask for more memory, since a few steps cannot spill.
fn assert_same(scratch: &Scratch, options: &Options, most_too_large: usize) {
    let studies = [Snapshot::open(&scratch.path("study")).unwrap()];
    let mut cases = Vec::new();
    let mut too_large = Vec::new();
    for (number, question) in questions().enumerate() {
        let file = scratch.path(format!("{number}.parquet"));
        let rows = question.run(&studies, options);
        let error = rows.and_then(|rows| query::print(rows, OutputFormat::Parquet, Some(&file))).err();
        let sql = match question {
            Question::Named(query) => query.sql(),
            Question::Sql(text) => text,
        };
        let error = error.map(|error| format!("{error:#}"));
        if error.as_ref().is_some_and(|error| error.contains("raise --memory")) {
            too_large.push(sql);
        } else {
            cases.push(json!({ "sql": sql, "file": file, "error": error }));
        }
    }
    assert!(too_large.len() <= most_too_large, "these need more memory: {too_large:#?}");
    let mut tables = serde_json::Map::new();
    for table in ldhealth::analysis::layouts().map(|layout| layout.name).filter(|name| *name != "hosts") {
        let mut files = studies[0].files(table).unwrap().to_vec();
        if files.is_empty() {
            files.push(scratch.path(format!("{table}.parquet")));
            query::print(studies[0].sql(&format!("FROM {table}")).unwrap(), OutputFormat::Parquet, Some(&files[0]))
                .unwrap();
        }
        tables.insert(table.into(), json!(files));
    }
    let plan = scratch.write("plan.json", json!({ "tables": tables, "hosts": HOSTS_VIEW, "cases": cases }).to_string());
    let compared = Command::new("python3").args(["-c", include_str!("compare.py")]).arg(plan).output().unwrap();
    let [differences, errors] = [&compared.stdout, &compared.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(compared.status.success(), "{differences}{errors}");
}

fn questions() -> impl Iterator<Item = Question> {
    let corpus = include_str!("corpus.sql").trim().split("\n\n").map(|sql| Question::Sql(sql.into()));
    QUERIES.iter().map(Question::Named).chain(corpus)
}

#[test]
#[ignore = "needs DuckDB"]
fn queries_on_the_demo_give_duckdbs_rows() {
    let scratch = Scratch::new();
    scratch.run(&["demo", "-o", "study", "--hosts", "300", "--depth", "1"]);
    assert_same(&scratch, &Options::default(), 0);
}

/// Only tables of this size are divided among threads, and with the least memory their sorts, joins and groups spill.
#[test]
#[ignore = "needs DuckDB"]
fn queries_on_many_rows_give_duckdbs_rows() {
    let scratch = Scratch::new();
    Shape { hosts: 36_000, largest: 5000, cap: 2000, year: 0 }.write(&scratch.path("study")).unwrap();
    assert_same(&scratch, &Options::default(), 0);
    assert_same(&scratch, &Options { memory: 100_000_000, ..Options::default() }, 8);
}
