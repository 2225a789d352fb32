//! `archive stats` on an 11-field CDX index, in which a tenth of the mementos redirect to other URIs.

use std::fmt::Write as _;
use std::fs::File;

use anyhow::Result;

use crate::harness::{Bench, expect, lines};
use crate::iris::hash;

const MEMENTOS_A_URI: u64 = 10;

/// 50 million lines. A URI's lines lie together, but neither URIs nor dates are in order.
pub fn run(bench: &Bench) -> Result<()> {
    let count = bench.scaled(50_000_000);
    let uris = count.div_ceil(MEMENTOS_A_URI);
    let index = bench.generate("index.cdx", count, |i, text| line(i, uris, text))?;
    let size = format!("{count} lines on {uris} URIs");
    let printed = bench.measure(&size, &[&index], &[&"archive", &"stats", &"--index", &index, &"--format", &"csv"])?;
    expect("rows", lines(File::open(printed)?)? - 1, uris)
}

fn line(i: u64, uris: u64, text: &mut String) {
    let uri = i / MEMENTOS_A_URI;
    let random = hash(i, 0);
    let site = |uri| hash(uri, 1) % 200_000;
    let year = 2000 + random % 25;
    let month = 1 + (random >> 8) % 12;
    let day = 1 + (random >> 16) % 28;
    let own = site(uri);
    _ = write!(text, "test,site{own})/page/{uri} {year}{month:02}{day:02}120000 http://www.site{own}.test/Page/{uri} ");
    let digest = hash(uri, (random >> 24) % 4);
    let target = hash(uri, 5) % uris;
    _ = match (random >> 32) % 10 {
        0 => write!(text, "text/html 301 {:032X} http://site{}.test/page/{target}", 0, site(target)),
        1 => write!(text, "text/html 404 {random:032X} -"),
        2 => write!(text, "warc/revisit - {digest:032X} -"),
        _ => write!(text, "text/html 200 {digest:032X} -"),
    };
    _ = writeln!(text, " - 1024 {i} crawl.warc.gz");
}
