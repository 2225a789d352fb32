//! Takes one IRI to its CDIRI and its verdict, with the extra requests that those need.

use std::sync::Arc;

use anyhow::Result;

use super::controls::Controls;
use super::ending::{Cdiri, Ending};
use super::judge::Judge;
use super::route::Route;
use super::web::Web;
use crate::iri::Iri;
use crate::pinguin::{self, Decision, Facts, Rule, Validation, ValidationRequest};
use crate::rdf::{Document, Format};
use crate::study::rows::Purpose;
use crate::verdict::url_parts::UrlParts;
use crate::verdict::{BodyContent, Control, ControlNeeded, Judgement, Naming, Verdict};

/// Fetches an IRI, reads its document, and finds its CDIRI and verdict. Only a fatal [`Miss`](super::Miss) is an error.
pub async fn dereference(web: &mut impl Web, iri: &Iri, max_redirects: u32) -> Result<Ending> {
    let mut route = Route::start(web, iri, Purpose::Fetch, max_redirects).await?;
    loop {
        let cdiri = find_cdiri(web, route.latest(), max_redirects).await?;
        if !route.advance(web, cdiri).await? {
            break;
        }
    }
    let judge = web.judge();
    let judgement = find_verdict(web, &judge, &route, max_redirects).await?;
    let mut ending = Ending { judgement, ..route.finish() };
    if matches!(ending.judgement.verdict(), Verdict::Soft404 | Verdict::Parked) {
        ending.cdiri.take_if(|cdiri| !pinguin::is_seed_or_twin(iri, &cdiri.iri));
    }
    judge.count_missing_contexts(ending.page.as_ref().map_or(&[][..], |page| &page.missing_contexts));
    Ok(ending)
}

fn facts(ending: &Ending) -> Facts {
    ending.document().map(|document| Facts::new(&ending.chain, document)).unwrap_or_default()
}

async fn find_cdiri(web: &mut impl Web, ending: &Ending, max_redirects: u32) -> Result<Option<Cdiri>> {
    let facts = facts(ending);
    let mut validations = Vec::new();
    loop {
        match facts.decide(&validations) {
            Decision::Found { cdiri, rule } => return Ok(Some(Cdiri { iri: cdiri, rule })),
            Decision::NotFound => return Ok(None),
            Decision::Validate(question) => validations.push(Box::pin(validate(web, question, max_redirects)).await?),
        }
    }
}

/// Follows a candidate as a seed is followed, but with no validations of its own.
async fn validate(web: &mut impl Web, question: ValidationRequest, max_redirects: u32) -> Result<Validation> {
    let mut route = Route::start(web, &question.iri, Purpose::Validate, max_redirects).await?;
    loop {
        let cdiri = match facts(route.latest()).decide(&[]) {
            Decision::Found { cdiri, rule } => Some(Cdiri { iri: cdiri, rule }),
            _ => None,
        };
        if !route.advance(web, cdiri).await? {
            break;
        }
    }
    let ending = route.finish();
    Ok(Validation {
        final_url: (ending.status == Some(200)).then(|| ending.final_url().clone()),
        is_subject: ending.document().is_some_and(|document| pinguin::is_subject(document, &question.iri)),
        iri: question.iri,
    })
}

async fn find_verdict(web: &mut impl Web, judge: &Judge, route: &Route, max_redirects: u32) -> Result<Judgement> {
    let linked_naming = route.linked.as_ref().map(naming).filter(|naming| *naming == Naming::InPlainRdf);
    let redirects = route.page.redirects();
    let evidence = route.page.evidence(&redirects, linked_naming.unwrap_or_else(|| naming(&route.page.ending)));
    let Some(controls) = &judge.controls else { return Ok(evidence.judge_without_controls(judge.marks())) };
    let mut answers = Vec::new();
    loop {
        let needed = match evidence.judge(judge.marks(), &answers) {
            Ok(judgement) => return Ok(judgement),
            Err(needed) => needed,
        };
        let control = find_control(web, controls, &needed, max_redirects).await?;
        answers.push((needed.url, control));
    }
}

/// The control in the folder of an IRI, whatever its verdict needs. None if the web's judge makes no controls.
pub async fn control_beside(web: &mut impl Web, iri: &Iri, max_redirects: u32) -> Result<Option<Arc<Control>>> {
    let judge = web.judge();
    let Some((controls, needed)) = judge.controls.as_ref().zip(ControlNeeded::beside(iri)) else { return Ok(None) };
    find_control(web, controls, &needed, max_redirects).await
}

async fn find_control(
    web: &mut impl Web,
    controls: &Controls,
    needed: &ControlNeeded,
    max_redirects: u32,
) -> Result<Option<Arc<Control>>> {
    let make = Box::pin(async {
        match make_control(web, &needed.url, max_redirects).await? {
            // A host's seeds share their controls across schemes, so the crawl may have asked under the other.
            None if !controls.is_live() => make_control(web, &needed.url.twin(), max_redirects).await,
            control => Ok(control),
        }
    });
    controls.get(needed, make).await
}

async fn make_control(web: &mut impl Web, url: &Iri, max_redirects: u32) -> Result<Option<Arc<Control>>> {
    let mut route = Route::start(web, url, Purpose::Control, max_redirects).await?;
    while route.refresh(web).await? {}
    let ending = &route.page.ending;
    let empty = BodyContent::default();
    let content = route.page.content().unwrap_or(&empty);
    Ok(ending.status.map(|status| Arc::new(Control::new(url.clone(), ending.final_url().clone(), status, content))))
}

/// How the document at the end of a chain names the chain's seed.
fn naming(ending: &Ending) -> Naming {
    let Some(document) = ending.document().filter(|document| document.triples > 0) else { return Naming::Absent };
    let seed = UrlParts::new(ending.iri().as_str());
    let is_subject = || match &ending.cdiri {
        Some(cdiri) if cdiri.rule == Rule::Direct => true,
        _ => pinguin::is_subject(document, &ending.iri().twin()),
    };
    // A thing that has moved keeps its last segment, which no catch-all document would know.
    let is_renamed = || {
        let cdiri = ending.cdiri.as_ref().filter(|cdiri| cdiri.rule != Rule::Mention);
        cdiri
            .and_then(|cdiri| Iri::parse(&cdiri.iri).ok())
            .is_some_and(|cdiri| UrlParts::new(cdiri.as_str()).has_name_of(seed))
    };
    match document.format.is_some_and(Format::is_plain) {
        true if is_subject() || is_renamed() || is_namespace(seed, document) => Naming::InPlainRdf,
        true => Naming::AbsentFromPlainRdf,
        false if is_subject() => Naming::InPage,
        false => Naming::Absent,
    }
}

/// Whether the document describes terms that lie directly in the folder `seed`.
fn is_namespace(seed: UrlParts, document: &Document) -> bool {
    let folder = format!("://{}/", seed.address.trim_end_matches('/'));
    let mut subjects = document.statements.iter().filter_map(|statement| statement.subject.iri());
    subjects.any(|subject| {
        let address = subject.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        address.strip_prefix(&folder).is_some_and(|term| !term.contains('/'))
    })
}
