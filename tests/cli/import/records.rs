//! WARC, ARC and WACZ files as other tools write them.

use data_encoding::{BASE32, HEXLOWER};
use ldhealth::study::rows::{Hop, Request};
use zip::CompressionMethod;

use super::{name, record, response, sample_warc, unknown};
use crate::support::{Printed, Scratch, gzip, or_dash, rows, zipped};

const BODY: &str = "<> <http://v.test/p> 1 .";
const HEAD: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/turtle\r\n\r\n";

fn url(name: &str) -> String {
    format!("http://a.test/{name}")
}

fn page(name: &str, fields: &str) -> String {
    response(&url(name), fields, "text/turtle", BODY)
}

/// The same record, a month later.
fn later(record: String) -> String {
    record.replace("WARC-Date: 2020-01", "WARC-Date: 2020-02")
}

fn import(content: impl AsRef<[u8]>) -> (Scratch, Printed) {
    let scratch = Scratch::new();
    scratch.write("input", content);
    let printed = scratch.run(&["import", "input", "-o", "study"]);
    (scratch, printed)
}

/// `name status failure triples cdiri_rule` for each request.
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
fn a_revisit_finds_its_original_by_any_name() {
    let sha1 = openssl::sha::sha1(BODY.as_bytes());
    let revisit = |name, fields: &str, block| later(record("revisit", &url(name), fields, block));
    let by_place = "WARC-Refers-To-Target-URI: http://a.test/first\r\nWARC-Refers-To-Date: 2020-01-01T00:00:00.5Z\r\n";
    let unchanged = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/server-not-modified\r\n";
    let file = [
        revisit("base32", &format!("WARC-Payload-Digest: sha1:{}\r\n", BASE32.encode(&sha1)), HEAD),
        revisit("hex", &format!("WARC-Payload-Digest: SHA-1:{}\r\n", HEXLOWER.encode(&sha1)), ""),
        revisit("id", "WARC-Refers-To: <urn:first>\r\n", HEAD),
        revisit("place", by_place, HEAD),
        revisit("lost", "WARC-Refers-To: <urn:lost>\r\n", HEAD),
        revisit("lost-and-empty", "WARC-Refers-To: <urn:lost>\r\n", ""),
        revisit("same", unchanged, ""),
        later(record("response", &url("same-too"), "", "HTTP/1.1 304 Same\r\n\r\n")),
        revisit("moved", "", ""),
        record("response", &url("moved"), "", "HTTP/1.1 303 See\r\nLocation: first\r\n\r\n"),
        page("first", "WARC-Record-ID: <urn:first>\r\n"),
        page("lost", ""),
        page("same", ""),
        page("same-too", ""),
    ];
    let (scratch, printed) = import(file.concat());
    let found = documents(&scratch, "study");
    let read = ["base32", "hex", "id", "place", "same", "same-too"].map(|name| format!("{name} 200 - 1 direct"));
    assert!(read.iter().all(|row| found.contains(row)), "{found:?}");
    assert!(found.contains(&"lost 200 - - -".into()) && found.iter().any(|row| row.starts_with("moved 200 - 1")));
    assert!(printed.stdout.contains("1 no_status") && !found.iter().any(|row| row.starts_with("lost-and-empty")));
    let hops = rows::<Hop>(&scratch, "study", |hop| or_dash(hop.status));
    assert_eq!((hops.len(), hops.iter().filter(|status| *status == "304").count()), (file.len(), 2));
    scratch.run(&["report", "study"]);
}

#[test]
fn revisits_alone_tell_nothing_of_bodies() {
    let revisit = record("revisit", &url("a"), "WARC-Payload-Digest: sha1:A\r\n", HEAD);
    for file in [revisit.clone(), revisit + &record("response", &url("b"), "", "HTTP/1.1 404 No\r\n\r\nNo")] {
        assert!(unknown(&import(file).0).contains(&"body".into()));
    }
}

#[test]
fn the_answer_to_another_method_is_no_request() {
    let post = |fields| later(record("request", &url("a"), fields, "POST /a HTTP/1.1\r\n\r\n"));
    let refusal = |fields| later(record("response", &url("a"), fields, "HTTP/1.1 405 No\r\n\r\n"));
    for pair in [
        [post("WARC-Concurrent-To: <urn:2>\r\n"), refusal("WARC-Record-ID: <urn:2>\r\n")],
        [refusal("WARC-Concurrent-To: <urn:1>\r\n"), post("WARC-Record-ID: <urn:1>\r\n")],
        [post(""), refusal("")],
        [later(record("response", &url("a"), "", "HTTP/1.1 206 Part\r\n\r\n<>")), String::new()],
    ] {
        assert_eq!(documents(&import(pair.join(&page("a", ""))).0, "study"), ["a 200 - 1 direct"], "{pair:?}");
    }
}

#[test]
fn a_body_that_the_tool_decoded_is_no_failure_of_the_site() {
    let coded = |coding| {
        let head = format!("HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nContent-Length: 44\r\n\r\n");
        record("response", &url(coding), "", &(head + BODY))
    };
    let codings = ["br", "deflate", "gzip", "zstd"];
    let (scratch, _) = import(codings.map(coded).concat());
    assert_eq!(documents(&scratch, "study"), codings.map(|coding| format!("{coding} 200 - 1 direct")));
    assert!(scratch.run(&["export", "btc", "study", "-o", "btc"]).stdout.starts_with("4 quads"));
}

#[test]
fn what_is_left_out_is_counted() {
    let wrong = |name, length| page(name, "").replace("Content-Length: ", &format!("Content-Length: {length}\r\nX: "));
    let file = [
        wrong("short", 20),
        page("a", ""),
        wrong("long", 200),
        page("b", "").replace("T00:00:00Z", ""),
        wrong("endless", 1_000_000_000),
        page("c", "").replace("00:00:00Z", "00:00+01:00"),
        page("segmented", "WARC-Segment-Number: 1\r\n"),
        record("continuation", &url("segmented"), "WARC-Segment-Number: 2\r\n", "rest"),
        record("resource", &url("file"), "", BODY),
    ];
    let (scratch, printed) = import(file.concat());
    let expected = ["a 200 - 1 direct", "b 200 - 1 direct", "c 200 - 1 direct", "segmented 200 - - -"];
    assert_eq!(documents(&scratch, "study"), expected);
    for warning in ["input: skipped 3 unreadable records; the first is record 1", "1 resource", "1 continuation"] {
        assert!(printed.stderr.contains(warning), "{}", printed.stderr);
    }
}

#[test]
fn every_container_gives_the_same_rows() {
    let [a, b] = ["a", "b"].map(|name| page(name, "").into_bytes());
    let arc_record = |name| {
        format!("{} 192.0.2.1 20080430204826 text/turtle {}\n{HEAD}{BODY}\n", url(name), HEAD.len() + BODY.len())
    };
    let arc = format!(
        "filedesc://a.arc 0.0.0.0 20080430204825 text/plain 9\n1 0 Test\n\n{}{}",
        arc_record("a"),
        arc_record("b")
    );
    let members = [("archive/a.warc.gz", &gzip(&a)[..]), ("datapackage.json", b"{}"), ("archive/b.warc", &b)];
    let wacz = zipped(&members, CompressionMethod::Stored);
    let frames =
        [&a, &b].map(|record| zstd::bulk::Compressor::with_dictionary(3, &a).unwrap().compress(record).unwrap());
    let with_dictionary = |dictionary: &[u8]| {
        [&b"\x5d\x2a\x4d\x18"[..], &(dictionary.len() as u32).to_le_bytes(), dictionary, &frames.concat()].concat()
    };
    for content in [
        gzip(arc.as_bytes()),
        zipped(&members, CompressionMethod::Deflated),
        zipped(&[("inner.wacz", &wacz)], CompressionMethod::Stored),
        with_dictionary(&a),
        with_dictionary(&zstd::encode_all(&a[..], 3).unwrap()),
    ] {
        let (scratch, printed) = import(content);
        assert_eq!(documents(&scratch, "study"), ["a 200 - 1 direct", "b 200 - 1 direct"]);
        assert_eq!(printed.stderr, "");
    }

    let scratch = Scratch::new();
    let mut damaged = zipped(&[("archive/a.warc", &a)], CompressionMethod::Stored);
    let in_body = damaged.windows(3).position(|bytes| bytes == b"1 .").unwrap();
    damaged[in_body] = b'2';
    let other = zipped(&[("notes.txt", b"x")], CompressionMethod::Stored);
    for (content, cause) in [(&wacz[..wacz.len() / 2], "cut short"), (&damaged, "cannot unpack"), (&other, "no WACZ")] {
        scratch.write("bad.wacz", content);
        let stderr = scratch.exits(1, &["import", "bad.wacz", "-o", "study"]).stderr;
        assert!(stderr.contains("bad.wacz") && stderr.contains(cause), "{stderr}");
    }
}
