//! Reads one task's share of some RDF files, and accounts for the lines that were skipped.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::io::input::{self, Piece, Share};
use crate::io::jobs;
use crate::io::progress::Monitor;
use crate::io::units;
use crate::rdf::{self, NoContexts, ParseResult, Statements, Stream};

/// The note in which a task posts what [`read`] returned.
pub const READ: &str = "read";

const HEAD_BYTES: usize = 16 << 10;

/// What a file, or a piece of it, held.
#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    file: usize,
    statements: u64,
    errors: u64,
    first_problem: Option<String>,
}

/// Calls `each` on all threads with a file's position and a batch of its statements.
///
/// There is no base IRI, since an IRI made from a file's path would keep its ID for ever.
pub fn read(
    files: &[PathBuf],
    share: Share,
    each: &(dyn Fn(usize, &Statements) -> Result<()> + Sync),
) -> Result<Vec<Reading>> {
    let size = input::size(files.iter().map(PathBuf::as_path)).map(|size| size / share.count() as u64);
    let meter = Monitor::stderr().bytes("reading", size).into_meter();
    let read = |piece: &Piece| {
        let text = piece.open(meter.clone())?;
        let (name, options) = (input::name(&piece.path), rdf::Options::default());
        let summary = Stream::new(text, None, None, &options, &NoContexts).for_each(|batch| each(piece.file, batch))?;
        let first_problem = summary.problems.first().map(|problem| match piece.start() {
            0 => problem.to_string(),
            start => format!("counting from byte {start}, {problem}"),
        });
        ensure!(
            summary.result != ParseResult::Limit,
            "{name} was not read to its end: {}",
            first_problem.unwrap_or_default()
        );
        Ok(Reading { file: piece.file, statements: summary.triples, errors: summary.errors, first_problem })
    };
    let pieces = input::pieces(files, share, |file| is_lines(&files[file]))?;
    pieces.par_iter().with_max_len(1).map(read).collect()
}

fn is_lines(path: &Path) -> bool {
    path.is_file()
        && input::open(path).and_then(|mut file| file.peek(HEAD_BYTES)).is_ok_and(|head| rdf::is_lines(path, &head))
}

/// What each file held, over all tasks. A file without a statement is an error, unless it has nothing to read.
pub fn totals(files: &[PathBuf], folder: &Path) -> Result<Vec<Reading>> {
    let pieces = jobs::notes::<Vec<Reading>>(folder, READ)?.into_iter().flatten();
    let join = |a: Reading, b: Reading| {
        if a.file != b.file {
            return Err((a, b));
        }
        let (statements, errors) = (a.statements + b.statements, a.errors + b.errors);
        Ok(Reading { file: a.file, statements, errors, first_problem: a.first_problem.or(b.first_problem) })
    };
    let totals: Vec<_> = pieces.coalesce(join).collect();
    for reading in &totals {
        ensure!(
            reading.statements > 0 || reading.errors == 0,
            "{} holds no RDF statement that can be read: {}",
            input::name(&files[reading.file]),
            reading.first_problem.as_deref().unwrap_or_default()
        );
    }
    Ok(totals)
}

/// Says which files had lines that were skipped, or gave nothing.
pub fn warn_of_bad_lines(files: &[PathBuf], folder: &Path) -> Result<()> {
    for reading in totals(files, folder)? {
        let name = input::name(&files[reading.file]);
        if let Some(problem) = reading.first_problem {
            Monitor::stderr().note(format_args!(
                "warning: {name}: skipped {}; the first: {problem}",
                units::counted(reading.errors, "bad line")
            ));
        } else if reading.statements == 0 {
            Monitor::stderr().note(format_args!("warning: {name} holds no RDF statement"));
        }
    }
    Ok(())
}
