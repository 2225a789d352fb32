//! SQL over a study, run by Spark.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Map, json};

use super::Spark;
use super::submit::{Submission, path_text};
use crate::analysis::queries::HOSTS_VIEW;
use crate::analysis::sql::Question;
use crate::analysis::{Snapshot, layouts};
use crate::io::output::Scratch;
use crate::query::{self, OutputFormat, Rows};
use crate::study::ORIGINS;
use crate::study::table::{self, BatchWriter, Kind, Layout};

const HOSTS: &str = "hosts";

impl Spark {
    /// Answers all `questions` in one job. Results pass through a hidden folder in `shared`.
    pub fn query(&self, study: &Snapshot, questions: &[Question], shared: &Path) -> Result<Vec<Rows<'static>>> {
        questions.iter().try_for_each(|question| question.check(study))?;
        let scratch = Arc::new(Scratch::inside(shared)?);
        // Spark makes its folders in here writable by all. A file system with no modes refuses this, and needs none.
        let _ = fs::set_permissions(scratch.path(), Permissions::from_mode(0o700));
        let text = |path: &PathBuf| path_text(path);
        let folders = (0..questions.len()).map(|number| scratch.path().join(number.to_string())).collect_vec();
        let sql = questions.iter().map(|question| match question {
            Question::Named(query) => query.sql(),
            Question::Sql(text) => text.clone(),
        });
        // Only Spark can parse its SQL. It is given each table whose name occurs at all, and refuses any other.
        let mut mentioned = sql.clone().join("\n").to_lowercase();
        let mut views = Map::new();
        if mentioned.contains(HOSTS) {
            mentioned.push_str(HOSTS_VIEW);
            views.insert(HOSTS.into(), HOSTS_VIEW.into());
        }
        let mut tables = Map::new();
        for layout in layouts().filter(|layout| layout.name != HOSTS && mentioned.contains(layout.name)) {
            let files = current_files(study, layout, scratch.path())?;
            // The files of `origins` have further columns, which Spark reads from them.
            let schema = (files.is_empty() || layout.name != ORIGINS).then(|| schema(layout));
            let files: Vec<_> = files.iter().map(text).try_collect()?;
            tables.insert(layout.name.into(), json!({ "files": files, "schema": schema }));
        }
        let results = sql.zip(&folders).map(|(sql, folder)| Ok((sql, text(folder)?))).collect::<Result<Vec<_>>>()?;
        let query = Some(json!({ "tables": tables, "views": views, "results": results }));
        self.submit(&Submission {
            name: "query",
            folder: scratch.path(),
            read: &[&study.path],
            written: &[],
            stages: Vec::new(),
            query,
        })?;
        let answer = |(question, folder): (&Question, &PathBuf)| {
            let rows = Rows::of_parquet(&table::files(folder)?)?.keeping(scratch.clone());
            match question {
                Question::Named(query) if query.is_small() => Rows::try_from(&study.unknown.mask(rows.try_into()?)?),
                _ => Ok(rows),
            }
        };
        questions.iter().zip(&folders).map(answer).collect()
    }
}

/// A table's files with all of today's columns. A file of an older format is copied into `scratch` with them.
fn current_files(study: &Snapshot, layout: &Layout, scratch: &Path) -> Result<Vec<PathBuf>> {
    let files = study.files(layout.name)?;
    if layout.name == ORIGINS && !files.iter().map(|file| table::schema(file).ok()).all_equal() {
        // Spark would take the columns of the first file for those of all.
        let copy = scratch.join("origins.parquet");
        query::print(study.sql(&format!("SELECT * FROM {ORIGINS}"))?, OutputFormat::Parquet, Some(&copy))?;
        return Ok(vec![copy]);
    }
    let names = layout.columns.iter().map(|column| column.name).collect_vec();
    let current = |(number, path): (usize, &PathBuf)| {
        let stored = Rows::of_parquet(std::slice::from_ref(path))?.schema();
        if names.iter().all(|name| stored.index_of(name).is_ok()) {
            return Ok(path.clone());
        }
        let copy = scratch.join(format!("{}-{number}.parquet", layout.name));
        let mut writer = BatchWriter::create(&copy, layout)?;
        table::batches(path, &names)?.try_for_each(|batch| writer.write(&batch?))?;
        writer.finish().map(|()| copy)
    };
    files.par_iter().enumerate().map(current).collect()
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
