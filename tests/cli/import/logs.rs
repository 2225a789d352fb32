//! Logs of Squid, Heritrix and warcprox, with their own status codes and the lines that make no request.

use itertools::Itertools;
use ldhealth::study::rows::{Hop, Request};
use serde_json::json;

use super::{import_chains, log_line, name, requests, unknown};
use crate::support::{Printed, Scratch, or_dash, rows};

fn import(log: String) -> (Scratch, Printed) {
    let scratch = Scratch::new();
    scratch.write("a.log", log);
    let printed = scratch.run(&["import", "a.log", "-o", "study"]);
    (scratch, printed)
}

/// `name status failure phase verdict` for each request.
fn results(scratch: &Scratch) -> Vec<String> {
    rows::<Request>(scratch, "study", |row| {
        let cells = [or_dash(row.status), or_dash(row.failure), or_dash(row.phase)];
        format!("{} {} {}", name(&row.iri), cells.join(" "), row.verdict)
    })
}

#[test]
fn only_a_whole_get_of_squid_makes_a_request() {
    let lines = [
        ("TCP_MISS", 200, "GET", "a"),
        ("TCP_MISS", 405, "POST", "a"),
        ("UDP_MISS", 0, "ICP_QUERY", "a"),
        ("TCP_MISS", 206, "GET", "a"),
        ("TCP_DENIED", 407, "GET", "a"),
        ("NONE_NONE", 400, "GET", "a"),
        ("TCP_MISS", 404, "GET", "search?"),
        ("TCP_MISS", 499, "GET", "odd"),
        ("TCP_MISS", 200, "GET", "cached"),
        ("TCP_MISS", 500, "GET", "cached"),
        ("TCP_IMS_HIT", 304, "GET", "cached"),
        ("TCP_IMS_HIT", 304, "GET", "unseen"),
        ("TCP_MISS", 302, "GET", "away"),
    ];
    let native = lines.iter().enumerate().map(|(second, (result, status, method, name))| {
        format!("{second}.250 5 10.0.0.1 {result}/{status:03} 9 {method} http://a.test/{name} - HIER_NONE/- -\n")
    });
    let common = lines.iter().enumerate().map(|(second, (result, status, method, name))| {
        let request = format!("{method} http://a.test/{name} HTTP/1.1");
        format!("10.0.0.1 - - [01/Jan/2020:00:00:{second:02} +0000] \"{request}\" {status} 9 {result}:HIER_NONE\n")
    });
    for log in [native.collect(), common.collect()] {
        let (scratch, printed) = import(log);
        let expected = [
            "a 200 - - alive",
            "away 302 - - unknown",
            "cached 200 - - alive",
            "odd 499 - - broken",
            "unseen 304 - - alive",
        ];
        assert_eq!(results(&scratch), expected);
        assert_eq!(requests(&scratch, "study")[0], "a 200 - 0 a 1");
        let hops = rows::<Hop>(&scratch, "study", |hop| format!("{} {}", hop.host, or_dash(hop.status)));
        assert_eq!((hops.len(), hops.iter().filter(|hop| *hop == "a.test 304").count()), (lines.len(), 2));
        let counted = "2 other_method, 1 partial_content, 2 proxy_refusal, 1 cut_query";
        assert!(counted.split(", ").all(|count| printed.stdout.contains(count)), "{}", printed.stdout);
        assert!(printed.stderr.contains("strip_query_terms"));
    }
}

#[test]
fn permanent_redirects_give_a_replacement() {
    let scratch = import_chains("1 a 301, 2 b 302, 3 c 200, 4 d 301, 5 e 404", "a>b b>c d>e");
    let found = rows::<Request>(&scratch, "study", |row| {
        let reason = row.verdict_reason.unwrap();
        format!("{} {reason} {} {}", row.verdict, or_dash(row.replacement), or_dash(row.weight))
    });
    assert_eq!(found, ["gone not_found_status - 1", "moved permanent_redirect http://a.test/b 1"]);
}

#[test]
fn a_redirect_never_leads_to_another_method() {
    let scratch = Scratch::new();
    let post = log_line(2, "http://a.test/b", 405).replace("GET", "POST");
    scratch.write("a.log", log_line(1, "http://a.test/a", 302) + &post + &log_line(3, "http://a.test/b", 200));
    scratch.write("r.nx", "<http://a.test/a> <http://a.test/b> .");
    scratch.run(&["import", "a.log", "--redirects", "r.nx", "-o", "study"]);
    assert_eq!(requests(&scratch, "study"), ["a 200 - 1 b 1"]);
}

/// Lines of `code URL path referrer annotations`, as Heritrix's text and as its JSON.
fn heritrix(lines: &[&str]) -> [String; 2] {
    let fields = || {
        lines.iter().enumerate().map(|(second, line)| {
            let (code, url, path, via, notes) = line.split(' ').collect_tuple().unwrap();
            (format!("2020-01-01T00:00:{second:02}.000Z"), code.parse::<i32>().unwrap(), url, path, via, notes)
        })
    };
    let text = fields().map(|(time, code, url, path, via, notes)| {
        format!("{time} {code} - {url} {path} {via} unknown #001 - - - {notes}\n")
    });
    let json = fields().map(|(time, code, url, path, via, notes)| {
        let line = json!({
            "timestamp": time, "status_code": code, "url": url, "hop_path": path, "via": via,
            "annotations": notes, "mimetype": null, "content_length": null,
        });
        format!("{line}\n").replace('/', "\\/")
    });
    [text.collect(), json.collect()]
}

#[test]
fn heritrix_tells_of_dead_hosts_cut_bodies_and_guesses() {
    for log in heritrix(&[
        "-2 http://slow.test/robots.txt P http://slow.test/slow le:SocketTimeoutException@HTTP,3t",
        "-61 http://slow.test/slow - - 3t",
        "-61 http://shut.test:81/shut - - 3t",
        "-2 http://shut.test:81/robots.txt P - le:ConnectException@HTTP",
        "503 http://sick.test/robots.txt P - -",
        "-61 http://sick.test/sick - - -",
        "200 http://a.test/late L - timeTrunc,2t",
        "200 http://a.test/long L - lenTrunc",
        "404 http://a.test/text/javascript LX http://a.test/late -",
        "404 http://a.test/favicon.ico I http://a.test/late -",
        "301 http://a.test/guess X http://a.test/late -",
        "200 http://a.test/guess/ XR http://a.test/guess -",
        "200 http://a.test/linked XRL http://a.test/guess/ -",
    ]) {
        let (scratch, printed) = import(log);
        let expected = [
            "late - timeout body broken",
            "linked 200 - - alive",
            "long - too_large body unknown",
            "shut - connect_refused connect broken",
            "sick - robots_server_error robots broken",
            "slow - timeout robots broken",
        ];
        assert_eq!(results(&scratch), expected);
        assert!(printed.stdout.contains("13 heritrix hops; hops that make no request: 4 guessed_url"));
        assert!(!unknown(&scratch).contains(&"RequestTimeout".into()));
    }
}

#[test]
fn timeouts_are_unknown_where_a_code_hides_them() {
    let [log, _] = heritrix(&["-2 http://a.test/a - - 3t", "-4 http://b.test/b - - -"]);
    assert!(unknown(&import(log).0).contains(&"RequestTimeout".into()));
}

#[test]
fn warcprox_names_methods_and_exceptions_in_json() {
    let line = |code, name, extra| {
        format!("2020-01-01T00:00:00.000Z {code} 9 http://a.test/{name} - - text/html - - sha1:A - - {extra}\n")
    };
    let queued = json!({
        "timestamp": "2020-01-01T00:00:00.000Z", "status_code": 405, "url": "http://a.test/a", "http_method": "PUT",
    });
    let log = [
        line(200, "a", json!({ "contentSize": 9 })),
        line(405, "a", json!({ "method": "POST" })),
        format!("{queued}\n"),
        line(-2, "b", json!({ "exception": "Connection_to_a.test_timed_out." })),
    ];
    let (scratch, printed) = import(log.concat());
    assert_eq!(results(&scratch), ["a 200 - - alive", "b - timeout - broken"]);
    assert!(printed.stdout.contains("4 warcprox hops") && unknown(&scratch).contains(&"redirects".into()));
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
