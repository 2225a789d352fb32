//! Reads WARC and ARC files, whoever wrote them.

mod arc;
mod http;
mod reader;
mod record;
mod rewindable;

use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::bufread::GzDecoder;

pub use self::http::{Framing, drop_outdated_coding};
use crate::response::Response;
pub use reader::{WarcEntry, WarcFormat, WarcReader};
pub use record::WarcRecord;

/// The response in the gzip member that starts at `offset`, as `warc_file` and `warc_offset` name it.
pub fn read_at(path: &Path, offset: i64) -> Result<Response> {
    let read = || -> Result<_> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset.try_into()?))?;
        let member = BufReader::new(GzDecoder::new(BufReader::new(file)));
        // The reader looks past the record's end, and so the member's checksum is tested.
        let Some(WarcEntry::Record(record)) = WarcReader::new(member, WarcFormat::Warc, u64::MAX).next_entry()? else {
            bail!("no record starts there")
        };
        Ok(record.into_response().context("the record holds no HTTP response")?.0)
    };
    read().with_context(|| format!("cannot read {} at byte {offset}", path.display()))
}
