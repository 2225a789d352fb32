//! Link rot by a column of `origins`, such as a year or a dataset.

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::distinct::MEMORY;
use super::interval::{RotCounts, RotEstimate};
use super::snapshot::Snapshot;
use super::steps::{VerdictCode, hash_of};
use crate::io::spill::{self, Record, Spill, record};
use crate::iri;
use crate::study::{Study, origins};

/// The distinct IRIs whose records have one value.
#[derive(Clone, Debug)]
pub struct OriginGroup {
    /// The value; none for records that have none.
    pub value: Option<String>,
    /// Their rot.
    pub rot: RotEstimate,
}

record! {
    /// An IRI's verdict, or one of its groups. It is spilled under its host's hash, and verdicts sort first.
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct OriginFact {
        iri: u64,
        group: Option<u32>,
        verdict: Option<VerdictCode>,
    }
}

/// Groups the IRIs that have a result by what `group` makes of their records' values in `column`.
/// An IRI counts once in each group that has one of its records.
pub fn rot_by(
    study: &Study,
    snapshot: &Snapshot,
    column: &str,
    group: impl Fn(&str) -> Option<String>,
) -> Result<Vec<OriginGroup>> {
    let spill = Spill::new(&std::env::temp_dir(), MEMORY);
    snapshot.parts("requests")?.scan(&["depth", "host", "iri", "verdict"], &|rows, columns| {
        let [depth, host, iri, verdict] = columns else { unreachable!("the columns are as named") };
        let verdicts = VerdictCode::of_rows(rows, verdict);
        let mut writer = spill.writer();
        (0..rows).filter(|&row| depth.integer(row) == Some(0)).try_for_each(|row| {
            let fact = OriginFact { iri: hash_of(iri, row), group: None, verdict: Some(verdicts[row]) };
            writer.add(hash_of(host, row), &fact)
        })
    })?;
    let mut writer = spill.writer();
    let mut numbers = HashMap::<Option<String>, u32>::new();
    origins::for_each_value(study, column, |_, iri, value| {
        let next = u32::try_from(numbers.len())?;
        let group = Some(*numbers.entry(value.and_then(&group)).or_insert(next));
        let fact = OriginFact { iri: spill::hash(iri.as_bytes()), group, verdict: None };
        writer.add(spill::hash(iri::host(iri).as_bytes()), &fact)
    })?;
    drop(writer);

    let threads = spill.finish()?.par_visit(HashMap::<(u32, RotCounts), i64>::new, |hosts, bucket| {
        let mut facts = Vec::new();
        bucket.scan(|host, record| OriginFact::read(record).map(|fact| facts.push((host, fact))))?;
        facts.sort_unstable();
        facts.dedup();
        let mut counts = HashMap::<(u64, u32), RotCounts>::new();
        for iri in facts.chunk_by(|a, b| (a.0, a.1.iri) == (b.0, b.1.iri)) {
            let (host, OriginFact { verdict: Some(verdict), .. }) = iri[0] else { continue };
            for group in iri.iter().filter_map(|(_, fact)| fact.group) {
                counts.entry((host, group)).or_default().add(verdict.get());
            }
        }
        counts.into_iter().for_each(|((_, group), counts)| *hosts.entry((group, counts)).or_default() += 1);
        Ok(())
    })?;
    let hosts = threads.into_iter().flatten().map(|((group, counts), alike)| (group, (counts, alike))).into_group_map();
    let group = |(value, number)| Some(OriginGroup { value, rot: RotEstimate::new(hosts.get(&number)?)? });
    Ok(Vec::from_iter(numbers).into_par_iter().filter_map(group).collect())
}
