//! Against pywb, which replays WARC files that ldhealth wrote. `make test-archive` runs these.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ldhealth::sim::{self, Reply, Scripted, Site};

use super::{cells, crawl, events, objects, query, url, without_delay};
use crate::support::Scratch;

/// A running pywb with the collection `c`.
struct Pywb {
    server: Child,
    port: u16,
}

impl Pywb {
    /// Makes the collection from these studies' payloads.
    fn collect(scratch: &Scratch, studies: &[&str]) {
        let folders = studies.iter().flat_map(|study| scratch.path(study).join("warc").read_dir().unwrap());
        let warcs: Vec<_> = folders
            .map(|file| file.unwrap().path())
            .filter(|path| path.extension().is_some_and(|end| end == "gz"))
            .collect();
        for (command, files) in [(["init", "c"].as_slice(), &[][..]), (&["add", "c"], &warcs)] {
            let done =
                Command::new("wb-manager").args(command).args(files).current_dir(scratch.path("")).output().unwrap();
            assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        }
    }

    fn start(scratch: &Scratch, config: &str) -> Self {
        scratch.write("config.yaml", config);
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new("wayback");
        command.args(["-b", "127.0.0.1", "-p", &port.to_string()]).current_dir(scratch.path(""));
        let mut pywb = Self { server: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), port };
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(
                pywb.server.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 120,
                "pywb did not start"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
        pywb
    }

    fn flags(&self, collection: &str) -> Vec<String> {
        ["--archive", &format!("http://127.0.0.1:{}/{collection}", self.port), "--allow-net", "127.0.0.1"]
            .map(Into::into)
            .into()
    }
}

impl Drop for Pywb {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// Crawls a site with a page for each branch, and returns the site as it is afterwards.
fn archive_a_site(scratch: &Scratch) -> Scripted {
    let redirects = |site, moves: &[(&str, &str)]| {
        moves.iter().fold(site, |site: Site, (from, to)| site.route(from, Reply::redirect(302, to)))
    };
    let then = Site::new(|request| match &*request.target {
        "/secure" if !request.secure => Reply::redirect(301, &sim::https("a.test", "/secure")),
        "/page" | "/secure" | "/file.ttl" => Reply::about(""),
        "/broken" => Reply::status(500),
        _ => Reply::status(404),
    });
    let moves = [
        ("/moved", "/via"),
        ("/via", "page"),
        ("/to-missing", "/missing"),
        ("/to-nowhere", "http://gone.test/"),
        ("/ping", "/pong"),
        ("/pong", "/ping"),
        ("/self", "/self"),
    ];
    let web = Scripted::start([("a.test", redirects(then, &moves))]).unwrap();
    let seeds = ["/moved", "/to-missing", "/to-nowhere", "/ping", "/self", "/secure", "/broken", "/file.ttl"];
    crawl(scratch, "then", &seeds.map(url), &web.flags());
    Pywb::collect(scratch, &["then"]);
    let moves = [
        ("/new", "/newer"),
        ("/newer", "/page"),
        ("/broken", "/moved"),
        ("/to-nowhere", "/page"),
        ("/lost", "/also-lost"),
    ];
    Scripted::start([("a.test", redirects(Site::always(Reply::status(404)), &moves))]).unwrap()
}

#[test]
#[ignore = "needs pywb"]
fn every_branch_of_both_policies() {
    let scratch = Scratch::new();
    let live = archive_a_site(&scratch);
    let run = |pywb: &Pywb, code, args: &[&str]| {
        scratch.exits(
            code,
            &without_delay(&[&["archive"], args].concat(), &[pywb.flags("c"), live.flags().into()].concat()),
        )
    };
    let resolve = |pywb: &Pywb, path| {
        let resolution = objects(&run(pywb, 0, &["resolve", &url(path), "--at", "2020", "--json"]).stdout).remove(0);
        format!("{}: {}", cells(&resolution, "result policy"), events(&resolution))
    };

    let pywb = Pywb::start(&scratch, "redirect_to_exact: false");
    for (path, expected) in [
        ("/page", "rescued direct: 1 memento 200"),
        ("/secure", "rescued direct: 1 memento 200"),
        ("/moved", "rescued archived_redirect: 1 memento 302, 2 memento 302, 2 memento 200"),
        ("/to-missing", "archived_error -: 1 memento 302, 2 memento 404, 1 live 404"),
        ("/to-nowhere", "rescued live_redirect: 1 memento 302, 2 not_archived, 1 live 302, 1 memento 200"),
        ("/ping", "redirect_loop -: 1 memento 302, 2 memento 302, 2 redirect_loop, 1 live 404"),
        ("/self", "redirect_loop -: 1 redirect_loop, 1 live 404"),
        ("/missing", "archived_error -: 1 memento 404, 1 live 404"),
        ("/broken", "rescued live_redirect: 1 memento 500, 1 live 302, 1 memento 302, 2 memento 302, 2 memento 200"),
        ("/new", "rescued live_redirect: 1 not_archived, 1 live 302, 1 not_archived, 1 live 302, 1 memento 200"),
        ("/lost", "not_archived -: 1 not_archived, 1 live 302, 1 not_archived, 1 live 404"),
        ("/file.ttl?similar=1", "not_archived -: 1 not_archived, 1 live 404"),
    ] {
        assert_eq!(resolve(&pywb, path), expected, "{path}");
    }

    for (path, expected) in [
        ("/moved", "1 one_target 1"),
        ("/to-nowhere", "1 one_target 0"),
        ("/ping", "1 one_target 0"),
        ("/self", "1 one_target 0"),
    ] {
        let rows = objects(&run(&pywb, 0, &["stats", &url(path), "--format", "json"]).stdout);
        assert_eq!(cells(&rows[0], "mementos category reliability"), expected, "{path}");
    }
    let page = url("/page");
    let misspelt = scratch.exits(1, &without_delay(&["archive", "resolve", &page, "--no-live"], &pywb.flags("d")));
    assert!(misspelt.stderr.contains("no collection"), "{}", misspelt.stderr);
    let stopped = pywb.flags("c");
    drop(pywb);
    assert!(
        scratch
            .exits(1, &without_delay(&["archive", "resolve", &page, "--no-live"], &stopped))
            .stderr
            .contains("connect_refused")
    );

    let exact = Pywb::start(&scratch, "redirect_to_exact: true");
    assert_eq!(resolve(&exact, "/page"), "rescued direct: 1 archive_redirect, 1 memento 200");
    assert_eq!(resolve(&exact, "/missing"), "archived_error -: 1 archive_redirect, 1 memento 404, 1 live 404");
    assert!(resolve(&exact, "/via").starts_with("rescued archived_redirect: 1 archive_redirect, 1 memento 302, 2 "));
}

#[test]
#[ignore = "needs pywb"]
fn iris_that_died_between_the_demos_dates_are_rescued() {
    let scratch = Scratch::new();
    for (study, date) in [("1", "1"), ("2", "12")] {
        scratch.run(&["demo", "-o", study, "--date", date, "--hosts", "100"]);
    }
    Pywb::collect(&scratch, &["1", "2"]);
    let pywb = Pywb::start(&scratch, "redirect_to_exact: false");
    scratch.run(&without_delay(&["archive", "rescue", "2"], &pywb.flags("c")));

    let rows = query(&scratch, "2", "SELECT * FROM mementos");
    let first = query(&scratch, "1", "SELECT * FROM requests");
    let mut with_cdiri = 0;
    for row in &rows {
        let then = first.iter().find(|then| then["iri"] == row["iri"]).unwrap();
        if then["verdict"] == "alive" || then["verdict"] == "moved" {
            assert_eq!(row["result"], "rescued", "{row}");
            assert_eq!(cells(row, "triples cdiri"), cells(then, "triples cdiri"), "{row}");
            with_cdiri += usize::from(row["cdiri"].is_string());
        } else if then["verdict"] != "unknown" && then["verdict_reason"] != "same_as_control" {
            // An archive is asked for no control, so it cannot tell the soft 404s that only a control shows.
            assert_ne!(row["result"], "rescued", "{row}");
        }
    }
    assert!(with_cdiri > 0);
    let reported = query(&scratch, "2", "archived");
    assert_eq!(reported.iter().map(|row| row["with_cdiri"].as_u64().unwrap()).sum::<u64>(), with_cdiri as u64);
}
