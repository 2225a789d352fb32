//! What a 200 holds.

use crate::failure::Problem;
use crate::iri::Iri;
use crate::rdf::{self, Contexts, Document, Format, NeedsContexts};
use crate::response::Response;

/// A 200, decoded and parsed.
pub struct Page {
    pub body_bytes: u64,
    /// None if the body is empty.
    pub document: Option<Document>,
    /// Where a page that is not plain RDF says that its RDF is.
    pub alternate: Option<Iri>,
}

impl Page {
    /// Decodes and parses a 200. The outer error names contexts to fetch before calling again.
    pub fn read(
        url: &Iri,
        response: &Response,
        options: &rdf::Options,
        contexts: &dyn Contexts,
    ) -> Result<Result<Self, Problem>, NeedsContexts> {
        let body = match response.decoded(options.max_bytes) {
            Ok(body) => body,
            Err(problem) => return Ok(Err(problem)),
        };
        let parse = || rdf::read(&body, response.content_type().as_deref(), url.as_str(), options, contexts);
        let document = (!body.is_empty()).then(parse).transpose()?;
        let is_plain = document.as_ref().and_then(|document| document.format).is_some_and(Format::is_plain);
        let alternate = || {
            let target = response
                .alternate(|media_type| Format::from_media_type(media_type).is_some_and(Format::is_plain))
                .or_else(|| document.as_ref()?.alternate.as_deref())?;
            Some(url.join(target).ok()?.without_fragment()).filter(|target| target != url)
        };
        Ok(Ok(Self { body_bytes: body.len() as u64, alternate: if is_plain { None } else { alternate() }, document }))
    }
}
