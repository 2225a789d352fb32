//! Turns other crawlers' logs and WARC files into a study.
//!
//! Every line or record becomes a visit, and is spilled by host. If the input names the targets of
//! redirects, two more passes join visits into chains. The last pass writes the tables.

mod chains;
mod documents;
mod format;
mod log;
mod payloads;
mod read;
mod rows;
mod tables;
mod visit;
mod warc;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use indicatif::HumanCount;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use crate::io::input;
use crate::io::output;
use crate::io::progress::Monitor;
use crate::io::spill::{Bucket, Spill};
use crate::io::units;
use crate::io::units::counted;
use crate::rdf;
use crate::study::{Draft, Manifest};
use crate::web::replay::Parsing;
use chains::Links;
use documents::Lacking;
use payloads::Payloads;
use read::{Reader, Tally};
use tables::Tables;
use visit::Position;

const STAGE: &str = "import";

/// What to import, and how.
#[derive(Debug, Clone)]
pub struct Options {
    /// Logs and WARC files, in the order that breaks ties of time.
    pub inputs: Vec<PathBuf>,
    /// Files of `<from> <to> .` lines.
    pub redirects: Vec<PathBuf>,
    /// The seed set's name; if none, the first log's name up to its first dot.
    pub set: Option<String>,
    /// How to read the bodies in WARC files.
    pub parsing: rdf::Options,
    /// About how many bytes of memory to use.
    pub memory: u64,
}

/// What was imported. The manifest keeps it as the settings of `import`.
#[derive(Debug, Serialize)]
pub struct Imported {
    inputs: Vec<String>,
    redirects: Vec<String>,
    set: String,
    cap: u64,
    #[serde(flatten)]
    parsing: Parsing,
    /// The number of hops from each format.
    hops: BTreeMap<&'static str, u64>,
    requests: u64,
    not_http: u64,
    unreadable: u64,
    #[serde(flatten)]
    lacking: Lacking,
}

impl fmt::Display for Imported {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let hops = self.hops.iter().map(|(format, &hops)| counted(hops, &format!("{format} hop"))).join(", ");
        write!(formatter, "{}: {} from {hops}", output::printable(&self.set), counted(self.requests, "request"))?;
        let gaps = [
            (self.not_http, "entries with no http(s) URL"),
            (self.lacking.unread, "revisits whose original is missing"),
            (self.lacking.unfetched, "missing JSON-LD contexts and alternates"),
            (self.lacking.unvalidated, "missing CDIRI candidates"),
        ];
        let mut gaps = gaps.into_iter().filter(|(count, _)| *count > 0);
        gaps.try_for_each(|(count, what)| write!(formatter, "; {what}: {}", HumanCount(count)))
    }
}

/// Makes the study at `path`, whole or not at all.
pub fn run(options: &Options, path: &Path) -> Result<Imported> {
    output::ensure_free(path)?;
    input::check(options.inputs.iter().chain(&options.redirects))?;
    // A shell pattern after `--redirects` leaves all its files but the first among the inputs.
    let (strays, inputs): (Vec<_>, _) = options.inputs.iter().cloned().partition(|path| read::holds_redirects(path));
    ensure!(!inputs.is_empty(), "{} holds only redirects; name the access log too", input::name(&strays[0]));
    let options = &Options { inputs, redirects: [&options.redirects[..], &strays].concat(), ..options.clone() };
    let set = options.set.clone().unwrap_or_else(|| units::name_of(&options.inputs[0]));
    let files = options.inputs.len().max(options.redirects.len());
    ensure!(files <= Position::FILES, "more than {} input files; join some of them first", Position::FILES);
    let draft = Draft::new(path)?;
    let room = Room { folder: draft.path(), memory: options.memory };
    let (visits, pending) = (Spill::new(room.folder, room.memory / 2), Spill::new(room.folder, room.memory / 4));
    let payloads = Payloads::new(room, options.parsing.max_bytes);

    let has_arrivals = AtomicBool::new(false);
    let paths = options.inputs.iter().chain(&options.redirects).map(PathBuf::as_path);
    let progress = Monitor::stderr().bytes("reading", input::size(paths));
    let tally = read_all(
        options,
        Reader {
            visits: &visits,
            pending: &pending,
            payloads: &payloads,
            has_arrivals: &has_arrivals,
            has_redirects_file: !options.redirects.is_empty(),
            meter: progress.into_meter(),
        },
    )?;
    let documents = payloads.finish(options.parsing)?;

    let has_chains = chains::assign_targets(pending.finish()?, &visits, room)? || has_arrivals.into_inner();
    let (starts, links) = if has_chains {
        let starts = Spill::new(room.folder, room.memory / 4);
        let links = Links::build(visits.finish()?, &starts, room)?;
        (starts, Some(links))
    } else {
        (visits, None)
    };
    let tables = Tables { draft: &draft, set: &set, links: links.as_ref(), documents: documents.as_ref() };
    let requests = tables.write(starts.finish()?, room)?;

    let names = |paths: &[PathBuf]| paths.iter().map(|path| input::name(path)).collect();
    let imported = Imported {
        inputs: names(&options.inputs),
        redirects: names(&options.redirects),
        set,
        cap: crate::study::ranking::DEFAULT_CAP,
        parsing: options.parsing.into(),
        hops: tally.census.hops(),
        requests,
        not_http: tally.not_http,
        unreadable: tally.unreadable(),
        lacking: documents
            .inspect(|documents| documents.report(&Monitor::stderr()))
            .map(|documents| documents.lacking())
            .unwrap_or_default(),
    };
    let mut manifest = Manifest { unknown: tally.census.unknown(!options.redirects.is_empty()), ..Manifest::default() };
    manifest.set(STAGE, &imported)?;
    draft.commit(&manifest).map(|_| imported)
}

fn read_all(options: &Options, reader: Reader) -> Result<Tally> {
    let redirects = options.redirects.par_iter().enumerate().map(|(file, path)| reader.read_redirects(file, path));
    let inputs = options.inputs.par_iter().enumerate().map(|(file, path)| reader.read(file, path));
    let tally = redirects.chain(inputs).try_reduce(Tally::default, |total, tally| Ok(total + tally))?;
    let names = options.inputs.iter().take(3).map(|path| input::name(path)).join(", ");
    ensure!(
        !tally.census.hops().is_empty(),
        "found no exchange with an absolute http(s) URL in {names}{}; \
         import reads the logs of crawlers and proxies, and WARC files with responses",
        if options.inputs.len() > 3 { " or the other files" } else { "" },
    );
    Ok(tally)
}

/// Where temporary data goes, and the memory that the whole import may use.
#[derive(Clone, Copy)]
struct Room<'a> {
    folder: &'a Path,
    memory: u64,
}

/// Visits a bucket's records by host, URL, time and position. `each` is told whether a record is its URL's first.
fn in_order(bucket: Bucket, room: Room, mut each: impl FnMut(&[u8], bool) -> Result<()>) -> Result<()> {
    let mut url = Vec::new();
    bucket.in_order(room.folder, room.memory / 4, |record| {
        let is_new = !record.starts_with(&url) || record[url.len()] != 0;
        if is_new {
            visit::url(record).clone_into(&mut url);
        }
        each(record, is_new)
    })
}
