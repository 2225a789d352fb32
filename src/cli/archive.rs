//! `archive stats`, `archive resolve` and `archive rescue`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Subcommand};

use crate::archive::stats::{self, ListingSource};
use crate::archive::{Archive, Moment, rescue, resolve};
use crate::crawl::Settings;
use crate::io::output::{self, Scratch, Staged};
use crate::io::progress::Monitor;
use crate::io::{threads, units};
use crate::iri::Iri;
use crate::query::{self, OutputFormat, Rows};
use crate::report::{self, archive::ArchivedUris};

/// Measures URIs in web archives, and gets dead IRIs back from one
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    #[command(mut_args = for_archives)]
    Stats(Stats),
    #[command(mut_args = for_archives)]
    Resolve(Resolve),
    #[command(mut_args = for_archives)]
    Rescue(Rescue),
}

const ARCHIVE_HELP: &str =
    "A running archive: the part of a replay URL before the date, such as http://localhost:8080/my-collection/";

/// Gives each URI's stability, reliability and TimeMap category
///
/// A memento is one capture. `changes` counts neighbouring mementos that differ in status or redirect target, not in
/// content, and `stability` is 1 - changes / mementos. `reliability` is the fraction of mementos that end in a 200 once
/// redirects are followed; where the index lacks their targets, `reliability_min` and `reliability_max` bound it.
/// `category` is all_200, one of three kinds with only redirects, or `mixed` for all others, errors included.
///
/// To query what -o wrote: ldhealth query --table uris=DIR/uris "select * from uris"
#[derive(clap::Args)]
#[command(group = ArgGroup::new("source").required(true))]
struct Stats {
    /// The IRIs to measure [default: all that the indexes list]
    #[arg(value_name = "IRI", value_parser = units::archived_iri)]
    iris: Vec<Iri>,
    /// CDX or CDXJ indexes, WACZ files, TimeMaps in link format, or Common Crawl's columnar index (files or a folder)
    #[arg(long, value_name = "FILE", num_args = 1.., group = "source")]
    index: Vec<PathBuf>,
    #[arg(long, value_name = "URL", help = ARCHIVE_HELP, group = "source", requires = "iris")]
    archive: Option<Iri>,
    /// Print a row for each URI and redirect target instead
    #[arg(long)]
    targets: bool,
    /// How rows are printed [default: table]
    #[arg(long, ignore_case = true)]
    format: Option<OutputFormat>,
    /// Write Parquet, tables and figures into this new folder, and print rows only with --format
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Mementos to replay for the statuses and targets that a listing lacks
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_replays: u64,
    /// About the most memory to use; the rest goes to temporary files beside the output, or in TMPDIR
    #[arg(long, value_name = "SIZE", default_value = "800MB", value_parser = units::size)]
    memory: u64,
    #[command(flatten)]
    fetching: Settings,
}

/// Finds an IRI's memento for a date by both retrieval policies, and shows each step
#[derive(clap::Args)]
struct Resolve {
    /// The IRI to look up
    #[arg(value_parser = units::archived_iri)]
    iri: Iri,
    /// Such as 2014, 2014-03-05, '5 March 2014' or 20140305123000; in UTC unless it names an offset
    #[arg(long, value_name = "DATE", default_value = "now")]
    at: Moment,
    #[arg(long, value_name = "URL", help = ARCHIVE_HELP)]
    archive: Iri,
    /// Never ask the live web where the IRI redirects to
    #[arg(long)]
    no_live: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fetching: Settings,
}

/// Looks up a study's rotten IRIs, into its mementos table; continues where it stopped
#[derive(clap::Args)]
struct Rescue {
    /// A study that was crawled or imported
    study: PathBuf,
    #[arg(long, value_name = "URL", help = ARCHIVE_HELP)]
    archive: Iri,
    #[command(flatten)]
    options: rescue::Options,
    #[command(flatten)]
    fetching: Settings,
}

/// Public archives are slow to answer, and the Wayback Machine allows 24 listings a minute.
fn for_archives(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "delay" => flag.default_value("2500ms"),
        "timeout" => flag.default_value("60s"),
        "max_retry_after" => flag.default_value("5min"),
        "retries" => flag.default_value("2").help("Ask the archive again this often after a 5xx or no answer"),
        "max_failures" | "budget_per_iri" | "budget_base" | "concurrency" | "per_ip" => flag.hide(true),
        _ => flag,
    }
}

pub fn run(args: Args) -> Result<()> {
    let monitor = Monitor::stderr();
    match args.action {
        Action::Stats(args) => run_stats(args, &monitor),
        Action::Resolve(args) => {
            let mut archive = Archive::new(&args.archive, &args.fetching, &monitor)?;
            let resolution = resolve::resolve(&mut archive, &args.iri, args.at, !args.no_live)?;
            print_line(if args.json { resolution.json().to_string() } else { resolution.to_string() })
        }
        Action::Rescue(args) => print_line(rescue::rescue(
            &args.study,
            &mut Archive::new(&args.archive, &args.fetching, &monitor)?,
            &args.options,
        )?),
    }
}

fn run_stats(mut args: Stats, monitor: &Monitor) -> Result<()> {
    // `--index` takes all the words that follow it.
    let as_iri = |path: &PathBuf| units::web_iri(path.to_str()?).ok();
    args.iris.extend(
        args.index
            .extract_if(1.min(args.index.len()).., |path| as_iri(path).is_some())
            .filter_map(|path| as_iri(&path)),
    );
    args.output.as_deref().map(output::ensure_free).transpose()?;
    let staged = args.output.as_deref().map(Staged::new).transpose()?;
    let scratch;
    let folder = match &staged {
        Some(staged) => staged.path(),
        None => {
            scratch = Scratch::inside(&std::env::temp_dir())?;
            scratch.path()
        }
    };
    let source = match &args.archive {
        Some(address) => ListingSource::Archive {
            archive: &mut Archive::new(address, &args.fetching, monitor)?,
            max_replays: args.max_replays,
        },
        None => ListingSource::Files(&args.index),
    };
    let measure = |left| stats::run(source, &args.iris, folder, left, monitor);
    let overview = threads::within_memory(args.memory, threads::THREAD_BYTES, measure)?;
    let mut folder = folder.to_owned();
    if let Some(staged) = staged {
        report::archive::page(&for_page(overview))?.write(&folder, monitor)?;
        folder = staged.commit()?;
    }
    match (&args.output, args.format) {
        (Some(folder), None) => super::report::announce(folder),
        (_, format) => {
            let parts = if args.targets { stats::target_parts(&folder)? } else { stats::uri_parts(&folder)? };
            let rows = Rows::of_parquet(&parts)?;
            let format = format.unwrap_or_default();
            query::print(if format == OutputFormat::Table { rows.rounded(4) } else { rows }, format, None)
        }
    }
}

fn for_page(overview: stats::Overview) -> ArchivedUris {
    let has_one_uri = overview.uris() == 1;
    ArchivedUris {
        categories: overview.categories,
        spans: overview.spans,
        stability: overview.stability.points(),
        reliability: overview.reliability.points(),
        calendar: overview.calendar.filter(|_| has_one_uri),
    }
}

fn print_line(result: impl std::fmt::Display) -> Result<()> {
    super::print(format_args!("{result}\n"))
}
