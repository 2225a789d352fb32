//! `ldhealth report`

use std::collections::BTreeMap;
use std::path::Path;

use ldhealth::study::Manifest;
use ldhealth::study::mementos::Memento;
use ldhealth::study::rows::Request;

use crate::support::Scratch;
use crate::support::studies::{SMALL, draft, report, request, study, table};

fn rows() -> Vec<Request<'static>> {
    vec![
        request("a", "http://head.test/1", "cdiri"),
        request("a", "http://head.test/2", "cdiri"),
        request("a", "http://head.test/3", "rdf"),
        request("a", "http://head.test/4", "domain_too_slow"),
        request("a", "http://tail.test/1", "200"),
        request("a", "http://tail.test/2", "404"),
        request("b", "http://tail.test/1", "200"),
        request("b", "http://gone.test/", "dns_nxdomain"),
    ]
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = ["", "tables", "figures"].into_iter().flat_map(|inner| folder.join(inner).read_dir().unwrap());
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    paths.map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), std::fs::read(path).unwrap())).collect()
}

#[test]
fn tables_hold_the_right_numbers() {
    let scratch = report(&rows(), 8, &[]);
    assert_eq!(table(&scratch, "seeds"), ["a,head,1,100,4,4", "a,tail,1,2,2,2", "b,tail,2,2,2,2"]);
    assert_eq!(table(&scratch, "overlap"), ["a,b,1,1"]);
    assert_eq!(
        table(&scratch, "status"),
        ["a,head,200,3,4,75.0", "a,tail,200,1,2,50.0", "a,tail,404,1,2,50.0", "b,tail,200,1,2,50.0"]
    );
    assert_eq!(table(&scratch, "exceptions"), ["a,head,UnreliableDomain,1,4,25.0", "b,tail,ConnectException,1,2,50.0"]);
    assert_eq!(
        table(&scratch, "linked_data")[..3],
        ["a,head,body,3,4,75.0", "a,head,parsed,3,4,75.0", "a,head,cdiri,2,4,50.0"]
    );
    assert_eq!(table(&scratch, "funnel")[3], "a,head,cdiri,2,4,50.0,1,75.0,3");
    assert_eq!(table(&scratch, "by_host")[2], "b,tail,2,1,1,0,0,0,50.0,0.0");
    // Half of the head host's 100 IRIs, out of 102; a set with no head has no sampling error.
    assert!(table(&scratch, "population")[3].starts_with("a,cdiri,102,49.019608,"));
    assert_eq!(table(&scratch, "population")[5], "b,ok,2,50.0,50.0,50.0,50.0");

    let markdown = scratch.read("out/tables/status.md");
    assert!(markdown.starts_with("| Status | a head | a tail | b tail | Total |"), "{markdown}");
    assert!(markdown.contains("| 200 | 3 (75.0%) | 1 (50.0%) | 1 (50.0%) | 5 (62.5%) |"), "{markdown}");
    assert!(scratch.read("out/numbers.tex").contains(r"\newcommand{\ldSetAHeadCdiriPercent}{50.0\%}"));
    let page = scratch.read("out/index.html");
    // The IRI and the host that both sets have count once.
    for claim in [
        "28.6% of the links are rotten (at least 28.6%, at most 42.9%).",
        "That is 2 of 7 seed IRIs: 2 gone.",
        "28.6% of the IRIs lead to Linked Data",
        "Up to 42.9% could have a CDIRI",
        "That is 1 of 3 hosts",
    ] {
        assert!(page.contains(claim), "{claim}");
    }
    assert_eq!(table(&scratch, "verdicts")[..2], ["a,head,alive,3,4,75.0", "a,head,unknown,1,4,25.0"]);
    assert!(!page.to_lowercase().contains("simulated data") && !page.contains("not finished"));
}

#[test]
fn a_simulated_study_says_so_everywhere_and_gives_the_same_bytes() {
    let scratch = Scratch::new();
    SMALL.write(&scratch.path("study")).unwrap();
    scratch.run(&["report", "study", "-o", "out"]);
    scratch.run(&["report", "study"]);
    let (first, second) = (files(&scratch.path("out")), files(&scratch.path("study/report")));
    assert!(first.keys().eq(second.keys()) && first.contains_key("figures/timeline.pdf"));
    for (name, bytes) in first {
        assert!(bytes == second[&name], "{name} differs");
        if [".svg", ".md", ".tex", ".html"].iter().any(|kind| name.ends_with(kind)) {
            assert!(String::from_utf8(bytes).unwrap().to_lowercase().contains("simulated data"), "{name}");
        }
    }
}

#[test]
fn a_study_that_was_not_crawled_gets_its_seed_tables() {
    let scratch = report(&rows()[..1], 0, &[]);
    assert_eq!(table(&scratch, "seeds"), ["a,head,1,100,1,1"]);
    assert_eq!(table(&scratch, "power_law"), ["a,,,,,,,"]);
    assert!(table(&scratch, "overlap").is_empty() && !scratch.path("out/tables/status.csv").exists());
    assert!(scratch.read("out/index.html").contains("has not been crawled"));
}

#[test]
fn a_crawl_in_progress_is_marked_and_has_no_rate_for_what_is_not_done() {
    let scratch = report(&rows(), 2, &[]);
    assert!(scratch.read("out/index.html").contains("2 of 7 seed IRIs have a result"));
    assert!(scratch.read("out/tables/status.md").contains("| 200 | 2 (100.0%) | – | – | 2 (100.0%) |"));
    assert!(
        files(&scratch.path("out"))
            .iter()
            .all(|(name, bytes)| name.ends_with(".pdf") || !String::from_utf8_lossy(bytes).contains("NaN"))
    );
}

#[test]
fn what_a_log_cannot_tell_is_unknown_and_never_zero() {
    let scratch = report(&[request("log", "http://a.test/", "404")], 1, &["body", "redirects", "ConnectException"]);
    assert_eq!(table(&scratch, "linked_data"), ["log,tail,body,,1,", "log,tail,parsed,,1,", "log,tail,cdiri,,1,"]);
    assert_eq!(table(&scratch, "exceptions"), ["log,tail,ConnectException,,1,"]);
    assert_eq!(table(&scratch, "by_host"), ["log,tail,1,1,0,,,0,0.0,"]);
    for name in ["linked_data", "funnel", "bounds", "states", "by_host", "published"] {
        assert!(scratch.read(&format!("out/tables/{name}.md")).contains("| CDIRI found | unknown |"), "{name}");
    }
    assert!(scratch.read("out/numbers.tex").contains(r"\ldCdiriPercent}{unknown}"));
    assert!(!scratch.path("out/tables/redirects.csv").exists());
}

#[test]
fn later_rounds_and_rescued_iris_get_tables_and_change_no_other() {
    let scratch = Scratch::new();
    let draft = draft(&scratch.path("study"), &rows(), 8);
    let mut found = draft.writer::<Request>("1").unwrap();
    found
        .push(&Request { depth: 1, seed_partition: "found".into(), ..request("b", "http://new.test/", "cdiri") })
        .unwrap();
    let mut mementos = draft.writer::<Memento>("0").unwrap();
    for (result, triples) in [("rescued", Some(2)), ("not_archived", None)] {
        let (seed_set, seed_partition) = ("b".into(), "tail".into());
        mementos
            .push(&Memento {
                seed_set,
                seed_partition,
                iri: result.into(),
                result: result.into(),
                triples,
                ..Memento::default()
            })
            .unwrap();
    }
    found.finish().and(mementos.finish()).unwrap();
    draft.commit(&Manifest::default()).unwrap();
    scratch.run(&["report", "study", "-o", "out"]);
    assert_eq!(table(&scratch, "rounds")[1..], ["b,0,2,1,1,0,0,0,50.0,0.0", "b,1,1,1,1,1,1,0,100.0,100.0"]);
    assert_eq!(table(&scratch, "archived"), ["b,tail,2,1,1,0,50.0,0.0"]);
    assert_eq!(table(&scratch, "status").len(), 4);
    assert!(scratch.read("out/index.html").contains("The archive still holds 50.0% of the dead IRIs."));
}

#[test]
fn text_from_users_and_the_web_stays_text() {
    let text = "=<script>&|\\input{x}%\u{1b}";
    let scratch =
        report(&[Request { media_type: Some(text.into()), ..request(text, "http://a.test/", "200") }], 1, &[]);
    for (name, bytes) in files(&scratch.path("out")) {
        let content = String::from_utf8_lossy(&bytes);
        let active = match name.rsplit('.').next().unwrap() {
            "html" | "svg" | "md" => content.contains("<script") || content.contains('\u{1b}'),
            _ if name == "paper.tex" => content != include_str!("../../reports/paper.tex"),
            "tex" => content.contains("\\input") || content.contains('\u{1b}'),
            "csv" => content.contains("\n=") || content.contains(",="),
            _ => false,
        };
        assert!(!active, "{name}");
    }
    assert!(table(&scratch, "media_types")[0].starts_with("'=<script>"));
}

#[test]
fn only_its_own_files_are_replaced_or_removed() {
    let scratch = report(&rows(), 8, &[]);
    scratch.write("out/tables/mine.csv", "keep");
    scratch.run(&["report", "study", "-o", "out", "--only", "paper"]);
    let kept = files(&scratch.path("out")).into_keys().filter(|name| name.ends_with(".csv") || name.ends_with(".svg"));
    let tables = ["exceptions", "linked_data", "mine", "seeds", "status"].map(|name| format!("tables/{name}.csv"));
    assert!(
        kept.eq(["figures/cumulative_share.svg".into(), "figures/iris_per_host.svg".into()].into_iter().chain(tables))
    );

    scratch.write("site/index.html", "my home page");
    assert!(scratch.exits(1, &["report", "study", "-o", "site", "--only", "paper"]).stderr.contains("site/index.html"));
    assert_eq!(scratch.path("site").read_dir().unwrap().count(), 1);
}

#[test]
fn a_damaged_or_missing_study_is_named() {
    let scratch = Scratch::new();
    assert!(scratch.exits(1, &["report", "nowhere"]).stderr.contains("nowhere is not a study"));
    study(&scratch.path("study"), &rows(), 8, &[]);
    scratch.write("study/requests/cut.parquet", "PAR1");
    assert!(scratch.exits(1, &["report", "study", "-o", "out"]).stderr.contains("cut.parquet"));
    assert!(!scratch.path("out").exists());
}
