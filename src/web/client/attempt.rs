//! One attempt at an IRI on the live web, and the rows that it makes.

use anyhow::Result;
use itertools::Itertools;

use super::journal::JournalStep;
use super::request::millis;
use super::visit::Visit;
use crate::iri::Iri;
use crate::study::rows::Request;
use crate::web::dereference::{Ending, control_beside, dereference};

/// What one attempt found.
pub struct Attempt {
    pub ending: Ending,
    /// The `requests` row, but for the seed set and the round.
    pub request: Request<'static>,
    /// Every exchange, in order.
    pub steps: Vec<JournalStep>,
}

impl Visit<'_> {
    /// Dereferences an IRI.
    pub async fn attempt(&mut self, iri: &Iri) -> Result<Attempt> {
        let client = self.client;
        self.journal.started_at.get_or_insert_with(|| client.now());
        let ending = dereference(self, iri, client.settings.max_redirects).await;
        self.unprocessed = None;
        let ending = ending?;
        self.leave_hosts(None);
        let journal = std::mem::take(&mut self.journal);
        let hops = journal.steps.iter().filter(|step| !step.is_reused).map(|step| &step.hop);
        let own = hops.clone().filter(|hop| hop.purpose.is_own()).filter_map(|hop| hop.duration_ms).sum1();
        let request = Request {
            attempts: 1,
            started_at: journal.started_at,
            // An IRI that ended at robots.txt took that exchange's time.
            duration_ms: own.or_else(|| hops.filter_map(|hop| hop.duration_ms).sum1()),
            budget_ms: Some(millis(journal.cost)),
            ..ending.request()
        };
        Ok(Attempt { ending, request, steps: journal.steps })
    }

    /// Asks for a name that cannot exist beside an attempt's IRI, and adds the exchanges to the attempt.
    /// Returns that name if the server answers it with a success.
    pub(crate) async fn find_catch_all(mut self, attempt: &mut Attempt) -> Result<Option<Iri>> {
        let max_redirects = self.client.settings.max_redirects;
        let control = control_beside(&mut self, attempt.ending.iri(), max_redirects).await?;
        attempt.steps.append(&mut self.journal.steps);
        Ok(control.and_then(|control| control.accepted_name().cloned()))
    }
}
