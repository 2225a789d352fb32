//! A study's RDF documents, each once, parsed again from their payloads.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::{StoredContexts, rdf_options};
use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::io::spill::{self, DAMAGED, Sorted, Sorter};
use crate::iri;
use crate::rdf::{self, Statements};
use crate::study::Study;
use crate::study::rows::Parse;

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

/// Calls `map` on all cores with each document in `share`, and `each` with the results, in the order
/// of pay-level domain and URL. Temporary data goes to `folder`.
pub fn for_each<T: Send>(
    study: &Study,
    folder: &Path,
    memory: u64,
    share: Share,
    map: impl Fn(&Listed, &Statements) -> Result<T> + Sync,
    mut each: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let (mut sorted, total) = list(study, folder, memory / 2, share)?;
    let (contexts, options) = (StoredContexts::load(study)?, rdf_options(&study.manifest)?);
    let read = |listed: Listed| -> Result<T> {
        let response = crate::formats::warc::read_at(&study.warc_path(&listed.warc_file), listed.warc_offset)?;
        let body = response.decoded(options.max_bytes).with_context(|| format!("cannot decode {}", listed.url))?;
        let document = rdf::read(&body, response.content_type().as_deref(), &listed.url, &options, &contexts)?;
        map(&listed, &document.statements)
    };
    let progress = Monitor::stderr().items("reading documents", "statements", Some(total));
    let limit = BATCH_STATEMENTS.min(memory / 4 / STATEMENT_BYTES).max(1);
    let mut latest_url = String::new();
    loop {
        let (mut batch, mut statements) = (Vec::new(), 0);
        while statements < limit
            && let Some(record) = sorted.next_record()?
        {
            let listed = Listed::decode(record).context(DAMAGED)?;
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
fn list(study: &Study, folder: &Path, memory: u64, share: Share) -> Result<(Sorted, u64)> {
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
            let names = [iri::pld(iri::host(&row.url)), " ", &row.url, " "].map(str::as_bytes);
            let numbers: [&[u8]; 3] = [&row.depth.to_be_bytes(), &offset.to_be_bytes(), &row.triples.to_be_bytes()];
            writer.push_parts(&[&names[..], &numbers, &[file.as_bytes()]].concat())?;
        }
        Ok(())
    })?;
    let [statements, stored, unstored] = [statements, stored, unstored].map(AtomicU64::into_inner);
    ensure!(stored > 0 || unstored == 0, "{name} has no payloads; crawl without --no-payloads");
    if unstored > 0 {
        Monitor::stderr()
            .note(format_args!("{name}: left out the documents of {unstored} IRIs, whose payloads are not stored"));
    } else if stored == 0 {
        Monitor::stderr().note(format_args!("{name} holds no RDF document"));
    }
    Ok((sorter.finish()?, statements))
}

impl Listed {
    fn decode(record: &[u8]) -> Option<Self> {
        let (_pld, url, rest) = record.splitn(3, |&byte| byte == b' ').collect_tuple()?;
        let (round, rest) = rest.split_first_chunk()?;
        let (warc_offset, rest) = rest.split_first_chunk()?;
        let (triples, warc_file) = rest.split_first_chunk()?;
        Some(Self {
            url: str::from_utf8(url).ok()?.into(),
            round: u32::from_be_bytes(*round),
            triples: u64::from_be_bytes(*triples),
            warc_file: str::from_utf8(warc_file).ok()?.into(),
            warc_offset: i64::from_be_bytes(*warc_offset),
        })
    }
}
