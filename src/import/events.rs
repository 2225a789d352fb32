//! Events in temporary storage, between two passes.

use std::path::Path;

use anyhow::Result;

use super::event::{EventKind, InputEvent, SortedUrl};
use crate::io::spill::{self, Bucket, Buckets, Record, Spill, SpillWriter};
use crate::iri;

/// Where temporary data goes, and the memory that the whole import may use.
#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    pub folder: &'a Path,
    pub memory: u64,
}

impl Workspace<'_> {
    /// Visits a bucket's events, those of one URL together and by time. `each` is told whether one is its URL's first.
    pub fn in_order(self, bucket: Bucket, mut each: impl FnMut(&[u8], bool) -> Result<()>) -> Result<()> {
        let mut last_url = Vec::new();
        bucket.in_order(self.folder, self.memory / 4, |record| {
            let url = InputEvent::url_of(record)?;
            let is_new = url != last_url;
            if is_new {
                url.clone_into(&mut last_url);
            }
            each(record, is_new)
        })
    }
}

/// Which events come back in one bucket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// Those of a host, as the pass that writes the tables needs them.
    Host,
    /// Only those of a URL, which spreads a large host over all threads.
    Url,
}

/// Collects events from many threads.
pub struct EventSpill {
    spill: Spill,
    pub grouping: Grouping,
}

impl EventSpill {
    /// Uses about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64, grouping: Grouping) -> Self {
        Self { spill: Spill::new(folder, memory), grouping }
    }

    /// A writer for one thread.
    pub fn writer(&self) -> EventWriter<'_> {
        EventWriter { spill: self.spill.writer(), grouping: self.grouping }
    }

    /// Ends the writing.
    pub fn finish(self) -> Result<Buckets> {
        self.spill.finish()
    }
}

/// One thread's way into an [`EventSpill`].
pub struct EventWriter<'a> {
    spill: SpillWriter<'a>,
    grouping: Grouping,
}

impl EventWriter<'_> {
    #[inline]
    pub fn add(&mut self, event: &InputEvent) -> Result<()> {
        self.add_record(event.url, event)
    }

    /// Adds a record that starts with an event at `url`.
    #[inline]
    pub fn add_record<'r>(&mut self, url: SortedUrl, record: &impl Record<'r>) -> Result<()> {
        let group = if self.grouping == Grouping::Host { iri::host(url.0) } else { url.0 };
        self.spill.add(spill::hash(group.as_bytes()), record)
    }

    /// Adds an event and, if it leads on, its arrival at the target. Tells whether it does.
    pub fn add_with_arrival(&mut self, event: &InputEvent) -> Result<bool> {
        self.add(event)?;
        if event.leads_on() {
            let InputEvent { location, logged_at, position, .. } = *event;
            let kind = EventKind::Arrival;
            self.add(&InputEvent { url: SortedUrl(location), logged_at, position, kind, ..InputEvent::default() })?;
        }
        Ok(event.leads_on())
    }
}
