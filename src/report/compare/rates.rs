//! The rates of each side, and their differences from the first.

use anyhow::Result;
use rayon::prelude::*;
use strum::{IntoEnumIterator, VariantArray};

use crate::analysis::compare::{Comparison, Partition, Side};
use crate::analysis::interval::Difference;
use crate::analysis::{Measure, Rate, ResultValue, State, dated_name, frame, rounded};
use crate::report::figure::COLOURS;
use crate::report::study::{PALE_END, label, state_chart, verdict_chart};
use crate::report::text::{self, list, out_of, percent_of, signed};
use crate::report::{Bar, Bars, Chart, Figure, Finding, Heading, ReportTable, TableCell, Tile};
use crate::verdict::Verdict;

pub const INTRODUCTION: &str = "Each side's distinct seed IRIs, and its difference from the first side in percentage points. \
    A 95% interval covers the chance of having drawn other hosts like these; it treats a host's IRIs as one unit, because they \
    fail together. It does not cover skipped IRIs or a bad day on the network.";

/// The steps of the funnel by their names in tables, their names in macros, and what they count.
const STEPS: [(&str, &str, Measure); 4] = [
    ("answered", "Answered", Measure::Reached(State::OtherStatus)),
    ("ok", "Ok", Measure::Reached(State::Ok)),
    ("parsed", "Parsed", Measure::Reached(State::Rdf)),
    ("cdiri", "Cdiri", Measure::Reached(State::Cdiri)),
];

const ROTTEN: (&str, &str, Measure) = ("rotten", "Rotten", Measure::Rotten);

const ALL: Partition = Partition::All;

pub struct Rates<'a> {
    pub sides: &'a [Side],
    pub comparison: &'a Comparison,
}

impl Rates<'_> {
    fn rate(&self, partition: Partition, measure: Measure, side: usize) -> Option<Rate> {
        (!self.sides[side].study.unknown.hides_measure(measure)).then(|| self.comparison.rate(partition, measure, side))
    }

    fn difference(&self, partition: Partition, measure: Measure, side: usize) -> Option<Difference> {
        self.rate(partition, measure, 0).and(self.rate(partition, measure, side))?;
        self.comparison.difference(partition, measure, side)
    }

    /// Rot, verdicts, status, exceptions, Linked Data, and the funnel for all IRIs, the head and the tail.
    pub fn tables(&self) -> Result<[Option<ReportTable>; 8]> {
        let mut statuses = Vec::new();
        let mut classes = Vec::new();
        for measure in self.comparison.statuses_and_classes() {
            match measure {
                Measure::Status(status) => statuses.push((status.to_string(), measure)),
                Measure::Class(class) => classes.push((class.to_owned(), measure)),
                _ => {}
            }
        }
        let rot = [("working".into(), Measure::Working), ("rotten".into(), Measure::Rotten)];
        let verdicts: Vec<_> =
            Verdict::iter().map(|verdict| (verdict.to_string(), Measure::Verdict(verdict))).collect();
        let steps = STEPS.map(|(name, _, measure)| (name.to_owned(), measure));
        let linked_data = [&[("body".into(), Measure::Body)], &steps[2..]].concat();
        let funnel = [&steps[..], &[("skipped".into(), Measure::In(State::Skipped))]].concat();
        let has = |partition| {
            (0..self.sides.len()).any(|side| self.comparison.rate(partition, Measure::Total, side).total > 0)
        };
        let part = |partition, name: &str| {
            let title = format!("From seed to CDIRI, in the {name}");
            (has(Partition::Head) && has(Partition::Tail))
                .then(|| self.table(&format!("funnel_{name}"), &title, "step", partition, &funnel))
                .transpose()
        };
        Ok([
            Some(self.table("rot", "Link rot", "state", ALL, &rot)?),
            Some(self.table("verdicts", "Verdicts", "verdict", ALL, &verdicts)?),
            Some(self.table("status", "Final HTTP status", "status", ALL, &statuses)?),
            Some(self.table("exceptions", "Exceptions", "exception_class", ALL, &classes)?),
            Some(self.table("linked_data", "Linked Data", "step", ALL, &linked_data)?),
            Some(self.table("funnel", "From seed to CDIRI", "step", ALL, &funnel)?),
            part(Partition::Head, "head")?,
            part(Partition::Tail, "tail")?,
        ])
    }

    fn table(
        &self,
        name: &str,
        title: &str,
        key: &str,
        partition: Partition,
        measures: &[(String, Measure)],
    ) -> Result<ReportTable> {
        let mut headings = vec![Heading::from(label(key))];
        let mut totals = vec![TableCell::text("Seed IRIs")];
        for (index, side) in self.sides.iter().enumerate() {
            let columns = ["IRIs", "Difference", "95% interval"].map(|column| Heading::within(&side.label, column));
            headings.extend(columns.into_iter().take(if index == 0 { 1 } else { 3 }));
            totals.push(TableCell::rate(self.comparison.rate(partition, Measure::Total, index)));
            totals.resize(headings.len(), TableCell::Number(String::new()));
        }
        let mut data = Vec::new();
        let mut rows = Vec::new();
        let differences = |(_, measure): &(String, Measure)| -> Vec<_> {
            (0..self.sides.len()).map(|side| self.difference(partition, *measure, side)).collect()
        };
        for ((value, measure), differences) in
            measures.iter().zip(measures.par_iter().map(differences).collect::<Vec<_>>())
        {
            let mut row = vec![TableCell::text(if key == "status" { value } else { label(value) })];
            for (index, side) in self.sides.iter().enumerate() {
                let rate = self.rate(partition, *measure, index);
                let difference = differences[index];
                let (points, interval) = difference.map(|difference| (difference.points, difference.interval)).unzip();
                row.push(rate.map_or(TableCell::Unknown, TableCell::rate));
                if index > 0 {
                    row.extend(
                        [points.map(signed), interval.map(between)]
                            .map(|text| text.map_or_else(TableCell::dash, TableCell::Number)),
                    );
                }
                let mut values: Vec<ResultValue> = vec![
                    side.label.as_str().into(),
                    value.as_str().into(),
                    rate.map(|rate| rate.count).into(),
                    self.comparison.rate(partition, Measure::Total, index).total.into(),
                ];
                let reals = [rate.and_then(Rate::percent), points, interval.unzip().0, interval.unzip().1];
                values.extend(reals.map(|real| real.map(rounded).into()));
                data.push(values);
            }
            rows.push(row);
        }
        let data = frame(&["side", key, "count", "total", "percent", "difference", "low", "high"], &data)?;
        let note = format!(
            "Differences are from {}, in percentage points. An interval is wide where a few hosts hold many of the IRIs.",
            self.sides[0].dated()
        );
        Ok(ReportTable::laid_out(name, title, data, headings, rows).footer(totals).note(&note))
    }

    pub fn verdicts(&self) -> Figure {
        let labels = self.sides.iter().map(|side| side.label.clone()).collect();
        let chart = verdict_chart(labels, |side, verdict| self.rate(ALL, Measure::Verdict(verdict), side));
        let note = "Blues are working, yellows and browns are rotten, and greys are neither.";
        Figure::new("verdicts", "Whether each link still works", note, chart)
    }

    pub fn states(&self) -> Figure {
        let bodies = self.sides.iter().all(|side| !side.study.unknown.bodies);
        let row = |(index, side): (usize, &Side)| {
            let rates = State::VARIANTS.iter().map(|&state| self.comparison.rate(ALL, Measure::In(state), index));
            (side.label.clone(), rates.collect())
        };
        let chart = state_chart("Share of seed IRIs", self.sides.iter().enumerate().map(row).collect(), bodies);
        Figure::new(
            "states",
            "What became of each IRI",
            "Each IRI counts once, in the best state that it reached.",
            chart,
        )
    }

    pub fn funnel(&self) -> Figure {
        let last = self.sides.len() - 1;
        let (shown, which): (Vec<usize>, _) =
            if last < COLOURS { ((0..=last).collect(), "") } else { (vec![0, last], "The first side and the last. ") };
        let bar = |measure, side| {
            let Measure::Reached(state) = measure else { return None };
            let [reached, at_most] = [measure, Measure::AtMost(state)].map(|measure| self.rate(ALL, measure, side));
            Some(Bar::bounded(reached?.percent()?, at_most?.percent()?))
        };
        let bars = |(name, _, measure)| (label(name).into(), shown.iter().map(|&side| bar(measure, side)).collect());
        let chart = Bars {
            axis: "Share of seed IRIs".into(),
            series: shown.iter().map(|&side| self.sides[side].label.clone()).collect(),
            rows: STEPS.map(bars).into(),
        };
        Figure::new("funnel", "From seed to CDIRI", &format!("{which}{PALE_END}"), Chart::Bars(chart))
    }

    fn percent(&self, measure: Measure, side: usize) -> Option<String> {
        percent_of(self.rate(ALL, measure, side))
    }

    /// From the first side to the last.
    pub fn tiles(&self) -> Vec<Tile> {
        let last = self.sides.len() - 1;
        let tile = |(measure, label): (Measure, &str)| {
            let [before, after] = [0, last].map(|side| {
                Some(format!("{} in {}", self.percent(measure, side)?, dated_name(&self.sides[side].label, None)))
            });
            Some(Tile {
                value: signed(self.difference(ALL, measure, last)?.points),
                label: format!("points {label}"),
                detail: format!("{} → {}", before?, after?),
            })
        };
        let measures = [ROTTEN.2, STEPS[1].2, STEPS[2].2, STEPS[3].2];
        measures.into_iter().zip(["rotten", "with a 200", "with RDF", "with a CDIRI"]).filter_map(tile).collect()
    }

    /// From the first side to the last, with the rates of the sides between.
    pub fn findings(&self) -> Vec<Finding> {
        let last = self.sides.len() - 1;
        let finding = |(measure, predicate): (Measure, &str)| {
            let Difference { points, interval } = self.difference(ALL, measure, last)?;
            let claim = format!(
                "{} of the IRIs {predicate} in {}, against {} in {}.",
                self.percent(measure, last)?,
                self.sides[last].dated(),
                self.percent(measure, 0)?,
                self.sides[0].dated()
            );
            let mut detail = format!(
                "That is {} against {}, a difference of {} points; its 95% interval, {}, {} zero.",
                out_of(self.rate(ALL, measure, last)?, "IRI"),
                out_of(self.rate(ALL, measure, 0)?, "IRI"),
                signed(points),
                between(interval),
                if interval.0 > 0.0 || interval.1 < 0.0 { "excludes" } else { "includes" }
            );
            let rate = |side: usize| Some(format!("{} in {}", self.percent(measure, side)?, self.sides[side].dated()));
            let others = list((1..last).filter_map(rate));
            if !others.is_empty() {
                detail += &format!(" The share is {others}.");
            }
            Some(Finding::new(claim, detail))
        };
        let measures = [(Measure::Rotten, "are rotten"), (STEPS[3].2, "have a CDIRI"), (STEPS[1].2, "have a 200")];
        measures.into_iter().filter_map(finding).collect()
    }

    pub fn numbers(&self) -> Vec<(String, String)> {
        let mut numbers = Vec::new();
        for (letter, (index, side)) in ('A'..='Z').zip(self.sides.iter().enumerate()) {
            numbers.push((format!("Side{letter}"), side.label.clone()));
            numbers.extend(side.date.clone().map(|date| (format!("Side{letter}Date"), date)));
            for (_, word, measure) in STEPS.into_iter().chain([ROTTEN]) {
                let difference = self.difference(ALL, measure, index).map(|difference| signed(difference.points));
                let values = [("Percent", self.percent(measure, index)), ("Difference", difference)];
                let shown = values.into_iter().take(if index == 0 { 1 } else { 2 });
                numbers.extend(
                    shown.map(|(kind, value)| (format!("Side{letter}{word}{kind}"), value.unwrap_or("unknown".into()))),
                );
            }
        }
        numbers
    }
}

fn between((low, high): (f64, f64)) -> String {
    let (low, high) = text::outwards(low, high);
    format!("{} to {}", signed(low), signed(high))
}
