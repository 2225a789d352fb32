//! Redoes a study's parsing, CDIRIs and verdicts from its stored responses, with no network.

mod redo;
mod source;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::io::input::Share;
use crate::io::jobs::{self, Local, Runner, Step, Task};
use crate::io::progress::Monitor;
use crate::rdf::Extract;
use crate::study::rows::{Parse, Request, StoredContext};
use crate::study::stage_settings::{Recorded, ReparseSection};
use crate::study::table::{Row, Timestamp};
use crate::study::{Manifest, Study, commit, manifest};
use crate::web::client::terms::Terms;
use crate::web::dereference::context::ContextFile;
use crate::web::dereference::{Controls, Judge, MissingContextCounts, read_marks};
use crate::web::replay::{self, ReplayState};
use redo::CommitRedoer;
pub use redo::Reparsed;

const REDONE: &str = "redone";

/// What to do in another way than the study last did.
#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "reparsing")]
pub struct ReparseSettings {
    /// What to read from HTML: a list of jsonld, rdfa and microdata [default: as the study last did]
    #[arg(long, value_name = "KINDS")]
    pub extract: Option<Extract>,
    /// Read the JSON-LD context at URL from FILE, and keep it in the study; repeatable
    #[arg(long, value_name = "URL=FILE")]
    pub context: Vec<ContextFile>,
    /// More marks of error, parking and challenge pages [default: those that the study last had]
    #[arg(long, value_name = "FILE", value_parser = read_marks)]
    pub marks: Option<String>,
}

/// Replaces the `requests` and `parses` tables, and `contexts` if any is given.
pub fn run(path: &Path, settings: &ReparseSettings, monitor: &Monitor) -> Result<Reparsed> {
    run_on(path, settings, &Local { memory: 0 }, monitor)
}

/// As [`run`], with the steps run by `runner`.
pub fn run_on(path: &Path, settings: &ReparseSettings, runner: &impl Runner, monitor: &Monitor) -> Result<Reparsed> {
    let given: Vec<_> = settings.context.iter().map(ContextFile::read).try_collect()?;
    let mut study = Study::open(path)?;
    let name = path.display();
    if study.has_payloads()? {
        study.upgrade()?;
    }
    let alone = study
        .try_lock_alone()?
        .with_context(|| format!("{name} is in use by another ldhealth; try again when that has ended"))?;
    let mut manifest = Study::open(path)?.manifest;
    let recorded = manifest.settings.crawl.as_ref();
    let mut terms: Terms = recorded
        .with_context(|| format!("{name} was not crawled by ldhealth, so it has no payloads to parse again"))?
        .parse()?;
    study.remove_unfinished(commit::SHARDS)?;
    ensure!(study.has_payloads()?, "{name} has no payloads; crawl without --no-payloads to keep them");
    terms.extract = settings.extract.map_or(terms.extract, |extract| extract.to_string());
    terms.marks = settings.marks.clone().or(terms.marks);
    manifest.settings.crawl = Some(Recorded::new(&terms)?);

    let replacement = study.replace(&alone)?;
    let job = Reparsing {
        study: path.into(),
        manifest: manifest.clone(),
        max_redirects: terms.max_redirects,
        marks: terms.marks,
        contexts: given
            .iter()
            .map(|row| [&row.url, &row.document_url, &row.body].map(|text| text.to_string()))
            .collect(),
        commits: study.commits()?,
    };
    let scratch = runner.run(&job, replacement.path(), monitor)?;
    let tasks: Vec<(PathBuf, Reparsed, MissingContextCounts)> = jobs::notes(scratch.path(), REDONE)?;
    let mut tables = vec![Request::LAYOUT, Parse::LAYOUT];
    tables.extend((!given.is_empty()).then_some(StoredContext::LAYOUT));
    for table in &tables {
        let folders = tasks.iter().map(|(folder, ..)| scratch.path().join(folder).join(table.name)).collect_vec();
        jobs::gather_parts(folders.iter().map(PathBuf::as_path), &replacement.path().join(table.name))?;
    }
    drop(scratch);
    manifest.settings.reparse = Some(ReparseSection { versions: manifest::versions() });
    replacement.commit(&tables, &manifest)?;

    let mut total = Reparsed::default();
    let mut missing = MissingContextCounts::default();
    for (_, done, lacked) in &tasks {
        total.iris += done.iris;
        total.changed += done.changed;
        total.unvalidated += done.unvalidated;
        total.kept += done.kept;
        missing.merge(lacked);
    }
    missing.report(monitor);
    Ok(total)
}

/// The work of one reparse, of which each task takes some commits.
#[derive(Serialize, Deserialize)]
pub struct Reparsing {
    study: PathBuf,
    /// As it will be afterwards.
    manifest: Manifest,
    max_redirects: u32,
    marks: Option<String>,
    /// The key, the URL and the text of each context that is given.
    contexts: Vec<[String; 3]>,
    commits: Vec<String>,
}

impl jobs::Job for Reparsing {
    const STEPS: &'static [Step<Self>] = &[Step { name: "reparse", spread: true, run: Self::redo }];
}

impl Reparsing {
    fn redo(&self, task: &Task) -> Result<()> {
        let study = Study::open(&self.study)?;
        let folder = task.own_folder()?;
        let given = self.contexts.iter().map(|[url, document_url, body]| StoredContext {
            url: url.into(),
            document_url: document_url.into(),
            fetched_at: Timestamp::now(),
            body: body.into(),
        });
        let given = given.collect_vec();
        let mut contexts = replay::stored_contexts(&study)?;
        given.iter().for_each(|row| contexts.keep(row));
        let state = ReplayState {
            options: replay::rdf_options(&self.manifest)?,
            contexts: Arc::new(contexts),
            judge: Arc::new(Judge::new(self.marks.as_deref(), Some(Controls::stored()))?),
        };
        let rows = (task.share == Share::ALL).then(|| study.count(Request::LAYOUT.name)).transpose()?;
        let redoer = CommitRedoer {
            study: &study,
            state: &state,
            shared: source::index_shared_responses(&study, &folder)?,
            max_redirects: self.max_redirects,
            progress: task.monitor.items("reparse", "rows", rows),
        };
        let replaced = given.iter().map(|row| &*row.url).collect_vec();
        let mut done = Reparsed::default();
        for number in task.share.of(self.commits.len() as u64) {
            let commit = &self.commits[number as usize];
            redoer.redo_commit(commit, &folder, &mut done)?;
            if !given.is_empty() {
                redoer.redo_contexts(commit, &folder, &replaced, if number == 0 { &given } else { &[] })?;
            }
        }
        task.post(REDONE, &(folder.strip_prefix(task.folder)?, done, state.judge.take_missing_contexts()))
    }
}
