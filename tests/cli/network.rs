//! The faults of the crawler's own resolver and uplink are never logged as a host's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ldhealth::sim::{Address, Certificate, Dns, Reply, SimRequest, SimServer, SimWeb, Site, http, https};
use parking_lot::Mutex;

use crate::support::{Running, eventually};
use crate::web::{Trial, alive, pages};

/// A web whose name server and hosts are two functions.
struct Network<D, H>(D, H);

impl<D, H> SimWeb for Network<D, H>
where
    D: Fn(&str) -> Dns + Send + Sync + 'static,
    H: Fn(&SimRequest) -> Reply + Send + Sync + 'static,
{
    fn addresses(&self) -> u32 {
        16
    }

    fn resolve(&self, host: &str) -> Dns {
        self.0(host)
    }

    fn certificate(&self, _: &str) -> Certificate {
        Certificate::Good
    }

    fn answer(&self, request: SimRequest) -> Reply {
        self.1(&request)
    }
}

/// Starts a crawl of the trial's seeds on another web than its own.
fn crawl_on(trial: &Trial, network: impl SimWeb, flags: &[&str]) -> (Running, SimServer) {
    let server = SimServer::start(Arc::new(network)).unwrap();
    (Running::start(trial.scratch.command(&["crawl", "study"]).args(server.flags()).args(flags)), server)
}

/// Gives `h7.test` the seventh address.
fn usual_name(host: &str) -> Dns {
    let number = host.strip_prefix('h').and_then(|rest| rest.strip_suffix(".test")?.parse().ok());
    number.map_or(Dns::NxDomain, |number| Dns::At(vec![Address::Shared(number)]))
}

fn usual_reply(request: &SimRequest) -> Reply {
    if request.target == "/robots.txt" { Reply::status(404) } else { Reply::about("") }
}

#[test]
fn a_resolver_that_invents_addresses_is_refused() {
    let trial = Trial::uniform(3, 1, alive);
    let (crawl, _server) = crawl_on(&trial, Network(|_: &str| Dns::At(vec![Address::Shared(0)]), usual_reply), &[]);
    assert!(crawl.exits(1).contains("--dns"));
    trial.assert_tally(&[]);
}

#[test]
fn a_name_fails_only_by_three_look_ups_over_ten_seconds_and_probes_are_rare() {
    let queries = Arc::new(Mutex::new(Vec::<(String, Instant)>::new()));
    let journal = queries.clone();
    let resolve = move |host: &str| {
        let mut journal = journal.lock();
        journal.push((host.into(), Instant::now()));
        let nth = |part: &str| journal.iter().filter(|(name, _)| name.contains(part)).count();
        match host {
            "h0.test" if nth(host) <= 2 => Dns::ServFail,
            "h1.test" => Dns::ServFail,
            "h2.test" => Dns::Silent,
            "h3.test" => Dns::Refused,
            _ if host.contains("probe") && nth("probe") == 2 => Dns::Silent,
            _ => usual_name(host),
        }
    };
    let trial = Trial::uniform(5, 2, alive);
    let (crawl, _server) = crawl_on(&trial, Network(resolve, usual_reply), &[]);
    crawl.exits(0);
    trial.assert_tally(&[("200 direct", 4), ("dns_failure", 4), ("not_scheduled", 2)]);
    assert!(!trial.pauses().contains(&"resolver".into()), "one lost probe decides nothing");
    let times = |part: &str| queries.lock().iter().filter(|(name, _)| name.contains(part)).map(|(_, at)| *at).collect();
    let [failing, probes]: [Vec<Instant>; 2] = ["h1.test", "probe"].map(times);
    assert!(failing.len() >= 3 && failing[2] - failing[0] >= Duration::from_secs(9));
    assert!(probes.len() < 15, "{} probes", probes.len());
}

#[test]
fn a_forwarder_that_is_full_for_a_while_fails_no_host() {
    let full_since = Mutex::new(None);
    let resolve = move |host: &str| {
        let mut full_since = full_since.lock();
        if host.ends_with(".test") {
            full_since.get_or_insert_with(Instant::now);
        }
        let is_full = full_since.is_some_and(|since| since.elapsed() < Duration::from_secs(7));
        if is_full { Dns::Refused } else { usual_name(host) }
    };
    let trial = Trial::uniform(60, 1, alive);
    let (crawl, _server) = crawl_on(&trial, Network(resolve, usual_reply), &[]);
    crawl.exits(0);
    trial.assert_tally(&[("200 direct", 60)]);
}

#[test]
fn a_forwarder_that_refuses_repeats_of_a_query_that_it_holds_hides_no_failure() {
    let taken_at = Mutex::new(None::<Instant>);
    let resolve = move |host: &str| {
        if host != "h1.test" {
            return usual_name(host);
        }
        let mut taken_at = taken_at.lock();
        let is_first = taken_at.is_none();
        let is_held = taken_at.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(10);
        if is_held && !is_first { Dns::Refused } else { Dns::Silent }
    };
    let trial = Trial::uniform(2, 1, alive);
    let (crawl, _server) = crawl_on(&trial, Network(resolve, usual_reply), &[]);
    crawl.exits(0);
    trial.assert_tally(&[("200 direct", 1), ("dns_failure", 1)]);
}

#[test]
fn an_uplink_that_goes_down_pauses_the_crawl() {
    for cut_off in [Reply::reset(), Reply::hang()] {
        let is_down = Arc::new(AtomicBool::new(false));
        let switch = is_down.clone();
        let has_been_down = AtomicBool::new(false);
        let answered = Mutex::new(0);
        let answer = move |request: &SimRequest| {
            let mut answered = answered.lock();
            *answered += 1;
            if *answered > 60 && !has_been_down.swap(true, Relaxed) {
                switch.store(true, Relaxed);
            }
            if switch.load(Relaxed) { cut_off.clone() } else { usual_reply(request) }
        };
        let trial = Trial::uniform(8, 15, alive);
        let (crawl, _server) = crawl_on(&trial, Network(usual_name, answer), &["--timeout", "3s", "--log", "log.txt"]);
        eventually(|| is_down.load(Relaxed) && trial.scratch.read("log.txt").contains("no host answers"));
        is_down.store(false, Relaxed);
        crawl.exits(0);
        trial.assert_tally(&[("200 direct", 120)]);
        assert!(trial.pauses().contains(&"uplink".into()));
    }
}

#[test]
fn a_crawl_that_reaches_no_host_keeps_no_row_unless_a_known_good_url_answers() {
    let trial = Trial::new([("good.test", alive())], (0..210).map(|n| http(&format!("h{n}.test"), "/")));
    let mut command = trial.scratch.command(&["crawl", "study"]);
    let message = Running::start(command.args(trial.web.flags()).env("https_proxy", "http://127.0.0.1:9")).exits(1);
    assert!(message.contains("https_proxy") && message.contains("--known-good"), "{message}");
    trial.exits(1, &["--known-good", &http("bad.test", "/")]);
    trial.assert_tally(&[]);
    trial.crawl(&["--known-good", &http("good.test", "/")]);
    trial.assert_tally(&[("dns_nxdomain", 210)]);
}

#[test]
fn a_small_crawl_with_no_answer_ends_with_a_warning() {
    let trial = Trial::uniform(2, 1, || Site::always(Reply::reset()).route("/robots.txt", Reply::reset()));
    assert!(trial.exits(0, &[]).stderr.contains("no host answered"));
    trial.assert_tally(&[("connection_closed", 2)]);
}

#[test]
fn roots_in_ssl_cert_dir_are_trusted_and_the_manifest_says_so() {
    let trial = Trial::new([("secure.test", alive())], [https("secure.test", "/r")]);
    trial.scratch.write("roots/ours.pem", std::fs::read(trial.web.ca_file()).unwrap());
    let dns = trial.web.dns().to_string();
    let allowed = trial.web.allow_net().to_string();
    let mut command = trial.scratch.command(&["crawl", "study", "--dns", &dns, "--allow-net", &allowed]);
    Running::start(command.env("SSL_CERT_DIR", trial.scratch.path("roots"))).exits(0);
    trial.assert_tally(&[("200 direct", 1)]);
    let crawl = trial.study().manifest.settings.crawl.unwrap();
    let environment = &crawl.json()["environments"][0];
    assert_eq!(environment["versions"]["ldhealth"], env!("CARGO_PKG_VERSION"));
    assert_eq!(environment["resolver"][0], dns);
    assert_eq!(environment["trust_store"][1]["source"], "SSL_CERT_DIR");
    assert_eq!(environment["trust_store"][1]["certificates"], 1);
}

#[test]
fn an_excluded_block_covers_the_names_that_resolve_to_it() {
    let trial =
        Trial::new([("h0.test", alive()), ("h1.test", alive())], [pages("h0.test", 1), pages("h1.test", 1)].concat());
    trial.scratch.write("out.txt", format!("{}/32", trial.web.ip(Address::Shared(1))));
    trial.crawl(&["--exclude", "out.txt"]);
    trial.assert_tally(&[("200 direct", 1), ("not_scheduled", 1)]);
    assert!(trial.web.seen("h1.test").is_empty());
}
