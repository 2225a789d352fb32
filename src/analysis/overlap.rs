//! What `queries/overlap.sql` gives, in bounded memory.

use anyhow::{Context, Result};
use hashbrown::HashMap;
use itertools::Itertools;
use polars::prelude::DataFrame;

use super::frame;
use super::hosts::MEMORY;
use super::scan::Parts;
use crate::io::spill::{self, Spill};

/// Counts the seeds and hosts that each pair of `sets`, which are in order of name, has in common.
pub fn overlap(seeds: &Parts, sets: &[String]) -> Result<DataFrame> {
    let spill = Spill::new(&std::env::temp_dir(), MEMORY);
    if sets.len() > 1 {
        seeds.scan(&["seed_set", "iri", "host"], &|rows, columns| {
            let mut writer = spill.writer();
            for (kind, names) in columns[1..].iter().enumerate() {
                for (set, name) in (0..rows).map(|row| (columns[0].text(row), names.text(row))).dedup() {
                    let set = sets.binary_search_by(|known| Some(known.as_str()).cmp(&set));
                    let set = u16::try_from(set.ok().context("a seed set is missing from domains")?)?;
                    // With 96 bits, no two of billions of names are likely to collide.
                    let hash = xxhash_rust::xxh3::xxh3_128(name.unwrap_or_default().as_bytes());
                    let record = (hash >> 96 << 24) as u64 | (kind as u64) << 16 | u64::from(set);
                    writer.push(hash as u64, &record.to_le_bytes())?;
                }
            }
            Ok(())
        })?;
    }
    let counts = spill.finish()?.par_visit(HashMap::<(u16, u16), [i64; 2]>::new, count)?;
    let row = |((first, a), (second, b)): ((u16, &String), (u16, &String))| {
        let shared = |kind: usize| {
            counts.iter().filter_map(|counts| counts.get(&(first, second))).map(|count| count[kind]).sum::<i64>()
        };
        vec![a.clone().into(), b.clone().into(), shared(0).into(), shared(1).into()]
    };
    let rows: Vec<_> = (0..).zip(sets).tuple_combinations().map(row).collect();
    frame(&["set_a", "set_b", "iris", "hosts"], &rows)
}

fn count(counts: &mut HashMap<(u16, u16), [i64; 2]>, bucket: spill::Bucket) -> Result<()> {
    let mut records = Vec::new();
    bucket.scan(|hash, record| {
        records.push((hash, u64::from_le_bytes(record.try_into()?)));
        Ok(())
    })?;
    records.sort_unstable();
    records.dedup();
    for name in records.chunk_by(|a, b| (a.0, a.1 >> 16) == (b.0, b.1 >> 16)) {
        for (a, b) in name.iter().map(|record| record.1).tuple_combinations() {
            counts.entry((a as u16, b as u16)).or_default()[(a >> 16) as usize & 1] += 1;
        }
    }
    Ok(())
}
