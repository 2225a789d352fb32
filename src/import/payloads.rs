//! Copies the responses of imported WARC files into the study, where each can be read by itself.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use parking_lot::Mutex;

use crate::iri::Iri;
use crate::response::Response;
use crate::study::table::Timestamp;
use crate::study::warc::write::{Record, WarcWriter};
use crate::study::warc::{FOLDER, Place};

/// The study's WARC files, while they are written.
pub struct PayloadCopies {
    pub max_body: u64,
    folder: PathBuf,
    writer: Mutex<WarcWriter>,
    has_any: AtomicBool,
}

impl PayloadCopies {
    pub fn new(study: &Path, max_body: u64) -> Self {
        let folder = study.join(FOLDER);
        Self {
            max_body,
            writer: Mutex::new(WarcWriter::new(folder.clone(), "import-".into())),
            folder,
            has_any: AtomicBool::new(false),
        }
    }

    pub fn store(&self, url: &Iri, ip: Option<IpAddr>, at: Timestamp, response: &Response) -> Result<Place> {
        let record = Record::response(url.as_str(), ip, at, response);
        self.has_any.store(true, Relaxed);
        self.writer.lock().append(&record, at)
    }

    /// Closes the files, and returns their folder; `None` if the input held no payload.
    pub fn finish(self) -> Result<Option<PathBuf>> {
        self.writer.into_inner().close()?;
        Ok(self.has_any.into_inner().then_some(self.folder))
    }
}
