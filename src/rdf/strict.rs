//! The Turtle family by its specifications alone: the library, with no recovery.

use std::io::{ErrorKind, Read};

use oxrdf::{GraphName, Quad, Triple};
use oxttl::{NQuadsParser, NTriplesParser, TriGParser, TurtleParseError, TurtleParser};

use super::sink::{Flow, Sink, Stop};
use super::{Format, Position, Problem};

/// Reads `format`, which is N-Triples, N-Quads, Turtle or TriG.
pub(super) fn read(input: &mut dyn Read, format: Format, base: Option<&str>, sink: &mut Sink<'_>) -> Flow {
    sink.findings.format = Some(format);
    let quad = |next: Result<Triple, _>| next.map(|triple| triple.in_graph(GraphName::DefaultGraph));
    let quads: Box<dyn Iterator<Item = Result<Quad, TurtleParseError>>> = match format {
        Format::NTriples => Box::new(NTriplesParser::new().for_reader(input).map(quad)),
        Format::NQuads => Box::new(NQuadsParser::new().for_reader(input)),
        Format::Turtle => {
            let parser = base.and_then(|base| TurtleParser::new().with_base_iri(base).ok());
            Box::new(parser.unwrap_or_default().for_reader(input).map(quad))
        }
        _ => {
            let parser = base.and_then(|base| TriGParser::new().with_base_iri(base).ok());
            Box::new(parser.unwrap_or_default().for_reader(input))
        }
    };
    for next in quads {
        match next {
            Ok(quad) => sink.quad(quad.as_ref(), || None)?,
            Err(TurtleParseError::Syntax(error)) => {
                let start = error.location().start;
                let at = Position { line: start.line + 1, column: start.column + 1 };
                sink.error(|| Problem::new(at, error.message()))?;
            }
            Err(TurtleParseError::Io(error)) if error.kind() == ErrorKind::OutOfMemory => {
                return Err(sink.limit(None, error));
            }
            Err(TurtleParseError::Io(error)) => return Err(Stop::from(error)),
        }
    }
    Ok(())
}
