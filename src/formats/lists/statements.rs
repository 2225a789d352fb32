//! The subjects and objects of RDF.

use anyhow::{Result, ensure};

use super::sink::{LinkSink, Links, Remark};
use crate::io::input::{Block, Input};
use crate::rdf::{self, ParseResult, Statement};

/// With `predicates`, only their objects are taken.
fn add_statement(links: &mut dyn Links, statement: Statement<'_>, predicates: &[String]) {
    if predicates.is_empty() {
        if let Some(subject) = statement.subject.iri() {
            links.add(subject);
        }
    } else if !predicates.iter().any(|predicate| statement.predicate.iri() == Some(predicate)) {
        return;
    }
    if let Some(object) = statement.object.iri() {
        links.add(object);
    }
}

/// Reads N-Triples or N-Quads.
pub(super) fn read_lines(text: Input, predicates: &[String], sink: &dyn LinkSink) -> Result<()> {
    let read = |(): &mut (), block: Block<'_>| {
        sink.batch(&mut |links| {
            let add = |statement: Statement<'_>| add_statement(links, statement, predicates);
            let errors = rdf::read_lines(block.bytes, add);
            links.remark(Remark::BadRdf, errors, None);
            Ok(())
        })
    };
    text.par_blocks(|| (), read).map(drop)
}

/// Reads RDF in any syntax.
pub(super) fn read(text: Input, predicates: &[String], sink: &dyn LinkSink) -> Result<()> {
    let name = text.name().to_owned();
    let read = |batch: &rdf::Statements| {
        sink.batch(&mut |links| {
            batch.iter().for_each(|statement| add_statement(links, statement, predicates));
            Ok(())
        })
    };
    // Against this base, a relative IRI is skipped by itself and not with its whole statement.
    let summary = rdf::Stream::new(text, None, Some("file:///"), &rdf::Options::default(), &rdf::NoContexts)
        .for_each(read)
        .map_err(|error| if error.is::<rdf::NeedsContexts>() { error.context(name.clone()) } else { error })?;
    let cause = summary.problems.last().map(|problem| format!(" ({})", problem.message)).unwrap_or_default();
    ensure!(
        !matches!(summary.result, ParseResult::Limit | ParseResult::ContextUnavailable),
        "{name} cannot be read to its end{cause}; convert it to N-Triples"
    );
    sink.batch(&mut |links| {
        links.remark(Remark::BadRdf, summary.errors, None);
        Ok(())
    })
}
