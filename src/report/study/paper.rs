//! The tables and the figure of Frey, Hofer and Hellmann's study of the long tail (2023).

use anyhow::Result;

use super::layout::{self, Pivot, STEP_NAMES, label};
use crate::analysis::power_law::Bin;
use crate::analysis::{Rate, ResultValue, Results, SeedScope, frame, rounded};
use crate::report::{Axis, Chart, Figure, Heading, Mark, Plot, ReportTable, Scale, Series, TableCell, text};

/// The percentages that the paper's text gives for each of [`STEP_NAMES`], to the digits that it gives.
const PUBLISHED: [(&str, &str, [f64; 4]); 4] = [
    ("LAL", "head", [58.7, 26.0, 10.0, 8.0]),
    ("LAL", "tail", [21.2, 8.4, 4.0, 1.1]),
    ("DEL", "head", [83.1, 42.7, 8.0, 5.7]),
    ("DEL", "tail", [28.6, 16.2, 3.7, 3.2]),
];

/// What the paper calls each table and figure.
pub const TAGS: &[(&str, &str)] = &[
    ("seeds", "Table 1"),
    ("status", "Table 2, top"),
    ("exceptions", "Table 2, bottom"),
    ("linked_data", "Table 3"),
    ("iris_per_host", "Figure 1, left"),
    ("cumulative_share", "Figure 1, right"),
];

/// Table 1.
pub fn seeds(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let row = |(column, name)| {
        pivot.row(name, |scope| {
            let sum = |scope| results.sum("seeds", column, scope).unwrap_or(0);
            TableCell::rate(Rate { count: sum(scope), total: sum(&SeedScope { partition: None, ..scope.clone() }) })
        })
    };
    let rows = [("hosts", "Hosts"), ("iris", "IRIs"), ("sampled", "Sampled"), ("seeds", "Seeds")].map(row);
    Some(
        layout::table(results, "seeds", "Hosts and IRIs by seed set", pivot.headings(""), rows.into())?
            .note("Percentages are of the seed set; the total counts what sets share once for each."),
    )
}

/// Table 2, top.
pub fn status(results: &Results) -> Option<ReportTable> {
    layout::in_order(results, "status", "status", "Final HTTP status")
}

/// Table 2, bottom. A class that the source does not record gets rows with no count.
pub fn exceptions(results: &Results) -> Result<Option<ReportTable>> {
    let counts = results.counts("exceptions", "exception_class");
    let mut classes = counts.keys_by_count();
    let unknown: Vec<_> = results.unknown.classes.iter().filter(|class| !classes.contains(class)).collect();
    classes.extend(unknown.iter().copied().cloned());
    let Some(mut table) = Pivot::new(results).distribution("exceptions", "exception_class", "Exceptions", &classes)
    else {
        return Ok(None);
    };
    let mut rows: Vec<_> = results.rows("exceptions").iter().map(|row| row.values().to_vec()).collect();
    for (part, class) in itertools::iproduct!(results.parts(), unknown) {
        let total = counts.total(&part).into();
        rows.push(vec![
            part.set.into(),
            part.partition.into(),
            class.as_str().into(),
            ResultValue::Null,
            total,
            ResultValue::Null,
        ]);
    }
    table.data = frame(&["seed_set", "seed_partition", "exception_class", "count", "total", "percent"], &rows)?;
    Ok(Some(table))
}

/// Table 3.
pub fn linked_data(results: &Results) -> Option<ReportTable> {
    let pivot = Pivot::new(results);
    let steps = ["body", "parsed", "cdiri"].map(|step| (step, label(step)));
    Some(pivot.table("linked_data", "step", "Linked Data", &steps)?.footer(pivot.totals()))
}

/// The study's rates beside the paper's.
pub fn published(results: &Results) -> Result<Option<ReportTable>> {
    let funnel = results.counts("funnel", "step");
    let parts = results.parts();
    let mut headings = vec!["Step".into()];
    headings.extend(parts.iter().map(|part| Heading::within("This study", &part.label())));
    headings.extend(
        PUBLISHED.map(|(set, partition, _)| Heading::within("Published in 2023", &format!("{set} {partition}"))),
    );
    let mut rows = Vec::new();
    let mut data = Vec::new();
    for (index, step) in STEP_NAMES.into_iter().enumerate() {
        let mut row = vec![TableCell::text(label(step))];
        for part in &parts {
            let rate = funnel.rate(step, part);
            let percent = rate.and_then(Rate::percent);
            row.push(rate.map_or(TableCell::Unknown, |_| {
                percent.map_or_else(TableCell::dash, |percent| TableCell::Number(text::percent(percent)))
            }));
            data.push(vec![
                "study".into(),
                part.set.clone().into(),
                part.partition.clone().into(),
                step.into(),
                percent.map(rounded).into(),
            ]);
        }
        for (set, partition, percents) in PUBLISHED {
            row.push(TableCell::Number(format!("{}%", percents[index])));
            data.push(vec!["published".into(), set.into(), partition.into(), step.into(), percents[index].into()]);
        }
        rows.push(row);
    }
    let data = frame(&["source", "seed_set", "seed_partition", "step", "percent"], &data)?;
    let note = "Percent of seed IRIs, beside what Frey, Hofer and Hellmann (2023) measured on the real web for LOD-a-lot (LAL) and \
        Wikipedia's external links (DEL). Their RDF rates for LAL are approximate. Seeds, date and crawler all differ.";
    Ok(results
        .frame("funnel")
        .map(|_| ReportTable::laid_out("published", "Beside the published study", data, headings, rows).note(note)))
}

/// Both panels of Figure 1, with a curve for each named list of host sizes.
pub fn host_curves(sets: &[(String, Vec<Bin>)]) -> [Figure; 2] {
    let sizes = by_rank(sets, Axis::new("IRIs on the host", Scale::Log), |size, _| size);
    let fractions = by_rank(sets, Axis::new("Cumulative share of IRIs", Scale::Percent), |_, fraction| fraction);
    [
        Figure::new(
            "iris_per_host",
            "IRIs per host, by rank",
            "Hosts in order of size, before sampling. A power law is a straight line here.",
            sizes,
        ),
        Figure::new(
            "cumulative_share",
            "Share of IRIs on the largest hosts",
            "The share of a seed set's IRIs that lie on its largest hosts, before sampling.",
            fractions,
        ),
    ]
}

/// Curves whose `height` follows from a host's size and the cumulative percentage at its rank.
fn by_rank(sets: &[(String, Vec<Bin>)], y: Axis, height: fn(f64, f64) -> f64) -> Chart {
    let curve =
        |(index, (set, sizes)): (usize, &(String, Vec<Bin>))| {
            let total: f64 = sizes.iter().map(|&(size, hosts)| (size * hosts) as f64).sum();
            let mut points = Vec::new();
            let mut ranked = 0;
            let mut held = 0;
            for &(size, hosts) in sizes.iter().rev() {
                // Hosts of one size make a curve on a logarithmic axis, so it is traced in small steps.
                let steps = std::iter::successors(Some(1), |&nth| {
                    (nth < hosts).then(|| (nth + 1 + (ranked + nth) / 25).min(hosts))
                });
                points.extend(steps.map(|nth| {
                    ((ranked + nth) as f64, height(size as f64, (held + nth * size) as f64 / total * 100.0))
                }));
                ranked += hosts;
                held += hosts * size;
            }
            // A curve that repeats an earlier one would hide it.
            let repeats = sets[..index].iter().any(|earlier| earlier.1 == *sizes);
            Series::new(set, index, if repeats { Mark::Dashed } else { Mark::Line }, points)
        };
    Chart::Plot(Plot { x: Axis::new("Host rank", Scale::Log), y, series: sets.iter().enumerate().map(curve).collect() })
}
