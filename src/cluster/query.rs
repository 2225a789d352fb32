//! SQL over a study, run by Spark.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use polars::prelude::{IntoLazy, LazyFrame};
use serde_json::{Map, json};

use super::Spark;
use super::submit::{Plan, path_text};
use crate::analysis::queries::HOSTS_VIEW;
use crate::analysis::sql::Question;
use crate::analysis::{Snapshot, layouts, scan_parquet};
use crate::io::output::Scratch;
use crate::study::table::{self, Kind, Layout};

const HOSTS: &str = "hosts";

/// Results that lie in a scratch folder for as long as this lives.
pub struct Answers {
    /// One for each question.
    pub frames: Vec<LazyFrame>,
    _scratch: Scratch,
}

impl Spark {
    /// Answers all `questions` in one job. Results pass through a hidden folder in `shared`.
    pub fn query(&self, study: &Snapshot, questions: &[Question], shared: &Path) -> Result<Answers> {
        questions.iter().try_for_each(|question| question.check(study))?;
        let scratch = Scratch::inside(shared)?;
        let text = |path: &PathBuf| path_text(&std::path::absolute(path)?);
        let folders = (0..questions.len()).map(|number| scratch.path().join(number.to_string())).collect_vec();
        let mut tables = Map::new();
        for layout in layouts().filter(|layout| layout.name != HOSTS) {
            let files: Vec<_> = study.files(layout.name)?.iter().map(text).try_collect()?;
            tables.insert(layout.name.into(), json!({ "files": files, "schema": schema(layout) }));
        }
        let sql = questions.iter().map(|question| match question {
            Question::Named(query) => query.sql(),
            Question::Sql(text) => text.clone(),
        });
        let results = sql.zip(&folders).map(|(sql, folder)| Ok((sql, text(folder)?))).collect::<Result<Vec<_>>>()?;
        let query = Some(json!({ "tables": tables, "views": { HOSTS: HOSTS_VIEW }, "results": results }));
        self.submit(&Plan {
            name: "query",
            folder: scratch.path(),
            shared: &[&study.path],
            stages: Vec::new(),
            query,
        })?;
        let answer = |(question, folder): (&Question, &PathBuf)| {
            let rows = scan_parquet(&table::files(folder)?)?;
            match question {
                Question::Named(_) if study.unknown.bodies => Ok(study.unknown.mask(rows.collect()?)?.lazy()),
                _ => Ok(rows),
            }
        };
        let frames = questions.iter().zip(&folders).map(answer).collect::<Result<_>>()?;
        Ok(Answers { frames, _scratch: scratch })
    }
}

/// A table's columns as Spark SQL declares them, so that a table with no files has them too.
fn schema(layout: &Layout) -> String {
    let kind = |kind| match kind {
        Kind::Text => "string",
        Kind::Int => "int",
        Kind::Long => "bigint",
        Kind::Float => "double",
        Kind::Bool => "boolean",
        Kind::Time => "timestamp",
    };
    layout.columns.iter().map(|column| format!("`{}` {}", column.name, kind(column.kind))).join(", ")
}
