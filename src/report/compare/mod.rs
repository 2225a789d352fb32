//! The report that sets studies, or seed sets, side by side.

mod changes;
mod rates;

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::page::{ReportPage, Section};
use super::study::host_curves;
use super::table::{Heading, ReportTable, TableCell};
use super::text::{counted, list};
use super::{settings, studies};
use crate::analysis::compare::{Comparison, HostFate, Partition, Side};
use crate::analysis::{Measure, Period, Results, SeedScope, Snapshot, State, frame};
use crate::io::progress::Monitor;
use crate::study::Study;

/// The notice at the top names this many of the settings that differ; the table has them all.
const SETTINGS_IN_NOTICE: usize = 12;

/// Compares sides that are given as `[NAME=]STUDY[:SET]`, and writes the report into `folder`.
pub fn write(arguments: &[String], folder: &Path, monitor: &Monitor) -> Result<()> {
    ensure!(arguments.len() > 1, "a comparison needs at least two sides");
    let mut sides = arguments.iter().map(|argument| open(argument)).collect::<Result<Vec<_>>>()?;
    label(&mut sides);
    let periods: Vec<_> = sides.iter().map(|side| Period::of(&side.study)).try_collect()?;
    sides.iter_mut().zip(Period::labels(&periods)).for_each(|(side, date)| side.date = date);
    let progress = monitor.items("compare", "rows", None);
    let seeds = sides.iter().map(|side| Results::gather(&side.study, &["seeds", "host_sizes"], &progress));
    let seeds = seeds.collect::<Result<Vec<_>>>()?;
    let comparison = Comparison::new(&sides, &progress)?;
    let rates = rates::Rates { sides: &sides, comparison: &comparison };
    let changes = changes::Changes { sides: &sides, comparison: &comparison };

    let mut sizes = Vec::new();
    for (side, results) in sides.iter().zip(&seeds) {
        let sets: Vec<_> =
            results.sets().into_iter().filter(|set| side.set.as_ref().is_none_or(|wanted| wanted == set)).collect();
        let name = |set: &str| if sets.len() == 1 { side.label.clone() } else { format!("{} {set}", side.label) };
        sizes.extend(sets.iter().map(|set| (name(set), results.host_sizes(set))));
    }
    let [iris_per_host, cumulative_share] = host_curves(&sizes);
    let settings = differing_settings(&sides)?;
    let [rot, verdicts, status, exceptions, linked_data, funnel, head, tail] = rates.tables()?;
    let page = ReportPage {
        title: "Crawls side by side".into(),
        subtitle: list(sides.iter().map(Side::dated)),
        simulated: sides.iter().any(|side| side.study.manifest.simulated),
        notices: notices(&sides, &seeds, &comparison, &settings),
        tiles: rates.tiles(),
        findings: rates.findings().into_iter().chain(changes.findings()).collect(),
        numbers: rates.numbers(),
        sections: vec![
            Section::new("Rates", rates::INTRODUCTION)
                .figure(rates.verdicts())
                .figure(rates.states())
                .figure(rates.funnel())
                .table(rot)
                .table(verdicts)
                .table(funnel)
                .table(head)
                .table(tail)
                .table(status)
                .table(exceptions)
                .table(linked_data),
            Section::new("Changes", &format!("What became of the IRIs that {} share.", changes.both()))
                .figure(changes.figure())
                .table(changes.transitions()?)
                .table(changes.hosts(HostFate::Died)?)
                .table(changes.hosts(HostFate::GivenUp)?)
                .table(changes.hosts(HostFate::CameBack)?),
            Section::new("Seeds", "").figure(iris_per_host).figure(cumulative_share).table(seed_table(&sides, &seeds)?),
            Section::new("Method", "").table(settings),
        ],
        ..ReportPage::default()
    };
    page.write(folder, monitor)
}

/// Paths and names may hold `=` and `:` themselves, so the longest part that is a study wins.
fn open(argument: &str) -> Result<Side> {
    let mut readings = Vec::new();
    for (name, rest) in [("", argument)].into_iter().chain(argument.split_once('=')) {
        readings.push((name, rest, None));
        readings.extend(rest.rmatch_indices(':').map(|(at, _)| (name, &rest[..at], Some(&rest[at + 1..]))));
    }
    let (name, path, set) =
        *readings.iter().find(|reading| Study::exists(Path::new(reading.1))).unwrap_or(&readings[0]);
    let mut study = Snapshot::open(Path::new(path))?;
    study.check_verdicts()?;
    Study::open(&study.path)?.ensure_crawled()?;
    if let Some(set) = set {
        let sets = study.seed_sets()?;
        ensure!(sets.iter().any(|known| known == set), "{path} has no seed set \"{set}\"; it has {}", sets.join(", "));
    }
    Ok(Side { label: name.into(), date: None, study, set: set.map(Into::into) })
}

/// Names each side that has no name by what tells its path from the others', and by its set.
fn label(sides: &mut [Side]) {
    let names = studies::names(&sides.iter().map(|side| side.study.path.as_path()).collect_vec());
    let studies = names.iter().unique().count();
    for (side, name) in sides.iter_mut().zip(names).filter(|(side, _)| side.label.is_empty()) {
        side.label = match &side.set {
            Some(set) if studies == 1 => set.clone(),
            Some(set) => format!("{name}:{set}"),
            None => name,
        };
    }
    if !sides.iter().map(|side| &side.label).all_unique() {
        (1..).zip(sides).for_each(|(number, side)| side.label = format!("{} ({number})", side.label));
    }
}

fn scope(side: &Side) -> SeedScope {
    SeedScope { set: side.set.clone(), partition: None }
}

fn notices(sides: &[Side], seeds: &[Results], comparison: &Comparison, settings: &ReportTable) -> Vec<String> {
    let mut notices = Vec::new();
    if let [first, second, .., last] = sides {
        let series = if sides.iter().map(|side| &side.date).all_equal() {
            ""
        } else {
            " To follow links through all the dates, use `ldhealth series`."
        };
        notices.push(format!(
            "Every side is compared with {}. The headline numbers are for the last side, {}; transitions and the \
             hosts that died are for the second, {}.{series}",
            first.dated(),
            last.dated(),
            second.dated()
        ));
    }
    let partial = sides.iter().filter(|side| side.study.unknown.other_iris).collect_vec();
    if !partial.is_empty() {
        notices.push(format!(
            "Only IRIs that were not working were asked again in {}, so every side is compared on those alone: {}. \
             Their rates say nothing of the other IRIs.",
            list(partial.iter().map(|side| side.dated())),
            counted(comparison.rate(Partition::All, Measure::Total, 0).total, "IRI")
        ));
    }
    for ((side, results), &finished) in sides.iter().zip(seeds).zip(&comparison.finished) {
        if finished < results.seed_rows {
            notices.push(format!("The crawl of {} is not finished, so its rates will change.", side.dated()));
        }
        notices.extend(studies::gaps(&side.study.unknown).map(|gaps| format!("{} {gaps}", side.label)));
    }
    for (index, side) in sides.iter().enumerate() {
        let answered = comparison.rate(Partition::All, Measure::Reached(State::OtherStatus), index);
        if answered.count == 0 && answered.total > 0 && partial.is_empty() {
            notices.push(format!("No IRI got an HTTP status in {}. {}", side.dated(), studies::NETWORK_WARNING));
        }
    }
    if !settings.rows.is_empty() {
        let names = settings.rows.iter().take(SETTINGS_IN_NOTICE).map(|row| row[0].plain());
        let names =
            names.chain((settings.rows.len() > SETTINGS_IN_NOTICE).then(|| "and more under Method".into())).join(", ");
        notices.push(format!("These settings differ between the sides, and may explain a difference: {names}."));
    }
    notices
}

fn seed_table(sides: &[Side], seeds: &[Results]) -> Result<ReportTable> {
    let mut rows = Vec::new();
    for (side, results) in sides.iter().zip(seeds) {
        let parts = results.rows("seeds").into_iter().filter(|row| scope(side).holds(row));
        rows.extend(parts.map(|row| [&[side.label.as_str().into()], row.values()].concat()));
    }
    let data = frame(&["side", "seed_set", "seed_partition", "hosts", "iris", "sampled", "seeds"], &rows)?;
    let mut table = ReportTable::new("seeds", "Hosts and IRIs of each side", data);
    table.headings = ["Side", "Seed set", "Partition", "Hosts", "IRIs", "Sampled", "Seeds"].map(Heading::from).into();
    Ok(table)
}

fn differing_settings(sides: &[Side]) -> Result<ReportTable> {
    let flat: Vec<_> = sides.iter().map(|side| settings::shaping_results(&side.study.manifest)).collect();
    let names = flat.iter().flat_map(|settings| settings.keys()).sorted().dedup();
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for name in names.filter(|name| !flat.iter().map(|settings| settings.get(*name)).all_equal()) {
        let values = || flat.iter().map(|settings| settings.get(name).map(String::as_str));
        data.extend(
            sides
                .iter()
                .zip(values())
                .map(|(side, value)| vec![name.as_str().into(), side.label.as_str().into(), value.into()]),
        );
        rows.push(
            [TableCell::text(name)]
                .into_iter()
                .chain(values().map(|value| value.map_or_else(TableCell::dash, TableCell::text)))
                .collect(),
        );
    }
    let headings =
        ["Setting"].into_iter().chain(sides.iter().map(|side| side.label.as_str())).map(Heading::from).collect();
    let table = ReportTable::laid_out(
        "settings",
        "Settings that differ",
        frame(&["setting", "side", "value"], &data)?,
        headings,
        rows,
    );
    Ok(table.note("Every setting and version in which the studies' manifests differ."))
}
