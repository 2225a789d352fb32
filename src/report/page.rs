//! A report as one self-contained page, with its tables and figures beside it as files.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use minijinja::{Environment, Value, context};
use rayon::prelude::*;

use super::figure::{self, Figure};
use super::folder::{self, File};
use super::table::{Heading, ReportTable, TableCell};
use super::text;
use crate::io::output::printable;
use crate::io::progress::Monitor;
use crate::query::{self, OutputFormat};

/// A headline number.
#[derive(Clone, Debug)]
pub struct Tile {
    /// The number.
    pub value: String,
    /// What it counts.
    pub label: String,
    /// Its denominator, or its context.
    pub detail: String,
}

/// A result in words.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The sentence to remember.
    pub claim: String,
    /// The numbers behind it.
    pub detail: String,
}

impl Finding {
    /// A claim and the numbers behind it.
    pub fn new(claim: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { claim: claim.into(), detail: detail.into() }
    }
}

/// Figures and tables under one heading.
#[derive(Clone, Debug, Default)]
pub struct Section {
    title: String,
    introduction: String,
    figures: Vec<Figure>,
    tables: Vec<ReportTable>,
}

impl Section {
    /// An empty section. One that stays empty is left off the page.
    pub fn new(title: &str, introduction: &str) -> Self {
        Self { title: title.into(), introduction: introduction.into(), ..Self::default() }
    }

    /// Adds a figure, if there is one.
    pub fn figure(mut self, figure: impl Into<Option<Figure>>) -> Self {
        self.figures.extend(figure.into());
        self
    }

    /// Adds a table, if there is one.
    pub fn table(mut self, table: impl Into<Option<ReportTable>>) -> Self {
        self.tables.extend(table.into());
        self
    }
}

/// A whole report.
#[derive(Clone, Debug, Default)]
pub struct ReportPage {
    /// The heading.
    pub title: String,
    /// A line below it.
    pub subtitle: String,
    /// Whether to say on the page, in every figure and in every caption that the data is simulated.
    pub simulated: bool,
    /// What a reader must know before trusting the numbers.
    pub notices: Vec<String>,
    /// The headline numbers.
    pub tiles: Vec<Tile>,
    /// The results in words.
    pub findings: Vec<Finding>,
    /// The figures and tables.
    pub sections: Vec<Section>,
    /// The macros of `numbers.tex`: a name of letters, and plain text.
    pub numbers: Vec<(String, String)>,
    /// Names of tables and figures, each with a word to show beside its title.
    pub tags: &'static [(&'static str, &'static str)],
    /// The names of the tables that `numbers.tex` lists in `\ldByTables`, for the paper to include.
    pub by_tables: Vec<String>,
    /// Large files to copy into the folder: the path within it, and where the file lies now.
    pub attachments: Vec<(String, PathBuf)>,
}

impl ReportPage {
    /// Writes `index.html`, `tables` and `figures` into `folder`, and leaves other files there alone.
    pub fn write(&self, folder: &Path, monitor: &Monitor) -> Result<()> {
        let figures: Vec<_> = self.sections.iter().flat_map(|section| &section.figures).collect();
        let tables: Vec<_> = self.sections.iter().flat_map(|section| &section.tables).collect();
        // A long table takes as long as many figures, so all are made side by side.
        let files_of = |index: usize| match tables.get(index) {
            Some(table) => self.table_files(table),
            None => self.figure_files(figures[index - tables.len()]),
        };
        let all = (0..tables.len() + figures.len()).into_par_iter().with_max_len(1).map(files_of);
        let mut files: Vec<File> = all.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let html = self.html(&files)?;
        if !self.numbers.is_empty() {
            let mut macros = String::from(if self.simulated { "% Simulated data.\n" } else { "" });
            for (name, value) in &self.numbers {
                writeln!(macros, "\\newcommand{{\\ld{name}}}{{{}}}", text::latex(value))?;
            }
            if !self.by_tables.is_empty() {
                writeln!(macros, "\\newcommand{{\\ldByTables}}{{{}}}", self.by_tables.join(","))?;
            }
            files.push(("numbers.tex".into(), macros.into()));
        }
        self.notices.iter().for_each(|notice| monitor.note(format_args!("note: {notice}")));
        folder::write(folder, &files, &self.attachments, &html)
    }

    fn table_files(&self, table: &ReportTable) -> Result<Vec<File>> {
        let mut csv = Vec::new();
        query::write((&table.data).try_into()?, OutputFormat::Csv, &mut csv)?;
        let forms =
            [("csv", csv), ("md", table.markdown(self.simulated).into()), ("tex", table.latex(self.simulated).into())];
        Ok(forms.map(|(extension, bytes)| (format!("tables/{}.{extension}", table.name), bytes)).into())
    }

    fn figure_files(&self, figure: &Figure) -> Result<Vec<File>> {
        let cannot_draw = || format!("cannot draw {}", figure.name);
        let svg = figure.svg(self.simulated).with_context(cannot_draw)?;
        let pdf = figure::pdf(&svg).with_context(cannot_draw)?;
        Ok(vec![(format!("figures/{}.svg", figure.name), svg.into()), (format!("figures/{}.pdf", figure.name), pdf)])
    }

    fn html(&self, drawn: &[File]) -> Result<String> {
        let figure = |figure: &Figure| {
            let file = drawn.iter().find(|file| file.0 == format!("figures/{}.svg", figure.name));
            let svg = file.map(|file| Value::from_safe_string(String::from_utf8_lossy(&file.1).into()));
            context! {
                svg,
                name => &figure.name,
                tag => self.tag(&figure.name),
                title => shown(&figure.title),
                note => shown(&figure.note),
                sql => figure.sql.clone(),
            }
        };
        let section = |section: &Section| {
            context! {
                title => shown(&section.title),
                introduction => shown(&section.introduction),
                figures => section.figures.iter().map(figure).collect::<Value>(),
                tables => section.tables.iter().map(|table| self.table(table)).collect::<Value>(),
            }
        };
        let filled = self.sections.iter().filter(|section| section.figures.len() + section.tables.len() > 0);
        let tile = |tile: &Tile| {
            context! { value => shown(&tile.value), label => shown(&tile.label), detail => shown(&tile.detail) }
        };
        let finding = |finding: &Finding| context! { claim => shown(&finding.claim), detail => shown(&finding.detail) };
        let page = context! {
            title => shown(&self.title),
            subtitle => shown(&self.subtitle),
            simulated => self.simulated,
            version => env!("CARGO_PKG_VERSION"),
            style => Value::from_safe_string(include_str!("page.css").into()),
            notices => self.notices.iter().map(|notice| shown(notice)).collect::<Value>(),
            tiles => self.tiles.iter().map(tile).collect::<Value>(),
            findings => self.findings.iter().map(finding).collect::<Value>(),
            sections => filled.map(section).collect::<Value>(),
        };
        // The name's extension is what turns on escaping.
        Ok(Environment::new().render_named_str("page.html", include_str!("page.html"), page)?)
    }

    fn tag(&self, name: &str) -> Option<&'static str> {
        self.tags.iter().find(|tag| tag.0 == name).map(|tag| tag.1)
    }

    fn table(&self, table: &ReportTable) -> Value {
        let flush_left = table.flush_left();
        let group = |(width, label): (usize, &str)| context! { width, label => shown(label) };
        let heading = |(heading, &left): (&Heading, &bool)| context! { left, label => shown(&heading.label) };
        let cell = |(cell, &left): (&TableCell, &bool)| match cell {
            TableCell::Pair(number, aside) => context! { text => shown(number), aside => shown(aside) },
            other => context! { left, text => shown(&other.plain()), unknown => matches!(other, TableCell::Unknown) },
        };
        let rows = |rows: &[Vec<TableCell>]| {
            rows.iter().map(|row| row.iter().zip(&flush_left).map(cell).collect::<Value>()).collect::<Value>()
        };
        context! {
            name => &table.name,
            tag => self.tag(&table.name),
            title => shown(&table.caption(self.simulated)),
            note => shown(&table.note),
            sql => table.sql.clone(),
            groups => table.groups().into_iter().map(group).collect::<Value>(),
            headings => table.headings.iter().zip(&flush_left).map(heading).collect::<Value>(),
            rows => rows(&table.rows),
            footer => rows(&table.footer),
        }
    }
}

fn shown(text: &str) -> Value {
    printable(text).into()
}
