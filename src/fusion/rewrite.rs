//! The second and third steps: replace objects, and then subjects, by their global IRIs.
//!
//! Each is a join by hash: an IRI's ID lies in the same bucket as the statements that name it.

use anyhow::Result;

use super::claim::{Claim, JoinInput, KeyCluster, bare, join_hash};
use super::job::{BY_ENTITY, BY_OBJECT, BY_SUBJECT, Fusing, LINKS_BY_SUBJECT};
use crate::formats::rdf_files;
use crate::ids::{Id, Keys, Namespace};
use crate::io::jobs::{Shuffle, Task};
use crate::io::spill::{self, Bucket, Key, Record, SpillWriter, Tail};
use crate::iri;

pub fn objects(job: &Fusing, task: &Task) -> Result<()> {
    rdf_files::ensure_readable(&job.files, task.folder)?;
    join(job, task, "rewriting objects", &[BY_OBJECT], LINKS_BY_SUBJECT, |ids, hash, claim, writer| {
        let object = Tail(ids.rewrite(hash, claim.object.0)?);
        writer.add(join_hash(claim.subject.0)?, &JoinInput::Right(Claim { object, ..claim }))
    })
}

pub fn subjects(job: &Fusing, task: &Task) -> Result<()> {
    task.discard(&[BY_OBJECT])?;
    join(job, task, "rewriting subjects", &[BY_SUBJECT, LINKS_BY_SUBJECT], BY_ENTITY, |ids, hash, claim, writer| {
        let subject = ids.rewrite(hash, claim.subject.0)?;
        writer.add(spill::hash(subject), &Claim { subject: Key(subject), ..claim })
    })
}

fn join(
    job: &Fusing,
    task: &Task,
    label: &str,
    from: &[Shuffle],
    to: Shuffle,
    pass_on: impl Fn(&mut BucketIds, u64, Claim, &mut SpillWriter) -> Result<()> + Sync,
) -> Result<()> {
    let buckets = task.receive_lasting(from)?;
    let spill = task.send(to)?;
    let progress = task.monitor.bytes(label, Some(buckets.bytes()));
    let start = || BucketIds {
        namespace: &job.identity.manifest.namespace,
        keys: Keys::default(),
        clusters: Vec::new(),
        term: String::new(),
    };
    buckets.par_visit(start, |ids, bucket| {
        ids.fill(&bucket)?;
        let mut writer = spill.writer();
        progress.add(bucket.bytes() as u64);
        bucket.scan(|hash, record| match JoinInput::read(record)? {
            JoinInput::Left(_) => Ok(()),
            JoinInput::Right(claim) => pass_on(ids, hash, claim, &mut writer),
        })
    })?;
    task.deliver(to, spill)
}

/// The IDs in one bucket.
struct BucketIds<'a> {
    namespace: &'a Namespace,
    keys: Keys,
    clusters: Vec<Id>,
    term: String,
}

impl BucketIds<'_> {
    fn fill(&mut self, bucket: &Bucket) -> Result<()> {
        self.keys.clear();
        self.clusters.clear();
        bucket.scan(|hash, record| {
            if let JoinInput::Left(KeyCluster { cluster, key }) = JoinInput::read(record)?
                && self.keys.insert(hash, key.0) == self.clusters.len()
            {
                self.clusters.push(cluster);
            }
            Ok(())
        })
    }

    /// The term's global IRI, or the term itself if it has no ID.
    #[inline]
    fn rewrite<'t>(&'t mut self, hash: u64, term: &'t [u8]) -> Result<&'t [u8]> {
        let [b'<', spelling @ .., b'>'] = term else { return Ok(term) };
        // Most IRIs are spelled as their key.
        let slot = match self.keys.find(hash, spelling) {
            None => self.keys.find(hash, iri::key(bare(term)?).as_bytes()),
            found => found,
        };
        let Some(slot) = slot else { return Ok(term) };
        self.term.clear();
        self.term.push('<');
        self.namespace.append(self.clusters[slot], &mut self.term);
        self.term.push('>');
        Ok(self.term.as_bytes())
    }
}
