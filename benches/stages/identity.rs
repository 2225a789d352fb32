//! `identity` on links from 40 sources to one hub site, and `fuse` on two sources that overlap.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use crate::harness::{Bench, expect, parquet_rows};
use crate::iris::hash;

const SAME: &str = "<http://www.w3.org/2002/07/owl#sameAs>";
const STATEMENTS_A_SUBJECT: u64 = 10;

/// 10 million links.
pub fn run(bench: &Bench) -> Result<()> {
    cluster(bench, bench.scaled(10_000_000))
}

/// 100 million links, in 12 GB.
pub fn large(bench: &Bench) -> Result<()> {
    cluster(bench, bench.scaled(100_000_000))
}

/// 100 million statements, packed with zstd. Half of each source's subjects are also the other's.
pub fn fuse(bench: &Bench) -> Result<()> {
    fuse_sources(bench).map(drop)
}

/// Writes the folders `ids` and `out`, and returns the number of subjects of each source.
pub fn fuse_sources(bench: &Bench) -> Result<u64> {
    let subjects = bench.scaled(100_000_000).div_ceil(2 * STATEMENTS_A_SUBJECT);
    let same = bench.generate("same.nt", 2 * subjects, |i, text| {
        let entity = hash(i, 0);
        _ = writeln!(text, "<http://en.test/resource/{entity:x}> {SAME} <http://de.test/resource/{entity:x}> .");
    })?;
    bench.run(&[&"identity", &same, &"-o", &"ids"])?;
    let source = |name, first| {
        packed(bench, &format!("{name}.nt.zst"), subjects, |i, text| describe(name, first + i, subjects, text))
    };
    let en = source("en", 0)?;
    let de = source("de", subjects / 2)?;
    let statements = 2 * subjects * STATEMENTS_A_SUBJECT;
    let size = format!("{statements} statements, {} IDs", 4 * subjects);
    bench.measure(
        &size,
        &[&en, &de, &bench.path("ids")],
        &[&"fuse", &en, &de, &"--identity", &"ids", &"-o", &"out"],
    )?;
    expect("statements", parquet_rows(&bench.path("out/provenance"))?, statements)?;
    Ok(subjects)
}

fn hubs(links: u64) -> u64 {
    links.div_ceil(3)
}

/// The first links reach every hub once, so that the number of IRIs is known.
fn link(i: u64, links: u64, text: &mut String) {
    let hub = if i < hubs(links) { i } else { hash(i, 1) % hubs(links) };
    _ = writeln!(text, "<http://l{}.test/resource/{:x}> {SAME} <http://hub.test/entity/Q{hub}> .", i % 40, hash(i, 0));
}

fn cluster(bench: &Bench, links: u64) -> Result<()> {
    let input = bench.generate("same.nt", links, |i, text| link(i, links, text))?;
    bench.measure(&format!("{links} links"), &[&input], &[&"identity", &input, &"-o", &"out"])?;
    expect("IRIs", parquet_rows(&bench.path("out/ids"))?, links + hubs(links))
}

fn describe(source: &str, entity: u64, subjects: u64, text: &mut String) {
    let mut state = |predicate: &str, object: std::fmt::Arguments| {
        _ = writeln!(text, "<http://{source}.test/resource/{:x}> <{predicate}> {object} .", hash(entity, 0));
    };
    state(
        "http://www.w3.org/1999/02/22-rdf-syntax-ns#type",
        format_args!("<http://v.test/ontology/Class{}>", entity % 7),
    );
    state("http://www.w3.org/2000/01/rdf-schema#label", format_args!("\"The thing with number {entity}\"@{source}"));
    for measure in 0..4 {
        let value = hash(entity, measure) % 10_000 + u64::from(source == "de" && entity.is_multiple_of(10));
        let predicate = format!("http://v.test/ontology/measure{}", (entity + measure) % 200);
        state(&predicate, format_args!("\"{value}\"^^<http://www.w3.org/2001/XMLSchema#integer>"));
    }
    for step in 0..4 {
        let other = hash(hash(entity, 5) % subjects + step, 0);
        state("http://v.test/ontology/related", format_args!("<http://{source}.test/resource/{other:x}>"));
    }
}

/// As [`Bench::generate`], with a zstd frame for each block, since the plain text would fill a laptop's disk.
fn packed(bench: &Bench, name: &str, records: u64, record: impl Fn(u64, &mut String) + Sync) -> Result<PathBuf> {
    const BLOCK: u64 = 16_384;
    let path = bench.path(name);
    let starts = Vec::from_iter((0..records).step_by(BLOCK as usize));
    let file = std::sync::Mutex::new(File::create(&path)?);
    starts.par_iter().try_for_each(|&start| {
        let mut text = String::new();
        (start..records.min(start + BLOCK)).for_each(|i| record(i, &mut text));
        let frame = zstd::bulk::compress(text.as_bytes(), 1)?;
        file.lock().expect("no writer panics").write_all(&frame)
    })?;
    Ok(path)
}
