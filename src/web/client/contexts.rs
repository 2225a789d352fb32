//! JSON-LD contexts on the live web: each is fetched once for all documents, and stored in the study.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::visit::{Visit, may_pass};
use crate::iri::Iri;
use crate::rdf::{Context, Contexts, Lookup};
use crate::study::Study;
use crate::study::rows::StoredContext;
use crate::web::dereference::context::{self, ContextCache, ContextFile, PinnedContexts};

pub(crate) const ACCEPT: &str = "application/ld+json, application/json;q=0.9, */*;q=0.1";
/// The pause before each try. Every page that names the context needs it, so a transient failure is not the end.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3)];
const FAILURE_LASTS: Duration = Duration::from_secs(30);

/// The contexts of a crawl in progress.
pub(crate) struct Cache {
    known: Arc<ContextCache>,
    /// Those from `--context`. Each takes the place of a fetch, so it is stored when a document first needs it.
    given: HashMap<String, StoredContext<'static>>,
    /// A lock for each context that is being fetched.
    fetching: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Cache {
    pub fn new(files: &[ContextFile]) -> Result<Self> {
        let given = files.iter().map(|file| file.read().map(|row| (row.url.to_string(), row))).try_collect()?;
        Ok(Self { known: Arc::default(), given, fetching: Mutex::default() })
    }

    /// Takes in what an earlier run stored, unless `--context` now gives something else.
    pub fn load(&self, study: &Study) -> Result<()> {
        study.for_each::<StoredContext>(|row| {
            let is_current = self.given.get(&*row.url).is_none_or(|given| given.body == row.body);
            if let Some(context) = context::parse(&row).filter(|_| is_current) {
                self.known.insert(&row.url, context, row.body.len());
            }
            Ok(())
        })
    }
}

/// The contexts of one document.
pub(crate) struct View {
    cache: Arc<Cache>,
    pinned: PinnedContexts,
}

impl Contexts for View {
    fn get(&self, url: &str) -> Lookup {
        self.pinned.get(url)
    }
}

impl View {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self { pinned: PinnedContexts::new(cache.known.clone()), cache }
    }

    /// Makes a context known, by fetching it or by waiting for whoever does.
    pub async fn fetch(&self, visit: &mut Visit<'_>, url: &str) -> Result<()> {
        let key = context::key(url).into_owned();
        let lock = self.cache.fetching.lock().entry_ref(&key).or_default().clone();
        let _fetching = lock.lock().await;
        let found = match self.cache.known.lookup(&key) {
            Lookup::Unknown => self.obtain(visit, &key).await?,
            known => known,
        };
        self.cache.fetching.lock().remove(&key);
        self.pinned.pin(&key, found);
        Ok(())
    }

    async fn obtain(&self, visit: &mut Visit<'_>, key: &str) -> Result<Lookup> {
        let found = match self.cache.given.get(key) {
            Some(row) => context::parse(row).map(|context| (context, row.clone())),
            None => download(visit, key).await?,
        };
        let Some((context, row)) = found else {
            return Ok(self.cache.known.insert_failure(key, Some(Instant::now() + FAILURE_LASTS)));
        };
        let bytes = row.body.len();
        if let Some(log) = visit.log {
            log.context(row).await?;
        }
        Ok(self.cache.known.insert(key, context, bytes))
    }
}

/// Fetches and parses a context.
async fn download(visit: &mut Visit<'_>, name: &str) -> Result<Option<(Context, StoredContext<'static>)>> {
    let Ok(url) = Iri::parse(name) else { return Ok(None) };
    let client = visit.client;
    for pause in PAUSES {
        tokio::time::sleep(pause).await;
        let landing = context::find(visit, &url, client.settings.max_redirects).await?;
        let (document_url, status) = (landing.url().clone(), landing.reply.as_ref().map(|reply| reply.response.status));
        let is_transient = landing.problem.as_ref().map_or(status >= Some(500), |problem| may_pass(problem.failure));
        let Some(response) = landing.reply.map(|reply| reply.response).filter(|response| response.status == 200) else {
            if is_transient { continue } else { break }
        };
        let (name, fetched_at, max_body) = (name.to_owned(), client.now(), client.settings.max_body);
        let prepare = client.offload(response.body.len(), move || {
            context::prepare(&name, &document_url, &response, max_body, fetched_at)
        });
        return Ok(prepare.await?);
    }
    Ok(None)
}
