//! Link rot in each study of a series.

use anyhow::Result;
use itertools::Itertools;

use super::timeline::SeriesView;
use crate::analysis::interval::RotEstimate;
use crate::analysis::{Rate, ResultValue, frame};
use crate::report::figure::{Axis, Chart, Figure, Mark, Plot, Scale, Series};
use crate::report::page::Section;
use crate::report::table::{Heading, ReportTable, TableCell};
use crate::report::text;

const INTRODUCTION: &str = "A link is working if its verdict is alive or moved, and rotten if it is soft_404, parked, \
    gone or broken. Blocked and unknown links are neither. A 95% interval covers the chance of having drawn other \
    hosts like these; it treats a host's IRIs as one unit, because they fail together.";

pub fn section(timeline: &SeriesView) -> Result<Section> {
    let sets = timeline.results.sets.iter().enumerate();
    let by_set = sets.map(|(set, name)| curve(timeline, name, Some(set))).collect_vec();
    let overall = timeline.whole().filter_map(|study| timeline.results.rot(study, None)).map(|rot| rot.interval);
    let overall = vec![curve(timeline, "All IRIs", None).intervals(overall.collect())];
    let note = "Each IRI counts once. Thin lines are 95% intervals with hosts as the units.";
    let section = Section::new("Rot over time", INTRODUCTION)
        .figure(figure(timeline, "rot", "Link rot over time", note, overall))
        .table(table(timeline)?);
    if by_set.len() < 2 {
        return Ok(section);
    }
    let note = "The table below has the intervals.";
    Ok(section.figure(figure(timeline, "rot_by_set", "Link rot by seed set", note, by_set)).table(set_table(timeline)?))
}

/// A partial recrawl holds only links that were failing, so its rate is on no curve.
fn curve(timeline: &SeriesView, label: &str, set: Option<usize>) -> Series {
    let point = |study| Some((timeline.position(study), timeline.results.rot(study, set)?.percent));
    Series::new(label, set.unwrap_or(5), Mark::Marked, timeline.whole().filter_map(point).collect())
}

fn figure(timeline: &SeriesView, name: &str, title: &str, note: &str, series: Vec<Series>) -> Option<Figure> {
    let x = timeline.axis(timeline.whole().next_back()? + 1);
    Some(Figure::new(
        name,
        title,
        note,
        Chart::Plot(Plot { x, y: Axis::new("Rotten, of IRIs", Scale::Percent), series }),
    ))
}

fn values(timeline: &SeriesView, study: usize, rot: RotEstimate) -> Vec<ResultValue<'static>> {
    rot.values().chain([ResultValue::Boolean(timeline.studies[study].is_partial())]).collect()
}

fn table(timeline: &SeriesView) -> Result<ReportTable> {
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for study in 0..timeline.studies.len() {
        let Some(rot) = timeline.results.rot(study, None) else { continue };
        data.push([timeline.values(study), values(timeline, study, rot)].concat());
        let total = rot.counts.total;
        let counts = [rot.counts.working, total - rot.counts.working - rot.counts.rotten, rot.counts.rotten];
        let mut row = timeline.cells(study);
        row.push(TableCell::count(total));
        row.extend(counts.map(|count| TableCell::rate(Rate { count, total })));
        row.push(TableCell::Number(text::interval(rot.interval.0, rot.interval.1)));
        rows.push(row);
    }
    let data = frame(&[&["study", "date"][..], &RotEstimate::COLUMNS, &["partial"]].concat(), &data)?;
    let headings = ["Study", "Date", "IRIs", "Working", "Neither", "Rotten", "95% interval"].map(Heading::from);
    Ok(ReportTable::laid_out("rot", "Link rot in each study", data, headings.into(), rows)
        .note("Each study's distinct seed IRIs. The interval is that of rot."))
}

fn set_table(timeline: &SeriesView) -> Result<ReportTable> {
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for study in 0..timeline.studies.len() {
        let mut row = timeline.cells(study);
        for (set, name) in timeline.results.sets.iter().enumerate() {
            let rot = timeline.results.rot(study, Some(set));
            row.push(rot.map_or_else(TableCell::dash, |rot| TableCell::estimate(rot.percent, rot.interval)));
            data.extend(rot.map(|rot| {
                [timeline.values(study), vec![name.as_str().into()], values(timeline, study, rot)].concat()
            }));
        }
        rows.push(row);
    }
    let data = frame(&[&["study", "date", "seed_set"][..], &RotEstimate::COLUMNS, &["partial"]].concat(), &data)?;
    let headings = ["Study", "Date"].into_iter().chain(timeline.results.sets.iter().map(String::as_str));
    Ok(ReportTable::laid_out("rot_by_set", "Link rot by seed set", data, headings.map(Heading::from).collect(), rows)
        .note("The share of each set's IRIs that are rotten, and its 95% interval."))
}
