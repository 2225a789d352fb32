//! The tables of a study. Each column's comment is its description in `query --schema`.

use serde::{Deserialize, Serialize};

pub use super::purpose::Purpose;
use super::table::{Text, Timestamp};
use crate::failure::{Failure, Outcome, Phase};
use crate::table;
use crate::verdict::Verdict;

table! {
    name = "domains", unique = [host, pld];
    /// One row per seed set and host.
    #[derive(Default)]
    pub struct Domain<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// `head` if the host has more IRIs than the cap, otherwise `tail`.
        seed_partition: Text<'a>,
        /// Lower-case ASCII host, with no port and no final dot.
        host: Text<'a>,
        /// The host's pay-level (registrable) domain.
        pld: Text<'a>,
        /// 1 for the set's largest host; ties go by name.
        host_rank: i64,
        /// Distinct IRIs on the host, fragments included.
        iri_count: i64,
        /// IRIs in the sample: all of them, or the cap.
        sampled_count: i64,
        /// Rows in `seeds`: the sample without fragments and duplicates.
        seed_count: i64,
    }
}

table! {
    name = "seeds", unique = [host, iri];
    /// One row per seed set and IRI to fetch. A host's rows lie together in one file.
    #[derive(Default)]
    pub struct Seed<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// `head` or `tail`, as in `domains`.
        seed_partition: Text<'a>,
        /// The IRI's host.
        host: Text<'a>,
        /// The IRI in normal form, without its fragment.
        iri: Text<'a>,
        /// The number of sampled IRIs that the seed stands for: its fragments, itself included.
        weight: Option<i64>,
    }
}

table! {
    name = "requests", unique = [host, pld, iri, final_url, final_host, cdiri, title, replacement, digest];
    /// Exactly one row per seed set and IRI, asked or not.
    #[derive(Default, Serialize, Deserialize)]
    pub struct Request<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// `head`, `tail`, or `found` for an IRI reached by following links.
        seed_partition: Text<'a>,
        /// The IRI's host.
        host: Text<'a>,
        /// The host's pay-level domain.
        pld: Text<'a>,
        /// The host's top-level domain; null for an address.
        tld: Option<Text<'a>>,
        /// The IRI that was to be fetched.
        iri: Text<'a>,
        /// 0 for a seed, otherwise the round that took the IRI.
        depth: i32,
        /// The row's position in its round's list of seeds, by which a crawl resumes.
        seed_row: Option<i64>,
        /// How often the IRI was tried; 0 if its host was given up before its turn.
        attempts: i32,
        /// When the last attempt began.
        started_at: Option<Timestamp>,
        /// Time in the last attempt's own exchanges, without our queues and delays.
        duration_ms: Option<i64>,
        /// What the IRI cost its host's time budget, over all attempts.
        budget_ms: Option<i64>,
        /// `answered`, `failed` (the remote side gave no complete answer) or `skipped` (a rule of ours).
        outcome: Outcome,
        /// The final HTTP status; set only when answered.
        status: Option<i32>,
        /// The exact name of what went wrong.
        failure: Option<Failure>,
        /// The failure's class in the long-tail paper.
        exception_class: Option<Text<'a>>,
        /// 3xx redirects followed.
        redirects: Option<i32>,
        /// The last URL of the chain.
        final_url: Option<Text<'a>>,
        /// The host of `final_url`, where it is not `host`.
        final_host: Option<Text<'a>>,
        /// The final response's media type, lower-case and without parameters.
        media_type: Option<Text<'a>>,
        /// Decoded size of a 200's body.
        body_bytes: Option<i64>,
        /// The format in which RDF was found; null with no RDF.
        rdf_format: Option<Text<'a>>,
        /// Distinct statements: 0 for a body with none, null with no body to read.
        triples: Option<i64>,
        /// The name under which the document describes the IRI, in the publisher's spelling.
        cdiri: Option<Text<'a>>,
        /// The rule that gave the CDIRI: `direct`, `redirect`, `scheme`, `topic` or `mention`.
        cdiri_rule: Option<Text<'a>>,
        /// The title of an HTML page.
        title: Option<Text<'a>>,
        /// As in `seeds`.
        weight: Option<i64>,
        /// The step in which `failure` arose, as in `exceptions`.
        phase: Option<Phase>,
        /// `alive`, `moved`, `soft_404`, `parked`, `gone`, `broken`, `blocked` or `unknown`.
        verdict: Verdict,
        /// The evidence for the verdict.
        verdict_reason: Option<Text<'a>>,
        /// For a `moved` IRI, the end of the permanent redirects that start its chain.
        replacement: Option<Text<'a>>,
        /// Equal for two bodies with the same content.
        digest: Option<Text<'a>>,
    }
}

table! {
    name = "hops", unique = [iri, url, location, content_location];
    /// One row per HTTP exchange tried.
    #[derive(Default, Serialize, Deserialize)]
    pub struct Hop<'a> {
        /// The IRI that caused the exchange. In rows of format 1, null for a robots.txt or a context.
        iri: Option<Text<'a>>,
        /// The IRI's round.
        depth: i32,
        /// The attempt that the exchange belongs to, from 1.
        attempt: Option<i32>,
        /// Counts the IRI's exchanges from 0.
        step: i32,
        /// `fetch`, `redirect`, `refresh`, `alternate`, `retry`, `validate`, `control`, `robots`, `context` or `issuer`.
        purpose: Purpose,
        /// The URL that was asked for.
        url: Text<'a>,
        /// The address that was dialled.
        ip: Option<Text<'a>>,
        /// When the exchange began.
        started_at: Option<Timestamp>,
        /// The whole exchange, from look-up to last byte.
        duration_ms: Option<i64>,
        /// The name look-up; null if the addresses were known.
        dns_ms: Option<i64>,
        /// The TCP handshake; null on a reused connection.
        connect_ms: Option<i64>,
        /// The TLS handshake; null without one.
        tls_ms: Option<i64>,
        /// From sending the request to the end of the response's header.
        first_byte_ms: Option<i64>,
        /// The HTTP status, if a complete response came.
        status: Option<i32>,
        /// The Location header, resolved against `url` where that is possible.
        location: Option<Text<'a>>,
        /// The Content-Location header, resolved against `url`.
        content_location: Option<Text<'a>>,
        /// The response's media type, lower-case and without parameters.
        media_type: Option<Text<'a>>,
        /// The pause that a 429 or 503 asked for.
        retry_after_ms: Option<i64>,
        /// Bytes of body received, before content decoding.
        wire_bytes: Option<i64>,
        /// Why the exchange gave no complete response.
        failure: Option<Failure>,
        /// The file under `warc` that holds the response. Null for an imported revisit, which has no body of its own.
        warc_file: Option<Text<'a>>,
        /// Where the response's record starts in that file.
        warc_offset: Option<i64>,
        /// The host of `url`.
        host: Text<'a>,
    }
}

table! {
    name = "exceptions", unique = [iri, url];
    /// One row per failure met while fetching an IRI.
    #[derive(Serialize, Deserialize)]
    pub struct Exception<'a> {
        /// The IRI that was being fetched.
        iri: Text<'a>,
        /// The URL at which it failed.
        url: Text<'a>,
        /// The exact name of what went wrong.
        failure: Failure,
        /// The failure's class in the long-tail paper.
        exception_class: Option<Text<'a>>,
        /// The step that failed: `schedule`, `robots`, `dns`, `address`, `connect`, `tls`, `request`, `body`, `decode` or `redirect`.
        phase: Option<Phase>,
        /// Free text for people; never match on it.
        detail: Option<Text<'a>>,
    }
}

table! {
    name = "parses", unique = [iri, url];
    /// One row per IRI whose 200 had a body.
    #[derive(Default)]
    pub struct Parse<'a> {
        /// The IRI that was fetched.
        iri: Text<'a>,
        /// The IRI's round.
        depth: i32,
        /// The document's URL, and its base IRI.
        url: Text<'a>,
        /// The format that the Content-Type header named.
        declared_format: Option<Text<'a>>,
        /// The format in which RDF was found; null with no RDF.
        rdf_format: Option<Text<'a>>,
        /// `clean`, `partial`, `repaired`, `no_rdf`, `error`, `context_unavailable` or `limit`.
        result: Text<'a>,
        /// Distinct statements.
        triples: i64,
        /// Lines, statements and script blocks that were skipped.
        errors: i64,
        /// The first error, with its line and column.
        first_error: Option<Text<'a>>,
        /// The file under `warc` that holds the document.
        warc_file: Option<Text<'a>>,
        /// Where the document's record starts in that file.
        warc_offset: Option<i64>,
    }
}

table! {
    name = "contexts", unique = [url, document_url, body];
    /// One row per JSON-LD context that a crawl fetched.
    pub struct StoredContext<'a> {
        /// The URL by which documents name the context.
        url: Text<'a>,
        /// Where it was found, after redirects and alternate links.
        document_url: Text<'a>,
        /// When it was fetched.
        fetched_at: Timestamp,
        /// The JSON text.
        body: Text<'a>,
    }
}

table! {
    name = "links", unique = [target];
    /// With `--depth`: one row per fetched IRI and distinct IRI that its document links to.
    pub struct Link<'a> {
        /// The IRI that was fetched.
        iri: Text<'a>,
        /// That IRI's round.
        depth: i32,
        /// The URL of its document.
        url: Text<'a>,
        /// A subject or object of the document, in normal form and without its fragment.
        target: Text<'a>,
    }
}

table! {
    name = "health", unique = [];
    /// The crawler's own condition: one row per few seconds of work, and one per pause.
    pub struct Health<'a> {
        /// The shard that was crawling, from 0.
        shard: i32,
        /// `interval`, or `pause` when a fault of this machine held the crawl.
        event: Text<'a>,
        /// When the interval or pause began.
        started_at: Timestamp,
        /// How long it lasted.
        duration_ms: i64,
        /// What caused a pause: `resolver`, `uplink`, `route`, `resources` or `stall`.
        cause: Option<Text<'a>>,
        /// The longest that the event loop ran late in an interval.
        max_lag_ms: Option<i64>,
        /// IRIs finished in an interval.
        iris: Option<i64>,
    }
}
