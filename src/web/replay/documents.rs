//! A study's RDF documents, each once, parsed again from their payloads.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::study::{rdf_options, stored_contexts};
use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::io::spill::{self, Key, Record, Sorted, Sorter, record};
use crate::iri;
use crate::rdf::Statements;
use crate::study::Study;
use crate::study::rows::Parse;
use crate::web::dereference::read_document;

/// About how much memory a statement takes while its document waits to be written.
const STATEMENT_BYTES: u64 = 1000;
const BATCH_STATEMENTS: u64 = 200_000;

/// A document, as `parses` lists it.
pub struct Listed {
    /// Its URL, which is its base IRI.
    pub url: String,
    /// The first round that fetched it.
    pub round: u32,
    triples: u64,
    warc_file: String,
    warc_offset: i64,
}

record! {
    /// A row of `parses`, as it is sorted.
    struct SortedParse<'a> {
        pld: Key<'a>,
        url: Key<'a>,
        round: u32,
        warc_offset: i64,
        triples: u64,
        warc_file: &'a str,
    }
}

/// Calls `map` on all cores with each document in `share`, and `each` with the results, in the order
/// of pay-level domain and URL. Temporary data goes to `folder`.
pub fn for_each<T: Send>(
    study: &Study,
    folder: &Path,
    memory: u64,
    share: Share,
    map: impl Fn(&Listed, &Statements) -> Result<T> + Sync,
    mut each: impl FnMut(T) -> Result<()>,
    monitor: &Monitor,
) -> Result<()> {
    let (mut sorted, total) = list(study, folder, memory / 2, share, monitor)?;
    let contexts = stored_contexts(study)?;
    let options = rdf_options(&study.manifest)?;
    let read = |listed: Listed| -> Result<T> {
        let response = crate::formats::warc::read_at(&study.warc_path(&listed.warc_file), listed.warc_offset)?;
        let body = response.decoded(options.max_bytes).with_context(|| format!("cannot decode {}", listed.url))?;
        let document = read_document(&listed.url, &response, &body, &options, &contexts)?;
        map(&listed, &document.statements)
    };
    let progress = monitor.items("reading documents", "statements", Some(total));
    let limit = BATCH_STATEMENTS.min(memory / 4 / STATEMENT_BYTES).max(1);
    let mut latest_url = String::new();
    loop {
        let mut batch = Vec::new();
        let mut statements = 0;
        while statements < limit
            && let Some(record) = sorted.next_record()?
        {
            let SortedParse { url, round, warc_offset, triples, warc_file, .. } = SortedParse::read(record)?;
            let listed =
                Listed { url: str::from_utf8(url.0)?.into(), round, triples, warc_file: warc_file.into(), warc_offset };
            progress.add(listed.triples);
            if listed.url != latest_url {
                latest_url.clone_from(&listed.url);
                statements += listed.triples;
                batch.push(listed);
            }
        }
        if batch.is_empty() {
            return Ok(());
        }
        batch.into_par_iter().map(read).collect::<Result<Vec<_>>>()?.into_iter().try_for_each(&mut each)?;
    }
}

/// The rows of `parses` that found RDF and have a payload, and their number of statements.
fn list(study: &Study, folder: &Path, memory: u64, share: Share, monitor: &Monitor) -> Result<(Sorted, u64)> {
    let name = study.path().display();
    study.ensure_crawled()?;
    let sorter = Sorter::new(folder, memory);
    let [statements, stored, unstored] = [0; 3].map(AtomicU64::new);
    study.par_batches::<Parse>(|batch| {
        let mut writer = sorter.writer();
        for row in batch.rows().filter(|row| row.triples > 0) {
            let Some((file, offset)) = row.warc_file.zip(row.warc_offset) else {
                unstored.fetch_add(1, Relaxed);
                continue;
            };
            stored.fetch_add(1, Relaxed);
            if spill::hash(row.url.as_bytes()) as usize % share.count() != share.index() {
                continue;
            }
            statements.fetch_add(row.triples as u64, Relaxed);
            writer.add(&SortedParse {
                pld: Key(iri::pld(iri::host(&row.url)).as_bytes()),
                url: Key(row.url.as_bytes()),
                round: row.depth as u32,
                warc_offset: offset,
                triples: row.triples as u64,
                warc_file: &file,
            })?;
        }
        Ok(())
    })?;
    let [statements, stored, unstored] = [statements, stored, unstored].map(AtomicU64::into_inner);
    ensure!(stored > 0 || unstored == 0, "{name} has no payloads; crawl without --no-payloads");
    if unstored > 0 {
        monitor.note(format_args!("{name}: left out the documents of {unstored} IRIs, whose payloads are not stored"));
    } else if stored == 0 {
        monitor.note(format_args!("{name} holds no RDF document"));
    }
    Ok((sorter.finish()?, statements))
}
