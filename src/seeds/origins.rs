//! The third step: writes the input records whose IRIs were drawn.
//!
//! Rows are in the order of their host's hash, their file and their number, whatever the threads and shares.

use anyhow::Result;
use hashbrown::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::fields::FieldColumns;
use super::job::{CUTOFFS, ORIGINS_WRITTEN, OriginMessage, RECORDS, SCATTERED, Scattered, SeedJob, WrittenParts};
use super::keys::{HostKey, sample_hash};
use crate::io::input;
use crate::io::jobs::{self, Task};
use crate::io::spill::Record;
use crate::iri;
use crate::study::origins::{Origin, OriginWriter};

pub(super) fn run(job: &SeedJob, task: &Task) -> Result<()> {
    let columns = FieldColumns::new(&Scattered::all_fields(&jobs::notes::<Scattered>(task.folder, SCATTERED)?));
    let names: Vec<_> = job.files.iter().map(|file| input::name(&file.path)).collect();
    let messages = task.receive_lasting(&[RECORDS, CUTOFFS])?;
    let folder = task.own_folder()?;
    let progress = task.monitor.bytes("keeping origins", Some(messages.bytes()));
    let digests = task.par_parts(&messages, |part| {
        let mut writer: Option<OriginWriter> = None;
        let mut digest = 0_u64;
        part.visit(&messages, |bucket| {
            progress.add(bucket.bytes() as u64);
            let mut cutoffs = HashMap::new();
            bucket.in_order(task.folder, task.memory / 2, |message| {
                let (origin, cutoff) = OriginMessage::read(message)?;
                cutoffs.extend(cutoff);
                let Some(origin) = origin else { return Ok(()) };
                let set = job.sources[job.source_of_file[origin.file as usize]].set;
                let cutoff = cutoffs.get(&HostKey::new(set, iri::host(origin.iri)));
                if cutoff.is_some_and(|&cutoff: &u128| sample_hash(origin.iri, job.settings.random_seed) > cutoff) {
                    return Ok(());
                }
                let seed = iri::without_fragment(origin.iri);
                digest = digest.wrapping_add(xxh3_64_with_seed(origin.fields, xxh3_64_with_seed(seed.as_bytes(), 0)));
                let writer = match &mut writer {
                    Some(writer) => writer,
                    none => {
                        none.insert(OriginWriter::create(&folder.join(part.name("parquet")), columns.schema.clone())?)
                    }
                };
                let row = Origin {
                    seed_set: job.sets[usize::from(set)].as_str().into(),
                    iri: seed.into(),
                    original: origin.original.unwrap_or(origin.iri).into(),
                    file: names[origin.file as usize].as_str().into(),
                    row: origin.row as i64,
                };
                writer.push(&row, columns.place(origin.fields))
            })
        })?;
        writer.map_or(Ok(()), OriginWriter::finish).map(|()| digest)
    })?;
    let digest = digests.into_iter().fold(0, u64::wrapping_add);
    task.post(ORIGINS_WRITTEN, &WrittenParts { folder: folder.strip_prefix(task.folder)?.into(), digest })
}
