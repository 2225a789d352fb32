//! After a kill or a failed call at any point, the same command ends with the right result, with no manual step.
#![cfg(target_os = "linux")]

mod harness;

use std::fs;

use itertools::Itertools;
use ldhealth::identity::{Assignment, Folder};
use ldhealth::io::input::Share;
use ldhealth::io::progress::Monitor;
use ldhealth::sim::{Reply, Site, http};
use ldhealth::study::rows::{Exception, Hop, Parse, Request};
use ldhealth::study::table::{self, Row};
use ldhealth::study::{Study, TABLES};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::{Scratch, rows_in_order, same_as, with_fixture};
use crate::web::{Trial, alive};
use harness::Scenario;

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

/// One response is larger than the WARC writer's buffer, so it is written in the middle of the crawl.
fn trial() -> Trial {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let noise: Vec<u8> = (0..300_000).map(|_| random.random()).collect();
    let page = r#"<html><body about="" property="http://schema.example/name">Ada</body></html>"#;
    let sites = [
        ("alive.test", alive().route("/moved", Reply::redirect(303, "/r"))),
        ("large.test", Site::always(Reply::ok("image/png", noise))),
        ("page.test", Site::always(Reply::ok("text/html", page))),
        ("loop.test", Site::always(Reply::redirect(302, "/r"))),
    ];
    let seeds = sites.iter().map(|(host, _)| http(host, "/r")).chain([http("alive.test", "/moved")]).collect_vec();
    Trial::new(sites, seeds)
}

fn crawl(trial: &Trial, flags: &str) -> Vec<String> {
    [words(&format!("crawl study --delay 0s {flags}")), trial.web.flags().into()].concat()
}

fn listed<R: Row>(study: &Study, show: impl Fn(R::At<'_>) -> String) -> Vec<String> {
    rows_in_order::<R>(study, |row| format!("{} {}", R::LAYOUT.name, show(row)))
}

fn rows(scratch: &Scratch) -> Vec<String> {
    let study = Study::open(&scratch.path("study")).unwrap();
    let tables = [
        listed::<Request>(&study, |row| format!("{} {:?} {:?} {:?}", row.iri, row.status, row.triples, row.cdiri)),
        listed::<Hop>(&study, |row| {
            format!("{} {} {:?} {}", row.host, row.purpose, row.status, row.warc_offset.is_some())
        }),
        listed::<Parse>(&study, |row| format!("{} {}", row.iri, row.triples)),
        listed::<Exception>(&study, |row| format!("{} {}", row.iri, row.failure)),
    ];
    // A resume asks a host for its robots.txt and its controls again.
    let is_same_once = |a: &String, b: &String| a == b && (a.contains(" robots ") || a.contains(" control "));
    tables.into_iter().flatten().sorted().dedup_by(is_same_once).collect()
}

/// The rows of a study in which `verify` finds nothing wrong.
fn verified_rows(scratch: &Scratch) -> Vec<String> {
    let defects = ldhealth::verify::run(&scratch.path("study"), &Monitor::silent()).unwrap().defects;
    if defects.is_empty() { rows(scratch) } else { defects }
}

fn count(rows: &[String], start: &str) -> usize {
    rows.iter().filter(|row| row.starts_with(start)).count()
}

#[test]
fn a_crawl() {
    let trial = trial();
    let arguments = crawl(&trial, "--shard 0/1");
    let scenario = Scenario { before: &trial.scratch, arguments, makes: None, result: verified_rows };
    assert_eq!(count(&scenario.survives_every_fault("crawl"), "requests "), 5);
}

#[test]
fn a_compaction() {
    let trial = trial();
    let reader = trial.study().read_lock().unwrap();
    for shard in ["--shard 0/2", "--shard 1/2"] {
        assert!(trial.scratch.command(&[]).args(crawl(&trial, shard)).output().unwrap().status.success());
    }
    drop(reader);
    assert!(trial.study().commits().unwrap().len() > 1);
    let result = |scratch: &Scratch| {
        let commits = Study::open(&scratch.path("study")).unwrap().commits().unwrap().len();
        [vec![format!("{commits} commit")], verified_rows(scratch)].concat()
    };
    let scenario = Scenario { before: &trial.scratch, arguments: crawl(&trial, "--shard 0/2"), makes: None, result };
    let after = scenario.survives_every_fault("compaction");
    assert_eq!((after[0].as_str(), &after[1..]), ("1 commit", &rows(&trial.scratch)[..]));
}

#[test]
fn a_reparse() {
    let trial = trial();
    trial.crawl(&["--delay", "0s"]);
    let arguments = words("reparse study --extract rdfa");
    let scenario = Scenario { before: &trial.scratch, arguments, makes: None, result: verified_rows };
    let after = scenario.survives_every_fault("reparse");
    assert_eq!(count(&after, "requests "), 5);
    assert_ne!(after, rows(&trial.scratch));
}

#[test]
fn an_upgrade_from_format_1() {
    let before = with_fixture();
    // With no payload to parse, the time goes to the upgrade.
    fs::remove_dir_all(before.path("study/warc")).unwrap();
    before.write("study/warc/other.warc.gz", "");
    let result = |scratch: &Scratch| {
        let study = Study::open(&scratch.path("study")).unwrap();
        let is_current = |layout: &&table::Layout| {
            let parts = study.parts(layout.name).unwrap();
            parts.iter().all(|part| table::schema(part).unwrap().fields().len() == layout.columns.len())
        };
        assert!(study.manifest.format_version == 2 && TABLES.iter().all(is_current));
        TABLES.iter().map(|layout| format!("{} {}", layout.name, study.count(layout.name).unwrap())).collect()
    };
    let scenario = Scenario { before: &before, arguments: words("reparse study"), makes: None, result };
    let hops = Study::open(&before.path("study")).unwrap().count("hops").unwrap();
    assert!(scenario.survives_every_fault("upgrade").contains(&format!("hops {hops}")));
}

#[test]
fn an_import() {
    let trial = trial();
    trial.crawl(&["--delay", "0s"]);
    let before = Scratch::new();
    let warc = ldhealth::io::output::files(&trial.scratch.path("study/warc"), ".warc.gz").unwrap().remove(0);
    fs::copy(warc, before.path("a.warc.gz")).unwrap();
    before.write("access.log", "1400000000 5 127.0.0.1 TCP_MISS/200 1 GET http://a.test/ - NONE/- null\n");
    let arguments = words("import a.warc.gz access.log -o study");
    let scenario = Scenario { before: &before, arguments, makes: Some("study"), result: verified_rows };
    assert_eq!(count(&scenario.survives_every_fault("import"), "requests http://a.test/ Some(200)"), 1);
}

fn ids(scratch: &Scratch) -> Vec<String> {
    let rows = parking_lot::Mutex::new(vec![fs::read_to_string(scratch.path("ids/notes.txt")).unwrap_or_default()]);
    let read = Folder::open(&scratch.path("ids")).unwrap().par_batches::<Assignment>(Share::ALL, |batch| {
        rows.lock().extend(batch.rows().map(|row| format!("{row:?}")));
        Ok(())
    });
    read.unwrap();
    rows.into_inner().into_iter().sorted().collect()
}

#[test]
fn a_first_identity_release_and_an_update_in_place() {
    let before = Scratch::new();
    before.write("old.nt", same_as("c=d e=f"));
    before.write("new.nt", same_as("a=b c=d d=e"));
    let first =
        Scenario { before: &before, arguments: words("identity old.nt -o ids"), makes: Some("ids"), result: ids };
    assert_eq!(count(&first.survives_every_fault("identity"), "Assignment"), 4);

    before.run(&["identity", "old.nt", "-o", "ids"]);
    before.write("ids/notes.txt", "the user's own file");
    let update = Scenario { arguments: words("identity new.nt --previous ids -o ids"), makes: None, ..first };
    let after = update.survives_every_fault("identity --previous");
    assert_eq!((count(&after, "Assignment"), count(&after, "the user's own file")), (6, 1));
}
