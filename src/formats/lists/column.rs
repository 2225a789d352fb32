//! Chooses the column of a table that holds its IRIs.

use std::collections::HashSet;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::sink::Links;
use super::text::{add_host_or_iris, add_iris, is_host, is_iri};

/// What a list or column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum CellContent {
    Iris,
    HostNames,
}

impl CellContent {
    /// Whether a line or cell is of this kind.
    pub(super) fn matches(self, cell: &[u8]) -> bool {
        match self {
            Self::Iris => is_iri(cell),
            Self::HostNames => is_host(cell),
        }
    }

    /// Adds the IRIs that a line or cell stands for.
    #[inline]
    pub(super) fn add(self, links: &mut dyn Links, cell: &str) {
        match self {
            Self::Iris => add_iris(links, cell),
            Self::HostNames => add_host_or_iris(links, cell),
        }
    }

    /// As [`Self::add`], for a cell that may not be UTF-8.
    #[inline]
    pub(super) fn add_bytes(self, links: &mut dyn Links, cell: &[u8]) {
        if let Some(cell) = links.utf8(cell) {
            self.add(links, cell);
        }
    }
}

/// A column's name, and what its first rows hold.
#[derive(Clone, Default)]
pub(super) struct ColumnSample {
    pub(super) name: String,
    iris: usize,
    hosts: usize,
    filled: usize,
}

impl ColumnSample {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.trim().to_owned(), ..Self::default() }
    }

    pub(super) fn look_at(&mut self, cell: &[u8]) {
        self.filled += usize::from(!cell.trim_ascii().is_empty());
        if is_iri(cell) {
            self.iris += 1;
        } else if self.iris == 0 && is_host(cell) {
            self.hosts += 1;
        }
    }

    pub(super) fn has_iris(&self) -> bool {
        self.iris > 0
    }

    pub(super) fn content(&self) -> CellContent {
        let has_hosts = self.iris == 0 && self.hosts > 0 && 2 * self.hosts >= self.filled;
        if has_hosts { CellContent::HostNames } else { CellContent::Iris }
    }
}

/// The columns' names as those of fields: one with none gets its number, and so does a repeat.
pub(super) fn field_names(columns: &[ColumnSample]) -> Vec<String> {
    let mut seen = HashSet::new();
    let name = |(column, number): (&ColumnSample, usize)| match column.name.as_str() {
        "" => format!("column_{number}"),
        name if seen.insert(name.to_lowercase()) => name.to_owned(),
        name => format!("{name}_{number}"),
    };
    columns.iter().zip(1..).map(name).collect()
}

/// Whether a header cell is the one that `--column` asks for.
pub(super) fn is_called(name: &str, wanted: &str) -> bool {
    name.trim().to_lowercase() == wanted.trim().to_lowercase()
}

/// The position of the column that `wanted` names or numbers, or else of the only one that holds IRIs.
/// Host names count only where no column has an IRI.
pub(super) fn choose(columns: &[ColumnSample], wanted: Option<&str>) -> Result<usize> {
    let list = |positions: &[usize]| {
        let show = |&at: &usize| match &columns[at].name[..] {
            "" => format!("{}", at + 1),
            name => format!("{} ({name:?})", at + 1),
        };
        positions.iter().take(30).map(show).join(", ")
    };
    let find = |test: &dyn Fn(&ColumnSample) -> bool| columns.iter().positions(test).collect_vec();
    let Some(wanted) = wanted else {
        // A column of notes may hold the odd link.
        let mostly = find(&|column| column.has_iris() && 2 * column.iris >= column.filled);
        let hosts = find(&|column| column.content() == CellContent::HostNames);
        let ranks = [mostly, find(&ColumnSample::has_iris), hosts];
        let found = ranks.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        return match found[..] {
            [only] => Ok(only),
            [] if columns.len() == 1 => Ok(0),
            [] => {
                bail!(
                    "no column starts with http or https IRIs, or with host names; \
                     if one has them further down, name it with --column"
                )
            }
            _ => bail!("columns {} all hold IRIs or host names; choose one with --column", list(&found)),
        };
    };
    let named = find(&|column| is_called(&column.name, wanted));
    match (&named[..], wanted.trim().parse::<usize>()) {
        (&[only], _) => Ok(only),
        ([], Ok(number)) if (1..=columns.len()).contains(&number) => Ok(number - 1),
        ([], _) => bail!("there is no column {wanted:?}; --column takes one of {}", list(&find(&|_| true))),
        _ => bail!("columns {} have the same name; give --column a number", list(&named)),
    }
}
