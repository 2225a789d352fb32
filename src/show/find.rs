//! Finds the rows about one IRI.

use anyhow::{Result, bail};
use arrow::array::AsArray;
use arrow::util::display::array_value_to_string;
use itertools::Itertools;
use parking_lot::Mutex;

use crate::iri::{self, Iri};
use crate::study::table::{self, Row, Text};
use crate::study::{ORIGINS, Study};
use crate::table;

const MOST_HINTS: usize = 5;

table! {
    name = "requests", unique = [];
    /// The columns of `requests` by which an IRI is looked up.
    pub struct RequestedIri<'a> {
        /// As in `requests`.
        host: Text<'a>,
        /// As in `requests`.
        iri: Text<'a>,
        /// As in `requests`.
        final_url: Option<Text<'a>>,
    }
}

/// What `pick` takes from the rows of a table, in no order.
pub(super) fn rows<R: Row, T: Send>(study: &Study, pick: impl Fn(R::At<'_>) -> Option<T> + Sync) -> Result<Vec<T>> {
    let picked = Mutex::new(Vec::new());
    study.par_batches::<R>(|batch| {
        let found = batch.rows().filter_map(&pick).collect_vec();
        picked.lock().extend(found);
        Ok(())
    })?;
    Ok(picked.into_inner())
}

/// The IRI as the study's `requests` spell it.
pub(super) fn spelling(study: &Study, typed: &Iri) -> Result<String> {
    let wanted = iri::without_fragment(typed.as_str());
    let key = iri::key(wanted);
    let is_same = |row: &RequestedIri| row.host == typed.host() && iri::key(&row.iri) == key;
    let spellings = rows::<RequestedIri, _>(study, |row| is_same(&row).then(|| row.iri.into_owned()))?;
    if let Some(spelling) = spellings.into_iter().min_by_key(|spelling| (spelling != wanted, spelling.clone())) {
        return Ok(spelling);
    }

    study.ensure_crawled()?;
    let twin = typed.twin().without_fragment();
    let is_near = |row: &RequestedIri| row.iri == twin.as_str() || row.final_url.as_deref() == Some(wanted);
    let near = rows::<RequestedIri, _>(study, |row| is_near(&row).then(|| row.iri.into_owned()))?;
    let hint = match near.into_iter().sorted().dedup().take(MOST_HINTS).join(", ") {
        near if near.is_empty() => "it is not in the seeds or their sample, or the crawl has not reached it".into(),
        near => format!("try {near}"),
    };
    bail!("{} has no request for {wanted}; {hint}", study.path().display())
}

/// A line for each input record that names the IRI.
pub(super) fn origins(study: &Study, iri: &str) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for part in study.parts(ORIGINS)? {
        for batch in table::all_batches(&part)? {
            let batch = batch?;
            let Some(iris) = batch.column_by_name("iri").and_then(|iris| iris.as_string_opt::<i32>()) else { continue };
            for row in iris.iter().positions(|cell| cell == Some(iri)) {
                let mut fields = Vec::new();
                for (field, cells) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                    if field.name() != "iri" && cells.is_valid(row) {
                        fields.push(format!("{}: {}", field.name(), array_value_to_string(cells, row)?));
                    }
                }
                lines.push(fields.join("; "));
            }
        }
    }
    Ok(lines)
}
