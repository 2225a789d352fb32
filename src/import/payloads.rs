//! Copies the responses of imported WARC files into the study, where each can be read by itself.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;

use super::Room;
use super::documents::Documents;
use super::visit::Visit;
use crate::io::spill::{Index, IndexBuilder};
use crate::iri::Iri;
use crate::rdf;
use crate::response::Response;
use crate::study::table::Timestamp;
use crate::study::warc::write::{Record, Writer};
use crate::study::warc::{FOLDER, Place};

/// The study's WARC files, while they are written.
pub struct Payloads {
    pub max_body: u64,
    folder: PathBuf,
    writer: Mutex<Writer>,
    /// Visits by their URL, and by the digest of their payload.
    catalogue: IndexBuilder,
    has_any: AtomicBool,
}

impl Payloads {
    pub fn new(room: Room, max_body: u64) -> Self {
        let folder = room.folder.join(FOLDER);
        Self {
            max_body,
            writer: Mutex::new(Writer::new(folder.clone(), "import-".into())),
            folder,
            catalogue: IndexBuilder::new(room.folder, room.memory / 8),
            has_any: AtomicBool::new(false),
        }
    }

    pub fn store(&self, url: &Iri, ip: Option<IpAddr>, at: Timestamp, response: &Response) -> Result<Place> {
        let record = Record::response(url.as_str(), ip, at, response);
        self.has_any.store(true, Relaxed);
        self.writer.lock().append(&record, at)
    }

    /// Lets [`Documents`] find the visit, unless a later one has the same URL or digest.
    pub fn list(&self, visit: &Visit, digest: &str) -> Result<()> {
        let mut record = Vec::new();
        visit.encode(&mut record);
        if visit.warc_offset.is_some() && visit.failure.is_none() && !digest.is_empty() {
            self.catalogue.put(Index::key(digest), &record)?;
        }
        self.catalogue.put(Index::key(visit.url), &record)
    }

    /// Closes the files; `None` if the input held no payload.
    pub fn finish(self, options: rdf::Options) -> Result<Option<Documents>> {
        self.writer.into_inner().close()?;
        let catalogue = self.has_any.into_inner().then(|| self.catalogue.finish()).transpose()?;
        Ok(catalogue.map(|catalogue| Documents::new(self.folder, catalogue, options)))
    }
}
