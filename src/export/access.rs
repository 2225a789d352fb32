//! Each round's access log and redirects file.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::gzip::GzipFile;
use crate::formats::logs::SQUID_USER;
use crate::io::spill::{Record, Sorter, Tail, record};
use crate::iri;
use crate::response::may_redirect;
use crate::study::Study;
use crate::study::rows::Hop;

record! {
    /// What one exchange adds to the two files. The first three fields give the order of the lines.
    struct ExchangeLines<'a> {
        round: u32,
        ended_at: i64,
        step: i32,
        access: &'a str,
        redirect: Tail<'a>,
    }
}

/// Writes both files for at least `rounds` rounds, and returns for how many.
pub fn write(study: &Study, folder: &Path, rounds: usize, memory: u64) -> Result<usize> {
    let sorter = Sorter::new(folder, memory);
    study.par_batches::<Hop>(|batch| {
        let mut writer = sorter.writer();
        let mut access = String::new();
        for hop in batch.rows() {
            let Some(status) = hop.status else { continue };
            let ended_at = (hop.started_at.unwrap_or_default().0 + hop.duration_ms.unwrap_or(0)).max(0);
            access.clear();
            write_access_line(&mut access, &hop, status, ended_at)?;
            let redirect = redirect_line(&hop, status).unwrap_or_default();
            let redirect = Tail(redirect.as_bytes());
            writer.add(&ExchangeLines {
                round: hop.depth as u32,
                ended_at,
                step: hop.step,
                access: &access,
                redirect,
            })?;
        }
        Ok(())
    })?;
    let mut sorted = sorter.finish()?;
    let mut round = 0;
    let mut next = sorted.next_record()?;
    while next.is_some() || round < rounds {
        let mut access = GzipFile::create(folder.join(format!("access-{round}.log.gz")))?;
        let mut redirects = GzipFile::create(folder.join(format!("redirects-{round}.nx.gz")))?;
        while let Some(lines) = next.map(ExchangeLines::read).transpose()?.filter(|lines| lines.round as usize == round)
        {
            access.write(lines.access.as_bytes())?;
            redirects.write(lines.redirect.0)?;
            next = sorted.next_record()?;
        }
        access.finish()?;
        redirects.finish()?;
        round += 1;
    }
    Ok(round)
}

/// The hop's line in Squid's native format.
fn write_access_line(out: &mut String, hop: &Hop, status: i32, ended_at: i64) -> std::fmt::Result {
    let seconds = ended_at / 1000;
    let millis = ended_at % 1000;
    let url = &hop.url;
    let duration = hop.duration_ms.unwrap_or(-1);
    let bytes = hop.wire_bytes.unwrap_or(-1);
    let (hierarchy, peer) = hop.ip.as_deref().map_or(("HIER_NONE", "-"), |ip| ("HIER_DIRECT", ip));
    // A server chooses the media type, and must not be able to add fields or lines.
    let media_type = hop.media_type.as_deref().filter(|text| text.bytes().all(|byte| byte.is_ascii_graphic()));
    writeln!(
        out,
        "{seconds}.{millis:03} {duration:6} 127.0.0.1 TCP_MISS/{status} {bytes} GET {url} {SQUID_USER} {hierarchy}/{peer} {}",
        media_type.unwrap_or("-"),
    )
}

/// The hop's line of the redirects file, if it has one.
fn redirect_line(hop: &Hop, status: i32) -> Option<String> {
    let url = &hop.url;
    let target = match may_redirect(status as u16) {
        true => hop.location.as_deref(),
        false => hop.content_location.as_deref().filter(|target| target != url),
    };
    Some(format!("<{url}> <{}> .\n", iri::normalize(target?).ok()?))
}
