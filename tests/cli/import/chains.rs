//! How the lines of a log and its redirects are joined into requests.

use ldhealth::study::rows::{Exception, Seed};

use super::{hops, import_chains, requests, unknown};
use crate::support::rows;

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
fn a_redirects_file_is_known_by_its_content() {
    let scratch = import_chains("0 a 301, 1 b 200", "a>b");
    scratch.run(&["import", "redirects.nx", "access.log", "-o", "mixed"]);
    assert_eq!(requests(&scratch, "mixed"), ["a 200 - 1 b 1"]);
    assert_eq!(rows::<Seed>(&scratch, "mixed", |seed| seed.seed_set.into()), ["access"]);
    assert!(scratch.exits(1, &["import", "redirects.nx", "-o", "alone"]).stderr.contains("only redirects"));
}

#[test]
fn a_reports_dates_start_at_the_first_capture_even_if_it_was_repeated() {
    let scratch = import_chains("0 a 200, 40000000 a 200", "");
    scratch.run(&["report", "study", "-o", "report"]);
    assert!(scratch.read("report/numbers.tex").contains("2014-05-13 to 2015-08-19"));
}
