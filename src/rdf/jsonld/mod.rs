//! JSON-LD, as a document or as a page's script block.

mod aliases;
mod context;
mod cost;
mod repair;
mod split;
mod survey;

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use itertools::Itertools;
use oxjsonld::{JsonLdParser, JsonLdRemoteDocument, SliceJsonLdParser};
use serde_json::Value;

pub use self::context::{Context, Contexts, Lookup, NoContexts};
use self::cost::ContextOutline;
use self::survey::{JsonFlaw, JsonOutline};
use super::guard::guarded;
use super::sink::{Flow, Sink, Stop};
use super::surroundings::Surroundings;
use super::{Format, Position, Problem};

/// The most remote contexts of one document.
const MAX_CONTEXTS: usize = 16;

/// The most aliases of `@id` that are looked for in one document.
const MAX_ID_ALIASES: usize = 64;

/// Reserved, not used: enough for the deepest recursion that [`cost::judge`] lets through.
const DEEP_STACK_BYTES: usize = 256 << 20;

/// Where a block of JSON comes from.
#[derive(Clone, Copy)]
pub(super) enum JsonOrigin<'a> {
    Document,
    /// A script element, after this much of its page.
    Script(&'a [u8]),
    /// A part of a large document, written anew.
    Piece,
}

impl JsonOrigin<'_> {
    fn position(self, before: &[u8]) -> Option<Position> {
        match self {
            Self::Document => Some(Position::START.after(before)),
            Self::Script(page) => Some(Position::START.after(page).after(before)),
            Self::Piece => None,
        }
    }
}

pub(super) fn read(text: &[u8], surroundings: Surroundings<'_>, sink: &mut Sink<'_>) -> Flow {
    sink.findings.format = Some(Format::JsonLd);
    read_block(text, JsonOrigin::Document, surroundings, sink)
}

/// Reads a document of any size.
pub(super) fn stream(input: &mut dyn Read, surroundings: Surroundings<'_>, sink: &mut Sink<'_>) -> Flow {
    let mut text = Vec::new();
    if input.take(sink.options.max_bytes.saturating_add(1)).read_to_end(&mut text)? as u64 <= sink.options.max_bytes {
        return read(&text, surroundings, sink);
    }
    sink.findings.format = Some(Format::JsonLd);
    split::read(&mut text.chain(input), surroundings, sink)
}

pub(super) fn read_block(
    text: &[u8],
    origin: JsonOrigin<'_>,
    surroundings: Surroundings<'_>,
    sink: &mut Sink<'_>,
) -> Flow {
    let is_script = matches!(origin, JsonOrigin::Script(_));
    let is_declared = is_script || surroundings.declared == Some(Format::JsonLd);
    let read_sound = |text: &[u8], survey: &JsonOutline<'_>, sink: &mut Sink<'_>| {
        if is_declared || survey.is_json_ld() {
            JsonBlock { text, origin, surroundings }.read(survey, sink)
        } else {
            Ok(())
        }
    };
    let is_meant = || is_declared || memchr::memmem::find(text, b"\"@context\"").is_some();
    let (offset, message, sound, closers) = match JsonOutline::new(text) {
        Ok(survey) => return read_sound(text, &survey, sink),
        Err(JsonFlaw::TooDeep { offset }) => return Err(sink.too_deep(origin.position(&text[..offset]))),
        Err(JsonFlaw::Syntax { offset, message, sound, closers }) => (offset, message, sound, closers),
    };
    if !sink.options.strict {
        let mended = repair::repair(text);
        match JsonOutline::new(mended.as_bytes()) {
            Ok(survey) => {
                sink.findings.repaired = true;
                return read_sound(mended.as_bytes(), &survey, sink);
            }
            Err(JsonFlaw::TooDeep { .. }) => return Err(sink.too_deep(origin.position(b""))),
            Err(JsonFlaw::Syntax { .. }) => {}
        }
    }
    let salvaged = [&text[..sound], &closers].concat();
    let survey = JsonOutline::new(&salvaged).ok().filter(|_| !is_script);
    if is_meant() || survey.as_ref().is_some_and(JsonOutline::is_json_ld) {
        sink.error(|| Problem::new(origin.position(&text[..offset]), message))?;
    }
    survey.map_or(Ok(()), |survey| read_sound(&salvaged, &survey, sink))
}

/// Well-formed JSON that is to be read as JSON-LD.
struct JsonBlock<'a> {
    text: &'a [u8],
    origin: JsonOrigin<'a>,
    surroundings: Surroundings<'a>,
}

/// The remote contexts that the library may load.
struct ServedContexts {
    /// For each URL that a document names, where the context was served from, and its text.
    contexts: HashMap<String, (String, String)>,
    /// Whether the library has asked for another.
    has_missed: AtomicBool,
}

impl JsonBlock<'_> {
    fn position(&self) -> Option<Position> {
        self.origin.position(b"")
    }

    fn read(&self, survey: &JsonOutline<'_>, sink: &mut Sink<'_>) -> Flow {
        let inline = survey.contexts.iter().map(|(text, &uses)| Ok((serde_json::from_slice::<Value>(text)?, uses)));
        let inline = match inline.collect::<serde_json::Result<Vec<_>>>() {
            Ok(inline) => inline,
            Err(error) => {
                return sink.error(|| Problem::new(self.position(), format_args!("a context is malformed: {error}")));
            }
        };
        let inline_aliases = inline.iter().flat_map(|(value, _)| aliases::of_id(value)).collect_vec();
        let inline: Vec<_> =
            inline.iter().map(|(value, uses)| (ContextOutline::new(value, self.surroundings.base), *uses)).collect();
        let mut wanted: Vec<String> = inline.iter().flat_map(|(outline, _)| &outline.urls).cloned().collect();
        let mut asked: Vec<(String, Option<Arc<Context>>)> = Vec::new();
        loop {
            self.look_up(wanted, &mut asked, sink)?;
            let (urls, found): (Vec<_>, Vec<_>) =
                asked.iter().filter_map(|(url, found)| Some((url.as_str(), found.as_deref()?))).unzip();
            let words = survey.words.keys().map(|word| &**word);
            let pruned = if found.is_empty() { Vec::new() } else { context::prune(&found, words) };
            let remote: Vec<_> = itertools::izip!(&urls, &found, &pruned)
                .map(|(url, context, value)| (*url, ContextOutline::new(value, Some(&context.url))))
                .collect();
            let is_new = |url: &&String| asked.iter().all(|(known, _)| known != *url);
            wanted = remote.iter().flat_map(|(_, outline)| &outline.urls).filter(is_new).cloned().collect();
            if wanted.is_empty() {
                let max_bytes = sink.options.max_statement_bytes().saturating_mul(5);
                let cost = cost::judge(survey, &inline, &remote, max_bytes, &mut sink.steps)
                    .map_err(|limit| sink.limit(self.position(), limit))?;
                let aliases = inline_aliases.into_iter().chain(pruned.iter().flat_map(aliases::of_id));
                let mended = self.without_second_names(survey, aliases, sink)?;
                let block = JsonBlock { text: mended.as_deref().unwrap_or(self.text), ..*self };
                let served = itertools::izip!(urls, found, &pruned).map(|(url, context, value)| {
                    (url.to_owned(), (context.url.clone(), format!("{{\"@context\":{value}}}")))
                });
                let served = ServedContexts { contexts: served.collect(), has_missed: false.into() };
                return block.expand_on_stack(served, cost.is_deep, sink);
            }
        }
    }

    /// The block's text with one name for each node, if some node has two.
    fn without_second_names<'b>(
        &self,
        survey: &JsonOutline<'_>,
        aliases: impl Iterator<Item = &'b str>,
        sink: &mut Sink<'_>,
    ) -> Flow<Option<Vec<u8>>> {
        let is_key = |word: &str| survey.words.get(word).is_some_and(|word| word.is_key);
        let used = aliases.filter(|alias| is_key(alias)).take(MAX_ID_ALIASES).collect_vec();
        let mended =
            (is_key("@id") && !used.is_empty()).then(|| aliases::without_second_names(self.text, &used)).flatten();
        if mended.is_some() && sink.options.strict {
            sink.error(|| Problem::new(self.position(), "a node has both @id and an alias of it"))?;
        }
        sink.findings.repaired |= mended.is_some();
        Ok(mended)
    }

    fn look_up(&self, urls: Vec<String>, asked: &mut Vec<(String, Option<Arc<Context>>)>, sink: &mut Sink<'_>) -> Flow {
        let mut unknown = Vec::new();
        for url in urls.into_iter().sorted().dedup() {
            if !sink.context_urls.contains(&url) {
                if sink.context_urls.len() == MAX_CONTEXTS {
                    return Err(
                        sink.limit(self.position(), format_args!("more than {MAX_CONTEXTS} remote contexts are named"))
                    );
                }
                sink.context_urls.push(url.clone());
            }
            match self.surroundings.contexts.get(&url) {
                Lookup::Unknown => unknown.push(url),
                Lookup::Unavailable => asked.push((url, None)),
                Lookup::Found(context) => asked.push((url, Some(context))),
            }
        }
        if unknown.is_empty() { Ok(()) } else { Err(Stop::Needs(unknown)) }
    }

    fn expand_on_stack(&self, served: ServedContexts, is_deep: bool, sink: &mut Sink<'_>) -> Flow {
        let expand = || guarded(sink, |sink| self.expand(served, sink));
        if !is_deep {
            return expand();
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(DEEP_STACK_BYTES).spawn_scoped(scope, expand);
            thread.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
        .unwrap_or_else(|error| Err(sink.limit(self.position(), format_args!("no stack for deep JSON-LD: {error}"))))
    }

    /// By its specification JSON-LD drops a statement with a bad term, and all under it, in silence.
    /// So the library runs without its checks first, which shows those statements to be counted.
    fn expand(&self, served: ServedContexts, sink: &mut Sink<'_>) -> Flow {
        let served = Arc::new(served);
        let held = sink.batch.len();
        let at = || self.position();
        let mut has_bad_terms = false;
        for next in self.quads(&served, sink.options.strict) {
            match next {
                Ok(quad) => {
                    if let Err(bad) = sink.try_hold(quad.as_ref(), &at)? {
                        has_bad_terms = true;
                        // A key that no context defines is no error.
                        if !bad.is_relative() && !bad.is_template(quad.object.as_ref()) {
                            sink.error(|| Problem::new(at(), bad))?;
                        }
                    }
                }
                // Without its context, what the rest of the block means is unknown.
                Err(error) if served.has_missed.load(Relaxed) => {
                    sink.retract(held);
                    sink.findings.lacks_context = true;
                    return sink.error(|| Problem::new(at(), error));
                }
                Err(error) => sink.error(|| Problem::new(at(), error))?,
            }
        }
        if has_bad_terms {
            sink.retract(held);
            for quad in self.quads(&served, true).flatten() {
                _ = sink.try_hold(quad.as_ref(), &at)?;
            }
        }
        sink.commit()
    }

    fn quads(&self, served: &Arc<ServedContexts>, is_checked: bool) -> SliceJsonLdParser<'_> {
        let parser =
            self.surroundings.base.and_then(|base| JsonLdParser::new().with_base_iri(base).ok()).unwrap_or_default();
        let parser = if is_checked { parser } else { parser.lenient() };
        let served = served.clone();
        parser.for_slice(self.text).with_load_document_callback(move |url, _| {
            let Some((document_url, text)) = served.contexts.get(url) else {
                served.has_missed.store(true, Relaxed);
                return Err("it is not available".into());
            };
            Ok(JsonLdRemoteDocument { document: text.clone().into_bytes(), document_url: document_url.clone() })
        })
    }
}
