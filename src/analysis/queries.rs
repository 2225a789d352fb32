//! The named queries under `queries/`, which are compiled in.
//!
//! A file opens with a comment: the question that it answers, then the definition of its numbers.
//! Its SQL gives the same rows in DataFusion, DuckDB and Spark SQL.

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::query::suggestion;

/// The plain SQL of the view `hosts`.
pub const HOSTS_VIEW: &str = include_str!("../../queries/views/hosts.sql");

/// How a named query is run. Every route gives what the plain SQL gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum QueryRoute {
    /// By polars, on the distinct rows of the columns that it names, with `count(*)` summing their repeats.
    /// Such a query reads its table only through `count(*)`, compares `body_bytes` and `triples`
    /// only with zero, takes `started_at` only to the hour, asks of a URL only its scheme, and of
    /// `final_host` only whether it is null.
    Folded,
    /// By summing the rows of the view `hosts` as they are made.
    Hosts,
    /// By hashing the seeds, in place of a join that would hold them all.
    Overlap,
    /// By DataFusion, as it is written.
    Streamed,
}

/// A built-in query.
#[derive(Debug)]
pub struct NamedQuery {
    /// The name of its file, without `.sql`.
    pub name: &'static str,
    pub(super) route: QueryRoute,
    pub(super) text: &'static str,
}

macro_rules! queries {
    ($($route:ident: $($name:ident)+;)+) => {
        &[$($(NamedQuery {
            name: stringify!($name),
            route: QueryRoute::$route,
            text: include_str!(concat!("../../queries/", stringify!($name), ".sql")),
        },)+)+]
    };
}

/// Every built-in query.
pub const QUERIES: &[NamedQuery] = queries! {
    Folded: seeds host_sizes status exceptions linked_data states verdicts suspects failures phases redirects moves rounds
        cdiri_rules formats parse_results media_types latency exchanges timeline archived;
    Overlap: overlap;
    Hosts: by_host by_rank by_tld population funnel rot hidden_hosts by_pld;
    Streamed: renamed crawler_health dead_hosts broken_links annotated failing_addresses address_hosts;
};

/// The built-in query of this name.
pub fn named(name: &str) -> Result<&'static NamedQuery> {
    match QUERIES.iter().find(|query| query.name.eq_ignore_ascii_case(name)) {
        Some(query) => Ok(query),
        None => {
            let hint = suggestion(name, &mut QUERIES.iter().map(|query| query.name));
            bail!("no query is named \"{name}\"{hint}; `ldhealth query --list` shows them all")
        }
    }
}

impl NamedQuery {
    fn comment(&self) -> impl Iterator<Item = &'static str> {
        self.text.lines().map_while(|line| line.strip_prefix("-- "))
    }

    /// Whether its result is known to be small, whatever the size of the study.
    pub(crate) fn is_small(&self) -> bool {
        self.route != QueryRoute::Streamed
    }

    /// The question that it answers.
    pub fn question(&self) -> &'static str {
        self.comment().next().unwrap_or_default()
    }

    /// What its numbers count.
    pub fn definition(&self) -> String {
        self.comment().skip(1).join(" ")
    }

    /// SQL that needs only the study's own tables: the file, with the view `hosts` written out.
    pub fn sql(&self) -> String {
        if self.route != QueryRoute::Hosts {
            return self.text.into();
        }
        let (comment, body) = self.text.split_at(self.comment().map(|line| line.len() + "-- \n".len()).sum());
        let view = HOSTS_VIEW.lines().map(|line| format!("    {line}\n")).join("");
        let rest = body.strip_prefix("WITH ").map_or_else(|| format!("\n{body}"), |rest| format!(", {rest}"));
        format!("{comment}WITH hosts AS (\n{view}){rest}")
    }
}
