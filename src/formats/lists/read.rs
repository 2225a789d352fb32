//! Divides files among processes, and gives each to the reader of its format.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::detect::ListFormat;
use super::file::ListFile;
use super::parquet::{self, ParquetRequest};
use super::sink::{LinkSink, Remark};
use super::{bibtex, externallinks, hdt, html, markdown, plain, statements, table};
use crate::formats::{cdx, wiki};
use crate::io::input::{self, Input, Meter, Piece, Share};
use crate::io::texts::Texts;

/// What to take from the files.
#[derive(Clone, Copy)]
pub(crate) struct ReadOptions<'a> {
    /// The name or number, from 1, of the column of IRIs.
    pub(crate) column: Option<&'a str>,
    /// If there are any, RDF gives only the objects of these.
    pub(crate) predicates: &'a [String],
    /// A folder for temporary files.
    pub(crate) scratch: &'a Path,
}

/// A file, or the part of one, that one share has to read.
pub(crate) struct Portion<'a> {
    file: &'a ListFile,
    piece: Piece,
    /// For a file with an index of its own, of which every share reads a part.
    indexed: Option<Share>,
}

fn format_of(path: &Path, options: ReadOptions<'_>) -> Result<ListFormat> {
    ListFormat::of(&mut input::open(path)?.text(), path, options.column)
}

/// What `share` has to read of `files`.
pub(crate) fn portions<'a>(files: &'a [ListFile], share: Share, options: ReadOptions<'_>) -> Result<Vec<Portion<'a>>> {
    let paths = files.iter().map(|file| file.path.as_path()).collect_vec();
    let mut portions = Vec::new();
    for piece in input::pieces(&paths, Share::ALL, |_| false)? {
        if input::is_seekable(&piece.path)? && ListFormat::of_binary(&input::open(&piece.path)?.peek(5)?).is_some() {
            // The shares take turns at being first, or one would get every file that has a single row group.
            let turn = Share::all(share.count()).nth((share.index() + piece.file) % share.count());
            portions.push(Portion { file: &files[piece.file], piece, indexed: turn });
        }
    }
    // A file that cannot be told goes whole to one share, which reports why.
    let is_lines = |file: usize| {
        matches!(input::is_seekable(paths[file]), Ok(true))
            && matches!(format_of(paths[file], options), Ok(ListFormat::Plain(_) | ListFormat::RdfLines))
    };
    let mut others = input::pieces(&paths, share, is_lines)?;
    others.retain(|piece| portions.binary_search_by_key(&piece.file, Portion::position).is_err());
    portions.extend(others.into_iter().map(|piece| Portion { file: &files[piece.file], piece, indexed: None }));
    Ok(portions)
}

impl Portion<'_> {
    /// The file's position among those that were divided.
    pub(crate) fn position(&self) -> usize {
        self.piece.file
    }

    /// Hands all IRIs of the portion to `sink`.
    pub(crate) fn read(&self, options: ReadOptions<'_>, meter: &Meter, sink: &dyn LinkSink) -> Result<()> {
        let path = &self.piece.path;
        let name = || input::name(path);
        let mut text = self.piece.open(meter.clone())?.text();
        let format = if self.piece.is_whole() {
            ListFormat::of(&mut text, path, options.column)
        } else {
            format_of(path, options)
        };
        match format? {
            ListFormat::Plain(content) => plain::read(text, content, sink),
            ListFormat::Table(layout) => table::read(text, &layout, sink),
            ListFormat::Json(layout) => layout.read(text, sink),
            ListFormat::RdfLines => statements::read_lines(text, options.predicates, sink),
            ListFormat::Rdf => statements::read(text, options.predicates, sink),
            ListFormat::Hdt => {
                ensure!(
                    options.predicates.is_empty(),
                    "{} is HDT, of which only the dictionary is read; for --predicate, convert it to N-Triples",
                    text.name()
                );
                hdt::read(text, self.indexed.map(|share| hdt::Indexed { path, share, meter }), sink)
            }
            ListFormat::Parquet => self.read_parquet(text, options, meter, sink).with_context(name),
            ListFormat::Bibtex => bibtex::read(text, sink),
            ListFormat::Xml(kind) => sink.batch(&mut |links| kind.add_links(links, &mut text).with_context(name)),
            ListFormat::Html => sink.batch(&mut |links| html::add_links(links, &mut text)),
            ListFormat::Markdown => markdown::read(text, sink),
            ListFormat::Cdx => read_index(text, sink),
            ListFormat::WikiDump => read_wiki(text, sink),
            ListFormat::ExternalLinks => externallinks::read(text, sink),
        }
    }

    fn read_parquet(
        &self,
        mut stream: Input,
        options: ReadOptions<'_>,
        meter: &Meter,
        sink: &dyn LinkSink,
    ) -> Result<()> {
        // Parquet is read from its end, so a stream has to reach the disk first.
        let mut copy = None;
        if self.indexed.is_none() {
            let file = copy.insert(tempfile::NamedTempFile::new_in(options.scratch)?);
            std::io::copy(&mut stream, file).context("it cannot be copied to the disk")?;
        }
        let request = ParquetRequest {
            path: copy.as_ref().map_or(self.piece.path.as_path(), |copy| copy.path()),
            share: self.indexed.unwrap_or(Share::ALL),
            column: self.file.column.as_ref(),
            wanted: options.column,
            partition: &self.file.partition,
        };
        parquet::read(&request, meter, sink)
    }
}

fn read_wiki(text: Input, sink: &dyn LinkSink) -> Result<()> {
    let read = |articles: &[wiki::Article<'_>]| {
        sink.batch(&mut |links| {
            articles.iter().for_each(|article| wiki::links(&article.text, |link| links.add(link)));
            Ok(())
        })
    };
    wiki::Dump::new(text)?.articles(read, Ok)
}

fn read_index(text: Input, sink: &dyn LinkSink) -> Result<()> {
    let flush = |urls: &mut Texts| -> Result<()> {
        sink.batch(&mut |links| {
            urls.iter().for_each(|url| links.add(&String::from_utf8_lossy(url)));
            Ok(())
        })?;
        urls.clear();
        Ok(())
    };
    let (mut rests, skipped) = cdx::read(text, Texts::default, |urls: &mut Texts, capture: cdx::Capture<'_>| {
        urls.push(capture.url.as_bytes());
        if urls.is_full() { flush(urls) } else { Ok(()) }
    })?;
    rests.iter_mut().try_for_each(flush)?;
    sink.batch(&mut |links| {
        links.remark(Remark::BadIndexLine, skipped.count, None);
        Ok(())
    })
}
