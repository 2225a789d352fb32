//! A series in sentences, headline numbers and macros.

use anyhow::Result;
use itertools::Itertools;
use strum::VariantArray;

use super::timeline::SeriesView;
use crate::analysis::interval::RotEstimate;
use crate::analysis::series::Fate;
use crate::analysis::series::survival::SurvivalStep;
use crate::analysis::{Rate, records};
use crate::report::page::{Finding, Tile};
use crate::report::studies::{NETWORK_WARNING, gaps};
use crate::report::table::ReportTable;
use crate::report::text::{count, counted, interval, list, out_of, outwards, percent, percent_of};

/// A notice names this many studies or settings, and counts the rest.
const NAMED: usize = 5;

fn some_of(names: Vec<String>) -> String {
    let more = (names.len() > NAMED).then(|| format!("{} more", names.len() - NAMED));
    list(names.into_iter().take(NAMED).chain(more))
}

pub fn notices(timeline: &SeriesView, settings: &ReportTable) -> Result<Vec<String>> {
    let studies = timeline.studies;
    let mut notices = Vec::new();
    if studies.len() <= timeline.strikes {
        notices.push(format!(
            "It takes {} studies to confirm that a working link has died, and this series has {}. A lower --strikes needs fewer.",
            timeline.strikes + 1,
            studies.len()
        ));
    }
    let mut unfinished = Vec::new();
    for (dated, &finished) in studies.iter().zip(&timeline.results.finished) {
        unfinished.extend(((finished as u64) < dated.study.count("seeds")?).then(|| dated.label.clone()));
    }
    if !unfinished.is_empty() {
        notices.push(format!("The crawl is not finished in {}, so the rates there will change.", some_of(unfinished)));
    }
    let partial = studies.iter().filter(|dated| dated.is_partial()).map(|dated| dated.label.clone()).collect_vec();
    if !partial.is_empty() {
        notices.push(format!(
            "Only links that were not working were asked again in {}. Those observations count towards each link's \
             fate, but their rates of rot are left off the figures, and the other links are not taken for lost.",
            some_of(partial)
        ));
    }
    let has_none_working =
        |&study: &usize| timeline.results.rot(study, None).is_some_and(|rot| rot.counts.working == 0);
    let down = timeline.whole().filter(has_none_working).map(|study| studies[study].label.clone()).collect_vec();
    if !down.is_empty() {
        notices.push(format!("No link was working in {}. {NETWORK_WARNING}", some_of(down)));
    }
    let with_gaps = studies.iter().filter_map(|dated| Some((gaps(&dated.study.unknown)?, dated.label.clone())));
    for (gaps, labels) in with_gaps.into_group_map().into_iter().sorted() {
        notices.push(format!("{}{} {gaps}", if labels.len() > 1 { "Each of " } else { "" }, some_of(labels)));
    }
    let changed = records(&settings.data).iter().map(|row| row.text("setting")).unique().collect_vec();
    if !changed.is_empty() {
        notices
            .push(format!("These settings changed during the series, and may explain a trend: {}.", some_of(changed)));
    }
    Ok(notices)
}

/// The first and the last study that hold all of their seeds, each with its rot.
fn rot_at_ends(timeline: &SeriesView) -> Option<[(usize, RotEstimate); 2]> {
    let rot = |study| Some((study, timeline.results.rot(study, None)?));
    Some([timeline.whole().find_map(rot)?, timeline.whole().rev().find_map(rot)?])
}

/// The last study of the survival curve and its step, if the curve tells anything.
fn last_step(timeline: &SeriesView) -> Option<(usize, SurvivalStep)> {
    let steps = timeline.survival();
    steps.iter().copied().enumerate().skip(1).rfind(|(_, step)| step.at_risk > 0)
}

/// The first study in which a level of the survival curve is at a half or below.
fn halved(timeline: &SeriesView, level: fn(&SurvivalStep) -> f64) -> Option<usize> {
    // A product of fractions that is exactly a half may be rounded up.
    timeline.survival().iter().position(|step| level(step) <= 0.5 + 1e-12)
}

fn half_life(timeline: &SeriesView) -> String {
    match (halved(timeline, |step| step.survival), last_step(timeline)) {
        (Some(study), _) => timeline.elapsed(study),
        (None, Some(_)) => "not reached".into(),
        (None, None) => "unknown".into(),
    }
}

/// The revisits that found other content, out of all.
fn changed(timeline: &SeriesView) -> Rate {
    let sum = |count: fn(&Rate) -> i64| timeline.results.changed.iter().map(count).sum();
    Rate { count: sum(|rate| rate.count), total: sum(|rate| rate.total) }
}

pub fn tiles(timeline: &SeriesView) -> Vec<Tile> {
    let rot = rot_at_ends(timeline).map(|[(first, before), (last, after)]| Tile {
        value: percent(after.percent),
        label: format!("are rotten on {}", timeline.studies[last].date),
        detail: match first == last {
            true => out_of(after.counts.rate(), "IRI"),
            false => format!("{} on {}", percent(before.percent), timeline.studies[first].date),
        },
    });
    let life = last_step(timeline).map(|(study, step)| Tile {
        value: half_life(timeline),
        label: "half-life".into(),
        detail: format!("{} alive after {}", percent(100.0 * step.survival), timeline.elapsed(study)),
    });
    let fate = |(fate, label): (Fate, &str)| {
        let rate = timeline.results.fate(fate, None);
        Some(Tile { value: percent_of(rate)?, label: label.into(), detail: out_of(rate, "IRI") })
    };
    let fates = [(Fate::Dead, "are dead"), (Fate::Flapping, "are flapping")].map(fate);
    [rot, life].into_iter().chain(fates).flatten().collect()
}

pub fn findings(timeline: &SeriesView) -> Vec<Finding> {
    [rot, survival, fates, outages, content].into_iter().filter_map(|finding| finding(timeline)).collect()
}

fn rot(timeline: &SeriesView) -> Option<Finding> {
    let [(first, before), (last, after)] = rot_at_ends(timeline)?;
    let sentence = |rot: RotEstimate| {
        format!("{} (95% interval {})", out_of(rot.counts.rate(), "IRI"), interval(rot.interval.0, rot.interval.1))
    };
    let mut claim = format!("{} of the links are rotten in {}", percent(after.percent), timeline.name(last));
    let mut detail = format!("That is {}", sentence(after));
    if first < last {
        claim += &format!(", against {} in {}", percent(before.percent), timeline.name(first));
        detail += &format!(", against {}", sentence(before));
    }
    let neither =
        Rate { count: after.counts.total - after.counts.working - after.counts.rotten, ..after.counts.rate() };
    if neither.count > 0 {
        detail += &format!(
            ". Another {} are blocked or unknown in {}, and may be rotten too",
            percent_of(neither)?,
            timeline.name(last)
        );
    }
    Some(Finding::new(claim + ".", detail + "."))
}

fn survival(timeline: &SeriesView) -> Option<Finding> {
    let (last, step) = last_step(timeline)?;
    let mut detail = format!(
        "Of the {} that worked in {}, an estimated {} were alive in {} (95% interval {}).",
        counted(timeline.survival()[0].at_risk, "link"),
        timeline.name(0),
        percent(100.0 * step.survival),
        timeline.name(last),
        interval(100.0 * step.interval.0, 100.0 * step.interval.1)
    );
    let steps = &timeline.survival()[..=last];
    let lost = steps[0].at_risk - step.at_risk - steps[..last].iter().map(|step| step.died).sum::<i64>();
    if lost > 0 {
        detail += &format!(
            " For {}, the later observations are all blocked, unknown or missing. The estimate assumes that such \
             links die at the same rate as the others.",
            counted(lost, "link")
        );
    }
    let Some(study) = halved(timeline, |step| step.survival) else {
        return Some(Finding::new(format!("The half-life is not reached in {}.", timeline.elapsed(last)), detail));
    };
    let [earliest, latest] = [halved(timeline, |step| step.interval.0), halved(timeline, |step| step.interval.1)];
    detail += &format!(
        " More than half were still alive in {}. The band reaches a half after {}, and {}.",
        timeline.name(study - 1),
        timeline.elapsed(earliest?),
        latest.map_or("is not wholly below it by the end".into(), |study| format!(
            "is wholly below it after {}",
            timeline.elapsed(study)
        ))
    );
    let claim = format!(
        "The half-life is reached after {}: half of the working links had died by {}.",
        timeline.elapsed(study),
        timeline.name(study)
    );
    Some(Finding::new(claim, detail))
}

fn fates(timeline: &SeriesView) -> Option<Finding> {
    let rate = |fate| timeline.results.fate(fate, None);
    let claim = format!(
        "{} of the links are dead, and {} are flapping.",
        percent_of(rate(Fate::Dead))?,
        percent_of(rate(Fate::Flapping))?
    );
    let kinds = Fate::VARIANTS.iter().map(|&fate| format!("{} {}", count(rate(fate).count), <&str>::from(fate)));
    let detail = format!(
        "The series has {}: {}. A dead link ends in at least {}; a flapping one was rotten and works again.",
        counted(rate(Fate::Dead).total, "IRI"),
        list(kinds),
        counted(timeline.strikes as i64, "rotten observation")
    );
    Some(Finding::new(claim, detail))
}

fn outages(timeline: &SeriesView) -> Option<Finding> {
    let hosts = Some(timeline.results.hosts_down).filter(|&hosts| hosts > 0)?;
    let detail = match timeline.results.outages.first() {
        None => "No address or pay-level domain lost two or more hosts, and half of those it had, at once.".into(),
        Some(outage) => format!(
            "The largest group that went down together is {} hosts of the {} {}, in {}; {} of them came back.",
            count(outage.hosts),
            outage.kind,
            outage.name,
            timeline.name(outage.study),
            count(outage.came_back)
        ),
    };
    Some(Finding::new(format!("{} went down at least once.", counted(hosts, "host")), detail))
}

fn content(timeline: &SeriesView) -> Option<Finding> {
    let changes = &timeline.results.changes;
    let total = changes.values().sum();
    let ever = Rate { count: total - changes.get(&0).unwrap_or(&0), total };
    let revisits = changed(timeline);
    let detail = format!(
        "That is {} whose content could be compared. It had changed at {} ({}).",
        out_of(ever, "IRI"),
        out_of(revisits, "revisit"),
        percent_of(revisits)?
    );
    Some(Finding::new(format!("{} of the working links changed their content.", percent_of(ever)?), detail))
}

pub fn numbers(timeline: &SeriesView) -> Vec<(String, String)> {
    let studies = timeline.studies;
    let ends = rot_at_ends(timeline);
    let step = last_step(timeline).map(|(_, step)| step);
    let band = step.map(|step| outwards(100.0 * step.interval.0, 100.0 * step.interval.1));
    let simulated = studies.iter().any(|dated| dated.study.manifest.simulated);
    let numbers = [
        ("Data", Some(if simulated { "simulated" } else { "measured" }.into())),
        ("Studies", Some(studies.len().to_string())),
        ("Strikes", Some(timeline.strikes.to_string())),
        ("FirstDate", Some(studies[0].date.clone())),
        ("LastDate", Some(studies[studies.len() - 1].date.clone())),
        ("Iris", Some(count(timeline.results.fate(Fate::Dead, None).total))),
        ("FirstRottenPercent", ends.map(|ends| percent(ends[0].1.percent))),
        ("LastRottenPercent", ends.map(|ends| percent(ends[1].1.percent))),
        ("SurvivalPercent", step.map(|step| percent(100.0 * step.survival))),
        ("SurvivalLow", band.map(|band| percent(band.0))),
        ("SurvivalHigh", band.map(|band| percent(band.1))),
        ("HalfLife", Some(half_life(timeline))),
        ("HostsDown", Some(count(timeline.results.hosts_down))),
        ("ChangedPercent", percent_of(changed(timeline))),
    ];
    let mut numbers = numbers.map(|(name, value)| (name.to_owned(), value)).to_vec();
    for &fate in Fate::VARIANTS {
        let rate = timeline.results.fate(fate, None);
        numbers
            .extend([(format!("{fate:?}"), Some(count(rate.count))), (format!("{fate:?}Percent"), percent_of(rate))]);
    }
    numbers.into_iter().map(|(name, value)| (name, value.unwrap_or("unknown".into()))).collect()
}
