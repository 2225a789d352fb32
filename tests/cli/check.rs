use ldhealth::sim::{Reply, Scripted, SimRequest, Site, http};
use serde_json::Value;

use crate::support::Scratch;

#[track_caller]
fn check(site: Site, code: i32, args: &[&str]) -> String {
    let web = Scripted::start([("a.test", site)]).unwrap();
    let network = web.flags();
    Scratch::new()
        .exits(code, &[&["check", "--delay", "0s"], &network.each_ref().map(String::as_str)[..], args].concat())
        .stdout
}

#[track_caller]
fn assert_in_order(text: &str, pieces: &[&str]) {
    pieces
        .iter()
        .fold(text, |rest, piece| rest.split_once(piece).unwrap_or_else(|| panic!("no {piece:?} in\n{text}")).1);
}

#[test]
fn a_working_iri_shows_its_hops_and_rule() {
    let iri = http("a.test", "/id");
    let text = check(Site::always(Reply::about("/id")).route("/id", Reply::redirect(303, "/doc")), 0, &[&iri]);
    assert_in_order(
        &text,
        &["robots", "fetch     303", "redirect  200", "turtle, 1 statement,", &format!("{iri} (rule: direct)")],
    );
    assert!(!text.contains("fix"), "{text}");
}

#[test]
fn a_broken_document_shows_positions_subjects_and_fixes() {
    let body = "<other> <http://v.test/p> 1 .\n<other> no:p \"\u{1b}[2J\" .\n";
    let text = check(Site::always(Reply::ok("text/html", body)), 3, &[&http("a.test", "/id")]);
    assert_in_order(
        &text,
        &[
            "line 2",
            &http("a.test", "/other"),
            "cdiri     none",
            "does not describe",
            "syntax errors",
            "labelled as text/html",
        ],
    );
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn json_has_a_line_for_each_iri_in_order() {
    let iris = [http("a.test", "/id"), http("gone.test", "/")];
    let text = check(Site::always(Reply::about("")), 3, &["--json", &iris[0], &iris[1]]);
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&rows[0]["cdiri"], &rows[0]["status"], &rows[0]["outcome"]),
        (&iris[0].as_str().into(), &200.into(), &"answered".into())
    );
    assert_eq!(
        (&rows[1]["failure"], &rows[1]["exception_class"]),
        (&"dns_nxdomain".into(), &"ConnectException".into())
    );
    assert_eq!(rows.len(), 2);
}

#[test]
fn the_matrix_shows_broken_negotiation() {
    let site = Site::new(|request: &SimRequest| match request.header("accept").unwrap_or_default() {
        "application/rdf+xml" => Reply::ok("application/rdf+xml", "</id> <http://v.test/p> 1 ."),
        "application/ld+json" => Reply::status(406),
        "application/trig" => Reply::status(500),
        _ => Reply::about("/id"),
    });
    // Each Accept header must reach the document behind the redirect.
    let site = site.route("/id", Reply::redirect(303, "/doc"));
    let text = check(site, 0, &["--matrix", &http("a.test", "/id")]);
    let verdicts = [
        "N-Triples",
        "another format",
        "Turtle",
        "ok",
        "TriG",
        "no document",
        "RDF/XML",
        "wrong Content-Type",
        "JSON-LD",
        "not offered",
        "browser",
        "no page",
    ];
    assert_in_order(&text, &verdicts);
}

#[test]
fn strict_fails_on_anything_to_fix() {
    let turtle = |text: &str| Reply::ok("text/turtle", text);
    let site = || {
        Site::always(Reply::status(404))
            .route("/terms", Reply::about("#Person"))
            .route("/plain", Reply::ok("text/plain", "<> <http://v.test/p> 1 ."))
            .route("/found", Reply::redirect(302, "/about"))
            .route("/about", Reply::about("/found"))
            .route("/old", Reply::redirect(301, "/new"))
            .route("/new", turtle("<> <http://www.w3.org/2002/07/owl#sameAs> </old> ."))
            .route("/staged", Reply::about("http://public.test/staged"))
    };
    for (path, fix) in [("/terms#Typo", "#Typo>"), ("/plain", "Content-Type: text/turtle"), ("/found", "with a 303")] {
        assert!(check(site(), 0, &[&http("a.test", path)]).contains(fix), "{path}");
        assert!(check(site(), 3, &["--strict", "--json", &http("a.test", path)]).contains(fix), "{path}");
    }
    check(site(), 0, &["--strict", &http("a.test", "/terms#Person"), &http("a.test", "/old")]);
    assert!(check(site(), 3, &[&http("a.test", "/staged")]).contains("staging server"));
}

#[test]
fn strict_finds_a_site_that_answers_every_name() {
    let site = || Site::always(Reply::about(""));
    let iri = http("a.test", "/ns/2020/Cat");
    assert!(!check(site(), 0, &[&iri]).contains("control"));
    assert_in_order(
        &check(site(), 3, &["--strict", &iri]),
        &["control   200", "fix", "/ns/2020/ldhealth-control-", "Answer 404"],
    );
    check(site(), 0, &["--strict", "--no-controls", &iri]);
    assert_eq!(check(site(), 3, &["--strict", "--json", &iri]).lines().count(), 1);
}

#[test]
fn strict_finds_negotiation_without_vary() {
    let site = |vary: &'static str| {
        let site = Site::new(move |request| {
            let for_people = request.header("accept").is_some_and(|accept| accept.starts_with("text/html"));
            let see = |location: &str| Reply::new(303, &[("Location", location), ("Vary", vary)], "");
            match (request.target.as_str(), for_people) {
                ("/id", true) => see("/page"),
                ("/id", false) => see("/data"),
                ("/both", true) => Reply::new(200, &[("Content-Type", "text/html"), ("Vary", vary)], "<p>It</p>"),
                ("/both", false) => Reply::new(200, &[("Content-Type", "text/turtle"), ("Vary", vary)], "<> a <T> ."),
                ("/session", _) => see(&format!("/data?session={}", request.nth)),
                (target, _) if target.starts_with("/data?") => Reply::about("/session"),
                _ => Reply::status(404),
            }
        });
        site.route("/page", Reply::ok("text/html", "<p>It</p>")).route("/data", Reply::about("/id"))
    };
    for iri in ["/id", "/both"].map(|path| http("a.test", path)) {
        let text = check(site("Accept-Encoding"), 3, &["--strict", &iri]);
        assert_in_order(&text, &[&format!("The answer at <{iri}>"), "`Vary: Accept`"]);
        assert_eq!(text.matches("Vary").count(), 1, "{text}");
        check(site("Origin, accept"), 0, &["--strict", "--matrix", &iri]);
    }
    check(site("Accept-Encoding"), 0, &["--strict", &http("a.test", "/session")]);
}

#[test]
fn advice_names_a_near_subject_and_the_url_that_is_missing() {
    let site = || {
        let terms = Reply::ok("text/turtle", "<> a <urn:v:Ontology> . </ns/Cat> a <urn:v:Class> .");
        Site::always(Reply::status(404)).route("/ns", terms).route("/id", Reply::redirect(303, "/lost.ttl"))
    };
    assert_in_order(&check(site(), 3, &["--strict", &http("a.test", "/ns#Cat")]), &["It does describe", "/ns/Cat>"]);
    assert_in_order(&check(site(), 3, &[&http("a.test", "/id")]), &["The IRI leads to", "/lost.ttl>. Nothing"]);
}

#[test]
fn a_list_is_checked_whole_or_refused() {
    let scratch = Scratch::new();
    let iri = http("a.test", "/id");
    let list = scratch.write("iris.txt", format!("\u{feff}# people\r\n<{iri}>\r\n\r\n"));
    assert!(check(Site::always(Reply::about("")), 0, &["--list", list.to_str().unwrap()]).starts_with(&iri));
    for (text, cause) in [("# none\n", "holds no IRI"), ("\nexample\n", "bad.txt, line 2")] {
        scratch.write("bad.txt", text);
        assert!(scratch.exits(1, &["check", "--list", "bad.txt"]).stderr.contains(cause));
    }
}

#[test]
fn a_retry_recovers_from_a_transient_error() {
    let site =
        Site::new(
            |request: &SimRequest| {
                if request.nth == 0 && request.target == "/id" { Reply::status(502) } else { Reply::about("") }
            },
        );
    assert_in_order(&check(site, 0, &["--retries", "1", &http("a.test", "/id")]), &["fetch     502", "retry     200"]);
}

#[test]
fn a_missing_term_fails_with_its_verdict_and_json_names_the_negotiation() {
    let site = || Site::always(Reply::redirect(302, "/ns.ttl")).route("/ns.ttl", Reply::about(""));
    let iri = http("a.test", "/ns/Typo");
    assert_in_order(&check(site(), 3, &[&iri]), &["control", "cdiri     none", "soft_404", "any name"]);
    let text = check(site(), 3, &["--matrix", "--json", &iri]);
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(rows.iter().all(|row| row["verdict"] == "soft_404"), "{text}");
    assert_eq!((&rows[0]["negotiation"], &rows[3]["negotiation"]), (&Value::Null, &"BROKEN: no CDIRI".into()));
}

#[test]
fn a_publisher_can_check_behind_robots_txt() {
    let rules = Reply::ok("text/plain", "User-agent: *\nDisallow: /\n");
    let site = || Site::always(Reply::about("")).route("/robots.txt", rules.clone());
    let iri = http("a.test", "/id");
    assert!(check(site(), 3, &[&iri]).contains("--ignore-robots"));
    check(site(), 0, &["--ignore-robots", &iri]);
}

#[test]
fn what_is_no_iri_is_wrong_usage() {
    assert!(Scratch::new().exits(2, &["check", "a.test/id"]).stderr.contains("not an http or https IRI"));
}
