//! The first step: send every mention of an IRI to the bucket of its key.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::job::{Clustering, MENTIONS};
use super::mention::{LINK_LIMIT, MentionRole, MentionWriter};
use super::prefixes::PrefixLearner;
use super::vocabulary::Vocabulary;
use crate::formats::rdf_files;
use crate::ids::{Assignment, KeyedIri};
use crate::io::input::Share;
use crate::io::jobs::Task;
use crate::io::spill::Spill;
use crate::pinguin::Rule;
use crate::rdf::Statements;
use crate::rdf::vocabulary::SAME_AS;
use crate::study::Study;
use crate::study::table::{self, Batch, Text};
use crate::table;
use crate::web::replay::documents;

table! {
    name = "requests", unique = [];
    /// The columns of `requests` that join an IRI to its CDIRI.
    pub struct CdiriRow<'a> {
        /// What was asked for.
        iri: Text<'a>,
        /// What the document calls it.
        cdiri: Option<Text<'a>>,
        /// How that was found.
        cdiri_rule: Option<Text<'a>>,
    }
}

pub fn run(job: &Clustering, task: &Task) -> Result<()> {
    let finder = MentionFinder {
        spill: task.send(MENTIONS)?,
        prefixes: PrefixLearner::new(task),
        share: task.share,
        links: AtomicU64::new(0),
    };
    rdf_files::read(&job.files, task, &|_, statements| finder.statements(statements))?;
    job.studies.iter().try_for_each(|study| finder.study(study, task))?;
    if let Some(previous) = &job.previous {
        previous.par_batches::<Assignment>(task.share, |batch| {
            let mut writer = finder.writer();
            batch.rows().try_for_each(|row| {
                writer.send(&KeyedIri::new(&row.iri), MentionRole::Known(previous.id(row.singleton_id)?))
            })
        })?;
    }
    finder.prefixes.post(task)?;
    task.deliver(MENTIONS, finder.spill)
}

struct MentionFinder {
    spill: Spill,
    prefixes: PrefixLearner,
    share: Share,
    /// How many link numbers this task has set aside.
    links: AtomicU64,
}

impl MentionFinder {
    fn writer(&self) -> MentionWriter<'_> {
        MentionWriter { spill: self.spill.writer(), shortener: self.prefixes.shortener() }
    }

    /// Numbers for up to `count` links, which no other batch or task uses.
    fn link_numbers(&self, count: usize) -> Result<Range<u64>> {
        let each = LINK_LIMIT / self.share.count() as u64;
        let used = self.links.fetch_add(count as u64, Relaxed);
        ensure!(used + count as u64 <= each, "one task has read more than {each} statements");
        let start = each * self.share.index() as u64 + used;
        Ok(start..start + count as u64)
    }

    fn statements(&self, statements: &Statements) -> Result<()> {
        let mut writer = self.writer();
        let mut last_subject = None;
        let mut last_predicate = None;
        let mut vocabulary = HashSet::with_hasher(foldhash::fast::RandomState::default());
        for (statement, link) in statements.iter().zip(self.link_numbers(statements.len())?) {
            let [subject, predicate, object] =
                [statement.subject.iri(), statement.predicate.iri(), statement.object.iri()];
            if predicate != last_predicate {
                last_predicate = predicate;
                vocabulary.extend(predicate);
            }
            if predicate == Some(SAME_AS) {
                let ends = [subject.map(KeyedIri::new), object.map(KeyedIri::new)];
                let is_link = matches!(&ends, [Some(a), Some(b)] if a.key != b.key);
                let role = if is_link { MentionRole::End(link) } else { MentionRole::Subject };
                ends.iter().flatten().try_for_each(|end| writer.send(end, role))?;
                continue;
            }
            let shown = Vocabulary::of(predicate.unwrap_or_default(), object);
            vocabulary.extend(subject.filter(|_| shown.subject));
            vocabulary.extend(object.filter(|_| shown.object));
            if let Some(iri) = subject.filter(|_| subject != last_subject) {
                last_subject = subject;
                writer.send(&KeyedIri::new(iri), MentionRole::Subject)?;
            }
        }
        vocabulary.into_iter().try_for_each(|iri| writer.send(&KeyedIri::new(iri), MentionRole::Vocabulary))
    }

    fn study(&self, path: &Path, task: &Task) -> Result<()> {
        let study = Study::open(path)?;
        if study.has_payloads()? {
            let scan = |_: &_, statements: &Statements| self.statements(statements);
            documents::for_each(&study, task.folder, task.memory / 4, self.share, scan, Ok, task.monitor)?;
        }
        let parts = study.parts("requests")?;
        let range = self.share.of(parts.len() as u64);
        parts[range.start as usize..range.end as usize]
            .par_iter()
            .try_for_each(|part| table::read(part)?.try_for_each(|batch| self.resolutions(&batch?)))
    }

    fn resolutions(&self, batch: &Batch<CdiriRow>) -> Result<()> {
        let mut writer = self.writer();
        for (row, link) in batch.rows().zip(self.link_numbers(batch.rows().len())?) {
            let is_mention = row.cdiri_rule.as_deref() == Some(Rule::Mention.name());
            let Some(cdiri) = row.cdiri.as_deref().filter(|_| !is_mention) else { continue };
            let ends = [KeyedIri::new(&row.iri), KeyedIri::new(cdiri)];
            let role = if ends[0].key == ends[1].key { MentionRole::Subject } else { MentionRole::End(link) };
            ends.iter().try_for_each(|end| writer.send(end, role))?;
        }
        Ok(())
    }
}
