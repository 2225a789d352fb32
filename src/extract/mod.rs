//! Turns MediaWiki dumps into N-Triples, in DBpedia's vocabulary.

mod dates;
mod graph;
mod infobox;
mod links;
mod mapped;
mod numbers;
mod templates;
mod units;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use oxrdf::NamedNode;
use oxrdf::vocab::rdfs;

use self::graph::{Triples, Wiki};
use self::mapped::Mappings;
use crate::formats::wiki::{Article, Dump, markup, visible};
use crate::io::output::Scratch;
use crate::io::progress::Monitor;
use crate::io::{input, output};

const REDIRECTS: &str = "http://dbpedia.org/ontology/wikiPageRedirects";

/// A kind of triples that articles give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Dataset {
    /// External links, redirects and labels.
    Links,
    /// Each template parameter, as a property of its own name.
    Infobox,
    /// The categories of each article.
    Categories,
    /// Links between articles.
    PageLinks,
    /// Ontology types and properties, by DBpedia's mappings.
    Mapped,
}

/// What to extract.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The kinds of triples to write.
    pub datasets: Vec<Dataset>,
    /// What the IRIs of pages start with. By default they are named as DBpedia or the wiki itself names them.
    pub namespace: Option<NamedNode>,
    /// For [`Dataset::Mapped`], an XML export of DBpedia's mappings for one language.
    pub mappings: Option<PathBuf>,
    /// For [`Dataset::Mapped`], DBpedia's ontology.
    pub ontology: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { datasets: vec![Dataset::Links], namespace: None, mappings: None, ontology: None }
    }
}

/// What is counted while extracting, in the order in which it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum CountedItem {
    #[strum(to_string = "labels")]
    Labels,
    #[strum(to_string = "redirects")]
    Redirects,
    #[strum(to_string = "external links")]
    ExternalLinks,
    #[strum(to_string = "links skipped as invalid")]
    InvalidLinks,
    #[strum(to_string = "infobox triples")]
    Infobox,
    #[strum(to_string = "categories")]
    Categories,
    #[strum(to_string = "page links")]
    PageLinks,
    #[strum(to_string = "mapped triples")]
    Mapped,
    #[strum(to_string = "templates skipped at a limit")]
    SkippedTemplates,
}

/// What [`run`] wrote. It displays as one line.
#[derive(Clone, Debug, Default)]
pub struct Extracted(BTreeMap<CountedItem, u64>);

impl Extracted {
    fn add(&mut self, counter: CountedItem, count: u64) {
        *self.0.entry(counter).or_default() += count;
    }
}

impl fmt::Display for Extracted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_fault = |counter| matches!(counter, CountedItem::InvalidLinks | CountedItem::SkippedTemplates);
        let shown = self.0.iter().filter(|(counter, count)| **count > 0 || !is_fault(**counter));
        let line = shown.map(|(counter, count)| format!("{counter}: {count}")).join(", ");
        out.write_str(if line.is_empty() { "the dump has no articles" } else { &line })
    }
}

/// Writes the triples of `dumps`, in their order, to `target` (`-` is stdout), compressed as its name says.
pub fn run(dumps: &[PathBuf], settings: &Settings, target: &Path, monitor: &Monitor) -> Result<Extracted> {
    input::check(dumps)?;
    let mut sources = dumps.to_vec();
    let mut mappings = None;
    let scratch;
    if settings.datasets.contains(&Dataset::Mapped) {
        let files = settings.mappings.as_ref().zip(settings.ontology.as_ref());
        let (path, ontology) = files.context("the dataset mapped needs --mappings and --ontology")?;
        let mappings = mappings.insert(Mappings::read(path, ontology, monitor)?);
        // A template's redirect may stand anywhere in a dump, so the dump is read twice, and a pipe is copied for that.
        if !dumps.iter().all(|dump| dump.is_file()) {
            scratch = Scratch::inside(&std::env::temp_dir())?;
            copy_pipes(&mut sources, scratch.path())?;
        }
        let meter = monitor.bytes("finding redirects", input::size(sources.iter().map(PathBuf::as_path))).into_meter();
        for source in &sources {
            mappings.learn_redirects(Dump::new(input::open_metered(source, meter.clone())?.text())?)?;
        }
    }
    let meter = monitor.bytes("extracting", input::size(sources.iter().map(PathBuf::as_path))).into_meter();
    let write = |out: &mut (dyn Write + Send)| {
        let mut total = Extracted::default();
        for (path, source) in dumps.iter().zip(&sources) {
            let name = input::name(path);
            let dump = Dump::new(input::open_metered(source, meter.clone())?.text())?;
            let wiki = Wiki::new(&dump.site, settings.namespace.as_ref())
                .with_context(|| format!("{name} does not give its wiki's address; name its pages with --namespace"))?;
            let language = mappings.as_ref().and_then(|mappings| mappings.language.as_ref());
            if let Some(language) = language.filter(|language| **language != wiki.site.language) {
                monitor
                    .warn(format_args!("{name} is not in the language of the mappings ({language}), so few will fit"));
            }
            let extractor = Extractor { wiki, datasets: &settings.datasets, mappings: mappings.as_ref() };
            let work = |articles: &[Article<'_>]| {
                let mut triples = Triples::default();
                let mut counts = Extracted::default();
                articles.iter().for_each(|article| extractor.describe(article, &mut triples, &mut counts));
                Ok((packed(triples.text.into_bytes(), target)?, counts))
            };
            dump.articles(work, |(bytes, counts)| {
                counts.0.into_iter().for_each(|(counter, count)| total.add(counter, count));
                Ok(out.write_all(&bytes)?)
            })?;
        }
        out.flush()?;
        Ok(total)
    };
    if target == Path::new("-") {
        write(&mut std::io::stdout())
    } else {
        output::write_with(target, |file| write(file))
    }
}

/// Replaces each source that can be read only once by a copy in `folder`.
fn copy_pipes(sources: &mut [PathBuf], folder: &Path) -> Result<()> {
    for (number, source) in sources.iter_mut().enumerate().filter(|(_, source)| !source.is_file()) {
        let copy = folder.join(format!("input-{number}.xml.zst"));
        output::write_with(&copy, |file| Ok(zstd::stream::copy_encode(input::open(source)?, file, 1)?))?;
        *source = copy;
    }
    Ok(())
}

/// Each format allows a file of many members, so every thread compresses its own.
fn packed(plain: Vec<u8>, target: &Path) -> std::io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    match target.extension().and_then(|ending| ending.to_str()) {
        Some("gz") => output::gzip_member(&plain),
        Some("bz2") => bzip2::bufread::BzEncoder::new(&plain[..], bzip2::Compression::best())
            .read_to_end(&mut packed)
            .map(|_| packed),
        Some("zst") => zstd::bulk::compress(&plain, 0),
        _ => Ok(plain),
    }
}

struct Extractor<'a> {
    wiki: Wiki,
    datasets: &'a [Dataset],
    mappings: Option<&'a Mappings>,
}

impl Extractor<'_> {
    fn describe(&self, article: &Article<'_>, triples: &mut Triples, counts: &mut Extracted) {
        let wiki = &self.wiki;
        let page = wiki.page(&article.title);
        let text = visible(&article.text);
        let nodes = markup::parse(&text);
        triples.start_article();
        for dataset in self.datasets {
            if *dataset == Dataset::Links {
                triples.add(&page, rdfs::LABEL.as_str(), wiki.text(&article.title));
                article.redirect.iter().for_each(|title| triples.add(&page, REDIRECTS, wiki.page(title)));
                counts.add(CountedItem::Labels, 1);
                counts.add(CountedItem::Redirects, article.redirect.is_some().into());
            }
            let before = triples.count;
            let counter = match dataset {
                Dataset::Links => {
                    counts.add(CountedItem::InvalidLinks, links::add_external(&page, &nodes, triples));
                    CountedItem::ExternalLinks
                }
                Dataset::Infobox => {
                    infobox::add(&page, &nodes, wiki, triples);
                    CountedItem::Infobox
                }
                Dataset::Categories => {
                    links::add_categories(&page, &nodes, wiki, triples);
                    CountedItem::Categories
                }
                Dataset::PageLinks => {
                    links::add_page_links(&page, &nodes, wiki, triples);
                    CountedItem::PageLinks
                }
                Dataset::Mapped => {
                    let mappings = self.mappings.expect("they were read for this dataset");
                    counts.add(CountedItem::SkippedTemplates, mapped::add(&page, &nodes, mappings, wiki, triples));
                    CountedItem::Mapped
                }
            };
            counts.add(counter, triples.count - before);
        }
    }
}
