//! The fast path for Turtle: one ordinary statement at a time, straight to canonical text.
//!
//! It accepts only what is surely valid. At the first doubt it gives up the whole statement, which then
//! goes to the library. That is so for directives, graphs, collections and every error.

mod namespaces;
mod reader;
mod terms;

use std::fmt::Write;

use oxrdf::BlankNode;
use oxrdf::vocab::{rdf, xsd};

pub(super) use self::namespaces::Namespaces;
use self::reader::FastReader;
use crate::rdf::{Statement, Statements, Term};

/// Blank nodes that are nested more deeply are left to the library.
const MAX_NESTING: usize = 32;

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

impl FastReader<'_> {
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
}

#[cfg(test)]
mod tests {
    use oxttl::TurtleParser;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::rdf::canonical;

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
