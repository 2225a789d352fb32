//! Reads one task's share of some RDF files, and accounts for the lines that were skipped.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::io::input::{self, Piece};
use crate::io::jobs::{self, Task};
use crate::io::progress::Monitor;
use crate::io::units;
use crate::rdf::{self, NoContexts, ParseResult, Statements, Stream};

/// The note in which each task posts its [`RdfFileCounts`].
const READ: &str = "read";

const HEAD_BYTES: usize = 16 << 10;

/// What a file, or a piece of it, held.
#[derive(Default, Serialize, Deserialize)]
struct RdfFileCounts {
    file: usize,
    statements: u64,
    errors: u64,
    first_problem: Option<String>,
}

/// Calls `each` on all threads with a file's position and a batch of its statements.
///
/// There is no base IRI, since an IRI made from a file's path would keep its ID for ever.
pub fn read(files: &[PathBuf], task: &Task, each: &(dyn Fn(usize, &Statements) -> Result<()> + Sync)) -> Result<()> {
    let size = input::size(files.iter().map(PathBuf::as_path)).map(|size| size / task.share.count() as u64);
    let meter = task.monitor.bytes("reading", size).into_meter();
    let read = |piece: &Piece| {
        let text = piece.open(meter.clone())?;
        let name = input::name(&piece.path);
        let options = rdf::Options::default();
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
        Ok(RdfFileCounts { file: piece.file, statements: summary.triples, errors: summary.errors, first_problem })
    };
    let pieces = input::pieces(files, task.share, |file| is_lines(&files[file]))?;
    task.post(READ, &pieces.par_iter().with_max_len(1).map(read).collect::<Result<Vec<_>>>()?)
}

fn is_lines(path: &Path) -> bool {
    path.is_file()
        && input::open(path).and_then(|mut file| file.peek(HEAD_BYTES)).is_ok_and(|head| rdf::is_lines(path, &head))
}

/// Fails if a file had errors and no statement. Call it in the step after [`read`], before more work is done.
pub fn ensure_readable(files: &[PathBuf], folder: &Path) -> Result<()> {
    for counts in totals(folder)? {
        ensure!(
            counts.statements > 0 || counts.errors == 0,
            "{} holds no RDF statement that can be read: {}",
            input::name(&files[counts.file]),
            counts.first_problem.unwrap_or_default()
        );
    }
    Ok(())
}

/// What each file held, over all tasks.
fn totals(folder: &Path) -> Result<Vec<RdfFileCounts>> {
    let pieces = jobs::notes::<Vec<RdfFileCounts>>(folder, READ)?.into_iter().flatten();
    let join = |a: RdfFileCounts, b: RdfFileCounts| {
        if a.file != b.file {
            return Err((a, b));
        }
        Ok(RdfFileCounts {
            file: a.file,
            statements: a.statements + b.statements,
            errors: a.errors + b.errors,
            first_problem: a.first_problem.or(b.first_problem),
        })
    };
    Ok(pieces.coalesce(join).collect())
}

/// Says which files had lines that were skipped, or gave nothing.
pub fn warn_of_bad_lines(files: &[PathBuf], folder: &Path, monitor: &Monitor) -> Result<()> {
    for counts in totals(folder)? {
        let name = input::name(&files[counts.file]);
        if let Some(problem) = counts.first_problem {
            monitor.warn(format_args!(
                "{name}: skipped {}; the first: {problem}",
                units::counted(counts.errors, "bad line")
            ));
        } else if counts.statements == 0 {
            monitor.warn(format_args!("{name} holds no RDF statement"));
        }
    }
    Ok(())
}
