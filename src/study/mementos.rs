//! The table that `archive rescue` adds to a study.

use super::table::{Text, Timestamp};
use crate::table;
use crate::verdict::Verdict;

table! {
    name = "mementos", unique = [host, iri, memento_url, final_url, cdiri, replacement, digest];
    /// One row per seed set and dead IRI that `archive rescue` looked up.
    #[derive(Default)]
    pub struct Memento<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// `head`, `tail` or `found`, as in `requests`.
        seed_partition: Text<'a>,
        /// The IRI's host.
        host: Text<'a>,
        /// The dead IRI.
        iri: Text<'a>,
        /// The IRI's round.
        depth: i32,
        /// The archive that was asked.
        archive: Text<'a>,
        /// The date given with `--at`; null where the time of the live request was used.
        wanted_at: Option<Timestamp>,
        /// `rescued` (an archived 200), `archived_error`, `redirect_loop`, `unplayable`, `blocked` or `not_archived`.
        result: Text<'a>,
        /// How the 200 was reached: `direct`, `archived_redirect` or `live_redirect`.
        policy: Option<Text<'a>>,
        /// Rows in the archive's listing of the IRI itself.
        mementos: i64,
        /// Where the archive replays the last memento that was reached.
        memento_url: Option<Text<'a>>,
        /// When that memento was captured.
        memento_at: Option<Timestamp>,
        /// Its archived status.
        status: Option<i32>,
        /// Its original URL.
        final_url: Option<Text<'a>>,
        /// Its media type, lower-case and without parameters.
        media_type: Option<Text<'a>>,
        /// The format in which RDF was found; null with no RDF.
        rdf_format: Option<Text<'a>>,
        /// As `parses.result`; null with no body to read.
        parse_result: Option<Text<'a>>,
        /// Distinct statements: 0 for a body with none, null with no body to read.
        triples: Option<i64>,
        /// The name under which the archived document describes the IRI.
        cdiri: Option<Text<'a>>,
        /// The rule that gave the CDIRI.
        cdiri_rule: Option<Text<'a>>,
        /// The verdict that the IRI would have had at that time; null if no archived 200 was reached.
        verdict: Option<Verdict>,
        /// The evidence for that verdict.
        verdict_reason: Option<Text<'a>>,
        /// As in `requests`.
        replacement: Option<Text<'a>>,
        /// As in `requests`.
        digest: Option<Text<'a>>,
    }
}
