//! Checks terms and spells them in canonical N-Triples form.
//!
//! The parser libraries run without their own checks. A bad IRI or language tag is caught here
//! instead, where it costs one statement and not the rest of a block.

use std::fmt::Write;
use std::sync::LazyLock;

use oxrdf::vocab::{rdf, xsd};
use oxrdf::{BlankNodeRef, GraphNameRef, Literal, LiteralRef, QuadRef, TermRef, TripleRef};
use regex::Regex;
use xxhash_rust::xxh3::xxh3_128;

use super::Statements;
use crate::byte_class::ByteClass;

/// A term that RDF does not allow.
#[derive(Debug, thiserror::Error)]
pub(super) enum BadTerm {
    #[error("<{0:.100}> is not a valid IRI: {1}")]
    Iri(String, oxiri::IriParseError),
    #[error("{0:.40} is not a valid language tag")]
    Language(String),
    #[error("a literal of type rdf:langString has no language tag")]
    Untagged,
}

impl BadTerm {
    /// Whether the term was never meant as an absolute IRI.
    pub fn is_relative(&self) -> bool {
        matches!(self, Self::Iri(iri, _) if iri.starts_with("_:") || !iri.contains(':'))
    }

    /// Whether the term is `object`, and a URI template such as `?q={words}`. That is how schema.org has a
    /// site describe its search, so it is no fault of the page, although it makes no statement.
    pub fn is_template(&self, object: TermRef<'_>) -> bool {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{[+#./;?&]?[\w.,*:-]+\}").expect("a fixed pattern"));
        let (Self::Iri(iri, _), TermRef::NamedNode(object)) = (self, object) else { return false };
        iri == object.as_str() && oxiri::Iri::parse(VARIABLE.replace_all(iri, "")).is_ok()
    }
}

/// Adds `quad` to `statements`, unless one of its terms is not allowed.
pub(super) fn push(statements: &mut Statements, quad: QuadRef<'_>) -> Result<(), BadTerm> {
    let graph = match quad.graph_name {
        GraphNameRef::NamedNode(node) => Some(node.into()),
        GraphNameRef::BlankNode(node) => Some(node.into()),
        GraphNameRef::DefaultGraph => None,
    };
    let terms = [Some(quad.subject.into()), Some(quad.predicate.into()), Some(quad.object), graph];
    statements.push_with(terms, write_term)
}

/// About how many bytes a triple takes.
pub(super) fn size(triple: TripleRef<'_>) -> usize {
    let length = |term| match term {
        TermRef::NamedNode(node) => node.as_str().len(),
        TermRef::BlankNode(node) => node.as_str().len(),
        TermRef::Literal(it) => it.value().len() + it.language().unwrap_or(it.datatype().as_str()).len(),
    };
    length(triple.subject.into()) + length(triple.predicate.into()) + length(triple.object)
}

fn write_term(term: TermRef<'_>, text: &mut String) -> Result<(), BadTerm> {
    match term {
        TermRef::NamedNode(node) => write_iri(node.as_str(), text),
        TermRef::Literal(literal) => write_literal(literal, text),
        TermRef::BlankNode(node) => {
            let label = node.as_str();
            // JSON-LD, RDFa and RDF/XML allow labels that N-Triples does not.
            let _ = match BlankNodeRef::new(label) {
                Ok(_) if !label.contains(':') => write!(text, "_:{label}"),
                _ => write!(text, "_:x{:x}", xxh3_128(label.as_bytes())),
            };
            Ok(())
        }
    }
}

pub(super) fn write_iri(iri: &str, text: &mut String) -> Result<(), BadTerm> {
    if !is_plain_iri(iri) {
        oxiri::Iri::parse(iri).map_err(|cause| BadTerm::Iri(iri.to_owned(), cause))?;
    }
    text.push('<');
    text.push_str(iri);
    text.push('>');
    Ok(())
}

/// Writes a literal's value in quotes.
pub(super) fn write_string(value: &str, text: &mut String) {
    if plain_string_len(value.as_bytes()) == value.len() {
        text.push('"');
        text.push_str(value);
        text.push('"');
    } else {
        let _ = write!(text, "{}", LiteralRef::new_simple_literal(value));
    }
}

fn write_literal(literal: LiteralRef<'_>, text: &mut String) -> Result<(), BadTerm> {
    write_string(literal.value(), text);
    match (literal.language(), literal.datatype()) {
        // xml:lang="" switches an inherited language off.
        (Some(""), _) => {}
        (Some(tag), _) if is_language(tag) => {
            text.push('@');
            text.extend(tag.chars().map(|c| c.to_ascii_lowercase()));
        }
        (Some(tag), _) => return Err(BadTerm::Language(tag.to_owned())),
        (None, datatype) if datatype == xsd::STRING => {}
        (None, datatype) if datatype == rdf::LANG_STRING => return Err(BadTerm::Untagged),
        (None, datatype) => {
            text.push_str("^^");
            write_iri(datatype.as_str(), text)?;
        }
    }
    Ok(())
}

/// Whether `tag` is well-formed by BCP 47.
pub(super) fn is_language(tag: &str) -> bool {
    (matches!(tag.len(), 2 | 3) && tag.bytes().all(|byte| byte.is_ascii_lowercase()))
        || Literal::new_language_tagged_literal("", tag).is_ok()
}

/// The bytes that may stand in a host without a closer look.
const HOST: ByteClass<6> = ByteClass([*b"-.", *b"09", *b"AZ", *b"__", *b"az", *b"~~"]);
/// The same for the rest of an IRI. The last two ranges spell U+00C0 to U+D7FF, all of which an IRI allows.
const PATH: ByteClass<9> =
    ByteClass([*b"!!", *b"$$", *b"&;", *b"==", *b"?Z", *b"__", *b"az", [0x80, 0xBF], [0xC3, 0xED]]);
/// The same for a literal. It lacks 0xEF, which starts U+FFFE and U+FFFF, since these are written as escapes.
const STRING: ByteClass<5> = ByteClass([*b" !", *b"#[", *b"]~", [0x80, 0xEE], [0xF0, 0xFF]]);

/// The length of the start of UTF-8 `text` that a literal can hold with no escape.
fn plain_string_len(text: &[u8]) -> usize {
    STRING.skip(text, 0)
}

/// The length of the quoted string that starts UTF-8 `text`, if it is in canonical form already.
#[inline]
pub(super) fn canonical_string_len(text: &[u8]) -> Option<usize> {
    let mut at = text.starts_with(b"\"").then_some(1)?;
    loop {
        at += plain_string_len(&text[at..]);
        match text[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'n' | b'r' | b't', ..] => at += 2,
            [0xEF, second, ..] if second != 0xBF => at += 1,
            _ => return None,
        }
    }
}

/// The length of the start of UTF-8 `text` that is surely a valid absolute IRI.
pub(super) fn plain_iri_len(text: &[u8]) -> Option<usize> {
    let mut at = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    if at == 0 || text.get(at) != Some(&b':') {
        return None;
    }
    at += 1;
    if text[at..].starts_with(b"//") {
        at = HOST.skip(text, at + 2);
        if text.get(at) == Some(&b':') {
            at += 1 + text[at + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        }
        if !matches!(text.get(at), Some(b'/' | b'?' | b'#')) {
            return Some(at);
        }
    }
    let mut in_fragment = false;
    loop {
        at = PATH.skip(text, at);
        match text[at..] {
            [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => at += 3,
            // A tilde is too rare to be worth a range of its own.
            [b'~', ..] => at += 1,
            [b'#', ..] if !in_fragment => (at, in_fragment) = (at + 1, true),
            _ => return Some(at),
        }
    }
}

/// Whether all of `iri` is surely a valid absolute IRI.
#[inline]
pub(super) fn is_plain_iri(iri: &str) -> bool {
    plain_iri_len(iri.as_bytes()) == Some(iri.len())
}
