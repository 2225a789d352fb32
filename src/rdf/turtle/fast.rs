//! The fast path for Turtle: one ordinary statement at a time, straight to canonical text.
//!
//! It accepts only what is surely valid. At the first doubt it gives up the whole statement, which then
//! goes to the library. That is so for directives, graphs, collections and every error.

use std::fmt::Write;

use foldhash::HashMap;
use oxiri::Iri;
use oxrdf::BlankNode;
use oxrdf::NamedNodeRef;
use oxrdf::vocab::{rdf, xsd};

use crate::rdf::canonical::{self, canonical_string_len, is_language, plain_iri_len};
use crate::rdf::{Statement, Statements, Term};

/// Blank nodes that are nested more deeply are left to the library.
const MAX_NESTING: usize = 32;

/// The base and the prefixes that are in force.
#[derive(Default)]
pub(super) struct Namespaces {
    base: Option<Iri<String>>,
    prefixes: HashMap<String, PrefixIri>,
}

struct PrefixIri {
    iri: String,
    /// Whether the IRI stays valid when letters and digits are appended to it.
    takes_any_name: bool,
}

impl Namespaces {
    pub fn new<'a>(base: Option<&str>, prefixes: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let namespace = |(name, iri): (&str, &str)| {
            let is_past_host = iri.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '#']));
            (name.to_owned(), PrefixIri { iri: iri.into(), takes_any_name: is_past_host && is_plain_iri(iri) })
        };
        Self { base: base.map(|base| Iri::parse_unchecked(base.into())), prefixes: prefixes.map(namespace).collect() }
    }

    /// About the number of bytes that it holds.
    pub fn size(&self) -> usize {
        let prefixes = self.prefixes.iter().map(|(name, namespace)| name.len() + namespace.iri.len());
        prefixes.sum::<usize>() + self.base.as_ref().map_or(0, |base| base.len())
    }
}

/// Reads statements from the start of some text.
struct FastReader<'a> {
    text: &'a str,
    at: usize,
    namespaces: &'a Namespaces,
    /// The canonical text of the open subjects and predicates, and of the current object.
    terms: &'a mut String,
    out: &'a mut Statements,
    /// The size that `out` may reach.
    max_bytes: usize,
}

/// Adds the triples of the statement that starts `text` to `out`, and returns the statement's length.
/// It adds none if it is in doubt, or if they would take more than `room` bytes. `scratch` is any buffer.
pub(super) fn statement(
    text: &str,
    namespaces: &Namespaces,
    scratch: &mut String,
    out: &mut Statements,
    room: usize,
) -> Option<usize> {
    let before = out.len();
    let max_bytes = out.as_nquads().len().saturating_add(room);
    scratch.clear();
    let length = FastReader { text, at: 0, namespaces, terms: scratch, out, max_bytes }.statement();
    if length.is_none() {
        out.truncate(before);
    }
    length
}

impl<'a> FastReader<'a> {
    fn statement(&mut self) -> Option<usize> {
        match self.next_byte()? {
            b'_' => self.labelled_node()?,
            _ => self.iri()?,
        }
        self.properties(0, 0)?;
        // A dot with no space after it may belong to a name or a number.
        let is_end = matches!(self.rest(), [b'.', b' ' | b'\t' | b'\r' | b'\n', ..]);
        is_end.then_some(self.at + 1)
    }

    /// Reads predicates and objects for the subject that starts at `subject` in `terms`.
    fn properties(&mut self, subject: usize, depth: usize) -> Option<()> {
        let predicate = self.terms.len();
        loop {
            self.next_byte()?;
            if let [b'a', b' ' | b'\t' | b'\r' | b'\n', ..] = self.rest() {
                self.at += 1;
                self.push_iri(rdf::TYPE);
            } else {
                self.iri()?;
            }
            let object = self.terms.len();
            loop {
                self.object(depth)?;
                self.emit(subject, predicate, object)?;
                self.terms.truncate(object);
                if !self.skip(b',')? {
                    break;
                }
            }
            self.terms.truncate(predicate);
            if !self.skip(b';')? || matches!(self.next_byte()?, b'.' | b']') {
                return Some(());
            }
        }
    }

    #[inline]
    fn emit(&mut self, subject: usize, predicate: usize, object: usize) -> Option<()> {
        self.out.push(Statement {
            subject: Term(&self.terms[subject..predicate]),
            predicate: Term(&self.terms[predicate..object]),
            object: Term(&self.terms[object..]),
            graph: None,
        });
        (self.out.as_nquads().len() <= self.max_bytes).then_some(())
    }

    fn object(&mut self, depth: usize) -> Option<()> {
        match self.next_byte()? {
            b'"' | b'\'' => self.literal(),
            b'0'..=b'9' | b'+' | b'-' => self.number(),
            b'_' => self.labelled_node(),
            b'[' if depth < MAX_NESTING => {
                self.at += 1;
                let node = self.terms.len();
                write!(self.terms, "{}", BlankNode::default()).ok()?;
                if self.next_byte()? != b']' {
                    self.properties(node, depth + 1)?;
                }
                self.skip(b']')?.then_some(())
            }
            b't' if self.is_word("true") => self.bare_literal("true".len(), xsd::BOOLEAN),
            b'f' if self.is_word("false") => self.bare_literal("false".len(), xsd::BOOLEAN),
            _ => self.iri(),
        }
    }

    /// Reads an IRI in brackets, or a prefixed name.
    #[inline]
    fn iri(&mut self) -> Option<()> {
        let rest = self.rest();
        if *rest.first()? != b'<' {
            return self.prefixed_name();
        }
        if let Some(length) = plain_iri_len(&rest[1..]).filter(|length| rest.get(length + 1) == Some(&b'>')) {
            let iri = self.take(length + 2);
            self.terms.push_str(iri);
            return Some(());
        }
        let length = memchr::memchr3(b'>', b' ', b'\n', rest)?;
        let reference = self.take(length + 1)[1..].strip_suffix('>')?;
        let resolved = self.namespaces.base.as_ref()?.resolve(reference).ok()?;
        canonical::write_iri(&resolved, self.terms).ok()
    }

    fn prefixed_name(&mut self) -> Option<()> {
        let prefix = self.take(ascii_name_len(self.rest()));
        let namespace = self.namespaces.prefixes.get(prefix)?;
        self.at += self.rest().starts_with(b":").then_some(1)?;
        self.terms.push('<');
        let start = self.terms.len();
        self.terms.push_str(&namespace.iri);
        if self.rest().starts_with(b"-") {
            return None;
        }
        let name = self.take(ascii_name_len(self.rest()));
        self.terms.push_str(name);
        if !namespace.takes_any_name || !self.is_token_end(0) {
            self.rest_of_name(name.is_empty())?;
            is_plain_iri(&self.terms[start..]).then_some(())?;
        }
        self.terms.push('>');
        Some(())
    }

    /// Reads the part of a local name that starts at its first unusual character.
    #[cold]
    fn rest_of_name(&mut self, is_empty: bool) -> Option<()> {
        if is_empty && self.rest().starts_with(b".") && !self.is_token_end(0) {
            return None;
        }
        while !self.is_token_end(0) {
            let length = match self.rest() {
                [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
                [b'\\', escaped, ..] if b"_~.-!$&'()*+,;=/?#@".contains(escaped) => {
                    self.at += 1;
                    1
                }
                [b'.', next, ..] if is_ascii_name_byte(*next) => 2,
                _ => self.text[self.at..].chars().next().filter(|&next| is_name_char(next))?.len_utf8(),
            };
            let piece = self.take(length);
            self.terms.push_str(piece);
        }
        Some(())
    }

    fn labelled_node(&mut self) -> Option<()> {
        let label = self.rest().strip_prefix(b"_:").filter(|label| !label.starts_with(b"-"))?;
        let length = Some(ascii_name_len(label)).filter(|&length| length > 0)?;
        let node = self.take(length + 2);
        self.terms.push_str(node);
        self.is_token_end(0).then_some(())
    }

    fn number(&mut self) -> Option<()> {
        let rest = self.rest();
        let digits = |from: usize| {
            let count = rest[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let whole = digits(usize::from(!rest[0].is_ascii_digit()))?;
        if self.is_token_end(whole) {
            return self.bare_literal(whole, xsd::INTEGER);
        }
        let length = digits((rest.get(whole) == Some(&b'.')).then_some(whole + 1)?)?;
        self.bare_literal(length, xsd::DECIMAL)
    }

    /// Reads a number or truth value, which has no quotes.
    fn bare_literal(&mut self, length: usize, datatype: NamedNodeRef<'_>) -> Option<()> {
        let value = self.take(length);
        self.terms.extend(["\"", value, "\"^^"]);
        self.push_iri(datatype);
        self.is_token_end(0).then_some(())
    }

    fn literal(&mut self) -> Option<()> {
        match canonical_string_len(self.rest()).filter(|_| !self.rest().starts_with(b"\"\"\"")) {
            Some(length) => {
                let string = self.take(length);
                self.terms.push_str(string);
            }
            None => canonical::write_string(&self.unescaped_string()?, self.terms),
        }
        let start = self.terms.len();
        if let [b'@', tag @ ..] = self.rest() {
            let tag = self.take(1 + ascii_name_len(tag));
            is_language(&tag[1..]).then_some(())?;
            self.terms.push_str(tag);
            self.terms[start..].make_ascii_lowercase();
        } else if self.rest().starts_with(b"^^") {
            self.at += 2;
            self.terms.push_str("^^");
            self.iri()?;
            match &self.terms[start + "^^<".len()..self.terms.len() - 1] {
                datatype if datatype == xsd::STRING.as_str() => self.terms.truncate(start),
                datatype if datatype == rdf::LANG_STRING.as_str() => return None,
                _ => {}
            }
        }
        self.is_token_end(0).then_some(())
    }

    /// The value of a string in any of the four kinds of quotes.
    #[cold]
    fn unescaped_string(&mut self) -> Option<String> {
        let quote = self.rest()[0];
        let is_long = self.rest().starts_with(&[quote; 3]);
        let delimiter = self.take(if is_long { 3 } else { 1 });
        let mut value = String::new();
        loop {
            let rest = self.rest();
            let is_special = |&byte: &u8| byte == quote || byte == b'\\' || !is_long && matches!(byte, b'\n' | b'\r');
            value.push_str(self.take(rest.iter().position(is_special)?));
            if self.rest().starts_with(delimiter.as_bytes()) {
                self.at += delimiter.len();
                return Some(value);
            }
            let (character, length) = match *self.rest() {
                [b'\\', b'u', ..] => (self.code_point(4)?, 6),
                [b'\\', b'U', ..] => (self.code_point(8)?, 10),
                [b'\\', letter, ..] => (b"\t\x08\n\r\x0C\"'\\"[memchr::memchr(letter, b"tbnrf\"'\\")?].into(), 2),
                [byte, ..] if byte == quote => (quote.into(), 1),
                _ => return None,
            };
            value.push(character);
            self.at += length;
        }
    }

    fn code_point(&self, digits: usize) -> Option<char> {
        let mut hex = self.rest().get(2..2 + digits)?.iter().map(|&digit| char::from(digit).to_digit(16));
        char::from_u32(hex.try_fold(0, |code, digit| Some(code << 4 | digit?))?)
    }

    #[inline]
    fn push_iri(&mut self, iri: NamedNodeRef<'_>) {
        self.terms.push('<');
        self.terms.push_str(iri.as_str());
        self.terms.push('>');
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    /// Skips white space and comments, and returns the byte that follows them.
    #[inline]
    fn next_byte(&mut self) -> Option<u8> {
        loop {
            match *self.rest().first()? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                b'#' => self.at += memchr::memchr2(b'\n', b'\r', self.rest())?,
                byte => return Some(byte),
            }
        }
    }

    /// Skips `byte` if it comes next, and says whether it did.
    #[inline]
    fn skip(&mut self, byte: u8) -> Option<bool> {
        let is_next = self.next_byte()? == byte;
        self.at += usize::from(is_next);
        Some(is_next)
    }

    fn is_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && self.is_token_end(word.len())
    }

    /// Whether a token surely ends `offset` bytes from here.
    #[inline]
    fn is_token_end(&self, offset: usize) -> bool {
        matches!(
            self.rest()[offset..],
            [b' ' | b'\t' | b'\r' | b'\n' | b',' | b';' | b']', ..] | [b'.', b' ' | b'\t' | b'\r' | b'\n', ..]
        )
    }
}

fn is_plain_iri(iri: &str) -> bool {
    plain_iri_len(iri.as_bytes()) == Some(iri.len())
}

#[inline]
fn is_ascii_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

#[inline]
fn ascii_name_len(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_ascii_name_byte(byte)).count()
}

/// Whether a local name may hold the character: a colon, or the common part of Turtle's `PN_CHARS`.
fn is_name_char(character: char) -> bool {
    matches!(character, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '-' | ':' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='\u{2FF}')
        || matches!(character, '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{3001}'..='\u{D7FF}')
}

#[cfg(test)]
mod tests {
    use oxttl::TurtleParser;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    const BASE: &str = "http://b.test/d/e";
    const PREFIXES: [(&str, &str); 4] =
        [("", "http://v.test/"), ("h", "http://h.test"), ("x", "http://www.w3.org/2001/XMLSchema#"), ("a", "urn:a:")];
    const STATEMENTS: [&str; 6] = [
        "<http://a.test/s> a :T ; :p \"a\\n\\\"é\"@en-GB, 'b'^^x:string, \"1\"^^<urn:t> .\n",
        ":s :p 12, -3.50, +7, true, false ; # a note\n :q _:b1, [], [ :r [ a : ] ; ] ; .\n",
        "_:b <../p> <#me>, <>, <?q=é> .\n",
        ":A_\\(b\\) a:p :a.b%20c:d, :Björk, h:org, a:.\n",
        ":s :p \"\"\"a \"b\"\n\\u00e9\\U0001F600\\t\"\"\", '''c''', \"\", '' .\n",
        ":s :p :o;:q 1.\n",
    ];
    const PIECES: [&str; 36] = [
        "", " ", "\n", "<", ">", "\"", "'", "\\", "#", "%", ":", "/", "@", "-", ".", "^^", "_:", "[", "]", "(", ",",
        ";", "a", "e", "1", "+", "_", "×", "\u{300}", "\u{7f}", "\u{fffe}", "😀", "\\u003E", "\\uD800", "true", "x:",
    ];

    fn read(text: &str) -> Option<(usize, String)> {
        let namespaces = Namespaces::new(Some(BASE), PREFIXES.into_iter());
        let mut out = Statements::default();
        let length = statement(text, &namespaces, &mut String::new(), &mut out, usize::MAX)?;
        Some((length, out.into_distinct().as_nquads().into()))
    }

    fn read_with_library(text: &str) -> String {
        let parser = TurtleParser::new().with_base_iri(BASE).unwrap();
        let parser = PREFIXES.iter().fold(parser, |parser, (name, iri)| parser.with_prefix(*name, *iri).unwrap());
        let mut out = Statements::default();
        for triple in parser.for_slice(text) {
            canonical::push(&mut out, triple.unwrap().in_graph(oxrdf::GraphName::DefaultGraph).as_ref()).unwrap();
        }
        out.into_distinct().as_nquads().into()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30_000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_fast_path_agrees_with_the_library(
            text in select(&STATEMENTS[..]),
            edits in prop::collection::vec((any::<Index>(), 0..2usize, select(&PIECES[..])), 0..4),
        ) {
            let mut characters: Vec<char> = text.chars().collect();
            for (at, cut, piece) in edits {
                let at = at.index(characters.len());
                characters.splice(at..at + cut, piece.chars());
            }
            let text = String::from_iter(characters);
            if let Some((length, ours)) = read(&text) {
                prop_assert_eq!(ours, read_with_library(&text[..=length]));
            }
        }
    }

    #[test]
    fn ordinary_statements_take_the_fast_path() {
        for text in STATEMENTS {
            assert!(read(text).is_some(), "{text}");
        }
    }
}
