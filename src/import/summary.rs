//! What an import reports, and keeps in the manifest.

use std::collections::BTreeMap;
use std::fmt;

use indicatif::HumanCount;
use itertools::Itertools;
use serde::Serialize;

use super::documents::Lacking;
use crate::io::output::printable;
use crate::io::units::counted;
use crate::study::stage_settings::Parsing;

/// What was imported. The manifest keeps it as the settings of `import`.
#[derive(Debug, Serialize)]
pub struct Imported {
    pub(super) inputs: Vec<String>,
    pub(super) redirects: Vec<String>,
    pub(super) set: String,
    pub(super) cap: u64,
    #[serde(flatten)]
    pub(super) parsing: Parsing,
    /// The number of hops from each format.
    pub(super) hops: BTreeMap<&'static str, u64>,
    pub(super) requests: u64,
    /// The number of hops that make no request, by the reason.
    pub(super) not_requests: BTreeMap<&'static str, u64>,
    pub(super) not_http: u64,
    pub(super) resources: u64,
    pub(super) continuations: u64,
    pub(super) unreadable: u64,
    #[serde(flatten)]
    pub(super) lacking: Lacking,
}

impl fmt::Display for Imported {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let hops = self.hops.iter().map(|(format, &hops)| counted(hops, &format!("{format} hop"))).join(", ");
        write!(formatter, "{}: {} from {hops}", printable(&self.set), counted(self.requests, "request"))?;
        if !self.not_requests.is_empty() {
            let mut reasons = self.not_requests.iter().map(|(reason, &hops)| format!("{} {reason}", HumanCount(hops)));
            write!(formatter, "; hops that make no request: {}", reasons.join(", "))?;
        }
        let gaps = [
            (self.not_http, "entries with no http(s) URL"),
            (self.lacking.unread, "requests whose body or original is missing"),
            (self.lacking.unfetched, "missing JSON-LD contexts and alternates"),
            (self.lacking.unvalidated, "missing CDIRI candidates"),
        ];
        let mut gaps = gaps.into_iter().filter(|(count, _)| *count > 0);
        gaps.try_for_each(|(count, what)| write!(formatter, "; {what}: {}", HumanCount(count)))
    }
}
