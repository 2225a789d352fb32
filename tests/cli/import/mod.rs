mod logs;
mod records;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use itertools::Itertools;
use ldhealth::study::Study;
use ldhealth::study::rows::{Domain, Exception, Hop, Request, Seed};

use crate::support::{Scratch, gzip, or_dash, rows};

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

#[test]
fn the_last_attempt_counts_and_ties_go_by_input_order() {
    let scratch = import_chains("9 a 200, 1 a 500, 3 b 200, 3 b 404, 0 robots.txt 404, 4 c 498, 5 d 499", "");
    assert_eq!(
        requests(&scratch, "study"),
        ["a 200 - 0 a 2", "b 404 - 0 b 2", "c - robots_denied 0 c 1", "d 200 - 0 d 1"]
    );
    assert_eq!(hops(&scratch, "study")[..3], ["- 0 robots robots.txt", "a 0 fetch a", "a 1 retry a"]);
    let exceptions = rows::<Exception>(&scratch, "study", |row| format!("{} {}", row.iri, row.failure));
    assert_eq!(exceptions, ["http://a.test/c robots_denied"]);
    let unknown = unknown(&scratch);
    assert!(["body", "ConnectException", "RequestTimeout"].iter().all(|name| unknown.contains(&name.to_string())));
    assert!(!unknown.contains(&"Robots".into()));
}

#[test]
fn a_target_is_a_request_only_if_it_was_also_asked_for() {
    let lines = "1 a 301, 2 b 303, 3 c 200, 1 early 200, 2 d 302, 4 e 301, 5 twice 200, 6 twice 404, 7 tie 200, 7 f 301, 8 g 301";
    let scratch = import_chains(lines, "a>b b>c d>early e>twice f>tie g>unfetched c>content-location");
    let expected = [
        "a 200 - 2 c 1",
        "d 200 - 1 early 1",
        "e 200 - 1 twice 1",
        "early 200 - 0 early 1",
        "f 200 - 1 tie 1",
        "g 301 - 0 g 1",
        "twice 404 - 0 twice 1",
    ];
    assert_eq!(requests(&scratch, "study"), expected);
    let hops = hops(&scratch, "study");
    assert_eq!(hops.len(), 11);
    assert_eq!(hops[..4], ["a 0 fetch a", "a 1 redirect b", "a 2 redirect c", "d 0 fetch d"]);
}

#[test]
fn a_loop_starts_at_its_first_hop() {
    let scratch =
        import_chains("1 b 302, 1 a 302, 2 self 301, 3 cookie 302, 3 cookie 200", "a>b b>a self>self cookie>cookie");
    let expected = ["b 302 redirect_loop 1 a 1", "cookie 200 - 1 cookie 1", "self 301 redirect_loop 0 self 1"];
    assert_eq!(requests(&scratch, "study"), expected);
    assert_eq!(hops(&scratch, "study").len(), 5);
}

#[test]
fn chains_that_wait_change_target_or_start_at_robots() {
    let lines = "1 a 301, 2 b 429, 3 b 200, 4 m 302, 5 x 500, 6 m 302, 7 y 200, 8 robots.txt 301, 9 home 200";
    let scratch = import_chains(lines, "a>b m>x m>y robots.txt>home");
    assert_eq!(requests(&scratch, "study"), ["a 200 - 1 b 1", "m 200 - 1 y 2"]);
    assert_eq!(
        hops(&scratch, "study")[..5],
        ["- 0 robots robots.txt", "- 1 robots home", "a 0 fetch a", "a 1 redirect b", "a 2 retry b"]
    );
}

#[test]
fn memory_and_the_cutting_of_files_do_not_change_the_study() {
    let scratch = Scratch::new();
    let url = |number: u32| format!("http://h{}.test/{number}", if number < 3100 { 0 } else { number % 7 + 1 });
    let line = |number| log_line(number / 10, &url(number), if number % 3 == 0 { 301 } else { 200 });
    let [first, second] = [0..2000, 2000..3600].map(|numbers| numbers.map(line).join(""));
    scratch.write("whole.log", first.clone() + &second);
    scratch.write("1.log.gz", gzip(first.as_bytes()));
    scratch.write("2.log", "\u{feff}".to_owned() + &second.replace('\n', "\r\n"));
    scratch.write(
        "r.nx",
        (0..3600).step_by(3).map(|number| format!("<{}> <{}> .\n", url(number), url(number + 1))).join(""),
    );
    scratch.run(&["import", "whole.log", "--redirects", "r.nx", "-o", "study"]);
    scratch.run(&[
        "import",
        "1.log.gz",
        "2.log",
        "--redirects",
        "r.nx",
        "--set",
        "whole",
        "--memory",
        "64KB",
        "-o",
        "small",
    ]);
    assert_eq!(requests(&scratch, "study"), requests(&scratch, "small"));
    assert_eq!(hops(&scratch, "study"), hops(&scratch, "small"));
    let domains = rows::<Domain>(&scratch, "small", |row| {
        format!("{} {} {} {} {}", row.host_rank, row.seed_set, row.host, row.seed_partition, row.sampled_count)
    });
    assert_eq!((domains.len(), domains[0].as_str()), (8, "1 whole h0.test head 2067"));
    let seeds = rows::<Seed>(&scratch, "small", |row| format!("{} {}", row.seed_partition, row.iri));
    assert_eq!(seeds, rows::<Request>(&scratch, "small", |row| format!("{} {}", row.seed_partition, row.iri)));
    assert_eq!((seeds.len(), seeds.iter().filter(|seed| seed.starts_with("head")).count()), (2400, 2067));
}

#[test]
fn a_host_that_several_threads_share_is_written_as_by_one() {
    let scratch = Scratch::new();
    // The first host is in the head. The second has as many lines, but few IRIs.
    let url = |number: u32| {
        format!("http://h{}.test/{}", number % 2, if number.is_multiple_of(2) { number } else { number % 50 })
    };
    scratch.write("a.log", (0..5000).map(|number| log_line(number, &url(number), 200)).join(""));
    for (study, threads) in [("one", "1"), ("many", "2")] {
        scratch.run_on_threads(threads, &["import", "a.log", "--memory", "1MB", "-o", study]);
    }
    assert_eq!(hops(&scratch, "one"), hops(&scratch, "many"));
    let [one, many] = ["one", "many"].map(|study| {
        let domains =
            rows::<Domain>(&scratch, study, |row| format!("{} {} {}", row.host, row.seed_partition, row.iri_count));
        let seeds = rows::<Seed>(&scratch, study, |row| format!("{row:?}"));
        (domains, seeds, rows::<Request>(&scratch, study, |row| format!("{row:?}")))
    });
    assert_eq!(many.0, ["h0.test head 2500", "h1.test tail 25"]);
    assert!(one == many);
    // Each large host's seeds have a file to themselves.
    assert_eq!(Study::open(&scratch.path("many")).unwrap().parts("seeds").unwrap().len(), 2);
}

#[test]
fn heritrix_names_its_own_redirects_and_failures() {
    let scratch = Scratch::new();
    let lines = [
        ("1", "dns:a.test", "P", "http://a.test/a"),
        ("301", "http://a.test/a", "-", "-"),
        ("200", "http://a.test/b", "R", "http://a.test/a"),
        ("302", "http://a.test/c", "L", "http://a.test/b"),
        ("-6", "http://gone.test/d", "LR", "http://a.test/c"),
        ("200", "http://a.test/refreshed", "RR", "http://a.test/b"),
    ];
    let line = |(second, (code, url, path, referrer))| {
        format!("2020-01-01T00:00:0{second}.000Z {code:>5} 10 {url} {path} {referrer} text/html #001 - - - -\n")
    };
    scratch.write("crawl.log", lines.into_iter().enumerate().map(line).join(""));
    assert!(scratch.run(&["import", "crawl.log", "-o", "study"]).stdout.contains("3 requests from 5 heritrix hops"));
    assert_eq!(
        requests(&scratch, "study"),
        ["a 200 - 1 b 1", "c - dns_failure 1 d 1", "refreshed 200 - 0 refreshed 1"]
    );
    assert!(!unknown(&scratch).contains(&"ConnectException".into()));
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
    let (about, digest) = (|subject| format!("<{subject}> <http://v.test/p> 1 ."), "WARC-Payload-Digest: sha1:A\r\n");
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

fn documents(scratch: &Scratch, study: &str) -> Vec<String> {
    rows::<Request>(scratch, study, |row| {
        let cells = [or_dash(row.status), or_dash(row.failure), or_dash(row.triples), or_dash(row.cdiri_rule)];
        format!("{} {}", name(&row.iri), cells.join(" "))
    })
}

#[test]
fn warc_bodies_are_read_with_the_warcs_own_contexts_and_validations() {
    let scratch = Scratch::new();
    scratch.write("a.warc.gz", gzip(sample_warc().as_bytes()));
    let summary = scratch.run(&["import", "a.warc.gz", "-o", "study"]).stdout;
    assert!(summary.contains("original is missing: 1") && summary.contains("alternates: 1"), "{summary}");
    assert!(scratch.run(&["report", "study"]).stderr.contains("lower bounds"));
    let expected = [
        "again 200 - 1 direct",
        "context 200 - 0 -",
        "cut - too_large - -",
        "elsewhere 200 - - -",
        "first 200 - 1 direct",
        "json 200 - 1 direct",
        "lacking 200 - 0 -",
        "thing 200 - 1 direct",
        "twin 200 - 1 direct",
        "twin 200 - 1 scheme",
    ];
    assert_eq!(documents(&scratch, "study"), expected);
    assert!(!unknown(&scratch).contains(&"body".into()));
    assert!(scratch.run(&["export", "btc", "study", "-o", "btc"]).stdout.starts_with("6 quads in 6 documents"));
}

#[test]
fn a_redirects_file_is_known_by_its_content() {
    let scratch = import_chains("0 a 301, 1 b 200", "a>b");
    scratch.run(&["import", "redirects.nx", "access.log", "-o", "mixed"]);
    assert_eq!(requests(&scratch, "mixed"), ["a 200 - 1 b 1"]);
    assert_eq!(rows::<Seed>(&scratch, "mixed", |seed| seed.seed_set.into()), ["access"]);
    assert!(scratch.exits(1, &["import", "redirects.nx", "-o", "alone"]).stderr.contains("only redirects"));
}

#[test]
fn a_query_that_a_log_cannot_answer_is_refused() {
    let scratch = import_chains("0 a 301, 1 b 200", "a>b");
    scratch.run(&["query", "study", "redirects"]);
    scratch.run(&["import", "access.log", "-o", "bare"]);
    for (study, query) in [("bare", "redirects"), ("study", "cdiri_rules")] {
        assert!(scratch.exits(1, &["query", study, query]).stderr.contains("is unknown for"));
    }
    assert!(scratch.exits(1, &["import", "-", "--redirects", "-", "-o", "twice"]).stderr.contains("only once"));
}

#[test]
fn bad_files_are_named_and_leave_nothing() {
    let scratch = Scratch::new();
    let (good, warc) = (log_line(0, "http://a.test/", 200), sample_warc());
    let zipped = gzip(good.repeat(50).as_bytes());
    scratch.write("in/good.log", &good);
    let cases: [(&str, &[u8], &str); 3] = [
        ("in/list.txt", b"http://a.test/\n", "is not a Squid"),
        ("in/cut.log.gz", &zipped[..zipped.len() - 9], "cut short"),
        ("in/cut.warc", &warc.as_bytes()[..warc.len() - 9], "cut short"),
    ];
    for (file, content, cause) in cases {
        scratch.write(file, content);
        let stderr = scratch.exits(1, &["import", "in/good.log", file, "-o", "study"]).stderr;
        assert!(stderr.contains(file) && stderr.contains(cause), "{stderr}");
        assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
    }
    assert!(
        scratch
            .exits(1, &["import", "in/good.log", "--redirects", "in/list.txt", "-o", "s"])
            .stderr
            .contains("list.txt")
    );
    assert!(scratch.exits(1, &["import", "in/good.log", "-o", "in"]).stderr.contains("already holds files"));
    scratch.write("torn.log", good + "\n14000");
    let stderr = scratch.run(&["import", "torn.log", "-o", "study"]).stderr;
    assert!(stderr.contains("torn.log: skipped 1 unreadable line; the first is line 3"), "{stderr}");
}

/// Serves each path its bytes on 127.0.0.1, where wget needs no name server. Returns the origin.
fn serve(replies: Vec<(&'static str, Vec<u8>)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let asked = head.first().and_then(|line| line.split(' ').nth(1));
            let reply = replies.iter().find(|(path, _)| Some(*path) == asked);
            let _ = stream.write_all(reply.map_or(b"HTTP/1.0 404 No\r\n\r\n", |(_, reply)| reply));
        }
    });
    origin
}

#[test]
#[ignore = "needs wget; run by `make test-tools`"]
fn with_tools_a_warc_from_wget_agrees_with_our_crawl() {
    let reply =
        |head: &str, body: &[u8]| [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat();
    let page = br#"<html><script type="application/ld+json">{"@id": "", "http://v.test/p": 1}</script></html>"#;
    let replies = vec![
        ("/plain", reply("200 OK\r\nContent-Type: text/turtle", b"<> <http://v.test/p> 1, 2 .")),
        (
            "/chunked",
            reply("200 OK\r\nTransfer-Encoding: chunked", b"3\r\n<> \r\n15\r\n<http://v.test/p> 1 .\r\n0\r\n\r\n"),
        ),
        ("/zipped", reply("200 OK\r\nContent-Encoding: gzip", &gzip(b"<x> <http://v.test/p> <zipped> ."))),
        ("/page", reply("200 OK\r\nContent-Type: text/html", page)),
        ("/moved", reply("301 Moved\r\nLocation: /thing", b"")),
        ("/thing", reply("303 See Other\r\nLocation: /plain", b"")),
        ("/short", reply("200 OK\r\nContent-Length: 99", b"<> <http://v.test/p> 1 .")),
        ("/empty", reply("200 OK\r\nContent-Length: 0", b"")),
        ("/broken", reply("500 Oops", b"oops")),
    ];
    let paths = replies.iter().map(|(path, _)| *path).chain(["/absent"]).collect_vec();
    let (scratch, origin) = (Scratch::new(), serve(replies));
    scratch.write("s.txt", paths.iter().map(|path| format!("{origin}{path}\n")).join(""));
    let wget = ["--no-config", "--no-proxy", "-q", "--tries=1", "--warc-file=s", "-O", "bodies", "-i", "s.txt"];
    std::process::Command::new("wget").args(wget).current_dir(scratch.path("")).status().unwrap();
    scratch.run(&["import", "s.warc.gz", "-o", "theirs"]);
    scratch.run(&["seeds", "s.txt", "-o", "ours"]);
    scratch.run(&[
        "crawl",
        "ours",
        "--no-controls",
        "--delay",
        "0ms",
        "--allow-net",
        "127.0.0.1",
        "--dns",
        "127.0.0.1:1",
    ]);
    let [theirs, ours] = ["theirs", "ours"].map(|study| {
        rows::<Request>(&scratch, study, |row| {
            format!("{:?}", Request { seed_row: None, started_at: None, duration_ms: None, budget_ms: None, ..row })
        })
    });
    assert_eq!(ours.len(), paths.len());
    theirs.iter().zip_eq(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours));
}
