//! The whole of `seeds`, `import` or `archive stats` on each format that it reads, in MB of uncompressed input a second.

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

/// A name whose ending tells the format, the text before and after the records, and the record with a number.
type ListFormat = (&'static str, [&'static str; 2], fn(u64) -> String);

const LISTS: &[ListFormat] = &[
    ("list.txt", ["", ""], |i| format!("{}\n", url(i))),
    ("notes.txt", ["", ""], |i| format!("{} (accessed 3 May 2018)\n", url(i))),
    ("hosts.txt", ["", ""], |i| format!("www.site{i}.test\n")),
    ("table.csv", ["title,year,url\n", ""], |i| format!("\"Doe, page {i}\",{},{}\n", year(i), url(i))),
    ("records.jsonl", ["", ""], |i| format!("{}\n", json!({ "year": year(i), "url": url(i) }))),
    ("nested.json", ["{", "\"end\": {}}"], |i| format!("\"{i}\": {},\n", json!({ "example": [{ "url": url(i) }] }))),
    ("references.bib", ["", ""], |i| {
        format!("@misc{{key{i},\n title = {{Page {i}}},\n year = {},\n url = {{{}}}\n}}\n", year(i), url(i))
    }),
    ("sitemap.xml", ["<urlset>\n", "</urlset>\n"], |i| format!("<url><loc>{}</loc></url>\n", url(i))),
    ("page.html", ["<!DOCTYPE html>\n", ""], |i| format!("<p><a href=\"{}\">Page {i}</a>\n", url(i))),
    ("page.md", ["", ""], |i| format!("- [Page {i}]({})\n", url(i))),
    ("index.cdx", ["", ""], |i| format!("key)/ {} {} text/html 200 {} 9\n", stamp(i), url(i), digest(i))),
    ("externallinks.sql", ["INSERT INTO `externallinks` VALUES ", "(0,0,'mailto:',NULL);\n"], |i| {
        let next = if i % 5000 == 4999 { ";\nINSERT INTO `externallinks` VALUES " } else { "," };
        format!("({i},7,'http://test.site{}.www.','/page/{:x}'){next}", hash(i, 1) % 20_000, hash(i, 2))
    }),
];

fn year(i: u64) -> u64 {
    2000 + hash(i, 3) % 25
}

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

fn seeds(bench: &Bench, name: &str, input: &Path, count: u64) -> Result<()> {
    let study = bench.path("study");
    measure(bench, name, input, &[&"seeds", &input, &"-o", &study])?;
    expect("seeds", parquet_rows(&study.join("seeds"))?, count)?;
    fs::remove_file(input)?;
    Ok(fs::remove_dir_all(study)?)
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
    write_parquet(path, columns)
}

fn write_parquet<const N: usize>(path: &Path, columns: [(&str, ArrayRef); N]) -> Result<()> {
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

pub fn lists(bench: &Bench) -> Result<()> {
    let count = bench.scaled(LINES);
    for &(name, [start, end], text) in LISTS {
        let file = bench.generate(name, count, |i, out| {
            out.extend([if i == 0 { start } else { "" }, &text(i), if i + 1 == count { end } else { "" }]);
        })?;
        seeds(bench, name, &file, count)?;
    }
    let parquet = bench.path("table.parquet");
    let urls: ArrayRef = Arc::new(StringArray::from_iter_values((0..count).map(url)));
    let years: ArrayRef = Arc::new(Int16Array::from_iter_values((0..count).map(|i| year(i) as i16)));
    write_parquet(&parquet, [("url", urls), ("year", years)])?;
    seeds(bench, "table.parquet", &parquet, count)?;

    let hdt = bench.path("graph.hdt");
    crate::hdt::write(&hdt, (0..count).map(url).collect())?;
    seeds(bench, "graph.hdt", &hdt, count)
}
