//! Link rot by a column of the user's own records: a trend for numbers and dates, and ranked bars for names.

use anyhow::{Result, bail, ensure};
use chrono::{Datelike, NaiveDate};
use itertools::Itertools;

use crate::analysis::by_origin::{OriginGroup, rot_by};
use crate::analysis::interval::RotEstimate;
use crate::analysis::{Rate, ResultValue, Snapshot, frame};
use crate::report::figure::{Axis, Bar, Bars, Chart, Figure, Mark, Plot, Scale, Series};
use crate::report::page::Section;
use crate::report::table::{Heading, ROWS_SHOWN, ReportTable, TableCell};
use crate::report::text::{self, count, counted};
use crate::study::{Study, origins};

/// A trend has at most about this many points. With more values, neighbours are pooled.
const MOST_POINTS: usize = 40;

/// The bars are for this many of the largest groups.
const MOST_BARS: usize = 20;

/// The columns of `origins` that every study has and that are worth grouping by.
const OWN_COLUMNS: [&str; 2] = ["seed_set", "file"];

/// The table and the figure for one column.
pub struct Split {
    pub table: ReportTable,
    figure: Option<Figure>,
}

pub fn section(splits: &[Split]) -> Section {
    let introduction = "Link rot by what the seed files say about each link. An IRI counts once in each group that has \
        one of its records. A 95% interval covers the chance of having drawn other hosts like these.";
    let add = |section: Section, split: &Split| section.figure(split.figure.clone()).table(split.table.clone());
    splits.iter().fold(Section::new("Rot by origin", introduction), add)
}

pub fn splits(study: &Study, snapshot: &Snapshot, columns: &[String]) -> Result<Vec<Split>> {
    let columns: Vec<String> = columns.iter().map(|column| find_column(study, column)).try_collect()?;
    let columns = columns.into_iter().unique().collect_vec();
    if let Some(name) = columns.iter().map(|column| file_name(column)).duplicates().next() {
        bail!("two columns of --by would both be written as {name}; ask for one at a time");
    }
    columns.iter().map(|column| split(study, snapshot, column)).collect()
}

fn find_column(study: &Study, wanted: &str) -> Result<String> {
    let path = study.path().display();
    let fields = origins::fields(study)?;
    study.ensure_crawled()?;
    ensure!(
        !fields.is_empty(),
        "{path} has no records to split by \"{wanted}\"; `seeds` keeps those of tables, JSON and BibTeX"
    );
    let wanted = wanted.trim().to_lowercase();
    let known = || fields.iter().map(String::as_str).chain(OWN_COLUMNS);
    match [wanted.clone(), format!("origin_{wanted}")].into_iter().find(|name| known().any(|known| known == name)) {
        Some(name) => Ok(name),
        None if ["host", "pld", "tld", "rank"].contains(&wanted.as_str()) => {
            bail!("--by takes a column of origins; every report has the table by_{wanted} already")
        }
        None => bail!("the records of {path} have no column \"{wanted}\"; they have {}", known().join(", ")),
    }
}

fn file_name(column: &str) -> String {
    let safe = column
        .chars()
        .take(60)
        .map(|character| if character.is_alphanumeric() || character == '-' { character } else { '_' });
    format!("by_{}", safe.collect::<String>())
}

/// Values that have an order.
#[derive(Clone, Copy, PartialEq)]
enum Ordered {
    Numbers,
    Dates,
}

impl Ordered {
    /// The kind of at least four in five of the IRIs that have a value. The others are such as "n.d.".
    fn of(groups: &[OriginGroup]) -> Option<Self> {
        let iris = |wanted: &dyn Fn(&str) -> bool| -> i64 {
            groups
                .iter()
                .filter(|group| group.value.as_deref().is_some_and(wanted))
                .map(|group| group.rot.counts.total)
                .sum()
        };
        let fits = |kind: &Self| iris(&|value| kind.position(value).is_some()) * 5 >= (iris(&|_| true) * 4).max(1);
        [Self::Numbers, Self::Dates].into_iter().find(fits)
    }

    /// A number, or a date as a year with its fraction. A date is ISO 8601, and may end after its month or year.
    fn position(self, value: &str) -> Option<f64> {
        let value = value.trim();
        if self == Self::Numbers {
            return value.parse().ok().filter(|number: &f64| number.is_finite());
        }
        let whole = [value.get(..10).unwrap_or(value).into(), format!("{value}-01"), format!("{value}-01-01")];
        let date = whole.iter().find_map(|text: &String| NaiveDate::parse_from_str(text, "%Y-%m-%d").ok())?;
        Some(f64::from(date.year()) + (f64::from(date.month0()) + f64::from(date.day0()) / 31.0) / 12.0)
    }

    /// A round width of groups that gives at most [`MOST_POINTS`] of them. Dates go by months or years.
    fn width(self, span: f64) -> f64 {
        let least = (span / MOST_POINTS as f64).max(f64::MIN_POSITIVE);
        let magnitude = 10f64.powf(least.log10().floor());
        let round = [1.0, 2.0, 5.0].map(|factor| factor * magnitude).into_iter().find(|&width| width >= least);
        match (self, round.unwrap_or(10.0 * magnitude)) {
            (Self::Dates, _) if least <= 1.0 / 12.0 => 1.0 / 12.0,
            (Self::Dates, width) => width.max(1.0),
            (Self::Numbers, width) => width,
        }
    }

    /// The label of a group that starts at `position`.
    fn label(self, position: f64, width: f64) -> String {
        if self == Self::Dates && width < 1.0 {
            let months = (position * 12.0).round() as i64;
            return format!("{}-{:02}", months / 12, months % 12 + 1);
        }
        format!("{position:.*}", (-width.log10()).ceil().max(0.0) as usize)
    }
}

fn split(study: &Study, snapshot: &Snapshot, column: &str) -> Result<Split> {
    let mut groups =
        rot_by(study, snapshot, column, |value| Some(value.trim().to_owned()).filter(|value| !value.is_empty()))?;
    let order = Ordered::of(&groups);
    let position = |group: &OriginGroup| order?.position(group.value.as_deref()?);
    groups.sort_by(|a, b| {
        let [first, second] = [a, b].map(|group| position(group).unwrap_or(f64::INFINITY));
        let rest = |group: &OriginGroup| (group.value.is_none(), -group.rot.counts.total);
        first.total_cmp(&second).then(rest(a).cmp(&rest(b))).then_with(|| a.value.cmp(&b.value))
    });
    let name = file_name(column);
    let title = format!("Link rot by {column}");
    let placed = groups.iter().filter_map(|group| Some((position(group)?, group.clone()))).collect_vec();
    let drawing = match (order, &placed[..]) {
        (Some(order), [(first, _), .., (last, _)]) if placed.len() > MOST_POINTS && first < last => {
            let width = order.width(last - first);
            let start = |value: &str| Some(order.label((order.position(value)? / width + 1e-9).floor() * width, width));
            let pooled = rot_by(study, snapshot, column, start)?.into_iter();
            let pooled =
                pooled.filter_map(|group| Some((position(&group)?, group))).sorted_by(|a, b| a.0.total_cmp(&b.0));
            Some((
                trend(column, &pooled.collect_vec()),
                " Each dot pools the values from its own up to the next dot's.".into(),
            ))
        }
        (Some(_), [_, _, ..]) => Some((trend(column, &placed), String::new())),
        _ => bars(&groups),
    };
    let figure = drawing.map(|(chart, more)| {
        Figure::new(&name, &title, &format!("Thin lines are 95% intervals with hosts as the units.{more}"), chart)
    });
    Ok(Split { table: table(&name, &title, column, &groups)?, figure })
}

fn trend(column: &str, groups: &[(f64, OriginGroup)]) -> Chart {
    let ticks = groups
        .iter()
        .map(|(position, group)| (*position, format!("{:.10}", group.value.as_deref().unwrap_or_default())));
    let points = groups.iter().map(|(position, group)| (*position, group.rot.percent)).collect();
    let intervals = groups.iter().map(|(_, group)| group.rot.interval).collect();
    Chart::Plot(Plot {
        x: Axis::new(&crate::io::output::printable(column), Scale::Ticks(ticks.collect())),
        y: Axis::new("Share of IRIs", Scale::Percent),
        series: vec![Series::new("Rotten", 5, Mark::Marked, points).intervals(intervals)],
    })
}

/// The chart, and what its note must add.
fn bars(groups: &[OriginGroup]) -> Option<(Chart, String)> {
    let named = groups.iter().filter_map(|group| Some((group.value.clone()?, group.rot))).collect_vec();
    named.first()?;
    let more = match named.len() {
        ..=MOST_BARS => String::new(),
        all => format!(" These are the {MOST_BARS} groups with the most IRIs, out of {}.", count(all as i64)),
    };
    let ranked = named.into_iter().take(MOST_BARS).sorted_by(|a, b| b.1.percent.total_cmp(&a.1.percent));
    let rows = ranked.map(|(name, rot)| (name, vec![Some(Bar { interval: Some(rot.interval), ..rot.percent.into() })]));
    Some((
        Chart::Bars(Bars { axis: "Rotten, of IRIs".into(), series: vec![String::new()], rows: rows.collect() }),
        more,
    ))
}

fn table(name: &str, title: &str, column: &str, groups: &[OriginGroup]) -> Result<ReportTable> {
    let integer = |value: &str| value.parse::<i64>().ok().filter(|number| number.to_string() == value);
    let all_integers = groups.iter().filter_map(|group| group.value.as_deref()).all(|value| integer(value).is_some());
    let values = |OriginGroup { value, rot }: &OriginGroup| {
        let value: ResultValue =
            if all_integers { value.as_deref().and_then(integer).into() } else { value.clone().into() };
        [value].into_iter().chain(rot.values()).collect_vec()
    };
    let data = frame(&[&[column][..], &RotEstimate::COLUMNS].concat(), &groups.iter().map(values).collect_vec())?;
    let row = |OriginGroup { value, rot }: &OriginGroup| {
        vec![
            TableCell::text(value.as_deref().unwrap_or("(no value)")),
            TableCell::count(rot.hosts),
            TableCell::count(rot.counts.total),
            TableCell::rate(Rate { count: rot.counts.working, total: rot.counts.total }),
            TableCell::rate(rot.counts.rate()),
            TableCell::Number(text::interval(rot.interval.0, rot.interval.1)),
        ]
    };
    let headings = [column, "Hosts", "IRIs", "Working", "Rotten", "95% interval"].map(Heading::from).into();
    let note = format!(
        "The distinct seed IRIs in {}. Those that are neither working nor rotten are blocked or unknown. The \
         interval is that of rot, with hosts as the units.",
        counted(groups.len() as i64, "group")
    );
    Ok(ReportTable::laid_out(name, title, data, headings, groups.iter().take(ROWS_SHOWN).map(row).collect())
        .note(&note)
        .shortened())
}
