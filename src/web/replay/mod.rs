//! A study's payloads and contexts, read again with no network.

mod contexts;
pub mod documents;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::rdf;
use crate::study::Manifest;
pub use contexts::{StoredContexts, each_context};

/// The settings of a crawl or an import that say how its bodies were read.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parsing {
    extract: String,
    max_body: u64,
}

impl From<rdf::Options> for Parsing {
    fn from(options: rdf::Options) -> Self {
        Self { extract: options.extract.to_string(), max_body: options.max_bytes }
    }
}

/// The options under which a study's bodies were last read.
pub fn rdf_options(manifest: &Manifest) -> Result<rdf::Options> {
    let defaults = rdf::Options::default();
    let Some(Parsing { extract, max_body }) = manifest.get("crawl")?.or(manifest.get("import")?) else {
        return Ok(defaults);
    };
    Ok(rdf::Options { extract: extract.parse()?, max_bytes: max_body, ..defaults })
}
