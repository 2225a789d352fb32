//! Delays, throttles, budgets and opt-outs, judged from the servers' side.

use std::time::Duration;

use ldhealth::sim::{Address, Dns, Exchange, Reply, Site, http, https};

use crate::web::{Trial, alive, pages};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The pause after each exchange but the last.
fn gaps(seen: &[Exchange]) -> Vec<Duration> {
    seen.windows(2).map(|pair| pair[1].start.saturating_duration_since(pair[0].end)).collect()
}

#[test]
fn the_delay_holds_for_every_purpose_and_both_schemes() {
    let context = format!(r#"{{"@context": "{}", "@id": ""}}"#, http("hub.test", "/context"));
    let visitor = |n: usize| match n % 3 {
        0 => Reply::redirect(302, &http("hub.test", &format!("/moved{n}"))),
        1 => Reply::redirect(303, &https("hub.test", &format!("/about{n}"))),
        _ => Reply::ok("application/ld+json", &context),
    };
    let hub = Site::always(Reply::about("").after(ms(20)));
    let hub = hub.route("/context", Reply::ok("application/ld+json", r#"{"@context": {}}"#));
    let visitors = (0..9).map(|n| (format!("h{n}.test"), Site::always(visitor(n))));
    let seeds = (0..9).map(|n| http(&format!("h{n}.test"), "/r")).chain(pages("hub.test", 3));
    let trial = Trial::new(visitors.chain([("hub.test".into(), hub)]), seeds);
    trial.crawl(&["--no-controls"]);
    // Two robots.txt, six visitors, one context and three of its own.
    let gaps = gaps(&trial.web.seen("hub.test"));
    assert_eq!(gaps.len(), 11);
    assert!(gaps.iter().all(|gap| *gap >= ms(100)), "{gaps:?}");
}

#[test]
fn crawl_delay_and_retry_after_hold_for_the_whole_host() {
    let calm = alive().route("/robots.txt", Reply::ok("text/plain", "User-agent: *\nCrawl-delay: 0.5\n"));
    let throttling =
        |throttle: Reply| Site::new(move |request| if request.nth == 0 { throttle.clone() } else { Reply::about("") });
    let sites = [
        ("calm.test", calm),
        ("busy.test", throttling(Reply::new(503, &[("Retry-After", "1")], ""))),
        ("bare.test", throttling(Reply::status(429))),
    ];
    let trial = Trial::new(sites, ["calm.test", "busy.test", "bare.test"].map(|host| pages(host, 2)).concat());
    trial.crawl(&[]);
    trial.assert_tally(&[("200 direct", 6)]);
    assert!(gaps(&trial.web.seen("calm.test")[1..]).iter().all(|gap| *gap >= ms(500)));
    for host in ["busy.test", "bare.test"] {
        let seen = trial.web.seen(host);
        let after_throttles = seen.iter().zip(gaps(&seen)).skip(1).filter(|(exchange, _)| exchange.request.nth == 0);
        assert_eq!(after_throttles.filter(|(_, gap)| *gap >= ms(1000)).count(), 2, "{host}");
    }
}

#[test]
fn a_long_retry_after_ends_the_host_without_a_wait() {
    let trial = Trial::uniform(1, 5, || Site::always(Reply::new(429, &[("Retry-After", "3600")], "")));
    trial.crawl(&[]);
    trial.assert_tally(&[("429 retry_after_too_long", 1), ("domain_too_slow", 4)]);
    assert_eq!(trial.web.pages("h0.test").len(), 1);
}

#[test]
fn one_long_retry_after_costs_one_iri_if_the_budget_covers_it() {
    let has_refused = std::sync::atomic::AtomicBool::new(false);
    let site = Site::new(move |_| match has_refused.swap(true, std::sync::atomic::Ordering::Relaxed) {
        false => Reply::new(429, &[("Retry-After", "2")], ""),
        true => Reply::about(""),
    });
    let trial = Trial::new([("busy.test", site)], pages("busy.test", 5));
    trial.crawl(&["--max-retry-after", "1s"]);
    trial.assert_tally(&[("429 retry_after_too_long", 1), ("200 direct", 4)]);
    assert!(gaps(&trial.web.seen("busy.test"))[1] >= ms(2000));
}

#[test]
fn a_long_crawl_delay_lets_the_first_page_through() {
    let trial = Trial::uniform(1, 3, || {
        alive().route("/robots.txt", Reply::ok("text/plain", "User-agent: *\nCrawl-delay: 600"))
    });
    trial.crawl(&[]);
    trial.assert_tally(&[("200 direct", 1), ("crawl_delay", 2)]);
}

#[test]
fn hosts_on_one_address_share_a_limit() {
    let tenant = || Site::always(Reply::about("").after(ms(300))).dns(Dns::At(vec![Address::Shared(0)]));
    let trial = Trial::uniform(18, 1, tenant);
    trial.crawl(&["--per-ip", "3"]);
    trial.assert_tally(&[("200 direct", 18)]);
    let journal = trial.web.journal();
    let at_once = |a: &Exchange| journal.iter().filter(|b| (b.start..b.end).contains(&a.start)).count();
    assert!(journal.iter().map(at_once).max() <= Some(3));
}

#[test]
fn a_host_is_given_up_by_budget_and_not_for_our_own_delay() {
    let slow = Trial::uniform(1, 10, || Site::always(Reply::about("").after(ms(2000))));
    slow.crawl(&["--budget-per-iri", "0s", "--budget-base", "1900ms"]);
    slow.assert_tally(&[("200 direct", 1), ("domain_too_slow", 9)]);

    let quick = Trial::uniform(1, 3, alive);
    quick.crawl(&["--budget-per-iri", "0s", "--budget-base", "1900ms", "--delay", "1s"]);
    quick.assert_tally(&[("200 direct", 3)]);
}

#[test]
fn only_failures_on_the_host_itself_give_it_up() {
    let sites = [
        ("mute.test", Site::always(Reply::reset())),
        ("missing.test", Site::always(Reply::status(500))),
        ("pointer.test", Site::always(Reply::redirect(302, &http("closed.test", "/")))),
        ("closed.test", alive().dns(Dns::At(vec![Address::Closed]))),
    ];
    let trial = Trial::new(sites, ["mute.test", "missing.test", "pointer.test"].map(|host| pages(host, 8)).concat());
    trial.crawl(&["--max-failures", "2", "--delay", "0s"]);
    trial.assert_tally(&[("connection_closed", 3), ("too_many_failures", 10), ("500", 8), ("connect_refused", 3)]);
    assert_eq!(trial.web.pages("pointer.test").len(), 8);
}

#[test]
fn an_excluded_host_is_asked_nothing_on_any_hop() {
    let sites = [
        ("www.out.test", alive()),
        ("pointer.test", Site::always(Reply::redirect(302, &http("www.out.test", "/x")))),
        ("robots.test", alive().route("/robots.txt", Reply::redirect(301, &http("www.out.test", "/robots.txt")))),
        ("about.test", alive()),
    ];
    let seeds = sites.each_ref().map(|(host, _)| http(host, "/r"));
    let trial = Trial::new(sites, seeds);
    trial.scratch.write("out.txt", "# asked by mail\r\nOut.test\r\n");
    trial.crawl(&["--exclude", "out.txt"]);
    trial.assert_tally(&[("not_scheduled", 2), ("200 direct", 2)]);
    assert!(trial.web.seen("www.out.test").is_empty());
}

#[test]
fn every_request_says_who_is_asking() {
    let trial = Trial::uniform(1, 1, alive);
    trial.exits(2, &["--contact", "a@b.example\r\nX-More: 1"]);
    trial.crawl(&["--contact", "a@b.example"]);
    assert_eq!(trial.web.journal().len(), 2);
    for Exchange { request, .. } in trial.web.journal() {
        let agent = request.header("user-agent").unwrap();
        assert!(agent.starts_with("ldhealth") && agent.contains("a@b.example"), "{agent}");
        assert_eq!(request.header("from"), Some("a@b.example"));
    }
}

#[test]
fn a_large_crawl_needs_a_contact() {
    let trial = Trial::new([("unused.test", alive())], (0..1001).map(|n| http(&format!("h{n}.test"), "/")));
    let refusal = trial.scratch.exits(1, &["crawl", "study", "--dns", &trial.web.dns().to_string()]);
    assert!(refusal.stderr.contains("--contact"), "{}", refusal.stderr);
}
