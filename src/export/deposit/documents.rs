//! The files that describe a deposit: a README, a data dictionary, a citation file and checksums.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow::datatypes::DataType;
use data_encoding::HEXLOWER;
use openssl::sha::Sha256;
use rayon::prelude::*;
use serde_json::json;

use super::tables::{self, Treatment};
use crate::io::output;
use crate::study::origins::{self, Origin};
use crate::study::table::{Row, Text, Timestamp};
use crate::study::{ORIGINS, Study};
use crate::table;

const README: &str = include_str!("readme.md");
const SIMULATED: &str = "Simulated data, which measures nothing: ";

/// What `CITATION.cff` says.
#[derive(Debug, Clone, Default)]
pub struct Citation {
    /// The dataset's title; if none, one is made from the dates of the crawl.
    pub title: Option<String>,
    /// People as `Family, Given`, and organisations by their names.
    pub authors: Vec<String>,
    /// An SPDX identifier.
    pub license: Option<String>,
}

table! {
    name = "requests", unique = [];
    /// The column of `requests` that dates a study.
    pub struct RequestTime<'a> {
        /// As in `requests`.
        seed_set: Text<'a>,
        /// As in `requests`.
        started_at: Option<Timestamp>,
    }
}

pub(super) fn write(deposit: &Study, citation: &Citation) -> Result<()> {
    let title = citation.title.clone().map_or_else(|| dated_title(deposit), Ok)?;
    let title = if deposit.manifest.simulated { format!("{SIMULATED}{title}") } else { title };
    let folder = deposit.path();
    output::write(&folder.join("README.md"), format!("# {}\n\n{README}", output::printable(&title)).as_bytes())?;
    output::write(&folder.join("CITATION.cff"), citation_file(&title, citation).as_bytes())?;
    write_dictionary(deposit)?;
    write_checksums(deposit)
}

fn dated_title(deposit: &Study) -> Result<String> {
    let mut days = std::collections::BTreeSet::new();
    deposit.for_each::<RequestTime>(|row| {
        days.extend(row.started_at.map(|time| time.date().date_naive()));
        Ok(())
    })?;
    Ok(match (days.first(), days.last()) {
        (Some(first), Some(last)) if first != last => format!("The health of links from {first} to {last}"),
        (Some(day), _) => format!("The health of links on {day}"),
        _ => "The health of links".into(),
    })
}

/// The Citation File Format is YAML, of which JSON's strings and objects are a part.
fn citation_file(title: &str, citation: &Citation) -> String {
    let author = |name: &String| match name.split_once(',') {
        Some((family, given)) => json!({ "family-names": family.trim(), "given-names": given.trim() }),
        None => json!({ "name": name.trim() }),
    };
    let mut authors: Vec<_> = citation.authors.iter().map(author).collect();
    if authors.is_empty() {
        authors.push(json!({ "name": "anonymous" }));
    }
    let mut lines = vec![
        "cff-version: 1.2.0".to_owned(),
        "message: If you use this dataset, please cite it as below.".to_owned(),
        "type: dataset".to_owned(),
        format!("title: {}", json!(title)),
        format!("date-released: \"{}\"", Timestamp::now().date().date_naive()),
        format!("abstract: A study made with ldhealth {}.", env!("CARGO_PKG_VERSION")),
    ];
    lines.extend(citation.license.as_ref().map(|license| format!("license: {}", json!(license))));
    lines.push("authors:".to_owned());
    lines.extend(authors.iter().map(|author| format!("  - {author}")));
    lines.join("\n") + "\n"
}

fn write_dictionary(deposit: &Study) -> Result<()> {
    let row = |table: &'static str, column: &str, kind: String, data_type: &DataType, meaning: &'static str| {
        let treatment: &str = Treatment::of(table, column, data_type).into();
        (table, column.to_owned(), kind, treatment, meaning)
    };
    let present = deposit.tables()?;
    let mut rows = Vec::new();
    for layout in tables::layouts().chain([Origin::LAYOUT]).filter(|layout| present.iter().any(|it| it == layout.name))
    {
        rows.extend(
            layout
                .columns
                .iter()
                .map(|it| row(layout.name, it.name, it.kind.to_string(), &it.kind.into(), it.description)),
        );
    }
    for field in origins::schema(deposit)?.fields().iter().skip(Origin::LAYOUT.columns.len()) {
        let kind = if field.data_type() == &DataType::Utf8 { "text" } else { "int64" };
        rows.push(row(ORIGINS, field.name(), kind.into(), field.data_type(), "A field of the input's own records."));
    }
    output::write_csv(
        &deposit.path().join("dictionary.csv"),
        &["table", "column", "type", "treatment", "meaning"],
        rows,
    )
}

/// Lists every file in the form that `sha256sum --check` reads.
fn write_checksums(deposit: &Study) -> Result<()> {
    let root = deposit.path();
    let is_hidden = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let mut files = output::files(root, "")?;
    files.retain(|path| path.is_file() && !is_hidden(path));
    for table in deposit.tables()? {
        files.extend(deposit.unchecked_parts(&table)?);
    }
    let line = |path: &PathBuf| {
        let checksum = sha256(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(format!("{checksum}  {}\n", path.strip_prefix(root)?.display()))
    };
    let lines: String = files.par_iter().map(line).collect::<Result<_>>()?;
    output::write(&root.join("SHA256SUMS"), lines.as_bytes())
}

fn sha256(path: &Path) -> std::io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    let mut hash = Sha256::new();
    while let block @ [_, ..] = file.fill_buf()? {
        hash.update(block);
        let length = block.len();
        file.consume(length);
    }
    Ok(HEXLOWER.encode(&hash.finish()))
}
