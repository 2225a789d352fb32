//! Redoes the rows of one commit.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::source::AttemptSource;
use crate::io::progress::Progress;
use crate::io::spill::Index;
use crate::io::units::counted;
use crate::iri::Iri;
use crate::study::rows::{Hop, Parse, Request, StoredContext};
use crate::study::table::{self, Batch, Row, Writer};
use crate::study::{Study, part_path};
use crate::verdict::{Judgement, Reason};
use crate::web::replay::{Replay, ReplayState};

/// What a reparse did.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reparsed {
    /// IRIs whose 200 was read again.
    pub iris: u64,
    /// IRIs whose number of statements, CDIRI or verdict is now another.
    pub changed: u64,
    /// CDIRI candidates that the crawl had not fetched, and that so count as not holding.
    pub unvalidated: u64,
    /// IRIs with a 200 that keep their rows, since a response of theirs is not stored.
    pub kept: u64,
}

impl fmt::Display for Reparsed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [changed, kept] = [self.changed, self.kept].map(indicatif::HumanCount);
        let iris = counted(self.iris, "IRI");
        let unvalidated = counted(self.unvalidated, "candidate");
        write!(
            formatter,
            "{iris} parsed again, {changed} changed, {kept} kept for lack of a payload; {unvalidated} could not be validated"
        )
    }
}

/// What the commits of one task share.
pub(super) struct CommitRedoer<'a> {
    pub study: &'a Study,
    pub state: &'a ReplayState,
    pub shared: Index,
    pub max_redirects: u32,
    pub progress: Progress,
}

/// What a replay of one IRI gives.
enum Redone {
    /// Its 200 was read again.
    Document {
        request: Box<Request<'static>>,
        parse: Option<Parse<'static>>,
        unvalidated: u64,
    },
    /// It has no document, and gets only a verdict.
    Verdict(Judgement),
    Nothing,
}

impl CommitRedoer<'_> {
    /// A commit holds all rows of its IRIs, so it is redone by itself, under the same name.
    pub fn redo_commit(&self, commit: &str, target: &Path, done: &mut Reparsed) -> Result<()> {
        let requests = self.load::<Request>(commit)?;
        let hops = self.load::<Hop>(commit)?;
        let parses = self.load::<Parse>(commit)?;
        let hops = hops.iter().flat_map(Batch::rows).filter_map(|hop| Some((hop.iri.clone()?, hop))).into_group_map();
        let parses: HashMap<_, _> =
            parses.iter().flat_map(Batch::rows).map(|parse| (parse.iri.clone(), parse)).collect();
        let mut new_requests = Writer::<Request>::create(&part_path(target, Request::LAYOUT.name, commit))?;
        let mut new_parses = Writer::<Parse>::create(&part_path(target, Parse::LAYOUT.name, commit))?;

        let requests: Vec<_> = requests.iter().flat_map(Batch::rows).collect();
        let iris: Vec<_> = requests.chunk_by(|a, b| a.iri == b.iri).collect();
        let results = iris.par_iter().map(|rows| {
            self.progress.add(rows.len() as u64);
            let hops = hops.get(&rows[0].iri).map(Vec::as_slice).unwrap_or_default();
            self.redo(&rows[0], parses.get(&rows[0].iri), hops)
        });
        for (rows, redone) in iris.iter().zip(results.collect::<Result<Vec<_>>>()?) {
            let old = &rows[0];
            let mut new = old.clone();
            if let Redone::Document { request, parse, unvalidated } = redone {
                done.iris += 1;
                done.unvalidated += unvalidated;
                parse.iter().try_for_each(|row| new_parses.push(row))?;
                new = *request;
            } else {
                done.kept += u64::from(old.status == Some(200) && old.failure.is_none());
                parses.get(&old.iri).iter().try_for_each(|row| new_parses.push(row))?;
                match redone {
                    Redone::Verdict(judgement) => new.set_verdict(judgement),
                    _ if old.verdict_reason.is_some() => {}
                    _ => new.set_verdict(Judgement {
                        reason: Reason::of_answer(old.status, old.failure),
                        replacement: None,
                    }),
                }
            }
            done.changed += u64::from((new.triples, &new.cdiri, new.verdict) != (old.triples, &old.cdiri, old.verdict));
            rows.iter().try_for_each(|row| new_requests.push(&row.with_result(new.clone())))?;
        }
        new_parses.finish().and(new_requests.finish())
    }

    /// Writes a commit's contexts anew, without those whose URL is `replaced` and with those that are `added`.
    pub fn redo_contexts(&self, commit: &str, target: &Path, replaced: &[&str], added: &[StoredContext]) -> Result<()> {
        let stored = self.load::<StoredContext>(commit)?;
        let kept = stored.iter().flat_map(Batch::rows).filter(|row| !replaced.contains(&&*row.url)).collect_vec();
        if kept.is_empty() && added.is_empty() {
            return Ok(());
        }
        let mut writer = Writer::<StoredContext>::create(&part_path(target, StoredContext::LAYOUT.name, commit))?;
        kept.iter().try_for_each(|row| writer.push(row))?;
        added.iter().try_for_each(|row| writer.push(row))?;
        writer.finish()
    }

    fn load<R: Row>(&self, commit: &str) -> Result<Vec<Batch<R>>> {
        self.study.part(R::LAYOUT.name, commit)?.map_or(Ok(Vec::new()), |part| table::read(&part)?.collect())
    }

    fn redo(&self, old: &Request, old_parse: Option<&Parse>, hops: &[Hop]) -> Result<Redone> {
        if old.status.is_none() && hops.iter().all(|hop| hop.status.is_none()) {
            return Ok(Redone::Nothing);
        }
        let source = AttemptSource::new(self.study, &self.shared, old, old_parse, hops);
        let mut replay = Replay::new(source, self.state, self.max_redirects);
        let ending = replay.dereference_now(&Iri::parse(&old.iri)?)?;
        let request = ending.request();
        if replay.source.is_incomplete || request.failure != old.failure {
            return Ok(Redone::Nothing);
        } else if request.status != Some(200) || request.failure.is_some() {
            return Ok(if request.status == old.status { Redone::Verdict(ending.judgement) } else { Redone::Nothing });
        }
        let (warc_file, warc_offset) = ending.hop.map(|hop| replay.source.places.swap_remove(hop)).unzip();
        let warc_file = warc_file.map(Into::into);
        let parse = ending.parse().map(|parse| Parse { depth: old.depth, warc_file, warc_offset, ..parse });
        Ok(Redone::Document { request: Box::new(request), parse, unvalidated: replay.unvalidated })
    }
}
