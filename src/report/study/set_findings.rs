//! The results of each seed set in sentences. A few sets get sentences of their own, and many are ranked in one.

use itertools::Itertools;

use super::power_law::{SetFit, assessment};
use crate::analysis::power_law::Support;
use crate::analysis::{Measure, Rate, ResultRow, Results, SeedScope, State};
use crate::report::page::Finding;
use crate::report::text::{count, counted, interval, list, out_of, percent, percent_of};

/// Up to this many seed sets get sentences of their own.
const SETS_IN_WORDS: usize = 4;

/// Up to this many seed sets are all named in a ranking.
const SETS_RANKED: usize = 30;

/// The step that findings speak of: its state, its name in tables, and its wording.
pub fn last_step(results: &Results) -> (State, &'static str, &'static str) {
    if results.unknown.bodies { (State::Ok, "ok", "a 200") } else { (State::Cdiri, "cdiri", "a CDIRI") }
}

/// How the seed sets' IRIs ended.
pub fn rates(results: &Results) -> Vec<Finding> {
    let sets = results.sets();
    if sets.len() <= SETS_IN_WORDS {
        return sets.iter().filter_map(|set| one_set(results, set, sets.len() == 1)).collect();
    }
    let (state, _, goal) = last_step(results);
    let measures = [
        (Measure::Rotten, "the share of rotten links".into()),
        (Measure::Reached(state), format!("the share with {goal}")),
    ];
    let finding = |(measure, what): (Measure, String)| {
        ranking(&sets, &what, |set| results.distinct_rate(measure, &SeedScope::set(set)))
    };
    measures.into_iter().filter_map(finding).collect()
}

fn ranking(sets: &[String], what: &str, rate: impl Fn(&str) -> Option<Rate>) -> Option<Finding> {
    let rates = sets.iter().filter_map(|set| Some((set, rate(set)?.percent()?)));
    let ranked = rates.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
    let &(highest_set, highest) = ranked.first()?;
    let &(lowest_set, lowest) = ranked.last()?;
    let which = counted(ranked.len() as i64, "seed set");
    if percent(lowest) == percent(highest) {
        return Some(Finding::new(format!("In {which}, {what} is the same: {}.", percent(lowest)), ""));
    }
    let claim = format!(
        "Over {which}, {what} runs from {} in {lowest_set} to {} in {highest_set}.",
        percent(lowest),
        percent(highest)
    );
    let detail = match ranked.len() {
        ..=SETS_RANKED => {
            format!("In order: {}.", list(ranked.iter().map(|(set, rate)| format!("{set} ({})", percent(*rate)))))
        }
        _ => "The tables have each set.".into(),
    };
    Some(Finding::new(claim, detail))
}

fn one_set(results: &Results, set: &str, is_alone: bool) -> Option<Finding> {
    let (state, step, goal) = last_step(results);
    let reached = |scope| results.distinct_rate(Measure::Reached(state), &scope).filter(|rate| rate.total > 0);
    let estimate = estimate(results, set, step, goal);
    let rot = percent_of(results.distinct_rate(Measure::Rotten, &SeedScope::set(set))).filter(|_| !is_alone);
    let rot = rot.map(|rot| format!("{rot} of the links are rotten"));
    let (claim, detail) = match (reached(SeedScope::part(set, "head")), reached(SeedScope::part(set, "tail"))) {
        (Some(head), Some(tail)) => (
            format!("{} of head IRIs have {goal}, and {} of tail IRIs", percent_of(head)?, percent_of(tail)?),
            format!("That is {}, and {}.", out_of(head, "head IRI"), out_of(tail, "tail IRI")),
        ),
        // The findings on the whole study have said the rest.
        _ if is_alone => return Some(Finding::new(estimate?, "")),
        (head, tail) => {
            let rate = head.or(tail)?;
            (format!("{} of the IRIs have {goal}", percent_of(rate)?), format!("That is {}.", out_of(rate, "IRI")))
        }
    };
    let claim = format!("In the seed set {set}, {}.", rot.into_iter().chain([claim]).join("; "));
    Some(Finding::new(claim, [detail].into_iter().chain(estimate).join(" ")))
}

/// The estimate for all of a seed set's IRIs, if it was sampled.
fn estimate(results: &Results, set: &str, step: &str, goal: &str) -> Option<String> {
    let rows = results.rows("population");
    let row: &ResultRow = rows.iter().find(|row| row.text("seed_set") == set && row.text("step") == step)?;
    let low = row.float("low")?;
    let high = row.float("high")?;
    (low < high).then_some(())?;
    let iris = counted(row.integer("total")?, "IRI");
    let start = format!("The hosts that were crawled have {iris} before sampling, of which an estimated");
    let mut sentence = match row.float("percent") {
        Some(estimate) => format!("{start} {} have {goal} (95% interval {}).", percent(estimate), interval(low, high)),
        None => format!("{start} {} have {goal}.", interval(low, high)),
    };
    if let Some(most) = row.float("percent_max").filter(|&most| most > row.float("percent").unwrap_or(high)) {
        sentence += &format!(" With the IRIs that were not tested, the estimate could rise to {}.", percent(most));
    }
    Some(sentence)
}

/// How the seed sets' IRIs are spread over hosts.
pub fn seeds(results: &Results, fits: &[SetFit]) -> Vec<Finding> {
    let sets = results.sets();
    if sets.len() <= SETS_IN_WORDS {
        return sets.iter().filter_map(|set| concentration(results, set, fits)).collect();
    }
    let sampled = sets.iter().filter(|set| results.in_head(set, "hosts").is_some_and(|rate| rate.count > 0)).count();
    let claim = match sampled {
        0 => format!("None of the {} seed sets has a host above the cap, so nothing was sampled.", sets.len()),
        _ => format!("Hosts above the cap were sampled in {sampled} of the {} seed sets.", sets.len()),
    };
    let kinds = fits.iter().map(|(_, fit)| assessment(fit.as_ref())).counts().into_iter().sorted();
    let kinds = kinds.map(|(kind, sets)| format!("in {} it is {kind}", counted(sets as i64, "set"))).join("; ");
    let detail = if kinds.is_empty() { kinds } else { format!("A power law was fitted to their host sizes: {kinds}.") };
    vec![Finding::new(claim, detail)]
}

fn concentration(results: &Results, set: &str, fits: &[SetFit]) -> Option<Finding> {
    let [hosts, iris] = ["hosts", "iris"].map(|column| results.in_head(set, column));
    let hosts = hosts?;
    let iris = iris?;
    let size = format!("The seed set {set} has {} on {}", counted(iris.total, "IRI"), counted(hosts.total, "host"));
    let claim = match hosts.count {
        0 => format!("{size}. No host is above the cap, so nothing was sampled."),
        head if head == hosts.total => format!("{size}. Every host is above the cap, and was sampled."),
        head => format!("{size}; {} of the IRIs lie on {}.", percent_of(iris)?, counted(head, "head host")),
    };
    let fit = fits.iter().find(|fit| fit.0 == set).map(|fit| fit.1);
    let detail = fit.map(|fit| match fit {
        Some(fit) if fit.support() != Support::Untestable => format!(
            "For its {} hosts with {} or more, a power law of sizes (exponent {:.2}) is {}.",
            count(fit.tail as i64),
            counted(fit.law.xmin as i64, "IRI"),
            fit.law.alpha,
            assessment(Some(&fit))
        ),
        _ => "Its host sizes are too few or too alike to test a power law.".into(),
    });
    Some(Finding::new(claim, detail.unwrap_or_default()))
}
