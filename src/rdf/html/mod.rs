//! RDF that is embedded in HTML.

mod graph;
mod microdata;
mod rdfa;
mod scan;
mod tokens;
mod tree;
mod webpage;

use std::io::Read;

use oxiri::Iri;

use self::graph::BoundedGraph;
pub(crate) use self::tokens::tokenize;
use self::webpage::WebpageBuilder;
pub use self::webpage::{Webpage, count_words};
use super::Format;
use super::jsonld::{self, JsonOrigin};
use super::options::MAX_ATTRIBUTES;
use super::sink::{Flow, Sink, Stop};
use super::surroundings::Surroundings;

/// What a page says besides its statements.
#[derive(Default)]
pub(super) struct PageParts {
    pub webpage: Option<Webpage>,
    pub title: Option<String>,
}

/// Reads a page, which has to fit in memory.
pub(super) fn stream(input: &mut dyn Read, surroundings: Surroundings<'_>, sink: &mut Sink<'_>) -> Flow {
    let mut html = Vec::new();
    if input.take(sink.options.max_bytes.saturating_add(1)).read_to_end(&mut html)? as u64 > sink.options.max_bytes {
        return Err(sink.too_long(None, "the page"));
    }
    read(&html, surroundings, None, sink)
}

pub(super) fn read(
    html: &[u8],
    surroundings: Surroundings<'_>,
    parts: Option<&mut PageParts>,
    sink: &mut Sink<'_>,
) -> Flow {
    sink.findings.format = Some(Format::Html);
    let extract = sink.options.extract;
    let mut builder = parts.is_some().then(WebpageBuilder::default);
    let page = scan::scan(html, extract.rdfa || extract.microdata, builder.as_mut());
    let own_base = page.base.and_then(|href| Iri::parse(resolve(surroundings.base, &href)).ok());
    let surroundings = Surroundings { base: own_base.as_deref().or(surroundings.base), ..surroundings };
    if let Some((parts, builder)) = parts.zip(builder) {
        let webpage = builder.finish(surroundings.declared == Some(Format::Html));
        parts.webpage = webpage.map(|webpage| Webpage { base: own_base.as_deref().map(String::from), ..webpage });
        parts.title = page.title;
    }
    let mut needed = Vec::new();
    for (offset, script) in page.scripts.iter().filter(|_| extract.jsonld) {
        match jsonld::read_block(script, JsonOrigin::Script(&html[..html.len().min(*offset)]), surroundings, sink) {
            // The contexts of all blocks are asked for at once.
            Err(Stop::Needs(urls)) => needed.extend(urls),
            flow => flow?,
        }
    }
    if !needed.is_empty() {
        needed.sort();
        needed.dedup();
        return Err(Stop::Needs(needed));
    }
    let has_items = extract.microdata && page.has_items;
    if !extract.rdfa && !has_items {
        return Ok(());
    }
    if page.attributes > MAX_ATTRIBUTES {
        return Err(sink.limit(None, format_args!("an element has more than {MAX_ATTRIBUTES} attributes")));
    }
    let tree = tree::build(html, sink)?;
    if extract.rdfa {
        BoundedGraph::collect(sink, |graph| rdfa::extract(tree.root_element(), surroundings.base, graph))?;
    }
    if has_items {
        BoundedGraph::collect(sink, |graph| microdata::extract(tree.root_element(), surroundings.base, graph))?;
    }
    Ok(())
}

/// Resolves a reference that may hold anything. The result is not checked.
fn resolve(base: Option<&str>, reference: &str) -> String {
    base.map_or_else(
        || reference.to_owned(),
        |base| Iri::parse_unchecked(base).resolve_unchecked(reference).into_inner(),
    )
}
