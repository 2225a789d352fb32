//! How a study's bodies were read: its settings and its JSON-LD contexts.

use anyhow::Result;

use crate::rdf;
use crate::study::rows::StoredContext;
use crate::study::stage_settings::Parsing;
use crate::study::{Manifest, Study};
use crate::web::dereference::context::ContextCache;

impl From<rdf::Options> for Parsing {
    fn from(options: rdf::Options) -> Self {
        Self { extract: options.extract.to_string(), max_body: options.max_bytes }
    }
}

/// The options under which a study's bodies were last read.
pub fn rdf_options(manifest: &Manifest) -> Result<rdf::Options> {
    let defaults = rdf::Options::default();
    let Some(Parsing { extract, max_body }) = manifest.settings.parsing() else {
        return Ok(defaults);
    };
    Ok(rdf::Options { extract: extract.parse()?, max_bytes: *max_body, ..defaults })
}

/// The contexts in a study's `contexts` table.
pub fn stored_contexts(study: &Study) -> Result<ContextCache> {
    let mut contexts = ContextCache::default();
    study.for_each::<StoredContext>(|row| {
        contexts.keep(&row);
        Ok(())
    })?;
    Ok(contexts)
}
