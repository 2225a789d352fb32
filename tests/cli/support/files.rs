//! Input files: the stored fixtures, and content that tests generate.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::Scratch;

pub const SAME: &str = "<http://www.w3.org/2002/07/owl#sameAs>";

/// The path of a file or folder in `fixtures`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// A folder with a copy of the study of format 1.
pub fn with_fixture() -> Scratch {
    with_format(1)
}

/// A folder whose `study` is a copy of the stored study of this format version.
pub fn with_format(version: u64) -> Scratch {
    let scratch = Scratch::new();
    let stored = fixture(&format!("study-{version}"));
    assert!(Command::new("cp").arg("-R").arg(stored).arg(scratch.path("study")).status().unwrap().success());
    scratch
}

/// An `owl:sameAs` triple for each `a=b`, between IRIs under `http://x.test/`.
pub fn same_as(pairs: &str) -> String {
    let link = |(a, b)| format!("<http://x.test/{a}> {SAME} <http://x.test/{b}> .\n");
    pairs.split_whitespace().map(|pair| link(pair.split_once('=').unwrap())).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A ZIP file with these names and contents.
pub fn zipped(members: &[(&str, &[u8])], method: CompressionMethod) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
