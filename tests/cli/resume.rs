//! Nothing is lost or repeated, and no fault of this machine is logged as a host's.

use std::thread::sleep;
use std::time::Duration;

use ldhealth::sim::{Reply, Site, http};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::support::{Running, eventually, with_fixture};
use crate::web::{Trial, alive};

/// Stops a crawl with Ctrl-C once the servers have had this many requests.
fn interrupt(trial: &Trial, requests: usize, flags: &[&str]) -> String {
    let crawl = trial.spawn(flags);
    trial.await_requests(requests);
    crawl.signal(Signal::INT);
    crawl.exits(130)
}

#[test]
fn ctrl_c_keeps_the_finished_work_and_says_how_to_go_on() {
    let trial = Trial::uniform(3, 30, alive);
    let message = interrupt(&trial, 30, &[]);
    assert!(message.contains("again") || message.contains("ldhealth crawl"), "{message}");
    let kept = trial.endings();
    assert!((1..90).contains(&kept.len()), "{}", kept.len());

    let before = trial.web.journal().len();
    trial.crawl(&[]);
    trial.assert_tally(&[("200 direct", 90)]);
    let journal = trial.web.journal();
    assert!(journal[before..].iter().all(|seen| !kept.contains_key(&http(&seen.request.host, &seen.request.target))));

    trial.crawl(&[]);
    assert_eq!(trial.web.journal().len(), journal.len(), "a finished study is asked for again");
}

#[test]
fn ctrl_c_does_not_wait_for_a_silent_host_or_blame_it() {
    let trial = Trial::uniform(1, 1, || Site::always(Reply::hang()));
    interrupt(&trial, 2, &["--timeout", "1h"]);
    trial.assert_tally(&[]);
}

#[test]
fn a_run_of_failures_is_remembered_across_a_stop() {
    let trial = Trial::uniform(1, 40, || Site::always(Reply::raw("HTTP/1.1 200 OK\r\n").then_close()));
    interrupt(&trial, 10, &["--max-failures", "29"]);
    trial.crawl(&["--max-failures", "29"]);
    trial.assert_tally(&[("connection_closed", 30), ("too_many_failures", 10)]);
}

#[test]
fn a_long_retry_after_is_remembered_across_a_stop() {
    let sites = [
        ("busy.test", Site::always(Reply::new(503, &[("Retry-After", "3600")], ""))),
        (
            "pointer.test",
            Site::new(|request| match request.nth {
                0 => Reply::hang(),
                _ => Reply::redirect(302, &http("busy.test", "/other")),
            }),
        ),
    ];
    let trial = Trial::new(sites, [http("busy.test", "/r"), http("pointer.test", "/r")]);
    let crawl = trial.spawn(&["--timeout", "1h"]);
    eventually(|| trial.web.pages("pointer.test").len() == 1 && trial.endings().len() == 1);
    drop(crawl);
    trial.crawl(&["--timeout", "1h"]);
    assert_eq!(trial.web.pages("busy.test"), ["/r"]);
}

#[test]
fn a_study_is_crawled_once_at_a_time_and_under_one_set_of_rules() {
    let sites = [("quick.test", alive()), ("silent.test", Site::always(Reply::hang()))];
    let trial = Trial::new(sites, [http("quick.test", "/r"), http("silent.test", "/r")]);
    let crawl = trial.spawn(&["--timeout", "1h"]);
    trial.await_requests(4);
    eventually(|| trial.endings().len() == 1);
    assert!(trial.exits(1, &["--timeout", "1h"]).stderr.contains("study is being crawled by another process"));
    trial.exits(1, &["--timeout", "1h", "--shard", "0/2"]);
    drop(crawl);

    assert!(trial.exits(1, &["--timeout", "10s"]).stderr.contains("timeout"));
    for (flag, value) in [("--max-body", "1MB"), ("--accept", "text/turtle"), ("--extract", "rdfa")] {
        let refusal = trial.exits(1, &["--timeout", "1h", flag, value]).stderr;
        assert!(refusal.contains(flag), "{refusal}");
    }
    assert_eq!(trial.web.journal().len(), 4);
}

#[test]
fn the_list_of_exclusions_may_grow_but_not_shrink() {
    let trial = Trial::uniform(3, 30, alive);
    let flags = ["--exclude", "out.txt"];
    trial.scratch.write("out.txt", "h0.test");
    interrupt(&trial, 4, &flags);
    trial.scratch.write("out.txt", "h1.test");
    assert!(trial.exits(1, &flags).stderr.contains("h0.test"));

    let asked = trial.web.seen("h1.test").len();
    trial.scratch.write("out.txt", "h0.test\nh1.test");
    trial.crawl(&flags);
    assert_eq!((trial.web.seen("h0.test").len(), trial.web.seen("h1.test").len()), (0, asked));
}

#[test]
fn shards_work_on_one_study_at_once() {
    let trial = Trial::uniform(24, 2, alive);
    for shard in ["0/3", "1/3", "2/3"].map(|shard| trial.spawn(&["--shard", shard])) {
        shard.exits(0);
    }
    trial.crawl(&["--shard", "0/3"]);
    trial.assert_tally(&[("200 direct", 48)]);
    assert_eq!(trial.web.journal().len(), 24 * 3);
}

#[test]
fn a_suspended_process_sees_no_timeouts() {
    let trial = Trial::uniform(10, 2, || Site::always(Reply::about("").after(Duration::from_millis(500))));
    let crawl = trial.spawn(&["--timeout", "3s", "--budget-per-iri", "0s", "--budget-base", "3s"]);
    trial.await_requests(15);
    crawl.signal(Signal::STOP);
    sleep(Duration::from_secs(4));
    crawl.signal(Signal::CONT);
    crawl.exits(0);
    trial.assert_tally(&[("200 direct", 20)]);
    assert!(trial.pauses().contains(&"stall".into()));
}

#[test]
fn a_resolver_that_dies_pauses_the_crawl() {
    let trial = Trial::uniform(40, 1, alive);
    let crawl = trial.spawn(&["--concurrency", "4"]);
    trial.await_requests(10);
    trial.web.set_dns_up(false);
    // Longer than a look-up and the probe after it take to time out.
    sleep(Duration::from_secs(12));
    trial.web.set_dns_up(true);
    crawl.exits(0);
    trial.assert_tally(&[("200 direct", 40)]);
    assert!(trial.pauses().contains(&"resolver".into()));
}

#[test]
fn few_file_descriptors_only_slow_the_crawl() {
    let trial = Trial::uniform(200, 1, || Site::always(Reply::about("").after(Duration::from_millis(100))));
    trial.spawn_under("ulimit -n 128", &["--concurrency", "1000"]).exits(0);
    trial.assert_tally(&[("200 direct", 200)]);
}

#[test]
fn a_full_disk_stops_the_crawl_and_loses_nothing() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let noise: String = (0..20_000).map(|_| random.random_range('a'..='z')).collect();
    let reply = Reply::ok("text/turtle", format!("<> <http://schema.example/name> \"{noise}\" ."));
    let trial = Trial::uniform(10, 5, || Site::always(reply.clone()));
    // With the signal ignored, a write past the limit fails as it does on a full disk.
    let message = trial.spawn_under("trap '' XFSZ; ulimit -f 100", &[]).exits(1);
    assert!(message.contains("study/"), "{message}");
    trial.crawl(&[]);
    trial.assert_tally(&[("200 direct", 50)]);
}

#[test]
fn a_stopped_crawl_of_format_1_can_be_finished() {
    let scratch = with_fixture();
    let ask = |sql: &str| scratch.run(&["query", "study", sql, "--format", "csv"]).stdout;
    let seeds_done = "select seed_set, iri from requests where depth = 0 order by seed_set, iri";
    let before = ask(seeds_done);
    let part = scratch.path("study/requests").read_dir().unwrap().next().unwrap().unwrap().path();
    let first_rows = ldhealth::study::table::all_batches(&part).unwrap().next().unwrap().unwrap().slice(0, 40);
    let file = std::fs::File::create(part).unwrap();
    let mut stopped = parquet::arrow::ArrowWriter::try_new(file, first_rows.schema(), None).unwrap();
    stopped.write(&first_rows).unwrap();
    stopped.close().unwrap();

    let web = ldhealth::sim::Scripted::start([("good.test", alive())]).unwrap();
    let mut crawl = scratch.command(&["crawl", "study", "--known-good", &http("good.test", "/")]);
    Running::start(crawl.args(web.flags())).exits(0);
    assert_eq!(ask(seeds_done), before);
    assert!(scratch.read("study/manifest.json").contains("\"format_version\": 2"));
}
