//! The report on one study.

mod by_origin;
mod figures;
mod findings;
mod layout;
mod notices;
mod numbers;
mod paper;
mod power_law;
mod set_findings;
mod tables;

use std::path::Path;

use anyhow::Result;

use super::page::{ReportPage, Section};
use super::{settings, text};
use crate::analysis::queries::named;
use crate::analysis::{Results, Snapshot};
use crate::io::progress::Monitor;
use crate::study::Study;
pub(super) use figures::{PALE_END, state_chart, verdict_chart};
pub(super) use layout::label;
pub(super) use paper::host_curves;

const ROT: &str = "A status says what the server answered, and a verdict says whether the link still works. \
    The head is the hosts with more IRIs than the sampling cap; the tail is all others. \
    The findings above count each IRI and host once. A table's total counts them once for each seed set that has them.";

const OUTCOMES: &str = "Tags such as “Table 3” name the same table in Frey, Hofer and Hellmann's study of the long \
    tail (2023). These tables go by status, as that study does.";

/// The subtitle names the seed sets only up to this many.
const SETS_IN_SUBTITLE: usize = 8;

/// A part of the report that can be written by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportPart {
    /// Tables 1 to 3 and Figure 1.
    Paper,
}

/// What a report holds.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Only this part.
    pub only: Option<ReportPart>,
    /// Columns of `origins`, each of which gets a table and a figure of link rot.
    pub by: Vec<String>,
}

/// Writes the report on a study into `folder`.
pub fn write(study: &Study, folder: &Path, settings: &Settings, monitor: &Monitor) -> Result<()> {
    let only = settings.only;
    let mut snapshot = Snapshot::open(study.path())?;
    if only.is_none() {
        snapshot.check_verdicts()?;
    }
    let splits = by_origin::splits(study, &snapshot, &settings.by)?;
    let names = queries(&snapshot, only);
    let progress = monitor.items("report", "queries", Some(names.len() as u64));
    let results = Results::gather(&snapshot, &names, &progress)?;
    let fits = if only.is_none() { power_law::fit(&results) } else { Vec::new() };
    let notices = notices::notices(&results);
    let mut numbers = numbers::numbers(&results, &fits, snapshot.manifest.simulated);
    numbers.extend(numbers::method(&snapshot.manifest, &notices));
    let mut sections = sections(&snapshot, &results, &fits)?;
    sections.insert(1, by_origin::section(&splits));
    let page = ReportPage {
        title: "Can this Linked Data be fetched?".into(),
        subtitle: subtitle(&results),
        simulated: snapshot.manifest.simulated,
        notices,
        tiles: findings::tiles(&results),
        findings: findings::findings(&results, &fits),
        numbers,
        sections,
        tags: paper::TAGS,
        by_tables: splits.iter().map(|split| split.table.name.clone()).collect(),
        attachments: Vec::new(),
    };
    page.write(folder, monitor)?;
    // Users go on writing in it, so it is never replaced.
    let paper = folder.join("paper.tex");
    if only.is_none() && paper.symlink_metadata().is_err() {
        crate::io::output::write(&paper, include_bytes!("../../../reports/paper.tex"))?;
    }
    Ok(())
}

/// The queries that the study has data for. A table or figure whose query is not run is left out.
fn queries(study: &Snapshot, only: Option<ReportPart>) -> Vec<&'static str> {
    let crawled = study.manifest.is_crawled() || study.has("requests");
    let more = crawled && only.is_none();
    let wanted: [(bool, &[&str]); 8] = [
        (true, &["seeds", "host_sizes"]),
        (crawled, &["status", "exceptions", "linked_data"]),
        (only.is_none(), &["overlap"]),
        (
            more,
            &["states", "funnel", "failures", "phases", "rounds", "media_types", "latency", "exchanges", "timeline"],
        ),
        (
            more,
            &["by_host", "by_rank", "by_tld", "by_pld", "population", "verdicts", "rot", "suspects", "hidden_hosts"],
        ),
        (more, &["cdiri_rules", "formats", "parse_results", "redirects", "moves"]),
        (more && study.has("health"), &["crawler_health"]),
        (more && study.has("mementos"), &["archived"]),
    ];
    let names = wanted.into_iter().filter(|wanted| wanted.0).flat_map(|wanted| wanted.1).copied();
    names.filter(|name| study.unknown.answers(name)).collect()
}

fn subtitle(results: &Results) -> String {
    let sets = results.sets();
    let dates = findings::dates(results).map(|dates| format!(" · crawled {dates}")).unwrap_or_default();
    let names = if sets.len() > SETS_IN_SUBTITLE { String::new() } else { format!(": {}", sets.join(", ")) };
    format!("{}{names}{dates}", text::counted(sets.len() as i64, "seed set"))
}

fn sections(study: &Snapshot, results: &Results, fits: &[power_law::SetFit]) -> Result<Vec<Section>> {
    use layout::{by_count, in_order};
    let settings =
        results.frame("overlap").map(|_| tables::settings(&settings::flatten(&study.manifest))).transpose()?;
    let sizes: Vec<_> = results.sets().into_iter().map(|set| (set.clone(), results.host_sizes(&set))).collect();
    let sql = named("host_sizes")?.sql();
    let [iris_per_host, cumulative_share] = host_curves(&sizes).map(|figure| figure.sql(sql.clone()));
    Ok(vec![
        Section::new("Link rot", ROT)
            .figure(figures::verdicts(results))
            .table(tables::rot(results))
            .table(tables::verdicts(results))
            .table(tables::suspects(results)),
        Section::new("Outcomes", OUTCOMES)
            .figure(figures::states(results))
            .figure(figures::funnel(results))
            .table(paper::status(results))
            .table(paper::exceptions(results)?)
            .table(paper::linked_data(results))
            .table(tables::states(results))
            .table(tables::funnel(results))
            .table(tables::bounds(results))
            .table(paper::published(results)?),
        Section::new("Seeds", "A few hosts usually hold most IRIs, and very many hold only a few.")
            .figure(iris_per_host)
            .figure(cumulative_share)
            .figure(power_law::figure(results, fits))
            .figure(figures::head_share(results).filter(|_| !fits.is_empty()))
            .table(paper::seeds(results))
            .table(tables::overlap(results))
            .table(power_law::table(fits)?),
        Section::new(
            "Hosts",
            "Rates by IRI lean towards large hosts. These count each host once, or weight it by its full size.",
        )
        .figure(figures::by_rank(results, "ok"))
        .figure(figures::by_rank(results, "cdiri"))
        .table(tables::by_host(results))
        .table(tables::population(results))
        .table(tables::by_rank(results))
        .table(tables::by_domain(results, "tld", "top-level"))
        .table(tables::by_domain(results, "pld", "pay-level")),
        Section::new("Failures", "")
            .figure(figures::failures(results))
            .figure(figures::timeline(results))
            .table(tables::failures(results))
            .table(tables::phases(results))
            .table(tables::hidden_hosts(results)),
        Section::new("Redirects", "")
            .table(in_order(results, "redirects", "redirects", "Length of redirect chains"))
            .table(by_count(results, "moves", "move", "Where redirects lead")),
        Section::new("Documents", "The content decides a document's format; its declared type is only a hint.")
            .table(by_count(results, "cdiri_rules", "cdiri_rule", "CDIRIs by rule"))
            .table(tables::formats(results))
            .table(tables::parse_results(results))
            .table(tables::media_types(results)),
        Section::new("Following links", "").table(tables::rounds(results)),
        Section::new("Archive", "").table(tables::archived(results)),
        Section::new("Method", "How the numbers were measured.")
            .table(tables::latency(results))
            .table(tables::exchanges(results))
            .table(tables::crawler_health(results))
            .table(settings),
    ])
}
