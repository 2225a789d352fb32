//! WACZ: a zip archive that holds WARC files and their indexes, or further such archives.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

use crate::io::input::{Input, Meter};

/// Whether `path` is a regular file that starts as a zip archive does.
pub fn is_wacz(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PK\x03\x04"
}

/// The kind of file to take from an archive.
#[derive(Clone, Copy, strum::Display)]
pub enum WaczContent {
    /// WARC and ARC files.
    #[strum(to_string = "WARC file")]
    Records,
    /// CDX and CDXJ files.
    #[strum(to_string = "CDX or CDXJ index")]
    Indexes,
}

impl WaczContent {
    fn extensions(self) -> [&'static str; 2] {
        match self {
            Self::Records => ["warc", "arc"],
            Self::Indexes => ["cdx", "cdxj"],
        }
    }
}

/// Calls `each` with every file of the `wanted` kind, in order. Inner archives are unpacked into `scratch`.
pub fn read(
    path: &Path,
    wanted: WaczContent,
    scratch: &Path,
    meter: &Meter,
    mut each: impl FnMut(Input) -> Result<()>,
) -> Result<()> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
    let found = read_archive(file, &name, wanted, Some(scratch), &**meter, &mut each)?;
    ensure!(found > 0, "{name} is a zip archive with no {wanted} in it, so it is no WACZ; unpack it");
    Ok(())
}

/// Returns the number of files that it read. With no `scratch`, inner archives are refused.
fn read_archive(
    file: File,
    name: &str,
    wanted: WaczContent,
    scratch: Option<&Path>,
    meter: &dyn Fn(u64),
    each: &mut dyn FnMut(Input) -> Result<()>,
) -> Result<usize> {
    let damaged = || format!("{name} is a damaged zip archive, or is cut short");
    let mut archive = ZipArchive::new(BufReader::new(file)).with_context(damaged)?;
    let mut found = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).with_context(damaged)?;
        let size = entry.compressed_size();
        let inner_name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let member = format!("{inner_name} in {name}");
        let mut unpack = |target: &mut dyn io::Write| io::copy(&mut archive.by_index(index)?, target);
        let lower = inner_name.to_ascii_lowercase();
        match lower.trim_end_matches(".gz").trim_end_matches(".zst").rsplit('.').next() {
            // macOS adds a file of attributes for each one that it packs.
            _ if lower.starts_with("__macosx/") => {}
            Some(extension) if wanted.extensions().contains(&extension) => {
                // An input must own its reader, and that of a member borrows the archive. So a pipe joins them.
                let (reader, mut writer) = io::pipe()?;
                let (read, unpacked) = std::thread::scope(|scope| {
                    let unpacking = scope.spawn(move || unpack(&mut writer));
                    let read = Input::new(member.clone(), reader).and_then(&mut *each);
                    (read, unpacking.join().expect("unpacking does not panic"))
                });
                match unpacked {
                    Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                        return Err(error).context(format!("cannot unpack {member}"));
                    }
                    _ => read?,
                }
                found += 1;
            }
            Some("wacz") => {
                let scratch = scratch.with_context(|| format!("{member} is nested too deeply; unpack it"))?;
                let mut inner = tempfile::tempfile_in(scratch)?;
                unpack(&mut inner).with_context(|| format!("cannot unpack {member}"))?;
                found += read_archive(inner, &member, wanted, None, &|_| {}, each)?;
            }
            _ => {}
        }
        meter(size);
    }
    Ok(found)
}
