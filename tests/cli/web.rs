//! A study of scripted sites, for the tests of the crawler.

use std::collections::BTreeMap;
use std::process::Command;

use itertools::Itertools;
use ldhealth::sim::{Audit, Reply, Scripted, Site, http};
use ldhealth::study::Study;
use ldhealth::study::rows::{Health, Request};

use crate::support::{Printed, Running, Scratch, eventually};

/// Servers, and a study named `study` whose seeds lie on them.
pub struct Trial {
    pub web: Scripted,
    pub scratch: Scratch,
}

impl Trial {
    pub fn new(
        sites: impl IntoIterator<Item = (impl Into<String>, Site)>,
        seeds: impl IntoIterator<Item = String>,
    ) -> Self {
        let scratch = Scratch::new();
        scratch.write("a.txt", seeds.into_iter().join("\n"));
        scratch.run(&["seeds", "a.txt", "-o", "study"]);
        Self { web: Scripted::start(sites).unwrap(), scratch }
    }

    /// `hosts` hosts, `h0.test` and on, with the seeds `/0` and on.
    pub fn uniform(hosts: usize, each: usize, site: impl Fn() -> Site) -> Self {
        let hosts = (0..hosts).map(|n| format!("h{n}.test")).collect_vec();
        Self::new(hosts.iter().map(|host| (host, site())), hosts.iter().flat_map(|host| pages(host, each)))
    }

    /// Runs a crawl, which must exit with this code.
    #[track_caller]
    pub fn exits(&self, code: i32, flags: &[&str]) -> Printed {
        let network = self.web.flags();
        self.scratch.exits(code, &[&["crawl", "study"], &network.each_ref().map(String::as_str)[..], flags].concat())
    }

    /// Crawls to the end, after which the logs must hold each IRI once.
    #[track_caller]
    pub fn crawl(&self, flags: &[&str]) {
        self.exits(0, flags);
        Audit::bookkeeping(&self.study()).unwrap().ensure_clean().unwrap();
    }

    /// Starts a crawl.
    pub fn spawn(&self, flags: &[&str]) -> Running {
        Running::start(self.scratch.command(&["crawl", "study"]).args(self.web.flags()).args(flags))
    }

    /// Starts a crawl under the limits that a shell command sets.
    pub fn spawn_under(&self, limits: &str, flags: &[&str]) -> Running {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limits}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_ldhealth"), "crawl"]);
        Running::start(shell.arg(self.scratch.path("study")).args(self.web.flags()).args(flags))
    }

    /// Waits until the servers have had this many requests.
    pub fn await_requests(&self, count: usize) {
        eventually(|| self.web.journal().len() >= count);
    }

    pub fn study(&self) -> Study {
        Study::open(&self.scratch.path("study")).unwrap()
    }

    /// Each IRI's status, failure and CDIRI rule, as far as it has them: `200 direct`, `timeout`.
    pub fn endings(&self) -> BTreeMap<String, String> {
        let mut endings = BTreeMap::new();
        let read = self.study().for_each::<Request>(|row| {
            let (status, failure) = (row.status.map(|s| s.to_string()), row.failure.map(|f| f.to_string()));
            let words = [status, failure, row.cdiri_rule.map(String::from)];
            endings.insert(row.iri.into_owned(), words.iter().flatten().join(" "));
            Ok(())
        });
        read.unwrap();
        endings
    }

    /// Asserts how many IRIs have each ending.
    #[track_caller]
    pub fn assert_tally(&self, expected: &[(&str, usize)]) {
        let endings = self.endings();
        assert_eq!(endings.values().map(String::as_str).counts(), expected.iter().copied().collect());
    }

    /// The causes of the pauses that the study reports.
    pub fn pauses(&self) -> Vec<String> {
        let mut causes = Vec::new();
        let read = self.study().for_each::<Health>(|row| {
            causes.extend(row.cause.map(String::from));
            Ok(())
        });
        read.unwrap();
        causes
    }
}

/// A site whose every page describes itself.
pub fn alive() -> Site {
    Site::always(Reply::about(""))
}

/// A host's IRIs `/0` and on.
pub fn pages(host: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| http(host, &format!("/{n}"))).collect()
}

/// A Turtle document with one blank node, that links to `targets`.
pub fn linking_to(targets: &[String]) -> Reply {
    let links = targets.iter().map(|target| format!("<> <http://v.test/link> <{target}> .\n")).join("");
    Reply::ok("text/turtle", links + "_:b <http://v.test/p> \"x\" .\n")
}

/// The arguments that crawl `study` on `web`.
pub fn crawl_arguments(web: &Scripted, flags: &[&str]) -> Vec<String> {
    ["crawl", "study", "--delay", "0ms"].iter().chain(flags).map(ToString::to_string).chain(web.flags()).collect()
}

/// Crawls `study` on `web`, with no delay between requests.
pub fn crawl(scratch: &Scratch, web: &Scripted, flags: &[&str]) {
    scratch.run(&crawl_arguments(web, flags).iter().map(String::as_str).collect_vec());
}
