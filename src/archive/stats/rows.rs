//! The two tables that `archive stats` gives, and how a timeline fills them.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;

use super::targets::TargetReader;
use super::timeline::{Destination, UriTimeline};
use crate::formats::moment::Moment;
use crate::study::table::{Text, Timestamp};
use crate::table;

table! {
    name = "uris", unique = [uri, target];
    /// One row per SURT key.
    #[derive(Default)]
    pub struct UriRow<'a> {
        /// The first memento's original URL.
        uri: Text<'a>,
        /// Distinct captures.
        mementos: i64,
        /// Neighbouring mementos that are known to differ in status or target; null if no status is known.
        changes: Option<i64>,
        /// 1 - changes / mementos.
        stability: Option<f64>,
        /// The fraction of mementos that end in 200; null unless its bounds meet.
        reliability: Option<f64>,
        /// `all_200`, `one_target`, `many_targets`, `all_redirects` or `mixed`; null if unknown statuses decide it.
        category: Option<Text<'a>>,
        /// The first memento's time.
        first: Option<Timestamp>,
        /// The last memento's time.
        last: Option<Timestamp>,
        /// Reliability if nothing that is unknown ends in 200.
        reliability_min: Option<f64>,
        /// Reliability if all that is unknown ends in 200.
        reliability_max: Option<f64>,
        /// Stability if all that is unknown is a change.
        stability_min: Option<f64>,
        /// Mementos with a 3xx status.
        redirects: i64,
        /// The other URI that most of them point to.
        target: Option<Text<'a>>,
        /// That target's mementos; null if the input lacks it.
        target_mementos: Option<i64>,
        /// Where the target's span lies beside this URI's.
        target_span: Option<Text<'a>>,
        /// The target's mementos from before `first` or after `last`.
        target_adds: Option<i64>,
    }
}

table! {
    name = "targets", unique = [uri, target];
    /// One row per URI and other URI that it has redirected to.
    pub struct TargetRow<'a> {
        /// The URI that redirects.
        uri: Text<'a>,
        /// Where to.
        target: Text<'a>,
        /// The URI's mementos that redirect there.
        redirects: i64,
        /// All the URI's mementos.
        mementos: i64,
        /// The time of its first.
        first: Timestamp,
        /// The time of its last.
        last: Timestamp,
        /// The target's mementos; null if the input lacks it.
        target_mementos: Option<i64>,
        /// The time of the target's first.
        target_first: Option<Timestamp>,
        /// The time of the target's last.
        target_last: Option<Timestamp>,
        /// `before`, `earlier`, `within`, `same`, `around`, `later` or `after`.
        target_span: Option<Text<'a>>,
        /// The target's mementos from before `first` or after `last`.
        target_adds: Option<i64>,
    }
}

/// Measures a timeline, and replaces `pairs` with its targets, the most frequent first.
pub fn measure<'a>(
    timeline: &UriTimeline<'a>,
    targets: &mut TargetReader,
    pairs: &mut Vec<TargetRow<'a>>,
) -> Result<UriRow<'a>> {
    pairs.clear();
    let mementos = &timeline.mementos;
    let (Some(first), Some(last)) = (mementos.first(), mementos.last()) else { return Ok(UriRow::default()) };
    let mut successes = 0;
    let mut unknown = 0;
    for destination in timeline.destinations() {
        match targets.follow(destination)? {
            Destination::Success => successes += 1,
            Destination::Unknown => unknown += 1,
            _ => {}
        }
    }
    let fraction = |count: usize| count as f64 / mementos.len() as f64;
    let stability = |changes| fraction(mementos.len() - changes);
    let (least_changes, most_changes) = timeline.changes();
    let changes = mementos.iter().any(|memento| memento.status.is_some()).then_some(least_changes);
    let mut row = UriRow {
        uri: text(first.url),
        mementos: mementos.len() as i64,
        changes: changes.map(|changes| changes as i64),
        stability: changes.map(stability),
        reliability: (unknown == 0).then(|| fraction(successes)),
        category: timeline.category().map(|category| <&str>::from(category).into()),
        first: Some(first.time.into()),
        last: Some(last.time.into()),
        reliability_min: Some(fraction(successes)),
        reliability_max: Some(fraction(successes + unknown)),
        stability_min: Some(stability(most_changes)),
        redirects: mementos.iter().filter(|memento| memento.redirects()).count() as i64,
        ..UriRow::default()
    };
    if row.redirects > 0 {
        compare_targets(timeline, &row, (first.time, last.time), targets, pairs)?;
    }
    if let Some(main) = pairs.first() {
        row.target = Some(main.target.clone());
        row.target_span = main.target_span.clone();
        row.target_mementos = main.target_mementos;
        row.target_adds = main.target_adds;
    }
    Ok(row)
}

fn compare_targets<'a>(
    timeline: &UriTimeline<'a>,
    row: &UriRow<'a>,
    span: (Moment, Moment),
    targets: &mut TargetReader,
    pairs: &mut Vec<TargetRow<'a>>,
) -> Result<()> {
    let others =
        timeline.mementos.iter().filter_map(|memento| memento.target).filter(|to| to.is_web && to.key != timeline.key);
    for (redirects, target) in others.sorted_by_key(|to| to.key).dedup_by_with_count(|a, b| a.key == b.key) {
        let coverage = targets.coverage(target.key, span)?;
        let target_span = coverage.as_ref().and_then(|coverage| coverage.span);
        pairs.push(TargetRow {
            uri: row.uri.clone(),
            target: text(target.url),
            redirects: redirects as i64,
            mementos: row.mementos,
            first: span.0.into(),
            last: span.1.into(),
            target_mementos: coverage.as_ref().map(|coverage| coverage.mementos as i64),
            target_first: target_span.map(|span| span.0.into()),
            target_last: target_span.map(|span| span.1.into()),
            target_span: target_span.map(|other| relation(other, span).into()),
            target_adds: coverage.map(|coverage| coverage.outside as i64),
        });
    }
    pairs.sort_by(|a, b| (Reverse(a.redirects), &a.target).cmp(&(Reverse(b.redirects), &b.target)));
    Ok(())
}

/// The seven ways in which a target's span can lie beside a URI's own.
fn relation(target: (Moment, Moment), own: (Moment, Moment)) -> &'static str {
    match (target.0.cmp(&own.0), target.1.cmp(&own.1)) {
        _ if target.1 < own.0 => "before",
        _ if target.0 > own.1 => "after",
        (Equal, Equal) => "same",
        (Less, Less) => "earlier",
        (Greater, Greater) => "later",
        (Greater | Equal, Less | Equal) => "within",
        (Less | Equal, Greater | Equal) => "around",
    }
}

fn text(url: &[u8]) -> Text<'_> {
    str::from_utf8(url).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_fall_into_seven_cases() {
        let spans = [(1, 9), (5, 10), (10, 15), (10, 20), (5, 20), (20, 25), (21, 30)];
        let cases = spans.map(|(first, last)| relation((Moment(first), Moment(last)), (Moment(10), Moment(20))));
        assert_eq!(cases, ["before", "earlier", "within", "same", "around", "later", "after"]);
    }
}
