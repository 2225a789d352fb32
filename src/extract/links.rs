//! The datasets that an article's links make: `links`, `categories` and `page-links`.

use foldhash::HashSet;
use oxrdf::NamedNode;

use super::graph::{Triples, Wiki, web_iri};
use crate::formats::wiki::external_links;
use crate::formats::wiki::markup::{Call, Node};
use crate::formats::wiki::site::{CATEGORY, MAIN};
use crate::iri;

const EXTERNAL_LINK: &str = "http://dbpedia.org/ontology/wikiPageExternalLink";
const WIKI_LINK: &str = "http://dbpedia.org/ontology/wikiPageWikiLink";
const SUBJECT: &str = "http://purl.org/dc/terms/subject";

/// Adds the external links, each once by its normal form, and returns the number of invalid ones.
pub fn add_external(page: &NamedNode, nodes: &[Node<'_>], triples: &mut Triples) -> u64 {
    let mut seen = HashSet::default();
    let mut invalid = 0;
    external_links(nodes, &mut |link| match iri::normalize(link).ok().zip(web_iri(link)) {
        Some((normal, object)) if seen.insert(normal.to_string()) => triples.add(page, EXTERNAL_LINK, object),
        Some(_) => {}
        None => invalid += 1,
    });
    invalid
}

/// Adds the categories that the article is in. A link that starts with a colon only points at one.
pub fn add_categories(page: &NamedNode, nodes: &[Node<'_>], wiki: &Wiki, triples: &mut Triples) {
    each_link(nodes, &mut |link| {
        let is_candidate = link.name.contains(':') && !link.name.starts_with(':');
        let title = is_candidate.then(|| wiki.site.title(link.name)).flatten();
        if let Some(title) = title.filter(|title| title.namespace == CATEGORY) {
            triples.add(page, SUBJECT, wiki.page(&format!("{}:{}", wiki.site.namespace_name(CATEGORY), title.name)));
        }
    });
}

/// Adds the links to other articles.
pub fn add_page_links(page: &NamedNode, nodes: &[Node<'_>], wiki: &Wiki, triples: &mut Triples) {
    each_link(nodes, &mut |link| {
        if let Some(title) = wiki.site.title(link.name).filter(|title| title.namespace == MAIN) {
            triples.add(page, WIKI_LINK, wiki.page(&title.name));
        }
    });
}

fn each_link(nodes: &[Node<'_>], visit: &mut dyn FnMut(&Call<'_>)) {
    for node in nodes {
        if let Node::Link(link) = node {
            visit(link);
        }
        match node {
            Node::Link(Call { parameters, .. })
            | Node::Template(Call { parameters, .. })
            | Node::Gallery(parameters) => {
                parameters.iter().for_each(|parameter| each_link(&parameter.value, visit));
            }
            Node::Reference(content) => each_link(content, visit),
            Node::Text(_) | Node::Tag(_) => {}
        }
    }
}
