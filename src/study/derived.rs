//! Fills the columns that follow from a failure, a judgement or a response, so that all stages fill them alike.

use http::header::CONTENT_LOCATION;

use super::rows::{Exception, Hop, Request};
use super::table::Text;
use crate::failure::{Failure, FailureDetails};
use crate::iri::Iri;
use crate::response::{Response, resolve_location};
use crate::verdict::{Evidence, Judgement, Marks, Reason, Redirect};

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
        let seed_set = self.seed_set.clone();
        let seed_partition = self.seed_partition.clone();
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
