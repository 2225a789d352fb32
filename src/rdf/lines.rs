//! N-Triples and N-Quads, a line at a time, so that a bad line costs only itself.
//!
//! A line whose terms are already in canonical form is split in place. Every other line goes to
//! the library.

use oxrdf::vocab::{rdf, xsd};
use oxttl::NQuadsParser;

use super::canonical::{self, canonical_string_len, is_language, plain_iri_len};
use super::guard::guarded;
use super::sink::Sink;
use super::summary::SummaryBuilder;
use super::{Format, Options, Position, Problem, Statement, Statements, Term};
use crate::io::input;

/// Calls `visit` with each statement in a block of whole N-Triples or N-Quads lines, and returns
/// the number of bad lines.
///
/// ```
/// let mut objects = Vec::new();
/// let block = b"<urn:a> <urn:p> \"caf\\u00E9\"@FR .\nnot a statement\n";
/// let bad = ldhealth::rdf::read_lines(block, |it| objects.push(it.object.to_string()));
/// assert_eq!((objects, bad), (vec!["\"café\"@fr".to_owned()], 1));
/// ```
pub fn read_lines(block: &[u8], mut visit: impl FnMut(Statement<'_>)) -> u64 {
    scan(block, &mut |statement, _| visit(statement)).errors
}

/// The statements of a block of lines.
pub(super) struct ParsedLines {
    pub statements: Statements,
    pub findings: SummaryBuilder,
}

impl ParsedLines {
    pub fn read(text: &[u8]) -> Self {
        let mut statements = Statements::with_capacity(text.len() + 1);
        let findings = scan(text, &mut |statement, line| statements.push_line(statement, line));
        Self { statements, findings }
    }
}

/// Calls `visit` with each statement and, if its terms were taken from its line as they stood, with that line.
fn scan(block: &[u8], visit: &mut dyn FnMut(Statement<'_>, &str)) -> SummaryBuilder {
    let text = simdutf8::basic::from_utf8(block).ok();
    let mut doubtful = Sink::new(&Options::default());
    let (mut triples, mut has_graph) = (0, false);
    let mut take = |statement: Statement<'_>, line: &str| {
        triples += 1;
        has_graph |= statement.graph.is_some();
        visit(statement, line);
    };
    let mut last_predicate = None;
    for (bytes, line) in input::lines(block).zip(1..) {
        let start = bytes.as_ptr().addr() - block.as_ptr().addr();
        let valid = text.map(|text| &text[start..start + bytes.len()]).or_else(|| str::from_utf8(bytes).ok());
        if let Some(statement) = valid.and_then(|valid| split(valid, last_predicate)) {
            last_predicate = Some(statement.predicate);
            take(statement, valid.unwrap_or_default());
        } else if !bytes.is_empty() {
            ask_library(bytes, line, &mut doubtful);
            doubtful.batch.iter().for_each(|statement| take(statement, ""));
        }
    }
    let format = Some(if has_graph { Format::NQuads } else { Format::NTriples });
    SummaryBuilder { format, triples, ..doubtful.findings }
}

/// Leaves the statement of `text`, if it has a sound one, as the only one in the sink's batch.
fn ask_library(text: &[u8], line: u64, sink: &mut Sink<'_>) {
    sink.batch.truncate(0);
    let at = |column: u64| Position { line, column: column + 1 };
    let _ = guarded(sink, |sink| {
        match NQuadsParser::new().lenient().for_slice(text).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([]) => Ok(()),
            Ok([quad]) => {
                canonical::push(&mut sink.batch, quad.as_ref()).or_else(|bad| sink.error(|| Problem::new(at(0), bad)))
            }
            Ok(_) => sink.error(|| Problem::new(at(0), "a line holds more than one statement")),
            Err(error) => sink.error(|| Problem::new(at(error.location().start.column), error.message())),
        }
    });
}

/// The statement of a line that is surely valid and canonical, but for its spaces.
/// The line before often has the same predicate, which is then not checked again.
fn split<'a>(line: &'a str, last_predicate: Option<Term<'_>>) -> Option<Statement<'a>> {
    let (subject, rest) = term(line, node_len)?;
    let repeated = last_predicate.filter(|last| rest.starts_with(last.0));
    let (predicate, rest) = term(rest, |text| repeated.map(|last| last.0.len()).or_else(|| iri_len(text)))?;
    let (object, rest) = term(rest, |text| literal_len(text).or_else(|| node_len(text)))?;
    let (graph, rest) = term(rest, node_len).map_or((None, rest), |(graph, rest)| (Some(graph), rest));
    let is_end = skip_spaces(rest.strip_prefix('.')?).is_empty();
    is_end.then_some(Statement { subject, predicate, object, graph })
}

fn term(text: &str, len: impl Fn(&str) -> Option<usize>) -> Option<(Term<'_>, &str)> {
    let (term, rest) = text.split_at(len(text)?);
    Some((Term(term), skip_spaces(rest)))
}

fn skip_spaces(text: &str) -> &str {
    &text[text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..]
}

fn iri_len(text: &str) -> Option<usize> {
    let inner = text.as_bytes().strip_prefix(b"<")?;
    let len = plain_iri_len(inner)?;
    (inner.get(len) == Some(&b'>')).then_some(len + 2)
}

fn node_len(text: &str) -> Option<usize> {
    let Some(label) = text.strip_prefix("_:") else { return iri_len(text) };
    let len = label.bytes().take_while(u8::is_ascii_alphanumeric).count();
    (len > 0 && label[len..].starts_with([' ', '\t'])).then_some(len + 2)
}

fn literal_len(text: &str) -> Option<usize> {
    let at = canonical_string_len(text.as_bytes())?;
    let suffix = &text[at..];
    if let Some(tag) = suffix.strip_prefix('@') {
        let len = tag.bytes().take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')).count();
        is_language(&tag[..len]).then_some(at + 1 + len)
    } else if let Some(datatype) = suffix.strip_prefix("^^") {
        let len = iri_len(datatype)?;
        let iri = &datatype[1..len - 1];
        (iri != xsd::STRING.as_str() && iri != rdf::LANG_STRING.as_str()).then_some(at + 2 + len)
    } else {
        Some(at)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LINES: [&str; 4] = [
        r#"<http://a.test:80/s?q#f> <http://v.test/p%20> "a\n\"é"@en-gb ."#,
        "_:b1\t<urn:p> _:b2 <http://g.test> .",
        r#"<mailto:a@b> <urn:p> "1"^^<http://www.w3.org/2001/XMLSchema#strin> _:g ."#,
        "<http://a.test/Björk><urn:p><http://b.test/（>.",
    ];
    const PIECES: [&str; 30] = [
        "", " ", "<", ">", "\"", "\\", "#", "%", ":", "/", "@", "-", ".", "^^", "_:", "[", "A", "g", "1", "\t",
        "\u{7f}", "\u{80}", "\u{a0}", "\u{e000}", "\u{fdd0}", "\u{fffe}", "😀", "\\u00e9", "|", "?",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5_000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_fast_path_agrees_with_the_library(
            line in select(&LINES[..]),
            edits in prop::collection::vec((0..80usize, 0..2usize, select(&PIECES[..])), 0..3),
        ) {
            let mut chars: Vec<char> = line.chars().collect();
            for (at, cut, piece) in edits {
                let at = at.min(chars.len() - 1);
                chars.splice(at..at + cut, piece.chars());
            }
            let line = String::from_iter(chars);
            if let Some(statement) = split(&line, None) {
                let mut ours = Statements::default();
                ours.push_line(statement, &line);
                let theirs: Result<Vec<_>, _> = NQuadsParser::new().for_slice(&line).collect();
                prop_assert_eq!(ours.as_nquads(), format!("{} .\n", theirs.unwrap()[0]));
            }
        }
    }

    #[test]
    fn canonical_lines_take_the_fast_path() {
        assert!(LINES.iter().take(3).all(|line| split(line, None).is_some()));
    }
}
