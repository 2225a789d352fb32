//! Puts a bucket's records in order, on disk if one subject has more than fit in memory.

use anyhow::Result;

use crate::io::jobs::Task;
use crate::io::spill::{Bucket, Sorter};

/// Sorts a bucket by a key, and drops repeats. It keeps its buffers from bucket to bucket.
#[derive(Default)]
pub struct BucketSorter {
    bytes: Vec<u8>,
    /// Each key's hash, start and end.
    places: Vec<(u64, usize, usize)>,
}

impl BucketSorter {
    /// Calls `each` with every hash and distinct key, in the order of both. `key` appends a record's key.
    pub fn visit(
        &mut self,
        task: &Task,
        bucket: &Bucket,
        key: impl Fn(&[u8], &mut Vec<u8>) -> Result<()>,
        mut each: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Self { bytes, places } = self;
        bytes.clear();
        places.clear();
        if bucket.is_oversized() {
            return on_disk(task, bucket, &key, &mut each);
        }
        bucket.scan(|hash, record| {
            let start = bytes.len();
            key(record, bytes)?;
            places.push((hash, start, bytes.len()));
            Ok(())
        })?;
        let key = |&(_, start, end): &(u64, usize, usize)| &bytes[start..end];
        places.sort_unstable_by_key(|place| place.0);
        for same_hash in places.chunk_by_mut(|a, b| a.0 == b.0) {
            same_hash.sort_unstable_by_key(key);
            same_hash.chunk_by(|a, b| key(a) == key(b)).try_for_each(|equal| each(equal[0].0, key(&equal[0])))?;
        }
        Ok(())
    }
}

/// All records of an oversized bucket have one hash.
fn on_disk(
    task: &Task,
    bucket: &Bucket,
    key: impl Fn(&[u8], &mut Vec<u8>) -> Result<()>,
    each: &mut dyn FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let sorter = Sorter::new(task.folder, task.memory / 4 / rayon::current_num_threads() as u64);
    let mut writer = sorter.writer();
    let mut buffer = Vec::new();
    let mut only_hash = 0;
    bucket.scan(|hash, record| {
        only_hash = hash;
        buffer.clear();
        key(record, &mut buffer)?;
        writer.push(&buffer)
    })?;
    drop(writer);
    buffer.clear();
    let mut sorted = sorter.finish()?;
    while let Some(key) = sorted.next_record()? {
        if key != buffer {
            key.clone_into(&mut buffer);
            each(only_hash, key)?;
        }
    }
    Ok(())
}
