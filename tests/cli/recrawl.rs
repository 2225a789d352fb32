use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ldhealth::sim::{Reply, Scripted, Site, http};
use ldhealth::study::Study;
use ldhealth::study::origins::Origin;
use ldhealth::study::rows::{Request, Seed};

use crate::support::{Printed, Running, Scratch, eventually, rows};
use crate::web::alive;

/// A crawled study `first` of four cited links, of which `mended.test` is down until the flag is set.
struct Observatory {
    scratch: Scratch,
    web: Scripted,
    is_mended: Arc<AtomicBool>,
}

impl Observatory {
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
        let observatory = Self { scratch, web: Scripted::start(sites).unwrap(), is_mended };
        let flags = ["--timeout", "7s", "--contact", "me@uni.test", "--exclude", "no.txt"];
        observatory.exits(0, &[&["crawl", "first"], &flags[..]].concat());
        observatory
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
    let it = Observatory::new();
    it.is_mended.store(true, Relaxed);
    std::fs::remove_file(it.scratch.path("no.txt")).unwrap();
    let refusal = it.scratch.exits(1, &["recrawl", "first", "-o", "second"]).stderr;
    assert!(refusal.contains("first was crawled with --allow-net") && !it.scratch.path("second").exists());
    it.exits(0, &["recrawl", "first", "-o", "second"]);

    let verdicts = ["gone.test gone", "mended.test alive", "quiet.test unknown", "steady.test alive"];
    assert_eq!(it.verdicts("second"), verdicts);
    assert!(it.web.seen("quiet.test").is_empty());
    assert_eq!(it.web.journal().last().unwrap().request.header("from"), Some("me@uni.test"));
    let [before, after] = ["first", "second"].map(|study| {
        let seeds = rows::<Seed>(&it.scratch, study, |row| format!("{row:?}"));
        (seeds, rows::<Origin>(&it.scratch, study, |row| format!("{row:?}")))
    });
    assert_eq!((before.1.len(), &before), (4, &after));
    let settings = it.study("second").manifest.settings;
    let crawl = settings.crawl.unwrap();
    assert_eq!(crawl.timeout, "7s");
    assert_eq!(crawl.json()["known_good"], serde_json::json!([http("steady.test", "/robots.txt")]));
    assert!(settings.recrawl.unwrap().only.is_none());
}

#[test]
fn only_the_failing_are_asked_again() {
    let it = Observatory::new();
    it.is_mended.store(true, Relaxed);
    let asked = it.web.seen("steady.test").len();
    it.exits(0, &["recrawl", "first", "-o", "retry", "--only", "failing", "--timeout", "8s"]);
    assert_eq!(it.web.seen("steady.test").len(), asked);
    assert_eq!(it.verdicts("retry"), ["gone.test gone", "mended.test alive", "quiet.test unknown"]);
    assert_eq!(["seeds", "origins", "domains"].map(|table| it.study("retry").count(table).unwrap()), [3, 3, 4]);

    assert!(it.exits(0, &["recrawl", "retry", "-o", "later"]).stderr.contains("only IRIs that were failing"));
    let settings = it.study("later").manifest.settings;
    assert_eq!(settings.recrawl.unwrap().only.as_deref(), Some("failing"));
    assert_eq!(settings.crawl.unwrap().timeout, "8s");
}

#[test]
fn the_same_command_goes_on_and_another_is_refused() {
    let it = Observatory::new();
    let command = ["recrawl", "first", "-o", "second"];
    let asked = it.web.journal().len();
    let killed = Running::start(it.scratch.command(&command).args(it.web.flags()));
    eventually(|| it.web.journal().len() > asked);
    drop(killed);
    it.exits(0, &command);
    assert_eq!(it.verdicts("second"), it.verdicts("first"));
    assert!(it.exits(0, &command).stdout.contains("nothing is left"));

    for other in
        [&["first", "-o", "second", "--only", "failing"][..], &["second", "-o", "first"], &["second", "-o", "second"]]
    {
        assert!(it.exits(1, &[&["recrawl"], other].concat()).stderr.contains("not this recrawl"));
    }
    it.exits(1, &["recrawl", "first", "-o", "third", "--exclude", "absent.txt"]);
    assert!(!it.scratch.path("third").exists());
}

#[test]
fn a_new_list_of_opt_outs_adds_to_the_earlier_one() {
    let it = Observatory::new();
    it.scratch.write("more.txt", "steady.test\n");
    let asked = it.web.seen("steady.test").len();
    for _ in 0..2 {
        it.exits(0, &["recrawl", "first", "-o", "second", "--exclude", "more.txt"]);
    }
    assert_eq!(["quiet.test", "steady.test"].map(|host| it.web.seen(host).len()), [0, asked]);
}

#[test]
fn an_imported_log_can_be_measured_again_and_nothing_need_be_failing() {
    let it = Observatory::new();
    let line =
        format!("1393632000.000 5 127.0.0.1 TCP_MISS/200 90 GET {} - NONE/- text/turtle\n", http("gone.test", "/r"));
    it.scratch.write("access.log", line);
    it.scratch.run(&["import", "access.log", "-o", "then"]);
    it.exits(0, &["recrawl", "then", "-o", "now"]);
    assert_eq!(it.verdicts("now"), ["gone.test gone"]);
    assert!(it.study("now").manifest.unknown.is_empty());
    it.exits(0, &["recrawl", "then", "-o", "none", "--only", "failing"]);
    assert!(it.verdicts("none").is_empty());
}
