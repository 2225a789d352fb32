//! What became of the IRIs and hosts that the first two sides share.

use anyhow::Result;
use polars::df;
use strum::VariantArray;

use crate::analysis::compare::{Comparison, HostChange, HostFate, Side};
use crate::analysis::{Measure, Rate, State, frame};
use crate::report::study::{label, state_chart};
use crate::report::table::ROWS_SHOWN;
use crate::report::text::{count, counted, list, percent};
use crate::report::{Figure, Finding, Heading, ReportTable, TableCell};

pub struct Changes<'a> {
    pub sides: &'a [Side],
    pub comparison: &'a Comparison,
}

impl Changes<'_> {
    /// The first two sides, for a sentence.
    pub fn both(&self) -> String {
        list(self.sides[..2].iter().map(Side::dated))
    }

    /// Each pair of states that occurs, with its number of IRIs.
    fn pairs(&self) -> impl Iterator<Item = (State, State, i64)> {
        let pairs = itertools::iproduct!(State::VARIANTS, State::VARIANTS);
        let pairs = pairs.map(|(&before, &after)| (before, after, self.comparison.transitions(before, after)));
        pairs.filter(|pair| pair.2 > 0)
    }

    fn bodies(&self) -> bool {
        self.sides[..2].iter().all(|side| !side.study.unknown.bodies)
    }

    fn name(&self, state: State) -> &'static str {
        label(if state == State::Ok && !self.bodies() { "ok" } else { state.name() })
    }

    fn count(&self, wanted: impl Fn(State, State) -> bool) -> i64 {
        self.pairs().filter(|&(before, after, _)| wanted(before, after)).map(|pair| pair.2).sum()
    }

    /// For each state that some IRI had on the first side, the rate of each state on the second.
    fn rows(&self) -> Vec<(State, Vec<Rate>)> {
        let row = |&before: &State| {
            let total = self.count(|from, _| from == before);
            let rates = State::VARIANTS
                .iter()
                .map(|&after| Rate { count: self.count(|from, to| (from, to) == (before, after)), total });
            (total > 0).then(|| (before, rates.collect()))
        };
        State::VARIANTS.iter().filter_map(row).collect()
    }

    pub fn transitions(&self) -> Result<ReportTable> {
        let data: Vec<_> = self
            .pairs()
            .map(|(before, after, count)| vec![before.name().into(), after.name().into(), count.into()])
            .collect();
        let first = if self.bodies() { 0 } else { State::Ok as usize };
        let mut headings = vec![Heading::within("", &self.sides[0].label)];
        headings.extend(
            State::VARIANTS[first..].iter().map(|&state| Heading::within(&self.sides[1].label, self.name(state))),
        );
        headings.push("IRIs".into());
        let row = |(before, rates): (State, Vec<Rate>)| {
            let cells = rates[first..].iter().copied().map(TableCell::rate);
            [TableCell::text(self.name(before))]
                .into_iter()
                .chain(cells)
                .chain([TableCell::count(rates[0].total)])
                .collect()
        };
        let rows = self.rows().into_iter().map(row).collect();
        let table = ReportTable::laid_out(
            "transitions",
            "Transitions",
            frame(&["before", "after", "count"], &data)?,
            headings,
            rows,
        );
        let table = table.note(&format!(
            "Shared IRIs by their state in {} (rows) and in {} (columns). Percentages are of the row.",
            self.sides[0].dated(),
            self.sides[1].dated()
        ));
        Ok(if self.bodies() {
            table
        } else {
            table.note("One side has no bodies, so a 200 is the best state on both.")
        })
    }

    pub fn figure(&self) -> Option<Figure> {
        let rows: Vec<_> = self.rows().into_iter().map(|(before, rates)| (self.name(before).into(), rates)).collect();
        let note = format!(
            "Each bar is the IRIs in one state in {}, divided by their state in {}.",
            self.sides[0].dated(),
            self.sides[1].dated()
        );
        (!rows.is_empty()).then(|| {
            Figure::new(
                "transitions",
                "Where IRIs went",
                &note,
                state_chart("Share of the row's IRIs", rows, self.bodies()),
            )
        })
    }

    fn changed(&self, fate: HostFate) -> impl Iterator<Item = &HostChange> {
        self.comparison.changes.iter().filter(move |change| change.fate == fate)
    }

    pub fn hosts(&self, fate: HostFate) -> Result<ReportTable> {
        let numbers = |number: fn(&HostChange) -> i64| self.changed(fate).map(number).collect::<Vec<_>>();
        let data = df! {
            "host" => self.changed(fate).map(|change| change.host.as_str()).collect::<Vec<_>>(),
            "iris" => numbers(|change| change.iris),
            "working_before" => numbers(|change| change.working[0]),
            "working_after" => numbers(|change| change.working[1]),
            "verdict" => self.changed(fate).map(|change| <&str>::from(change.verdict)).collect::<Vec<_>>(),
        }?;
        let mut headings = vec!["Host".into(), "Shared IRIs".into()];
        headings.extend(self.sides[..2].iter().map(|side| Heading::within("Working", &side.label)));
        headings.push("Verdict".into());
        let row = |change: &HostChange| {
            let rates = change.working.map(|count| TableCell::rate(Rate { count, total: change.iris }));
            [
                &[TableCell::text(&change.host), TableCell::count(change.iris)][..],
                &rates,
                &[TableCell::text(change.verdict.to_string())],
            ]
            .concat()
        };
        let (name, title, working, state) = match fate {
            HostFate::Died => ("died", "Hosts that died", 0, "all are rotten"),
            HostFate::GivenUp => {
                ("given_up", "Hosts that were given up", 0, "the crawler gave up after finding only rotten ones")
            }
            HostFate::CameBack => ("came_back", "Hosts that came back", 1, "all that were asked are rotten"),
        };
        let note = format!(
            "Some shared IRI is working in {}, and {state} in {}. The verdict is that of most rotten IRIs. The \
             largest hosts come first.",
            self.sides[working].dated(),
            self.sides[1 - working].dated()
        );
        let rows = self.changed(fate).take(ROWS_SHOWN).map(row).collect();
        Ok(ReportTable::laid_out(name, title, data, headings, rows).note(&note).shortened())
    }

    pub fn findings(&self) -> Vec<Finding> {
        let changed = Rate { count: self.count(|before, after| before != after), total: self.count(|_, _| true) };
        let Some(fraction) = changed.percent() else {
            return vec![Finding::new(format!("{} share no IRI.", self.both()), "There are no transitions to show.")];
        };
        let (best, goal) = if self.bodies() { (State::Cdiri, "a CDIRI") } else { (State::Ok, "a 200") };
        let [lost, gained] =
            [true, false].map(|had| self.count(|before, after| (before == best) == had && (after == best) != had));
        let [died, given_up, back] =
            [HostFate::Died, HostFate::GivenUp, HostFate::CameBack].map(|fate| self.changed(fate).count() as i64);
        let mut deaths =
            "A host died if one of its shared IRIs was working and all are now rotten. A wall or a skip is no death."
                .to_owned();
        if given_up > 0 {
            deaths += &format!(
                " On another {}, every IRI that was asked is now rotten, and the crawler gave up before the rest.",
                counted(given_up, "host")
            );
        }
        let span = format!("From {} to {}", self.sides[0].dated(), self.sides[1].dated());
        vec![
            Finding::new(
                format!(
                    "{span}, {} rotted and {} recovered.",
                    counted(self.comparison.went(Measure::Working, Measure::Rotten), "working IRI"),
                    count(self.comparison.went(Measure::Rotten, Measure::Working))
                ),
                format!(
                    "Of their {}, {} changed state; {} lost {goal}, and {} gained one.",
                    counted(changed.total, "shared IRI"),
                    percent(fraction),
                    count(lost),
                    count(gained)
                ),
            ),
            Finding::new(format!("{span}, {} died and {} came back.", counted(died, "host"), count(back)), deaths),
        ]
    }
}
