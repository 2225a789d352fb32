//! What an attempt has done so far. With its journal, an attempt can wait on disk and go on without asking twice.

use std::sync::Arc;
use std::time::Duration;

use data_encoding::BASE64;
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::failure::FailureDetails;
use crate::iri::Iri;
use crate::response::Response;
use crate::study::rows::{Hop, Purpose};
use crate::study::table::Timestamp;
use crate::web::dereference::WebReply;

/// A chain with a larger response stays in memory, where only what was parsed from it is kept.
const LARGEST_RESPONSE: usize = 256 << 10;

/// An exchange that was tried.
#[derive(Serialize, Deserialize)]
pub struct JournalStep {
    /// Its row, but for the IRI and the numbering.
    pub hop: Hop<'static>,
    pub problem: Option<FailureDetails>,
    /// Set if another chain made the exchange, and this one used its response.
    pub is_reused: bool,
    /// Whether its response names Accept in a Vary header.
    pub varies_by_accept: bool,
}

/// What one request to the web gave.
#[derive(Serialize, Deserialize)]
struct JournalEntry {
    url: String,
    purpose: Purpose,
    /// The response, and the index of its step.
    reply: Option<(SavedResponse, usize)>,
    problem: Option<FailureDetails>,
    /// Whether the attempt has had this result since it was last resumed.
    #[serde(skip)]
    is_used: bool,
}

/// An attempt's exchanges and their results.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    pub(super) started_at: Option<Timestamp>,
    /// What the attempt has cost its own host's budget.
    pub(super) cost: Duration,
    /// [`WebReply::hop`] is an index here.
    pub(super) steps: Vec<JournalStep>,
    entries: Vec<JournalEntry>,
    /// Set once a result was too large to keep.
    is_incomplete: bool,
}

impl Journal {
    /// Whether the attempt could be resumed from this.
    pub(super) fn is_complete(&self) -> bool {
        !self.is_incomplete
    }

    /// Notes a result, and returns the bytes that are kept of it.
    pub(super) fn record(&mut self, url: &Iri, purpose: Purpose, result: Result<&WebReply, &FailureDetails>) -> usize {
        let bytes = result.map_or(0, |reply| reply.response.bytes_in_memory());
        self.is_incomplete |= bytes > LARGEST_RESPONSE;
        if self.is_incomplete {
            return 0;
        }
        self.entries.push(JournalEntry {
            url: url.to_string(),
            purpose,
            reply: result.ok().map(|reply| (SavedResponse(reply.response.clone()), reply.hop)),
            problem: result.map_or_else(|problem| Some(problem.clone()), |reply| reply.problem.clone()),
            is_used: true,
        });
        bytes + url.as_str().len()
    }

    /// The result that a request had before the attempt went to disk.
    pub(super) fn replay(&mut self, url: &Iri, purpose: Purpose) -> Option<Result<WebReply, FailureDetails>> {
        let is_wanted =
            |entry: &&mut JournalEntry| !entry.is_used && entry.purpose == purpose && entry.url == url.as_str();
        let entry = self.entries.iter_mut().find(is_wanted)?;
        entry.is_used = true;
        let problem = entry.problem.clone();
        match &entry.reply {
            Some((response, hop)) => Some(Ok(WebReply { response: response.0.clone(), problem, hop: *hop })),
            None => problem.map(Err),
        }
    }
}

struct SavedResponse(Arc<Response>);

/// A response with its bytes in Base64.
#[derive(Serialize, Deserialize)]
struct EncodedResponse {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
    truncated: bool,
}

impl EncodedResponse {
    fn decode(self) -> anyhow::Result<Response> {
        let body = BASE64.decode(self.body.as_bytes())?;
        let mut response = Response { status: self.status, body, truncated: self.truncated, ..Response::default() };
        for (name, value) in self.headers {
            let value = HeaderValue::from_bytes(&BASE64.decode(value.as_bytes())?)?;
            response.headers.append(HeaderName::try_from(name)?, value);
        }
        Ok(response)
    }
}

impl Serialize for SavedResponse {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Response { status, headers, body, truncated } = &*self.0;
        let headers = headers.iter().map(|(name, value)| (name.to_string(), BASE64.encode(value.as_bytes()))).collect();
        EncodedResponse { status: *status, headers, body: BASE64.encode(body), truncated: *truncated }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SavedResponse {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let response = EncodedResponse::deserialize(deserializer)?.decode().map_err(serde::de::Error::custom)?;
        Ok(Self(Arc::new(response)))
    }
}
