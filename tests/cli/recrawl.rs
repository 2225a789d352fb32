use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ldhealth::sim::{Reply, Scripted, Site, http};
use ldhealth::study::Study;
use ldhealth::study::origins::Origin;
use ldhealth::study::rows::{Request, Seed};

use crate::support::{Printed, Running, Scratch, eventually, rows};
use crate::web::alive;

/// A crawled study `first` of four cited links, of which `mended.test` is down until the flag is set.
struct FirstCrawl {
    scratch: Scratch,
    web: Scripted,
    is_mended: Arc<AtomicBool>,
}

impl FirstCrawl {
    fn new() -> Self {
        let is_mended = Arc::new(AtomicBool::new(false));
        let flag = is_mended.clone();
        let mended = Site::new(move |_| if flag.load(Relaxed) { Reply::about("") } else { Reply::status(500) });
        let gone = Site::always(Reply::status(404).after(std::time::Duration::from_millis(300)));
        let sites = [("steady.test", alive()), ("mended.test", mended), ("gone.test", gone), ("quiet.test", alive())];
        let table = sites.iter().zip(2001..).map(|((host, _), year)| format!("{},{year}\n", http(host, "/r")));
        let scratch = Scratch::new();
        scratch.write("cited.csv", "url,year\n".to_owned() + &table.collect::<String>());
        scratch.write("no.txt", "quiet.test\n");
        scratch.run(&["seeds", "cited.csv", "-o", "first"]);
        let first = Self { scratch, web: Scripted::start(sites).unwrap(), is_mended };
        let flags = ["--timeout", "7s", "--contact", "me@uni.test", "--exclude", "no.txt"];
        first.exits(0, &[&["crawl", "first"], &flags[..]].concat());
        first
    }

    #[track_caller]
    fn exits(&self, code: i32, args: &[&str]) -> Printed {
        self.scratch.exits(code, &[args, &self.web.flags().each_ref().map(String::as_str)].concat())
    }

    fn verdicts(&self, study: &str) -> Vec<String> {
        rows::<Request>(&self.scratch, study, |row| format!("{} {}", row.host, row.verdict))
    }

    fn study(&self, name: &str) -> Study {
        Study::open(&self.scratch.path(name)).unwrap()
    }
}

#[test]
fn a_recrawl_keeps_seeds_origins_settings_and_opt_outs() {
    let setup = FirstCrawl::new();
    setup.is_mended.store(true, Relaxed);
    std::fs::remove_file(setup.scratch.path("no.txt")).unwrap();
    let refusal = setup.scratch.exits(1, &["recrawl", "first", "-o", "second"]).stderr;
    assert!(refusal.contains("first was crawled with --allow-net") && !setup.scratch.path("second").exists());
    setup.exits(0, &["recrawl", "first", "-o", "second"]);

    let verdicts = ["gone.test gone", "mended.test alive", "quiet.test unknown", "steady.test alive"];
    assert_eq!(setup.verdicts("second"), verdicts);
    assert!(setup.web.seen("quiet.test").is_empty());
    assert_eq!(setup.web.journal().last().unwrap().request.header("from"), Some("me@uni.test"));
    let [before, after] = ["first", "second"].map(|study| {
        let seeds = rows::<Seed>(&setup.scratch, study, |row| format!("{row:?}"));
        (seeds, rows::<Origin>(&setup.scratch, study, |row| format!("{row:?}")))
    });
    assert_eq!((before.1.len(), &before), (4, &after));
    let settings = setup.study("second").manifest.settings;
    let crawl = settings.crawl.unwrap();
    assert_eq!(crawl.timeout, "7s");
    assert_eq!(crawl.json()["known_good"], serde_json::json!([http("steady.test", "/robots.txt")]));
    assert!(settings.recrawl.unwrap().only.is_none());
}

#[test]
fn only_the_failing_are_asked_again() {
    let setup = FirstCrawl::new();
    setup.is_mended.store(true, Relaxed);
    let asked = setup.web.seen("steady.test").len();
    setup.exits(0, &["recrawl", "first", "-o", "retry", "--only", "failing", "--timeout", "8s"]);
    assert_eq!(setup.web.seen("steady.test").len(), asked);
    assert_eq!(setup.verdicts("retry"), ["gone.test gone", "mended.test alive", "quiet.test unknown"]);
    assert_eq!(["seeds", "origins", "domains"].map(|table| setup.study("retry").count(table).unwrap()), [3, 3, 4]);

    assert!(setup.exits(0, &["recrawl", "retry", "-o", "later"]).stderr.contains("only IRIs that were failing"));
    let settings = setup.study("later").manifest.settings;
    assert_eq!(settings.recrawl.unwrap().only.as_deref(), Some("failing"));
    assert_eq!(settings.crawl.unwrap().timeout, "8s");
}

#[test]
fn the_same_command_goes_on_and_another_is_refused() {
    let setup = FirstCrawl::new();
    let command = ["recrawl", "first", "-o", "second"];
    let asked = setup.web.journal().len();
    let killed = Running::start(setup.scratch.command(&command).args(setup.web.flags()));
    eventually(|| setup.web.journal().len() > asked);
    drop(killed);
    setup.exits(0, &command);
    assert_eq!(setup.verdicts("second"), setup.verdicts("first"));
    assert!(setup.exits(0, &command).stdout.contains("nothing is left"));

    for other in
        [&["first", "-o", "second", "--only", "failing"][..], &["second", "-o", "first"], &["second", "-o", "second"]]
    {
        assert!(setup.exits(1, &[&["recrawl"], other].concat()).stderr.contains("not this recrawl"));
    }
    setup.exits(1, &["recrawl", "first", "-o", "third", "--exclude", "absent.txt"]);
    assert!(!setup.scratch.path("third").exists());
}

#[test]
fn a_new_list_of_opt_outs_adds_to_the_earlier_one() {
    let setup = FirstCrawl::new();
    setup.scratch.write("more.txt", "steady.test\n");
    let asked = setup.web.seen("steady.test").len();
    for _ in 0..2 {
        setup.exits(0, &["recrawl", "first", "-o", "second", "--exclude", "more.txt"]);
    }
    assert_eq!(["quiet.test", "steady.test"].map(|host| setup.web.seen(host).len()), [0, asked]);
}

#[test]
fn an_imported_log_can_be_measured_again_and_nothing_need_be_failing() {
    let setup = FirstCrawl::new();
    let line =
        format!("1393632000.000 5 127.0.0.1 TCP_MISS/200 90 GET {} - NONE/- text/turtle\n", http("gone.test", "/r"));
    setup.scratch.write("access.log", line);
    setup.scratch.run(&["import", "access.log", "-o", "then"]);
    setup.exits(0, &["recrawl", "then", "-o", "now"]);
    assert_eq!(setup.verdicts("now"), ["gone.test gone"]);
    assert!(setup.study("now").manifest.unknown.is_empty());
    setup.exits(0, &["recrawl", "then", "-o", "none", "--only", "failing"]);
    assert!(setup.verdicts("none").is_empty());
}
