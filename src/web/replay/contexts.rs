//! The JSON-LD contexts in a study's `contexts` table.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::rdf::{Context, Contexts, Lookup};
use crate::study::Study;
use crate::study::rows::StoredContext;
use crate::web::dereference::context;

/// The contexts that a study's crawl fetched. Any other is unavailable.
pub struct StoredContexts(HashMap<String, Arc<Context>>);

impl StoredContexts {
    /// Reads the study's `contexts` table.
    pub fn load(study: &Study) -> Result<Self> {
        let mut contexts = HashMap::new();
        each_context(study, |url, context, _| drop(contexts.insert(url.into(), context)))?;
        Ok(Self(contexts))
    }
}

impl Contexts for StoredContexts {
    fn get(&self, url: &str) -> Lookup {
        self.0.get(&*context::key(url)).map_or(Lookup::Unavailable, |context| Lookup::Found(context.clone()))
    }
}

/// Calls `visit` with the URL of each stored context, the context and the size of its text.
pub fn each_context(study: &Study, mut visit: impl FnMut(&str, Arc<Context>, usize)) -> Result<()> {
    study.for_each::<StoredContext>(|row| {
        if let Ok(context) = Context::new(&row.document_url, row.body.as_bytes()) {
            visit(&row.url, Arc::new(context), row.body.len());
        }
        Ok(())
    })
}
