//! One attempt at an IRI on the live web, and the rows that it makes.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use super::exchange::millis;
use super::{Step, Visit};
use crate::iri::Iri;
use crate::study::rows::Request;
use crate::web::dereference::{Ending, dereference};

/// What one attempt found.
pub struct Attempt {
    pub ending: Ending,
    /// The `requests` row, but for the seed set and the round.
    pub request: Request<'static>,
    /// Every exchange, in order.
    pub steps: Vec<Step>,
}

impl Visit<'_> {
    /// Makes this a retry, for which no failure that is remembered from before holds.
    pub fn again(mut self) -> Self {
        self.retrying_since = Some(Instant::now());
        self
    }

    /// Dereferences an IRI.
    pub async fn attempt(&mut self, iri: &Iri) -> Result<Attempt> {
        let (started_at, max_redirects) = (self.client.now(), self.client.settings.max_redirects);
        let ending = dereference(self, iri, max_redirects).await?;
        let hops = self.steps.iter().map(|step| &step.hop);
        let own = hops.clone().filter(|hop| hop.purpose.is_own()).filter_map(|hop| hop.duration_ms).sum1();
        let request = Request {
            attempts: 1,
            started_at: Some(started_at),
            // An IRI that ended at robots.txt took that exchange's time.
            duration_ms: own.or_else(|| hops.filter_map(|hop| hop.duration_ms).sum1()),
            budget_ms: Some(millis(self.cost)),
            ..ending.request()
        };
        Ok(Attempt { ending, request, steps: std::mem::take(&mut self.steps) })
    }
}
