//! Redoes a study's parsing and CDIRIs from its stored responses, with no network.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Phase};
use crate::io::input::Share;
use crate::io::jobs::{self, Step, Task};
use crate::io::output::Scratch;
use crate::io::progress::{Monitor, Progress};
use crate::io::units::counted;
use crate::iri::Iri;
use crate::rdf::{self, Extract};
use crate::response::Response;
use crate::study::rows::{Hop, Parse, Purpose, Request};
use crate::study::table::{self, Batch, Row, Writer};
use crate::study::{Manifest, Study, commit, manifest, part_path};
use crate::web::client::terms::{self, Terms};
use crate::web::dereference::{Miss, Page, Reply, Web, dereference};
use crate::web::replay::{self, StoredContexts};

const REDONE: &str = "redone";

/// What a reparse did.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reparsed {
    /// IRIs whose 200 was read again.
    pub iris: u64,
    /// Those whose number of statements or CDIRI is now another.
    pub changed: u64,
    /// CDIRI candidates that the crawl had not fetched, and that so count as not holding.
    pub unvalidated: u64,
    /// IRIs that keep their rows, since a response of theirs is not stored.
    pub kept: u64,
}

impl fmt::Display for Reparsed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [changed, kept] = [self.changed, self.kept].map(indicatif::HumanCount);
        let (iris, unvalidated) = (counted(self.iris, "IRI"), counted(self.unvalidated, "candidate"));
        write!(
            formatter,
            "{iris} parsed again, {changed} changed, {kept} kept for lack of a payload; {unvalidated} could not be validated"
        )
    }
}

/// Replaces the `requests` and `parses` tables. Without `extract`, HTML is read as the study last read it.
pub fn run(path: &Path, extract: Option<Extract>) -> Result<Reparsed> {
    run_with(path, extract, |job, folder| jobs::run_here(job, folder, 0, &Monitor::stderr()))
}

/// As [`run`], with the job's steps run by `run_steps` in the folder that it is given.
pub fn run_with(
    path: &Path,
    extract: Option<Extract>,
    run_steps: impl FnOnce(&Reparsing, &Path) -> Result<()>,
) -> Result<Reparsed> {
    let (mut study, name) = (Study::open(path)?, path.display());
    if study.has_payloads()? {
        study.upgrade()?;
    }
    let alone = study
        .try_lock_alone()?
        .with_context(|| format!("{name} is in use by another ldhealth; try again when that has ended"))?;
    let mut manifest = Study::open(path)?.manifest;
    let mut terms: Terms = manifest
        .get(terms::STAGE)?
        .with_context(|| format!("{name} was not crawled by ldhealth, so it has no payloads to parse again"))?;
    study.remove_unfinished(commit::SHARDS)?;
    ensure!(study.has_payloads()?, "{name} has no payloads; crawl without --no-payloads to keep them");
    terms.extract = extract.map_or(terms.extract, |extract| extract.to_string());
    manifest.set(terms::STAGE, &terms)?;
    let replacement = study.replace(&alone)?;
    let scratch = Scratch::inside(replacement.path())?;
    let (max_redirects, commits) = (terms.max_redirects, study.commits()?);
    run_steps(&Reparsing { study: path.into(), manifest: manifest.clone(), max_redirects, commits }, scratch.path())?;
    let tasks: Vec<(PathBuf, Reparsed)> = jobs::notes(scratch.path(), REDONE)?;
    for table in [Request::LAYOUT.name, Parse::LAYOUT.name] {
        let folders = tasks.iter().map(|(folder, _)| scratch.path().join(folder).join(table)).collect_vec();
        jobs::gather_parts(folders.iter().map(PathBuf::as_path), &replacement.path().join(table))?;
    }
    drop(scratch);
    manifest.set("reparse", &serde_json::json!({ "versions": manifest::versions() }))?;
    replacement.commit(&[Request::LAYOUT, Parse::LAYOUT], &manifest)?;
    let sum = |count: fn(&Reparsed) -> u64| tasks.iter().map(|(_, done)| count(done)).sum();
    Ok(Reparsed {
        iris: sum(|done| done.iris),
        changed: sum(|done| done.changed),
        unvalidated: sum(|done| done.unvalidated),
        kept: sum(|done| done.kept),
    })
}

/// The work of one reparse, of which each task takes some commits.
#[derive(Serialize, Deserialize)]
pub struct Reparsing {
    study: PathBuf,
    /// As it will be afterwards.
    manifest: Manifest,
    max_redirects: u32,
    commits: Vec<String>,
}

impl jobs::Job for Reparsing {
    const STEPS: &'static [Step<Self>] = &[Step { name: "reparse", spread: true, run: Self::redo }];
}

impl Reparsing {
    fn redo(&self, task: &Task) -> Result<()> {
        let study = Study::open(&self.study)?;
        let rows = (task.share == Share::ALL).then(|| study.count(Request::LAYOUT.name)).transpose()?;
        let job = Job {
            options: replay::rdf_options(&self.manifest)?,
            max_redirects: self.max_redirects,
            contexts: StoredContexts::load(&study)?,
            progress: Monitor::stderr().items("reparse", "rows", rows),
            study: &study,
        };
        let (folder, mut done) = (task.own_folder()?, Reparsed::default());
        for commit in task.share.of(self.commits.len() as u64) {
            job.redo_commit(&self.commits[commit as usize], &folder, &mut done)?;
        }
        task.post(REDONE, &(folder.strip_prefix(task.folder)?, done))
    }
}

struct Job<'a> {
    study: &'a Study,
    options: rdf::Options,
    max_redirects: u32,
    contexts: StoredContexts,
    progress: Progress,
}

/// An IRI's new rows.
struct Redone {
    request: Request<'static>,
    parse: Option<Parse<'static>>,
    unvalidated: u64,
}

impl Job<'_> {
    /// A commit holds all rows of its IRIs, so it is redone by itself, under the same name.
    fn redo_commit(&self, commit: &str, target: &Path, done: &mut Reparsed) -> Result<()> {
        let (requests, hops, parses) =
            (self.load::<Request>(commit)?, self.load::<Hop>(commit)?, self.load::<Parse>(commit)?);
        let hops = hops.iter().flat_map(Batch::rows).filter_map(|hop| Some((hop.iri.clone()?, hop))).into_group_map();
        let mut parses: HashMap<_, _> =
            parses.iter().flat_map(Batch::rows).map(|parse| (parse.iri.clone(), parse)).collect();
        let mut new_requests = Writer::<Request>::create(&part_path(target, Request::LAYOUT.name, commit))?;
        let mut new_parses = Writer::<Parse>::create(&part_path(target, Parse::LAYOUT.name, commit))?;

        let requests: Vec<_> = requests.iter().flat_map(Batch::rows).collect();
        let iris: Vec<_> = requests.chunk_by(|a, b| a.iri == b.iri).collect();
        let redo = |rows: &&[Request]| {
            self.progress.add(rows.len() as u64);
            hops.get(&rows[0].iri)
                .filter(|_| rows[0].status == Some(200))
                .map_or(Ok(None), |hops| self.redo(&rows[0], hops))
        };
        for (rows, redone) in iris.iter().zip(iris.par_iter().map(redo).collect::<Result<Vec<_>>>()?) {
            let Some(Redone { request: new, parse, unvalidated }) = redone else {
                done.kept += u64::from(rows[0].status == Some(200));
                rows.iter().try_for_each(|row| new_requests.push(row))?;
                parses.remove(&rows[0].iri).iter().try_for_each(|row| new_parses.push(row))?;
                continue;
            };
            done.iris += 1;
            done.changed += u64::from((new.triples, &new.cdiri) != (rows[0].triples, &rows[0].cdiri));
            done.unvalidated += unvalidated;
            parse.iter().try_for_each(|row| new_parses.push(row))?;
            rows.iter().try_for_each(|old| new_requests.push(&old.with_result(new.clone())))?;
        }
        new_parses.finish().and(new_requests.finish())
    }

    fn load<R: Row>(&self, commit: &str) -> Result<Vec<Batch<R>>> {
        self.study.part(R::LAYOUT.name, commit)?.map_or(Ok(Vec::new()), |part| table::read(&part)?.collect())
    }

    /// None if the IRI's responses are not all stored.
    fn redo(&self, old: &Request, hops: &[Hop]) -> Result<Option<Redone>> {
        let last_attempt: Vec<_> = hops.iter().filter(|hop| hop.attempt == Some(old.attempts)).collect();
        let was_reasked = |index: usize| {
            matches!(last_attempt[index].status, Some(429 | 503))
                && last_attempt.get(index + 1).is_some_and(|next| next.url == last_attempt[index].url)
        };
        let unused = (0..last_attempt.len()).filter(|&index| !was_reasked(index)).collect();
        let mut replay = Replay { job: self, hops: &last_attempt, unused, lost: false, unvalidated: 0 };
        let ending = dereference(&mut replay, &Iri::parse(&old.iri)?, self.max_redirects)
            .now_or_never()
            .expect("a replay never waits")?;
        if replay.lost || ending.status != Some(200) {
            return Ok(None);
        }
        let parse = ending.parse().zip(ending.hop).map(|(parse, index)| {
            let Hop { warc_file, warc_offset, .. } = last_attempt[index];
            Parse {
                depth: old.depth,
                warc_file: warc_file.as_ref().map(|file| file.to_string().into()),
                warc_offset: *warc_offset,
                ..parse
            }
        });
        Ok(Some(Redone { request: ending.request(), parse, unvalidated: replay.unvalidated }))
    }
}

/// The web as one attempt at an IRI saw it.
struct Replay<'a> {
    job: &'a Job<'a>,
    hops: &'a [&'a Hop<'a>],
    unused: Vec<usize>,
    lost: bool,
    unvalidated: u64,
}

impl Web for Replay<'_> {
    async fn get(&mut self, url: &Iri, purpose: Purpose, _cookie: Option<&str>) -> Result<Reply, Miss> {
        let not_stored = || Miss::from(Failure::NotScheduled.at(Phase::Schedule, "not stored"));
        let same = |&index: &usize| {
            self.hops[index].url == url.as_str() && self.hops[index].purpose.is_own() == purpose.is_own()
        };
        let Some(index) = self.unused.iter().position(same).map(|at| self.unused.remove(at)) else {
            self.unvalidated += u64::from(purpose == Purpose::Validate);
            return Err(not_stored());
        };
        let hop = self.hops[index];
        if let Some(failure) = hop.failure {
            return Err(failure.at(Phase::Schedule, "as in the crawl").into());
        }
        let file = hop.warc_file.as_ref().map(|file| self.job.study.warc_path(file)).filter(|file| file.exists());
        let Some((file, offset)) = file.zip(hop.warc_offset) else {
            self.lost = true;
            return Err(not_stored());
        };
        Ok(Reply { response: Arc::new(crate::formats::warc::read_at(&file, offset)?), problem: None, hop: index })
    }

    async fn read(&mut self, url: &Iri, response: Arc<Response>) -> Result<Page, Miss> {
        Ok(Page::read(url, &response, &self.job.options, &self.job.contexts)
            .ok()
            .context("no stored context is unknown")??)
    }
}
