//! The view `hosts` (`queries/views/hosts.sql`), made in bounded memory as scratch Parquet files.
//! The same pass counts each IRI and host once, whatever its seed sets.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::distinct::{SeedHosts, Totals};
use super::scan::Parts;
use super::steps::{Ending, Measure, MissingContexts, State, hash_of};
use crate::io::output::Scratch;
use crate::io::spill::{self, Bucket, Record, Spill, record};
use crate::study::table::{Text, Writer};
use crate::{iri, table};

pub use super::distinct::MEMORY;

/// As many pay-level domains as `queries/by_pld.sql` shows.
const LARGEST: usize = 20;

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
        /// The ones with no status that were skipped, or that failed (or may have failed) at robots.txt.
        undecided: i64,
        /// The ones with RDF, undecided or short of a JSON-LD context.
        parsed_max: i64,
        /// The ones with a CDIRI, undecided or short of a JSON-LD context.
        cdiri_max: i64,
        /// The ones that are `alive` or `moved`.
        working: i64,
        /// The ones that are `soft_404`, `parked`, `gone` or `broken`.
        rotten: i64,
        /// The rotten ones that are not undecided.
        rotten_min: i64,
        /// The ones that robots.txt forbade, or that failed while it was fetched.
        robots_hidden: i64,
        /// The sum of `weight` over its rows, with 1 for a null.
        weight: i64,
        /// That sum over the rows in `answered`.
        answered_weight: i64,
        /// That sum over the rows in `ok`.
        ok_weight: i64,
        /// That sum over the rows in `parsed`.
        parsed_weight: i64,
        /// That sum over the rows in `cdiri`.
        cdiri_weight: i64,
        /// That sum over the rows in `undecided`.
        undecided_weight: i64,
        /// That sum over the rows in `parsed_max`.
        parsed_max_weight: i64,
        /// That sum over the rows in `cdiri_max`.
        cdiri_max_weight: i64,
        /// Where `weight` is null (format 1), the sampled IRIs that were merged into other seeds; otherwise 0.
        unweighted: i64,
    }
}

record! {
    /// Neighbouring rows of `requests` that are alike. It is spilled after `false`.
    struct EqualRows {
        host: u64,
        set: u16,
        /// The IRI's hash, if another seed set may have the IRI too.
        iri: Option<u64>,
        ending: Ending,
        weight: Option<u32>,
        rows: u32,
    }
}

record! {
    /// A row of `domains`. It is spilled after `true`.
    struct DomainRow<'a> {
        set: u16,
        partition: &'a str,
        host: &'a str,
        pld: &'a str,
        host_rank: i64,
        iri_count: i64,
        sampled_count: i64,
        seed_count: i64,
    }
}

/// A host's rows of one seed set and ending.
#[derive(Clone, Copy, Default)]
struct RowSums {
    rows: i64,
    weight: i64,
    lacks_weight: bool,
}

/// A host's hash, a seed set's position, and an ending.
type HostEnding = (u64, u16, Ending);

/// The view's files, which are removed with it.
pub struct Hosts {
    pub paths: Vec<PathBuf>,
    /// The pay-level domains with the most IRIs.
    pub largest_plds: Vec<String>,
    pub totals: Totals,
    _scratch: Scratch,
}

/// What one thread has made.
#[derive(Default)]
struct ThreadOutput {
    file: Option<(PathBuf, Writer<Host<'static>>)>,
    largest: Vec<(Reverse<i64>, String)>,
    totals: Totals,
}

impl Hosts {
    /// Brings the rows of `domains` and `requests` together by pay-level domain, and counts within each.
    pub fn new(domains: &Parts, requests: &Parts, parses: &Parts) -> Result<Self> {
        let scratch = Scratch::inside(&std::env::temp_dir())?;
        let (known, contexts) = (SeedHosts::read(domains)?, MissingContexts::read(parses)?);
        let spill = Spill::new(scratch.path(), MEMORY * 3 / 5);
        spill_requests(requests, &known, &contexts, &spill)?;
        spill_domains(domains, &known, &spill)?;
        let count = |output: &mut ThreadOutput, bucket: Bucket| output.count(&bucket, &known, &scratch);
        let outputs = spill.finish()?.par_visit(ThreadOutput::default, count)?;

        let (mut paths, mut largest) = (Vec::new(), Vec::new());
        let mut totals = Totals::new(known);
        for output in outputs {
            largest.extend(output.largest);
            totals.add_all(&output.totals);
            if let Some((path, writer)) = output.file {
                writer.finish()?;
                paths.push(path);
            }
        }
        let largest_plds = largest.into_iter().k_smallest(LARGEST).map(|(_, pld)| pld).collect();
        Ok(Self { paths, largest_plds, totals, _scratch: scratch })
    }
}

fn spill_requests(requests: &Parts, known: &SeedHosts, contexts: &MissingContexts, spill: &Spill) -> Result<()> {
    requests.scan(&[&Ending::COLUMNS[..], &["seed_set", "host", "pld", "weight"]].concat(), &|rows, columns| {
        let [.., iri, set, host, pld, weight] = columns else { unreachable!("the columns are as named") };
        let mut writer = spill.writer();
        let seeds = (0..rows).filter_map(|row| {
            let ending = Ending::of_seed(columns, row, contexts)?;
            let host = hash_of(host, row);
            let iri = known.is_shared(host).then(|| hash_of(iri, row));
            Some((row, (host, set.text(row), iri, ending, weight.integer(row))))
        });
        for (rows, (row, (host, set, iri, ending, weight))) in seeds.dedup_by_with_count(|a, b| a.1 == b.1) {
            let Some(set) = known.position(set) else { continue };
            let weight = weight.map(u32::try_from).transpose()?;
            writer.add(hash_of(pld, row), &(false, EqualRows { host, set, iri, ending, weight, rows: rows as u32 }))?;
        }
        Ok(())
    })
}

fn spill_domains(domains: &Parts, known: &SeedHosts, spill: &Spill) -> Result<()> {
    let names = ["seed_set", "seed_partition", "host", "pld", "host_rank", "iri_count", "sampled_count", "seed_count"];
    domains.scan(&names, &|rows, columns| {
        let mut writer = spill.writer();
        for row in 0..rows {
            let Some(set) = known.position(columns[0].text(row)) else { continue };
            let [partition, host, pld] = [1, 2, 3].map(|index| columns[index].text(row).unwrap_or_default());
            let [host_rank, iri_count, sampled_count, seed_count] =
                [4, 5, 6, 7].map(|index| columns[index].integer(row).unwrap_or(0));
            let domain = DomainRow { set, partition, host, pld, host_rank, iri_count, sampled_count, seed_count };
            writer.add(spill::hash(pld.as_bytes()), &(true, domain))?;
        }
        Ok(())
    })
}

impl ThreadOutput {
    fn count(&mut self, bucket: &Bucket, known: &SeedHosts, scratch: &Scratch) -> Result<()> {
        let mut sums = HashMap::<HostEnding, RowSums>::new();
        let (mut seen, mut domains) = (HashSet::new(), Vec::new());
        bucket.scan(|_, record| {
            if bool::read(record)? {
                domains.extend_from_slice(record);
                return Ok(());
            }
            let (_, EqualRows { host, set, iri, ending, weight, rows }) = <(bool, EqualRows)>::read(record)?;
            let sums = sums.entry((host, set, ending)).or_default();
            sums.rows += i64::from(rows);
            sums.weight += i64::from(rows) * i64::from(weight.unwrap_or(1));
            sums.lacks_weight |= weight.is_none();
            if iri.is_none_or(|iri| seen.insert((host, iri))) {
                self.totals.add_iris(ending, rows.into());
            }
            Ok(())
        })?;
        let sums = sums.into_iter().sorted_unstable_by_key(|(key, _)| *key).collect_vec();
        for host in sums.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            self.totals.add_host(host.iter().map(|(key, _)| key.2.state).min().unwrap_or(State::Skipped));
        }
        let by_host: HashMap<_, _> = sums
            .chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1))
            .map(|sums| ((sums[0].0.0, sums[0].0.1), sums))
            .collect();

        let (_, writer) = match &mut self.file {
            Some(file) => file,
            none => {
                let path = scratch.path().join(format!("{}.parquet", uuid::Uuid::new_v4()));
                none.insert((path.clone(), Writer::create(&path)?))
            }
        };
        let (mut plds, mut rest) = (HashMap::<&str, i64>::new(), &domains[..]);
        while let Some((_, domain)) = <(bool, DomainRow)>::take(&mut rest) {
            let Some(sums) = by_host.get(&(spill::hash(domain.host.as_bytes()), domain.set)) else { continue };
            let part = self.totals.part_mut(domain.set, domain.partition == "head");
            sums.iter().for_each(|(key, sums)| part.add(key.2, sums.rows));
            let host = host(&known.sets[usize::from(domain.set)], &domain, sums);
            writer.push(&host)?;
            *plds.entry(domain.pld).or_default() += host.total;
        }
        let largest = plds.into_iter().map(|(pld, total)| (Reverse(total), pld)).k_smallest(LARGEST);
        self.largest.extend(largest.map(|(total, pld)| (total, pld.to_owned())));
        Ok(())
    }
}

fn host<'a>(set: &'a str, domain: &DomainRow<'a>, sums: &[(HostEnding, RowSums)]) -> Host<'a> {
    use Measure::{AtMost, Reached};
    let matching = |measure: Measure| sums.iter().filter(move |(key, _)| key.2.is(measure));
    let rows = |measure| matching(measure).map(|(_, sums)| sums.rows).sum::<i64>();
    let weight = |measure| matching(measure).map(|(_, sums)| sums.weight).sum::<i64>();
    let lacks_weight = sums.iter().any(|(_, sums)| sums.lacks_weight);
    Host {
        seed_set: set.into(),
        seed_partition: domain.partition.into(),
        host: domain.host.into(),
        pld: domain.pld.into(),
        tld: iri::tld(domain.host).map(Text::from),
        host_rank: domain.host_rank,
        iri_count: domain.iri_count,
        sampled_count: domain.sampled_count,
        total: rows(Measure::Total),
        answered: rows(Reached(State::OtherStatus)),
        ok: rows(Reached(State::Ok)),
        parsed: rows(Reached(State::Rdf)),
        cdiri: rows(Reached(State::Cdiri)),
        skipped: rows(Measure::In(State::Skipped)),
        undecided: rows(Measure::Undecided),
        parsed_max: rows(AtMost(State::Rdf)),
        cdiri_max: rows(AtMost(State::Cdiri)),
        working: rows(Measure::Working),
        rotten: rows(Measure::Rotten),
        rotten_min: rows(Measure::RottenAtLeast),
        robots_hidden: rows(Measure::HiddenByRobots),
        weight: weight(Measure::Total),
        answered_weight: weight(Reached(State::OtherStatus)),
        ok_weight: weight(Reached(State::Ok)),
        parsed_weight: weight(Reached(State::Rdf)),
        cdiri_weight: weight(Reached(State::Cdiri)),
        undecided_weight: weight(Measure::Undecided),
        parsed_max_weight: weight(AtMost(State::Rdf)),
        cdiri_max_weight: weight(AtMost(State::Cdiri)),
        unweighted: if lacks_weight { domain.sampled_count - domain.seed_count } else { 0 },
    }
}
