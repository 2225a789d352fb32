//! Statements as canonical N-Quads text, so that equal terms are equal strings.

use std::fmt;

use foldhash::{HashMap, HashSet, HashSetExt};

/// An IRI, blank node or literal in canonical N-Triples form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term<'a>(pub(super) &'a str);

impl<'a> Term<'a> {
    /// The term as N-Triples writes it, with its brackets or quotes.
    pub fn as_str(self) -> &'a str {
        self.0
    }

    /// The IRI, if the term is one. It is absolute and valid, and spelled as the document has it.
    pub fn iri(self) -> Option<&'a str> {
        self.0.strip_prefix('<')?.strip_suffix('>')
    }

    /// The label, if the term is a blank node.
    pub fn blank(self) -> Option<&'a str> {
        self.0.strip_prefix("_:")
    }
}

impl fmt::Display for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// One triple, with its graph if the document names one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Statement<'a> {
    /// An IRI or a blank node.
    pub subject: Term<'a>,
    /// An IRI.
    pub predicate: Term<'a>,
    /// Any term.
    pub object: Term<'a>,
    /// An IRI or a blank node; `None` for the default graph.
    pub graph: Option<Term<'a>>,
}

impl<'a> Statement<'a> {
    fn terms(self) -> [Option<Term<'a>>; 4] {
        [Some(self.subject), Some(self.predicate), Some(self.object), self.graph]
    }
}

/// A list of statements in one buffer.
#[derive(Clone, Debug, Default)]
pub struct Statements {
    text: String,
    /// For each statement, where its subject, predicate, object and line end in `text`.
    ends: Vec<[usize; 4]>,
}

impl Statements {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ends: Vec::with_capacity(bytes / 100) }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// All of them as N-Quads, one a line.
    pub fn as_nquads(&self) -> &str {
        &self.text
    }

    /// Each of them, in order.
    pub fn iter(&self) -> impl Iterator<Item = Statement<'_>> {
        let mut next = 0;
        self.ends.iter().map(move |&[subject, predicate, object, line]| {
            let start = std::mem::replace(&mut next, line);
            let graph_end = line - " .\n".len();
            Statement {
                subject: Term(&self.text[start..subject]),
                predicate: Term(&self.text[subject + 1..predicate]),
                object: Term(&self.text[predicate + 1..object]),
                graph: (graph_end > object).then(|| Term(&self.text[object + 1..graph_end])),
            }
        })
    }

    /// Adds the statement that was read from `line`, in one piece if the line has its form already.
    #[inline]
    pub(super) fn push_line(&mut self, statement: Statement<'_>, line: &str) {
        let start = self.text.len();
        let subject = statement.subject.0.len();
        let predicate = subject + 1 + statement.predicate.0.len();
        let object = predicate + 1 + statement.object.0.len();
        let is_space = |at| line.as_bytes().get(at) == Some(&b' ');
        let is_canonical = line.len() == object + " .".len() && [subject, predicate, object].into_iter().all(is_space);
        if !is_canonical {
            return self.push(statement);
        }
        self.text.push_str(line);
        self.text.push('\n');
        self.ends.push([start + subject, start + predicate, start + object, self.text.len()]);
    }

    pub(super) fn push(&mut self, statement: Statement<'_>) {
        let copy = |term: Term<'_>, text: &mut String| {
            text.push_str(term.0);
            Ok::<(), std::convert::Infallible>(())
        };
        let Ok(()) = self.push_with(statement.terms(), copy);
    }

    /// Adds a statement whose terms `write` spells, or nothing if it refuses one.
    pub(super) fn push_with<T, E>(
        &mut self,
        terms: [Option<T>; 4],
        mut write: impl FnMut(T, &mut String) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut ends = [0; 4];
        for (end, term) in ends.iter_mut().zip(terms) {
            let Some(term) = term else { continue };
            write(term, &mut self.text).inspect_err(|_| self.truncate(self.len()))?;
            *end = self.text.len();
            self.text.push(' ');
        }
        self.text.push_str(".\n");
        ends[3] = self.text.len();
        self.ends.push(ends);
        Ok(())
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.ends.truncate(len);
        self.text.truncate(self.ends.last().map_or(0, |ends| ends[3]));
    }

    /// Drops repeats, and numbers the blank nodes so that reading twice gives the same text.
    pub(super) fn into_distinct(self) -> Self {
        let mut seen = HashSet::with_capacity(self.len());
        let mut start = 0;
        let mut is_new = |ends: &[usize; 4]| seen.insert(&self.text[std::mem::replace(&mut start, ends[3])..ends[3]]);
        let fresh: Vec<bool> = self.ends.iter().map(&mut is_new).collect();
        if !fresh.contains(&false) && !self.text.contains("_:") {
            return self;
        }
        let mut distinct = Self::with_capacity(self.text.len());
        let mut numbers: HashMap<&str, usize> = HashMap::default();
        for (statement, _) in self.iter().zip(fresh).filter(|(_, fresh)| *fresh) {
            let Ok(()) = distinct.push_with(statement.terms(), |term, text| {
                match term.blank() {
                    Some(label) => {
                        let next = numbers.len();
                        text.push_str("_:b");
                        text.push_str(itoa::Buffer::new().format(*numbers.entry(label).or_insert(next)));
                    }
                    None => text.push_str(term.0),
                }
                Ok::<(), std::convert::Infallible>(())
            });
        }
        distinct
    }
}
