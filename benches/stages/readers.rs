//! The whole of `import` or `archive stats` on each format that it reads, in MB of uncompressed input a second.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int16Array, RecordBatch, StringArray, TimestampMillisecondArray};
use chrono::{DateTime, SecondsFormat, Utc};
use parquet::arrow::ArrowWriter;
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::harness::{Bench, expect, lines, parquet_rows};
use crate::iris::hash;

const LINES: u64 = 2_000_000;
const RECORDS: u64 = 100_000;
const MEMENTOS_A_URI: u64 = 10;

/// A format's name, and the text of its line or record with a number.
type Format = (&'static str, fn(u64) -> String);

const LOGS: &[Format] = &[
    ("Squid", |i| {
        let seconds = time(i).timestamp();
        format!("{seconds}.250 9 10.0.0.1 TCP_MISS/200 512 GET {} - HIER_DIRECT/192.0.2.1 text/html\n", url(i))
    }),
    ("common log", |i| format!("10.0.0.1 - - [{}] \"GET {}\" 200 512\n", time(i).format("%d/%b/%Y:%T %z"), url(i))),
    ("Heritrix", |i| format!("{} 200 512 {} LL {} text/html #001 - {} - -\n", date(i), url(i), url(i / 9), digest(i))),
    ("warcprox", |i| {
        format!("{} 200 512 {} - - text/html - - {} - - {{\"contentSize\":9}}\n", date(i), url(i), digest(i))
    }),
    ("Heritrix JSON", |i| {
        let line = json!({
            "hop_path": "LL", "status_code": 200, "content_digest": digest(i), "url": url(i), "via": url(i / 9),
            "mimetype": "text/html", "content_length": 512, "timestamp": date(i), "annotations": "",
        });
        format!("{line}\n")
    }),
];

const CONTAINERS: &[Format] = &[
    ("ARC", |i| {
        let response = response(i);
        format!("{} 192.0.2.1 {} text/turtle {}\n{response}\n", url(i), stamp(i), response.len())
    }),
    ("WARC", |i| {
        let response = response(i);
        let fields = format!("WARC-Type: response\r\nWARC-Target-URI: {}\r\nWARC-Date: {}", url(i), date(i));
        format!("WARC/1.1\r\n{fields}\r\nContent-Length: {}\r\n\r\n{response}\r\n\r\n", response.len())
    }),
];

const INDEXES: &[Format] = &[
    ("CDX", |i| format!("key)/ {} {} text/html 200 {} - - 9 {i} a.warc.gz\n", stamp(i), uri(i), digest(i))),
    ("CDXJ", |i| {
        format!(
            "key)/ {} {}\n",
            stamp(i),
            json!({ "url": uri(i), "mime": "text/html", "status": "200", "digest": digest(i) })
        )
    }),
    ("CDX JSON", |i| {
        let row = json!(["key)/", stamp(i), uri(i), "text/html", "200", digest(i), "9"]);
        match i % MEMENTOS_A_URI {
            0 => format!("[{row},\n"),
            9 => format!("{row}]\n"),
            _ => format!("{row},\n"),
        }
    }),
];

fn url(i: u64) -> String {
    format!("http://www.site{}.test/page/{:x}", hash(i, 1) % 20_000, hash(i, 2))
}

fn uri(i: u64) -> String {
    url(i / MEMENTOS_A_URI)
}

fn time(i: u64) -> DateTime<Utc> {
    DateTime::from_timestamp(1_400_000_000 + i as i64, 0).expect("a recent time")
}

fn date(i: u64) -> String {
    time(i).to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn stamp(i: u64) -> String {
    time(i).format("%Y%m%d%H%M%S").to_string()
}

fn digest(i: u64) -> String {
    data_encoding::BASE32.encode(&openssl::sha::sha1(&i.to_le_bytes()))
}

fn response(i: u64) -> String {
    let links: String = (0..50).map(|link| format!("<> <http://v.test/link> <{}> .\n", url(50 * i + link))).collect();
    format!("HTTP/1.1 200 OK\r\nContent-Type: text/turtle\r\n\r\n{links}")
}

fn measure(bench: &Bench, name: &str, input: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<()> {
    let megabytes = input.metadata()?.len() as f64 / 1e6;
    let (usage, ()) = bench.measure_while(&format!("{name}, {megabytes:.0} MB"), &[input], arguments, |_| ())?;
    println!("{:<16}{name}: {:.0} MB a second", "", megabytes / usage.wall.as_secs_f64());
    Ok(())
}

fn import(bench: &Bench, name: &str, input: &Path, count: u64) -> Result<()> {
    let study = bench.path("study");
    measure(bench, name, input, &[&"import", &input, &"-o", &study])?;
    expect("requests", parquet_rows(&study.join("requests"))?, count)?;
    Ok(fs::remove_dir_all(study)?)
}

fn stats(bench: &Bench, name: &str, input: &Path, count: u64) -> Result<()> {
    measure(bench, name, input, &[&"archive", &"stats", &"--index", &input, &"--format", &"csv"])?;
    expect("rows", lines(File::open(bench.path("stdout"))?)? - 1, count / MEMENTOS_A_URI)
}

fn columnar(path: &Path, count: u64) -> Result<()> {
    let times = (0..count).map(|i| time(i).timestamp_millis());
    let columns: [(&str, ArrayRef); 4] = [
        ("url", Arc::new(StringArray::from_iter_values((0..count).map(uri)))),
        ("fetch_time", Arc::new(TimestampMillisecondArray::from_iter_values(times))),
        ("fetch_status", Arc::new(Int16Array::from_value(200, count as usize))),
        ("content_digest", Arc::new(StringArray::from_iter_values((0..count).map(digest)))),
    ];
    let batch = RecordBatch::try_from_iter(columns)?;
    let mut writer = ArrowWriter::try_new(File::create(path)?, batch.schema(), None)?;
    writer.write(&batch)?;
    Ok(writer.close().map(drop)?)
}

pub fn run(bench: &Bench) -> Result<()> {
    let generate = |count, text: fn(u64) -> String| bench.generate("input", count, |i, out| out.push_str(&text(i)));
    let count = bench.scaled(LINES).next_multiple_of(MEMENTOS_A_URI);
    for &(name, text) in LOGS {
        import(bench, name, &generate(count, text)?, count)?;
    }
    let records = bench.scaled(RECORDS);
    for &(name, text) in CONTAINERS {
        import(bench, name, &generate(records, text)?, records)?;
    }
    let wacz = bench.path("input.wacz");
    let mut archive = zip::ZipWriter::new(File::create(&wacz)?);
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
    archive.start_file("archive/data.warc", stored)?;
    std::io::copy(&mut File::open(bench.path("input"))?, &mut archive)?;
    archive.finish()?;
    import(bench, "WACZ", &wacz, records)?;

    for &(name, text) in INDEXES {
        stats(bench, name, &generate(count, text)?, count)?;
    }
    let parquet = bench.path("input.parquet");
    columnar(&parquet, count)?;
    stats(bench, "columnar index", &parquet, count)
}
