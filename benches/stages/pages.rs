//! Crawls of several kinds of page, each parsed again, and the small jobs that should answer at once.

use std::ffi::OsStr;
use std::fs;

use anyhow::Result;
use itertools::Itertools;
use ldhealth::sim::{self, Reply, Scripted, SimRequest, Site};

use crate::harness::{Bench, expect};

const HOSTS: u64 = 200;
/// About as many as schema.org's context has.
const TERMS: usize = 3000;

fn shop(paragraphs: usize) -> Reply {
    let context = sim::http("vocabulary.test", "/");
    let offers = (0..5).map(|n| format!(r#"{{"@type": "t{n}", "t10": "{n}.99", "t11": "EUR"}}"#)).join(",");
    let data = format!(r#"{{"@context": "{context}", "@id": "", "@type": "t7", "t8": "A thing", "t9": [{offers}]}}"#);
    let text =
        |n| format!("<div class='row r{n}'><p>Some words on thing {n}, and <a href='/{n}'>a link</a>.</p></div>\n");
    let body = (0..paragraphs).map(text).join("");
    let script = format!("<script type='application/ld+json'>{data}</script>");
    Reply::ok("text/html", format!("<!doctype html><html><head><title>Shop</title>{script}</head><body>{body}"))
}

fn rdf_xml() -> Reply {
    let namespaces = "xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns:v='http://v.test/'";
    let labels = (0..200).map(|n| format!("<v:label xml:lang='en'>A label, number {n}</v:label>\n")).join("");
    let text = format!("<rdf:RDF {namespaces}><rdf:Description rdf:about=''>{labels}</rdf:Description></rdf:RDF>");
    Reply::ok("application/rdf+xml", text)
}

fn chain(request: &SimRequest) -> Reply {
    match request.target.matches('+').count() {
        ..8 => Reply::redirect(301, &format!("{}+", request.target)),
        _ => Reply::about(""),
    }
}

fn serve(answer: impl Fn(&SimRequest) -> Reply + Clone + Send + Sync + 'static) -> Result<Scripted> {
    let terms = (0..TERMS).map(|n| format!(r#""t{n}": {{"@id": "v:t{n}"}}"#)).join(",\n");
    let context = Reply::ok("application/ld+json", format!(r#"{{"@context": {{"v": "http://v.test/", {terms}}}}}"#));
    let site = || Site::new(answer.clone()).route("/robots.txt", Reply::status(404));
    let sites = (0..HOSTS).map(|host| (format!("h{host}.test"), site()));
    Scripted::start(sites.chain([("vocabulary.test".into(), Site::always(context))]))
}

fn with_flags<'a>(arguments: &[&'a dyn AsRef<OsStr>], flags: &'a [String]) -> Vec<&'a dyn AsRef<OsStr>> {
    arguments.iter().copied().chain(flags.iter().map(|flag| flag as &dyn AsRef<OsStr>)).collect()
}

fn time(bench: &Bench, what: &str, count: u64, web: &Scripted) -> Result<()> {
    let count = bench.scaled(count);
    let study = bench.path("study");
    let list = bench.generate("seeds.txt", count, |n, text| {
        *text += &sim::http(&format!("h{}.test", n % HOSTS), &format!("/{n}\n"));
    })?;
    bench.run(&[&"seeds", &list, &"-o", &study])?;
    let flags = web.flags();
    bench.measure(&format!("crawl: {count} {what}"), &[], &with_flags(&[&"crawl", &study, &"--delay=0s"], &flags))?;
    bench.measure(&format!("reparse: {count} {what}"), &[&study], &[&"reparse", &study])?;
    expect("CDIRIs", bench.number(&study, "select count(cdiri) from requests")?, count)?;
    Ok(fs::remove_dir_all(study)?)
}

pub fn run(bench: &Bench) -> Result<()> {
    for (what, count, reply) in [
        ("JSON-LD pages of 2 kB", 40_000, shop(20)),
        ("JSON-LD pages of 200 kB", 10_000, shop(2400)),
        ("RDF/XML of 11 kB", 20_000, rdf_xml()),
    ] {
        time(bench, what, count, &serve(move |_| reply.clone())?)?;
    }
    time(bench, "chains of 8 redirects", 10_000, &serve(chain)?)
}

pub fn small(bench: &Bench) -> Result<()> {
    let web = serve(|_| Reply::about(""))?;
    bench.run(&[&"demo", &"-o", &"demo"])?;
    bench.measure("--help", &[], &[&"--help"])?;
    let iri = sim::https("h0.test", "/");
    let flags = web.flags();
    bench.measure("check, with TLS", &[], &with_flags(&[&"check", &iri, &"--delay=0s"], &flags))?;
    let sql = "select host, count(*) as n from requests group by host order by n desc limit 5";
    for (what, query) in [("status", "status"), ("by_pld", "by_pld"), ("own SQL", sql)] {
        bench.measure(&format!("query on the demo: {what}"), &[], &[&"query", &"demo", &query])?;
    }
    bench.measure("report on the demo", &[], &[&"report", &"demo"]).map(drop)
}
