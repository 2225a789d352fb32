//! What a reader must know before trusting a study's numbers.

use crate::analysis::{Measure, Results, SeedScope, State};
use crate::report::studies::{NETWORK_WARNING, gaps};
use crate::report::text::{count, counted};

pub fn notices(results: &Results) -> Vec<String> {
    let mut notices = Vec::new();
    let done = results.counts("linked_data", "step").total(&SeedScope::ALL);
    if results.frame("linked_data").is_none() {
        notices.push("This study has not been crawled, so the report covers only its seeds.".into());
    } else if done < results.seed_rows {
        let distinct = results.distinct_rate(Measure::Total, &SeedScope::ALL).zip(results.distinct);
        let (done, seeds) = distinct.map_or((done, results.seed_rows), |(done, distinct)| (done.total, distinct.seeds));
        notices.push(format!(
            "The crawl is not finished: {} of {} have a result. Rates and estimates are of those, and hosts that \
             fail fast finish first, so expect them to change.",
            count(done),
            counted(seeds, "seed IRI")
        ));
    }
    let answered = results.distinct_rate(Measure::Reached(State::OtherStatus), &SeedScope::ALL);
    if answered.is_some_and(|rate| rate.count == 0 && rate.total > 0) {
        notices.push(format!("No IRI got an HTTP status. {NETWORK_WARNING}"));
    }
    if results.unknown.other_iris {
        notices.push(
            "This study is a recrawl of only the IRIs that were not working, so its rates are of those alone. The \
             tables and figures of seeds and host sizes describe the whole study that it came from."
                .into(),
        );
    }
    notices.extend(gaps(&results.unknown).map(|gaps| format!("This study {gaps}")));
    if let Some(rate) = results.distinct_rate(Measure::PhaseUnknown, &SeedScope::ALL).filter(|rate| rate.count > 0) {
        notices.push(format!(
            "For {} that timed out or got a broken reply, the study does not record whether that happened at \
             robots.txt. Every bound allows that it did.",
            counted(rate.count, "IRI")
        ));
    }
    if results.rows("population").iter().any(|row| row.float("percent").is_none() && row.float("low").is_some()) {
        notices.push(
            "The study does not record how many fragments each seed stands for, so some estimates for all IRIs \
             are only a range."
                .into(),
        );
    }
    notices
}
