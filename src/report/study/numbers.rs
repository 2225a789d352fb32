//! The macros of `numbers.tex`, so that a paper's prose follows its data.

use itertools::Itertools;

use super::findings::{self, dates};
use super::power_law::{SetFit, assessment};
use super::set_findings;
use crate::analysis::{Measure, Rate, Results, SeedScope, State};
use crate::report::page::Finding;
use crate::report::text::{count, outwards, percent};
use crate::study::Manifest;

/// Names and values. Seed sets are `SetA`, `SetB` and so on, since a macro's name takes only letters.
pub fn numbers(results: &Results, fits: &[SetFit], simulated: bool) -> Vec<(String, String)> {
    let sets = results.sets();
    let mut numbers = vec![
        ("Data".into(), if simulated { "simulated" } else { "measured" }.into()),
        ("Sets".into(), sets.len().to_string()),
    ];
    numbers.extend(dates(results).map(|dates| ("Dates".into(), dates)));
    if results.counts_once(&SeedScope::ALL) || results.distinct.is_some() {
        numbers.extend(of_scope(results, "", &SeedScope::ALL));
    }
    numbers.extend(in_words(results, fits));
    for (letter, set) in ('A'..='Z').zip(&sets) {
        let prefix = format!("Set{letter}");
        numbers.push((prefix.clone(), set.clone()));
        numbers.extend(of_scope(results, &prefix, &SeedScope::set(set)));
        numbers.extend(of_scope(results, &format!("{prefix}Head"), &SeedScope::part(set, "head")));
        numbers.extend(of_scope(results, &format!("{prefix}Tail"), &SeedScope::part(set, "tail")));
        if let Some((_, fit)) = fits.iter().find(|fit| fit.0 == *set) {
            let alpha = fit.map(|fit| format!("{:.2}", fit.law.alpha));
            let values = [
                ("Alpha", alpha),
                ("Xmin", fit.map(|fit| count(fit.law.xmin as i64))),
                ("PowerLaw", Some(assessment(fit.as_ref()).into())),
            ];
            numbers.extend(values.map(|(name, value)| (format!("{prefix}{name}"), value.unwrap_or("–".into()))));
        }
        for row in
            results.rows("population").iter().filter(|row| row.text("seed_set") == *set && row.text("step") == "cdiri")
        {
            let (low, high) = row.float("low").zip(row.float("high")).map(|(low, high)| outwards(low, high)).unzip();
            let values = [("Estimate", row.float("percent")), ("Low", low), ("High", high)];
            numbers.extend(
                values.map(|(name, value)| (format!("{prefix}Cdiri{name}"), value.map_or("unknown".into(), percent))),
            );
        }
    }
    numbers
}

/// What a paper must say of how its numbers came about.
pub fn method(manifest: &Manifest, notices: &[String]) -> Vec<(String, String)> {
    let values = [
        ("Notices", Some(notices.join(" "))),
        ("Version", manifest.versions.get("ldhealth").cloned()),
        ("Cap", manifest.settings.cap().map(|cap| count(cap as i64))),
        ("Timeout", manifest.settings.crawl.as_ref().map(|crawl| crawl.timeout.clone())),
    ];
    values.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

/// Whole sentences, where the wording depends on the number of seed sets or on what the study has.
fn in_words(results: &Results, fits: &[SetFit]) -> Vec<(String, String)> {
    let passages: [(&str, Vec<Finding>); 5] = [
        ("Seeds", set_findings::seeds(results, fits)),
        ("Rot", findings::rot(results).into_iter().collect()),
        ("Sets", set_findings::rates(results)),
        ("Bounds", findings::bounds(results).into_iter().chain(findings::robots(results)).collect()),
        ("Hosts", findings::by_host(results).into_iter().collect()),
    ];
    let text =
        |findings: &[Finding]| findings.iter().map(|finding| format!("{} {}", finding.claim, finding.detail)).join(" ");
    passages.iter().map(|(name, findings)| (format!("{name}InWords"), text(findings).trim().into())).collect()
}

fn of_scope(results: &Results, prefix: &str, scope: &SeedScope) -> Vec<(String, String)> {
    let sum = |column| results.sum("seeds", column, scope).unwrap_or(0);
    let distinct = results.distinct.filter(|_| *scope == SeedScope::ALL);
    let sizes = [
        ("Hosts", distinct.map_or(sum("hosts"), |distinct| distinct.hosts)),
        ("Iris", sum("iris")),
        ("Sampled", sum("sampled")),
        ("Seeds", distinct.map_or(sum("seeds"), |distinct| distinct.seeds)),
    ];
    let mut numbers = sizes.map(|(name, size)| (format!("{prefix}{name}"), count(size))).to_vec();
    let Some(all) = results.distinct_rate(Measure::Total, scope) else { return numbers };
    numbers.push((format!("{prefix}Requests"), count(all.total)));
    let mut measures = vec![
        ("Answered", Measure::Reached(State::OtherStatus)),
        ("Ok", Measure::Reached(State::Ok)),
        ("Parsed", Measure::Reached(State::Rdf)),
        ("Cdiri", Measure::Reached(State::Cdiri)),
        ("Body", Measure::Body),
        ("Exceptions", Measure::NoStatus),
    ];
    let mut rates = Vec::new();
    if results.frame("funnel").is_some() {
        measures.extend([
            ("Skipped", Measure::In(State::Skipped)),
            ("CdiriAtMost", Measure::AtMost(State::Cdiri)),
            ("Working", Measure::Working),
            ("Rotten", Measure::Rotten),
            ("RottenAtLeast", Measure::RottenAtLeast),
            ("RottenAtMost", Measure::RottenAtMost),
        ]);
        rates.push(("CdiriHosts", results.host_rate(State::Cdiri, "cdiri", scope)));
    }
    rates.extend(measures.into_iter().map(|(name, measure)| (name, results.distinct_rate(measure, scope))));
    for (name, rate) in rates {
        let shown = |show: fn(Rate) -> String| rate.map_or("unknown".into(), show);
        numbers.push((format!("{prefix}{name}"), shown(|rate| count(rate.count))));
        numbers.push((format!("{prefix}{name}Percent"), shown(|rate| rate.percent().map_or("–".into(), percent))));
    }
    numbers
}
