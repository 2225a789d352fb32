//! The first step: send each statement, and each ID, to where its terms are rewritten.

use std::collections::HashMap;

use anyhow::Result;
use parking_lot::Mutex;

use super::claim::{Claim, SourceIndex, join_hash};
use super::predicates::{NAMES, Names};
use super::rewrite::send_id;
use super::{BY_OBJECT, BY_SUBJECT, Fusing};
use crate::formats::rdf_files::{self, READ};
use crate::ids::Assignment;
use crate::ids::KeyedIri;
use crate::io::jobs::Task;
use crate::io::spill;
use crate::rdf::Term;

pub fn run(job: &Fusing, task: &Task) -> Result<()> {
    let (by_object, by_subject) = (task.send(BY_OBJECT)?, task.send(BY_SUBJECT)?);
    let names = Mutex::new(Names::default());
    let counts = rdf_files::read(&job.files, task.share, &|file, statements| {
        let (mut by_object, mut by_subject) = (by_object.writer(), by_subject.writer());
        let source: SourceIndex = job.source_of_file[file];
        let mut predicates = HashMap::with_hasher(foldhash::fast::RandomState::default());
        let (blank_prefix, mut subject, mut object) = (format!("_:f{file}_"), String::new(), String::new());
        for statement in statements.iter() {
            let predicate = statement.predicate.iri().unwrap_or_default();
            let claim = Claim {
                subject: scoped(statement.subject, &blank_prefix, &mut subject),
                source,
                predicate: *predicates.entry(predicate).or_insert_with(|| spill::hash(predicate.as_bytes())),
                object: scoped(statement.object, &blank_prefix, &mut object),
            };
            match statement.object.iri() {
                Some(iri) => claim.send(KeyedIri::new(iri).hash(), &mut by_object)?,
                None => claim.send(join_hash(claim.subject)?, &mut by_subject)?,
            }
        }
        let mut names = names.lock();
        predicates.into_iter().try_for_each(|(iri, hash)| names.add(hash, iri))
    })?;
    job.identity.par_batches::<Assignment>(task.share, |batch| {
        let mut writers = [by_object.writer(), by_subject.writer()];
        batch
            .rows()
            .try_for_each(|row| send_id(&KeyedIri::new(&row.iri), job.identity.id(row.cluster_id)?, &mut writers))
    })?;
    task.deliver(BY_OBJECT, by_object)?;
    task.deliver(BY_SUBJECT, by_subject)?;
    task.post(NAMES, &names.into_inner())?;
    task.post(READ, &counts)
}

/// The term's text, with `prefix` before the label of a blank node: a label holds only in its own file.
#[inline]
fn scoped<'a>(term: Term<'a>, prefix: &str, buffer: &'a mut String) -> &'a [u8] {
    let Some(label) = term.blank() else { return term.as_str().as_bytes() };
    buffer.clear();
    buffer.extend([prefix, label]);
    buffer.as_bytes()
}
