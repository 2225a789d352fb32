//! The statistics and sentences of `ldhealth report`, and the named queries that go by verdicts.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use itertools::Itertools;
use ldhealth::failure::Phase;
use ldhealth::study::part_path;
use ldhealth::study::rows::{Hop, Parse, Request};
use ldhealth::study::table::BatchWriter;
use ldhealth::verdict::Verdict;

use crate::support::Scratch;
use crate::support::studies::{draft, report, request, table};

fn query(scratch: &Scratch, name: &str) -> Vec<String> {
    scratch.run(&["query", "study", name, "--format", "csv"]).stdout.lines().skip(1).map(Into::into).collect()
}

#[test]
fn the_estimate_weights_a_seed_by_its_fragments() {
    let rows = |weights: [Option<i64>; 2]| {
        let [living, dead] = weights;
        [
            Request { weight: living, ..request("s", "http://a.test/terms", "200") },
            Request { weight: dead, ..request("s", "http://a.test/gone", "404") },
        ]
    };
    assert_eq!(table(&report(&rows([Some(19), Some(1)]), 2, &[]), "population")[1], "s,ok,20,95.0,95.0,95.0,95.0");
    // Without weights, four of the six IRIs may belong to either seed.
    let scratch = report(&rows([None, None]), 2, &[]);
    let estimates = table(&scratch, "population");
    assert_eq!(estimates[..2], ["s,answered,6,100.0,100.0,100.0,100.0", "s,ok,6,,16.666667,83.333333,83.333333"]);
    assert!(scratch.read("out/index.html").contains("only a range"));
}

#[test]
fn rot_is_estimated_for_all_iris_where_a_host_was_sampled() {
    let rows = [request("s", "http://head.test/", "404"), request("s", "http://a.test/", "200")];
    let page = report(&rows, 2, &[]).read("out/index.html");
    assert!(page.contains("50.0% of the links are rotten") && page.contains("an estimated 99.0% are rotten"));
    assert!(!page.contains("own network was down"));
}

#[test]
fn a_study_in_which_nothing_answered_warns_of_the_crawlers_network() {
    let scratch = report(&[request("s", "http://a.test/", "timeout")], 1, &[]);
    scratch.run(&["compare", "study", "study", "-o", "both"]);
    for page in ["out/index.html", "both/index.html"] {
        assert!(scratch.read(page).contains("own network was down"), "{page}");
    }
}

#[test]
fn bounds_take_in_robots_txt_and_missing_contexts() {
    let rows = [
        Request { phase: Some(Phase::Robots), ..request("s", "http://hung.test/", "timeout") },
        Request { phase: None, ..request("s", "http://old.test/", "timeout") },
        request("s", "http://slow.test/", "timeout"),
        request("s", "http://head.test/", "robots_denied"),
        request("s", "http://needy.test/", "200"),
    ];
    let scratch = Scratch::new();
    let draft = draft(&scratch.path("study"), &rows, rows.len());
    let mut parses = draft.writer::<Parse>("0").unwrap();
    parses.push(&Parse { iri: rows[4].iri.clone(), result: "context_unavailable".into(), ..Parse::default() }).unwrap();
    parses.finish().unwrap();
    draft.commit(&Default::default()).unwrap();
    scratch.run(&["report", "study", "-o", "out"]);
    assert_eq!(table(&scratch, "rot")[1], "s,tail,4,1,3,75.0,25.0,75.0,4,3");
    assert_eq!(table(&scratch, "funnel")[5..].iter().map(|row| row.rsplit(',').next().unwrap()).join(" "), "3 3 3");
    assert_eq!(table(&scratch, "hidden_hosts"), ["s,head.test,100,1,1,100", "s,hung.test,1,1,1,1"]);
    let page = scratch.read("out/index.html");
    assert!(page.contains("60.0% of the links are rotten (at least 20.0%, at most 80.0%)"));
    assert!(page.contains("Up to 80.0% could have a CDIRI") && page.contains("1 IRI whose JSON-LD context"));
    assert!(page.contains("does not record whether that happened at robots.txt"));
    // The view gives what its plain SQL gives.
    let plain = format!("{} ORDER BY host", ldhealth::analysis::queries::HOSTS_VIEW.split_once('\n').unwrap().1);
    assert_eq!(query(&scratch, &plain), query(&scratch, "SELECT * FROM hosts ORDER BY host"));
}

#[test]
fn sentences_and_tables_hold_for_any_number_of_seed_sets() {
    for (sets, host) in [1, 2, 20].into_iter().cartesian_product(["head", "small"]) {
        let names = (0..sets).map(|set| (format!("set{set:02}"), format!("http://{host}{set}.test/"))).collect_vec();
        let rows = names.iter().enumerate().flat_map(|(number, (set, iri))| {
            [
                request(set, iri, if number % 2 == 0 { "cdiri" } else { "404" }),
                request(set, "http://shared.test/", "200"),
            ]
        });
        let scratch = report(&rows.collect_vec(), 2 * sets, &[]);
        let page = scratch.read("out/index.html");
        let macros = scratch.read("out/numbers.tex");
        let findings = page.split("class=\"findings\"").nth(1).unwrap().split("</ul>").next().unwrap();
        assert!(names.iter().all(|(set, _)| findings.contains(set)), "{findings}");
        assert!(findings.contains(&format!("of {} hosts", sets + 1)) && !findings.contains(" – "), "{findings}");
        assert!(macros.contains(&format!("\\ldSeeds}}{{{}}}", sets + 1)));
        assert_eq!(findings.contains("head"), host == "head" && sets < 20, "{findings}");
        let latex = scratch.read("out/tables/status.tex");
        assert!(latex.lines().all(|line| line.matches(" & ").count() < 9) && latex.contains(&names[sets - 1].0));
    }
}

#[test]
fn the_tables_of_a_report_equal_their_plain_sql_in_an_unfinished_crawl_too() {
    let iris = (0..300).map(|n| format!("http://{}{}.test/{n}", ["head", "h"][n / 40 % 2], n / 4)).collect_vec();
    let states = ["cdiri", "404", "rdf", "robots_denied", "200", "timeout", "domain_too_slow"];
    let mut rows = Vec::new();
    for (set, first, step) in [("a", 0, 1), ("b", 100, 2), ("c", 200, 3)] {
        for number in (first..iris.len()).step_by(step) {
            let weight = (number % 11 > 0).then_some(1 + number as i64 % 3);
            rows.push(Request { weight, ..request(set, &iris[number], states[number % states.len()]) });
        }
    }
    rows.push(request("c", "http://127.0.0.1/", "200"));
    for done in [rows.len(), rows.len() - 50] {
        let scratch = report(&rows, done, &[]);
        for name in ["overlap", "funnel", "rot", "by_host", "by_rank", "by_tld", "by_pld", "population", "hidden_hosts"]
        {
            let plain = ldhealth::analysis::queries::named(name).unwrap().sql();
            scratch.write("plain.sql", plain);
            assert_eq!(table(&scratch, name), query(&scratch, "plain.sql"), "{name} with {done} rows");
        }
        assert!(scratch.read("out/numbers.tex").contains(r"\ldSeeds}{301}"));
    }
}

/// The study `study`, whose records have a year and a journal. One IRI has two records, and one record has no year.
fn cited() -> Scratch {
    let records = [
        ("http://a.test/1", "404", Some(2010), "Acta"),
        ("http://a.test/2", "404", Some(2010), "Acta"),
        ("http://b.test/", "200", Some(2010), "<b>Nova"),
        ("http://b.test/", "200", Some(2020), "<b>Nova"),
        ("http://c.test/", "403", None, "Acta"),
    ];
    let rows = records.iter().unique_by(|record| record.0).map(|record| request("s", record.0, record.1)).collect_vec();
    let texts = |texts: [&str; 5]| Arc::new(StringArray::from(texts.to_vec())) as ArrayRef;
    let batch = RecordBatch::try_from_iter([
        ("seed_set", texts(["s"; 5])),
        ("iri", texts(records.map(|record| record.0))),
        ("original", texts(records.map(|record| record.0))),
        ("file", texts(["cited.csv"; 5])),
        ("row", Arc::new(Int64Array::from_iter_values(1..=5))),
        ("year", Arc::new(Int64Array::from_iter(records.map(|record| record.2)))),
        ("journal", texts(records.map(|record| record.3))),
    ]);
    let batch = batch.unwrap();
    let scratch = Scratch::new();
    let draft = draft(&scratch.path("study"), &rows, rows.len());
    let mut origins = BatchWriter::with_schema(&part_path(draft.path(), "origins", "0"), batch.schema()).unwrap();
    origins.write(&batch).unwrap();
    origins.finish().unwrap();
    draft.commit(&Default::default()).unwrap();
    scratch
}

#[test]
fn rot_is_split_by_the_users_columns() {
    let scratch = cited();
    scratch.run(&["report", "study", "-o", "out", "--by", "Year", "--by", "journal"]);
    let counts = |name| table(&scratch, name).iter().map(|row| row.split(',').take(4).join(",")).collect_vec();
    assert_eq!(counts("by_year"), ["2010,3,1,2", "2020,1,1,0", ",1,0,0"]);
    assert_eq!(counts("by_journal"), ["Acta,3,0,2", "<b>Nova,1,1,0"]);
    assert!(scratch.read("out/figures/by_year.svg").contains("2020"));
    assert!(scratch.read("out/figures/by_journal.svg").contains("&lt;b&gt;Nova"));
    assert!(scratch.exits(1, &["report", "study", "--by", "yaer"]).stderr.contains("they have year, journal"));
    let annotated = query(&scratch, "annotated");
    assert_eq!(annotated.len(), 5);
    assert!(annotated[3].starts_with("s,http://b.test/,http://b.test/,cited.csv,4,2020,<b>Nova,alive,"));
}

#[test]
#[ignore = "needs pdflatex; run by `make test-tools`"]
fn with_tools_the_paper_is_typeset_for_any_number_of_seed_sets() {
    for sets in [1, 2, 20] {
        let names = (0..sets).map(|set| format!("set_{set}")).collect_vec();
        let iris = [("http://head.test/", "cdiri"), ("http://a.test/", "404"), ("http://b.test/", "robots_denied")];
        let rows = names.iter().cartesian_product(iris).map(|(set, (iri, state))| request(set, iri, state));
        let scratch = report(&rows.collect_vec(), 3 * sets, &[]);
        let log = typeset(&scratch);
        assert!(!log.contains("undefined") && !log.contains("Overfull \\vbox"), "{log}");
    }
}

#[test]
#[ignore = "needs pdflatex; run by `make test-tools`"]
fn with_tools_an_earlier_paper_takes_in_the_tables_by_column() {
    let scratch = cited();
    scratch.run(&["report", "study", "-o", "out"]);
    scratch.run(&["report", "study", "-o", "out", "--by", "year", "--by", "journal"]);
    let log = typeset(&scratch);
    assert!(log.contains("tables/by_year.tex") && log.contains("figures/by_journal.pdf"), "{log}");
}

/// Typesets the paper in `out`, and returns the log.
fn typeset(scratch: &Scratch) -> String {
    for _ in 0..2 {
        let mut pdflatex = std::process::Command::new("pdflatex");
        pdflatex.args(["-interaction=nonstopmode", "-halt-on-error", "paper"]).current_dir(scratch.path("out"));
        let printed = pdflatex.env("max_print_line", "1000").output().unwrap();
        assert!(printed.status.success(), "{}", String::from_utf8_lossy(&printed.stdout));
    }
    String::from_utf8_lossy(&std::fs::read(scratch.path("out/paper.log")).unwrap()).into_owned()
}

#[test]
fn named_queries_go_by_verdicts() {
    let judged = |iri, verdict, reason: &'static str| Request {
        verdict,
        verdict_reason: Some(reason.into()),
        ..request("s", iri, "200")
    };
    let rows = [
        judged("http://sold.test/", Verdict::Parked, "says_parked"),
        Request {
            replacement: Some("http://a.test/new".into()),
            ..judged("http://a.test/old", Verdict::Moved, "permanent_redirect")
        },
        Request { cdiri: Some("http://a.test/other".into()), ..request("s", "http://a.test/detour", "cdiri") },
        request("s", "http://wall.test/", "403"),
        request("s", "http://head.test/1", "timeout"),
        request("s", "http://head.test/2", "too_many_failures"),
        request("s", "http://shy.test/1", "404"),
        request("s", "http://shy.test/2", "robots_denied"),
    ];
    let scratch = Scratch::new();
    let draft = draft(&scratch.path("study"), &rows, rows.len());
    let mut hops = draft.writer::<Hop>("0").unwrap();
    for (host, ip, status) in [("a", 1, None), ("b", 1, Some(502)), ("c", 1, Some(404)), ("d", 2, None)] {
        hops.push(&Hop { host: host.into(), ip: Some(format!("127.0.0.{ip}").into()), status, ..Hop::default() })
            .unwrap();
    }
    hops.finish().unwrap();
    draft.commit(&Default::default()).unwrap();
    assert_eq!(
        query(&scratch, "dead_hosts"),
        ["s,head.test,100,2,1,broken,timeout", "s,sold.test,1,1,0,parked,says_parked"]
    );
    assert_eq!(query(&scratch, "renamed"), ["http://a.test/old,http://a.test/new,,"]);
    assert_eq!(
        query(&scratch, "suspects"),
        ["s,tail,blocked,,1,6,16.666667", "s,tail,parked,says_parked,1,6,16.666667"]
    );
    assert_eq!(
        query(&scratch, "broken_links"),
        [
            "http://a.test/old,moved,permanent_redirect,200,,http://a.test/new,",
            "http://head.test/1,broken,no_answer,,timeout,,",
            "http://shy.test/1,gone,,404,,,",
            "http://sold.test/,parked,says_parked,200,,,",
        ]
    );
    assert_eq!(query(&scratch, "failing_addresses"), ["127.0.0.1,3,2,3,a"]);
    assert_eq!(query(&scratch, "address_hosts").len(), 3);
}
