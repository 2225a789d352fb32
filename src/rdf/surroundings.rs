//! What a reader knows of a document besides its text.

use super::Contexts;
use super::format::Format;

#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub declared: Option<Format>,
    /// A valid absolute IRI.
    pub base: Option<&'a str>,
    pub contexts: &'a dyn Contexts,
}

impl<'a> Surroundings<'a> {
    pub fn new(content_type: Option<&str>, base: Option<&'a str>, contexts: &'a dyn Contexts) -> Self {
        let base = base.filter(|base| oxiri::Iri::parse(*base).is_ok());
        Self { declared: content_type.and_then(Format::from_media_type), base, contexts }
    }
}
