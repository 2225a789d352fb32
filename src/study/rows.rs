//! The tables of a study. Each column's comment is its description in `query --schema`.

use http::header::CONTENT_LOCATION;
use serde::{Deserialize, Serialize};

use super::table::{Cell, ColumnBuilder, ColumnValues, Kind, Text, Timestamp};
use crate::failure::{Failure, FailureDetails, Outcome, Phase};
use crate::iri::Iri;
use crate::response::{Response, resolve_location};
use crate::table;
use crate::verdict::{Evidence, Judgement, Marks, Reason, Redirect, Verdict};

/// Why an exchange was made.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::Display,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// The IRI itself.
    #[default]
    Fetch,
    /// The target of a 3xx.
    Redirect,
    /// The target of a Refresh header or a `meta` refresh.
    Refresh,
    /// The target of a link to RDF.
    Alternate,
    /// The same URL again, after a 429, a 503 or a failed attempt.
    Retry,
    /// A check of a CDIRI candidate.
    Validate,
    /// A name that cannot exist, whose answer shows what the host's "not found" looks like.
    Control,
    /// A robots.txt.
    Robots,
    /// A JSON-LD context.
    Context,
    /// An intermediate certificate that a server left out.
    Issuer,
}

impl<'a> Cell<'a> for Purpose {
    const KIND: Kind = Kind::Text;

    #[inline]
    fn put(&self, builder: &mut ColumnBuilder) {
        Text::Borrowed(self.into()).put(builder);
    }

    #[inline]
    fn get(values: &'a ColumnValues, index: usize) -> Option<Self> {
        <Text as Cell>::get(values, index)?.parse().ok()
    }
}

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
        /// The file under `warc` that holds the response.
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

impl Purpose {
    /// Whether the exchange is part of the IRI's own chain.
    pub fn is_own(self) -> bool {
        matches!(self, Self::Fetch | Self::Redirect | Self::Refresh | Self::Alternate | Self::Retry)
    }
}

impl<'a> Exception<'a> {
    /// The row for a problem that was met at `url`.
    pub fn met(iri: Text<'a>, url: Text<'a>, problem: &FailureDetails) -> Self {
        Self {
            phase: Some(problem.phase),
            detail: Some(problem.detail.clone().into()),
            ..Self::new(iri, url, problem.failure)
        }
    }

    /// A row whose class follows from its failure.
    pub fn new(iri: Text<'a>, url: Text<'a>, failure: Failure) -> Self {
        let exception_class = failure.exception_class().map(Text::from);
        Self { iri, url, failure, exception_class, phase: None, detail: None }
    }
}

impl<'a> Request<'a> {
    /// The row with what another reading of the same responses found.
    pub fn with_result(&self, result: Self) -> Self {
        let Self { depth, seed_row, attempts, started_at, duration_ms, budget_ms, weight, .. } = *self;
        let (seed_set, seed_partition) = (self.seed_set.clone(), self.seed_partition.clone());
        Self {
            seed_set,
            seed_partition,
            depth,
            seed_row,
            attempts,
            started_at,
            duration_ms,
            budget_ms,
            weight,
            ..result
        }
    }

    /// Sets the failure, with the outcome and class that follow from it.
    pub fn fail(&mut self, failure: Failure) {
        self.failure = Some(failure);
        self.outcome = failure.outcome();
        self.exception_class = failure.exception_class().map(Text::from);
        self.set_verdict(Judgement { reason: Reason::of_answer(self.status, self.failure), replacement: None });
    }

    /// Judges a row whose body is unknown, by its status, its failure and the redirects that its IRI took.
    pub fn judge(&mut self, redirects: &[Redirect]) {
        let evidence = Evidence::without_body(&self.iri, redirects, self.status, self.failure);
        self.set_verdict(evidence.judge_without_controls(Marks::built_in()));
    }

    /// Sets the verdict, its reason and the replacement.
    pub fn set_verdict(&mut self, judgement: Judgement) {
        self.verdict = judgement.verdict();
        self.verdict_reason = Some(<&str>::from(judgement.reason).into());
        self.replacement = judgement.replacement.map(Text::from);
    }
}

impl Hop<'_> {
    /// Sets the columns that follow from the response to a request for `url`.
    pub fn describe(&mut self, url: &Iri, response: &Response) {
        let resolve = |reference: &[u8]| {
            resolve_location(url, url.target(), reference)
                .map_or_else(|_| format!("{:.2000}", String::from_utf8_lossy(reference)), |(iri, _)| iri.into())
                .into()
        };
        self.host = url.host().to_owned().into();
        self.status = Some(response.status.into());
        self.location = response.location().map(resolve);
        self.content_location = response.headers.get(CONTENT_LOCATION).map(|value| resolve(value.as_bytes()));
        self.media_type = response.media_type().map(Text::from);
        self.wire_bytes = Some(response.body.len() as i64);
    }
}
