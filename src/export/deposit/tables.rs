//! Copies a study's tables, with what becomes of each text column.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray, new_null_array};
use arrow::datatypes::{DataType, SchemaRef};
use itertools::Itertools;
use rayon::prelude::*;

use super::urls::{UrlRedactor, without_user};
use crate::io::progress::Monitor;
use crate::study::origins::{self, Origin};
use crate::study::rows::StoredContext;
use crate::study::table::{self, BatchWriter, Layout, Row};
use crate::study::{ORIGINS, Study, fixed_tables, part_path};

/// Text columns that hold a name from a closed list, a host, an address or a hash.
const PUBLIC: &[&str] = &[
    "cause",
    "cdiri_rule",
    "declared_format",
    "digest",
    "event",
    "exception_class",
    "failure",
    "final_host",
    "host",
    "ip",
    "media_type",
    "outcome",
    "parse_result",
    "phase",
    "pld",
    "policy",
    "purpose",
    "rdf_format",
    "result",
    "seed_partition",
    "seed_set",
    "tld",
    "verdict",
    "verdict_reason",
];

const URLS: &[&str] = &[
    "archive",
    "cdiri",
    "content_location",
    "final_url",
    "iri",
    "location",
    "memento_url",
    "replacement",
    "target",
    "url",
];

/// What a deposit does with a column.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Treatment {
    Unchanged,
    /// URLs lose their user parts, and the parameters that no seed has.
    UrlsRedacted,
    /// Only the last name of a path is kept.
    FileNameOnly,
    Withheld,
}

impl Treatment {
    pub(super) fn of(table: &str, column: &str, data_type: &DataType) -> Self {
        match (table, column) {
            (_, "warc_offset") if table != ORIGINS => Self::Withheld,
            _ if data_type != &DataType::Utf8 => Self::Unchanged,
            (ORIGINS, "seed_set") => Self::Unchanged,
            (ORIGINS, "file") => Self::FileNameOnly,
            (ORIGINS, _) => Self::UrlsRedacted,
            _ if PUBLIC.contains(&column) => Self::Unchanged,
            _ if URLS.contains(&column) => Self::UrlsRedacted,
            _ => Self::Withheld,
        }
    }
}

/// The tables with fixed columns whose rows are published. JSON-LD contexts are other people's work.
pub(super) fn layouts() -> impl Iterator<Item = &'static Layout> {
    fixed_tables().filter(|layout| layout.name != StoredContext::LAYOUT.name)
}

/// The fields of `origins` that `--keep` names, in the table's order.
pub(super) fn kept_fields(study: &Study, keep: &[String]) -> Result<Vec<String>> {
    let mut fields = origins::fields(study)?;
    let names = |field: &str, typed: &str| {
        let typed = typed.trim().to_lowercase();
        field == typed || field.strip_prefix("origin_") == Some(&typed)
    };
    for typed in keep {
        ensure!(
            fields.iter().any(|field| names(field, typed)),
            "--keep {typed}: the origins of {} have no such field; they have {}",
            study.path().display(),
            if fields.is_empty() { "none".into() } else { fields.join(", ") }
        );
    }
    fields.retain(|field| keep.iter().any(|typed| names(field, typed)));
    Ok(fields)
}

/// The last name of a path.
pub(super) fn file_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Writes the publishable form of every part into the folder of a new study.
pub(super) fn copy(
    study: &Study,
    root: &Path,
    kept_fields: &[String],
    redactor: &UrlRedactor,
    monitor: &Monitor,
) -> Result<()> {
    let all_origins = origins::schema(study)?;
    let columns = Origin::LAYOUT.columns.iter().map(|column| column.name).chain(kept_fields.iter().map(String::as_str));
    let positions: Vec<_> = columns.map(|name| all_origins.index_of(name)).try_collect()?;
    let kept_origins: SchemaRef = all_origins.project(&positions)?.into();

    let mut parts = Vec::new();
    for (table, layout) in layouts().map(|layout| (layout.name, Some(layout))).chain([(ORIGINS, None)]) {
        parts.extend(study.parts(table)?.into_iter().map(|part| (table, layout, part)));
    }
    let rows = parts.iter().map(|(_, _, part)| table::count(part)).sum::<Result<u64>>()?;
    let progress = monitor.items("copying tables", "rows", Some(rows));
    parts.par_iter().try_for_each(|(table, layout, part)| {
        let path = part_path(root, table, &part.file_stem().unwrap_or_default().to_string_lossy());
        let (schema, mut writer) = match layout {
            Some(layout) => (layout.schema(), BatchWriter::create(&path, layout)?),
            None => (kept_origins.clone(), BatchWriter::with_schema(&path, kept_origins.clone())?),
        };
        let names = schema.fields().iter().map(|field| field.name().as_str()).collect_vec();
        for batch in table::batches(part, &names)? {
            let batch = batch?;
            let columns = names.iter().zip(batch.columns()).map(|(name, cells)| treat(table, name, cells, redactor));
            let public = RecordBatch::try_new(schema.clone(), columns.try_collect()?);
            writer.write(&public.with_context(|| format!("cannot copy {}", part.display()))?)?;
            progress.add(batch.num_rows() as u64);
        }
        writer.finish()
    })
}

fn treat(table: &str, column: &str, cells: &ArrayRef, redactor: &UrlRedactor) -> Result<ArrayRef> {
    match Treatment::of(table, column, cells.data_type()) {
        Treatment::Unchanged => Ok(cells.clone()),
        Treatment::Withheld => Ok(new_null_array(cells.data_type(), cells.len())),
        Treatment::FileNameOnly => map_texts(cells, |path| Ok(file_name(path).into())),
        Treatment::UrlsRedacted => match (table, column) {
            // This is the seed as it was typed, so its query is the seed's own in another spelling.
            (ORIGINS, "original") => map_texts(cells, |original| Ok(without_user(original))),
            (ORIGINS, field) if field != "iri" => map_texts(cells, |text| Ok(redactor.text(text)?.into())),
            _ => map_texts(cells, |url| redactor.url(url)),
        },
    }
}

fn map_texts<'a>(cells: &'a ArrayRef, change: impl Fn(&'a str) -> Result<Cow<'a, str>>) -> Result<ArrayRef> {
    let texts = cells.as_string::<i32>().iter().map(|text| text.map(&change).transpose());
    Ok(Arc::new(texts.collect::<Result<StringArray>>()?))
}
