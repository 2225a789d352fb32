//! JSON-LD contexts: each is fetched once for all documents, and stored in the study.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::Visit;
use super::visit::may_pass;
use crate::iri::Iri;
use crate::rdf::{Context, Contexts, Lookup};
use crate::study::Study;
use crate::web::dereference::context;
use crate::web::replay;

pub(crate) const ACCEPT: &str = "application/ld+json, application/json;q=0.9, */*;q=0.1";
/// The pause before each try. Every page that names the context hangs on it, so a passing failure is not the end.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3)];
const FAILURE_LASTS: Duration = Duration::from_secs(30);
/// Past this much JSON text, the contexts that were used longest ago are forgotten.
const CACHE_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 512;

struct Entry {
    context: Option<Arc<Context>>,
    fetched: Instant,
    used: Instant,
    bytes: usize,
}

/// The contexts of a crawl in progress.
#[derive(Default)]
pub(crate) struct Cache {
    /// The entries, and the sum of their bytes.
    entries: Mutex<(HashMap<String, Entry>, usize)>,
    /// A lock for each context that is being fetched.
    fetching: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Cache {
    /// Takes in what an earlier run stored.
    pub fn load(&self, study: &Study) -> Result<()> {
        replay::each_context(study, |url, context, bytes| self.insert(url, Some(context), bytes))
    }

    /// None if the context is to be fetched; otherwise the context, if it could be had.
    fn get(&self, url: &str) -> Option<Option<Arc<Context>>> {
        let mut entries = self.entries.lock();
        let entry = entries
            .0
            .get_mut(url)
            .filter(|entry| entry.context.is_some() || entry.fetched.elapsed() < FAILURE_LASTS)?;
        entry.used = Instant::now();
        Some(entry.context.clone())
    }

    fn insert(&self, url: &str, context: Option<Arc<Context>>, bytes: usize) {
        let (entries, total) = &mut *self.entries.lock();
        if *total > CACHE_BYTES {
            let mut uses: Vec<_> = entries.values().map(|entry| entry.used).collect();
            let median = *uses.select_nth_unstable(entries.len() / 2).1;
            entries.retain(|_, entry| entry.used > median);
            *total = entries.values().map(|entry| entry.bytes).sum();
        }
        let entry =
            Entry { context, fetched: Instant::now(), used: Instant::now(), bytes: bytes + url.len() + ENTRY_BYTES };
        *total += entry.bytes;
        *total -= entries.insert(url.into(), entry).map_or(0, |old| old.bytes);
    }
}

/// The cache as one document sees it: what was fetched for it stays, so its reading comes to an end.
pub(crate) struct View {
    cache: Arc<Cache>,
    pinned: Mutex<HashMap<String, Option<Arc<Context>>>>,
}

impl Contexts for View {
    fn get(&self, url: &str) -> Lookup {
        let (url, mut pinned) = (&*context::key(url), self.pinned.lock());
        let Some(known) = pinned.get(url).cloned().or_else(|| self.cache.get(url)) else { return Lookup::Unknown };
        pinned.entry_ref(url).or_insert_with(|| known.clone());
        known.map_or(Lookup::Unavailable, Lookup::Found)
    }
}

impl View {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self { cache, pinned: Mutex::default() }
    }

    /// Makes a context known, by fetching it or by waiting for whoever does.
    pub async fn fetch(&self, visit: &mut Visit<'_>, url: &str) -> Result<()> {
        let url = context::key(url).into_owned();
        let lock = self.cache.fetching.lock().entry_ref(&url).or_default().clone();
        let _fetching = lock.lock().await;
        let context = match self.cache.get(&url) {
            Some(known) => known,
            None => {
                let (context, bytes) = download(visit, &url).await?.unzip();
                self.cache.insert(&url, context.clone(), bytes.unwrap_or(0));
                context
            }
        };
        self.cache.fetching.lock().remove(&url);
        self.pinned.lock().insert(url, context);
        Ok(())
    }
}

/// Fetches, prepares and stores a context, and gives the size of its text.
async fn download(visit: &mut Visit<'_>, name: &str) -> Result<Option<(Arc<Context>, usize)>> {
    let Ok(url) = Iri::parse(name) else { return Ok(None) };
    let client = visit.client;
    for pause in PAUSES {
        tokio::time::sleep(pause).await;
        let landing = context::find(visit, &url, client.settings.max_redirects).await?;
        let (document_url, status) = (landing.url().clone(), landing.reply.as_ref().map(|reply| reply.response.status));
        let passing = landing.problem.as_ref().map_or(status >= Some(500), |problem| may_pass(problem.failure));
        let Some(response) = landing.reply.map(|reply| reply.response).filter(|response| response.status == 200) else {
            if passing { continue } else { break }
        };
        let (name, fetched_at, max_body) = (name.to_owned(), client.now(), client.settings.max_body);
        let prepare = client.offload(response.body.len(), move || {
            context::prepare(&name, &document_url, &response, max_body, fetched_at)
        });
        let Some((context, row)) = prepare.await? else { break };
        let bytes = row.body.len();
        if let Some(log) = visit.log {
            log.context(row).await?;
        }
        return Ok(Some((Arc::new(context), bytes)));
    }
    Ok(None)
}
