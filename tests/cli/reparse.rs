use ldhealth::sim::{Audit, Reply, SimRequest, Site, http};
use ldhealth::study::rows::{Parse, Request};

use crate::support::{rows_in_order, with_fixture};
use crate::web::Trial;

fn page(head: &str) -> Reply {
    Reply::ok("text/html", format!("<html><head>{head}</head><body></body></html>"))
}

fn trial() -> Trial {
    let context = http("vocabulary.test", "/context");
    let topic = |thing: &str| {
        format!(r#"<meta about="" property="http://xmlns.com/foaf/0.1/primaryTopic" resource="{thing}">"#)
    };
    let site = Site::always(Reply::status(404))
        .route("/rdfa", page(r#"<meta about="" property="http://v.test/p" content="x">"#))
        .route(
            "/json",
            page(&format!(
                r#"<script type="application/ld+json">{{"@context": "{context}", "@id": "", "name": "x"}}</script>"#
            )),
        )
        .route("/page", page(r#"<link rel="alternate" type="text/turtle" href="/data">"#))
        .route("/thing", Reply::redirect(303, "/data"))
        .route("/data", Reply::ok("text/turtle", "<> <http://xmlns.com/foaf/0.1/primaryTopic> </thing> ."))
        .route("/new", Reply::redirect(303, "/new-doc"))
        .route("/new-doc", page(&topic("/never-asked")));
    let busy = Site::new(|request: &SimRequest| match (request.target.as_str(), request.nth) {
        ("/", 0) => Reply::status(500),
        ("/", 1) => Reply::new(429, &[("Retry-After", "0")], ""),
        _ => Reply::about(""),
    });
    let vocabulary = Site::always(Reply::ok("application/ld+json", r#"{"@context": {"name": "http://v.test/name"}}"#));
    let seeds = ["/rdfa", "/json", "/page", "/new", "/gone"].map(|path| http("a.test", path));
    Trial::new(
        [("a.test", site), ("busy.test", busy), ("vocabulary.test", vocabulary)],
        seeds.into_iter().chain([http("busy.test", "/")]),
    )
}

fn tables(trial: &Trial) -> Vec<String> {
    let study = trial.study();
    let requests = rows_in_order::<Request>(&study, |row| format!("{row:?}"));
    let parses = rows_in_order::<Parse>(&study, |row| format!("{row:?}"));
    [requests, parses].concat()
}

#[test]
fn the_same_settings_give_the_same_rows_and_new_ones_find_more() {
    let trial = trial();
    trial.crawl(&["--delay", "0s", "--retries", "1"]);
    trial.assert_tally(&[("200", 2), ("200 direct", 2), ("200 topic", 1), ("404", 1)]);
    let before = tables(&trial);
    let asked = trial.web.journal().len();

    assert!(
        trial
            .scratch
            .run(&["reparse", "study"])
            .stdout
            .contains("5 IRIs parsed again, 0 changed, 0 kept for lack of a payload; 0 candidates")
    );
    assert_eq!(tables(&trial), before);

    assert!(
        trial
            .scratch
            .run(&["reparse", "study", "--extract", "jsonld,rdfa"])
            .stdout
            .contains("2 changed, 0 kept for lack of a payload; 1 candidate")
    );
    trial.assert_tally(&[("200", 1), ("200 direct", 3), ("200 topic", 1), ("404", 1)]);
    Audit::bookkeeping(&trial.study()).unwrap().ensure_clean().unwrap();
    assert_eq!(trial.web.journal().len(), asked);
}

#[test]
fn a_missing_warc_file_is_named_and_no_row_changes() {
    let trial = trial();
    trial.crawl(&["--delay", "0s"]);
    let before = tables(&trial);
    let warc = std::fs::read_dir(trial.scratch.path("study/warc")).unwrap().next().unwrap().unwrap().path();
    std::fs::rename(&warc, warc.with_file_name("other.warc.gz")).unwrap();
    let message = trial.scratch.exits(1, &["reparse", "study"]).stderr;
    assert!(message.contains(warc.file_name().unwrap().to_str().unwrap()), "{message}");
    assert_eq!(tables(&trial), before);
}

/// Format 1 does not list its WARC files, so only the rows show that one is gone.
#[test]
fn rows_of_format_1_whose_payload_is_gone_are_kept() {
    let scratch = with_fixture();
    let documents = || scratch.run(&["query", "study", "select iri, triples, cdiri from requests order by iri"]).stdout;
    let before = documents();
    std::fs::remove_file(scratch.path("study/warc/shard0-20270104T114629670-76d09dcd.warc.gz")).unwrap();
    assert!(!scratch.run(&["reparse", "study"]).stdout.contains(" 0 kept"));
    assert_eq!(documents(), before);
}

#[test]
fn a_study_without_payloads_is_refused() {
    let trial = trial();
    assert!(trial.scratch.exits(1, &["reparse", "study"]).stderr.contains("no payloads"));
    trial.crawl(&["--delay", "0s", "--no-payloads"]);
    assert!(trial.scratch.exits(1, &["reparse", "study"]).stderr.contains("no payloads"));
}
