//! Reads the rows of CSV and TSV on all threads.

use std::io::Read;

use anyhow::Result;
use csv::ByteRecord;
use memchr::{memchr, memchr2, memchr3, memmem};

use super::chunks::{RecordChunks, par_chunks};
use super::sink::{LinkSink, Links, Remark};
use super::table_layout::{TableLayout, open_quote, rows, start_of};
use crate::io::input::{self, Input};

/// How much of a table lies before some place.
#[derive(Clone, Copy, Default)]
struct TableOffset {
    bytes: usize,
    lines: usize,
    /// The rows below the header that are not blank.
    records: u64,
}

pub(super) fn read(mut text: Input, layout: &TableLayout, sink: &dyn LinkSink) -> Result<()> {
    let name = text.name().to_owned();
    let mut above = Vec::new();
    text.by_ref().take(layout.skipped_bytes as u64).read_to_end(&mut above)?;
    // The header's CRLF may have been split, and its LF then counts as the line end.
    let is_split = above.ends_with(b"\r") && text.peek(1)? == b"\n";
    let mut before =
        TableOffset { lines: input::lines(&above).count() - usize::from(is_split), ..TableOffset::default() };
    let mut chunks = RecordChunks::new(text, "look for a quote that is not closed");
    let cut = |buffer: &mut Vec<u8>| -> Result<TableOffset> {
        let mut whole = TableOffset::default();
        chunks.next(buffer, |text| {
            whole = whole_rows(text, layout.separator);
            whole.bytes
        })?;
        let start = before;
        before.lines += whole.lines;
        before.records += whole.records;
        Ok(start)
    };
    par_chunks(cut, |chunk, start| {
        sink.batch(&mut |links| add_rows(links, chunk, start, layout).map_err(|error| error.context(name.clone())))
    })
}

/// Whether a row has no content. The answer is the same for its text as for its cells.
fn is_blank(row: &[u8], separator: u8) -> bool {
    row.iter().all(|&byte| byte == separator || byte == b'"' || byte.is_ascii_whitespace())
}

/// Measures the whole rows at the start of `text`. As in the `csv` crate, a quote counts only at the start of a cell.
fn whole_rows(text: &[u8], separator: u8) -> TableOffset {
    let mut whole = TableOffset::default();
    let mut at = 0;
    let mut quoted_lines = 0;
    while let Some(found) = memchr3(b'"', b'\n', b'\r', &text[at..]) {
        let found = at + found;
        at = found + 1;
        match (text[found], text.get(at)) {
            (b'"', _) if found == whole.bytes || text[found - 1] == separator => {
                let Some(end) = quote_end(text, at) else { break };
                quoted_lines += memchr::memchr_iter(b'\n', &text[at..end]).count();
                at = end;
            }
            // A CR at the very end may be half of a CRLF.
            (b'"', _) | (b'\r', None | Some(b'\n')) => {}
            _ => {
                whole.records += u64::from(!is_blank(&text[whole.bytes..found], separator));
                whole.lines += 1 + std::mem::take(&mut quoted_lines);
                whole.bytes = at;
            }
        }
    }
    whole
}

/// The place after the quote that closes a cell whose content starts at `at`.
fn quote_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &text[at..])? + 1;
        if *text.get(at)? != b'"' {
            return Some(at);
        }
        at += 1;
    }
}

fn add_rows(links: &mut dyn Links, chunk: &[u8], start: TableOffset, layout: &TableLayout) -> Result<()> {
    let mut reader = rows(chunk, layout.separator);
    let mut row = ByteRecord::new();
    let mut number = start.records;
    while reader.read_byte_record(&mut row)? {
        if is_blank(row.as_slice(), layout.separator) {
            continue;
        } else if has_swallowed_rows(&row, layout) {
            return Err(open_quote(chunk, &row, start.lines));
        }
        number += 1;
        links.begin_record(number);
        add_row(links, &row, &chunk[start_of(&row)..reader.position().byte() as usize], layout);
        links.end_record();
    }
    Ok(())
}

fn add_row(links: &mut dyn Links, row: &ByteRecord, text: &[u8], layout: &TableLayout) {
    let note = |links: &mut dyn Links, remark| links.note(remark, String::from_utf8_lossy(text).trim());
    let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
    let Some(cell) = row.get(layout.column) else {
        if row.iter().any(|cell| layout.content.matches(cell)) {
            note(links, Remark::ShortRow);
        }
        return;
    };
    if row.len() > layout.header_width {
        let has_extra = |width| row.iter().skip(width).any(is_filled);
        if has_extra(layout.width) {
            // The other cells may have slipped from under their names, so no field is kept.
            let Some(cell) = whole_iri(row, text, layout) else { return note(links, Remark::AmbiguousRow) };
            note(links, Remark::WideRow);
            return layout.content.add_bytes(links, cell);
        } else if has_extra(layout.header_width) || row.len() > layout.width && has_extra(layout.column + 1) {
            note(links, Remark::WideRow);
        }
    }
    let unnamed =
        |&(position, (_, value)): &(usize, (&String, &[u8]))| position >= layout.header_width && value.is_empty();
    for (_, (name, value)) in layout.names.iter().zip(row).enumerate().filter(|field| !unnamed(field)) {
        links.raw_field(name, value);
    }
    layout.content.add_bytes(links, cell);
}

/// The IRI of a row that has too many cells, unless one of the extra separators may be part of it.
fn whole_iri<'a>(row: &'a ByteRecord, text: &[u8], layout: &TableLayout) -> Option<&'a [u8]> {
    let last = layout.column + row.len() - layout.width;
    let position = (layout.column..=last).find(|&position| layout.content.matches(&row[position]))?;
    let cell = &row[position];
    let is_quoted = memmem::find(text, &[b"\"", cell, b"\""].concat()).is_some();
    // A separator in prose is followed by a space, and one in an IRI is not.
    let is_spaced = |cell: &[u8]| cell.starts_with(b" ");
    let ends_at_space = row.get(position + 1).is_some_and(is_spaced);
    let in_prose = row.iter().skip(position + 1).filter(|cell| !layout.is_padded && is_spaced(cell)).count();
    (layout.separator == b'\t' || is_quoted || ends_at_space || position + in_prose >= last).then_some(cell)
}

/// Whether a cell goes on for lines that are themselves rows of this table.
fn has_swallowed_rows(row: &ByteRecord, layout: &TableLayout) -> bool {
    let is_row = |line: &[u8]| {
        let cells = || line.split(|&byte| byte == layout.separator);
        cells().count() == layout.width && cells().nth(layout.column).is_some_and(|cell| layout.content.matches(cell))
    };
    layout.width > 1
        && memchr2(b'\n', b'\r', row.as_slice()).is_some()
        && row.iter().any(|cell| input::lines(cell).skip(1).any(is_row))
}
