//! `ldhealth report`

use std::collections::BTreeMap;
use std::path::Path;

use ldhealth::failure::{Failure, Phase};
use ldhealth::study::mementos::Memento;
use ldhealth::study::rows::{Domain, Request, Seed};
use ldhealth::study::{Draft, Manifest};
use ldhealth::verdict::Verdict;

use crate::generated::Shape;
use crate::support::Scratch;

/// Large enough for a head and a tail, and for every kind of outcome.
pub const SMALL: Shape = Shape { hosts: 150, largest: 400, cap: 40, year: 0 };

/// The number of sampled IRIs behind a seed that records no weight.
const FRAGMENTS: i64 = 3;

/// An IRI of a seed set that got as far as `state`: `cdiri`, `rdf`, a status or a failure.
pub fn request<'a>(set: &'a str, iri: &'a str, state: &str) -> Request<'a> {
    let host = ldhealth::iri::host(iri);
    let mut row = Request {
        seed_set: set.into(),
        seed_partition: if host.starts_with("head") { "head" } else { "tail" }.into(),
        host: host.into(),
        pld: host.into(),
        tld: ldhealth::iri::tld(host).map(Into::into),
        iri: iri.into(),
        weight: Some(1),
        ..Request::default()
    };
    match state.parse::<Failure>() {
        Ok(failure) => row.fail(failure),
        Err(_) => row.status = Some(state.parse().unwrap_or(200)),
    }
    row.verdict = Verdict::of_answer(row.status, row.failure);
    row.phase = row.failure.map(|_| Phase::Request);
    if row.status == Some(200) {
        row.body_bytes = Some(9);
        row.triples = Some((state != "200").into());
        row.cdiri_rule = (state == "cdiri").then(|| "direct".into());
    }
    row
}

/// Writes a study whose seeds are `rows`, of which the first `done` are crawled. A head host has 100 IRIs.
pub fn study(path: &Path, rows: &[Request], done: usize, unknown: &[&str]) {
    let unknown = unknown.iter().map(|&gap| gap.into()).collect();
    draft(path, rows, done).commit(&Manifest { unknown, ..Manifest::default() }).unwrap();
}

/// The manifest of a recrawl with `--only failing`.
pub fn partial() -> Manifest {
    let mut manifest = Manifest::default();
    manifest.settings.recrawl = serde_json::from_value(serde_json::json!({ "only": "failing" })).unwrap();
    manifest
}

/// As [`study`], for a test that adds tables or chooses the manifest.
pub fn draft(path: &Path, rows: &[Request], done: usize) -> Draft {
    let draft = Draft::new(path).unwrap();
    let (mut domains, mut seeds) = (draft.writer::<Domain>("0").unwrap(), draft.writer::<Seed>("0").unwrap());
    for (rank, host) in (1..).zip(rows.chunk_by(|a, b| (&a.seed_set, &a.host) == (&b.seed_set, &b.host))) {
        let (Request { seed_set, seed_partition, host: name, pld, .. }, count) = (host[0].clone(), host.len() as i64);
        let seed = Seed {
            seed_set: seed_set.clone(),
            seed_partition: seed_partition.clone(),
            host: name.clone(),
            iri: "".into(),
            weight: Some(1),
        };
        host.iter().for_each(|row| seeds.push(&Seed { iri: row.iri.clone(), ..seed.clone() }).unwrap());
        let sampled_count = host.iter().map(|row| row.weight.unwrap_or(FRAGMENTS)).sum();
        let iri_count = if seed_partition == "head" { 100 } else { sampled_count };
        let domain = Domain {
            seed_set,
            seed_partition,
            host: name,
            pld,
            host_rank: rank,
            iri_count,
            sampled_count,
            seed_count: count,
        };
        domains.push(&domain).unwrap();
    }
    domains.finish().and(seeds.finish()).unwrap();
    if done > 0 {
        let mut requests = draft.writer::<Request>("0").unwrap();
        rows[..done].iter().for_each(|row| requests.push(row).unwrap());
        requests.finish().unwrap();
    }
    draft
}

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

pub fn report(rows: &[Request], done: usize, unknown: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    study(&scratch.path("study"), rows, done, unknown);
    scratch.run(&["report", "study", "-o", "out"]);
    scratch
}

/// A CSV table without its header.
pub fn table(scratch: &Scratch, name: &str) -> Vec<String> {
    scratch.read(&format!("out/tables/{name}.csv")).lines().skip(1).map(Into::into).collect()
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
