//! The first step: send each statement, and each ID, to where its terms are rewritten.

use std::collections::HashMap;

use anyhow::Result;
use parking_lot::Mutex;

use super::claim::{Claim, JoinInput, KeyCluster, SourceIndex, join_hash};
use super::job::{BY_OBJECT, BY_SUBJECT, Fusing};
use super::predicates::{NAMES, PredicateNames};
use crate::formats::rdf_files;
use crate::ids::{Assignment, KeyedIri};
use crate::io::jobs::Task;
use crate::io::spill::{self, Key, Tail};
use crate::rdf::Term;

pub fn run(job: &Fusing, task: &Task) -> Result<()> {
    let by_object = task.send(BY_OBJECT)?;
    let by_subject = task.send(BY_SUBJECT)?;
    let names = Mutex::new(PredicateNames::default());
    rdf_files::read(&job.files, task, &|file, statements| {
        let mut by_object = by_object.writer();
        let mut by_subject = by_subject.writer();
        let source: SourceIndex = job.source_of_file[file];
        let mut predicates = HashMap::with_hasher(foldhash::fast::RandomState::default());
        let blank_prefix = format!("_:f{file}_");
        let mut subject = String::new();
        let mut object = String::new();
        for statement in statements.iter() {
            let predicate = statement.predicate.iri().unwrap_or_default();
            let claim = Claim {
                subject: Key(scoped(statement.subject, &blank_prefix, &mut subject)),
                source,
                predicate: *predicates.entry(predicate).or_insert_with(|| spill::hash(predicate.as_bytes())),
                object: Tail(scoped(statement.object, &blank_prefix, &mut object)),
            };
            match statement.object.iri() {
                Some(iri) => by_object.add(KeyedIri::new(iri).hash(), &JoinInput::Right(claim))?,
                None => by_subject.add(join_hash(claim.subject.0)?, &JoinInput::Right(claim))?,
            }
        }
        let mut names = names.lock();
        predicates.into_iter().try_for_each(|(iri, hash)| names.add(hash, iri))
    })?;
    job.identity.par_batches::<Assignment>(task.share, |batch| {
        let mut writers = [by_object.writer(), by_subject.writer()];
        for row in batch.rows() {
            let iri = KeyedIri::new(&row.iri);
            let cluster = KeyCluster { cluster: job.identity.id(row.cluster_id)?, key: Tail(iri.key.as_bytes()) };
            let record = JoinInput::Left(cluster);
            let hash = iri.hash();
            writers.iter_mut().try_for_each(|writer| writer.add(hash, &record))?;
        }
        Ok(())
    })?;
    task.deliver(BY_OBJECT, by_object)?;
    task.deliver(BY_SUBJECT, by_subject)?;
    task.post(NAMES, &names.into_inner())
}

/// The term's text, with `prefix` before the label of a blank node: a label holds only in its own file.
#[inline]
fn scoped<'a>(term: Term<'a>, prefix: &str, buffer: &'a mut String) -> &'a [u8] {
    let Some(label) = term.blank() else { return term.as_str().as_bytes() };
    buffer.clear();
    buffer.extend([prefix, label]);
    buffer.as_bytes()
}
