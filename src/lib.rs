//! Measures whether Linked Data can really be fetched.
//!
//! Each stage is a module, and stages meet in a [`study::Study`]: a folder of Parquet tables.
//!
//! This takes a seed list to a report and a query. A scripted site on loopback stands in for the web;
//! for the real one, leave `dns`, `ca_file` and `allow_net` as they are and set `contact`.
//!
//! ```
//! use ldhealth::analysis::{Snapshot, records};
//! use ldhealth::sim::{Reply, Scripted, Site, http};
//! use ldhealth::{crawl, report, seeds, study::Study};
//!
//! let page = Reply::ok("text/turtle", "<#me> <http://v.test/name> 'Ada' .");
//! let web = Scripted::start([("a.test", Site::always(Reply::status(404)).route("/ada", page))])?;
//! let folder = tempfile::tempdir()?;
//! let (list, study) = (folder.path().join("people.txt"), folder.path().join("study"));
//! std::fs::write(&list, [http("a.test", "/ada#me"), http("a.test", "/gone")].join("\n"))?;
//!
//! seeds::run(&[("people".into(), list)], &study, &seeds::Settings::default(), 500_000_000, &ldhealth::io::progress::Monitor::silent())?;
//! let settings = crawl::Settings {
//!     dns: Some(web.dns()),
//!     ca_file: Some(web.ca_file()),
//!     allow_net: vec![web.allow_net()],
//!     ..crawl::Settings::default()
//! };
//! crawl::run(&study, &settings, &crawl::Options::default(), &ldhealth::io::progress::Monitor::silent())?;
//! report::write(&Study::open(&study)?, &study.join("report"), &report::Settings::default(), &Monitor::silent())?;
//!
//! let answer = Snapshot::open(&study)?.frame("select cdiri from requests where status = 200")?;
//! assert_eq!(records(&answer)[0].text("cdiri"), http("a.test", "/ada"));
//! # anyhow::Ok(())
//! ```
//!
//! [`rdf`], [`pinguin`], [`identity`] and [`fusion`] have examples of their own.

pub mod analysis;
pub mod archive;
pub mod check;
pub mod cli;
pub mod cluster;
pub mod crawl;
pub mod export;
pub mod extract;
pub mod failure;
pub mod formats;
pub mod fusion;
pub mod identity;
mod ids;
pub mod import;
pub mod io;
pub mod iri;
pub mod pinguin;
pub mod query;
pub mod rdf;
pub mod recrawl;
pub mod reparse;
pub mod report;
pub mod response;
pub mod seeds;
pub mod serve;
pub mod show;
pub mod sim;
pub mod study;
pub mod verdict;
pub mod verify;
pub mod web;
