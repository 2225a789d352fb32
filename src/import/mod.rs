//! Turns other crawlers' logs and web archive files into a study.
//!
//! Every line or record becomes an event, and is spilled. If any depends on another, as a revisit does, a pass
//! completes it. If the input names the targets of redirects, two more passes join exchanges into chains. The last
//! pass writes the tables.

mod chains;
mod counts;
mod documents;
mod event;
mod events;
mod large_hosts;
mod logs;
mod payloads;
mod read;
mod references;
mod resolve;
mod rows;
mod sinks;
mod summary;
mod table_writer;
mod tables;
mod warc;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::formats::logs::NotARequest;
use crate::io::progress::Monitor;
use crate::io::spill::IndexBuilder;
use crate::io::{input, output, threads, units};
use crate::rdf;
use crate::study::ranking::DEFAULT_CAP;
use crate::study::stage_settings::Recorded;
use crate::study::{Draft, Manifest};
use chains::ChainLinks;
use documents::Documents;
use events::{EventSpill, Grouping, Workspace};
use payloads::PayloadCopies;
use sinks::Sinks;
pub use summary::Imported;
use table_writer::TableContext;

/// What to import, and how.
#[derive(Debug, Clone)]
pub struct Options {
    /// Logs and WARC, ARC and WACZ files, in the order that breaks ties of time.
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

/// Makes the study at `path`, whole or not at all.
pub fn run(options: &Options, path: &Path, monitor: &Monitor) -> Result<Imported> {
    output::ensure_free(path)?;
    input::check(options.inputs.iter().chain(&options.redirects))?;
    ensure!(!options.inputs.is_empty(), "there is nothing to import");
    // A shell pattern after `--redirects` leaves all its files but the first among the inputs.
    let (strays, inputs): (Vec<_>, _) = options.inputs.iter().cloned().partition(|path| logs::holds_redirects(path));
    ensure!(!inputs.is_empty(), "{} holds only redirects; name the access log too", input::name(&strays[0]));
    let options = &Options { inputs, redirects: [&options.redirects[..], &strays].concat(), ..options.clone() };
    // Each thread writes four tables at once, and so needs twice what a thread of another stage does.
    threads::within_memory(options.memory, 2 * threads::THREAD_BYTES, |left| make_study(options, path, left, monitor))
}

fn make_study(options: &Options, path: &Path, memory: u64, monitor: &Monitor) -> Result<Imported> {
    let draft = Draft::new(path)?;
    let folder = draft.path();
    let workspace = Workspace { folder, memory };
    let has_redirects_file = !options.redirects.is_empty();
    let sinks = Sinks {
        events: EventSpill::new(folder, memory / 2, if has_redirects_file { Grouping::Url } else { Grouping::Host }),
        pending: EventSpill::new(folder, memory / 4, Grouping::Url),
        referents: IndexBuilder::new(folder, memory / 8),
        payloads: PayloadCopies::new(folder, options.parsing.max_bytes),
        has_redirects_file,
    };
    let input = read::read_all(&options.inputs, &options.redirects, &sinks, folder, monitor)?;
    let Sinks { mut events, pending, referents, payloads, .. } = sinks;
    let payload_folder = payloads.finish()?;

    let catalogue = IndexBuilder::new(folder, memory / 8);
    if input.has_references {
        let grouping = if input.has_records() { Grouping::Url } else { events.grouping };
        let resolved = EventSpill::new(folder, memory / 2, grouping);
        resolve::run(events.finish()?, &referents.finish()?, &resolved, &catalogue, workspace)?;
        events = resolved;
    }
    let documents = match payload_folder {
        Some(payloads) => Some(Documents::new(payloads, catalogue.finish()?, options.parsing)),
        None => None,
    };

    // Events that were grouped by URL need the pass over chains in any case, since it groups them by host.
    let mut links = None;
    if chains::assign_targets(pending.finish()?, &events, workspace)? || events.grouping == Grouping::Url {
        let starts = EventSpill::new(folder, memory / 4, Grouping::Host);
        links = Some(ChainLinks::build(events.finish()?, &starts, workspace)?);
        events = starts;
    }
    let set = options.set.clone().unwrap_or_else(|| units::name_of(&options.inputs[0]));
    let context = TableContext::new(&draft, &set, links.as_ref(), documents.as_ref());
    let written = tables::write(&context, events.finish()?, workspace, monitor)?;
    if written.not_requests.contains_key(&NotARequest::CutQuery) {
        monitor.warn("URLs that Squid cut at the ? make no requests; set strip_query_terms off to log them whole");
    }

    documents.iter().for_each(|documents| documents.report(monitor));
    let mut lacking = documents.map(|documents| documents.lacking()).unwrap_or_default();
    lacking.unread = if input.has_records() { written.bodies_missing } else { 0 };
    let names = |paths: &[PathBuf]| paths.iter().map(|path| input::name(path)).collect();
    let imported = Imported {
        inputs: names(&options.inputs),
        redirects: names(&options.redirects),
        set,
        cap: DEFAULT_CAP,
        parsing: options.parsing.into(),
        hops: input.hops(),
        requests: written.requests,
        not_requests: written.not_requests.iter().map(|(reason, &hops)| (reason.into(), hops)).collect(),
        not_http: input.not_http,
        resources: input.resources,
        continuations: input.continuations,
        unreadable: input.skipped.count,
        lacking,
    };
    let lacks_all_bodies = written.bodies_missing > 0 && written.bodies_read == 0;
    let unknown = input.unknown(has_redirects_file, lacks_all_bodies);
    let mut manifest = Manifest { unknown, ..Manifest::default() };
    manifest.settings.import = Some(Recorded::new(&imported)?);
    draft.commit(&manifest).map(|_| imported)
}
