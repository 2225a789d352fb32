//! `report`, `compare` and `series` on generated studies.

#[path = "../../tests/cli/generated.rs"]
pub mod generated;

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use crate::harness::{Bench, expect, parquet_rows};
use generated::Shape;

/// A study of the long-tail paper's size: 35 million requests on 5.6 million hosts.
pub fn large(bench: &Bench) -> Shape {
    Shape { hosts: bench.scaled(2_800_000) as i64, largest: bench.scaled(2_950_000) as i64, cap: 2000, year: 0 }
}

/// The sum of a CSV file's column at this position.
fn sum(table: &Path, column: usize) -> Result<u64> {
    let text = std::fs::read_to_string(table)?;
    Ok(text.lines().filter_map(|row| row.split(',').nth(column)?.parse::<u64>().ok()).sum())
}

pub fn run(bench: &Bench) -> Result<()> {
    let [study, later, out] = ["study", "later", "out"].map(|name| bench.path(name));
    large(bench).write(&study)?;
    Shape { year: 1, ..large(bench) }.write(&later)?;
    let requests = parquet_rows(&study.join("requests"))?;
    let size = |what: &str| format!("{what}, {requests} requests");
    bench.measure(&size("paper"), &[&study], &[&"report", &study, &"--only", &"paper", &"-o", &out])?;
    bench.measure(&size("full"), &[&study], &[&"report", &study, &"-o", &out])?;
    bench.measure(&size("compare"), &[&study, &later], &[&"compare", &study, &later, &"-o", &bench.path("both")])?;
    expect("IRIs in the report", sum(&out.join("tables/states.csv"), 3)?, requests)
}

pub fn queries(bench: &Bench) -> Result<()> {
    let study = bench.path("study");
    large(bench).write(&study)?;
    for query in ldhealth::analysis::queries::QUERIES {
        bench.measure(query.name, &[], &[&"query", &study, &query.name, &"--format", &"csv"])?;
    }
    Ok(())
}

/// 52 studies of a million IRIs each.
pub fn series(bench: &Bench) -> Result<()> {
    let out = bench.path("out");
    let size = bench.scaled(95_000) as i64;
    let mut studies = Vec::new();
    for year in 0..52 {
        let study = bench.path(&format!("study-{year}"));
        Shape { hosts: size, largest: size, cap: 2000, year }.write(&study)?;
        studies.push(study);
    }
    let mut arguments: Vec<&dyn AsRef<OsStr>> = vec![&"series", &"-o", &out];
    arguments.extend(studies.iter().map(|study| study as &dyn AsRef<OsStr>));
    let requests = parquet_rows(&studies[0].join("requests"))?;
    bench.measure(&format!("52 studies of {requests} requests"), &[], &arguments)?;
    expect("IRIs with a fate", sum(&out.join("tables/fates.csv"), 1)?, parquet_rows(&out.join("history"))?)
}
