//! Tells what a seed file is, and feeds its IRIs to a [`Sink`].

mod column;
mod delimited;
mod hdt;
mod list;
mod parquet;

pub use list::entry;

use std::path::Path;

use anyhow::{Result, ensure};

use super::Settings;
use super::scatter::{Feeder, Sink};
use crate::formats::wiki;
use crate::io::input::{self, Input, Meter, Piece, Share};
use crate::rdf::{self, ParseResult, Statement};

/// How much of a file decides its format and its column of IRIs.
const HEAD_BYTES: usize = 1 << 20;
const UNREADABLE: &str = "not valid RDF";

enum Kind {
    List,
    Delimited(delimited::Layout),
    /// N-Triples or N-Quads.
    RdfLines,
    Rdf,
    Wiki,
    Hdt,
    Parquet,
}

impl Kind {
    fn of(text: &mut Input, path: &Path, settings: &Settings) -> Result<Self> {
        let head = text.peek(HEAD_BYTES)?;
        if let Some(kind) = Self::of_binary(&head) {
            return Ok(kind);
        } else if wiki::is_dump(&head) {
            return Ok(Self::Wiki);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_sheet = name.split('.').skip(1).any(|part| ["csv", "tsv"].contains(&part));
        Ok(match rdf::sniff(&head).filter(|_| !is_sheet && !list::starts(&head)) {
            Some(_) if rdf::is_lines(path, &head) => Self::RdfLines,
            Some(format) if format.is_plain() => Self::Rdf,
            _ => {
                let is_cut = head.len() == HEAD_BYTES;
                let end = head.iter().rposition(|byte| is_cut && b"\r\n".contains(byte)).unwrap_or(head.len());
                let layout = delimited::Layout::of(&head[..end], is_sheet, settings.column.as_deref());
                layout.map_err(|error| error.context(text.name().to_owned()))?.map_or(Self::List, Self::Delimited)
            }
        })
    }

    fn of_binary(head: &[u8]) -> Option<Self> {
        match head {
            [b'$', b'H', b'D', b'T', 1, ..] => Some(Self::Hdt),
            [b'P', b'A', b'R', b'1', 0..b' ', ..] => Some(Self::Parquet),
            _ => None,
        }
    }

    fn of_file(path: &Path, settings: &Settings) -> Result<Self> {
        Self::of(&mut input::open(path)?.text(), path, settings)
    }
}

/// Something that one share has to read.
pub(super) struct Portion {
    piece: Piece,
    /// For a file with an index of its own, of which every share reads a part.
    indexed: Option<Share>,
}

/// What `share` has to read of `paths`.
pub(super) fn portions(paths: &[&Path], share: Share, settings: &Settings) -> Result<Vec<Portion>> {
    let mut portions = Vec::new();
    for piece in input::pieces(paths, Share::ALL, |_| false)? {
        if input::is_seekable(&piece.path)? && Kind::of_binary(&input::open(&piece.path)?.peek(5)?).is_some() {
            portions.push(Portion { piece, indexed: Some(share) });
        }
    }
    // A file that cannot be told goes whole to one share, which reports why.
    let is_lines = |file: usize| {
        matches!(input::is_seekable(paths[file]), Ok(true))
            && matches!(Kind::of_file(paths[file], settings), Ok(Kind::List | Kind::RdfLines))
    };
    let mut others = input::pieces(paths, share, is_lines)?;
    others.retain(|piece| portions.binary_search_by_key(&piece.file, Portion::file).is_err());
    portions.extend(others.into_iter().map(|piece| Portion { piece, indexed: None }));
    Ok(portions)
}

impl Portion {
    /// The file's position among the paths.
    pub(super) fn file(&self) -> usize {
        self.piece.file
    }

    pub(super) fn read(&self, settings: &Settings, meter: &Meter, sink: &Sink<'_>, scratch: &Path) -> Result<()> {
        let path = &self.piece.path;
        let mut text = self.piece.open(meter.clone())?.text();
        let kind =
            if self.piece.is_whole() { Kind::of(&mut text, path, settings) } else { Kind::of_file(path, settings) };
        match kind? {
            Kind::List => list::read(text, sink),
            Kind::Delimited(layout) => layout.read(text, sink),
            Kind::RdfLines => read_rdf_lines(text, settings, sink),
            Kind::Rdf => read_rdf(text, settings, sink),
            Kind::Wiki => read_wiki(text, sink),
            Kind::Hdt => {
                ensure!(
                    settings.predicates.is_empty(),
                    "{} is HDT, of which only the dictionary is read; for --predicate, convert it to N-Triples",
                    text.name()
                );
                hdt::read(text, self.indexed.map(|share| hdt::Indexed { path, share, meter }), sink)
            }
            Kind::Parquet => {
                let (file, share) = match self.indexed {
                    Some(share) => (std::fs::File::open(path)?, share),
                    None => (parquet::copy(&mut text, scratch)?, Share::ALL),
                };
                parquet::read(file, share, settings.column.as_deref(), meter, sink)
                    .map_err(|error| error.context(text.name().to_owned()))
            }
        }
    }
}

fn add_statement(feeder: &mut Feeder<'_>, statement: Statement<'_>, predicates: &[String]) {
    if predicates.is_empty() {
        if let Some(subject) = statement.subject.iri() {
            feeder.add(subject);
        }
    } else if !predicates.iter().any(|predicate| statement.predicate.iri() == Some(predicate)) {
        return;
    }
    if let Some(object) = statement.object.iri() {
        feeder.add(object);
    }
}

fn read_rdf_lines(text: Input, settings: &Settings, sink: &Sink<'_>) -> Result<()> {
    let read = |(): &mut (), block: input::Block<'_>| {
        sink.batch(|feeder| {
            let add = |statement: Statement<'_>| add_statement(feeder, statement, &settings.predicates);
            sink.skip(UNREADABLE, rdf::read_lines(block.bytes, add));
        })
    };
    text.par_blocks(|| (), read).map(drop)
}

fn read_rdf(text: Input, settings: &Settings, sink: &Sink<'_>) -> Result<()> {
    let name = text.name().to_owned();
    let read = |batch: &rdf::Statements| {
        sink.batch(|feeder| batch.iter().for_each(|statement| add_statement(feeder, statement, &settings.predicates)))
    };
    // Against this base, a relative IRI is skipped by itself and not with its whole statement.
    let summary = rdf::Stream::new(text, None, Some("file:///"), &rdf::Options::default(), &rdf::NoContexts)
        .for_each(read)
        .map_err(|error| if error.is::<rdf::NeedsContexts>() { error.context(name.clone()) } else { error })?;
    let cause = summary.problems.last().map(|problem| format!(" ({})", problem.message)).unwrap_or_default();
    ensure!(
        !matches!(summary.result, ParseResult::Limit | ParseResult::ContextUnavailable),
        "{name} cannot be read to its end{cause}; convert it to N-Triples"
    );
    sink.skip(UNREADABLE, summary.errors);
    Ok(())
}

fn read_wiki(text: Input, sink: &Sink<'_>) -> Result<()> {
    let read = |articles: &[wiki::Article<'_>]| {
        sink.batch(|feeder| articles.iter().for_each(|article| wiki::links(&article.text, |link| feeder.add(link))))
    };
    wiki::Dump::new(text)?.articles(read, Ok)
}
