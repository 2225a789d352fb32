//! A study's tables as they were at one moment, and the named queries on them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::condensed::Condensed;
use super::distinct::SeedHosts;
use super::hosts::{HostPass, HostRow, HostSummary, HostView};
use super::overlap::Overlap;
use super::queries::{NamedQuery, QueryRoute, named};
use super::scan::{BatchVisitor, Parts};
use super::{Unknown, fold, footer, records};
use crate::io::progress::Progress;
use crate::query::{self, Catalog, Options, QueryTable, Rows, TableFiles};
use crate::study::mementos::Memento;
use crate::study::origins::Origin;
use crate::study::table::{Layout, Row};
use crate::study::{self, Lock, Manifest, Study};

/// Every table and view that a query can read.
pub fn layouts() -> impl Iterator<Item = &'static Layout> {
    study::TABLES.iter().copied().chain([Origin::LAYOUT, Memento::LAYOUT, HostRow::LAYOUT])
}

/// The files that a study had when it was opened. A crawl may go on, and its later rows are not seen.
pub struct Snapshot {
    /// The study's folder.
    pub path: PathBuf,
    /// What the study says about itself.
    pub manifest: Manifest,
    /// What its source cannot tell.
    pub(crate) unknown: Unknown,
    study: Study,
    tables: Vec<Parts>,
    seed_hosts: OnceLock<SeedHosts>,
    host_view: OnceLock<HostView>,
    host_summary: OnceLock<HostSummary>,
    overlap: OnceLock<Overlap>,
    _lock: Lock,
}

impl Snapshot {
    /// Lists a study's files, and keeps them from being replaced until it is dropped.
    pub fn open(path: &Path) -> Result<Self> {
        let lock = Study::open(path)?.read_lock()?;
        // The manifest may have been replaced while the lock was awaited.
        let study = Study::open(path)?;
        let parts = |layout: &'static Layout| {
            let mut paths = study.unchecked_parts(layout.name)?;
            paths.retain(|path| !path.ends_with(study::EMPTY));
            Ok(Parts { layout, paths })
        };
        Ok(Self {
            path: path.into(),
            tables: layouts().map(parts).collect::<Result<_>>()?,
            unknown: Unknown::of(&study.manifest),
            manifest: study.manifest.clone(),
            study,
            seed_hosts: OnceLock::new(),
            host_view: OnceLock::new(),
            host_summary: OnceLock::new(),
            overlap: OnceLock::new(),
            _lock: lock,
        })
    }

    /// A table's files, which are held to their checksums when they are first asked for.
    pub(super) fn parts(&self, table: &str) -> Result<&Parts> {
        let parts = self.unchecked_parts(table)?;
        self.study.check_parts(&parts.paths).map(|()| parts)
    }

    fn unchecked_parts(&self, table: &str) -> Result<&Parts> {
        self.tables
            .iter()
            .find(|parts| parts.layout.name == table)
            .with_context(|| format!("no table is named {table}"))
    }

    /// A table's files; none if it has no rows.
    pub fn files(&self, table: &str) -> Result<&[PathBuf]> {
        Ok(&self.parts(table)?.paths)
    }

    /// Sets `unknown.page_verdicts`. A study that was upgraded from format 1 shows that only by its missing reasons.
    pub(crate) fn check_verdicts(&mut self) -> Result<()> {
        self.unknown.page_verdicts = footer::has_nulls(self.files("requests")?, "verdict_reason")?;
        Ok(())
    }

    /// A table's number of rows.
    pub fn count(&self, table: &str) -> Result<u64> {
        self.files(table)?.par_iter().map(|part| study::table::count(part)).sum()
    }

    /// Whether a table has any file.
    pub(crate) fn has(&self, table: &str) -> bool {
        self.unchecked_parts(table).is_ok_and(|parts| !parts.paths.is_empty())
    }

    /// The names of the seed sets, in order.
    pub(crate) fn seed_sets(&self) -> Result<Vec<String>> {
        let sets = fold::fold(self.parts("domains")?, &[&BTreeSet::from(["seed_set"])], None)?;
        Ok(records(&sets[0]).iter().map(|set| set.text("seed_set")).sorted().collect())
    }

    pub(super) fn seed_hosts(&self) -> Result<&SeedHosts> {
        cached(&self.seed_hosts, || SeedHosts::read(self.parts("domains")?))
    }

    /// A pass over the hosts that has read `requests`.
    fn host_pass(&self) -> Result<HostPass<'_>> {
        let pass = HostPass::new(self.seed_hosts()?, self.parts("parses")?)?;
        self.parts("requests")?.scan_all(&[&pass.visitor()])?;
        Ok(pass)
    }

    fn host_view(&self) -> Result<&HostView> {
        cached(&self.host_view, || HostView::write(self.host_pass()?, self.parts("domains")?))
    }

    pub(super) fn host_summary(&self) -> Result<&HostSummary> {
        cached(&self.host_summary, || HostSummary::new(self.host_pass()?, self.parts("domains")?))
    }

    /// What the seed sets have in common. If every seed has a result, the summary of hosts has found that already.
    pub(super) fn overlap(&self) -> Result<&Overlap> {
        match self.host_summary.get() {
            Some(summary) if summary.totals.rows() as u64 == self.count("seeds")? => Ok(&summary.overlap),
            _ => cached(&self.overlap, || Overlap::of_seeds(self.parts("seeds")?, self.seed_hosts()?)),
        }
    }

    /// Runs any SQL, in bounded memory.
    pub fn sql(&self, sql: &str) -> Result<Rows<'_>> {
        self.sql_with(sql, &Options::default())
    }

    fn sql_with(&self, sql: &str, options: &Options) -> Result<Rows<'_>> {
        query::run(sql, &Studies(std::slice::from_ref(self)), options)
    }

    /// Runs SQL whose result is small.
    pub fn frame(&self, sql: &str) -> Result<DataFrame> {
        self.sql(sql)?.try_into()
    }

    /// Runs a named query whose result is small. Numbers that the study's source cannot tell are null.
    #[doc(hidden)]
    pub fn run(&self, query: &NamedQuery) -> Result<DataFrame> {
        self.run_with(query, &Options::default())
    }

    /// Runs a named query whose result may be of any size.
    pub(super) fn stream(&self, query: &NamedQuery, options: &Options) -> Result<Rows<'_>> {
        match query.route {
            QueryRoute::Streamed => self.sql_with(query.text, options).with_context(|| self.cannot_run(query)),
            _ => Rows::try_from(&self.run_with(query, options)?),
        }
    }

    fn run_with(&self, query: &NamedQuery, options: &Options) -> Result<DataFrame> {
        let result = || match query.route {
            QueryRoute::Folded => Ok(self.run_folded(&[query], None)?.remove(0)),
            QueryRoute::Hosts => self.host_summary()?.table(query.name),
            QueryRoute::Overlap => self.overlap()?.table(&self.seed_hosts()?.sets),
            QueryRoute::Streamed => self.sql_with(query.text, options)?.try_into(),
        };
        result().and_then(|result| self.unknown.mask(result)).with_context(|| self.cannot_run(query))
    }

    fn cannot_run(&self, query: &NamedQuery) -> String {
        format!("cannot run the query {} on {}", query.name, self.path.display())
    }

    /// Runs named queries, and gives their results in the same order.
    pub(crate) fn run_all(&self, names: &[&str], progress: &Progress) -> Result<Vec<DataFrame>> {
        let queries = names.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?;
        let folded = queries.iter().copied().filter(|query| query.route == QueryRoute::Folded).collect_vec();
        let needs_hosts = queries.iter().any(|query| query.route == QueryRoute::Hosts);
        let folded = if needs_hosts { self.run_folded_with_hosts(&folded) } else { self.run_folded(&folded, None) };
        let mut folded = folded.with_context(|| format!("cannot analyse {}", self.path.display()))?.into_iter();
        let result = |query: &&NamedQuery| match query.route {
            QueryRoute::Folded => self.unknown.mask(folded.next().context("a result is missing")?),
            _ => self.run(query),
        };
        queries.iter().map(result).inspect(|_| progress.add(1)).collect()
    }

    /// As [`Self::run_folded`]. The scan of `requests` also makes the summary of hosts.
    fn run_folded_with_hosts(&self, queries: &[&NamedQuery]) -> Result<Vec<DataFrame>> {
        let pass = HostPass::new(self.seed_hosts()?, self.parts("parses")?)?;
        let results = self.run_folded(queries, Some(&pass.visitor()))?;
        cached(&self.host_summary, || HostSummary::new(pass, self.parts("domains")?))?;
        Ok(results)
    }

    /// Runs queries of the route [`QueryRoute::Folded`], with one scan of each table for all of them.
    /// `on_requests` takes part in the scan of `requests`.
    fn run_folded(&self, queries: &[&NamedQuery], on_requests: Option<&BatchVisitor>) -> Result<Vec<DataFrame>> {
        let tables = layouts().collect_vec();
        let condensed = |query: &&NamedQuery| Condensed::new(query.text, &tables).context(query.name);
        let condensed = queries.iter().map(condensed).collect::<Result<Vec<_>>>()?;
        let mut folds = std::collections::HashMap::new();
        let mut reads = condensed.iter().flat_map(|query| &query.reads).unique().into_group_map();
        if on_requests.is_some() {
            reads.entry(&"requests").or_default();
        }
        for (table, sets) in reads {
            let frames = fold::fold(self.parts(table)?, &sets, on_requests.filter(|_| *table == "requests"))?;
            folds.extend(sets.into_iter().map(|set| (table, set)).zip(frames));
        }
        let run = |(condensed, query): (&Condensed, &&NamedQuery)| {
            let tables = condensed.reads.iter().map(|read| (*read.0, folds[&read].clone()));
            condensed.run(tables.collect()).context(query.name)
        };
        condensed.par_iter().zip(queries).map(run).collect()
    }
}

/// The value in `cell`, which `make` gives the first time.
fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

/// The tables of one study, or of several. Those of several have a column `study`.
pub(super) struct Studies<'a>(pub &'a [Snapshot]);

impl Studies<'_> {
    /// What the column `study` holds for one of them; none if it is the only one.
    pub(super) fn label(&self, study: &Snapshot) -> Option<String> {
        (self.0.len() > 1).then(|| study.path.components().as_path().display().to_string())
    }
}

impl Catalog for Studies<'_> {
    fn names(&self) -> Vec<&str> {
        layouts().filter(|_| !self.0.is_empty()).map(|layout| layout.name).collect()
    }

    fn table(&self, name: &str) -> Result<QueryTable> {
        let layout =
            layouts().find(|layout| layout.name == name).with_context(|| format!("no table is named {name}"))?;
        let source = |study: &Snapshot| {
            let paths = if name == HostRow::LAYOUT.name { &study.host_view()?.paths } else { study.files(name)? };
            Ok(TableFiles { label: self.label(study), paths: paths.into() })
        };
        let sources = self.0.iter().map(source).collect::<Result<_>>()?;
        if name == study::ORIGINS {
            QueryTable::union(&layout.schema(), sources)
        } else {
            QueryTable::of_study(&layout.schema(), sources)
        }
    }
}
