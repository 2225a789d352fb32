//! `archive stats --archive` and `archive resolve`, against mocks.

use std::time::Duration;

use ldhealth::sim::{self, Reply, Scripted, Site};
use serde_json::Value;

use super::mock::{self, HOST, capture};
use super::{cells, events, objects, without_delay};
use crate::support::{Printed, Scratch};

fn history() -> Vec<mock::Capture> {
    vec![
        capture("http://a.test/", 2001, 200, "old"),
        capture("http://a.test/", 2003, 302, "http://b.test/"),
        capture("http://a.test/", 2005, 302, "http://never.test/"),
        capture("http://a.test/", 2007, 503, ""),
        capture("http://a.test/", 2009, 301, "https://a.test/"),
        capture("https://a.test/", 2010, 200, "new"),
        capture("http://b.test/", 2002, 200, ""),
        capture("http://b.test/", 2020, 404, ""),
    ]
}

pub fn run(web: &Scripted, code: i32, args: &[&str]) -> Printed {
    Scratch::new().exits(code, &without_delay(&[&["archive"], args].concat(), &web.flags()))
}

fn resolve(web: &Scripted, archive: &str, at: &str) -> Value {
    objects(&run(web, 0, &["resolve", "a.test", "--at", at, "--archive", archive, "--json"]).stdout).remove(0)
}

#[test]
fn paged_listings_are_completed_by_replay() {
    let web = Scripted::start([(HOST, mock::site(history()))]).unwrap();
    for archive in [mock::address(), sim::http(HOST, ""), sim::http(HOST, "/timemap/link")] {
        let rows =
            objects(&run(&web, 0, &["stats", "a.test", "none.test", "--archive", &archive, "--format", "json"]).stdout);
        let columns = "mementos changes reliability target target_span target_adds";
        assert_eq!(cells(&rows[0], columns), "6 5 0.6667 http://b.test/ later 1", "{archive}");
        assert_eq!(cells(&rows[1], "uri mementos"), "http://none.test/ 0");
    }
    let printed =
        run(&web, 0, &["stats", "a.test", "--archive", &mock::address(), "--format", "json", "--max-replays", "1"]);
    assert_eq!(cells(&objects(&printed.stdout)[0], "reliability reliability_min reliability_max"), "- 0.5 0.8333");
    assert!(printed.stderr.contains("2 mementos were not replayed"));
}

#[test]
fn archived_statuses_are_told_from_the_archives_own() {
    let web = Scripted::start([(HOST, mock::site(history()))]).unwrap();
    for (at, result, steps) in [
        ("20010101000000", "rescued", "1 memento 200"),
        ("March 2003", "rescued", "1 archive_redirect, 1 memento 302, 2 archive_redirect, 2 memento 200"),
        ("2005-01-01 00:00", "not_archived", "1 memento 302, 2 not_archived, 1 live_failure"),
        ("2007", "archived_error", "1 archive_redirect, 1 memento 503, 1 live_failure"),
        ("2009-01-01T00:00Z", "rescued", "1 memento 301, 2 memento 200"),
    ] {
        let resolution = resolve(&web, &mock::address(), at);
        assert_eq!((&*cells(&resolution, "result"), &*events(&resolution)), (result, steps), "{at}");
    }
    let by_timemap = resolve(&web, &sim::http(HOST, "/timemap/link/"), "2003");
    assert_eq!(
        cells(&by_timemap, "policy final_url memento_at"),
        "archived_redirect http://b.test/ 2002-01-01T00:00:00Z"
    );
}

#[test]
fn a_busy_archive_is_waited_for() {
    let captures = history();
    let busy = Site::new(move |request| match request.nth {
        0 if request.target.contains("cdx") => Reply::new(429, &[("Retry-After", "1")], ""),
        0 => Reply::status(502),
        _ => mock::answer(&captures, request),
    });
    let web = Scripted::start([(HOST, busy)]).unwrap();
    assert_eq!(cells(&resolve(&web, &mock::address(), "2001"), "result"), "rescued");
    let seen = web.seen(HOST);
    assert!(seen[2].start - seen[1].end >= Duration::from_secs(1));
}

#[test]
fn an_archive_that_is_down_is_an_error() {
    let web = Scripted::start([
        ("broken.test", Site::always(Reply::status(503))),
        ("silent.test", Site::always(Reply::reset())),
        ("limited.test", Site::always(Reply::new(429, &[("Retry-After", "86400")], ""))),
        ("banned.test", Site::always(Reply::status(403))),
        ("plain.test", Site::always(Reply::status(404))),
        ("parked.test", Site::always(Reply::ok("text/html", "<html>\nBack soon\n</html>"))),
    ])
    .unwrap();
    for (host, cause) in [
        ("broken", "503"),
        ("silent", "connection_closed"),
        ("limited", "retry_after_too_long"),
        ("banned", "403"),
        ("plain", "does not answer as a web archive"),
        ("parked", "does not answer as a web archive"),
        ("gone", "dns_nxdomain"),
    ] {
        let archive = sim::http(&format!("{host}.test"), "/web/");
        for command in ["stats", "resolve"] {
            let printed = run(&web, 1, &[command, "a.test", "--archive", &archive]);
            assert!(printed.stdout.is_empty() && printed.stderr.contains(cause), "{host}: {}", printed.stderr);
        }
    }
}

#[test]
fn an_excluded_url_is_blocked_rather_than_missing() {
    let refusal =
        Reply::new(403, &[], "org.archive.wayback.exception.AdministrativeAccessControlException: Blocked Site Error");
    let web = Scripted::start([(HOST, Site::always(refusal))]).unwrap();
    assert_eq!(cells(&resolve(&web, &mock::address(), "now"), "result"), "blocked");
    assert!(run(&web, 1, &["stats", "a.test", "--archive", &mock::address()]).stderr.contains("withholds"));
}

#[test]
fn by_default_an_archive_gets_24_requests_a_minute_at_most() {
    let web = Scripted::start([(HOST, mock::site(history()))]).unwrap();
    let flags = web.flags();
    let archive = mock::address();
    let args = ["archive", "resolve", "a.test", "--at", "200101010000", "--archive", &archive];
    let printed = Scratch::new().run(&[&args[..], &flags.each_ref().map(String::as_str)].concat());
    assert!(printed.stdout.starts_with(" 1. policy 1  http://a.test/  archived 200 on 2001-01-01T00:00:00Z\nAnswer"));
    let seen = web.seen(HOST);
    assert!(seen.len() > 1 && seen.windows(2).all(|pair| pair[1].start - pair[0].end >= Duration::from_millis(2500)));
}
