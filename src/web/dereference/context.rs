//! JSON-LD contexts: finding one on the web or in a file, and the cache that all documents share.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cache::SizedCache;
use super::chain::{Chain, Landing};
use super::web::Web;
use crate::io::input;
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::rdf::{Context, Contexts, Lookup};
use crate::response::Response;
use crate::study::rows::{Purpose, StoredContext};
use crate::study::table::Timestamp;

/// The most JSON text of fetched contexts that is kept.
const CACHE_BYTES: u64 = 64 << 20;

/// The name under which a context is kept, however a document spells its URL.
pub fn key(url: &str) -> std::borrow::Cow<'_, str> {
    crate::iri::normalize(crate::iri::without_fragment(url)).unwrap_or(url.into())
}

/// Follows redirects and then, from what is not JSON, an alternate Link to JSON-LD.
pub async fn find(web: &mut impl Web, url: &Iri, max_redirects: u32) -> Result<Landing> {
    let mut chain = Chain::new(Purpose::Context, max_redirects);
    let landing = chain.follow(web, url, Via::Seed).await?;
    let page = landing.reply.as_ref().map(|reply| &reply.response).filter(|response| response.status == 200);
    let page = page.filter(|page| !page.media_type().is_some_and(|media_type| media_type.ends_with("json")));
    match page
        .and_then(|page| landing.url().join(page.alternate(|media_type| media_type == "application/ld+json")?).ok())
    {
        Some(alternate) => chain.follow(web, &alternate, Via::Alternate).await,
        None => Ok(landing),
    }
}

/// The context in the 200 at which [`find`] landed, with its row; none if it holds no context.
pub fn prepare(
    url: &str,
    document_url: &Iri,
    response: &Response,
    max_body: u64,
    fetched_at: Timestamp,
) -> Option<(Context, StoredContext<'static>)> {
    let body = encoding_rs::UTF_8.decode(&response.decoded(max_body).ok()?).0.into_owned();
    let context = Context::new(document_url.as_str(), body.as_bytes()).ok()?;
    Some((
        context,
        StoredContext {
            url: key(url).into_owned().into(),
            document_url: document_url.to_string().into(),
            fetched_at,
            body: body.into(),
        },
    ))
}

/// The value of `--context URL=FILE`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ContextFile {
    pub url: String,
    pub path: PathBuf,
}

impl std::str::FromStr for ContextFile {
    type Err = &'static str;

    /// Makes the path absolute, so that a resume finds the file from any folder.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (url, path) = text.rsplit_once('=').filter(|(url, _)| url.contains(':')).ok_or("write it as URL=FILE")?;
        let path = if path == "-" { path.into() } else { std::path::absolute(path).map_err(|_| "FILE is missing")? };
        Ok(Self { url: url.to_owned(), path })
    }
}

impl TryFrom<String> for ContextFile {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<ContextFile> for String {
    fn from(file: ContextFile) -> Self {
        format!("{}={}", file.url, file.path.display())
    }
}

impl ContextFile {
    /// The file as the row of a context that was fetched from its URL. It is an error if it holds no context.
    pub fn read(&self) -> Result<StoredContext<'static>> {
        let name = input::name(&self.path);
        let mut body = String::new();
        input::open(&self.path)?.text().read_to_string(&mut body).with_context(|| format!("cannot read {name}"))?;
        Context::new(&self.url, body.as_bytes()).with_context(|| format!("cannot use {name}"))?;
        Ok(StoredContext {
            url: key(&self.url).into_owned().into(),
            document_url: self.url.clone().into(),
            fetched_at: Timestamp::now(),
            body: body.into(),
        })
    }
}

/// Parsed contexts by their [`key`]. Used as [`Contexts`] by itself, it has only those that it holds.
pub struct ContextCache {
    /// These cannot be fetched again, so they are never dropped.
    fixed: HashMap<String, Arc<Context>>,
    /// What a fetch gave, and until when that holds.
    fetched: SizedCache<(Lookup, Option<Instant>)>,
}

impl Default for ContextCache {
    fn default() -> Self {
        Self { fixed: HashMap::default(), fetched: SizedCache::new(CACHE_BYTES) }
    }
}

impl ContextCache {
    /// A cache that holds the contexts in these files.
    pub fn of_files(files: &[ContextFile]) -> Result<Self> {
        let mut cache = Self::default();
        files.iter().try_for_each(|file| file.read().map(|row| cache.keep(&row)))?;
        Ok(cache)
    }

    /// Holds a context for good, in place of any other of its URL.
    pub fn keep(&mut self, row: &StoredContext) {
        self.fixed.extend(parse(row).map(|context| (row.url.to_string(), Arc::new(context))));
    }

    /// Holds a context that can be fetched again, whose text has this many bytes.
    pub fn insert(&self, key: &str, context: Context, bytes: usize) -> Lookup {
        let found = Lookup::Found(Arc::new(context));
        self.fetched.insert(key, (found.clone(), None), bytes);
        found
    }

    /// Notes that a context cannot be had, for good or until a time.
    pub fn insert_failure(&self, key: &str, until: Option<Instant>) -> Lookup {
        self.fetched.insert(key, (Lookup::Unavailable, until), 0);
        Lookup::Unavailable
    }

    /// What is known of a context. It is `Unknown` if it is to be fetched.
    pub fn lookup(&self, key: &str) -> Lookup {
        let fetched = || self.fetched.get(key).filter(|(_, until)| until.is_none_or(|until| Instant::now() < until));
        let fixed = self.fixed.get(key).cloned().map(Lookup::Found);
        fixed.or_else(|| Some(fetched()?.0)).unwrap_or(Lookup::Unknown)
    }
}

impl Contexts for ContextCache {
    fn get(&self, url: &str) -> Lookup {
        match self.lookup(&key(url)) {
            Lookup::Unknown => Lookup::Unavailable,
            known => known,
        }
    }
}

/// The context in a row; none if its text holds no context.
pub fn parse(row: &StoredContext) -> Option<Context> {
    Context::new(&row.document_url, row.body.as_bytes()).ok()
}

/// Pins one document's contexts, so that eviction cannot make the parse-and-fetch loop run for ever.
pub struct PinnedContexts {
    cache: Arc<ContextCache>,
    pinned: Mutex<HashMap<String, Lookup>>,
}

impl PinnedContexts {
    /// Starts with nothing pinned.
    pub fn new(cache: Arc<ContextCache>) -> Self {
        Self { cache, pinned: Mutex::default() }
    }

    /// Pins what a fetch gave.
    pub fn pin(&self, key: &str, found: Lookup) {
        self.pinned.lock().insert(key.to_owned(), found);
    }
}

impl Contexts for PinnedContexts {
    fn get(&self, url: &str) -> Lookup {
        let key = key(url);
        let mut pinned = self.pinned.lock();
        if let Some(known) = pinned.get(&*key) {
            return known.clone();
        }
        let found = self.cache.lookup(&key);
        if !matches!(found, Lookup::Unknown) {
            pinned.insert(key.into_owned(), found.clone());
        }
        found
    }
}
