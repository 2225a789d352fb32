//! How long links live, and what became of each.

use anyhow::Result;
use itertools::Itertools;
use strum::VariantArray;

use super::timeline::SeriesView;
use crate::analysis::series::Fate;
use crate::analysis::series::survival::SurvivalStep;
use crate::analysis::{ResultValue, frame, rounded};
use crate::report::figure::{Axis, Chart, Figure, Mark, Plot, Scale, Series, StackedBars};
use crate::report::page::Section;
use crate::report::table::{Heading, ReportTable, TableCell};
use crate::report::text::{self, counted};

pub fn section(timeline: &SeriesView) -> Result<Section> {
    let introduction = format!(
        "The Kaplan–Meier estimate for the links that were working in {}. A link dies at the start of a final run of \
         at least {}. Any other is at risk for as long as it is seen working or rotten. The curve ends with the last \
         study in which a death could be confirmed.",
        timeline.name(0),
        counted(timeline.strikes as i64, "rotten observation")
    );
    Ok(Section::new("Survival", &introduction).figure(figure(timeline)).table(table(timeline)?))
}

fn figure(timeline: &SeriesView) -> Option<Figure> {
    let steps = timeline.survival();
    (steps.len() > 1 && steps[0].at_risk > 0).then_some(())?;
    // The estimate holds from one study until the next, and then drops.
    let corners =
        (0..steps.len()).flat_map(|study| [study.saturating_sub(1), study].map(|level| (study, steps[level])));
    let corner = |(study, step): (usize, SurvivalStep)| {
        ((timeline.position(study), 100.0 * step.survival), (100.0 * step.interval.0, 100.0 * step.interval.1))
    };
    let (points, band) = corners.map(corner).unzip();
    let half = [0, steps.len() - 1].map(|study| (timeline.position(study), 50.0));
    let plot = Plot {
        x: timeline.axis(steps.len()),
        y: Axis::new("Still alive", Scale::Percent),
        series: vec![
            Series::new("Links that worked at first", 0, Mark::Line, points).intervals(band),
            Series::new("Half", 6, Mark::Dashed, half.into()),
        ],
    };
    Some(Figure::new(
        "survival",
        "Survival of links",
        "The band is a 95% interval with hosts as the units.",
        Chart::Plot(plot),
    ))
}

fn table(timeline: &SeriesView) -> Result<ReportTable> {
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for (study, step) in timeline.results.survival.iter().enumerate() {
        let (low, high) = step.interval;
        let fractions = [step.survival, low, high, step.greenwood.0, step.greenwood.1];
        let mut values = timeline.values(study);
        values.extend([step.at_risk, step.died].map(ResultValue::from));
        values.extend(fractions.map(|fraction| ResultValue::from(rounded(fraction))));
        data.push(values);
        let mut row = timeline.cells(study);
        row.extend([step.at_risk, step.died].map(TableCell::count));
        row.extend(
            [text::percent(100.0 * step.survival), text::interval(100.0 * low, 100.0 * high)].map(TableCell::Number),
        );
        rows.push(row);
    }
    let columns = ["study", "date", "at_risk", "died", "survival", "low", "high", "greenwood_low", "greenwood_high"];
    let headings = ["Study", "Date", "At risk", "Died", "Still alive", "95% interval"].map(Heading::from);
    Ok(ReportTable::laid_out("survival", "Survival of links", frame(&columns, &data)?, headings.into(), rows).note(
        "The table ends with the last study in which a death could be confirmed, which takes --strikes observations. \
         The interval takes hosts as the units, so it is wide where they are few. The CSV file also has Greenwood's, \
         which assumes that links die independently.",
    ))
}

pub fn fates(timeline: &SeriesView) -> Result<Section> {
    let introduction = format!(
        "Only working and rotten observations count. A link is dead if it ends in at least {}, and failing if it ends \
         in fewer. It is flapping if it works now but was rotten before, stable if it always worked, and unknown if \
         no observation counts. The folder history has each link's verdicts.",
        counted(timeline.strikes as i64, "rotten observation")
    );
    let results = timeline.results;
    let sets = results.sets.iter().enumerate().map(|(set, name)| (Some(set), name.as_str())).collect_vec();
    let several = sets.len() > 1;
    let groups = sets.iter().copied().filter(|_| several).chain([(None, "All IRIs")]).collect_vec();
    let colour = |fate| match fate {
        Fate::Stable => [0x0b, 0x45, 0x7a],
        Fate::Flapping => [0x7d, 0xb9, 0xe3],
        Fate::Failing => [0xf3, 0xcd, 0x73],
        Fate::Dead => [0xc4, 0x52, 0x00],
        Fate::Unknown => [0xc4, 0xc8, 0xcc],
    };
    let bar = |&(set, name): &(Option<usize>, &str)| {
        Some((
            name.into(),
            Fate::VARIANTS.iter().map(|&fate| results.fate(fate, set).percent()).collect::<Option<_>>()?,
        ))
    };
    let chart = StackedBars {
        axis: "Share of IRIs".into(),
        parts: Fate::VARIANTS.iter().map(|&fate| (<&str>::from(fate).into(), colour(fate))).collect(),
        rows: groups.iter().filter_map(bar).collect(),
    };
    let figure = Figure::new(
        "fates",
        "What became of each link",
        "Each IRI of any study counts once.",
        Chart::StackedBars(chart),
    );
    Ok(Section::new("Fates", &introduction)
        .figure(figure)
        .table(fate_table(timeline, "fates", "What became of each link", &[(None, "All IRIs")])?)
        .table(several.then(|| fate_table(timeline, "fates_by_set", "Fates by seed set", &sets)).transpose()?))
}

/// A row for each group. The CSV file names the seed set if the groups are seed sets.
fn fate_table(timeline: &SeriesView, name: &str, title: &str, groups: &[(Option<usize>, &str)]) -> Result<ReportTable> {
    let skipped = usize::from(groups[0].0.is_none());
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for &(set, label) in groups {
        let mut row = vec![TableCell::text(label)];
        for &fate in Fate::VARIANTS {
            let rate = timeline.results.fate(fate, set);
            let percent = rate.rounded_percent();
            let values: [ResultValue; 5] =
                [label.into(), <&str>::from(fate).into(), rate.count.into(), rate.total.into(), percent.into()];
            data.push(values[skipped..].to_vec());
            row.push(TableCell::rate(rate));
        }
        row.push(TableCell::count(timeline.results.fate(Fate::Dead, set).total));
        rows.push(row);
    }
    let data = frame(&["seed_set", "fate", "count", "total", "percent"][skipped..], &data)?;
    let headings = [""].into_iter().chain(Fate::VARIANTS.iter().map(|&fate| <&str>::from(fate))).chain(["IRIs"]);
    Ok(ReportTable::laid_out(name, title, data, headings.map(Heading::from).collect(), rows))
}
