//! What a user asks of one study or several: SQL, or a named query.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use polars::prelude::DataFrame;

use super::queries::{NamedQuery, named};
use super::snapshot::Studies;
use super::{ResultValue, Snapshot, frame, layouts};
use crate::io::input;
use crate::io::output::Scratch;
use crate::query::{self, Options, OutputFormat, Rows, TableFiles};

/// The longest SQL that is read, in bytes.
const LONGEST: u64 = 1_000_000;

/// What to ask of a study.
pub enum Question {
    /// A built-in query.
    Named(&'static NamedQuery),
    /// Any SQL.
    Sql(String),
}

impl Question {
    /// Takes the name of a built-in query, the path of a file (`-` for stdin), or SQL itself.
    pub fn read(argument: &str) -> Result<Self> {
        let path = Path::new(argument);
        let is_word = !argument.contains(char::is_whitespace);
        if argument == "-" || path.is_file() && named(argument).is_err() || is_word && argument.contains(".sql") {
            let mut text = String::new();
            let read = input::open(path)?.text().take(LONGEST + 1).read_to_string(&mut text);
            ensure!(
                read.with_context(|| format!("cannot read {argument}"))? as u64 <= LONGEST,
                "{argument} has over 1 MB, so it is not a query"
            );
            // A comment ends only at LF.
            return Ok(Self::Sql(input::lines(text.as_bytes()).map(String::from_utf8_lossy).join("\n")));
        }
        if is_word { named(argument).map(Self::Named) } else { Ok(Self::Sql(argument.into())) }
    }

    /// Refuses a named query whose answer the study's source cannot tell.
    pub(crate) fn check(&self, study: &Snapshot) -> Result<()> {
        let Self::Named(NamedQuery { name, .. }) = self else { return Ok(()) };
        match study.unknown.obstacle(name) {
            Some(obstacle) => bail!("{name} is unknown for {}: {obstacle}", study.path.display()),
            None => Ok(()),
        }
    }

    /// Runs it. With several studies, every table and named result has a column `study`.
    pub fn run<'a>(&self, studies: &'a [Snapshot], options: &Options) -> Result<Rows<'a>> {
        studies.iter().try_for_each(|study| self.check(study))?;
        match (self, studies) {
            (Self::Sql(text), _) => query::run(text, &Studies(studies), options),
            (Self::Named(query), [only]) => only.stream(query, options),
            (Self::Named(query), _) => run_on_each(studies, query, options),
        }
    }
}

/// Runs a named query on each study in turn. The results pass through files, since their columns may differ.
fn run_on_each<'a>(studies: &[Snapshot], query: &NamedQuery, options: &Options) -> Result<Rows<'a>> {
    let scratch = Scratch::inside(&std::env::temp_dir())?;
    let mut sources = Vec::new();
    for (number, study) in studies.iter().enumerate() {
        let path = scratch.path().join(format!("{number}.parquet"));
        query::print(study.stream(query, options)?, OutputFormat::Parquet, Some(&path))?;
        sources.push(TableFiles { label: Studies(studies).label(study), paths: vec![path] });
    }
    Ok(Rows::of_sources(sources)?.keeping(scratch))
}

/// Every table and column, with its type and meaning. A table's own row has no column.
pub(crate) fn schema() -> Result<DataFrame> {
    let mut rows = Vec::new();
    for layout in layouts() {
        rows.push(vec![layout.name.into(), ResultValue::Null, ResultValue::Null, layout.description.into()]);
        for column in layout.columns {
            rows.push(vec![
                layout.name.into(),
                column.name.into(),
                column.kind.to_string().into(),
                column.description.into(),
            ]);
        }
    }
    frame(&["table", "column", "type", "meaning"], &rows)
}

/// Every named query, with the question that it answers.
pub(crate) fn list() -> Result<DataFrame> {
    let queries = super::queries::QUERIES.iter().sorted_by_key(|query| query.name);
    frame(
        &["name", "question"],
        &queries.map(|query| vec![query.name.into(), query.question().into()]).collect::<Vec<_>>(),
    )
}
