//! JSON-LD contexts on the live web: each is fetched once for all documents, and stored in the study.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::waiting::WaitQueue;
use crate::rdf::{Context, Lookup};
use crate::study::Study;
use crate::study::rows::StoredContext;
use crate::web::dereference::context::{self, ContextCache, ContextFile, PinnedContexts};

const FAILURE_LASTS: Duration = Duration::from_secs(30);

/// The contexts of a crawl in progress.
pub struct LiveContexts {
    /// The documents that wait for a context that another is fetching.
    pub queue: Arc<WaitQueue>,
    cache: Arc<ContextCache>,
    /// Those from `--context`. Each takes the place of a fetch, so it is stored when a document first needs it.
    given: HashMap<String, StoredContext<'static>>,
    /// A lock for each context that is being fetched.
    fetching: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl LiveContexts {
    pub fn new(files: &[ContextFile]) -> Result<Self> {
        let given = files.iter().map(|file| file.read().map(|row| (row.url.to_string(), row))).try_collect()?;
        Ok(Self { queue: WaitQueue::new("JSON-LD contexts"), cache: Arc::default(), given, fetching: Mutex::default() })
    }

    /// Takes in what an earlier run stored, unless `--context` now gives something else.
    pub fn load(&self, study: &Study) -> Result<()> {
        study.for_each::<StoredContext>(|row| {
            let is_current = self.given.get(&*row.url).is_none_or(|given| given.body == row.body);
            if let Some(context) = context::parse(&row).filter(|_| is_current) {
                self.cache.insert(&row.url, context, row.body.len());
            }
            Ok(())
        })
    }

    /// The contexts for one document.
    pub fn pinned(&self) -> PinnedContexts {
        PinnedContexts::new(self.cache.clone())
    }

    /// The lock that is held while a context is fetched.
    pub fn fetch_lock(&self, key: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut fetching = self.fetching.lock();
        fetching.retain(|_, lock| Arc::strong_count(lock) > 1);
        fetching.entry_ref(key).or_default().clone()
    }

    /// The result of an earlier fetch, if it still holds.
    pub fn known(&self, key: &str) -> Option<Lookup> {
        Some(self.cache.lookup(key)).filter(|found| !matches!(found, Lookup::Unknown))
    }

    /// The context that `--context` gives, with its row.
    pub fn given(&self, key: &str) -> Option<(Context, StoredContext<'static>)> {
        let row = self.given.get(key)?;
        Some((context::parse(row)?, row.clone()))
    }

    pub fn insert(&self, key: &str, context: Context, bytes: usize) -> Lookup {
        self.cache.insert(key, context, bytes)
    }

    /// Notes that a context cannot be had. It is tried again later.
    pub fn insert_failure(&self, key: &str) -> Lookup {
        self.cache.insert_failure(key, Some(Instant::now() + FAILURE_LASTS))
    }
}
