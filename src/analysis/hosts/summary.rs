//! The results of the named queries on the view `hosts`, summed as its rows go by.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use hashbrown::HashMap;
use itertools::Itertools;
use polars::prelude::{Column, DataFrame, df};

use super::pass::HostPass;
use super::row::HostRow;
use super::step_counts::{SpilledCounts, StepCounts};
use super::sums::{HostSums, LARGEST};
use crate::analysis::distinct::{MEMORY, StudyTotals};
use crate::analysis::overlap::Overlap;
use crate::analysis::record::{Rate, rounded};
use crate::analysis::scan::Parts;
use crate::analysis::steps::{Endings, Measure, STEPS, State};
use crate::io::spill::{self, Bucket, Record, Spill};

/// All that one pass over the hosts has found.
pub struct HostSummary {
    pub totals: StudyTotals,
    /// What the seed sets have in common, among the seeds that have a result.
    pub overlap: Overlap,
    sums: HostSums,
    largest_plds: Vec<RankedDomain>,
}

/// A domain in a form that sorts by its IRIs, the most first, and then by name with nulls last.
type RankedDomain = (Reverse<i64>, bool, Option<String>, StepCounts);

impl HostSummary {
    pub fn new(pass: HostPass, domains: &Parts) -> Result<Self> {
        let plds = Spill::new(&std::env::temp_dir(), MEMORY / 2);
        let (threads, totals, overlap) = pass.finish(
            domains,
            || (HostSums::default(), plds.writer()),
            |(sums, plds), set, host: &HostRow| {
                sums.add(set, host);
                plds.add(spill::hash(host.pld.as_bytes()), &(&*host.pld, SpilledCounts::from(host)))
            },
        )?;
        let sums = threads.into_iter().map(|(sums, _)| sums).fold(HostSums::default(), HostSums::merged);
        let largest_plds = plds.finish()?.par_visit(Vec::new, add_largest_plds)?.concat();
        Ok(Self { totals, overlap, sums, largest_plds })
    }

    /// The result of a named query.
    pub fn table(&self, query: &str) -> Result<DataFrame> {
        match query {
            "funnel" => self.funnel(),
            "rot" => self.rot(),
            "by_host" => self.by_host(),
            "by_rank" => self.by_rank(),
            "by_tld" => {
                let tlds = self.sums.tlds.iter().map(|(tld, &counts)| (Some(tld.clone()), counts));
                let all = tlds.chain([(None, self.sums.addresses)]).filter(|(_, counts)| counts.total > 0);
                largest_domains("tld", all.map(|(tld, counts)| (Reverse(counts.total), tld.is_none(), tld, counts)))
            }
            "by_pld" => largest_domains("pld", self.largest_plds.iter().cloned()),
            "population" => self.population(),
            "hidden_hosts" => self.hidden_hosts(),
            _ => bail!("it is not a query on hosts"),
        }
    }

    fn set(&self, position: u16) -> &str {
        &self.totals.sets[usize::from(position)]
    }

    fn funnel(&self) -> Result<DataFrame> {
        let rows = self.totals.parts().into_iter().cartesian_product(STEPS).collect_vec();
        let rates = |measure: fn(State) -> Measure| rows.iter().map(move |(part, step)| part.2.rate(measure(step.1)));
        Ok(df! {
            "seed_set" => rows.iter().map(|(part, _)| part.0).collect_vec(),
            "seed_partition" => rows.iter().map(|(part, _)| part.1).collect_vec(),
            "step" => rows.iter().map(|(_, step)| step.0).collect_vec(),
            "count" => counts(rates(Measure::Reached)),
            "total" => counts(rates(|_| Measure::Total)),
            "percent" => percents(rates(Measure::Reached)),
            "skipped" => counts(rates(|_| Measure::In(State::Skipped))),
            "percent_max" => percents(rates(Measure::AtMost)),
            "count_max" => counts(rates(Measure::AtMost)),
        }?)
    }

    fn rot(&self) -> Result<DataFrame> {
        let parts = self.totals.parts();
        let rates = |measure| parts.iter().map(move |part: &(_, _, &Endings)| part.2.rate(measure));
        let unsampled = self.sums.rot.iter().sorted_by_key(|&(&(set, is_head), _)| (set, !is_head));
        let (iris, rotten_iris): (Vec<_>, Vec<_>) = unsampled.map(|(_, rot)| (rot.iris, rot.rotten())).unzip();
        Ok(df! {
            "seed_set" => parts.iter().map(|part| part.0).collect_vec(),
            "seed_partition" => parts.iter().map(|part| part.1).collect_vec(),
            "total" => counts(rates(Measure::Total)),
            "working" => counts(rates(Measure::Working)),
            "rotten" => counts(rates(Measure::Rotten)),
            "percent" => percents(rates(Measure::Rotten)),
            "percent_min" => percents(rates(Measure::RottenAtLeast)),
            "percent_max" => percents(rates(Measure::RottenAtMost)),
            "iris" => iris,
            "rotten_iris" => rotten_iris,
        }?)
    }

    fn by_host(&self) -> Result<DataFrame> {
        let parts = self.sums.parts.iter().sorted_by_key(|&(&(set, is_head), _)| (set, !is_head)).collect_vec();
        let keys = df! {
            "seed_set" => parts.iter().map(|(key, _)| self.set(key.0)).collect_vec(),
            "seed_partition" => parts.iter().map(|(key, _)| if key.1 { "head" } else { "tail" }).collect_vec(),
        }?;
        // Here `total` counts the hosts, so the column `hosts` is left out.
        Ok(keys.hstack(&StepCounts::columns(&parts.iter().map(|(_, counts)| **counts).collect_vec())[1..])?)
    }

    fn by_rank(&self) -> Result<DataFrame> {
        let bands = self.sums.bands.iter().sorted_by_key(|(key, _)| **key).collect_vec();
        let keys = df! {
            "seed_set" => bands.iter().map(|(key, _)| self.set(key.0)).collect_vec(),
            "first_rank" => bands.iter().map(|(_, band)| band.first).collect_vec(),
            "last_rank" => bands.iter().map(|(_, band)| band.last).collect_vec(),
        }?;
        Ok(keys.hstack(&StepCounts::columns(&bands.iter().map(|(_, band)| band.counts).collect_vec()))?)
    }

    fn population(&self) -> Result<DataFrame> {
        let sets = self.sums.populations.iter().sorted_by_key(|(set, _)| **set);
        let rows = sets.cartesian_product(0..STEPS.len()).collect_vec();
        let estimates = rows.iter().map(|((_, population), step)| population.estimate(*step)).collect_vec();
        Ok(df! {
            "seed_set" => rows.iter().map(|((set, _), _)| self.set(**set)).collect_vec(),
            "step" => rows.iter().map(|(_, step)| STEPS[*step].0).collect_vec(),
            "total" => rows.iter().map(|((_, population), _)| population.iris()).collect_vec(),
            "percent" => estimates.iter().map(|estimate| estimate.percent.map(rounded)).collect_vec(),
            "low" => estimates.iter().map(|estimate| rounded(estimate.low)).collect_vec(),
            "high" => estimates.iter().map(|estimate| rounded(estimate.high)).collect_vec(),
            "percent_max" => estimates.iter().map(|estimate| rounded(estimate.percent_max)).collect_vec(),
        }?)
    }

    fn hidden_hosts(&self) -> Result<DataFrame> {
        let hosts = self.sums.hidden.iter().k_smallest(LARGEST).collect_vec();
        Ok(df! {
            "seed_set" => hosts.iter().map(|host| self.set(host.set)).collect_vec(),
            "host" => hosts.iter().map(|host| host.host.as_str()).collect_vec(),
            "iri_count" => hosts.iter().map(|host| host.iri_count).collect_vec(),
            "total" => hosts.iter().map(|host| host.total).collect_vec(),
            "robots_hidden" => hosts.iter().map(|host| host.robots_hidden).collect_vec(),
            "hidden_iris" => hosts.iter().map(|host| host.hidden_iris.0).collect_vec(),
        }?)
    }
}

fn counts(rates: impl Iterator<Item = Rate>) -> Vec<i64> {
    rates.map(|rate| rate.count).collect()
}

fn percents(rates: impl Iterator<Item = Rate>) -> Vec<Option<f64>> {
    rates.map(Rate::rounded_percent).collect()
}

fn add_largest_plds(largest: &mut Vec<RankedDomain>, bucket: Bucket) -> Result<()> {
    let mut plds = HashMap::<u64, StepCounts>::new();
    bucket.scan(|hash, record| {
        <(&[u8], SpilledCounts)>::read(record).map(|row| *plds.entry(hash).or_default() += row.1.into())
    })?;
    // Only the names of those that may be among the largest are read.
    let least = plds.values().map(|counts| counts.total).k_largest(LARGEST).next_back().unwrap_or(0);
    let least = least.max(largest.get(LARGEST - 1).map_or(0, |domain| domain.0.0));
    plds.retain(|_, counts| counts.total >= least);
    if !plds.is_empty() {
        bucket.scan(|hash, record| {
            let Some(counts) = plds.remove(&hash) else { return Ok(()) };
            largest.push((Reverse(counts.total), false, Some(<&str>::read(record)?.into()), counts));
            Ok(())
        })?;
        largest.sort_unstable();
        largest.truncate(LARGEST);
    }
    Ok(())
}

fn largest_domains(column: &str, domains: impl Iterator<Item = RankedDomain>) -> Result<DataFrame> {
    let (names, counts): (Vec<_>, Vec<_>) = domains.k_smallest(LARGEST).map(|domain| (domain.2, domain.3)).unzip();
    let mut columns = vec![Column::new(column.into(), names)];
    columns.extend(StepCounts::columns(&counts));
    Ok(DataFrame::new(counts.len(), columns)?)
}
