//! SQL over one study or several, with errors that say what to try.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use polars::prelude::*;
use polars::sql::SQLContext;

use super::queries::{Query, Route, named};
use super::{Snapshot, Value, frame, layouts};
use crate::io::input;

/// The longest SQL that is read, in bytes.
const LONGEST: u64 = 1_000_000;

/// What to ask of a study.
pub enum Question {
    /// A built-in query.
    Named(&'static Query),
    /// Any SQL.
    Sql(String),
}

impl Question {
    /// Takes the name of a built-in query, the path of a file (`-` for stdin), or SQL itself.
    pub fn read(argument: &str) -> Result<Self> {
        let (path, word) = (Path::new(argument), !argument.contains(char::is_whitespace));
        if argument == "-" || path.is_file() && named(argument).is_err() || word && argument.contains(".sql") {
            let mut text = String::new();
            let read = input::open(path)?.text().take(LONGEST + 1).read_to_string(&mut text);
            ensure!(
                read.with_context(|| format!("cannot read {argument}"))? as u64 <= LONGEST,
                "{argument} has over 1 MB, so it is not a query"
            );
            // A comment ends only at LF.
            return Ok(Self::Sql(input::lines(text.as_bytes()).map(String::from_utf8_lossy).join("\n")));
        }
        if word { named(argument).map(Self::Named) } else { Ok(Self::Sql(argument.into())) }
    }

    /// Refuses a named query whose answer the study's source cannot tell.
    pub fn check(&self, study: &Snapshot) -> Result<()> {
        let Self::Named(Query { name, .. }) = self else { return Ok(()) };
        let lacks = "bodies are only in WARC files, and an access log's redirect targets only in --redirects files";
        ensure!(study.unknown.answers(name), "{name} is unknown for {}: {lacks}", study.path.display());
        Ok(())
    }

    /// Plans the answer. With several studies, every table and named result has a column `study`.
    pub fn plan(&self, studies: &[Snapshot]) -> Result<LazyFrame> {
        studies.iter().try_for_each(|study| self.check(study))?;
        match self {
            Self::Sql(text) => plan(text, |name| stacked(studies, |study| study.table(name))),
            Self::Named(query) => stacked(studies, |study| match query.route {
                Route::Streamed => plan(query.text, |name| study.table(name)),
                _ => Ok(study.run(query)?.lazy()),
            }),
        }
    }
}

fn stacked(studies: &[Snapshot], each: impl Fn(&Snapshot) -> Result<LazyFrame>) -> Result<LazyFrame> {
    if let [only] = studies {
        return each(only);
    }
    let labelled = |study: &Snapshot| {
        let label = lit(study.path.components().as_path().display().to_string()).alias("study");
        Ok(each(study)?.with_column(label).select([col("study"), all().exclude_cols(["study"]).as_expr()]))
    };
    let frames = studies.iter().map(labelled).collect::<Result<Vec<_>>>()?;
    Ok(concat(frames, UnionArgs { to_supertypes: true, ..Default::default() })?)
}

/// Plans `sql`, and asks `table` for only those of a study's tables that it reads.
pub(super) fn plan(sql: &str, table: impl Fn(&str) -> Result<LazyFrame>) -> Result<LazyFrame> {
    let mut context = SQLContext::new();
    let statement = super::dialect::rewrite(sql)?;
    for name in &statement.tables {
        if let Some(layout) = layouts().find(|layout| layout.name.eq_ignore_ascii_case(name)) {
            context.register(name, table(layout.name)?);
        }
    }
    let mut plan = context.execute(&statement.text).map_err(explain)?;
    plan.collect_schema().map_err(explain)?;
    Ok(plan)
}

/// Runs a plan whose result is small, in bounded memory where polars can.
pub(super) fn collect(plan: LazyFrame) -> Result<DataFrame> {
    Ok(plan.collect().map_err(explain)?)
}

/// Polars' error without its query plan, and with the likely fix.
pub fn explain(error: PolarsError) -> Error {
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default();
    let quoted = cause.split(['"', '\'']).nth(1).unwrap_or_default();
    let schema = "`ldhealth query --schema` shows every table and column";
    if cause.contains("unable to find column") || cause.contains("no column named") {
        let hint = suggestion(quoted, layouts().flat_map(|layout| layout.columns).map(|column| column.name));
        let (_, valid) = cause.split_once("valid columns: ").unwrap_or_default();
        let hint = if valid.is_empty() { hint } else { suggestion(quoted, valid.split('"').skip(1).step_by(2)) };
        anyhow!("there is no column \"{quoted}\" here{hint}. Text goes in single quotes; {schema}")
    } else if cause.contains("relation") && cause.contains("was not found") {
        let tables = || layouts().map(|layout| layout.name);
        anyhow!(
            "there is no table \"{quoted}\"{}. The tables are {}",
            suggestion(quoted, tables()),
            tables().join(", ")
        )
    } else {
        anyhow!(
            "the query cannot run: {cause:.300}. The dialect is polars SQL; DuckDB reads the same files, and has more"
        )
    }
}

/// A "did you mean" for a misspelt word, or nothing.
pub(super) fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let scored =
        known.filter(|name| *name != word).map(|name| (strsim::jaro_winkler(&word.to_lowercase(), name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!(" (did you mean \"{name}\"?)"),
        _ => String::new(),
    }
}

/// Every table and column, with its type and meaning. A table's own row has no column.
pub fn schema() -> Result<DataFrame> {
    let mut rows = Vec::new();
    for layout in layouts() {
        rows.push(vec![layout.name.into(), Value::Null, Value::Null, layout.description.into()]);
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
pub fn list() -> Result<DataFrame> {
    let queries = super::queries::QUERIES.iter().sorted_by_key(|query| query.name);
    frame(
        &["name", "question"],
        &queries.map(|query| vec![query.name.into(), query.question().into()]).collect::<Vec<_>>(),
    )
}
