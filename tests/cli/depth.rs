use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itertools::Itertools;
use ldhealth::sim::{self, Reply, Scripted, Site, http};
use ldhealth::study::rows::{Exception, Request};

use crate::support::{Running, Scratch, eventually, or_dash, rows};
use crate::web::{crawl, crawl_arguments, linking_to};

/// `depth set host/path status failure` for each IRI that was found.
fn found(scratch: &Scratch) -> Vec<String> {
    let mut rows = rows::<Request>(scratch, "study", |row| {
        let name = format!("{}/{}", row.host, row.iri.rsplit('/').next().unwrap());
        assert_eq!(row.seed_partition == "found", row.depth > 0);
        format!("{} {} {name} {} {}", row.depth, row.seed_set, or_dash(row.status), or_dash(row.failure))
    });
    rows.retain(|row| !row.starts_with('0'));
    rows
}

fn two_sets() -> (Scratch, Scripted) {
    let to = |targets: &[(&str, &str)]| linking_to(&targets.iter().map(|(host, path)| http(host, path)).collect_vec());
    let start =
        Site::always(to(&[("www.big.test", "/z#it"), ("big.test", "/a"), ("big.test", "/b"), ("start.test", "/2")]))
            .route("/old", Reply::redirect(301, "/2"))
            .route("/2", to(&[("www.big.test", "/z"), ("small.test", "/s")]));
    let sites = [
        ("start.test", start),
        ("big.test", Site::always(Reply::about(""))),
        ("www.big.test", Site::always(to(&[("small.test", "/next")]))),
        ("small.test", Site::always(Reply::about(""))),
    ];
    let scratch = Scratch::new();
    scratch.write("one.txt", http("start.test", "/1"));
    scratch.write("two.txt", http("start.test", "/old"));
    scratch.run(&["seeds", "one.txt", "two.txt", "-o", "study"]);
    (scratch, Scripted::start(sites).unwrap())
}

#[test]
fn leftovers_compete_again_and_are_logged_after_the_last_round() {
    let (scratch, web) = two_sets();
    let flags = ["--depth", "2", "--max-per-pld", "1"];
    crawl(&scratch, &web, &flags);
    let expected = [
        "1 one www.big.test/z 200 -",
        "1 two small.test/s 200 -",
        "1 two www.big.test/z 200 -",
        "2 one big.test/a 200 -",
        "2 one big.test/b - not_scheduled",
        "2 one small.test/next 200 -",
        "2 two small.test/next 200 -",
    ];
    assert_eq!(found(&scratch), expected);
    let asked = web.journal().len();
    crawl(&scratch, &web, &flags);
    assert_eq!((found(&scratch), web.journal().len()), (expected.map(String::from).to_vec(), asked));
    assert_eq!(rows::<Exception>(&scratch, "study", |row| row.iri.into()), [http("big.test", "/b")]);
}

#[test]
fn a_round_ends_when_too_few_domains_are_left() {
    let (scratch, web) = two_sets();
    crawl(&scratch, &web, &["--depth", "1", "--min-plds", "2"]);
    assert_eq!(
        found(&scratch)[..3],
        ["1 one big.test/a - not_scheduled", "1 one big.test/b - not_scheduled", "1 one www.big.test/z 200 -"]
    );
    assert!(web.seen("big.test").is_empty());
}

#[test]
fn a_kill_in_the_middle_of_a_round_changes_nothing() {
    let targets = |host| (0..6).map(move |number| http(host, &format!("/{number}")));
    let is_stuck = Arc::new(AtomicBool::new(true));
    let stuck = is_stuck.clone();
    let slow = move |_: &sim::SimRequest| if stuck.load(Relaxed) { Reply::hang() } else { Reply::about("") };
    let sites = [
        ("start.test", Site::always(linking_to(&targets("quick.test").chain(targets("slow.test")).collect_vec()))),
        ("quick.test", Site::always(linking_to(&[http("slow.test", "/5")]))),
        ("slow.test", Site::new(slow)),
    ];
    let scratch = Scratch::new();
    let web = Scripted::start(sites).unwrap();
    scratch.write("s.txt", http("start.test", "/"));
    scratch.run(&["seeds", "s.txt", "-o", "study"]);
    let flags = ["--depth", "2", "--max-per-pld", "2", "--timeout", "5min", "--budget-base", "1h"];
    let mut first = Running::start(scratch.command(&[]).args(crawl_arguments(&web, &flags)));
    eventually(|| found(&scratch).len() >= 2 || first.0.try_wait().unwrap().is_some());
    drop(first);
    assert_eq!(found(&scratch), ["1 s quick.test/0 200 -", "1 s quick.test/1 200 -"]);

    is_stuck.store(false, Relaxed);
    crawl(&scratch, &web, &flags);
    let fetched = found(&scratch).iter().filter_map(|row| row.strip_suffix(" 200 -")).join(", ");
    let rounds = "1 s quick.test/0, 1 s quick.test/1, 1 s slow.test/0, 1 s slow.test/1, \
                  2 s quick.test/2, 2 s quick.test/3, 2 s slow.test/2, 2 s slow.test/5";
    assert_eq!((fetched.as_str(), found(&scratch).len(), web.pages("quick.test").len()), (rounds, 12, 4));
}
