//! The publisher's debugger: dereferences a few IRIs as a crawl would, and explains each result.

mod advice;
mod explain;
mod naming;
mod negotiation;

use anyhow::{Result, anyhow};
use futures_util::{StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::{ACCEPT, HeaderValue};
use tokio::sync::Semaphore;

pub use self::explain::Checked;
use self::negotiation::{AcceptCase, BROWSER, MATRIX};
pub use self::negotiation::{Negotiation, Variant};
use crate::io::progress::Monitor;
use crate::iri::Iri;
use crate::web::client::{Attempt, Client, FetchSettings, deserves_retry};

/// IRIs that are checked at once.
const AT_ONCE: usize = 64;

/// The requests that a check makes beside those of a crawl.
#[derive(Debug, Clone, Copy, Default)]
pub struct ExtraRequests {
    /// Asks for each RDF type by itself, and as a browser.
    pub matrix: bool,
    /// Beside an IRI that has a CDIRI, asks for a name that cannot exist, and for the IRI as a browser.
    pub strict: bool,
}

/// Checks IRIs, and hands on each result in their order.
///
/// `each` runs on a thread of its own, and may block: no new check starts meanwhile, and those under way go on.
pub fn run(
    iris: &[Iri],
    settings: &FetchSettings,
    extra: ExtraRequests,
    mut each: impl FnMut(Checked) -> Result<()> + Send,
    monitor: &Monitor,
) -> Result<()> {
    let client = &Client::new(settings, monitor)?;
    let room = &Semaphore::new(AT_ONCE);
    let retries = settings.retries.unwrap_or(0);
    let (sender, receiver) = std::sync::mpsc::channel();
    let (checked, handed_on) = std::thread::scope(|scope| {
        let consumer = scope.spawn(move || {
            let handed_on = receiver.into_iter().try_for_each(|checked| each(checked).map(|()| room.add_permits(1)));
            room.close();
            handed_on
        });
        let checks = futures_util::stream::iter(iris).map(|iri| async move {
            room.acquire().await?.forget();
            check(client, iri, retries, extra).await
        });
        let hand_on = move |checked: Checked| std::future::ready(sender.send(checked).map_err(|_| anyhow!("stopped")));
        let checked = client.block_on("the check is incomplete", checks.buffered(AT_ONCE).try_for_each(hand_on));
        (checked, consumer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    client.judge.report(monitor);
    handed_on.and(checked)
}

async fn check(client: &Client, asked: &Iri, retries: u32, extra: ExtraRequests) -> Result<Checked> {
    let iri = &asked.clone().without_fragment();
    let mut attempt = ask(client, iri, HeaderMap::new(), retries).await?;
    let is_strict = extra.strict && attempt.ending.cdiri.is_some();
    let mut catch_all = None;
    if is_strict && attempt.request.verdict.is_working() {
        catch_all = client.visit(HeaderMap::new()).find_catch_all(&mut attempt).await?;
    }
    // Where not even the first request is answered, no Accept header matters.
    let is_answered = attempt.steps.iter().any(|step| step.hop.purpose.is_own() && step.hop.status.is_some());
    let cases: &[AcceptCase] = if extra.matrix && is_answered {
        &MATRIX
    } else if is_strict {
        &[BROWSER]
    } else {
        &[]
    };
    let mut variants = Vec::new();
    for &(name, accept, wanted) in cases {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
        variants.push(Variant { name, accept, wanted, attempt: ask(client, iri, headers, retries).await? });
    }
    let fixes = advice::fixes(asked, &attempt, &variants, catch_all.as_ref());
    Ok(Checked { iri: asked.clone(), attempt, variants, fixes })
}

async fn ask(client: &Client, iri: &Iri, headers: HeaderMap, retries: u32) -> Result<Attempt> {
    let mut attempt = client.visit(headers.clone()).attempt(iri).await?;
    while attempt.request.attempts as u32 <= retries && deserves_retry(attempt.request.status, attempt.request.failure)
    {
        let mut next = client.visit(headers.clone()).again().attempt(iri).await?;
        next.request.attempts += attempt.request.attempts;
        next.steps.splice(..0, attempt.steps);
        attempt = next;
    }
    Ok(attempt)
}
