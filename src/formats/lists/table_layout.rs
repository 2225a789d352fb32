//! Finds the layout of CSV and TSV as spreadsheets save them: any separator, and titles above the header.

use anyhow::{Result, bail};
use csv::ByteRecord;
use itertools::Itertools;

use super::column::{self, CellContent, ColumnSample};
use super::text::is_iri;
use crate::io::input;

/// Where two fit equally well the later wins, since it is the less likely to be part of a cell.
const SEPARATORS: [u8; 4] = *b"|,;\t";
/// With one column, no byte of a line is a separator.
const NO_SEPARATOR: u8 = 0x1f;
const SAMPLE_ROWS: usize = 5000;
/// This many rows of one width show that a narrower header lacks a name.
const TELLING_ROWS: usize = 3;
/// Words by which a header is told from a title with as many cells.
const HEADINGS: [&str; 8] = ["url", "uri", "iri", "link", "website", "homepage", "host", "domain"];

/// Where a table has its IRIs.
pub(super) struct TableLayout {
    pub(super) separator: u8,
    /// The bytes of the header and of the rows above it.
    pub(super) skipped_bytes: usize,
    /// The most cells that a sound row has.
    pub(super) width: usize,
    /// The number of cells in the header, or [`Self::width`] if there is none.
    pub(super) header_width: usize,
    /// Whether sound rows have a space after their separators.
    pub(super) is_padded: bool,
    pub(super) column: usize,
    pub(super) content: CellContent,
    pub(super) names: Vec<String>,
}

pub(super) fn rows(text: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// Where a row starts in the text that it was read from. Empty lines before it count as its own.
pub(super) fn start_of(row: &ByteRecord) -> usize {
    row.position().map_or(0, |position| position.byte() as usize)
}

/// The error for a `row` of `text`, which comes after `lines_before` lines of its file.
pub(super) fn open_quote(text: &[u8], row: &ByteRecord, lines_before: usize) -> anyhow::Error {
    let start = start_of(row);
    let first_byte = start + text[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let line = lines_before + input::lines(&text[..first_byte]).count() + 1;
    anyhow::anyhow!("a quote on line {line} is not closed, and would hide the rows after it; close or remove it")
}

fn has_cell_called(row: &ByteRecord, name: &str) -> bool {
    row.iter().any(|cell| column::is_called(&String::from_utf8_lossy(cell), name))
}

/// The first rows, as one separator splits them.
struct RowSample {
    separator: u8,
    content: CellContent,
    rows: Vec<ByteRecord>,
    header: Option<usize>,
    /// The usual number of cells in a row that has an IRI.
    width: usize,
    /// How many rows with an IRI have that width.
    regular: usize,
    /// How many have another.
    irregular: usize,
}

impl RowSample {
    fn new(head: &[u8], separator: u8, content: CellContent, wanted: Option<&str>) -> Self {
        let rows = rows(head, separator).into_byte_records().map_while(Result::ok).take(SAMPLE_ROWS).collect_vec();
        let has_iri = |row: &ByteRecord| row.iter().any(|cell| content.matches(cell));
        let widths = rows.iter().filter(|row| has_iri(row)).map(ByteRecord::len).counts();
        let (regular, width) = widths.iter().map(|(&width, &count)| (count, width)).max().unwrap_or_default();
        // Above the first IRI there may also be titles, and rows that lack an IRI.
        let above = rows.iter().take_while(|row| !has_iri(row)).collect_vec();
        let header = above.iter().position_min_by_key(|row| {
            let is_wanted = wanted.is_some_and(|wanted| has_cell_called(row, wanted));
            let has_heading = HEADINGS.iter().any(|heading| has_cell_called(row, heading));
            let filled = row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count();
            (!is_wanted, !has_heading, row.len() != width, usize::MAX - filled)
        });
        let width = if regular == 0 { header.map_or(0, |header| rows[header].len()) } else { width };
        Self { separator, content, header, width, regular, irregular: widths.values().sum::<usize>() - regular, rows }
    }

    fn header_fits(&self) -> bool {
        let fits = |row: &ByteRecord| row.len() == self.width && !row.as_slice().starts_with(b"# ");
        self.header.is_some_and(|header| fits(&self.rows[header]))
    }

    /// IRIs may hold commas and semicolons, so it takes more than those to make a list a table.
    fn is_table(&self, is_sheet: bool) -> bool {
        let matches = |cell: &[u8]| self.content.matches(cell);
        let starts_otherwise = |row: &&ByteRecord| {
            row.len() == self.width
                && row.iter().position(matches).is_some_and(|at| at > 0 || row.iter().skip(1).any(matches))
                && !row.as_slice().starts_with(b"#")
        };
        let is_even = self.regular > 4 * self.irregular;
        let has_wide_header = self.header.is_some_and(|header| self.rows[header].len() > 1);
        self.width > 1
            && (self.header_fits() && (is_sheet || self.regular > 0)
                || self.separator == b'\t' && self.regular > self.irregular
                || is_sheet && has_wide_header
                || (is_sheet || self.content == CellContent::HostNames) && is_even
                || 2 * self.rows.iter().filter(starts_otherwise).count() > self.regular + self.irregular)
    }

    /// Whether every row is a line of a list that has nothing but IRIs, however many.
    fn is_list_of_several(&self) -> bool {
        self.header.is_none() && self.rows.iter().flatten().all(|cell| is_iri(cell) || cell.trim_ascii().is_empty())
    }
}

impl TableLayout {
    /// The layout of the text that starts with `head`, or `None` if it is a list.
    /// `is_sheet` says that the file's name ends as a table's does.
    pub(super) fn of(head: &[u8], is_sheet: bool, content: CellContent, wanted: Option<&str>) -> Result<Option<Self>> {
        let separators = SEPARATORS.into_iter().filter(|separator| head.contains(separator));
        let samples = separators.map(|separator| RowSample::new(head, separator, content, wanted));
        let tables = samples.filter(|sample| sample.is_table(is_sheet));
        let sample = match tables.max_by_key(|table| (table.regular > 0, table.header_fits(), table.regular)) {
            Some(table) if !is_sheet && wanted.is_none() && table.is_list_of_several() => return Ok(None),
            Some(table) => table,
            None if is_sheet => RowSample::new(head, NO_SEPARATOR, content, wanted),
            None => return Ok(None),
        };
        let separator = sample.separator;
        let hides_iris =
            |cell: &[u8]| input::lines(cell).skip(1).any(|line| line.split(|&byte| byte == separator).any(is_iri));
        if let Some(row) = sample.rows.iter().find(|row| sample.regular == 0 && row.iter().any(hides_iris)) {
            return Err(open_quote(head, row, 0));
        }

        let header = sample.header.map(|header| &sample.rows[header]);
        let body = &sample.rows[sample.header.map_or(0, |header| header + 1)..];
        let names = header.into_iter().flatten();
        let mut columns = names.map(|name| ColumnSample::named(&String::from_utf8_lossy(name))).collect_vec();
        let header_width = header.map_or(sample.width, ByteRecord::len).max(1);
        columns.resize(header_width.max(sample.width), ColumnSample::default());
        // The cells of a row that is too wide may have slipped into other columns.
        let fits = |row: &ByteRecord| row.len() <= header_width;
        let has_fitting = body.iter().any(|row| fits(row) && row.iter().any(|cell| content.matches(cell)));
        for row in body.iter().filter(|row| fits(row) || !has_fitting) {
            columns.iter_mut().zip(row).for_each(|(column, cell)| column.look_at(cell));
        }
        let column = column::choose(&columns, wanted)?;
        let has_one_heading = header_width == 1 && sample.width > 1;
        if has_one_heading && column == 0 && separator != b'\t' && wanted.is_none() {
            bail!(
                "there is one heading, but the rows go on after a {:?}; if that ends the IRI, add --column 1, \
                 and if it is part of it, name the file .txt",
                char::from(separator)
            );
        }
        let is_usual_sound = has_one_heading || sample.regular >= TELLING_ROWS || column >= header_width;
        let width = if is_usual_sound { columns.len() } else { header_width };
        let mut sound_cells = body.iter().filter(|row| row.len() == width).flat_map(|row| row.iter().skip(1));
        Ok(Some(Self {
            separator,
            skipped_bytes: body.first().map_or(head.len(), start_of),
            width,
            header_width,
            is_padded: sound_cells.any(|cell| cell.starts_with(b" ")),
            column,
            content: columns[column].content(),
            names: column::field_names(&columns),
        }))
    }
}
