//! Each round's access log and redirects file.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::gzip::Gzip;
use crate::formats::logs::SQUID_USER;
use crate::io::spill::DAMAGED;
use crate::io::spill::Sorter;
use crate::iri;
use crate::response::may_redirect;
use crate::study::Study;
use crate::study::rows::Hop;

/// The order of the lines: round, end of the exchange, step.
const KEY_BYTES: usize = size_of::<u32>() + size_of::<u64>() + size_of::<u32>();

/// Writes both files for at least `rounds` rounds, and returns for how many.
pub fn write(study: &Study, folder: &Path, rounds: usize, memory: u64) -> Result<usize> {
    let sorter = Sorter::new(folder, memory);
    study.par_batches::<Hop>(|batch| {
        let (mut writer, mut lines) = (sorter.writer(), String::new());
        for hop in batch.rows() {
            let Some(status) = hop.status else { continue };
            let ended_at = (hop.started_at.unwrap_or_default().0 + hop.duration_ms.unwrap_or(0)).max(0);
            lines.clear();
            write_lines(&mut lines, &hop, status, ended_at)?;
            let (round, step) = (hop.depth.to_be_bytes(), hop.step.to_be_bytes());
            writer.push_parts(&[&round, &ended_at.to_be_bytes(), &step, lines.as_bytes()])?;
        }
        Ok(())
    })?;
    let mut sorted = sorter.finish()?;
    let (mut round, mut next) = (0, sorted.next_record()?);
    while next.is_some() || round < rounds {
        let mut access = Gzip::create(folder.join(format!("access-{round}.log.gz")))?;
        let mut redirects = Gzip::create(folder.join(format!("redirects-{round}.nx.gz")))?;
        while let Some(record) = next.filter(|record| record.starts_with(&(round as u32).to_be_bytes())) {
            let lines = &record[KEY_BYTES..];
            let (exchange, redirect) = lines.split_at(memchr::memchr(b'\n', lines).context(DAMAGED)? + 1);
            access.write(exchange)?;
            redirects.write(redirect)?;
            next = sorted.next_record()?;
        }
        access.finish()?;
        redirects.finish()?;
        round += 1;
    }
    Ok(round)
}

/// The hop's line in Squid's native format, then its line of the redirects file if it has one.
fn write_lines(out: &mut String, hop: &Hop, status: i32, ended_at: i64) -> std::fmt::Result {
    let (seconds, millis, url) = (ended_at / 1000, ended_at % 1000, &hop.url);
    let (duration, bytes) = (hop.duration_ms.unwrap_or(-1), hop.wire_bytes.unwrap_or(-1));
    let (hierarchy, peer) = hop.ip.as_deref().map_or(("HIER_NONE", "-"), |ip| ("HIER_DIRECT", ip));
    // A server chooses the media type, and must not be able to add fields or lines.
    let media_type = hop.media_type.as_deref().filter(|text| text.bytes().all(|byte| byte.is_ascii_graphic()));
    writeln!(
        out,
        "{seconds}.{millis:03} {duration:6} 127.0.0.1 TCP_MISS/{status} {bytes} GET {url} {SQUID_USER} {hierarchy}/{peer} {}",
        media_type.unwrap_or("-"),
    )?;
    let target = match may_redirect(status as u16) {
        true => hop.location.as_deref(),
        false => hop.content_location.as_deref().filter(|target| target != url),
    };
    match target.map(iri::normalize) {
        Some(Ok(target)) => writeln!(out, "<{url}> <{target}> ."),
        _ => Ok(()),
    }
}
