//! The settings of one stage that other stages rely on. A manifest that lacks one of these fields is refused.

use serde::Deserialize;

/// Of `seeds`.
#[derive(Deserialize)]
pub(super) struct Sampling {
    pub random_seed: u64,
}

/// Of `import`: what a crawl would have fetched, and the imported files did not hold.
#[derive(Deserialize)]
pub(super) struct ImportGaps {
    /// Bodies.
    pub unread: u64,
    /// JSON-LD contexts and alternates.
    pub unfetched: u64,
    /// CDIRI candidates.
    pub unvalidated: u64,
}

/// Of `recrawl`.
#[derive(Deserialize)]
pub(super) struct RecrawlScope {
    /// The part of the seeds that was taken, or null for all. With `deserialize_with`, serde requires the field.
    #[serde(deserialize_with = "Option::deserialize")]
    pub only: Option<String>,
}
