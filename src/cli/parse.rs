//! `ldhealth parse`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::Exit;
use crate::io::input;
use crate::io::progress::Monitor;
use crate::io::units;
use crate::rdf::{Extract, Format, Options, ParseResult, Stream, Summary};
use crate::web::dereference::context::{ContextCache, ContextFile};

/// Read RDF in any format, however damaged, and print it as N-Quads
///
/// The content decides the format. The verdict and the first errors go to stderr. The network is never used.
#[derive(clap::Args)]
pub struct Args {
    /// The document; it may be compressed, and - is stdin
    file: PathBuf,
    /// What relative IRIs are resolved against [default: the file's own URL]
    #[arg(long, value_name = "IRI", value_parser = |text: &str| oxiri::Iri::parse(text.to_owned()))]
    base: Option<oxiri::Iri<String>>,
    /// The Content-Type that it was served with, charset included
    #[arg(long, value_name = "TYPE")]
    media_type: Option<String>,
    /// Read the given type by its specification alone, and fail at the first error
    #[arg(long, requires = "media_type")]
    strict: bool,
    /// What to take from HTML: a list of jsonld, rdfa and microdata
    #[arg(long, value_name = "KINDS", default_value_t)]
    extract: Extract,
    /// Read the JSON-LD context at URL from FILE; repeatable
    #[arg(long, value_name = "URL=FILE")]
    context: Vec<ContextFile>,
    /// The largest statement, JSON-LD node, HTML page or expansion of entities
    #[arg(long, value_name = "SIZE", default_value = "10MB", value_parser = units::body_size)]
    max_body: u64,
}

pub fn run(args: Args) -> Result<()> {
    let media_type = args.media_type.as_deref();
    if args.strict && media_type.and_then(Format::from_media_type).is_none() {
        super::misuse("--strict needs the --media-type of an RDF format, such as text/turtle");
    }
    let contexts = ContextCache::of_files(&args.context)?;
    let base = args.base.map(oxiri::Iri::into_inner).or_else(|| file_url(&args.file));
    let options = Options { extract: args.extract, max_bytes: args.max_body, strict: args.strict };
    let monitor = Monitor::stderr();
    let progress = monitor.bytes("parsing", input::size([args.file.as_path()]));
    let input = input::open_metered(&args.file, progress.into_meter())?;
    let summary = Stream::new(input, media_type, base.as_deref(), &options, &contexts).in_order(|batch| {
        std::io::stdout().write_all(batch.as_nquads().as_bytes()).context("cannot write the statements")
    })?;
    report(&input::name(&args.file), &summary, &monitor);
    let has_failed =
        if args.strict { summary.errors > 0 } else { summary.triples == 0 || summary.result == ParseResult::Limit };
    if has_failed { Err(Exit(1).into()) } else { Ok(()) }
}

fn report(name: &str, summary: &Summary, monitor: &Monitor) {
    let Summary { result, triples, errors, .. } = summary;
    for problem in &summary.problems {
        monitor.note(format_args!("{name}: {problem}"));
    }
    let format = summary.format.map_or("none", Format::name);
    monitor.note(format_args!("{name}: {result} (format: {format}, statements: {triples}, errors: {errors})"));
    if *result == ParseResult::ContextUnavailable {
        monitor.note("parse fetches nothing: save each context, and name it with --context URL=FILE");
    }
}

fn file_url(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok().filter(|_| path != Path::new("-"))?;
    url::Url::from_file_path(path).ok().map(String::from)
}
