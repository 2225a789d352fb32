//! The real pipeline on the simulated web, checked against the outcomes that the simulation expects.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Command;

use ldhealth::sim::{Audit, SimDate, World};
use ldhealth::study::Study;
use ldhealth::study::rows::Request;
use rustix::process::Signal;

use crate::support::{Running, Scratch, eventually};

const HOSTS: &str = "100";

#[track_caller]
fn assert_matches_simulation(study: &Study, date: SimDate) {
    let audit = Audit::outcomes(study, &World::new(HOSTS.parse().unwrap(), date)).unwrap();
    audit.ensure_clean().unwrap();
    assert!(audit.rows > 200);
    Audit::bookkeeping(study).unwrap().ensure_clean().unwrap();
}

fn distinct<T: Ord>(study: &Study, column: fn(Request) -> Option<T>) -> BTreeSet<T> {
    let mut values = BTreeSet::new();
    let read = study.for_each::<Request>(|row| {
        values.extend(column(row));
        Ok(())
    });
    read.unwrap();
    values
}

#[test]
fn both_dates_match_the_truth_and_lie_a_year_apart() {
    let scratch = Scratch::new();
    for demo in
        ["1", "2"].map(|n| Running::start(&mut scratch.command(&["demo", "-o", n, "--date", n, "--hosts", HOSTS])))
    {
        demo.exits(0);
    }
    let [first, second] = ["1", "2"].map(|name| Study::open(&scratch.path(name)).unwrap());
    assert_matches_simulation(&first, SimDate::First);
    assert_matches_simulation(&second, SimDate::Second);
    assert!(Audit::outcomes(&first, &World::new(100, SimDate::Second)).unwrap().faults > 0, "the audit sees nothing");

    assert_eq!(distinct(&first, |row| row.exception_class.map(String::from)).len(), 10);
    assert_eq!(distinct(&first, |row| Some(row.verdict.to_string())).len(), 8);
    assert_eq!(distinct(&first, |row| Some(format!("{} {}", row.seed_set, row.seed_partition))).len(), 4);
    let iris = |study| distinct(study, |row| Some(row.iri.into_owned()));
    assert_eq!(iris(&first), iris(&second));
    let day =
        |study| distinct(study, |row| row.started_at.map(|time| time.0)).pop_first().unwrap() as f64 / 86_400_000.0;
    assert_eq!((day(&second) - day(&first)).round(), 365.0);
    assert!(scratch.read("1/report/index.html").to_lowercase().contains("simulated"));

    assert!(scratch.run(&["reparse", "2"]).stdout.contains(" 0 changed, 0 kept"));
    assert!(scratch.exits(1, &["demo", "-o", "1", "--date", "2", "--hosts", HOSTS]).stderr.contains("another date"));

    // CI names a warcio, which shares no code with the writer.
    if let Some(warcio) = std::env::var_os("WARCIO") {
        let files = std::fs::read_dir(scratch.path("1/warc")).unwrap().map(|entry| entry.unwrap().path());
        let check = Command::new(warcio).args(["check", "--verbose"]).args(files).output().unwrap();
        let verdicts = String::from_utf8_lossy(&check.stdout);
        assert!(check.status.success() && verdicts.contains("digest pass"), "{verdicts}");
    }
}

#[test]
fn the_served_web_gives_the_truth_through_kills() {
    let scratch = Scratch::new();
    let mut server = Running::start(&mut scratch.command(&["demo", "--serve", "--hosts", HOSTS]));
    let mut printed = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let [lists, flags] = [(); 2].map(|()| printed.next().unwrap().unwrap());
    let (lists, flags): (Vec<_>, Vec<_>) = (lists.split(' ').collect(), flags.split(' ').collect());
    scratch.run(&[&["seeds", "-o", "study", "--cap", "30"], &lists[..]].concat());

    let crawl = [&["crawl", "study"], &flags[..]].concat();
    let files = |table| std::fs::read_dir(scratch.path("study").join(table)).map_or(0, Iterator::count);
    // Each kill comes as a file appears, which is when a crawl has most to lose.
    for table in ["warc", "hops", "requests"] {
        let before = files(table);
        let mut killed = Running::start(&mut scratch.command(&crawl));
        eventually(|| files(table) > before || killed.0.try_wait().unwrap().is_some());
    }
    scratch.run(&crawl);
    let study = Study::open(&scratch.path("study")).unwrap();
    assert!(study.manifest.simulated);
    assert_matches_simulation(&study, SimDate::First);

    server.signal(Signal::INT);
    server.exits(130);
    assert!(!std::path::Path::new(lists[0].split_once('=').unwrap().1).exists());
}

#[test]
fn a_demo_needs_a_study_and_one_of_twelve_dates() {
    let scratch = Scratch::new();
    scratch.exits(2, &["demo"]);
    scratch.exits(2, &["demo", "-o", "study", "--date", "13"]);
    scratch.exits(2, &["demo", "-o", "study", "--date", "0"]);
    scratch.exits(2, &["demo", "-o", "study", "--hosts", "99"]);
    assert!(!scratch.path("study").exists());
}
