//! One graph of all documents, in which links point at the names that publishers use.

use std::path::Path;

use anyhow::Result;

use super::gzip::GzipFile;
use super::quads::Quads;
use super::stats::DatasetSize;
use crate::io::input::Share;
use crate::io::output::{self, Staged};
use crate::io::progress::Monitor;
use crate::io::spill::{Index, IndexBuilder, Key, Record, Sorter, Tail};
use crate::iri;
use crate::pinguin::Rule;
use crate::study::Study;
use crate::study::rows::Request;
use crate::web::replay::documents;

/// Writes `graph.nq.gz` and `cdiri.csv` into the new folder `target`, and returns the graph's size.
pub fn run(study: &Study, target: &Path, memory: u64, monitor: &Monitor) -> Result<DatasetSize> {
    output::ensure_free(target)?;
    let _reading = study.read_lock()?;
    let staged = Staged::new(target)?;
    let cdiris = list_cdiris(study, staged.path(), memory)?;
    let rename = |term: &str| {
        let (name, fragment) = term.split_at(iri::without_fragment(term).len());
        let cdiri = cdiris.get(key(name))?.filter(|cdiri| cdiri != name.as_bytes());
        cdiri.map(|cdiri| Ok(String::from_utf8(cdiri)? + fragment)).transpose()
    };
    let mut graph = GzipFile::create(staged.path().join("graph.nq.gz"))?;
    let mut size = DatasetSize::default();
    let quads = |listed: &_, statements: &_| Quads::new(listed, statements, &rename);
    documents::for_each(
        study,
        staged.path(),
        memory / 2,
        Share::ALL,
        quads,
        |document| {
            size.add(&document);
            graph.write(document.text.as_bytes())
        },
        monitor,
    )?;
    size.gzipped_bytes = graph.finish()?;
    staged.commit().map(|_| size)
}

fn key(iri: &str) -> u128 {
    Index::key(&iri::key(iri))
}

/// Writes `cdiri.csv`, and returns the same pairs for look-up.
fn list_cdiris(study: &Study, folder: &Path, memory: u64) -> Result<Index> {
    let pairs = Sorter::new(folder, memory / 2);
    let index = IndexBuilder::new(folder, memory / 2);
    study.par_batches::<Request>(|batch| {
        let mut writer = pairs.writer();
        // A document that only mentions an IRI does not give it a name.
        for row in batch.rows().filter(|row| row.cdiri_rule.as_deref() != Some(Rule::Mention.name())) {
            if let Some(cdiri) = row.cdiri {
                writer.add(&(Key(row.iri.as_bytes()), Tail(cdiri.as_bytes())))?;
            }
        }
        Ok(())
    })?;
    let mut pairs = pairs.finish()?;
    let mut latest = String::new();
    output::write_with(&folder.join("cdiri.csv"), |file| {
        let mut csv = csv::Writer::from_writer(file);
        csv.write_record(["iri", "cdiri"])?;
        while let Some(pair) = pairs.next_record()? {
            let (iri, cdiri) = <(Key, Tail)>::read(pair)?;
            let iri = str::from_utf8(iri.0)?;
            let cdiri = cdiri.text()?;
            if iri != latest {
                iri.clone_into(&mut latest);
                csv.write_record([iri, cdiri])?;
                index.put(key(iri), cdiri.as_bytes())?;
            }
        }
        Ok(csv.flush()?)
    })?;
    index.finish()
}
