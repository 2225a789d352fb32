//! `archive rescue`, against a mock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ldhealth::sim::{self, Reply, Scripted, Site};

use super::mock::{self, HOST, capture};
use super::{cells, crawl, query, url, without_delay};
use crate::support::Scratch;

fn about(path: &str) -> String {
    format!(r#"{{"@id": "{}", "http://schema.example/name": "It"}}"#, url(path))
}

#[test]
fn dead_iris_come_back_with_their_cdiris() {
    let context = "http://contexts.test/c";
    let captures = vec![
        capture(&url("/a-parked"), 2010, 200, &about("/a-parked")),
        capture(&url("/a-parked"), 2018, 200, "<html>For sale</html>"),
        capture(&url("/a-parked"), 2019, 404, ""),
        capture(&url("/b-thing"), 2010, 303, &url("/doc")),
        capture(&url("/doc"), 2011, 200, &about("/b-thing")),
        capture(&url("/target"), 2010, 200, &about("/target")),
        capture(
            &url("/d-page"),
            2010,
            200,
            r#"<html><link rel="alternate" type="application/ld+json" href="data"></html>"#,
        ),
        capture(&url("/data"), 2010, 200, &format!(r#"{{"@context": "{context}", "@id": "d-page", "name": "It"}}"#)),
        capture(context, 2012, 200, r#"{"@context": {"name": "http://schema.example/name"}}"#),
        capture(&url("/e-plain"), 2010, 200, "<html>Words</html>"),
        capture(&url("/f-error"), 2010, 410, ""),
        capture(&url("/alive"), 2010, 200, &about("/alive")),
    ];
    let live = Site::always(Reply::status(404))
        .route("/c-moved", Reply::redirect(301, "/target"))
        .route("/alive", Reply::about(""));
    let web = Scripted::start([(HOST, mock::site(captures)), ("a.test", live)]).unwrap();
    let scratch = Scratch::new();
    let flags = web.flags();
    let archive = mock::address();
    let seeds = ["/a-parked", "/b-thing", "/c-moved", "/d-page", "/e-plain", "/f-error", "/g-never", "/alive"];
    crawl(&scratch, "study", &seeds.map(url), &flags);
    let live_state = || (query(&scratch, "study", "SELECT * FROM requests ORDER BY iri"), web.seen("a.test").len());
    let before = live_state();

    let printed = scratch.run(&without_delay(&["archive", "rescue", "study", "--archive", &archive], &flags));
    assert_eq!(printed.stdout, "Of 7 dead IRIs looked up, the archive holds 5: 4 with RDF, 4 with a CDIRI.\n");
    let rows = query(&scratch, "study", "SELECT * FROM mementos ORDER BY iri");
    let columns = "result policy mementos status triples cdiri cdiri_rule";
    assert_eq!(
        rows.iter().map(|row| cells(row, columns).replace(&url(""), "")).collect::<Vec<_>>(),
        [
            "rescued direct 3 200 1 /a-parked direct",
            "rescued archived_redirect 1 200 1 /b-thing direct",
            "rescued live_redirect 0 200 1 /target redirect",
            "rescued direct 1 200 1 /d-page direct",
            "rescued direct 1 200 0 - -",
            "archived_error - 1 410 - - -",
            "not_archived - 0 - - - -",
        ]
    );
    assert_eq!(live_state(), before);
}

#[test]
fn verdicts_choose_the_iris_and_the_captures() {
    let missing = "<html><title>404 - Page not found</title><h1>Page not found</h1></html>";
    let captures = vec![
        capture(&url("/soft"), 2010, 200, "<html><title>Rivers</title>Words on rivers</html>"),
        capture(&url("/soft"), 2019, 200, missing),
        capture(&url("/never"), 2019, 200, missing),
        capture(&url("/walled"), 2010, 200, "<html>Words</html>"),
    ];
    let live = Site::always(Reply::status(404)).route("/soft", Reply::ok("text/html", missing));
    let web =
        Scripted::start([(HOST, mock::site(captures)), ("a.test", live.route("/walled", Reply::status(401)))]).unwrap();
    let scratch = Scratch::new();
    let flags = web.flags();
    let archive = mock::address();
    crawl(&scratch, "study", &["/soft", "/never", "/walled"].map(url), &flags);
    scratch.run(&without_delay(&["archive", "rescue", "study", "--archive", &archive], &flags));
    let rows = query(&scratch, "study", "SELECT * FROM mementos ORDER BY iri");
    let found: Vec<_> = rows.iter().map(|row| cells(row, "iri result verdict").replace(&url(""), "")).collect();
    assert_eq!(found, ["/never archived_error soft_404", "/soft rescued alive"]);
}

#[test]
fn the_page_that_a_site_gives_for_any_name_is_no_rescue() {
    let page = |words: &str| format!("<html><title>Our shop</title><p>{}</p></html>", words.repeat(20));
    let catch_all = page("We sell fine teas and cups of all kinds. ");
    let captures = vec![
        capture(&url("/rivers"), 2010, 200, &page("Rivers run to the sea. ")),
        capture(&url("/rivers"), 2019, 200, &catch_all),
        capture(&url("/lakes"), 2019, 200, &catch_all),
        capture(&sim::http("c.test", "/offers/now"), 2019, 200, &page("Last year's offers. ")),
    ];
    let sites = [
        (HOST, mock::site(captures)),
        ("a.test", Site::always(Reply::ok("text/html", catch_all.clone()))),
        (
            "b.test",
            Site::always(Reply::redirect(302, &sim::http("c.test", "/offers/now")))
                .route("/robots.txt", Reply::status(404)),
        ),
        ("c.test", Site::always(Reply::ok("text/html", catch_all))),
    ];
    let web = Scripted::start(sites).unwrap();
    let scratch = Scratch::new();
    let flags = web.flags();
    let archive = mock::address();
    crawl(&scratch, "study", &[url("/rivers"), url("/lakes"), sim::http("b.test", "/ponds")], &flags);
    scratch.run(&without_delay(&["archive", "rescue", "study", "--archive", &archive], &flags));
    let rows = query(&scratch, "study", "SELECT * FROM mementos ORDER BY iri");
    let found: Vec<_> = rows.iter().map(|row| cells(row, "result verdict")).collect();
    assert_eq!(found, ["archived_error soft_404", "rescued alive", "not_archived -"]);
}

#[test]
fn a_term_that_its_archived_vocabulary_lacks_is_no_rescue() {
    let vocabulary = |term: &str| format!("<{}> <http://v.test/label> \"a term\" .\n", url(term));
    let captures = ["/dropped", "/never"].map(|path| capture(&url(path), 2010, 200, &vocabulary("/dropped")));
    let live = Site::always(Reply::ok("text/turtle", vocabulary("/present")));
    let web = Scripted::start([(HOST, mock::site(captures.into())), ("a.test", live)]).unwrap();
    let scratch = Scratch::new();
    let flags = web.flags();
    let archive = mock::address();
    crawl(&scratch, "study", &["/dropped", "/never"].map(url), &flags);
    scratch.run(&without_delay(&["archive", "rescue", "study", "--archive", &archive], &flags));
    let rows = query(&scratch, "study", "SELECT * FROM mementos ORDER BY iri");
    let found: Vec<_> = rows.iter().map(|row| cells(row, "result verdict")).collect();
    assert_eq!(found, ["rescued alive", "archived_error soft_404"]);
}

#[test]
fn an_outage_leaves_no_row_and_the_next_run_continues() {
    let seeds: Vec<_> = (0..8).map(|number| url(&format!("/{number}"))).collect();
    let captures: Vec<_> = seeds.iter().map(|seed| capture(seed, 2010, 200, "<html>")).collect();
    let down = Arc::new(AtomicBool::new(false));
    let is_down = down.clone();
    let archive = Site::new(move |request| match is_down.load(SeqCst) && request.target.starts_with("/web/") {
        true => Reply::status(503),
        false => mock::answer(&captures, request),
    });
    let web = Scripted::start([(HOST, archive)]).unwrap();
    let scratch = Scratch::new();
    let flags = web.flags();
    let archive = mock::address();
    crawl(&scratch, "study", &seeds, &flags);
    let rescue = |code, more: &[&str]| {
        let printed = scratch.exits(
            code,
            &without_delay(&[&["archive", "rescue", "study", "--archive", &archive], more].concat(), &flags),
        );
        let sql = "SELECT count(*) AS total, count(DISTINCT iri) AS iris, count(policy) AS held FROM mementos";
        (cells(&query(&scratch, "study", sql)[0], "total iris held"), printed.stderr)
    };

    assert_eq!(rescue(0, &["--limit", "3"]).0, "3 3 3");
    down.store(true, SeqCst);
    let (rows, message) = rescue(1, &[]);
    assert!(rows == "3 3 3" && message.contains("503"), "{rows} {message}");
    down.store(false, SeqCst);
    assert_eq!(rescue(0, &[]).0, "8 8 8");
    let asked = web.journal().len();
    assert_eq!((&*rescue(0, &[]).0, web.journal().len()), ("8 8 8", asked));

    assert!(rescue(1, &["--at", "2010"]).1.contains("--restart"));
    assert_eq!(rescue(0, &["--at", "2010", "--restart", "--limit", "1"]).0, "1 1 1");
}
