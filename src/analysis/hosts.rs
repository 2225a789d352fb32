//! The view `hosts` (`queries/views/hosts.sql`), made in bounded memory as scratch Parquet files.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hashbrown::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::State;
use super::scan::{Column, Parts};
use crate::io::output::Scratch;
use crate::io::spill::{self, Bucket, Spill};
use crate::study::table::{Text, Writer};
use crate::{iri, table};

/// What the spills of an analysis may hold in memory.
pub const MEMORY: u64 = 500_000_000;

/// As many pay-level domains as `queries/by_pld.sql` shows.
const LARGEST: usize = 20;

/// Opens a record of `domains`, where a record of `requests` has its state.
const DOMAIN: u8 = u8::MAX;

table! {
    name = "hosts", unique = [host, pld];
    /// A view with one row per seed set and host that has seed IRIs in `requests`.
    pub struct Host<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// `head` or `tail`.
        seed_partition: Text<'a>,
        /// The host.
        host: Text<'a>,
        /// Its pay-level domain.
        pld: Text<'a>,
        /// Its top-level domain; null for an address.
        tld: Option<Text<'a>>,
        /// 1 for the set's largest host.
        host_rank: i64,
        /// Its distinct IRIs before sampling.
        iri_count: i64,
        /// Its IRIs in the sample.
        sampled_count: i64,
        /// Its rows in `requests` at depth 0.
        total: i64,
        /// Of those, the ones with a status.
        answered: i64,
        /// The ones with a 200.
        ok: i64,
        /// The ones with RDF.
        parsed: i64,
        /// The ones with a CDIRI.
        cdiri: i64,
        /// The ones that a rule of the crawler stopped.
        skipped: i64,
    }
}

/// The view's files, which are removed with it.
pub struct Hosts {
    pub paths: Vec<PathBuf>,
    /// The pay-level domains with the most IRIs.
    pub largest_plds: Vec<String>,
    _scratch: Scratch,
}

/// What one thread has made.
#[derive(Default)]
struct Share {
    file: Option<(PathBuf, Writer<Host<'static>>)>,
    largest: Vec<(Reverse<i64>, String)>,
}

impl Hosts {
    /// Brings the rows of both tables together by pay-level domain, and counts within each.
    pub fn new(domains: &Parts, requests: &Parts) -> Result<Self> {
        let scratch = Scratch::inside(&std::env::temp_dir())?;
        let spill = Spill::new(scratch.path(), MEMORY);
        let columns = [&State::COLUMNS[..], &["seed_set", "host", "pld"]].concat();
        requests.scan(&columns, &|rows, columns| {
            let mut writer = spill.writer();
            let seeds = (0..rows).filter_map(|row| Some((State::of_seed(columns, row)?, names(&columns[5..], row))));
            for (repeats, (state, [set, host, pld])) in seeds.dedup_with_count() {
                let repeats = u32::try_from(repeats)?.to_le_bytes();
                writer.push_parts(spill::hash(pld.as_bytes()), &[&[state as u8], &key(set, host), &repeats])?;
            }
            Ok(())
        })?;
        let columns = ["seed_set", "host", "pld", "seed_partition", "host_rank", "iri_count", "sampled_count"];
        domains.scan(&columns, &|rows, columns| {
            let (mut writer, mut record) = (spill.writer(), Vec::new());
            (0..rows).try_for_each(|row| {
                let [set, host, pld] = names(columns, row);
                record.clear();
                record.extend(columns[4..].iter().flat_map(|column| column.integer(row).unwrap_or(0).to_le_bytes()));
                for text in [columns[3].text(row).unwrap_or_default(), " ", host, " ", pld, " ", set] {
                    record.extend_from_slice(text.as_bytes());
                }
                writer.push_parts(spill::hash(pld.as_bytes()), &[&[DOMAIN], &key(set, host), &record])
            })
        })?;

        let shares = spill.finish()?.par_visit(Share::default, |share, bucket| share.count(&bucket, &scratch))?;
        let (mut paths, mut largest) = (Vec::new(), Vec::new());
        for share in shares {
            largest.extend(share.largest);
            if let Some((path, writer)) = share.file {
                writer.finish()?;
                paths.push(path);
            }
        }
        let largest_plds = largest.into_iter().k_smallest(LARGEST).map(|(_, pld)| pld).collect();
        Ok(Self { paths, largest_plds, _scratch: scratch })
    }
}

impl Share {
    fn count(&mut self, bucket: &Bucket, scratch: &Scratch) -> Result<()> {
        let mut states = HashMap::<[u8; 8], [i64; 6]>::new();
        let mut domains = Vec::new();
        bucket.scan(|_, record| {
            let (key, rest) = record[1..].split_first_chunk().context("a damaged scratch file")?;
            match record[0] {
                DOMAIN => domains.push((*key, rest.to_vec())),
                state => {
                    states.entry(*key).or_default()[usize::from(state)] +=
                        i64::from(u32::from_le_bytes(rest.try_into()?))
                }
            }
            Ok(())
        })?;

        let (_, writer) = match &mut self.file {
            Some(file) => file,
            none => {
                let path = scratch.path().join(format!("{}.parquet", uuid::Uuid::new_v4()));
                none.insert((path.clone(), Writer::create(&path)?))
            }
        };
        let mut plds = HashMap::<Text, i64>::new();
        for (key, domain) in &domains {
            let Some(states) = states.get(key) else { continue };
            let host = host(domain, states).context("a damaged scratch file")?;
            writer.push(&host)?;
            *plds.entry(host.pld).or_default() += host.total;
        }
        let largest = plds.into_iter().map(|(pld, total)| (Reverse(total), pld)).k_smallest(LARGEST);
        self.largest.extend(largest.map(|(total, pld)| (total, pld.into_owned())));
        Ok(())
    }
}

/// The first three columns of a row.
fn names(columns: &[Column], row: usize) -> [&str; 3] {
    [0, 1, 2].map(|index| columns[index].text(row).unwrap_or_default())
}

/// Tells the hosts of one bucket apart: a few thousand, so 64 bits do not collide.
fn key(set: &str, host: &str) -> [u8; 8] {
    xxh3_64_with_seed(host.as_bytes(), spill::hash(set.as_bytes())).to_le_bytes()
}

fn host<'a>(domain: &'a [u8], states: &[i64; 6]) -> Option<Host<'a>> {
    let (numbers, texts) = domain.split_at_checked(24)?;
    let [host_rank, iri_count, sampled_count] =
        numbers.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect_array()?;
    let [partition, host, pld, set] = str::from_utf8(texts).ok()?.splitn(4, ' ').collect_array()?;
    let up_to = |state: State| states[..=state as usize].iter().sum();
    Some(Host {
        seed_set: set.into(),
        seed_partition: partition.into(),
        host: host.into(),
        pld: pld.into(),
        tld: iri::tld(host).map(Text::from),
        host_rank,
        iri_count,
        sampled_count,
        total: up_to(State::Skipped),
        answered: up_to(State::OtherStatus),
        ok: up_to(State::Ok),
        parsed: up_to(State::Rdf),
        cdiri: up_to(State::Cdiri),
        skipped: states[State::Skipped as usize],
    })
}
