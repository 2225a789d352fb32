//! Reads a document that is in memory.

use std::ops::Deref;
use std::sync::Arc;

use encoding_rs::UTF_8;

use super::guard::guarded;
use super::html::{self, PageParts, Webpage};
use super::lines::ParsedLines;
use super::sink::{Flow, Sink, Stop};
use super::sniff::{self, HEAD_BYTES, Syntax};
use super::surroundings::Surroundings;
use super::{Contexts, Format, Options, Problem, Statements, Summary, jsonld, strict, turtle, xml};

/// About how many times longer Turtle becomes as N-Quads.
const TURTLE_GROWTH: usize = 3;
/// A document's statements get up to this much room at once, since a buffer that grows must be copied.
const FIRST_BUFFER_BYTES: usize = 16 << 10;

/// What a fetched body holds. It dereferences to its [`Summary`].
#[derive(Clone, Debug)]
pub struct Document {
    /// Its format, verdict and errors.
    pub summary: Summary,
    /// Its distinct statements in order, with blank nodes numbered from `b0`.
    pub statements: Statements,
    /// If it is an HTML page, its text and links.
    pub webpage: Option<Arc<Webpage>>,
    /// A page's title, cut to 200 characters.
    pub title: Option<String>,
}

impl Deref for Document {
    type Target = Summary;

    fn deref(&self) -> &Summary {
        &self.summary
    }
}

/// The URLs of JSON-LD contexts that have to be looked up before a document can be read. Those
/// may name more; one document gets 16 at most.
#[derive(Debug, thiserror::Error)]
#[error("JSON-LD contexts are needed: {}", .0.join(", "))]
pub struct NeedsContexts(pub Vec<String>);

/// Reads `body`, whose URL is `base`. The content decides the format. No body makes this panic,
/// and time, memory and stack are bounded by its size and [`Options::max_bytes`].
pub fn read(
    body: &[u8],
    content_type: Option<&str>,
    base: &str,
    options: &Options,
    contexts: &dyn Contexts,
) -> Result<Document, NeedsContexts> {
    let surroundings = Surroundings::new(content_type, Some(base), contexts);
    let (encoding, bom) = sniff::encoding(head(body), content_type);
    let decoded = (encoding != UTF_8).then(|| encoding.decode_without_bom_handling(&body[bom..]).0);
    let text = decoded.as_deref().map_or(&body[bom..], str::as_bytes);
    let mut sink = Sink::new(options);
    let mut parts = PageParts::default();
    if let Err(Stop::Needs(urls)) = guarded(&mut sink, |sink| read_text(text, surroundings, &mut parts, sink)) {
        return Err(NeedsContexts(urls));
    }
    let statements = sink.batch.into_distinct();
    sink.findings.triples = statements.len() as u64;
    Ok(Document {
        summary: sink.findings.summary(surroundings.declared),
        statements,
        webpage: parts.webpage.map(Arc::new),
        title: parts.title,
    })
}

/// A body as text, in the encoding that it would be parsed in.
pub fn decode_text<'a>(body: &'a [u8], content_type: Option<&str>) -> std::borrow::Cow<'a, str> {
    let (encoding, bom) = sniff::encoding(head(body), content_type);
    encoding.decode_without_bom_handling(&body[bom..]).0
}

fn head(text: &[u8]) -> &[u8] {
    &text[..text.len().min(HEAD_BYTES)]
}

fn read_text(mut text: &[u8], surroundings: Surroundings<'_>, parts: &mut PageParts, sink: &mut Sink<'_>) -> Flow {
    let Surroundings { declared, base, .. } = surroundings;
    match Syntax::of(head(text), declared, &sink.options) {
        Syntax::Lines => {
            let block = ParsedLines::read(text);
            if sniff::as_turtle(text, &block.findings, base).is_some() {
                return turtle::read(text, base, sink);
            }
            sink.batch = block.statements;
            sink.findings = block.findings;
            Ok(())
        }
        Syntax::Turtle => {
            sink.batch = Statements::with_capacity((TURTLE_GROWTH * text.len()).min(FIRST_BUFFER_BYTES));
            turtle::read(text, base, sink)
        }
        Syntax::Strict(format) => strict::read(&mut text, format, base, sink),
        Syntax::Xml => xml::read(&mut text, surroundings, sink),
        Syntax::Json => jsonld::read(text, surroundings, sink),
        Syntax::Html => html::read(text, surroundings, Some(parts), sink),
        Syntax::NotRdf => not_rdf(declared, sink),
    }
}

/// Text that is no RDF at all is an error only if it was said to be some.
pub(super) fn not_rdf(declared: Option<Format>, sink: &mut Sink<'_>) -> Flow {
    match declared {
        Some(format) => {
            sink.error(|| Problem::new(super::Position::START, format_args!("the content is not {format}")))
        }
        None => Ok(()),
    }
}
