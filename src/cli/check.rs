//! `ldhealth check`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::Exit;
use crate::check::{self, Checked, ExtraRequests};
use crate::crawl::Settings;
use crate::formats::lists::split_iris;
use crate::io::input;
use crate::io::progress::Monitor;
use crate::io::units;
use crate::iri::Iri;
use crate::study::rows::Request;

/// Find out whether an IRI dereferences, and why not
///
/// It exits 3 if an IRI has no CDIRI, that is, if it leads to no RDF that describes it. To check every term of a
/// vocabulary:
///
///   ldhealth parse ns.ttl | grep -o '^<http[^>]*>' | sort -u | ldhealth check --list - --strict --matrix
#[derive(clap::Args)]
#[command(verbatim_doc_comment)]
pub struct Args {
    /// http or https IRIs
    #[arg(required_unless_present = "list", value_name = "IRI", value_parser = units::web_iri)]
    iris: Vec<Iri>,
    /// Also check the IRIs in this file, one a line; - is stdin
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Also ask for each RDF type by itself, and as a browser; a type may be missing, but not BROKEN
    #[arg(long)]
    matrix: bool,
    /// Exit 3 also if there is anything to fix, such as a hash term that its document lacks, success for any name, or no Vary
    #[arg(long)]
    strict: bool,
    /// Print one object a line, with the columns of `requests`, the Accept header and what to fix
    #[arg(long)]
    json: bool,
    /// Neither fetch nor obey robots.txt; for a site of your own
    #[arg(long)]
    ignore_robots: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    request: &'a Request<'a>,
    accept: &'a str,
    fixes: &'a [String],
    negotiation: Option<String>,
}

pub fn run(mut args: Args) -> Result<()> {
    args.iris.extend(args.list.as_deref().map(read_list).transpose()?.into_iter().flatten());
    args.settings.ignore_robots = args.ignore_robots;
    let mut failed = Vec::new();
    let monitor = Monitor::stderr();
    let print = |checked: Checked| {
        if checked.attempt.ending.cdiri.is_none() || args.strict && !checked.fixes.is_empty() {
            failed.push(checked.iri.clone());
        }
        let text = if args.json { json(&checked, &args.settings.accept, args.matrix)? } else { checked.to_string() };
        // The exit code is the result, so a closed pipe must not end the check as if it had passed.
        super::print(text)
    };
    let extra = ExtraRequests { matrix: args.matrix, strict: args.strict };
    check::run(&args.iris, &args.settings, extra, print, &monitor)?;
    if args.iris.len() > 1 {
        failed.iter().for_each(|iri| monitor.note(format_args!("failed: {iri}")));
        monitor.note(format_args!("{} of {} IRIs passed", args.iris.len() - failed.len(), args.iris.len()));
    }
    if failed.is_empty() { Ok(()) } else { Err(Exit(3).into()) }
}

/// A line that is no IRI is an error, since a check must not pass by leaving it out.
fn read_list(path: &Path) -> Result<Vec<Iri>> {
    let name = input::name(path);
    let text = std::io::read_to_string(input::open(path)?.text()).with_context(|| format!("cannot read {name}"))?;
    let mut iris = Vec::new();
    for (line, number) in input::lines(text.as_bytes()).map(String::from_utf8_lossy).zip(1..) {
        for iri in split_iris(&line) {
            iris.push(Iri::parse(iri).with_context(|| format!("{name}, line {number}"))?);
        }
    }
    ensure!(!iris.is_empty(), "{name} holds no IRI");
    Ok(iris)
}

fn json(checked: &Checked, accept: &str, matrix: bool) -> Result<String> {
    let usual = JsonLine { request: &checked.attempt.request, accept, fixes: &checked.fixes, negotiation: None };
    let variants = checked.variants.iter().filter(|_| matrix).map(|variant| JsonLine {
        request: &variant.attempt.request,
        accept: variant.accept,
        fixes: &[],
        negotiation: Some(variant.negotiation().to_string()),
    });
    std::iter::once(usual).chain(variants).map(|line| Ok(serde_json::to_string(&line)? + "\n")).collect()
}
