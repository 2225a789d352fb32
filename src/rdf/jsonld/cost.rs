//! Bounds on the time, memory and stack that the library will need for a document.
//!
//! It expands a whole node in one call that cannot be interrupted, copies the active context each
//! time it applies another, and recurses along terms that are defined by other terms. So a document
//! is judged beforehand.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::context::{parts, with_prefix};
use super::survey::JsonOutline;

/// The most steps for one document. A step copies a token or a few bytes, in some tens of nanoseconds.
const MAX_STEPS: u64 = 40_000_000;

/// What starting on a block costs.
const BLOCK_STEPS: u64 = 2_000;

/// What applying even an empty context costs.
const APPLICATION_STEPS: u64 = 50;

/// The most terms that other terms may be defined by, which bounds the depth of the recursion.
const MAX_LINKS: usize = 2_000;

/// A context and all that is nested in it.
#[derive(Default)]
pub(super) struct ContextOutline<'a> {
    /// The remote contexts that it loads, with repeats.
    pub urls: Vec<String>,
    /// How many contexts it is made of.
    parts: u64,
    /// The steps that copying it takes.
    size: u64,
    entries: Vec<(&'a str, &'a Value)>,
    /// Its terms that have a context of their own.
    scoped: Vec<(&'a str, u64, std::ops::Range<usize>)>,
}

impl<'a> ContextOutline<'a> {
    pub fn new(context: &'a Value, base: Option<&str>) -> Self {
        let mut outline = Self { size: size(context), ..Self::default() };
        outline.add(context, base.map(oxiri::Iri::parse_unchecked).as_ref());
        outline
    }

    fn add(&mut self, context: &'a Value, base: Option<&oxiri::Iri<&str>>) {
        for part in parts(context) {
            self.parts += 1;
            if let Some(url) = part.get("@import").unwrap_or(part).as_str() {
                let url = base.map_or_else(|| oxiri::Iri::parse(url.to_owned()), |base| base.resolve(url));
                self.urls.extend(url.map(oxiri::Iri::into_inner));
            }
            for (term, definition) in part.as_object().into_iter().flatten() {
                self.entries.push((term, definition));
                if let Some(scoped) = definition.get("@context") {
                    let parts = self.parts;
                    let urls = self.urls.len();
                    self.add(scoped, base);
                    self.scoped.push((term, self.parts - parts, urls..self.urls.len()));
                }
            }
        }
    }
}

fn size(value: &Value) -> u64 {
    let text = |text: &str| text.len() as u64 / 16;
    4 + match value {
        Value::String(string) => text(string),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(entries) => entries.iter().map(|(key, entry)| 4 + text(key) + size(entry)).sum(),
        _ => 0,
    }
}

/// The strings by which a term is defined.
fn strings(definition: &Value) -> impl Iterator<Item = &str> {
    let entries = definition.as_object().into_iter().flat_map(|entries| entries.values());
    entries.chain([definition]).filter_map(Value::as_str)
}

/// What a document that is within the limits needs.
pub(super) struct Cost {
    /// Whether the library will recurse too deeply for an ordinary thread.
    pub is_deep: bool,
}

/// Judges a document with its `inline` contexts, each with its number of uses, and the `remote`
/// ones that those load. Its work is added to the `steps` of a page's earlier blocks.
/// The error says which limit it exceeds.
pub(super) fn judge(
    survey: &JsonOutline<'_>,
    inline: &[(ContextOutline<'_>, u64)],
    remote: &[(&str, ContextOutline<'_>)],
    max_bytes: u64,
    steps: &mut u64,
) -> Result<Cost, &'static str> {
    let all = || inline.iter().map(|(outline, _)| outline).chain(remote.iter().map(|(_, outline)| outline));
    let entries = || all().flat_map(|outline| outline.entries.iter().copied());
    let mut referenced = HashSet::default();
    for (term, definition) in entries() {
        referenced.extend(strings(definition).chain([term]).flat_map(with_prefix).filter(|&word| word != term));
    }
    let links = entries().filter(|(term, _)| referenced.contains(term) && !term.starts_with('@')).count();
    if links > MAX_LINKS {
        return Err("too many JSON-LD terms are defined by other terms");
    }

    // How many contexts are applied in loading each remote one. In a cycle this never settles.
    let mut loads: HashMap<&str, u64> = HashMap::default();
    let applied = |loads: &HashMap<&str, u64>, parts: u64, urls: &[String]| {
        urls.iter().filter_map(|url| loads.get(url.as_str())).fold(parts, |sum, &more| sum.saturating_add(more))
    };
    let is_cyclic = (0..=remote.len()).all(|_| {
        let next = remote.iter().map(|(url, outline)| (*url, applied(&loads, outline.parts, &outline.urls))).collect();
        std::mem::replace(&mut loads, next) != loads
    });
    // The library forgets which contexts it is in when one term leads it to define another.
    let recurses = || {
        all().flat_map(|outline| &outline.scoped).any(|(term, _, urls)| !urls.is_empty() && referenced.contains(term))
    };
    if is_cyclic && recurses() {
        return Err("JSON-LD contexts load each other in a cycle");
    }
    for _ in (0..8).filter(|_| is_cyclic) {
        loads = remote.iter().map(|(url, outline)| (*url, applied(&loads, outline.parts, &outline.urls))).collect();
    }
    let word = |word: &str| survey.words.get(word).copied().unwrap_or_default();
    let direct = inline.iter().map(|(outline, uses)| (*uses, applied(&loads, outline.parts, &outline.urls)));
    let scoped = all().flat_map(|outline| {
        outline
            .scoped
            .iter()
            .map(|(term, parts, urls)| (word(term).count, applied(&loads, *parts, &outline.urls[urls.clone()])))
    });
    let applications =
        direct.chain(scoped).fold(0u64, |sum, (uses, each)| sum.saturating_add(uses.saturating_mul(each)));
    let length = |(term, definition): (&str, &Value)| term.len() + strings(definition).map(str::len).sum::<usize>();
    let size = APPLICATION_STEPS + all().map(|outline| outline.size).sum::<u64>();
    *steps = applications.saturating_mul(size).saturating_add(survey.weight + BLOCK_STEPS).saturating_add(*steps);
    if *steps > MAX_STEPS {
        return Err("the JSON-LD would take too long to expand");
    }

    // Each statement repeats its subject and its predicate, to which contexts may add prefixes.
    let is_id = |definition: &Value| strings(definition).any(|word| word == "@id");
    let ids = entries().filter(|(_, definition)| is_id(definition)).map(|(term, _)| term).chain(["@id"]);
    let keys = survey.words.iter().filter(|(_, word)| word.is_key).map(|(key, _)| key.len());
    let longest = ids.map(|key| word(key).longest_value).chain(keys).chain(entries().map(length)).max().unwrap_or(0);
    let is_chained = |(term, definition): &(&str, &Value)| {
        (referenced.contains(term) || term.starts_with('@')) && !strings(definition).any(|word| word.contains("://"))
    };
    let chained: usize = entries().filter(is_chained).map(length).sum();
    if ((longest + chained) as u64).saturating_mul(survey.values) > max_bytes {
        return Err("the JSON-LD would expand to too many bytes");
    }
    Ok(Cost { is_deep: survey.depth > 12 || links > 32 || is_cyclic || remote.len() > 4 })
}
