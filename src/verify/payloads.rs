//! Checks a study's WARC files, and the places in them that `hops` names.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::formats::warc::read_at;
use crate::io::progress::Monitor;
use crate::io::units::counted;
use crate::study::rows::Hop;
use crate::study::warc::{FOLDER, write::synced_length};
use crate::study::{Damage, Study};

/// How many of a file's wrong offsets are named.
const NAMED_OFFSETS: usize = 20;

#[derive(Default)]
struct WrongOffsets {
    count: u64,
    smallest: BTreeSet<i64>,
}

/// Reads the response of every hop, adds a defect for each file in which that fails, and returns the number read.
pub fn check_offsets(study: &Study, defects: &mut Vec<String>, monitor: &Monitor) -> Result<u64> {
    if !study.folder(FOLDER).exists() {
        return Ok(0);
    }
    let progress = monitor.items("reading payloads", "payloads", None);
    let read = AtomicU64::new(0);
    let wrong = Mutex::new(BTreeMap::<PathBuf, WrongOffsets>::new());
    study.par_batches::<Hop>(|batch| {
        for (file, offset) in batch.rows().filter_map(|hop| hop.warc_file.zip(hop.warc_offset)) {
            let path = study.warc_path(&file);
            if read_at(&path, offset).is_err() {
                let mut wrong = wrong.lock();
                let offsets = wrong.entry(path).or_default();
                offsets.count += 1;
                offsets.smallest.insert(offset);
                if offsets.smallest.len() > NAMED_OFFSETS {
                    offsets.smallest.pop_last();
                }
            }
            read.fetch_add(1, Relaxed);
            progress.add(1);
        }
        Ok(())
    })?;
    defects.extend(wrong.into_inner().into_iter().map(|(path, WrongOffsets { count, smallest })| {
        if !path.exists() {
            return Damage::Missing(path).to_string();
        }
        let more = if count > NAMED_OFFSETS as u64 { ", and more" } else { "" };
        let offsets = smallest.iter().join(", ");
        format!(
            "{} has no sound response at the warc_offset of {}: {offsets}{more}",
            path.display(),
            counted(count, "hop")
        )
    }));
    Ok(read.into_inner())
}

/// Decompresses the WARC files that have no checksum in the inventory, since each record has one of its own.
pub fn unreadable_files(study: &Study) -> Result<Vec<String>> {
    let decompress = |path: &PathBuf| -> Result<()> {
        if let length @ 1.. = synced_length(path)?.unwrap_or(path.metadata()?.len()) {
            io::copy(&mut MultiGzDecoder::new(BufReader::new(File::open(path)?.take(length))), &mut io::sink())?;
        }
        Ok(())
    };
    let defect = |path: &PathBuf| Some(format!("{} is damaged: {:#}", path.display(), decompress(path).err()?));
    Ok(study.unlisted_payloads()?.par_iter().filter_map(defect).collect())
}
