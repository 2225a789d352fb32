//! Joins `requests` and `domains` by host, in bounded memory. It also counts each IRI and host once.

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Either;

use super::row::HostRow;
use super::varint::Varint;
use crate::analysis::distinct::{MEMORY, SeedHosts, StudyTotals};
use crate::analysis::groups::runs;
use crate::analysis::overlap::{Overlap, OverlapCounter};
use crate::analysis::scan::{BatchColumn, BatchVisitor, Parts};
use crate::analysis::steps::{BatchEndings, IriEnding, IrisWithoutContext, State, hash_of};
use crate::io::spill::{Bucket, Record, Spill, record};
use crate::iri;

record! {
    /// Rows of `requests` of one seed set and host that ended alike.
    #[derive(Clone, Copy)]
    struct EqualRows {
        set: u16,
        ending: IriEnding,
        rows: Varint,
        /// The sum of their weights, with 1 for a null.
        weight: Varint,
        lacks_weight: bool,
    }
}

record! {
    /// A row of `domains`.
    struct DomainRow<'a> {
        set: u16,
        is_head: bool,
        host: &'a str,
        /// None if it is the host itself.
        pld: Option<&'a str>,
        host_rank: Varint,
        iri_count: Varint,
        sampled_count: Varint,
        /// The sampled IRIs that were merged into other seeds.
        merged: Varint,
    }
}

/// What is spilled under a host's hash.
type HostRecord<'a> = Either<EqualRows, DomainRow<'a>>;

/// The pass while `requests` is being read.
pub struct HostPass<'a> {
    known: &'a SeedHosts,
    contexts: IrisWithoutContext,
    spill: Spill,
    overlap: OverlapCounter,
}

impl<'a> HostPass<'a> {
    pub fn new(known: &'a SeedHosts, parses: &Parts) -> Result<Self> {
        let contexts = IrisWithoutContext::read(parses)?;
        let spill = Spill::new(&std::env::temp_dir(), MEMORY * 3 / 5);
        Ok(Self { known, contexts, spill, overlap: OverlapCounter::new() })
    }

    /// What must see every batch of `requests` before [`Self::finish`].
    pub fn visitor(&self) -> BatchVisitor<'_> {
        let names = [&IriEnding::COLUMNS[..], &["seed_set", "host", "weight"]].concat();
        BatchVisitor::new(&names, |rows, columns| self.spill_requests(rows, columns))
    }

    fn spill_requests(&self, rows: usize, columns: &[BatchColumn]) -> Result<()> {
        let [depths, .., iris, sets, hosts, weights] = columns else { unreachable!("the columns are as named") };
        let endings = BatchEndings::new(rows, columns, &self.contexts);
        let mut writer = self.spill.writer();
        let mut overlap = self.overlap.writer();
        let empty =
            |&ending: &IriEnding| EqualRows { set: 0, ending, rows: Varint(0), weight: Varint(0), lacks_weight: false };
        // The sums of the present run for each ending of the batch, and the positions of those that are not empty.
        let mut sums: Vec<_> = endings.endings.iter().map(empty).collect();
        let mut used = Vec::new();
        for run in runs(rows, [depths, sets, hosts]).filter(|run| depths.integer(run.start) == Some(0)) {
            let set = self.known.position(sets.text(run.start))?;
            let host = hash_of(hosts, run.start);
            for row in run.clone() {
                let position = endings.of_row[row] as usize;
                let sum = &mut sums[position];
                if sum.rows.0 == 0 {
                    used.push(position);
                }
                let weight = weights.integer(row);
                sum.rows.0 += 1;
                sum.weight.0 += weight.unwrap_or(1);
                sum.lacks_weight |= weight.is_none();
            }
            for position in used.drain(..) {
                let sum = std::mem::replace(&mut sums[position], empty(&endings.endings[position]));
                writer.add(host, &HostRecord::Left(EqualRows { set, ..sum }))?;
            }
            if self.known.is_shared(host) {
                overlap.add(set, host, iris, run, |row| Some(endings.get(row)))?;
            }
        }
        Ok(())
    }

    /// Calls `add` with each row of the view and its seed set's position, on all threads. Each thread has a state
    /// from `start`. The overlap is that of the seeds which have a result.
    pub(super) fn finish<S: Send>(
        self,
        domains: &Parts,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, u16, &HostRow) -> Result<()> + Sync,
    ) -> Result<(Vec<S>, StudyTotals, Overlap)> {
        let known = self.known;
        let overlap = self.overlap.finish()?;
        spill_domains(domains, known, &self.spill)?;
        let threads = self.spill.finish()?.par_visit(
            || (start(), StudyTotals::default()),
            |(state, totals), bucket| join(bucket, known, totals, |set, host| add(state, set, host)),
        )?;
        let (states, totals): (Vec<_>, Vec<_>) = threads.into_iter().unzip();
        Ok((states, StudyTotals::sum(&known.sets, &totals, &overlap.repeated_endings), overlap))
    }
}

fn spill_domains(domains: &Parts, known: &SeedHosts, spill: &Spill) -> Result<()> {
    let names = ["seed_set", "seed_partition", "host", "pld", "host_rank", "iri_count", "sampled_count", "seed_count"];
    domains.scan(&names, &|rows, columns| {
        let [sets, partitions, hosts, plds, ranks, sizes, sampled, seeds] = columns else {
            unreachable!("the columns are as named")
        };
        let mut writer = spill.writer();
        for row in 0..rows {
            let number = |column: &BatchColumn| column.integer(row).unwrap_or(0);
            let host = hosts.text(row).unwrap_or_default();
            let domain = DomainRow {
                set: known.position(sets.text(row))?,
                is_head: partitions.text(row) == Some("head"),
                host,
                pld: plds.text(row).filter(|&pld| pld != host),
                host_rank: Varint(number(ranks)),
                iri_count: Varint(number(sizes)),
                sampled_count: Varint(number(sampled)),
                merged: Varint(number(sampled) - number(seeds)),
            };
            writer.add(hash_of(hosts, row), &HostRecord::Right(domain))?;
        }
        Ok(())
    })
}

fn join(
    bucket: Bucket,
    known: &SeedHosts,
    totals: &mut StudyTotals,
    mut add: impl FnMut(u16, &HostRow) -> Result<()>,
) -> Result<()> {
    let records = bucket.load()?;
    let mut requests = Vec::new();
    let mut domains = Vec::new();
    for (hash, record) in records.iter() {
        match HostRecord::read(record)? {
            Either::Left(equal) => requests.push((hash, equal)),
            Either::Right(domain) => domains.push((hash, domain)),
        }
    }
    requests.sort_unstable_by_key(|(hash, _)| *hash);
    let domains: HashMap<_, _> = domains.iter().map(|(hash, domain)| ((*hash, domain.set), domain)).collect();
    for of_host in requests.chunk_by_mut(|a, b| a.0 == b.0) {
        totals.add_host(of_host.iter().map(|(_, equal)| equal.ending.state()).min().unwrap_or(State::Skipped));
        of_host.sort_unstable_by_key(|(_, equal)| equal.set);
        for of_set in of_host.chunk_by(|a, b| a.1.set == b.1.set) {
            let Some(domain) = domains.get(&(of_set[0].0, of_set[0].1.set)) else { continue };
            let mut host = without_results(&known.sets[usize::from(domain.set)], domain);
            let part = totals.part_mut(domain.set, domain.is_head);
            for (_, equal) in of_set {
                part.add(equal.ending, equal.rows.0);
                host.add(equal.ending, equal.rows.0, equal.weight.0);
                if equal.lacks_weight {
                    host.unweighted = domain.merged.0;
                }
            }
            add(domain.set, &host)?;
        }
    }
    Ok(())
}

fn without_results<'a>(set: &'a str, domain: &DomainRow<'a>) -> HostRow<'a> {
    HostRow {
        seed_set: set.into(),
        seed_partition: if domain.is_head { "head" } else { "tail" }.into(),
        host: domain.host.into(),
        pld: domain.pld.unwrap_or(domain.host).into(),
        tld: iri::tld(domain.host).map(Into::into),
        host_rank: domain.host_rank.0,
        iri_count: domain.iri_count.0,
        sampled_count: domain.sampled_count.0,
        ..HostRow::default()
    }
}
