//! What changed between the studies of a series: hosts, content and settings.

use anyhow::Result;
use itertools::Itertools;

use super::timeline::SeriesView;
use crate::analysis::series::Outage;
use crate::analysis::{Rate, ResultValue, frame};
use crate::report::figure::{Axis, Chart, Figure, Mark, Plot, Scale, Series};
use crate::report::page::Section;
use crate::report::settings;
use crate::report::table::{Heading, ROWS_SHOWN, ReportTable, TableCell};

pub fn outages(timeline: &SeriesView) -> Result<Section> {
    let outages = &timeline.results.outages;
    let values = |outage: &Outage| {
        let mut values = timeline.values(outage.study);
        values.extend([outage.kind.to_owned(), outage.name.clone()].map(ResultValue::from));
        values.extend([outage.hosts, outage.hosts_before, outage.came_back].map(ResultValue::from));
        values.push(outage.examples.join(" ").into());
        values
    };
    let row = |outage: &Outage| {
        vec![
            TableCell::text(format!("{} {}", outage.kind, outage.name)),
            TableCell::text(timeline.name(outage.study)),
            TableCell::rate(Rate { count: outage.hosts, total: outage.hosts_before }),
            TableCell::count(outage.came_back),
            TableCell::text(&outage.examples[0]),
        ]
    };
    let columns = ["study", "date", "shared", "name", "hosts", "hosts_before", "came_back", "examples"];
    let data = frame(&columns, &outages.iter().map(values).collect_vec())?;
    let headings = ["Shared", "Study", "Hosts down", "Came back", "For example"].map(Heading::from);
    let rows = outages.iter().take(ROWS_SHOWN).map(row).collect();
    let table = ReportTable::laid_out("outages", "Hosts that went down together", data, headings.into(), rows).note(
        "Two or more hosts that went down in one study, and are at least half of those that had worked at one address \
         or in one pay-level domain. The percentage is of those. The largest groups come first.",
    );
    let introduction = "A host goes down when the last of its working links turns rotten, or is skipped because the \
        crawler gave the host up after finding only rotten ones.";
    Ok(Section::new("Outages", introduction).table(table.shortened()))
}

pub fn content(timeline: &SeriesView) -> Result<Section> {
    let introduction = "Content has changed when a working link's digest differs from that of its last working \
        observation. For RDF that means other statements, whatever their order, syntax and blank node labels; for a \
        page, other visible text too.";
    let section = Section::new("Content", introduction);
    let results = timeline.results;
    let compared = results.changed.iter().copied().enumerate().filter(|(_, rate)| rate.total > 0).collect_vec();
    if compared.is_empty() {
        return Ok(section);
    }
    let values =
        |rate: Rate| -> Vec<ResultValue> { vec![rate.count.into(), rate.total.into(), rate.rounded_percent().into()] };

    let data = compared.iter().map(|&(study, rate)| [timeline.values(study), values(rate)].concat()).collect_vec();
    let row = |&(study, rate): &(usize, Rate)| {
        [timeline.cells(study), vec![TableCell::count(rate.total), TableCell::rate(rate)]].concat()
    };
    let by_study = ReportTable::laid_out(
        "changes",
        "Changes of content in each study",
        frame(&["study", "date", "count", "total", "percent"], &data)?,
        ["Study", "Date", "Compared", "Changed"].map(Heading::from).into(),
        compared.iter().map(row).collect(),
    );

    let total = results.changes.values().sum();
    let rates = || results.changes.iter().map(|(&changes, &count)| (changes as i64, Rate { count, total }));
    let data = rates().map(|(changes, rate)| [vec![changes.into()], values(rate)].concat()).collect_vec();
    let by_count = ReportTable::laid_out(
        "change_counts",
        "Links by their number of changes",
        frame(&["changes", "count", "total", "percent"], &data)?,
        ["Changes", "IRIs"].map(Heading::from).into(),
        rates().map(|(changes, rate)| vec![TableCell::text(changes.to_string()), TableCell::rate(rate)]).collect(),
    );

    let point = |study: usize| Some((timeline.position(study), results.changed[study].percent()?));
    let points = timeline.whole().filter_map(point).collect_vec();
    let figure = (points.len() > 1).then(|| {
        let plot = Plot {
            x: timeline.axis(timeline.studies.len()),
            y: Axis::new("Share of compared IRIs", Scale::Percent),
            series: vec![Series::new("Changed", 2, Mark::Marked, points)],
        };
        let note = "The working links whose content differs from the last time that they worked.";
        Figure::new("changes", "Changes of content", note, Chart::Plot(plot))
    });
    Ok(section
        .figure(figure)
        .table(by_study.note("Compared are the working IRIs that have a digest, here and in an earlier study."))
        .table(by_count.note("IRIs that were seen working, with a digest, at least twice.")))
}

pub fn settings(timeline: &SeriesView) -> Result<ReportTable> {
    let flat = timeline.studies.iter().map(|dated| settings::shaping_results(&dated.study.manifest)).collect_vec();
    let mut rows = Vec::new();
    for (dated, (before, after)) in timeline.studies[1..].iter().zip(flat.iter().tuple_windows()) {
        let names = before.keys().merge(after.keys()).dedup();
        for name in names.filter(|name| before.get(*name) != after.get(*name)) {
            let values = [Some(name), Some(&dated.label), before.get(name), after.get(name)];
            rows.push(values.map(|value| ResultValue::from(value.map(String::as_str))).to_vec());
        }
    }
    let mut table =
        ReportTable::new("settings", "Settings that changed", frame(&["setting", "study", "before", "after"], &rows)?);
    table.headings = ["Setting", "Study", "Before", "After"].map(Heading::from).into();
    Ok(table.note("Every setting and version in which a study differs from the one before.").shortened())
}
