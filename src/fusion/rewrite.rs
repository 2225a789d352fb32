//! The second and third steps: replace objects, and then subjects, by their global IRIs.
//!
//! Each is a join by hash: an IRI's ID lies in the same bucket as the statements that name it.

use anyhow::Result;

use super::claim::{Claim, bare, join_hash};
use super::{BY_ENTITY, BY_OBJECT, BY_SUBJECT, Fusing, LINKS_BY_SUBJECT};
use crate::formats::rdf_files;
use crate::ids::KeyedIri;
use crate::ids::Keys;
use crate::ids::{Id, Namespace};
use crate::io::jobs::{Shuffle, Task};
use crate::io::progress::Monitor;
use crate::io::spill::{self, Bucket, SpillWriter};
use crate::iri;

/// Starts the record of an ID. A claim starts with `<` or `_`.
const ID: u8 = 0;

/// Sends an IRI's cluster ID to both joins.
#[inline]
pub fn send_id(name: &KeyedIri, cluster: Id, writers: &mut [SpillWriter; 2]) -> Result<()> {
    let (hash, cluster) = (name.hash(), cluster.to_le_bytes());
    writers.iter_mut().try_for_each(|writer| writer.push_parts(hash, &[&[ID], &cluster, name.key.as_bytes()]))
}

pub fn objects(job: &Fusing, task: &Task) -> Result<()> {
    rdf_files::totals(&job.files, task.folder)?;
    join(job, task, "rewriting objects", &[BY_OBJECT], LINKS_BY_SUBJECT, |ids, hash, claim, writer| {
        Claim { object: ids.rewrite(hash, claim.object)?, ..claim }.send(join_hash(claim.subject)?, writer)
    })
}

pub fn subjects(job: &Fusing, task: &Task) -> Result<()> {
    task.discard(&[BY_OBJECT])?;
    join(job, task, "rewriting subjects", &[BY_SUBJECT, LINKS_BY_SUBJECT], BY_ENTITY, |ids, hash, claim, writer| {
        let subject = ids.rewrite(hash, claim.subject)?;
        Claim { subject, ..claim }.send(spill::hash(subject), writer)
    })
}

fn join(
    job: &Fusing,
    task: &Task,
    label: &str,
    from: &[Shuffle],
    to: Shuffle,
    pass_on: impl Fn(&mut Ids, u64, Claim, &mut SpillWriter) -> Result<()> + Sync,
) -> Result<()> {
    let (buckets, spill) = (task.receive_lasting(from)?, task.send(to)?);
    let progress = Monitor::stderr().bytes(label, Some(buckets.bytes()));
    let start = || Ids {
        namespace: &job.identity.manifest.namespace,
        keys: Keys::default(),
        clusters: Vec::new(),
        term: String::new(),
    };
    buckets.par_visit(start, |ids, bucket| {
        ids.fill(&bucket)?;
        let mut writer = spill.writer();
        progress.add(bucket.bytes() as u64);
        bucket.scan(|hash, record| match record[0] {
            ID => Ok(()),
            _ => pass_on(ids, hash, Claim::read(record), &mut writer),
        })
    })?;
    task.deliver(to, spill)
}

/// The IDs in one bucket.
struct Ids<'a> {
    namespace: &'a Namespace,
    keys: Keys,
    clusters: Vec<Id>,
    term: String,
}

impl Ids<'_> {
    fn fill(&mut self, bucket: &Bucket) -> Result<()> {
        self.keys.clear();
        self.clusters.clear();
        bucket.scan(|hash, record| {
            if let Some((cluster, key)) = record.strip_prefix(&[ID]).and_then(<[u8]>::split_first_chunk)
                && self.keys.insert(hash, key) == self.clusters.len()
            {
                self.clusters.push(Id::from_le_bytes(*cluster));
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
