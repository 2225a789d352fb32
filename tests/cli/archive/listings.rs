//! One history in each of the forms that indexers and CDX servers write.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{cells, objects};
use crate::support::Scratch;

const URL: &str = "http://a.test/x";
/// The sizes look like statuses, so that a reader which takes one for the other is caught.
const ROWS: [(&str, &str, &str); 3] =
    [("20200101000000", "200", "404"), ("20200201000000", "304", "1500"), ("20200301000000", "500", "200")];

/// The measures of each URI, and what was printed on stderr.
fn measures_and_notes(content: &str) -> (String, String) {
    let scratch = Scratch::new();
    scratch.write("index", content);
    let printed = scratch.run(&["archive", "stats", "--index", "index", "--format", "json"]);
    let row_cells = |row| cells(row, "uri mementos changes reliability redirects");
    (objects(&printed.stdout).iter().map(row_cells).join("; "), printed.stderr)
}

fn measures(content: &str) -> String {
    let (measures, notes) = measures_and_notes(content);
    assert_eq!(notes, "", "{content}");
    measures
}

#[test]
fn every_form_gives_the_same_measures() {
    let lines =
        |line: fn(&str, &str, &str) -> String| ROWS.map(|(time, status, size)| line(time, status, size)).join("\n");
    let header = json!(["length", "timestamp", "statuscode", "original"]);
    let arrays = ROWS.map(|(time, status, size)| json!([size, time, status, URL]));
    let table = Value::from_iter([header.clone()].into_iter().chain(arrays.clone()));
    let records =
        ROWS.map(|(time, status, _)| json!({ "timestamp": time, "url": URL, "status": status, "mime": null }));
    let others = format!(
        "test,a)/x 20200401000000 {}\ntest,a)/x 20200501000000 {}\n",
        json!({ "url": URL, "status": 405, "method": "POST" }),
        json!({ "url": URL, "mime": "warc/request" })
    );
    for content in [
        lines(|time, status, size| format!("test,a)/x {time} {URL} text/html {status} D{time} {size} 0")),
        lines(|time, status, size| format!("{time} {URL} {size} {status}")),
        lines(|time, status, size| format!("test,a)/x {time} {URL} {size} text/html {status} -")),
        table.to_string(),
        format!("{table:#}"),
        arrays.iter().map(|row| format!("[{header},\n{row}]\n")).collect(),
        Value::from_iter(records.clone()).to_string(),
        records.iter().map(|record| format!("{record:#}\n")).collect(),
        others + &records.iter().join("\n"),
    ] {
        assert_eq!(measures(&content), format!("{URL} 3 1 0.6667 0"), "{content}");
    }
}

#[test]
fn a_304_with_nothing_before_it_is_unknown() {
    let (measures, notes) = measures_and_notes(&format!("20200101000000 {URL} 304"));
    assert_eq!(measures, format!("{URL} 1 - - 0"));
    assert!(notes.contains("The reliability of 1 URI has only bounds"), "{notes}");
}

#[test]
fn a_listing_that_cannot_be_trusted_is_refused() {
    let scratch = Scratch::new();
    for (content, cause) in [
        (format!("20200101000000 {URL} 404 200"), "could be the status"),
        ("20200101000000 200".into(), "holds URLs"),
        (format!(r#"[["timestamp", "original"], ["20200101000000", "{URL}"], ["2020"#), "cut short"),
    ] {
        scratch.write("a.cdx", content);
        let stderr = scratch.exits(1, &["archive", "stats", "--index", "a.cdx"]).stderr;
        assert!(stderr.contains("a.cdx") && stderr.contains(cause), "{stderr}");
    }
}
