//! `ldhealth compare`

use ldhealth::study::rows::Request;
use ldhealth::study::table::Timestamp;
use ldhealth::verdict::Verdict;

use crate::generated::Shape;
use crate::support::Scratch;
use crate::support::studies::{SMALL, draft, partial, request, study, table};

fn two_dates(unknown_later: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let iris = [
        ("a", "http://kept.test/1", ["cdiri", "cdiri"]),
        ("a", "http://kept.test/2", ["cdiri", "404"]),
        ("a", "http://died.test/", ["rdf", "dns_nxdomain"]),
        ("a", "http://back.test/", ["timeout", "200"]),
        ("a", "http://shy.test/", ["200", "robots_denied"]),
        ("b", "http://kept.test/1", ["cdiri", "cdiri"]),
    ];
    for (date, name, unknown) in [(0, "2024/study", &[][..]), (1, "2025/study", unknown_later)] {
        study(
            &scratch.path(name),
            &iris.map(|(set, iri, states)| request(set, iri, states[date])),
            iris.len(),
            unknown,
        );
    }
    scratch.run(&["compare", "2024/study", "2025/study", "-o", "out"]);
    scratch
}

#[test]
fn an_iri_counts_once_and_a_skipped_host_is_not_dead() {
    let scratch = two_dates(&[]);
    assert_eq!(
        table(&scratch, "transitions"),
        ["cdiri,cdiri,1", "cdiri,other_status,1", "rdf,failed,1", "200,skipped,1", "failed,200,1"]
    );
    assert_eq!(table(&scratch, "died"), ["died.test,1,1,0,gone"]);
    assert_eq!(table(&scratch, "came_back"), ["back.test,1,0,1,broken"]);
    assert_eq!(table(&scratch, "status")[..2], ["2024,200,4,5,80.0,,,", "2025,200,2,5,40.0,-40.0,-100.0,100.0"]);
    assert!(table(&scratch, "settings").is_empty());
}

#[test]
fn a_side_without_bodies_loses_no_cdiri() {
    let scratch = two_dates(&["body"]);
    assert_eq!(table(&scratch, "transitions")[0], "200,200,1");
    assert_eq!(table(&scratch, "linked_data")[4..], ["2024,cdiri,2,5,40.0,,,", "2025,cdiri,,5,,,,"]);
}

#[test]
fn sides_may_be_seed_sets_and_differing_settings_are_named() {
    let scratch = Scratch::new();
    SMALL.write(&scratch.path("old:crawl")).unwrap();
    Shape { year: 1, ..SMALL }.write(&scratch.path("new")).unwrap();
    scratch.run(&["compare", "old:crawl:dumps", "new:dumps", "third=new:links", "-o", "out"]);
    assert_eq!(
        table(&scratch, "settings"),
        ["crawl.timeout,old:crawl:dumps,10s", "crawl.timeout,new:dumps,11s", "crawl.timeout,third,11s"]
    );
    assert!(scratch.read("out/index.html").contains("may explain a difference: crawl.timeout."));
    assert!(scratch.read("out/figures/transitions.svg").contains("Simulated data"));
    assert!(
        scratch.exits(1, &["compare", "new:dumps", "new:link", "-o", "out"]).stderr.contains("it has dumps, links")
    );
    scratch.exits(2, &["compare", "new", "-o", "out"]);
}

#[test]
fn paths_are_no_difference_and_a_long_list_is_only_counted() {
    let scratch = Scratch::new();
    for (name, excluded) in [("then", 9), ("now", 10)] {
        let exclude: Vec<_> = (0..excluded).map(|number| format!("private{number}.test")).collect();
        let mut manifest = ldhealth::study::Manifest::default();
        let settings = serde_json::json!({ "ca_path": name, "exclude": exclude });
        manifest.settings.crawl = Some(crate::generated::crawl_settings(settings).unwrap());
        draft(&scratch.path(name), &dated(0, 2), 4).commit(&manifest).unwrap();
    }
    let notes = scratch.run(&["compare", "then", "now", "-o", "out"]).stderr;
    let page = scratch.read("out/index.html");
    assert!(notes.contains("a difference: crawl.exclude."), "{notes}");
    assert!(page.contains("10 entries") && !page.contains("private0"));
}

#[test]
fn a_newly_blocked_host_is_not_dead_and_a_parked_one_is() {
    let scratch = Scratch::new();
    let before = ["http://walled.test/", "http://sold.test/"].map(|iri| request("s", iri, "200"));
    let after = [request("s", "http://walled.test/", "403"), Request { verdict: Verdict::Parked, ..before[1].clone() }];
    study(&scratch.path("then"), &before, 2, &[]);
    study(&scratch.path("now"), &after, 2, &[]);
    scratch.run(&["compare", "then", "now", "-o", "out"]);
    assert_eq!(table(&scratch, "died"), ["sold.test,1,1,0,parked"]);
}

#[test]
fn a_host_that_the_crawler_gave_up_is_listed_apart_from_the_dead() {
    let scratch = Scratch::new();
    let iris = ["http://hung.test/1", "http://hung.test/2", "http://slow.test/1"];
    let after = ["timeout", "too_many_failures", "domain_too_slow"];
    study(&scratch.path("then"), &iris.map(|iri| request("s", iri, "200")), 3, &[]);
    study(&scratch.path("now"), &[0, 1, 2].map(|row| request("s", iris[row], after[row])), 3, &[]);
    scratch.run(&["compare", "then", "now", "-o", "out"]);
    assert!(table(&scratch, "died").is_empty());
    assert_eq!(table(&scratch, "given_up"), ["hung.test,2,2,0,broken"]);
    assert!(scratch.read("out/index.html").contains("On another 1 host, every IRI that was asked"));
}

/// Four IRIs on one day of 1970, of which the first `alive` work.
fn dated(day: i64, alive: usize) -> Vec<Request<'static>> {
    let iris = ["http://a.test/", "http://b.test/", "http://c.test/", "http://d.test/"].into_iter().enumerate();
    let started_at = Some(Timestamp(day * 86_400_000));
    iris.map(|(index, iri)| Request { started_at, ..request("s", iri, if index < alive { "200" } else { "404" }) })
        .collect()
}

#[test]
fn with_three_sides_the_headline_is_the_whole_change_and_sentences_name_their_dates() {
    let scratch = Scratch::new();
    for (day, (name, alive)) in (0..).zip([("one", 4), ("two", 3), ("three", 1)]) {
        study(&scratch.path(name), &dated(day, alive), 4, &[]);
    }
    let notes = scratch.run(&["compare", "one", "two", "three", "-o", "out"]).stderr;
    let page = scratch.read("out/index.html");
    assert!(notes.contains("ldhealth series") && page.contains("<b>+75.0</b> <span>points rotten"));
    assert!(page.contains("75.0% of the IRIs are rotten in three (1970-01-03), against 0.0% in one (1970-01-01)."));
    assert!(page.contains("From one (1970-01-01) to two (1970-01-02), 1 host died and 0 came back."));
}

#[test]
fn a_partial_recrawl_is_compared_on_the_iris_that_it_holds() {
    let scratch = Scratch::new();
    study(&scratch.path("whole"), &dated(0, 2), 4, &[]);
    draft(&scratch.path("retry"), &dated(1, 3)[2..], 2).commit(&partial()).unwrap();
    let notes = scratch.run(&["compare", "whole", "retry", "-o", "out"]).stderr;
    assert!(notes.contains("on those alone: 2 IRIs") && !notes.contains("not finished") && !notes.contains("settings"));
    assert_eq!(table(&scratch, "rot")[..2], ["whole,working,0,2,0.0,,,", "retry,working,1,2,50.0,50.0,-100.0,100.0"]);
    assert_eq!(table(&scratch, "came_back"), ["c.test,1,0,1,gone"]);
    scratch.run(&["report", "retry", "-o", "out"]);
    assert!(!scratch.path("out/tables/population.csv").exists());
}
