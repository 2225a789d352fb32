//! Turtle and TriG, with recovery that invents nothing.
//!
//! The library's own recovery reads `s p o p2 o2 p3 .` as two statements, and a name that breaks
//! off as a shorter name. So it is given one clause at a time, what it makes of a clause counts
//! only if the whole clause is sound, and after an error it starts afresh.
//!
//! Ordinary statements take the path in [`fast`], and never reach the library.

mod clause;
mod fast;

use oxttl::TriGParser;
use oxttl::trig::LowLevelTriGParser;

use self::clause::{Clause, ClauseEnd};
use self::fast::Namespaces;
use super::sink::{Flow, Sink};
use super::{Format, Position, Problem};

/// What making a new parser costs, as bytes of text that could be read in that time.
const RESTART_BYTES: u64 = 500;

/// The most bytes of triples that the fast path makes of one statement.
const FAST_STATEMENT_BYTES: u64 = 4 << 20;

/// Reads a whole document that is in memory.
pub(super) fn read(text: &[u8], base: Option<&str>, sink: &mut Sink<'_>) -> Flow {
    Turtle::new(base, 1).scan(text, true, sink).map(drop)
}

/// A reader that is given its text piece by piece.
pub(super) struct Turtle {
    clauses: ClauseParser,
    /// Text whose clause has not ended yet, and where it starts.
    pending: Vec<u8>,
    origin: Position,
    /// Waiting until `pending` has doubled keeps the rescans of a long clause linear.
    rescan_at: usize,
}

impl Turtle {
    pub fn new(base: Option<&str>, line: u64) -> Self {
        Self {
            clauses: ClauseParser::new(base),
            pending: Vec::new(),
            origin: Position { line, column: 1 },
            rescan_at: 0,
        }
    }

    /// Reads the next piece, which may end anywhere. An empty one ends the document.
    pub fn push(&mut self, piece: &[u8], sink: &mut Sink<'_>) -> Flow {
        self.pending.extend(piece);
        if self.pending.len() < self.rescan_at && !piece.is_empty() {
            return Ok(());
        }
        let mut pending = std::mem::take(&mut self.pending);
        let done = self.scan(&pending, piece.is_empty(), sink)?;
        self.origin = self.origin.after(&pending[..done]);
        pending.drain(..done);
        if pending.len() as u64 > sink.options.max_bytes {
            return Err(sink.too_long(self.origin, "a statement"));
        }
        self.rescan_at = pending.len() * 2;
        self.pending = pending;
        Ok(())
    }

    /// Reads the clauses that `text` holds whole, and returns their length.
    fn scan(&mut self, text: &[u8], is_last: bool, sink: &mut Sink<'_>) -> Flow<usize> {
        sink.findings.format = sink.findings.format.filter(|&found| found == Format::TriG).or(Some(Format::Turtle));
        // Before this point, more text cannot change what a dot or an open quote means.
        let last_space = text.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
        let last_break = memchr::memrchr2(b'\n', b'\r', text).unwrap_or(0);
        let mut done = 0;
        // The text from `done` on, as far as it is known to be UTF-8.
        let mut valid = "";
        loop {
            if valid.is_empty() {
                valid = utf8_start(&text[done..]);
            }
            let length = self.clauses.take_ordinary_statements(valid, sink)?;
            done += length;
            valid = &valid[length..];
            let clause = clause::next(&text[done..], self.clauses.starts_statement());
            let at = |offset: usize| self.origin.after(&text[..text.len().min(done + offset)]);
            let settled = if clause.unclosed.is_some() { last_break } else { last_space };
            match clause.end {
                ClauseEnd::Open if is_last => return self.clauses.finish(&clause, &at, sink).map(|()| text.len()),
                // Whole lines of comments need not be kept.
                ClauseEnd::Open if clause.terms == 0 => return Ok(done.max(last_break)),
                _ if !is_last && done + clause.len > settled => return Ok(done),
                ClauseEnd::TooDeep => return Err(sink.too_deep(at(clause.len - 1))),
                _ => self.clauses.take(&text[done..done + clause.len], &clause, &at, sink)?,
            }
            done += clause.len;
            valid = valid.get(clause.len..).unwrap_or_default();
        }
    }
}

/// How to go on after a bad clause.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Recovery {
    /// Nothing went wrong, or all is mended.
    None,
    /// Tell the new parser the subject, and after a comma the predicate.
    Resume,
    /// A separator is missing, so the clauses up to the next dot may be about anything.
    SkipStatement,
    /// The graph's name is bad, or this is an N3 formula, whose statements are not asserted.
    SkipGraph,
}

struct ClauseParser {
    parser: LowLevelTriGParser,
    /// Bytes given to `parser`, which counts its errors' offsets from its own start.
    fed: u64,
    previous: ClauseEnd,
    recovery: Recovery,
    /// The source text of the open graph's heading, the subject and the predicate.
    graph: Vec<u8>,
    subject: Vec<u8>,
    predicate: Vec<u8>,
    /// Bytes read, and bytes told again to new parsers.
    read: u64,
    repeated: u64,
    /// A copy of the library's base and prefixes, for the fast path; none if they may have changed.
    namespaces: Option<Namespaces>,
    /// The value of `read` before which they are not copied again, so that copying takes linear time.
    copy_after: u64,
    scratch: String,
}

impl ClauseParser {
    fn new(base: Option<&str>) -> Self {
        Self {
            parser: lenient(base).low_level(),
            fed: 0,
            previous: ClauseEnd::Statement,
            recovery: Recovery::None,
            graph: Vec::new(),
            subject: Vec::new(),
            predicate: Vec::new(),
            read: 0,
            repeated: 0,
            namespaces: None,
            copy_after: 0,
            scratch: String::new(),
        }
    }

    fn starts_statement(&self) -> bool {
        !matches!(self.previous, ClauseEnd::Semicolon | ClauseEnd::Comma)
    }

    /// Reads statements by the fast path for as long as it is sure of them, and returns their length.
    fn take_ordinary_statements(&mut self, text: &str, sink: &mut Sink<'_>) -> Flow<usize> {
        let is_ready =
            self.previous == ClauseEnd::Statement && self.recovery == Recovery::None && self.graph.is_empty();
        if !is_ready || text.trim_ascii_start().starts_with('@') {
            return Ok(0);
        }
        if self.namespaces.is_none() && self.read >= self.copy_after {
            let copy = Namespaces::new(self.parser.base_iri(), self.parser.prefixes());
            self.copy_after = self.read + copy.size() as u64;
            self.namespaces = Some(copy);
        }
        let Some(namespaces) = &self.namespaces else { return Ok(0) };
        let mut done = 0;
        loop {
            let room = sink.room().min(FAST_STATEMENT_BYTES) as usize;
            let triples_before = sink.batch.len();
            let bytes_before = sink.batch.as_nquads().len();
            let Some(length) = fast::statement(&text[done..], namespaces, &mut self.scratch, &mut sink.batch, room)
            else {
                self.read += done as u64;
                return Ok(done);
            };
            done += length;
            sink.findings.triples += (sink.batch.len() - triples_before) as u64;
            sink.spend(sink.batch.as_nquads().len() - bytes_before, &|| None)?;
            sink.commit()?;
        }
    }

    fn take(&mut self, text: &[u8], clause: &Clause, at: &dyn Fn(usize) -> Position, sink: &mut Sink<'_>) -> Flow {
        self.read += text.len() as u64;
        let goes_on = matches!(clause.end, ClauseEnd::Semicolon | ClauseEnd::Comma);
        let is_skipped = match self.recovery {
            Recovery::None => false,
            Recovery::Resume => clause.terms == 0,
            Recovery::SkipStatement | Recovery::SkipGraph => true,
        };
        if !is_skipped {
            self.parse(text, clause, at, sink)?;
        } else if clause.end == ClauseEnd::GraphClose {
            self.graph.clear();
            self.recovery = Recovery::None;
            self.restart(at, sink)?;
        } else if !goes_on && self.recovery != Recovery::SkipGraph {
            self.recovery = Recovery::None;
        }
        self.previous = clause.end;
        Ok(())
    }

    fn parse(&mut self, text: &[u8], clause: &Clause, at: &dyn Fn(usize) -> Position, sink: &mut Sink<'_>) -> Flow {
        if std::mem::replace(&mut self.recovery, Recovery::None) == Recovery::Resume {
            let predicate = if self.previous == ClauseEnd::Comma { &self.predicate[..] } else { b"" };
            self.feed(&[&self.subject[..], predicate].join(&b' '));
        }
        let [first, second] = clause.leading.clone().map(|range| &text[range]);
        let expected_terms = match self.previous {
            ClauseEnd::Comma => 1,
            ClauseEnd::Semicolon => {
                first.clone_into(&mut self.predicate);
                2
            }
            _ => {
                first.clone_into(&mut self.subject);
                second.clone_into(&mut self.predicate);
                3
            }
        };
        if is_directive(first) {
            self.namespaces = None;
            sink.spend(self.parser.base_iri().map_or(0, str::len), &|| Some(at(0)))?;
        }
        let held = sink.batch.len();
        let fault = match clause.unclosed {
            Some(offset) => Some((offset, "a string or IRI is not closed on its line".to_owned())),
            None => self.ask_library(text, clause, at, sink).inspect_err(|_| sink.retract(held))?,
        };
        if clause.end == ClauseEnd::GraphClose {
            self.graph.clear();
        }
        let Some((offset, message)) = fault else {
            if clause.end == ClauseEnd::GraphOpen {
                sink.findings.format = Some(Format::TriG);
                text.clone_into(&mut self.graph);
            }
            return sink.commit();
        };
        sink.retract(held);
        sink.error(|| Problem::new(at(offset), message))?;
        let is_named = !matches!(self.subject.first(), Some(b'[' | b'('));
        self.recovery = match clause.end {
            ClauseEnd::GraphOpen => Recovery::SkipGraph,
            ClauseEnd::Semicolon | ClauseEnd::Comma if is_named && clause.terms == expected_terms => Recovery::Resume,
            ClauseEnd::Semicolon | ClauseEnd::Comma => Recovery::SkipStatement,
            _ => Recovery::None,
        };
        self.restart(at, sink)
    }

    /// Holds the clause's statements in the sink, or says where and why it is bad.
    fn ask_library(
        &mut self,
        text: &[u8],
        clause: &Clause,
        at: &dyn Fn(usize) -> Position,
        sink: &mut Sink<'_>,
    ) -> Flow<Option<(usize, String)>> {
        let start = self.fed;
        let first = clause.leading[0].clone();
        self.feed(text);
        let mut is_silent = true;
        while let Some(next) = self.parser.parse_next() {
            is_silent = false;
            match next {
                Ok(quad) => sink.hold(quad.as_ref(), || Some(at(first.start)))?,
                Err(error) => {
                    let offset = error.location().start.offset.saturating_sub(start);
                    return Ok(Some((offset as usize, error.message().to_owned())));
                }
            }
        }
        // After some bad escapes the library waits for a closing quote that it has already passed.
        let may_be_silent =
            clause.terms == 0 || clause.end == ClauseEnd::GraphOpen || is_directive(&text[first.clone()]);
        Ok((is_silent && !may_be_silent).then(|| (first.start, "a statement is malformed".to_owned())))
    }

    fn feed(&mut self, text: &[u8]) {
        // The library looks one byte past a dot or a brace before it accepts it.
        self.parser.extend_from_slice(text);
        self.parser.extend_from_slice(b"\n");
        self.fed += text.len() as u64 + 1;
    }

    /// Replaces the parser by one that knows the base, the prefixes and the open graph.
    fn restart(&mut self, at: &dyn Fn(usize) -> Position, sink: &mut Sink<'_>) -> Flow {
        self.namespaces = None;
        let mut known = Vec::new();
        for (name, iri) in self.parser.prefixes().filter(|(_, iri)| !iri.contains(['>', '\\'])) {
            known.extend(["PREFIX ", name, ":<", iri, ">"].iter().flat_map(|part| part.bytes()));
        }
        known.extend(&self.graph);
        let base = self.parser.base_iri();
        self.repeated +=
            RESTART_BYTES + (known.len() + self.subject.len() + self.predicate.len() + base.map_or(0, str::len)) as u64;
        if self.repeated > sink.options.max_statement_bytes().saturating_add(self.read * 20) {
            return Err(sink.limit(at(0), "there are too many errors to recover from"));
        }
        self.parser = lenient(base).low_level();
        self.fed = 0;
        self.feed(&known);
        while self.parser.parse_next().is_some() {}
        Ok(())
    }

    /// What is left at the end may be cut anywhere, so none of it is used.
    fn finish(&self, rest: &Clause, at: &dyn Fn(usize) -> Position, sink: &mut Sink<'_>) -> Flow {
        if rest.terms == 0 && self.starts_statement() && self.graph.is_empty() {
            return Ok(());
        }
        sink.error(|| Problem::new(at(rest.leading[0].start), "the document ends inside a statement"))
    }
}

/// The longest start of `text` that is UTF-8.
fn utf8_start(text: &[u8]) -> &str {
    simdutf8::compat::from_utf8(text).unwrap_or_else(|error| utf8_start(&text[..error.valid_up_to()]))
}

fn is_directive(word: &[u8]) -> bool {
    word.starts_with(b"@") || clause::is_bare_directive(word)
}

fn lenient(base: Option<&str>) -> TriGParser {
    let parser = TriGParser::new().lenient();
    base.and_then(|base| parser.clone().with_base_iri(base).ok()).unwrap_or(parser)
}
