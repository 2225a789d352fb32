//! What a response's body holds, and where it points.

use std::borrow::Cow;

use itertools::Itertools;
use parking_lot::Mutex;

use crate::failure::FailureDetails;
use crate::iri::Iri;
use crate::rdf::{self, Contexts, Document, Extract, Format, Lookup, NeedsContexts, NoContexts};
use crate::response::Response;
use crate::verdict::BodyContent;

const MAX_RDF_LINKS: usize = 3;
const MAX_REFRESH_SECONDS: f64 = 1.0;
/// How much is read of a body that is not a 200's.
const OTHER_BODY_BYTES: u64 = 64 << 10;
const CONTEXT_RELATION: &str = "http://www.w3.org/ns/json-ld#context";
const RSS_CHANNELS: [&str; 2] = ["http://purl.org/rss/1.0/channel", "http://my.netscape.com/rdf/simple/0.9/channel"];

/// A 200, decoded and parsed.
pub struct ParsedBody {
    pub body_bytes: u64,
    /// None if the body is empty.
    pub document: Option<Document>,
    /// What its verdict rests on.
    pub content: BodyContent,
    /// The other URL that it refreshes to within a second.
    pub refresh: Option<Iri>,
    /// Where it says that its RDF is, unless it is plain RDF itself.
    pub rdf_links: Vec<Iri>,
    /// The JSON-LD contexts that it names and that could not be had.
    pub missing_contexts: Vec<String>,
}

impl ParsedBody {
    /// Decodes and parses a 200. The outer error names contexts to fetch before calling again.
    pub fn read(
        url: &Iri,
        response: &Response,
        options: &rdf::Options,
        contexts: &dyn Contexts,
    ) -> Result<Result<Self, FailureDetails>, NeedsContexts> {
        let body = match response.decoded(options.max_bytes) {
            Ok(body) => body,
            Err(problem) => return Ok(Err(problem)),
        };
        let contexts = WatchedContexts { contexts, missing: Mutex::default() };
        let read = || read_document(url.as_str(), response, &body, options, &contexts);
        let document = (!body.is_empty()).then(read).transpose()?;
        let is_plain = document.as_ref().and_then(|document| document.format).is_some_and(Format::is_plain);
        let webpage = document.as_ref().and_then(|document| document.webpage.as_deref());
        let base = webpage.and_then(|page| Iri::parse(page.base.as_ref()?).ok());
        let base = base.as_ref().unwrap_or(url);
        let resolve = |base: &Iri, reference: &str| {
            Some(base.join(reference).ok()?.without_fragment()).filter(|target| target != url)
        };

        let header_refresh = response.header("refresh").and_then(|value| resolve(url, refresh_target(&value)?));
        let refresh = header_refresh.or_else(|| resolve(base, refresh_target(webpage?.refresh.as_ref()?)?));
        let header_links = response.links().filter(|link| link.get("anchor").is_none()).filter_map(|link| {
            let [rel, media_type, title] = ["rel", "type", "title"].map(|name| link.get(name).unwrap_or_default());
            Some((Format::rdf_relation(rel, media_type, title)?, resolve(url, link.target)?))
        });
        let page_links = webpage.into_iter().flat_map(|page| &page.rdf_links);
        let page_links = page_links.filter_map(|(rank, target)| Some((*rank, resolve(base, target)?)));
        let links = header_links.chain(page_links).sorted_by_key(|(rank, _)| *rank).map(|(_, target)| target);
        let rdf_links = links.unique().take(if is_plain { 0 } else { MAX_RDF_LINKS }).collect();
        Ok(Ok(Self {
            body_bytes: body.len() as u64,
            content: document.as_ref().map(|document| BodyContent::new(&body, document)).unwrap_or_default(),
            refresh: refresh.filter(|_| !is_plain),
            rdf_links,
            missing_contexts: contexts.missing.into_inner().into_iter().unique().collect(),
            document,
        }))
    }

    /// Whether it holds RDF that is not a news feed.
    pub(super) fn has_rdf_of_its_own(&self) -> bool {
        let is_channel =
            |statement: rdf::Statement| statement.object.iri().is_some_and(|iri| RSS_CHANNELS.contains(&iri));
        self.document
            .as_ref()
            .is_some_and(|document| document.triples > 0 && !document.statements.iter().any(is_channel))
    }
}

/// Parses the decoded `body` of a response from `url`. JSON whose Link header names a context is JSON-LD.
pub fn read_document(
    url: &str,
    response: &Response,
    body: &[u8],
    options: &rdf::Options,
    contexts: &dyn Contexts,
) -> Result<Document, NeedsContexts> {
    let context = response.links().find(|link| link.has_rel(CONTEXT_RELATION));
    let context = context.and_then(|link| Iri::parse(url).ok()?.join(link.target).ok());
    let body = context.and_then(|context| with_context(body, &context)).map_or(Cow::Borrowed(body), Cow::Owned);
    rdf::read(&body, response.content_type().as_deref(), url, options, contexts)
}

/// JSON with a context put before any that it has. None if the body is not JSON.
fn with_context(body: &[u8], context: &Iri) -> Option<Vec<u8>> {
    let json = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body).trim_ascii_start();
    let start = format!("{{\"@context\":{},", serde_json::Value::from(context.as_str()));
    match json {
        [b'{', rest @ ..] if rest.trim_ascii() == b"}" => None,
        [b'{', rest @ ..] if memchr::memmem::find(rest, b"\"@context\"").is_none() => {
            Some([start.as_bytes(), rest].concat())
        }
        [b'{' | b'[', ..] => Some([start.as_bytes(), b"\"@graph\":", json, b"}"].concat()),
        _ => None,
    }
}

/// The content of a response that is not a 200, as far as a verdict needs it. None if that cannot be told.
pub(super) fn other_content(url: &Iri, response: &Response) -> Option<BodyContent> {
    let is_success = (200..300).contains(&response.status);
    if !is_success && response.media_type().is_some_and(|media_type| !media_type.contains("html")) {
        return None;
    }
    let (body, _) = response.decode(OTHER_BODY_BYTES);
    let is_cut = response.truncated || body.len() as u64 >= OTHER_BODY_BYTES;
    let body = &body[..body.len().min(OTHER_BODY_BYTES as usize)];
    if is_success && is_cut {
        // The start of a long page could pass for a short one, or for the same as a control.
        return None;
    } else if body.is_empty() {
        return Some(BodyContent::default());
    }
    let options =
        rdf::Options { extract: Extract { jsonld: false, rdfa: false, microdata: false }, ..Default::default() };
    let document = rdf::read(body, response.content_type().as_deref(), url.as_str(), &options, &NoContexts).ok()?;
    Some(BodyContent::new(body, &document))
}

/// The URL in the value of a Refresh header or `meta` element, if its delay is short. HTML defines the syntax.
fn refresh_target(value: &str) -> Option<&str> {
    let value = value.trim_start();
    let (delay, rest) = value.split_at(value.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    if delay.parse::<f64>().ok()? > MAX_REFRESH_SECONDS || !rest.starts_with([';', ',', ' ', '\t', '\n']) {
        return None;
    }
    let rest = rest.trim_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_start();
    let labelled = rest.split_once('=').filter(|(label, _)| label.trim_end().eq_ignore_ascii_case("url"));
    let target = labelled.map_or(rest, |(_, target)| target.trim_start());
    match target.chars().next()? {
        quote @ ('\'' | '"') => target[1..].split(quote).next(),
        _ => Some(target),
    }
}

/// Notes which contexts a document asks for in vain.
struct WatchedContexts<'a> {
    contexts: &'a dyn Contexts,
    missing: Mutex<Vec<String>>,
}

impl Contexts for WatchedContexts<'_> {
    fn get(&self, url: &str) -> Lookup {
        let found = self.contexts.get(url);
        if matches!(found, Lookup::Unavailable) {
            self.missing.lock().push(url.to_owned());
        }
        found
    }
}
