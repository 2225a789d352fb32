//! `ldhealth import`

mod chains;
mod determinism;
mod errors;
mod logs;
mod records;
mod wget;

use itertools::Itertools;
use ldhealth::study::Study;
use ldhealth::study::rows::{Hop, Request};

use crate::support::{Scratch, or_dash, rows};

fn name(url: &str) -> &str {
    url.rsplit('/').next().unwrap()
}

/// `name status failure redirects final attempts` for each request.
fn requests(scratch: &Scratch, study: &str) -> Vec<String> {
    rows::<Request>(scratch, study, |row| {
        let (status, failure, redirects) = (or_dash(row.status), or_dash(row.failure), or_dash(row.redirects));
        format!("{} {status} {failure} {redirects} {} {}", name(&row.iri), name(&row.final_url.unwrap()), row.attempts)
    })
}

/// `iri step purpose url` for each hop.
fn hops(scratch: &Scratch, study: &str) -> Vec<String> {
    rows::<Hop>(scratch, study, |row| {
        format!("{} {} {} {}", or_dash(row.iri.as_deref().map(name)), row.step, row.purpose, name(&row.url))
    })
}

fn unknown(scratch: &Scratch) -> Vec<String> {
    Study::open(&scratch.path("study")).unwrap().manifest.unknown
}

fn log_line(second: u32, url: &str, status: u16) -> String {
    format!("{} 5 127.0.0.1 TCP_MISS/{status} -1 GET {url} - NONE/- text/turtle\n", 1_400_000_000 + second)
}

/// Imports `second name status` triples, with `from>to` redirects, all on one host.
fn import_chains(lines: &str, redirects: &str) -> Scratch {
    let scratch = Scratch::new();
    let line = |(second, name, status): (&str, &str, &str)| {
        log_line(second.parse().unwrap(), &format!("http://a.test/{name}"), status.parse().unwrap())
    };
    scratch.write("access.log", lines.split([' ', ',']).filter(|word| !word.is_empty()).tuples().map(line).join(""));
    let redirect = |(from, to)| format!("<http://a.test/{from}> <http://a.test/{to}> .\n");
    scratch.write("redirects.nx", redirects.split([' ', '>']).tuples().map(redirect).join(""));
    scratch.run(&["import", "access.log", "--redirects", "redirects.nx", "-o", "study"]);
    scratch
}

fn record(kind: &str, url: &str, fields: &str, block: &str) -> String {
    format!(
        "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: <{url}>\r\nWARC-Date: 2020-01-01T00:00:00Z\r\n{fields}\
         Content-Length: {}\r\n\r\n{block}\r\n\r\n",
        block.len()
    )
}

fn response(url: &str, fields: &str, media_type: &str, body: &str) -> String {
    record("response", url, fields, &format!("HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n{body}"))
}

fn sample_warc() -> String {
    let about = |subject| format!("<{subject}> <http://v.test/p> 1 .");
    let digest = "WARC-Payload-Digest: sha1:A\r\n";
    let json = |context| format!(r#"{{"@context": "{context}", "@id": "", "name": "x"}}"#);
    [
        record("request", "http://a.test/thing", "", "GET /thing HTTP/1.1\r\n\r\n"),
        record("response", "dns:a.test", "", "a.test. 60 IN A 192.0.2.1"),
        record("response", "http://a.test/thing", "", "HTTP/1.1 303 See Other\r\nLocation: doc\r\n\r\n"),
        response("http://a.test/doc", "", "text/turtle", &about("thing")),
        response("http://a.test/first", digest, "text/turtle", &about("")),
        record("revisit", "http://a.test/again", digest, "HTTP/1.1 200 OK\r\n\r\n"),
        record("revisit", "http://a.test/elsewhere", "WARC-Payload-Digest: sha1:B\r\n", "HTTP/1.1 200 OK\r\n\r\n"),
        response("http://a.test/cut", "WARC-Truncated: length\r\n", "text/turtle", &about("")),
        response("http://a.test/json", "", "application/ld+json", &json("context")),
        response("http://a.test/lacking", "", "application/ld+json", &json("absent")),
        response("http://a.test/context", "", "application/ld+json", r#"{"@context": {"@vocab": "http://v.test/"}}"#),
        response("http://a.test/twin", "", "text/turtle", &about("https://a.test/twin")),
        response("https://a.test/twin", "", "text/turtle", &about("")),
    ]
    .concat()
}
