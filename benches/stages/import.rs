//! `import` on access logs, and the frontier and exports of a crawl that follows links.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use ldhealth::sim::{self, Reply, Scripted, Site};

use crate::harness::{Bench, expect, parquet_rows};
use crate::iris::{hash, iri};

const LINES: u64 = 10_000_000;
const HOSTS: u64 = 50;

fn status(i: u64) -> u16 {
    [200, 200, 200, 200, 301, 303, 404, 498, 500][(hash(i, 2) % 9) as usize]
}

fn time_log(bench: &Bench, lines: u64, with_redirects: bool) -> Result<()> {
    let lines = bench.scaled(lines);
    let study = bench.path("study");
    let log = bench.generate("access.log", lines, |i, text| {
        let time = 1_400_000_000 + i / 40;
        let ms = hash(i, 3) % 2000;
        let bytes = hash(i, 4) % 50_000;
        let url = iri(i, lines);
        writeln!(text, "{time} {ms} 127.0.0.1 TCP_MISS/{} {bytes} GET {url} - NONE/- application/rdf+xml", status(i))
            .expect("writing to a string");
    })?;
    if with_redirects {
        let redirects = bench.generate("redirects.nx", lines, |i, text| {
            if status(i) / 100 == 3 {
                writeln!(text, "<{}> <{}> .", iri(i, lines), iri(i + 1, lines)).expect("writing to a string");
            }
        })?;
        let size = format!("{lines} lines, 2 in 9 redirect");
        bench.measure(&size, &[&log, &redirects], &[&"import", &log, &"--redirects", &redirects, &"-o", &study])?;
    } else {
        bench.measure(&format!("{lines} lines"), &[&log], &[&"import", &log, &"-o", &study])?;
    }
    expect("hops", parquet_rows(&study.join("hops"))?, lines)
}

pub fn run(bench: &Bench) -> Result<()> {
    time_log(bench, LINES, false)
}

pub fn redirects(bench: &Bench) -> Result<()> {
    time_log(bench, LINES, true)
}

pub fn large(bench: &Bench) -> Result<()> {
    time_log(bench, 10 * LINES, false)
}

/// All lines are on one host, which must not keep the import on one core.
pub fn one_host(bench: &Bench) -> Result<()> {
    let lines = bench.scaled(LINES);
    let study = bench.path("study");
    let log = bench.generate("access.log", lines, |i, text| {
        let time = 1_400_000_000 + i / 40;
        let name = hash(i, 3);
        writeln!(text, "{time} 9 127.0.0.1 TCP_MISS/{} -1 GET http://a.test/id/{name:x} - NONE/- null", status(i))
            .expect("writing to a string");
    })?;
    bench.measure(&format!("{lines} lines on one host"), &[&log], &[&"import", &log, &"-o", &study])?;
    expect("requests", parquet_rows(&study.join("requests"))?, lines)
}

/// Serves documents of `links` links each, to hosts that do not resolve, and seeds `study` with them.
fn linked_web(bench: &Bench, study: &Path, documents: u64, links: u64) -> Result<Scripted> {
    let document = move |request: &sim::SimRequest| {
        let number = request.target[1..].parse::<u64>().unwrap_or(0);
        let mut text = String::new();
        for link in number * links..(number + 1) * links {
            let target = hash(link, 5) % (documents * links);
            let domain = hash(target, 6) % 1000;
            let name = hash(target, 7);
            writeln!(text, "<> <http://v.test/link> <http://data.d{domain}.test/resource/{name:x}> .")
                .expect("writing to a string");
        }
        Reply::ok("text/turtle", text)
    };
    let hosts: Vec<_> = (0..HOSTS).map(|host| format!("h{host}.test")).collect();
    let web = Scripted::start(hosts.iter().map(|host| (host.as_str(), Site::new(document))))?;
    let seeds = (0..documents).map(|number| sim::http(&hosts[(number % HOSTS) as usize], &format!("/{number}")) + "\n");
    fs::write(bench.path("seeds.txt"), seeds.collect::<String>())?;
    bench.run(&[&"seeds", &"seeds.txt", &"--cap", &documents.to_string(), &"-o", &study])?;
    Ok(web)
}

fn crawl(bench: &Bench, web: &Scripted, size: &str, flags: &[&str]) -> Result<()> {
    let network = web.flags();
    let mut arguments: Vec<&dyn AsRef<OsStr>> = vec![&"crawl", &"study", &"--delay", &"0ms"];
    arguments.extend(flags.iter().map(|flag| flag as &dyn AsRef<OsStr>));
    arguments.extend(network.iter().map(|flag| flag as &dyn AsRef<OsStr>));
    bench.measure(size, &[], &arguments).map(drop)
}

/// The time includes fetching and parsing the documents, and logging the leftovers.
pub fn frontier(bench: &Bench) -> Result<()> {
    let study = bench.path("study");
    let documents = bench.scaled(50_000);
    let links = 1000;
    let web = linked_web(bench, &study, documents, links)?;
    let flags = ["--depth", "1", "--max-per-pld", "10", "--no-payloads"];
    crawl(bench, &web, &format!("{} links", documents * links), &flags)?;
    let found = bench.number(&study, "select count(*) from requests where depth = 1 and failure <> 'not_scheduled'")?;
    expect("IRIs of round 1", found, 10 * 1000)
}

/// Both exports of a crawl, and the import of its WARC files.
pub fn export(bench: &Bench) -> Result<()> {
    let study = bench.path("study");
    let documents = bench.scaled(100_000);
    let links = 50;
    let web = linked_web(bench, &study, documents, links)?;
    let size = format!("{documents} documents of {links} triples");
    crawl(bench, &web, &format!("crawl: {size}"), &[])?;
    for kind in ["btc", "graph"] {
        bench.measure(&format!("{kind}: {size}"), &[], &[&"export", &kind, &study, &"-o", &kind])?;
    }
    let files = ldhealth::io::output::files(&study.join("warc"), ".warc.gz")?;
    let mut arguments: Vec<&dyn AsRef<OsStr>> = vec![&"import", &"-o", &"again"];
    arguments.extend(files.iter().map(|file| file as &dyn AsRef<OsStr>));
    bench.measure(&format!("WARC: {size}"), &[], &arguments)?;
    expect("documents", parquet_rows(&bench.path("again/parses"))?, documents)
}
