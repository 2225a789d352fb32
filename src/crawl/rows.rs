//! Turns an attempt at an IRI into its rows.

use itertools::Itertools;

use super::job::IriRows;
use crate::failure::FailureDetails;
use crate::iri::Iri;
use crate::study::rows::{Exception, Parse, Purpose, Request};
use crate::web::client::{Attempt, JournalStep};
use crate::web::dereference::Ending;

/// Fills in the rows of an IRI that is not asked for.
pub fn add_skip(rows: &mut IriRows, iri: Iri, problem: FailureDetails, depth: i32) {
    let ending = Ending::unasked(iri, problem);
    rows.request = Request { depth, redirects: None, final_url: None, ..ending.request() };
    rows.exceptions.extend(ending.exceptions());
}

/// Makes an attempt the IRI's result, adds its exchanges to those of earlier attempts, and hands its ending back.
pub fn add_attempt(rows: &mut IriRows, Attempt { ending, request, steps }: Attempt, depth: i32) -> Ending {
    let attempts = rows.request.attempts + 1;
    let budget_ms = request.budget_ms.into_iter().chain(rows.request.budget_ms).sum1();
    rows.request = Request { depth, attempts, budget_ms, ..request };
    rows.exceptions.extend(ending.exceptions());
    let document = ending.hop.map(|index| &steps[index].hop);
    rows.parse = ending.parse().map(|parse| Parse {
        depth,
        warc_file: document.and_then(|hop| hop.warc_file.clone()),
        warc_offset: document.and_then(|hop| hop.warc_offset),
        ..parse
    });

    let iri = &rows.request.iri;
    for JournalStep { mut hop, problem, .. } in steps.into_iter().filter(|step| !step.is_reused) {
        if let Some(problem) = problem.filter(|_| !hop.purpose.is_own() && hop.purpose != Purpose::Robots)
            && !rows.exceptions.iter().any(|known| known.url == hop.url && known.failure == problem.failure)
        {
            rows.exceptions.push(Exception::met(iri.clone(), hop.url.clone(), &problem));
        }
        hop.iri = Some(iri.clone());
        hop.depth = depth;
        hop.attempt = Some(attempts);
        hop.step = rows.hops.len() as i32;
        rows.hops.push(hop);
    }
    ending
}
