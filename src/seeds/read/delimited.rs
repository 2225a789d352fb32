//! CSV and TSV as spreadsheets save them: any separator, and titles or empty rows above the header.

use std::io::Read;

use anyhow::{Result, bail};
use csv::ByteRecord;
use itertools::Itertools;

use super::Sink;
use super::column::{self, Column};
use super::list::{self, is_iri};
use crate::io::input::{self, Input, LINE_LIMIT};
use crate::io::texts::Texts;

/// Where two fit equally well the later wins, since it is the less likely to be part of a cell.
const SEPARATORS: [u8; 4] = *b"|,;\t";
const SAMPLE_ROWS: usize = 5000;

/// Where a table has its IRIs.
pub(super) struct Layout {
    separator: u8,
    /// The header and the rows above it.
    skipped_rows: usize,
    width: usize,
    column: usize,
}

fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(64 << 10).from_reader(source)
}

fn open_quote(row: &ByteRecord) -> anyhow::Error {
    let line = row.position().map_or(1, csv::Position::line);
    anyhow::anyhow!("a quote on line {line} is not closed, and would hide the rows after it; close or remove it")
}

/// The first rows, as one separator splits them.
struct Sample {
    separator: u8,
    rows: Vec<ByteRecord>,
    header: Option<usize>,
    /// The usual number of cells in a row that has an IRI.
    width: usize,
    /// How many rows with an IRI have that width, and how many have another.
    regular: usize,
    irregular: usize,
}

impl Sample {
    fn new(head: &[u8], separator: u8, wanted: Option<&str>) -> Self {
        let rows = reader(head, separator).into_byte_records().map_while(Result::ok).take(SAMPLE_ROWS).collect_vec();
        let has_iri = |row: &ByteRecord| row.iter().any(is_iri);
        let widths = rows.iter().filter(|row| has_iri(row)).map(ByteRecord::len).counts();
        let (regular, width) = widths.iter().map(|(&width, &count)| (count, width)).max().unwrap_or_default();
        let is_wanted = |row: &ByteRecord| {
            let is_called = |wanted| row.iter().any(|cell| column::is_called(&String::from_utf8_lossy(cell), wanted));
            wanted.is_some_and(is_called)
        };
        let filled = |row: &ByteRecord| row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count();
        // Above the first IRI there may also be titles, and rows that lack an IRI.
        let above = rows.iter().take_while(|row| !has_iri(row)).collect_vec();
        let header = above.iter().position_min_by_key(|row| (!is_wanted(row), usize::MAX - filled(row)));
        let width = if regular == 0 { header.map_or(0, |header| rows[header].len()) } else { width };
        Self { separator, header, width, regular, irregular: widths.values().sum::<usize>() - regular, rows }
    }

    fn header_fits(&self) -> bool {
        let fits = |row: &ByteRecord| row.len() == self.width && !row.as_slice().starts_with(b"# ");
        self.header.is_some_and(|header| fits(&self.rows[header]))
    }

    /// IRIs may hold commas and semicolons, so it takes more than those to make a list a table.
    fn is_table(&self, is_sheet: bool) -> bool {
        let starts_otherwise = |row: &&ByteRecord| {
            row.len() == self.width
                && row.iter().position(is_iri).is_some_and(|at| at > 0 || row.iter().skip(1).any(is_iri))
                && !row.as_slice().starts_with(b"#")
        };
        let is_even = self.regular > 4 * self.irregular;
        self.width > 1
            && (self.header_fits() && (is_sheet || self.regular > 0)
                || self.separator == b'\t' && self.regular > self.irregular
                || is_sheet && is_even
                || 2 * self.rows.iter().filter(starts_otherwise).count() > self.regular + self.irregular)
    }
}

impl Layout {
    /// The layout of the text that starts with `head`, or `None` if it is a list.
    pub(super) fn of(head: &[u8], is_sheet: bool, wanted: Option<&str>) -> Result<Option<Self>> {
        let samples = SEPARATORS.into_iter().filter(|separator| head.contains(separator));
        let tables = samples.map(|separator| Sample::new(head, separator, wanted)).filter(|it| it.is_table(is_sheet));
        let sample = match tables.max_by_key(|table| (table.regular > 0, table.header_fits(), table.regular)) {
            Some(table) => table,
            // With one column, no byte of a line is a separator.
            None if is_sheet => Sample::new(head, 0x1f, wanted),
            None => return Ok(None),
        };
        let hides_iris = |cell: &[u8]| {
            input::lines(cell).skip(1).any(|line| line.split(|&byte| byte == sample.separator).any(is_iri))
        };
        if let Some(row) = sample.rows.iter().find(|row| sample.regular == 0 && row.iter().any(hides_iris)) {
            return Err(open_quote(row));
        }
        let skipped_rows = sample.header.map_or(0, |header| header + 1);
        let names = sample.header.iter().flat_map(|&header| &sample.rows[header]);
        let mut columns = names.map(|name| Column::named(&String::from_utf8_lossy(name))).collect_vec();
        columns.resize(columns.len().max(sample.width).max(1), Column::default());
        for row in &sample.rows[skipped_rows..] {
            columns.iter_mut().zip(row).for_each(|(column, cell)| column.look_at(cell));
        }
        let column = column::choose(&columns, wanted)?;
        let has_one_heading = sample.header.is_some_and(|header| sample.rows[header].len() == 1);
        if has_one_heading && sample.width > 1 && column == 0 && sample.separator != b'\t' && wanted.is_none() {
            bail!(
                "there is one heading, but the rows go on after a {:?}; if that ends the IRI, add --column 1, \
                 and if it is part of it, name the file .txt",
                char::from(sample.separator)
            );
        }
        Ok(Some(Self { separator: sample.separator, skipped_rows, width: sample.width, column }))
    }

    pub(super) fn read(&self, text: Input, sink: &Sink<'_>) -> Result<()> {
        let name = text.name().to_owned();
        let (mut rows, mut row) = (reader(text.take(0), self.separator), ByteRecord::new());
        let mut to_skip = self.skipped_rows;
        let read = |cells: &mut Texts| {
            while !cells.is_full() {
                rows.get_mut().set_limit(LINE_LIMIT as u64);
                if !rows.read_byte_record(&mut row)? {
                    break;
                } else if rows.get_ref().limit() == 0 || self.has_swallowed_rows(&row) {
                    return Err(open_quote(&row).context(name.clone()));
                } else if to_skip > 0 {
                    to_skip -= 1;
                } else if let Some(cell) = row.get(self.column) {
                    cells.push(cell);
                } else if row.iter().any(is_iri) {
                    sink.skip("a row too short to have the column", 1);
                }
            }
            Ok(())
        };
        sink.pump(read, list::add)
    }

    /// Whether a cell goes on for lines that are themselves rows of this table.
    fn has_swallowed_rows(&self, row: &ByteRecord) -> bool {
        let is_row = |line: &[u8]| {
            let cells = || line.split(|&byte| byte == self.separator);
            cells().count() == self.width && cells().nth(self.column).is_some_and(is_iri)
        };
        self.width > 1
            && memchr::memchr2(b'\n', b'\r', row.as_slice()).is_some()
            && row.iter().any(|cell| input::lines(cell).skip(1).any(is_row))
    }
}
