//! Behaviour that is specific to the Wayback Machine, tested against a mock.

use ldhealth::sim::{self, Reply, Scripted, Site};

use super::mock::{self, HOST, capture};
use super::remote::run;
use super::{cells, crawl, objects, query, without_delay};
use crate::support::Scratch;

fn resolve(web: &Scripted, iri: &str, at: &str) -> String {
    let printed = run(web, 0, &["resolve", iri, "--at", at, "--no-live", "--archive", &mock::address(), "--json"]);
    cells(&objects(&printed.stdout)[0], "result final_url memento_at")
}

fn excluded() -> Reply {
    Reply::ok("text/html", "<html><p>Sorry. This URL has been excluded from the Wayback Machine.</p></html>")
}

#[test]
fn a_url_with_an_ampersand_is_archived() {
    let url = "http://a.test/?p=1&copy=2";
    let web = Scripted::start([(HOST, mock::site(vec![capture(url, 2001, 200, "x")]))]).unwrap();
    assert_eq!(resolve(&web, url, "2001"), format!("rescued {url} 2001-01-01T00:00:00Z"));
}

#[test]
fn a_listing_goes_on_after_a_key_with_a_percent_or_plus_sign() {
    let url = "http://a.test/a%20b+c";
    let captures = (2001..2008).map(|year| capture(url, year, 200, "")).collect();
    let web = Scripted::start([(HOST, mock::site(captures))]).unwrap();
    let printed = run(&web, 0, &["stats", url, "--archive", &mock::address(), "--format", "json"]);
    assert_eq!(cells(&objects(&printed.stdout)[0], "mementos category"), "7 all_200");
}

#[test]
fn an_archived_304_stands_for_the_capture_before_it() {
    let captures = vec![capture("http://a.test/", 2001, 200, "x"), capture("http://a.test/", 2005, 304, "")];
    let web = Scripted::start([(HOST, mock::site(captures))]).unwrap();
    assert_eq!(resolve(&web, "a.test", "2005"), "rescued http://a.test/ 2001-01-01T00:00:00Z");
    let printed = run(&web, 0, &["stats", "a.test", "--archive", &mock::address(), "--format", "json"]);
    assert_eq!(cells(&objects(&printed.stdout)[0], "mementos changes reliability redirects"), "2 0 1 0");
}

#[test]
fn an_excluded_iri_does_not_stop_the_statistics_of_others() {
    let captures = vec![capture("http://b.test/", 2001, 200, "x")];
    let site =
        Site::new(move |request| match request.target.contains("a%2Etest") || request.target.contains("a.test") {
            true => excluded(),
            false => mock::answer(&captures, request),
        });
    let web = Scripted::start([(HOST, site)]).unwrap();
    let printed = run(&web, 0, &["stats", "a.test", "b.test", "--archive", &mock::address(), "--format", "json"]);
    let rows: Vec<_> = objects(&printed.stdout).iter().map(|row| cells(row, "uri mementos")).collect();
    assert_eq!(rows, ["http://b.test/ 1"]);
    assert!(printed.stderr.contains("withholds the captures of http://a.test/"), "{}", printed.stderr);
}

#[test]
fn no_answer_for_one_iri_stops_a_rescue() {
    let names = ["excluded", "refused", "failing"].into_iter().flat_map(|name| (0..4).map(move |n| (name, n)));
    let paths = names.map(|(name, n)| format!("/{name}{n}")).chain(["/held".into(), "/walled".into()]);
    let seeds: Vec<_> = paths.map(|path| sim::http("a.test", &path)).collect();
    let captures: Vec<_> = seeds.iter().map(|seed| capture(seed, 2010, 200, "<html>Words</html>")).collect();
    let archive = Site::new(move |request| match &*request.target {
        target if target.starts_with("/web/") && target.contains("excluded") => excluded(),
        target if target.starts_with("/web/") && target.contains("failing") => Reply::status(502),
        target if target.contains("refused") => Reply::status(403),
        _ => mock::answer(&captures, request),
    });
    let live = Site::always(Reply::status(404)).route("/walled", Reply::status(403));
    let web = Scripted::start([(HOST, archive), ("a.test", live)]).unwrap();
    let scratch = Scratch::new();
    let flags = web.flags();
    let archive = mock::address();
    crawl(&scratch, "study", &seeds, &flags);
    let printed = scratch.exits(1, &without_delay(&["archive", "rescue", "study", "--archive", &archive], &flags));
    assert!(printed.stderr.contains("failed on 8 IRIs"), "{}", printed.stderr);
    let rows = query(&scratch, "study", "SELECT result, count(*) AS n FROM mementos GROUP BY result ORDER BY result");
    assert_eq!(rows.iter().map(|row| cells(row, "result n")).collect::<Vec<_>>(), ["blocked 4", "rescued 1"]);
}
