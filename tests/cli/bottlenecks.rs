//! What many hosts share: a redirect target, an address, a platform's rate limit, a document.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use itertools::Itertools;
use ldhealth::sim::{Address, Dns, Reply, Site, http};
use ldhealth::study::rows::{Hop, Purpose};

use crate::support::eventually;
use crate::web::{Trial, alive, pages};

/// Hosts whose `/r` redirects to a page of their own on `target`, beside the `others`, which have no seeds.
fn sent_to(target: &'static str, count: usize, others: Vec<(&str, Site)>) -> Trial {
    let names = (0..count).map(|n| format!("h{n}.test")).collect_vec();
    let pointer =
        |name: &String| (name.clone(), Site::always(Reply::redirect(302, &http(target, &format!("/{name}")))));
    let others = others.into_iter().map(|(name, site)| (name.to_owned(), site));
    Trial::new(names.iter().map(pointer).chain(others), names.iter().map(|name| http(name, "/r")))
}

fn everywhere(reply: Reply) -> Site {
    Site::always(reply.clone()).route("/robots.txt", reply)
}

fn count(trial: &Trial, ending: &str) -> usize {
    trial.endings().values().filter(|found| *found == ending).count()
}

#[test]
fn a_dead_redirect_target_is_given_up() {
    let trial = sent_to("sink.test", 40, vec![("sink.test", everywhere(Reply::hang()))]);
    trial.crawl(&["--timeout", "2s", "--max-failures", "2"]);
    trial.assert_tally(&[("timeout", 3), ("too_many_failures", 37)]);
}

#[test]
fn a_slow_redirect_target_has_a_budget() {
    let slow = Site::always(Reply::about("").after(Duration::from_secs(1)));
    let trial = sent_to("slow.test", 20, vec![("slow.test", slow)]);
    trial.crawl(&["--budget-per-iri", "100ms", "--budget-base", "2s"]);
    let served = count(&trial, "200 redirect");
    assert!((1..=4).contains(&served), "{served}");
    assert_eq!(count(&trial, "domain_too_slow"), 20 - served);
}

#[test]
fn a_dead_address_is_given_up() {
    let trial = Trial::uniform(30, 1, || everywhere(Reply::hang()).dns(Dns::At(vec![Address::Shared(0)])));
    trial.crawl(&["--timeout", "2s", "--max-failures", "3", "--per-ip", "2"]);
    let timeouts = count(&trial, "timeout");
    assert!((4..=12).contains(&timeouts), "{timeouts}");
    assert_eq!(count(&trial, "too_many_failures"), 30 - timeouts);
}

#[test]
fn chains_in_a_long_queue_wait_on_disk_and_are_asked_only_once() {
    let resolver = Site::new(|request| {
        let location = http("target.test", &request.target);
        Reply::new(302, &[("Location", &location), ("Set-Cookie", "a=b")], "moved")
    });
    let slow_robots = Reply::status(404).after(Duration::from_secs(5));
    let sites = [("resolver.test", resolver), ("target.test", alive().route("/robots.txt", slow_robots))];
    let trial = Trial::new(sites, pages("resolver.test", 600));
    trial.crawl(&["--delay", "0s", "--log", "log.txt"]);
    assert!(trial.scratch.read("log.txt").contains("wait on disk"));
    trial.assert_tally(&[("200 redirect", 600)]);
    for host in ["resolver.test", "target.test"] {
        assert_eq!(trial.web.pages(host).len(), 600, "{host}");
    }
    let mut stored = 0;
    let counted = trial.study().for_each::<Hop>(|hop| {
        stored += usize::from(hop.purpose != Purpose::Robots && hop.warc_file.is_some());
        Ok(())
    });
    counted.unwrap();
    assert_eq!(stored, 1200);
}

#[test]
fn hosts_behind_one_busy_address_wait_on_disk_with_all_their_seeds() {
    let tenant =
        || Site::always(Reply::about("").after(Duration::from_millis(30))).dns(Dns::At(vec![Address::Shared(0)]));
    let trial =
        Trial::uniform(500, 2, || tenant().route("/robots.txt", Reply::status(404).after(Duration::from_millis(100))));
    trial.crawl(&["--delay", "0s", "--log", "log.txt"]);
    assert!(trial.scratch.read("log.txt").contains("wait on disk"));
    trial.assert_tally(&[("200 direct", 1000)]);
    assert_eq!(trial.web.journal().len(), 1500);
}

#[test]
fn chains_that_wait_for_a_silent_host_hold_up_no_other() {
    let sites = [
        ("resolver.test", Site::new(|request| Reply::redirect(302, &http("jam.test", &request.target)))),
        ("jam.test", everywhere(Reply::hang())),
        ("lame.test", alive().dns(Dns::Silent)),
        ("bystander.test", alive()),
    ];
    let seeds = [pages("resolver.test", 500), pages("lame.test", 1), pages("bystander.test", 20)].concat();
    let trial = Trial::new(sites, seeds);
    let _crawl = trial.spawn(&["--timeout", "1h", "--delay", "0s", "--concurrency", "2"]);
    eventually(|| trial.web.pages("bystander.test").len() == 20 && trial.web.pages("resolver.test").len() == 500);
}

/// Thirty hosts of one domain, which answer 429 to the requests for pages whose numbers `refuses` picks.
fn platform(refuses: fn(usize) -> bool) -> Trial {
    let requests = Arc::new(AtomicUsize::new(0));
    let site = || {
        let requests = requests.clone();
        Site::new(move |_| match refuses(requests.fetch_add(1, Relaxed)) {
            true => Reply::new(429, &[("Retry-After", "1")], ""),
            false => Reply::about(""),
        })
    };
    let hosts = (0..30).map(|n| format!("user{n}.platform.test")).collect_vec();
    Trial::new(hosts.iter().map(|host| (host, site())), hosts.iter().map(|host| http(host, "/r")))
}

#[test]
fn a_platforms_429s_throttle_all_its_hosts_and_use_up_no_retries() {
    let trial = platform(|number| number < 34);
    trial.crawl(&[]);
    trial.assert_tally(&[("200 direct", 30)]);
    let pages = trial.web.journal().into_iter().filter(|seen| seen.request.target == "/r").collect_vec();
    assert!(pages[34].start - pages[33].end >= Duration::from_secs(1));
}

#[test]
fn a_platform_that_only_refuses_is_given_up() {
    let trial = platform(|_| true);
    trial.crawl(&["--max-failures", "4"]);
    assert_eq!(count(&trial, "429") + count(&trial, "too_many_failures"), 30);
    assert!(trial.web.journal().iter().filter(|seen| seen.request.target == "/r").count() < 40);
}

#[test]
fn a_platforms_pause_outlives_a_resume() {
    let refusing = || Site::always(Reply::new(429, &[("Retry-After", "3600")], ""));
    let late = alive().route("/robots.txt", Reply::status(404).after(Duration::from_secs(3600)));
    let hosts = ["a", "b", "c", "late"].map(|label| format!("{label}.platform.test"));
    let seeds = hosts.each_ref().map(|host| http(host, "/r"));
    let trial = Trial::new(hosts.iter().zip([refusing(), refusing(), refusing(), late]), seeds);
    let crawl = trial.spawn(&["--timeout", "30s"]);
    eventually(|| trial.study().count("requests").is_ok_and(|rows| rows >= 3));
    drop(crawl);
    let asked = trial.web.journal().len();
    trial.crawl(&[]);
    assert_eq!(trial.web.journal().len(), asked);
    trial.assert_tally(&[("429 retry_after_too_long", 3), ("domain_too_slow", 1)]);
}

#[test]
fn a_vocabulary_is_fetched_twice_for_all_its_terms_and_can_be_parsed_again() {
    let terms = pages("terms.test", 12);
    let vocabulary = terms.iter().map(|term| format!("<{term}> <http://schema.example/name> \"It\" .\n")).join("");
    let site = Site::always(Reply::new(303, &[("Location", "/all"), ("Set-Cookie", "a=b")], ""))
        .route("/all", Reply::ok("text/turtle", vocabulary));
    let trial = Trial::new([("terms.test", site)], terms);
    trial.crawl(&[]);
    assert_eq!(trial.web.pages("terms.test").iter().filter(|page| *page == "/all").count(), 2);
    trial.scratch.run(&["reparse", "study"]);
    trial.assert_tally(&[("200 direct", 12)]);
}

#[test]
fn a_page_that_depends_on_the_chains_cookie_is_not_shared() {
    let site = Site::new(|request| match request.header("cookie") {
        Some(cookie) => Reply::about(&cookie["item=".len()..]),
        None => Reply::new(303, &[("Location", "/view"), ("Set-Cookie", &format!("item={}", request.target))], ""),
    });
    let trial = Trial::new([("session.test", site)], pages("session.test", 6));
    trial.crawl(&[]);
    trial.assert_tally(&[("200 direct", 6)]);
}
