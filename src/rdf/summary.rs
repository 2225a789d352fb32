//! What reading a document came to, and what was wrong with it.

use std::fmt;

use strum::{Display, EnumString, IntoStaticStr};

use super::Format;

const KEPT_PROBLEMS: usize = 5;
const MESSAGE_CHARS: usize = 240;

/// The verdict on a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ParseResult {
    /// Statements, and no error.
    Clean,
    /// Some statements and some errors.
    Partial,
    /// Statements and no error, once a JSON-LD block was mended.
    Repaired,
    /// Not RDF, or RDF that states nothing.
    NoRdf,
    /// Meant as RDF, with errors and no statement.
    Error,
    /// No statement, because a JSON-LD context could not be had.
    ContextUnavailable,
    /// Reading stopped at a limit of size or nesting. Statements before that point are kept.
    Limit,
}

impl ParseResult {
    /// The name in a study's tables.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A place in a document. Lines and columns count from 1, and columns are characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u64,
    /// The character within the line.
    pub column: u64,
}

impl Position {
    pub(super) const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it starts here.
    pub(super) fn after(mut self, text: &[u8]) -> Self {
        let mut last_line = text;
        for at in memchr::memchr2_iter(b'\n', b'\r', text) {
            self.line += u64::from(!text[at..].starts_with(b"\r\n"));
            self.column = 1;
            last_line = &text[at + 1..];
        }
        self.column += last_line.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
        self
    }
}

/// One thing that was wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Where; for a fault of meaning in JSON-LD, where its block starts.
    pub position: Option<Position>,
    /// What, on one line and free of control characters.
    pub message: String,
}

impl Problem {
    pub(super) fn new(position: impl Into<Option<Position>>, message: impl fmt::Display) -> Self {
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let message = message.to_string().chars().take(MESSAGE_CHARS).map(printable).collect();
        Self { position: position.into(), message }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// What reading a document came to.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The format of its content; `None` when there was no statement.
    pub format: Option<Format>,
    /// The format that its media type names.
    pub declared: Option<Format>,
    /// The verdict.
    pub result: ParseResult,
    /// Statements: the distinct ones of a [`Document`](super::Document), all of a stream.
    pub triples: u64,
    /// Lines, statements, elements and script blocks that were skipped.
    pub errors: u64,
    /// The first few errors. A limit that was met comes first.
    pub problems: Vec<Problem>,
}

/// A [`Summary`] in the making.
#[derive(Default)]
pub(super) struct SummaryBuilder {
    pub format: Option<Format>,
    pub triples: u64,
    pub errors: u64,
    pub problems: Vec<Problem>,
    pub repaired: bool,
    pub lacks_context: bool,
    pub limited: bool,
}

impl SummaryBuilder {
    /// Counts an error. Only the first few are described, since finding a position takes a pass.
    pub fn error(&mut self, describe: impl FnOnce() -> Problem) {
        self.errors += 1;
        if self.problems.len() < KEPT_PROBLEMS {
            self.problems.push(describe());
        }
    }

    /// Adds the findings of a block that follows `lines` lines.
    pub fn add(&mut self, block: Self, lines: u64) {
        if self.format != Some(Format::NQuads) {
            self.format = block.format;
        }
        self.triples += block.triples;
        self.errors += block.errors;
        let room = KEPT_PROBLEMS.saturating_sub(self.problems.len());
        for mut problem in block.problems.into_iter().take(room) {
            if let Some(position) = &mut problem.position {
                position.line += lines;
            }
            self.problems.push(problem);
        }
    }

    pub fn summary(self, declared: Option<Format>) -> Summary {
        let result = match (self.triples, self.errors) {
            _ if self.limited => ParseResult::Limit,
            (0, _) if self.lacks_context => ParseResult::ContextUnavailable,
            (0, 0) => ParseResult::NoRdf,
            (0, _) => ParseResult::Error,
            (_, 0) if self.repaired => ParseResult::Repaired,
            (_, 0) => ParseResult::Clean,
            _ => ParseResult::Partial,
        };
        // N-Triples served as Turtle is Turtle, and not a wrong label.
        let format = self.format.filter(|_| self.triples > 0);
        let format = format.map(|found| declared.filter(|it| it.includes(found)).unwrap_or(found));
        let Self { triples, errors, problems, .. } = self;
        Summary { format, declared, result, triples, errors, problems }
    }
}
