//! The rows that exchanges stand for.

use super::event::{Borrows, InputEvent};
use crate::failure::{Failure, Outcome, Phase};
use crate::iri;
use crate::study::rows::{Exception, Hop, Request};
use crate::study::table::Text;
use crate::verdict::Redirect;

#[inline]
fn known(text: &str) -> Option<Text<'_>> {
    (!text.is_empty()).then_some(text.into())
}

/// The columns of `hops` that do not depend on the chain. A revisit or 304 has no stored payload of its own.
#[inline]
pub fn hop<'a>(event: &InputEvent<'a>, host: &'a str) -> Hop<'a> {
    let has_own_payload = event.borrows == Borrows::Nothing;
    Hop {
        url: event.url.0.into(),
        host: host.into(),
        ip: known(event.ip),
        started_at: Some(event.started_at()),
        duration_ms: event.duration_ms.map(i64::from),
        status: if event.borrows == Borrows::Response { Some(304) } else { event.status.map(i32::from) },
        location: known(event.location),
        content_location: known(event.content_location),
        media_type: known(event.media_type),
        wire_bytes: event.bytes.map(|bytes| bytes as i64),
        failure: event.failure.filter(|_| event.status.is_none()),
        warc_file: known(event.warc_file).filter(|_| has_own_payload),
        warc_offset: event.warc_offset.filter(|_| has_own_payload).map(|offset| offset as i64),
        ..Hop::default()
    }
}

/// The failure that ended the chain of `iri` at `last`.
pub fn exception<'a>(iri: &'a str, last: &InputEvent<'a>, failure: Failure) -> Exception<'a> {
    let row = Exception::new(iri.into(), last.url.0.into(), failure);
    Exception { phase: phase(last, failure), detail: known(last.detail), ..row }
}

/// The step in which a failure arose; `None` for a timeout that the log does not place.
fn phase(last: &InputEvent, failure: Failure) -> Option<Phase> {
    use Failure::*;
    Some(match failure {
        DnsFailure => Phase::Dns,
        ConnectRefused | ConnectUnreachable => Phase::Connect,
        TlsCertificate | TlsHandshake => Phase::Tls,
        NotScheduled => Phase::Schedule,
        InvalidRedirect | RedirectLoop | TooManyRedirects | RedirectWithoutLocation => Phase::Redirect,
        _ if failure == RobotsDenied || last.borrows == Borrows::RobotsFailure => Phase::Robots,
        _ if last.status.is_some() => Phase::Body,
        Timeout => return None,
        _ => Phase::Request,
    })
}

/// Fills in how an attempt went. `ending` is the failure of a chain that does not end by itself.
#[inline]
pub fn fill_request<'a>(request: &mut Request<'a>, chain: &[InputEvent<'a>], ending: Option<Failure>) {
    let (last, earlier) = chain.split_last().expect("a chain has its first exchange");
    let followed = earlier.iter().filter(|event| event.leads_on());
    let redirects: Vec<_> =
        followed.filter_map(|event| Some(Redirect { status: event.status?, target: event.location })).collect();
    request.iri = chain[0].url.0.into();
    request.started_at = Some(chain[0].started_at());
    request.duration_ms = chain.iter().map(|event| event.duration_ms.map(i64::from)).sum();
    request.redirects = Some(redirects.len() as i32);
    request.final_url = Some(last.url.0.into());
    if !earlier.is_empty() {
        request.final_host = Some(iri::host(last.url.0)).filter(|host| *host != request.host).map(Text::from);
    }
    if let Some(failure) = ending.or(last.failure) {
        request.fail(failure);
        request.phase = phase(last, failure);
    }
    if request.outcome == Outcome::Answered {
        request.status = last.status.map(i32::from);
        request.media_type = known(last.media_type);
        let has_body = last.status == Some(200) && last.borrows == Borrows::Nothing;
        request.body_bytes = last.bytes.filter(|_| has_body).map(|bytes| bytes as i64);
    }
    request.judge(&redirects);
}
