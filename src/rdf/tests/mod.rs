//! Tests of whole documents, through the public interface.

mod embedded;
mod formats;
mod limits;
mod mutations;
mod recovery;

use std::collections::BTreeSet;
use std::io::Cursor;
use std::sync::Arc;

use itertools::Itertools;

use super::*;
use crate::io::input::Input;

const BASE: &str = "http://a.test/d";

/// Contexts by URL. Any other is unknown if it ends in "unknown", and else unavailable.
struct Known(Vec<(String, Arc<Context>)>);

impl Known {
    fn new(contexts: &[(&str, &str)]) -> Self {
        let prepare = |url, value| Context::new(url, format!(r#"{{"@context": {value}}}"#).as_bytes()).unwrap();
        Self(contexts.iter().map(|&(url, value)| (url.to_owned(), Arc::new(prepare(url, value)))).collect())
    }
}

impl Contexts for Known {
    fn get(&self, url: &str) -> Lookup {
        match self.0.iter().find(|(known, _)| known == url) {
            Some((_, context)) => Lookup::Found(context.clone()),
            None if url.ends_with("unknown") => Lookup::Unknown,
            None => Lookup::Unavailable,
        }
    }
}

fn everything() -> Options {
    Options { extract: "jsonld,rdfa,microdata".parse().unwrap(), ..Options::default() }
}

fn document(content_type: &str, body: impl AsRef<[u8]>) -> Document {
    read(body.as_ref(), Some(content_type), BASE, &everything(), &NoContexts).unwrap()
}

fn streamed(body: impl AsRef<[u8]>, options: &Options) -> (Summary, String) {
    let input = Input::new("test", Cursor::new(body.as_ref().to_vec())).unwrap();
    let mut nquads = String::new();
    let summary = Stream::new(input, None, Some(BASE), options, &NoContexts).in_order(|batch| {
        nquads.push_str(batch.as_nquads());
        Ok(())
    });
    (summary.unwrap(), nquads)
}

/// The statements in order, without the usual namespaces, brackets and dots.
fn brief(document: &Document) -> String {
    let noise = [
        "http://a.test/",
        "http://v.test/",
        "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
        "http://www.w3.org/2001/XMLSchema#",
        "<",
        ">",
        " .",
    ];
    let shorten = |line: &str| noise.iter().fold(line.replace('"', "'"), |line, noise| line.replace(noise, ""));
    document.statements.as_nquads().lines().map(shorten).join("; ")
}

fn rdf_xml(prolog: &str, nodes: &str) -> String {
    let namespaces = r#"xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:v="http://v.test/""#;
    format!("{prolog}<rdf:RDF {namespaces}>{nodes}</rdf:RDF>")
}

fn scripts(blocks: &[&str]) -> String {
    format!("<html>{}", blocks.iter().map(|it| format!("<script type='application/ld+json'>{it}</script>")).join("\n"))
}
