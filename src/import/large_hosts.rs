//! Spreads the hosts that would keep one thread busy long after the others over all threads.

use std::sync::atomic::AtomicU64;

use anyhow::Result;
use foldhash::HashSet;
use parking_lot::Mutex;

use super::event::InputEvent;
use crate::io::spill::{self, Bucket, Record, Spill, Tail};
use crate::iri;
use crate::study::ranking::DEFAULT_CAP;
use crate::study::rows::Seed;
use crate::study::table::Writer;

/// A host's URLs are dealt into this many parts.
const PARTS: u64 = 256;

/// A host whose rows several threads write.
pub struct LargeHost {
    pub name: String,
    pub is_head: bool,
    /// The requests that were written so far.
    pub iris: AtomicU64,
    /// A host's seeds must lie together in one file, so its threads share a writer.
    pub seeds: Mutex<Writer<Seed<'static>>>,
}

impl LargeHost {
    /// Whether a bucket is one host, and more than half of a thread's share of the `total` bytes.
    pub fn fills(bucket: &Bucket, total: u64) -> bool {
        let threads = rayon::current_num_threads() as u64;
        threads > 1 && bucket.is_oversized() && bucket.bytes() as u64 > total / threads / 2
    }

    /// Deals the events of a bucket that one host fills into `parts`. Those of one URL stay together.
    pub fn split(bucket: &Bucket, parts: &Spill, seeds: Writer<Seed<'static>>) -> Result<Self> {
        let mut writer = parts.writer();
        let mut name = String::new();
        // These are gathered only until there are more than the cap.
        let mut requested = HashSet::default();
        bucket.scan(|host_hash, record| {
            let url_hash = spill::hash(InputEvent::url_of(record)?);
            if requested.len() as u64 <= DEFAULT_CAP {
                let event = InputEvent::read(record)?;
                iri::host(event.url.0).clone_into(&mut name);
                requested.extend(event.is_request().then_some(url_hash));
            }
            writer.add(spill::hash(&(host_hash ^ (url_hash % PARTS)).to_le_bytes()), &Tail(record))
        })?;
        Ok(Self { name, is_head: requested.len() as u64 > DEFAULT_CAP, iris: AtomicU64::new(0), seeds: seeds.into() })
    }
}
