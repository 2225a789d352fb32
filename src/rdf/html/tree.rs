//! A page as the tree that a browser would build, within limits.

use html5ever::tendril::TendrilSink;
use scraper::{ElementRef, Html, HtmlTreeSink};

use crate::rdf::Position;
use crate::rdf::options::MAX_DEPTH;
use crate::rdf::sink::{Flow, Sink};

/// The tree builder's work for a tag grows with the depth, so that is checked this often.
const CHUNK_BYTES: usize = 1 << 10;

/// Builds the tree. No element of it lies deeper than [`MAX_DEPTH`].
pub(super) fn build(html: &[u8], sink: &mut Sink<'_>) -> Flow<Html> {
    let text = String::from_utf8_lossy(html);
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    let mut at = 0;
    let mut nodes = 0;
    let mut size = 0;
    while at < text.len() {
        let end = text.ceil_char_boundary(at + CHUNK_BYTES);
        parser.process(text[at..end].into());
        let position = || Position::START.after(&text.as_bytes()[..at]);
        let tree = &parser.tokenizer.sink.sink.0.borrow().tree;
        let total = tree.nodes().len();
        // Formatting elements that were left open are made again in each later block.
        let new = tree.nodes().rev().take(total - nodes);
        size += new.map(|node| 1 + node.value().as_element().map_or(0, |it| it.attrs.len()) as u64).sum::<u64>();
        if size > sink.options.max_bytes / 10 {
            return Err(sink.limit(position(), "the page has too many elements and attributes"));
        }
        if tree.nodes().next_back().is_some_and(|node| node.ancestors().count() > MAX_DEPTH + 1) {
            return Err(sink.too_deep(position()));
        }
        at = end;
        nodes = total;
    }
    let tree = parser.finish();
    if is_within(tree.root_element(), MAX_DEPTH) { Ok(tree) } else { Err(sink.too_deep(None)) }
}

fn is_within(element: ElementRef<'_>, depth: usize) -> bool {
    depth > 0 && element.child_elements().all(|child| is_within(child, depth - 1))
}

/// The value of an attribute, without making an atom of its name as [`ElementRef::attr`] does.
pub(super) fn attribute<'a>(element: ElementRef<'a>, name: &str) -> Option<&'a str> {
    element.value().attrs().find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// The language that `element` itself declares.
pub(super) fn own_language(element: ElementRef<'_>) -> Option<&str> {
    attribute(element, "xml:lang").or_else(|| attribute(element, "lang"))
}
