//! Where every reader puts its statements and its errors.

use std::fmt::Display;

use oxrdf::{GraphNameRef, QuadRef};

use super::canonical::{self, BadTerm};
use super::options::MAX_DEPTH;
use super::summary::SummaryBuilder;
use super::{Format, Options, Position, Problem, Statements};

/// The size of the batches that a stream hands on.
pub(super) const BATCH_BYTES: usize = 1 << 20;

/// Why a reader ends before its input does.
pub(super) enum Stop {
    /// The findings have the reason: a limit, or an error that cannot be passed.
    Recorded,
    /// These JSON-LD contexts have to be fetched first.
    Needs(Vec<String>),
    /// The input could not be read, or the output not written.
    Failed(anyhow::Error),
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.into())
    }
}

pub(super) type Flow<T = ()> = Result<T, Stop>;

/// Takes a batch. It may swap the batch for another buffer, which is then cleared.
pub(super) type Deliver<'a> = &'a mut (dyn FnMut(&mut Statements) -> anyhow::Result<()> + Send);

/// Collects statements, and hands them on in batches if it has someone to hand them to.
pub(super) struct Sink<'a> {
    pub options: Options,
    pub findings: SummaryBuilder,
    pub batch: Statements,
    pub deliver: Option<Deliver<'a>>,
    /// The remote contexts that the document has named so far.
    pub context_urls: Vec<String>,
    /// An estimate of the work that its JSON-LD has taken so far.
    pub steps: u64,
    /// Bytes built since the last delivery.
    spent: u64,
}

impl<'a> Sink<'a> {
    pub fn delivering(options: &Options, deliver: Deliver<'a>) -> Self {
        Self { deliver: Some(deliver), ..Self::new(options) }
    }

    pub fn new(options: &Options) -> Self {
        Self {
            options: *options,
            findings: SummaryBuilder::default(),
            batch: Statements::default(),
            deliver: None,
            context_urls: Vec::new(),
            steps: 0,
            spent: 0,
        }
    }

    /// Takes a statement for good.
    pub fn quad(&mut self, quad: QuadRef<'_>, at: impl Fn() -> Option<Position>) -> Flow {
        self.hold(quad, at)?;
        self.commit()
    }

    /// Takes a statement that [`Self::retract`] can still undo.
    pub fn hold(&mut self, quad: QuadRef<'_>, at: impl Fn() -> Option<Position>) -> Flow {
        match self.try_hold(quad, &at)? {
            Err(bad) if self.findings.format == Some(Format::Html) && bad.is_template(quad.object) => Ok(()),
            held => held.or_else(|bad| self.error(|| Problem::new(at(), bad))),
        }
    }

    /// As [`Self::hold`], but leaves a bad term to the caller.
    pub fn try_hold(&mut self, quad: QuadRef<'_>, at: &dyn Fn() -> Option<Position>) -> Flow<Result<(), BadTerm>> {
        let graph = match quad.graph_name {
            GraphNameRef::NamedNode(node) => node.as_str(),
            GraphNameRef::BlankNode(node) => node.as_str(),
            GraphNameRef::DefaultGraph => "",
        };
        self.spend(canonical::size(quad.into()) + graph.len(), at)?;
        Ok(canonical::push(&mut self.batch, quad).map(|()| self.findings.triples += 1))
    }

    /// Counts bytes that a reader has built, whether or not they are kept.
    pub fn spend(&mut self, bytes: usize, at: &dyn Fn() -> Option<Position>) -> Flow {
        self.spent += bytes as u64;
        if self.spent > self.options.max_statement_bytes() { Err(self.too_many_statements(at())) } else { Ok(()) }
    }

    /// The bytes that a reader may still build.
    pub fn room(&self) -> u64 {
        self.options.max_statement_bytes().saturating_sub(self.spent)
    }

    /// Undoes the statements held since the batch had `len`.
    pub fn retract(&mut self, len: usize) {
        self.findings.triples -= (self.batch.len() - len) as u64;
        self.batch.truncate(len);
    }

    pub fn commit(&mut self) -> Flow {
        let is_due = self.spent >= self.options.max_bytes.min(BATCH_BYTES as u64);
        if is_due { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Flow {
        if let Some(deliver) = &mut self.deliver {
            if !self.batch.is_empty() {
                deliver(&mut self.batch).map_err(Stop::Failed)?;
            }
            self.batch.truncate(0);
            self.spent = 0;
        }
        Ok(())
    }

    /// Counts an error, which ends a strict reading.
    pub fn error(&mut self, describe: impl FnOnce() -> Problem) -> Flow {
        self.findings.error(describe);
        if self.options.strict { Err(Stop::Recorded) } else { Ok(()) }
    }

    pub fn limit(&mut self, at: impl Into<Option<Position>>, message: impl Display) -> Stop {
        self.findings.limited = true;
        self.findings.errors += 1;
        self.findings.problems.insert(0, Problem::new(at, message));
        Stop::Recorded
    }

    pub fn too_deep(&mut self, at: impl Into<Option<Position>>) -> Stop {
        self.limit(at, format_args!("nesting is deeper than {MAX_DEPTH}"))
    }

    pub fn too_long(&mut self, at: impl Into<Option<Position>>, what: &str) -> Stop {
        let max = self.options.max_bytes;
        self.limit(at, format_args!("{what} takes more than {max} bytes (see --max-body)"))
    }

    pub fn too_many_statements(&mut self, at: impl Into<Option<Position>>) -> Stop {
        let max = self.options.max_statement_bytes();
        self.limit(at, format_args!("the statements would take more than {max} bytes (20 times --max-body)"))
    }
}
