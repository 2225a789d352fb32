//! Responses that many chains need: documents that they end in, and intermediate certificates.

use std::sync::Arc;
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cached::Cached;
use super::request::HttpRequest;
use crate::response::Response;
use crate::study::rows::{Hop, Purpose};
use crate::web::dereference::SizedCache;
use crate::web::fetch::tls::Issuer;

const DOCUMENT_BYTES: u64 = 64 << 20;
const DOCUMENT_LASTS: Duration = Duration::from_secs(600);
/// How many of a host's latest documents are watched for a second request.
const RECENT_DOCUMENTS: usize = 32;
const ISSUER_BYTES: u64 = 1 << 20;

/// A 200, with the row of the exchange that fetched it.
pub struct SharedDocument {
    pub response: Arc<Response>,
    pub hop: Hop<'static>,
    fetched: Instant,
}

/// Documents, such as vocabularies, that a second chain has been sent to.
pub struct DocumentCache(SizedCache<Arc<SharedDocument>>);

impl Default for DocumentCache {
    fn default() -> Self {
        Self(SizedCache::new(DOCUMENT_BYTES))
    }
}

impl DocumentCache {
    /// Whether the answer to a request may be one that another chain got. A seed itself is always asked for.
    pub fn applies_to(request: HttpRequest) -> bool {
        use Purpose::*;
        matches!(request.purpose, Redirect | Refresh | Alternate | Validate | Control)
    }

    pub fn get(&self, request: HttpRequest) -> Option<Arc<SharedDocument>> {
        self.0.get(&key(request)).filter(|document| document.fetched.elapsed() < DOCUMENT_LASTS)
    }

    /// Keeps a 200 that is among `recent`, the hashes of its host's latest documents, and notes it there.
    pub fn offer(&self, request: HttpRequest, response: &Arc<Response>, hop: &Hop<'static>, recent: &mut Vec<u64>) {
        if response.status != 200 {
            return;
        }
        let key = key(request);
        // With cookies, one URL may show each chain something else. It is shared only if two were shown the same.
        let body_hash = if request.cookie.is_some() { xxh3_64(&response.body) } else { 0 };
        let hash = xxh3_64_with_seed(key.as_bytes(), body_hash);
        if recent.contains(&hash) {
            let document = SharedDocument { response: response.clone(), hop: hop.clone(), fetched: Instant::now() };
            self.0.insert(&key, Arc::new(document), response.bytes_in_memory());
            return;
        }
        if recent.len() == RECENT_DOCUMENTS {
            recent.remove(0);
        }
        recent.push(hash);
    }
}

fn key(request: HttpRequest) -> String {
    format!("{} {}", request.cookie.is_some(), request.url)
}

/// What a URL for an issuer gave. Whoever holds the lock and finds nothing fetches it for all.
pub type IssuerSlot = Arc<tokio::sync::Mutex<Option<Cached<Arc<Issuer>>>>>;

/// Intermediate certificates by their URLs.
pub struct IssuerCache(SizedCache<IssuerSlot>);

impl Default for IssuerCache {
    fn default() -> Self {
        Self(SizedCache::new(ISSUER_BYTES))
    }
}

impl IssuerCache {
    pub fn slot(&self, url: &str) -> IssuerSlot {
        self.0.get_or_default(url)
    }
}
