//! Common Crawl's columnar index, and a mock of its index server.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int16Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use ldhealth::sim::{self, Reply, Scripted, Site};
use parquet::arrow::ArrowWriter;
use serde_json::json;

use super::remote::run;
use super::{cells, objects};
use crate::support::Scratch;

fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_folder_of_the_columnar_index_is_one_listing() {
    let scratch = Scratch::new();
    let part = |urls: [&str; 2], seconds: i64, statuses: [i16; 2]| -> Vec<(&str, ArrayRef)> {
        let times = TimestampMicrosecondArray::from(vec![seconds * 1_000_000; 2]).with_timezone("UTC");
        vec![
            ("url", Arc::new(StringArray::from(urls.to_vec()))),
            ("fetch_time", Arc::new(times)),
            ("fetch_status", Arc::new(Int16Array::from(statuses.to_vec()))),
        ]
    };
    let urls = ["http://a.test/", "http://b.test/"];
    let mut later = part(urls, 1_600_000_000, [301, 200]);
    later.push(("fetch_redirect", Arc::new(StringArray::from(vec![Some("//b.test/"), None]))));
    scratch.write("table/crawl=1/subset=warc/part.gz.parquet", parquet(part(urls, 1_500_000_000, [200, 404])));
    scratch.write("table/crawl=2/subset=warc/part.gz.parquet", parquet(later));
    let rows = objects(&scratch.run(&["archive", "stats", "--index", "table", "--format", "json"]).stdout);
    assert_eq!(cells(&rows[0], "mementos changes reliability target"), "2 1 1 http://b.test/");
    assert_eq!(cells(&rows[1], "mementos reliability"), "2 0.5");
    assert!(cells(&rows[1], "first").starts_with("2017-07-14"));

    scratch.write("other.parquet", parquet(vec![("url", Arc::new(StringArray::from(urls.to_vec())))]));
    assert!(scratch.exits(1, &["archive", "stats", "--index", "other.parquet"]).stderr.contains("fetch_time"));
}

/// Two crawls, each with two pages of one row for `a.test`. The last page is counted, and empty.
fn index_server() -> Site {
    Site::new(|request| {
        let index = |year: i32| json!({ "cdx-api": sim::http("index.test", &format!("/CC-MAIN-{year}-10-index")) });
        let target = &request.target;
        let year = target.strip_prefix("/CC-MAIN-").map(|rest| &rest[..4]);
        let page = target.split_once("&page=").map(|(_, page)| page);
        match (year, page) {
            _ if target == "/collinfo.json" => {
                Reply::ok("application/json", json!([index(2021), index(2020)]).to_string())
            }
            (None, _) => Reply::status(404),
            _ if target.contains("showNumPages=true") => Reply::ok("text/x-ndjson", r#"{"pages": 3, "blocks": 11}"#),
            (Some(year), Some(page @ ("0" | "1"))) if target.contains("2Fa") => {
                let time = format!("{year}030100000{page}");
                let status = if year == "2020" { "200" } else { "302" };
                let row = json!({ "urlkey": "test,a)/", "timestamp": time, "url": "http://a.test/", "status": status });
                Reply::ok("text/x-ndjson", format!("{row}\n"))
            }
            _ => Reply::new(404, &[("Content-Type", "application/json")], r#"{"message": "No Captures found for: x"}"#),
        }
    })
}

#[test]
fn the_index_server_gives_one_crawl_or_all_and_replays_nothing() {
    let web = Scripted::start([("index.test", index_server())]).unwrap();
    for (path, expected) in [("/CC-MAIN-2020-10-index", "2 0 1 1"), ("/collinfo.json", "4 1 0.5 1"), ("/", "4 1 0.5 1")]
    {
        let archive = sim::http("index.test", path);
        let rows =
            objects(&run(&web, 0, &["stats", "a.test", "none.test", "--archive", &archive, "--format", "json"]).stdout);
        assert_eq!(cells(&rows[0], "mementos changes reliability_min reliability_max"), expected, "{path}");
        assert_eq!(cells(&rows[1], "mementos"), "0");
        assert!(run(&web, 1, &["resolve", "a.test", "--archive", &archive]).stderr.contains("replays none"));
    }
}
