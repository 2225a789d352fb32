//! Measures whether Linked Data can really be fetched.
//!
//! Each stage is a module, and stages meet in a [`study::Study`]: a folder of Parquet tables. The library prints
//! nothing. Progress and warnings go to the [`Monitor`] that the caller passes in.
//!
//! This takes a seed list to a report and a query. A scripted site on loopback stands in for the web;
//! for the real one, leave `dns`, `ca_file` and `allow_net` as they are and set `contact`.
//!
//! ```
//! use ldhealth::analysis::{Snapshot, records};
//! use ldhealth::sim::{Reply, Scripted, Site, http};
//! use ldhealth::{Monitor, crawl, report, seeds, study::Study};
//!
//! let page = Reply::ok("text/turtle", "<#me> <http://v.test/name> 'Ada' .");
//! let web = Scripted::start([("a.test", Site::always(Reply::status(404)).route("/ada", page))])?;
//! let folder = tempfile::tempdir()?;
//! let (list, study) = (folder.path().join("people.txt"), folder.path().join("study"));
//! std::fs::write(&list, [http("a.test", "/ada#me"), http("a.test", "/gone")].join("\n"))?;
//!
//! let monitor = Monitor::silent();
//! seeds::run(&[("people".into(), list)], &study, &seeds::Settings::default(), 500_000_000, &monitor)?;
//! let settings = crawl::Settings {
//!     dns: Some(web.dns()),
//!     ca_file: Some(web.ca_file()),
//!     allow_net: vec![web.allow_net()],
//!     ..crawl::Settings::default()
//! };
//! crawl::run(&study, &settings, &crawl::Options::default(), &monitor)?;
//! report::write(&Study::open(&study)?, &study.join("report"), &report::Settings::default(), &monitor)?;
//!
//! let answer = Snapshot::open(&study)?.frame("select cdiri from requests where status = 200")?;
//! assert_eq!(records(&answer)[0].text("cdiri"), http("a.test", "/ada"));
//! # anyhow::Ok(())
//! ```
//!
//! [`rdf`], [`pinguin`], [`identity`] and [`fusion`] have examples of their own.

// The hidden modules are public only for the binary, the tests and the benchmarks.
pub mod analysis;
pub mod archive;
mod byte_class;
pub mod check;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod cluster;
pub mod crawl;
pub mod export;
pub mod extract;
pub mod failure;
mod formats;
pub mod fusion;
pub mod identity;
mod ids;
pub mod import;
#[doc(hidden)]
pub mod io;
pub mod iri;
pub mod pinguin;
pub mod query;
pub mod rdf;
pub mod recrawl;
pub mod reparse;
pub mod report;
mod response;
pub mod seeds;
pub mod serve;
pub mod show;
pub mod sim;
pub mod study;
pub mod verdict;
pub mod verify;
mod web;

pub use io::progress::{Activity, Monitor, Observer, Unit};
