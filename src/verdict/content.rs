//! What the rules need of a response's body.

use std::sync::Arc;

use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use super::digest;
use crate::rdf::{Document, Webpage, count_words};

/// Other text than HTML is kept up to this size. A longer one is no error message.
const SHORT_TEXT_BYTES: usize = 2 << 10;
/// A document that a server makes up for any name has no more statements than this.
const SHORT_RDF_STATEMENTS: u64 = 12;
const LITERAL_BYTES: usize = 16 << 10;
/// A page with a script and fewer words than this shows nothing by itself.
const SHELL_WORDS: usize = 6;
/// The most words that a page may have around an empty mount element or a form, and still be nothing else.
const FRAME_WORDS: usize = 60;

/// A body, reduced to its digest and to what a person would read in it.
#[derive(Debug, Clone, Default)]
pub struct BodyContent {
    pub(super) digest: Option<u128>,
    pub(super) title: String,
    pub(super) webpage: Option<Arc<Webpage>>,
    /// The start of the literals in a page's embedded RDF.
    pub(super) literals: String,
    /// The whole of a short text that is neither a page nor RDF.
    pub(super) short_text: Option<String>,
    /// The terms of a short document of plain RDF, blank nodes aside.
    pub(super) short_rdf: Option<String>,
}

impl BodyContent {
    /// Describes a decoded body that is not empty, given the document that was read from it.
    pub fn new(body: &[u8], document: &Document) -> Self {
        let mut content = Self { webpage: document.webpage.clone(), ..Self::default() };
        let mut hasher = Xxh3::new();
        if document.triples > 0 {
            hasher.update(&digest::of_statements(&document.statements).to_le_bytes());
        }
        if let Some(webpage) = &document.webpage {
            content.title = document.title.clone().unwrap_or_default();
            for line in [content.title.as_str()].into_iter().chain(webpage.text.lines()) {
                hasher.update(line.as_bytes());
                hasher.update(b" ");
            }
            let objects = document.statements.iter().map(|statement| statement.object.as_str());
            for literal in objects.filter(|object| object.starts_with('"')) {
                let room = LITERAL_BYTES.saturating_sub(content.literals.len());
                content.literals.push_str(&literal[..literal.floor_char_boundary(room)]);
            }
        } else if document.triples == 0 {
            hasher.update(body);
            let short = Some(body).filter(|body| body.len() <= SHORT_TEXT_BYTES);
            content.short_text = short.and_then(|body| str::from_utf8(body).ok()).map(String::from);
        } else if body.len() <= SHORT_TEXT_BYTES && document.triples <= SHORT_RDF_STATEMENTS {
            let terms = document.statements.iter().flat_map(|it| [it.subject, it.predicate, it.object]);
            content.short_rdf = Some(terms.filter(|term| term.blank().is_none()).map(|term| term.as_str()).join(" "));
        }
        Self { digest: Some(hasher.digest128()), ..content }
    }

    /// A text that is equal for two bodies with the same content: for RDF the same statements, for a page
    /// its title and visible text as well, and otherwise the same bytes. An empty body has none.
    pub fn digest(&self) -> Option<String> {
        self.digest.map(|digest| format!("{digest:032x}"))
    }

    /// Whether it is a page that is empty until a script fills it.
    pub(super) fn is_shell(&self) -> bool {
        self.webpage.as_ref().is_some_and(|page| {
            let limit = if page.has_empty_mount { FRAME_WORDS } else { SHELL_WORDS };
            page.has_script
                && page.prose_words < limit
                && (page.has_empty_mount || count_words(&page.main_text) < limit)
        })
    }

    /// Whether it is a page that shows no text at all until a script has run.
    pub(super) fn is_blank_shell(&self) -> bool {
        self.is_shell() && self.webpage.as_ref().is_some_and(|page| page.has_empty_mount && page.main_text.is_empty())
    }

    /// The page, if it has so few words that a form on it is all that it offers.
    pub(super) fn short_page(&self) -> Option<&Webpage> {
        self.webpage.as_deref().filter(|page| page.prose_words < FRAME_WORDS)
    }

    /// Whether it is a page with a section for `name`, as a vocabulary's documentation has for each term.
    pub(super) fn has_anchor(&self, name: &str) -> bool {
        let is_for_name = |anchor: &str| {
            anchor
                .strip_suffix(name)
                .is_some_and(|start| matches!(start, "" | "term_" | "term-") || start.ends_with([':', '/', '#']))
        };
        !name.is_empty() && self.webpage.as_ref().is_some_and(|page| page.anchors.lines().any(is_for_name))
    }
}
